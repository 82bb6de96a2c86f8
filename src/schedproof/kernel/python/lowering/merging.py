"""Joining environments where paths meet: what differs becomes a parameter of the label.

Lists are values in the IR, so a list may be changed only while all its aliases are known. Where
paths bring different lists under one name, each is moved if that is its only name, else frozen.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress, filterfalse
from operator import is_not
from typing import TypeAlias

from schedproof.kernel.ir import Atom, Const, Jump, Unsupported, Var
from schedproof.kernel.ir.joins import join
from schedproof.kernel.ir.types import Seq, Type, Unit
from schedproof.kernel.python.lowering import storage
from schedproof.kernel.python.lowering.builder import Builder, Edge, Target
from schedproof.kernel.python.lowering.lessons import Aliased
from schedproof.kernel.python.lowering.static_values import (
    NOTHING,
    Access,
    Cell,
    Contents,
    Environment,
    Instance,
    Poison,
    Slot,
    Value,
    reachable,
    unnamed_slot,
)

_is_name = tuple.__instancecheck__
_UNBOUND = Poison("may not have a value yet")
_DIFFERS = Poison("is a function, an iterator or a message that differs from path to path")
_MOVED = Poison("is a list that may have been changed under another name", is_aliased=True)


@dataclass(frozen=True)
class Carried:
    type: Type
    access: Access = Access.FROZEN


Shape: TypeAlias = Carried | Poison


def join_edges(
    b: Builder, target: Target, before: Environment, start: int
) -> tuple[Environment, Value]:
    """Write the jumps to `target`. Only what was made up to `start` is visible past its block."""
    edges = target.edges
    result = unnamed_slot(0)
    merged: Environment = {}
    # Most names are as they were, and are passed over in bulk.
    touched: set[Slot] = {result}
    for edge in edges:
        held = edge.environment = dict(edge.environment)
        for slot in list(filterfalse(before.__contains__, held)):
            touched.add(slot)
            if isinstance(slot, tuple) and slot[0].number > start:
                del held[slot]
        touched.update(_changed(before, held))
        held[result] = edge.value
        merged.update(held)
    shapes: dict[Slot, Shape] = {}
    arguments: list[list[Atom]] = [[] for _ in edges]
    names = filter(_is_name, filter(touched.__contains__, merged))
    # Names go first, because passing one may freeze or move a cell.
    for slot in (*names, *filterfalse(_is_name, merged)):
        values = [edge.environment.get(slot, _UNBOUND) for edge in edges]
        first = values[0]
        if all(value is first or value == first for value in values) and (
            first is before.get(slot) or _outlives(first, start)
        ):
            merged[slot] = first
            continue
        del merged[slot]
        if isinstance(slot, tuple) or _UNBOUND not in values:
            shapes[slot] = shape = reduce(_widen, [_shape(b, edge, slot) for edge in edges])
            for edge, passed in zip(edges, arguments, strict=True):
                passed.extend(_argument(b, edge, slot, shape))
    merged, target.label.params = parameters(b, merged, shapes)
    for edge, passed in zip(edges, arguments, strict=True):
        edge.code.append(Jump(target.label, tuple(passed)))
    value = merged.pop(result)
    if isinstance(value, Poison):
        b.refuse_to_read("this value", value)
    assert not isinstance(value, Contents)
    return merged, value


def _changed(before: Environment, after: Environment) -> Iterator[Slot]:
    """The slots of `before` that no longer hold the very same object."""
    return compress(before, map(is_not, map(after.get, before), before.values()))


def enter_loop(b: Builder, entry: Edge, shapes: dict[Slot, Shape]) -> tuple[Atom, ...] | None:
    """The first values of a loop's parameters; None if `shapes` had to be widened."""
    ordered = sorted(shapes.items(), key=lambda pair: not isinstance(pair[0], tuple))
    shapes.clear()
    shapes.update(ordered)
    return _pass_all(b, entry, shapes)


