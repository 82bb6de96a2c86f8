"""What a theorem takes from the script around it, as that is when the theorem is stated.

A proof reads the script as it is once imported. A loop that sets a limit and states a theorem for
each value would so have every theorem proved for the last one.
"""

import dis
from collections.abc import Collection, Iterator
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from schedproof.kernel.cpython.failure import is_library
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.lasting import Lasting
from schedproof.kernel.cpython.reach.homes import closure_of
from schedproof.kernel.ir import Unsupported, can_return
from schedproof.kernel.python.source import within
from schedproof.kernel.theorems.statement import Theorem, title


class Surroundings:
    """The code of a theorem among the `compiled` is kept too, which takes time."""

    def __init__(self, theorem: Theorem, compiled: Collection[str] = ()) -> None:
        self.theorem, self._names = theorem, _outer_names(theorem)
        scan = HiddenInputScan((theorem.about, theorem.given, theorem.then))
        self._objects, self._globals = Lasting(scan), list(_globals_in(scan))
        self._code = _code_of(theorem) if theorem.name in compiled else None

    def rebound(self) -> str | None:
        """A name that the theorem's own functions use, and that has another value now."""
        now = _outer_names(self.theorem)
        return next((name for name, then in self._names.items() if now.get(name) is not then), None)

    def has_changed(self) -> bool:
        """Whether anything that it can reach has, even a part that it never reads."""
        is_rebound = any(home.get(name) is not then for home, name, then in self._globals)
        return is_rebound or self._objects.change() is not None

    def has_other_code(self) -> bool:
        """Data is compiled in as constants, so the code shows just the changes that matter."""
        return self._code is not None and self._code != _code_of(self.theorem)


def _outer_names(theorem: Theorem) -> dict[str, object]:
    """The values that its function, its predicates and their helpers take from around them."""
    found: dict[str, object] = {}
    functions = [theorem.about, *theorem.given, *theorem.then]
    for function in functions:  # which grows by the helpers that are found
        assert isinstance(function, FunctionType)
        code, home = function.__code__, function.__globals__
        ops = (op for each in within(code) for op in dis.get_instructions(each))
        names = {op.argval for op in ops if op.opname == "LOAD_GLOBAL"} & home.keys()
        values = {name: home[name] for name in names} | closure_of(function)
        found |= {f"'{name}' in {title(function)}": value for name, value in values.items()}
        for value in (*values.values(), *(function.__defaults__ or ())):
            helper = value.func if isinstance(value, partial) else value
            is_users = isinstance(helper, FunctionType) and not is_library(
                helper.__code__.co_filename
            )
            if is_users and helper not in functions:
                functions.append(helper)
    return found


def _globals_in(scan: HiddenInputScan) -> Iterator[tuple[dict[str, Any], str, object]]:
    """Each global that the user's code may name, in its own module or as `module.name`."""
    functions = (each for _, each in scan.named if type(each) is FunctionType)
    homes = [*{id(each.__globals__): each.__globals__ for each in functions}.values()]
    homes += scan.namespaces.values()
    for home in homes:  # which grows by the modules that are found
        for name in scan.words & home.keys() if scan.covers(home.get("__name__")) else ():
            yield home, name, (value := home[name])
            if type(value) is ModuleType and not any(vars(value) is each for each in homes):
                homes.append(vars(value))


def _code_of(theorem: Theorem) -> list[str] | None:
    """Empty if it is outside the subset, where nothing is proved.

    None if one of its functions cannot return, as when it reads a table that is yet to be filled.
    The theorem then says nothing of that data, and so can mean only the later one.
    """
    # Imported here so that a script loads without the prover.
    from schedproof.kernel.ir.printing import show
    from schedproof.kernel.theorems.proof import types_of
    from schedproof.kernel.theorems.unrolled import Lowered

    try:
        lowered = Lowered(theorem, types_of(theorem))
    except Unsupported:
        return []
    programs = (lowered.about, *lowered.predicates.values())
    return list(map(show, programs)) if all(map(can_return, programs)) else None
