"""Going through iterables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from enum import EnumType
from functools import partial
from typing import NoReturn

from schedproof.kernel.ir import Atom, Const, Op, Var
from schedproof.kernel.ir.types import Union
from schedproof.kernel.python import inspection
from schedproof.kernel.python.lowering import (
    control,
    every_order,
    heap,
    lists,
    special_methods,
    storage,
)
from schedproof.kernel.python.lowering.builder import Builder, item_type_of
from schedproof.kernel.python.lowering.classes import (
    arity,
    class_of,
    has_no_items,
    is_plain_tuple,
    unchecked_class_of,
)
from schedproof.kernel.python.lowering.static_values import (
    NOTHING,
    ONE,
    TRUE,
    Cell,
    Closure,
    Contents,
    Frame,
    Indexed,
    Instance,
    Once,
    Pack,
    Poison,
    Range,
    Slot,
    Stream,
    Value,
    integer,
    lift,
    reachable,
    reference_class,
    unnamed_slot,
)
from schedproof.kernel.python.understood import Use

_UNROLLED = 4


def once(b: Builder) -> Once:
    token = Once()
    b.environment[token] = TRUE
    return token


def use_up(b: Builder, token: Once | None) -> None:
    if token is not None:
        if b.environment.get(token) != TRUE:
            b.refuse("this iterator may be used more than once", "make it a list")
        b.environment[token] = Poison("is used up")


def view(b: Builder, source: Value, part: int | None = None, *, lets_out: bool = True) -> Indexed:
    """The stored items of a collection, in stored order; or one field of each."""
    look = storage.read if lets_out else storage.peek
    is_reference = reference_class(source) is not None
    if not (isinstance(source, Cell) or is_reference):
        source = look(b, source)

    def item(index: Atom) -> Value:
        items = look(b, source)
        found = b.extract(Op.ITEM, item_type_of(items), items, index)
        return found if part is None else storage.field(b, found, part)

    return Indexed(
        count=lambda: b.length(storage.peek(b, source)),
        item=item,
        holds=(heap.arena_of(b, source) if is_reference else source,),
        over=lambda: storage.peek(b, source),
        follows_changes=class_of(b, source) in (list, dict),
        lets_out=lets_out,
    )


def members(b: Builder, source: Value) -> Value:
    """What `in` looks through, or any use to which the order of a set makes no difference."""
    if not control.is_union(source) and class_of(b, source) in (set, frozenset):
        return view(b, source)
    return source


def indexed(b: Builder, source: Value) -> Indexed:
    found = _indexed(b, source)
    if not _dicts_in(b, found):
        return found
    earlier, unchanged = found.check, _unchanged(b, found)
    return replace(found, check=lambda: (earlier(), unchanged()))


def _dicts_in(b: Builder, source: Indexed) -> tuple[Cell, ...]:
    cells = [held for held in reachable(source) if isinstance(held, Cell)]
    return tuple(cell for cell in cells if heap.class_held_by(b, cell) in (dict, set))


def _indexed(b: Builder, source: Value) -> Indexed:
    if isinstance(source, Indexed):
        return source
    if isinstance(source, Range):
        start, count, step = source.start, source.count, source.step
        return Indexed(
            lambda: count, lambda index: b.compute(Op.ADD, start, b.compute(Op.MUL, index, step))
        )
    if control.is_union(source):
        if _may_change(b, source):
            b.refuse(
                "this may be one of several lists that can change", "make a copy with list(...)"
            )
        return view(b, control.split(b, source, partial(_member_as_tuple, b)))
    cls = class_of(b, source)
    if (own := special_methods.iterator(b, source, "__iter__")) is not None:
        return _indexed(b, own)
    if cls is list or is_plain_tuple(b, source):
        return view(b, source)
    if cls is dict:
        return view(b, source, 0, lets_out=False)
    if cls in (set, frozenset):
        return every_order.shuffled(b, source)
    if isinstance(source, Stream):
        b.refuse("a generator cannot be used here", "make it a list")
    if cls is EnumType and isinstance(source, Const):
        return view(b, lift(tuple(source.value)))
    if has_no_items(b, source):
        b.throw(TypeError)
    b.refuse(f"going through a {cls.__name__} is not compiled")


def _may_change(b: Builder, union: Value) -> bool:
    return heap.has_reference(storage.checked_type(b, union))


def _member_as_tuple(b: Builder, member: Value) -> Value:
    """Nothing that a union without references holds can change while its items are used."""
    return read_ahead(b, member) if has_own_items(b, member) else to_sequence(b, member, tuple)


def has_own_items(b: Builder, value: Value) -> bool:
    """Whether going through it may run a method of its class. It may be a union."""
    if isinstance(value, Var) and isinstance(value.type, Union):
        return any(has_own_items(b, storage.known(b.variable(m))) for m in value.type.members)
    return inspection.overrides(unchecked_class_of(b, value), Use.ITEMS)


def read_ahead(b: Builder, source: Value) -> Value:
    """`tuple(source)`, for a use in which CPython may never ask for the later items.

    Sound because: making them leaves no trace. It gives up where that raises, a proof must show
    that it ends, and it is refused if it changes anything.
    """

    def state(slot: Slot) -> object:
        held = b.environment.get(slot)
        return held.items if isinstance(held, Contents) else held

    before = {slot: state(slot) for slot in b.environment if slot != getattr(source, "once", None)}
    saved = b.handlers, b.unordered
    b.handlers, b.unordered = [], "an iterator raises that CPython may have stopped earlier"
    try:
        with b.speculating():
            items = to_sequence(b, source, tuple)
    finally:
        b.handlers, b.unordered = saved
    if any(state(slot) != held for slot, held in before.items()):
        b.refuse("CPython may stop this iterator early, and it changes something", "make it a list")
    return items


def _by_its_own_method(b: Builder, source: Value) -> Value:
    own = None if control.is_union(source) else special_methods.iterator(b, source, "__iter__")
    return source if own is None else own


def started(b: Builder, source: Value) -> Value:
    """`iter(source)`, which raises at once if the source is no iterable."""
    source = _by_its_own_method(b, source)
    if isinstance(source, Stream) or is_fixed_tuple(b, source):
        return source
    return indexed(b, source)


def is_fixed_tuple(b: Builder, value: Value) -> bool:
    return arity(value) is not None and is_plain_tuple(b, value)


def each(
    b: Builder, source: Value, consume: Callable[[Value], object], frame: Frame | None = None
) -> None:
    if control.is_union(source) and (_may_change(b, source) or has_own_items(b, source)):
        control.split(b, source, lambda one: each(b, one, consume, frame) or NOTHING)  # type: ignore[func-returns-value]
        return
    source = _by_its_own_method(b, source)
    if isinstance(source, Stream):
        use_up(b, source.once)
        source.each(consume)  # type: ignore[arg-type]
        return
    if is_fixed_tuple(b, source):
        items = storage.fields(b, source)
        if len(items) <= _UNROLLED or any(
            isinstance(item, Cell | Instance | Closure | Stream | Indexed | Range)
            for item in reachable(source)
        ):
            for item in items:
                consume(item)
            return
    _each_indexed(b, indexed(b, source), consume, frame)


def _each_indexed(
    b: Builder, source: Indexed, consume: Callable[[Value], object], frame: Frame | None
) -> None:
    use_up(b, source.once)
    source.check()
    cells = {held for held in reachable(source) if isinstance(held, Cell)}
    # Holding the source keeps its lists from being moved to another name meanwhile.
    holder = unnamed_slot(b.number())
    b.environment[holder] = source
    for cell in cells if source.lets_out else ():
        storage.read(b, cell)
    changing = False

    def bounds(changed: set[Slot]) -> tuple[Atom | None, Atom | None]:
        nonlocal changing
        changing = not cells.isdisjoint(changed)
        if not changing:
            return source.count(), source.over() if source.over else None
        if not source.follows_changes:
            b.refuse("this loop changes what it goes through", "go through a copy")
        return None, None

    def lap(index: Var, stop: Callable[[], NoReturn]) -> None:
        if changing:
            control.when(b, b.compute(Op.LE, source.count(), index), stop)
        outer = b.pinned
        b.pinned += _dicts_in(b, source) if changing else ()
        try:
            consume(source.item(index))
        finally:
            b.pinned = outer

    control.loop(b, frame, lap, bounds)
    b.environment.pop(holder, None)


def enumerated(b: Builder, source: Value, start: Atom) -> Value:
    source = _by_its_own_method(b, source)
    if isinstance(source, Stream):
        use_up(b, source.once)

        def each_numbered(consume: Callable[[Value], None]) -> None:
            counter = unnamed_slot(b.number())
            b.environment[counter] = start

            def numbered(item: Value) -> None:
                number: Atom = b.environment[counter]  # type: ignore[assignment]
                b.environment[counter] = b.compute(Op.ADD, number, ONE)
                consume(Pack(tuple, (number, item)))

            source.each(numbered)

        return Stream(each_numbered, once(b), (source,))
    inner = indexed(b, source)
    use_up(b, inner.once)

    def item(index: Atom) -> Value:
        return Pack(tuple, (b.compute(Op.ADD, start, index), inner.item(index)))

    return replace(inner, item=item, once=once(b))


def _unchanged(b: Builder, source: Indexed) -> Callable[[], None]:
    """A check, for later, that the lists behind `source` are as they are now."""
    cells = [held for held in reachable(source) if isinstance(held, Cell)]
    before = [storage.peek(b, cell) for cell in cells]

    def check() -> None:
        if before != [storage.peek(b, cell) for cell in cells]:
            b.refuse("a list changes while an iterator goes through it", "go through a copy")

    return check


def reversed_(b: Builder, source: Value) -> Value:
    if not control.is_union(source) and inspection.overrides(class_of(b, source), Use.ITEMS):
        own = special_methods.iterator(b, source, "__reversed__")
        return b.refuse("`reversed` is not compiled for this class") if own is None else own
    if control.is_union(source) and has_own_items(b, source) and not _may_change(b, source):
        backwards = control.split(b, source, lambda one: read_ahead(b, reversed_(b, one)))
        return replace(view(b, backwards), once=once(b))
    if control.is_union(source):
        control.split(b, source, partial(_unless_a_set, b))
    inner = indexed(b, _unless_a_set(b, source))
    if inner.once is not None:
        b.throw(TypeError)
    count, check = inner.count(), _unchanged(b, inner)

    def item(index: Atom) -> Value:
        check()
        return inner.item(b.compute(Op.SUB, b.compute(Op.SUB, count, ONE), index))

    return Indexed(lambda: count, item, (inner,), None, False, once(b))


def _unless_a_set(b: Builder, source: Value) -> Value:
    if not control.is_union(source) and class_of(b, source) in (set, frozenset):
        b.throw(TypeError)
    return source


def zipped(b: Builder, sources: list[Value], strict: bool) -> Value:
    inners = [indexed(b, source) for source in sources]
    for inner in inners:
        use_up(b, inner.once)

    def count() -> Atom:
        shortest = inners[0].count()
        for inner in inners[1:]:
            other = inner.count()
            shortest = b.select(b.compute(Op.LT, other, shortest), other, shortest)
        return shortest

    def item(index: Atom) -> Value:
        return Pack(tuple, tuple(inner.item(index) for inner in inners))

    follows = not strict and all(inner.follows_changes for inner in inners)
    pairs = Indexed(
        count,
        item,
        tuple(inners),
        None,
        follows,
        once(b),
        check=lambda: [inner.check() for inner in inners],
    )
    if not strict:
        return pairs

    def each_then_check(consume: Callable[[Value], None]) -> None:
        each(b, pairs, consume)
        for inner in inners[1:]:
            control.require(b, b.compute(Op.EQ, inners[0].count(), inner.count()), ValueError)

    return Stream(each_then_check, once(b), (pairs,))


def to_sequence(b: Builder, source: Value, cls: type, frame: Frame | None = None) -> Value:
    """`list(source)` or `tuple(source)`."""

    def convert(source: Value) -> Value:
        own = class_of(b, source)
        if own is list or is_plain_tuple(b, source):
            return lists.copy(b, source, cls)
        result = storage.empty(b, list)
        each(b, source, lambda item: lists.append(b, result, item), frame)
        return result if cls is list else lists.copy(b, result, cls)

    return control.split(b, source, convert)


def unpack(b: Builder, source: Value, before: int, after: int | None) -> list[Value]:
    """The values for `before` targets, then a starred one and `after` more, if there is one."""
    if control.is_union(source):

        def packed(member: Value) -> Value:
            values = unpack(b, member, before, after)
            return Pack(tuple, tuple(values))

        return list(storage.fields(b, control.split(b, source, packed)))
    if is_fixed_tuple(b, source):
        fields = list(storage.fields(b, source))
        if len(fields) != before if after is None else len(fields) < before + after:
            b.throw(ValueError)
        if after is None:
            return fields
        end = len(fields) - after
        return [*fields[:before], lists.display(b, fields[before:end]), *fields[end:]]
    source = _by_its_own_method(b, source)
    if isinstance(source, Stream) and after is None:
        source = _at_most(b, source, before)
    whole = to_sequence(b, source, tuple)
    items = view(b, whole)
    count, least = items.count(), integer(before + (after or 0))
    control.require(b, b.compute(Op.EQ if after is None else Op.LE, least, count), ValueError)
    values = [items.item(integer(index)) for index in range(before)]
    if after is not None:
        tail = b.compute(Op.SUB, count, integer(after))
        values.append(lists.copy(b, lists.cut(b, whole, integer(before), tail), list))
        values += [items.item(b.compute(Op.ADD, tail, integer(index))) for index in range(after)]
    return values


def _at_most(b: Builder, source: Stream, limit: int) -> Value:
    """Unpacking stops a generator at the first item too many."""
    taken = storage.empty(b, list)

    def take(item: Value) -> None:
        room = b.compute(Op.LT, b.length(storage.peek(b, taken)), integer(limit))
        control.require(b, room, ValueError)
        lists.append(b, taken, item)

    each(b, source, take)
    return taken