def repeat_loop(
    b: Builder, entry: Edge, head: Environment, edges: Sequence[Edge], shapes: dict[Slot, Shape]
) -> list[tuple[Atom, ...]] | None:
    """The arguments for each jump back to `head`; None if `shapes` had to be widened."""
    jumps = [_pass_all(b, edge, shapes) for edge in edges]
    settled = None not in jumps
    for edge in edges:
        touched = set(_changed(head, edge.environment))
        for slot in filter(touched.__contains__, entry.environment):
            if slot not in shapes and edge.environment.get(slot) != head[slot]:
                shapes[slot] = _widen(_shape(b, entry, slot), _shape(b, edge, slot))
                settled = False
    return [args for args in jumps if args is not None] if settled else None


def parameters(
    b: Builder, common: Environment, shapes: dict[Slot, Shape]
) -> tuple[Environment, tuple[Var, ...]]:
    environment = dict(common)
    params = []
    for slot, shape in shapes.items():
        if isinstance(shape, Poison):
            environment[slot] = shape
        elif isinstance(shape.type, Unit):
            environment[slot] = Const(shape.type.value, shape.type)
        else:
            params.append(param := b.variable(shape.type, _name(slot, common)))
            if isinstance(slot, Cell):
                environment[slot] = Contents(param, shape.access)
            elif isinstance(slot, tuple) and shape.access is not Access.FROZEN:
                environment[slot] = cell = Cell((slot[0].origin, slot[1], b.where))
                environment[cell] = Contents(param, shape.access)
            else:
                environment[slot] = param
    return environment, tuple(params)


def _name(slot: Slot, environment: Environment) -> str:
    if isinstance(slot, tuple):
        return slot[1]
    names = (key[1] for key, held in environment.items() if held is slot and isinstance(key, tuple))
    return next(names, "")


def _pass_all(b: Builder, edge: Edge, shapes: dict[Slot, Shape]) -> tuple[Atom, ...] | None:
    passed: list[Atom] = []
    settled = True
    for slot, shape in shapes.items():
        shapes[slot] = _widen(shape, _shape(b, edge, slot))
        settled &= shapes[slot] == shape
        passed.extend(_argument(b, edge, slot, shapes[slot]))
    return tuple(passed) if settled else None


def _outlives(value: object, start: int) -> bool:
    if isinstance(value, Contents):
        value = value.items
    if isinstance(value, Var):
        return value.number <= start
    if isinstance(value, Instance):
        return value.frame.number <= start
    return isinstance(value, Const | Cell | Poison)


def _shape(b: Builder, edge: Edge, slot: Slot) -> Shape:
    environment = edge.environment
    value = environment.get(slot, _UNBOUND)
    if isinstance(value, Poison):
        return value
    if isinstance(value, Contents):
        return Carried(value.items.type, value.access)
    if isinstance(value, Cell):
        contents = environment.get(value, _MOVED)
        if not isinstance(contents, Contents):
            return _MOVED
        access = contents.access if references(environment, value) == 1 else Access.FROZEN
        return Carried(contents.items.type, access)
    try:
        return Carried(storage.type_of(environment, value))
    except Aliased as error:
        return Poison("is an object that differs from path to path", True, error.site)
    except Unsupported:
        return _DIFFERS


def references(environment: Environment, cell: Cell) -> int:
    return sum(each is cell for value in environment.values() for each in reachable(value))


def _widen(left: Shape, right: Shape) -> Shape:
    if isinstance(left, Poison) or isinstance(right, Poison):
        return left if isinstance(left, Poison) else right
    type_ = join(left.type, right.type)
    return Carried(
        type_, min(left.access, right.access) if isinstance(type_, Seq) else Access.FROZEN
    )


def _argument(b: Builder, edge: Edge, slot: Slot, shape: Shape) -> list[Atom]:
    if isinstance(shape, Poison) or isinstance(shape.type, Unit):
        return []
    passed: Atom = NOTHING
    with b.writing(edge.code, edge.environment):
        value = b.environment[slot]
        assert not isinstance(value, Poison)
        if isinstance(value, Contents):
            value = value.items
        elif isinstance(value, Cell) and shape.access is not Access.FROZEN:
            cell, value = value, storage.peek(b, value)
            b.environment[cell] = _MOVED
        passed = storage.coerce(b, value, shape.type)
    return [passed]
