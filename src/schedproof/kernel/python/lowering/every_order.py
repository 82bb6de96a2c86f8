"""Goes through a set in every order, and gives up unless all of them come to the same.

Sound because: CPython's order is among those that are tried, and each try starts from the same
variables. All that a try leaves behind is its result and the variables and collections that it
changed, and these are compared. A try that raises gives up, since another might not have.

The tries are numbered, and the digits of the number pick the items. How many tries there are is the
largest product of the choices that any has met. That reaches every series of picks: once a try has
made its first k, the product covers the next pick too.

Example: `for job in active: share[job.id] += level` is run six times for three jobs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from schedproof.kernel.ir import Atom, Const, Op, Unsupported, Var
from schedproof.kernel.ir.joins import same_family
from schedproof.kernel.ir.types import Seq, Struct
from schedproof.kernel.python.library import builtins
from schedproof.kernel.python.lowering import calls, comparisons, control, iteration, storage
from schedproof.kernel.python.lowering.builder import Builder, Target
from schedproof.kernel.python.lowering.lessons import Aliased, OrderOfSet
from schedproof.kernel.python.lowering.static_values import (
    FALSE,
    NOTHING,
    ONE,
    TRUE,
    Cell,
    Contents,
    Environment,
    Indexed,
    Once,
    Pack,
    Poison,
    Primitive,
    Slot,
    Value,
    integer,
    unnamed_slot,
)

_MOST_TRIES = 5040
_REWRITE = "go through sorted(...) of it"
_DEPENDS = Poison("may depend on the order of a set")


def if_it_must(b: Builder, work: Callable[[], Value]) -> Value:
    """`work`, in every order if it turns out to go through a set."""
    undo = b.checkpoint()
    try:
        return work()
    except OrderOfSet:
        undo()
    return tried(b, work)


def tried(b: Builder, work: Callable[[], Value]) -> Value:
    """`work` may not leave by `return`, `break`, `continue` or `yield`."""
    if b.order is not None:
        return work()
    where = b.where
    order, limit, first = (unnamed_slot(b.number()) for _ in range(3))
    b.environment[limit], b.environment[first] = ONE, NOTHING
    start = b.counter

    def give_up_if(condition: Atom, cause: str) -> None:
        b.where = where
        control.when(b, condition, lambda: b.give_up(f"{cause}; {_REWRITE}"))

    def lap(done: Target, number: Var) -> None:
        head = dict(b.environment)
        for slot, held in head.items():
            if isinstance(held, Contents):
                # The copy is for the rule that a variable is appended to only once.
                b.environment[slot] = replace(
                    held, items=b.emit(Op.COPY, held.items.type, held.items)
                )
        before = dict(b.environment)
        b.environment[order] = Pack(tuple, (number, ONE))
        saved = b.order, b.handlers, b.unordered
        b.order, b.handlers = order, []
        b.unordered = f"code raises while it goes through a set; {_REWRITE}"
        try:
            with b.speculating():
                result = work()
        finally:
            b.order, b.handlers, b.unordered = saved
        choices = storage.atom(b, storage.field(b, _read(b, order), 1))
        del b.environment[order]
        outcome = storage.atom(b, Pack(tuple, (_data(b, result), *_changed(b, before, start))))
        earlier, known = _read(b, first), storage.atom(b, _read(b, limit))
        kept = control.split(b, earlier, lambda one: outcome if one == NOTHING else one)
        differs = b.compute(Op.NOT, _same(b, kept, outcome))
        give_up_if(differs, "the outcome depends on the order of a set, which is up to CPython")
        tries = b.select(b.compute(Op.LT, known, choices), choices, known)
        give_up_if(
            b.compute(Op.LT, integer(_MOST_TRIES), tries), "a set has too many orders to try"
        )
        is_last = b.compute(Op.LE, tries, b.compute(Op.ADD, number, ONE))
        control.when(b, is_last, lambda: b.leave(done, result))
        b.environment = head | {limit: tries, first: kept}

    def tries(done: Target) -> NoReturn:
        control.loop(b, None, lambda number, _: lap(done, number))
        raise AssertionError("only its last try leaves the loop")

    result = control.block(b, tries)
    del b.environment[limit], b.environment[first]
    return result


def refuse(b: Builder) -> NoReturn:
    raise OrderOfSet("the order of a set is up to CPython", b.where, _REWRITE)


def shuffled(b: Builder, source: Value) -> Indexed:
    """The items of a set, in the order that is being tried."""
    if b.order is None:
        refuse(b)
    stored = iteration.view(b, source)
    state = storage.fields(b, _read(b, b.order))
    picked = calls.call_python(b, builtins.picks, stored.count(), *state, integer(_MOST_TRIES))
    places, rest = storage.fields(b, picked)
    b.environment[b.order] = storage.atom(b, rest)
    at = iteration.view(b, places)
    return replace(stored, item=lambda i: stored.item(storage.atom(b, at.item(i))), over=None)


def _read(b: Builder, slot: Slot) -> Value:
    value = b.environment[slot]
    assert not isinstance(value, Contents | Poison)
    return value


def _changed(b: Builder, before: Environment, start: int) -> list[Value]:
    """What cannot be compared is put out of reach. New collections are reached by their names."""
    found: list[Value] = []
    for slot, held in list(b.environment.items()):
        old = before.get(slot)
        if isinstance(slot, Once) or isinstance(held, Poison) or held == old:
            continue
        if isinstance(held, Contents):
            if old is not None and held.items is not getattr(old, "items", None):
                found.append(held.items)
        elif isinstance(slot, tuple) and slot[0].number > start:
            del b.environment[slot]
        else:
            try:
                found.append(_data(b, held))
            except Aliased as error:
                b.environment[slot] = replace(_DEPENDS, is_aliased=True, site=error.site)
            except Unsupported:
                b.environment[slot] = _DEPENDS
    return found


def _data(b: Builder, value: Value) -> Value:
    """To be looked at only, so no list in it freezes."""
    if isinstance(value, Pack):
        return Pack(value.cls, tuple(_data(b, item) for item in value.items))
    return storage.peek(b, value) if isinstance(value, Cell) else storage.atom(b, value)


def _same(b: Builder, left: Value, right: Value) -> Atom:
    """Whether no code can tell the two apart. Unlike `==`, this runs none of the user's."""

    def every(pairs: list[tuple[Value, Value]]) -> Atom:
        result: Atom = TRUE
        for pair in pairs:
            result = b.compute(Op.AND, result, _same(b, *pair))
        return result

    def one(x: Value, y: Value) -> Value:
        own, other = storage.checked_type(b, x), storage.checked_type(b, y)
        if not same_family(own, other):
            return FALSE
        if isinstance(own, Struct) and isinstance(other, Struct):
            xs, ys = storage.fields(b, x), storage.fields(b, y)
            return every(list(zip(xs, ys, strict=True))) if len(xs) == len(ys) else FALSE
        if isinstance(own, Struct | Seq):
            model = builtins.alike_in_any_order if own.cls in (set, frozenset) else builtins.alike
            items = (iteration.view(b, storage.peek(b, each)) for each in (x, y))
            return calls.call_python(b, model, *items, Primitive(lambda two, _: _same(b, *two)))
        return TRUE if isinstance(x, Const) and x == y else comparisons.equal(b, x, y)

    return control.as_bool(
        control.split(b, left, lambda x: control.split(b, right, lambda y: one(x, y)))
    )
