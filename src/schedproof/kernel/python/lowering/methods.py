"""The lowering of each method of a built-in class that `understood` lists."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from functools import cache, partial
from types import NoneType

from schedproof.kernel.ir import Const, Op
from schedproof.kernel.python import understood
from schedproof.kernel.python.library import builtins
from schedproof.kernel.python.lowering import (
    arithmetic,
    calls,
    comparisons,
    control,
    dicts_and_sets,
    formatting,
    iteration,
    lists,
    storage,
)
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import class_of
from schedproof.kernel.python.lowering.static_values import (
    FALSE,
    NOTHING,
    ZERO,
    Cell,
    Keys,
    Pack,
    Poison,
    Primitive,
    Value,
    lift,
)

Lowering = Callable[..., Value | None]
"""Takes the builder, then the arguments as Python would. None stands for Python's None."""

MUTATORS = {name for names in understood.CHANGING_METHODS.values() for name in names}
_signature = cache(inspect.signature)


def apply(b: Builder, lowering: Lowering, args: list[Value], keywords: dict[str, Value]) -> Value:
    try:
        _signature(lowering).bind(b, *args, **keywords)
    except TypeError:
        b.refuse("this built-in is not compiled with these arguments")
    return lowering(b, *args, **keywords) or NOTHING


def method_of(b: Builder, receiver: Value, name: str) -> Value | None:
    cls = class_of(b, receiver)
    listed = (understood.READING_METHODS, understood.CHANGING_METHODS)
    if not any(name in table.get(cls, ()) for table in listed):
        return None
    lowering = lowering_of(cls, name)
    return Primitive(lambda args, named: apply(b, lowering, [receiver, *args], named), (receiver,))


def lowering_of(cls: type, name: str) -> Lowering:
    if cls is str:
        return partial(_of_constant_text, name)
    return globals().get(f"{cls.__name__}_{name}") or globals()[name]  # type: ignore[no-any-return]


def _of_constant_text(name: str, b: Builder, /, *values: Value) -> Value:
    """Strings are constants, so CPython can run the method now, for each that may be given."""

    def given(known: list[object], rest: tuple[Value, ...]) -> Value:
        if rest:
            return control.split(b, rest[0], lambda one: given([*known, constant(one)], rest[1:]))
        try:
            return lift(getattr(str, name)(*known))
        except (TypeError, ValueError) as error:
            b.throw(type(error))

    def constant(value: Value) -> object:
        if isinstance(value, Pack) and value.cls is tuple:
            return tuple(map(constant, value.items))
        if not (isinstance(value, Const) and type(value.value) in (str, int, NoneType)):
            b.refuse(f"`str.{name}` is compiled only for constants")
        return value.value

    return given([], values)


def index(b: Builder, items: Value, wanted: Value, /) -> Value:
    found = storage.atom(b, calls.call_python(b, builtins.position, items, wanted))
    control.require(b, b.compute(Op.LE, ZERO, found), ValueError)
    return found


def list_index(b: Builder, items: Value, wanted: Value, /) -> Value:
    found = storage.atom(b, calls.call_python(b, builtins.position, items, wanted))
    is_there = b.compute(Op.LE, ZERO, found)
    return control.branch(b, is_there, lambda: found, lambda: formatting.not_found(b, wanted))


def list_remove(b: Builder, items: Value, wanted: Value, /) -> None:
    lists.delete(b, items, storage.atom(b, index(b, items, wanted)))


def list_pop(b: Builder, items: Value, at: Value | None = None, /) -> Value:
    return lists.pop(b, items, arithmetic.as_int(b, at) if at else None)


def sort(b: Builder, items: Value, /, *, key: Value = NOTHING, reverse: Value = FALSE) -> None:
    storage.writable(b, items)
    unsorted = storage.read(b, items)
    if not isinstance(items, Cell):
        # A key that reads the list finds it empty, and one that changes it is an error.
        storage.change(b, items, lambda old: b.emit(Op.EMPTY, old.type))
        changes = b.changes
        ordered = lists.in_order(b, unsorted, key, reverse)
        # If a key raises, the list stays empty here but not in CPython, so nothing may look at it.
        # `raise NAME` does not: an exception whose making runs a user's code is not compiled.
        may_look = b.cleanups or not all(target.only_raises for _, target in b.handlers)
        if b.changes != changes or may_look:
            b.refuse("sorting a shared list in place is not compiled here", "use sorted(...)")
        storage.change(b, items, lambda _: ordered)
        return
    held = b.environment[items]
    b.environment[items] = Poison("is being sorted in place, and looks empty to its own key")
    ordered = lists.in_order(b, unsorted, key, reverse)
    b.environment[items] = held
    storage.change(b, items, lambda _: ordered)


