"""Calls with `*items`, where the number of items is known only at run time."""

from __future__ import annotations

from types import FunctionType

from schedproof.kernel.ir import Const, Op
from schedproof.kernel.python import understood
from schedproof.kernel.python.lowering import calls, control, iteration, lists
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.static_values import (
    ClosedFunction,
    Closure,
    Pack,
    Partial,
    Value,
    integer,
)

_MODELS = {
    id(real): model
    for real, model in (understood.MODELLED_FUNCTIONS | understood.MODELLED_WHEN_SPREAD).items()
}


def call(
    b: Builder, callee: Value, args: list[Value], rest: Value, keywords: dict[str, Value]
) -> Value:
    """`callee(*args, *rest, **keywords)`, where `rest` is a tuple."""
    if control.is_union(callee):
        return control.split(b, callee, lambda one: call(b, one, args, rest, keywords))
    if isinstance(callee, Partial):
        return call(b, callee.callee, [*callee.args, *args], rest, callee.keywords | keywords)
    if isinstance(callee, Const):
        target = _MODELS.get(id(callee.value), callee.value)
        if type(target) is ClosedFunction:
            callee = target.closure
        elif type(target) is FunctionType and target not in understood.FUNCTIONS:
            callee = calls.closure_of(target)
    if not isinstance(callee, Closure):
        b.refuse("* needs a tuple of fixed length in this call", "name each argument")
    function, declared, items = callee, callee.node.args, iteration.view(b, rest)
    room = len(declared.posonlyargs) + len(declared.args)

    def with_at_least(taken: list[Value]) -> Value:
        """Each parameter that has a name takes an item, for as long as there are any."""
        given, used = [*args, *taken], integer(len(taken))
        if len(given) >= room and declared.vararg:
            others = lists.sliced(b, rest, used, None)
            surplus = lists.concatenate(b, Pack(tuple, tuple(given[room:])), others)
            return calls.inline(b, function, given[:room], keywords, surplus)
        if len(given) > room:
            return calls.inline(b, function, given, keywords)
        return control.branch(
            b,
            b.compute(Op.EQ, items.count(), used),
            lambda: calls.inline(b, function, given, keywords),
            lambda: with_at_least([*taken, items.item(used)]),
        )

    return with_at_least([])
