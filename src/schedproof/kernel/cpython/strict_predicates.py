"""A predicate must answer with a bool. A forgotten `return` or `all` is otherwise never seen."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.failure import MachineFault, is_reference, place

T = TypeVar("T")

_PREDICATES = ("predicate", "goal", "after", "among", "served", "churn", "progress", "matches")


def strict(machine: AnyMachine) -> AnyMachine:
    """The same machine, but a predicate that gives no bool raises `MachineFault`.

    The test is in the compiled subset, so every engine meets it, and it costs nothing where the
    answer is always a bool.
    """
    properties = {
        name: _with_checks(rule, _PREDICATES, f" of '{name}'")
        for name, rule in machine.properties.items()
    }
    assumptions = {
        words: _with_checks(assumed, _PREDICATES, f" of the assumption '{words}'")
        for words, assumed in machine.assumptions.items()
    }
    family = machine.family and _with_checks(
        machine.family, ("starts", "enabled"), " of the family"
    )
    machine = _with_checks(machine, ("enabled", "waits", "repairs"), " of the machine")
    return replace(machine, properties=properties, assumptions=assumptions, family=family)


def named(function: Callable[..., Any]) -> str:
    """Such as "`is_fair` (checks.py:12)"."""
    while isinstance(function, partial):
        function = function.func
    function = inspect.unwrap(function)
    if (code := getattr(function, "__code__", None)) is None:
        return f"a {type(function).__name__}"
    return f"`{code.co_name}` ({place(code.co_filename, code.co_firstlineno)})"


def _with_checks(holder: T, parts: tuple[str, ...], whose: str) -> T:
    checked = {}
    for part in parts:
        function = getattr(holder, part, None)
        code = getattr(function, "__code__", None)
        if function is None or (code and code.co_filename == __file__):
            continue
        if not (code and is_reference(code.co_filename)):
            checked[part] = _checked(function, f"{named(function)}, the `{part}`{whose},")
        elif allow := _allow_in(function):
            checked[part] = _checked(function, f"{named(allow)}, the scope's `allow`,")
    return replace(holder, **checked) if checked else holder  # type: ignore[type-var]


def _allow_in(enabled: Any) -> Any:
    """The reference scheduler's `enabled` passes on the answer of `allow` as it is."""
    cells = dict(zip(enabled.__code__.co_freevars, enabled.__closure__ or (), strict=True))
    return cells["allow"].cell_contents if "allow" in cells else None


def _checked(predicate: Callable[..., Any], title: str) -> Callable[..., bool]:
    complaint = (
        f"{title} returned something that is not a bool. Is a `return`, an `all(...)` or a "
        "`bool(...)` missing?"
    )
    numpy_bool = getattr(sys.modules.get("numpy"), "bool_", bool)

    def answer(*args: Any) -> bool:
        given = predicate(*args)
        if isinstance(given, bool):
            return given
        if isinstance(given, numpy_bool):
            return bool(given)
        raise MachineFault(complaint)

    return answer