def reverse(b: Builder, items: Value, /) -> None:
    backwards = storage.peek(b, iteration.to_sequence(b, iteration.reversed_(b, items), list))
    storage.change(b, items, lambda _: backwards)


def clear(b: Builder, target: Value, /) -> None:
    storage.change(b, target, lambda items: b.emit(Op.EMPTY, items.type))


def copy(b: Builder, source: Value, /) -> Value:
    return lists.copy(b, source, class_of(b, source))


def setdefault(b: Builder, table: Value, key: Value, default: Value = NOTHING, /) -> Value:
    return dicts_and_sets.value_at(b, table, dicts_and_sets.ensure(b, table, key, default))


def discard(b: Builder, target: Value, item: Value, /) -> None:
    dicts_and_sets.remove(b, target, item, NOTHING)


def _combined(operator: str) -> Lowering:
    return lambda b, left, right, /: dicts_and_sets.combine(b, operator, left, _whole_set(b, right))


def _whole_set(b: Builder, items: Value) -> Value:
    if getattr(items, "once", None) is not None:
        b.refuse("CPython may stop such an iterator early", "make it a set")
    if not iteration.has_own_items(b, items):
        return dicts_and_sets.to_set(b, items)
    return dicts_and_sets.to_set(b, iteration.read_ahead(b, items))


def issubset(b: Builder, left: Value, right: Value, /) -> Value:
    return comparisons.less(b, left, _whole_set(b, right), or_equal=True)


def issuperset(b: Builder, left: Value, right: Value, /) -> Value:
    return comparisons.less(b, _whole_set(b, right), left, or_equal=True)


def isdisjoint(b: Builder, left: Value, right: Value, /) -> Value:
    return calls.call_python(
        b, builtins.is_disjoint, iteration.members(b, left), _whole_set(b, right)
    )


def difference_update(b: Builder, target: Value, more: Value, /) -> None:
    if iteration.has_own_items(b, more):
        # Its `__iter__` sees each removal, and may raise after some.
        iteration.each(b, more, lambda item: discard(b, target, item))
    else:
        arithmetic.in_place(b, ast.Sub(), target, _whole_set(b, more))


def intersection_update(b: Builder, target: Value, more: Value, /) -> None:
    arithmetic.in_place(b, ast.BitAnd(), target, _whole_set(b, more))


union, intersection, difference = _combined("|"), _combined("&"), _combined("-")


def count(b: Builder, items: Value, wanted: Value, /) -> Value:
    return calls.call_python(b, builtins.occurrences, items, wanted)


def append(b: Builder, items: Value, item: Value, /) -> None:
    lists.append(b, items, item)


def extend(b: Builder, items: Value, more: Value, /) -> None:
    lists.extend(b, items, more)


def insert(b: Builder, items: Value, at: Value, item: Value, /) -> None:
    lists.insert(b, items, arithmetic.as_int(b, at), item)


def get(b: Builder, table: Value, key: Value, default: Value = NOTHING, /) -> Value:
    return dicts_and_sets.get(b, table, key, default)


def dict_pop(b: Builder, table: Value, key: Value, default: Value | None = None, /) -> Value:
    return dicts_and_sets.remove(b, table, key, default)


def dict_update(b: Builder, table: Value, more: Value, /) -> None:
    dicts_and_sets.put_all(b, table, more)


def dict_keys(b: Builder, table: Value, /) -> Value:
    return Keys(**vars(iteration.view(b, table, 0, lets_out=False)))


def dict_values(b: Builder, table: Value, /) -> Value:
    return iteration.view(b, table, 1)


def dict_items(b: Builder, table: Value, /) -> Value:
    return iteration.view(b, table)


def add(b: Builder, target: Value, item: Value, /) -> None:
    dicts_and_sets.add(b, target, item)


def set_update(b: Builder, target: Value, more: Value, /) -> None:
    dicts_and_sets.add_all(b, target, more)


def set_remove(b: Builder, target: Value, item: Value, /) -> None:
    dicts_and_sets.remove(b, target, item, None)
