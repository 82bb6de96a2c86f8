"""A sort key that is outside the subset, for a proof that does not depend on the order.

Assumes: the key does not raise and changes nothing, which the verdict states. It is given nothing
that can change, so only a global or a trick could break that.

Sound because: the key becomes `Op.FOREIGN`, of whose result a proof knows nothing. The interpreter
calls the real key, so the cross-check still covers the code around it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from schedproof.kernel.ir import Atom, Const, Op
from schedproof.kernel.ir.joins import has_mutable
from schedproof.kernel.ir.types import BOOL, Type, Unit
from schedproof.kernel.python.lowering import heap, names, storage
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.static_values import ClosedFunction, Closure, Value

_are_allowed = ContextVar("are_allowed", default=False)


@contextmanager
def allowing_foreign_keys() -> Iterator[None]:
    token = _are_allowed.set(True)
    try:
        yield
    finally:
        _are_allowed.reset(token)


def order_by(b: Builder, key: Value, item: Type) -> Callable[[Atom, Atom], Atom] | None:
    """What says that one item comes before another, if the key may be left to CPython."""
    if not _are_allowed.get() or b.handlers or b.cleanups or not _is_frozen(item):
        return None
    if isinstance(key, Const):
        key = key.value.closure if type(key.value) is ClosedFunction else key
    make: Callable[..., Any]
    held: list[Atom]
    if isinstance(key, Const):
        make, held = (lambda function: function), [key]
    elif isinstance(key, Closure) and _is_plain(key):
        used = _outer_names(key)
        make = _maker(key, used)
        held = [storage.atom(b, names.load(b, key.parent, name)) for name in used if key.parent]
    else:
        return None
    if not all(_is_frozen(each.type) for each in held):
        return None

    def is_before(left: Any, right: Any, *values: Any) -> bool:
        rank = make(*values)
        return bool(rank(left) < rank(right))

    b.premises.add(f"the sort key at {b.where} raises nothing and changes nothing")
    function = Const(is_before, Unit(is_before))
    return lambda left, right: b.emit(Op.FOREIGN, BOOL, function, left, right, *held)


def _is_frozen(type_: Type) -> bool:
    return not has_mutable(type_) and not heap.has_reference(type_)


def _is_plain(key: Closure) -> bool:
    assigns_outside = any(isinstance(x, ast.Nonlocal | ast.Global) for x in ast.walk(key.node))
    return key.parent is not None and not key.defaults and not assigns_outside


def _outer_names(key: Closure) -> list[str]:
    assert key.parent is not None
    used = {each.id for each in ast.walk(key.node) if isinstance(each, ast.Name)}
    free = key.function.__code__.co_freevars
    shadowed = {each.arg for each in key.node.args.args}
    return sorted(x for x in used - shadowed if x in free or names.is_local(key.parent, x))


def _maker(key: Closure, used: list[str]) -> Callable[..., Any]:
    """A function that makes the key, from the values of the outer variables."""
    lines = [f"return {ast.unparse(key.node)}"]
    if isinstance(key.node, ast.FunctionDef):
        lines = [*ast.unparse(key.node).splitlines(), f"return {key.node.name}"]
    made: dict[str, Callable[..., Any]] = {}
    exec("\n    ".join([f"def make({', '.join(used)}):", *lines]), key.function.__globals__, made)
    return made["make"]
