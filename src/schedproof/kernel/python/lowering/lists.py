"""Operations on lists and tuples."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from schedproof.kernel.ir import (
    Atom,
    Block,
    Const,
    GiveUp,
    Jump,
    Label,
    Op,
    Sort,
    Unsupported,
    Var,
    walk,
)
from schedproof.kernel.ir.joins import has_mutable, join
from schedproof.kernel.ir.types import BOOL, NEVER, Seq
from schedproof.kernel.python.library import builtins
from schedproof.kernel.python.lowering import (
    calls,
    comparisons,
    control,
    foreign_keys,
    iteration,
    merging,
    storage,
)
from schedproof.kernel.python.lowering.builder import Builder, Code, class_of_seq, item_type_of
from schedproof.kernel.python.lowering.classes import arity, class_of
from schedproof.kernel.python.lowering.lessons import Aliased, Relearn
from schedproof.kernel.python.lowering.static_values import (
    NOTHING,
    ONE,
    ZERO,
    Access,
    Cell,
    Contents,
    Pack,
    Poison,
    Value,
    integer,
)

_MACHINE_SIZE = 1 << 58


def display(b: Builder, items: Iterable[Value]) -> Cell:
    result = storage.empty(b, list)
    for item in items:
        append(b, result, item)
    return result


def absorb(b: Builder, container: Value, item: Value) -> Atom:
    """`item`, ready to go into `container`, which stays deep only if nothing else holds it."""
    storage.writable(b, container)
    if not isinstance(container, Cell):
        return storage.atom(b, item)
    is_own = (
        isinstance(item, Cell)
        and b.contents(item).access is not Access.FROZEN
        and merging.references(b.environment, item) == 0
    )
    stored = storage.atom(b, item)
    held = b.contents(container)
    if is_own:
        assert isinstance(item, Cell)
        b.environment[item] = Poison("is a list that is held by another list or dict", True)
    elif has_mutable(stored.type):
        b.environment[container] = Contents(held.items, min(held.access, Access.SHALLOW))
    return stored


def append(b: Builder, target: Value, item: Value) -> None:
    append_stored(b, target, absorb(b, target, item))


def append_stored(b: Builder, target: Value, item: Atom) -> None:
    def appended(items: Var) -> Var:
        wide = storage.widened(b, items, item.type)
        return b.emit(Op.APPEND, wide.type, wide, storage.coerce(b, item, item_type_of(wide)))

    storage.change(b, target, appended)


def store(b: Builder, target: Value, index: Atom, item: Atom) -> None:
    def stored(items: Var) -> Var:
        wide = storage.widened(b, items, item.type)
        fitted = storage.coerce(b, item, item_type_of(wide))
        return b.emit(Op.STORE, wide.type, wide, index, fitted)

    storage.change(b, target, stored, keeps_keys=True)


def extend(b: Builder, target: Value, source: Value) -> None:
    storage.writable(b, target)
    if control.is_union(source) or class_of(b, source) is not list:
        iteration.each(b, source, lambda item: append(b, target, item))
        return
    more = storage.read(b, source)
    storage.change(b, target, lambda items: _joined(b, items, more))
    if has_mutable(item_type_of(more)):
        storage.read(b, target)


def _joined(b: Builder, left: Atom, right: Atom) -> Var:
    type_ = Seq(class_of_seq(left), join(item_type_of(left), item_type_of(right)))
    if class_of_seq(right) is not type_.cls:
        right = b.emit(Op.COPY, Seq(type_.cls, item_type_of(right)), right)
    return b.emit(Op.CONCAT, type_, storage.coerce(b, left, type_), storage.coerce(b, right, type_))


def concatenate(b: Builder, left: Value, right: Value) -> Value:
    if arity(left) is not None and arity(right) is not None:
        return Pack(tuple, storage.fields(b, left) + storage.fields(b, right))
    return storage.new_collection(b, _joined(b, storage.read(b, left), storage.read(b, right)))


def copy(b: Builder, source: Value, cls: type) -> Value:
    items = storage.read(b, source)
    return storage.new_collection(b, b.emit(Op.COPY, Seq(cls, item_type_of(items)), items))


def cut(b: Builder, source: Value, low: Atom, high: Atom) -> Value:
    items = storage.read(b, source)
    return storage.new_collection(b, b.emit(Op.SLICE, items.type, items, low, high))


def clamp(b: Builder, index: Atom, length: Atom) -> Atom:
    """Where a slice bound falls."""
    if index != ZERO:
        from_end = b.compute(Op.ADD, index, length)
        from_end = b.select(b.compute(Op.LT, from_end, ZERO), ZERO, from_end)
        within = b.select(b.compute(Op.LT, length, index), length, index)
        index = b.select(b.compute(Op.LT, index, ZERO), from_end, within)
    return index


def sliced(b: Builder, source: Value, low: Atom | None, high: Atom | None) -> Value:
    if arity(source) is not None and not isinstance(low, Var) and not isinstance(high, Var):
        bounds = slice(*(bound.value if bound else None for bound in (low, high)))
        return Pack(tuple, storage.fields(b, source)[bounds])
    length = b.length(storage.peek(b, source))
    start = ZERO if low is None else clamp(b, low, length)
    end = length if high is None else clamp(b, high, length)
    if low is not None and high is not None:
        end = b.select(b.compute(Op.LT, end, start), start, end)
    return cut(b, source, start, end)


def checked_index(b: Builder, index: Atom, length: Atom) -> Atom:
    index = b.select(b.compute(Op.LT, index, ZERO), b.compute(Op.ADD, index, length), index)
    inside = b.compute(Op.AND, b.compute(Op.LE, ZERO, index), b.compute(Op.LT, index, length))
    control.require(b, inside, IndexError)
    return index


def item_at(b: Builder, source: Value, index: Atom) -> Value:
    size = arity(source)
    if size is not None and isinstance(index, Const):
        checked_index(b, index, integer(size))
        return storage.field(b, source, index.value % size)
    items = iteration.view(b, source)
    return items.item(checked_index(b, index, items.count()))


def delete(b: Builder, target: Value, index: Atom) -> None:
    def without(items: Var) -> Var:
        after = b.emit(Op.SLICE, items.type, items, b.compute(Op.ADD, index, ONE), b.length(items))
        if index == ZERO:
            return after
        return _joined(b, b.emit(Op.SLICE, items.type, items, ZERO, index), after)

    storage.change(b, target, without)


def pop(b: Builder, target: Value, index: Atom | None) -> Value:
    items = storage.writable(b, target)
    length = b.length(items)
    if index is None:
        control.require(b, b.compute(Op.LT, ZERO, length), IndexError)
        last = b.compute(Op.SUB, length, ONE)
        storage.change(b, target, lambda _: b.emit(Op.SLICE, items.type, items, ZERO, last))
        return b.extract(Op.ITEM, item_type_of(items), items, last)
    _require_machine_size(b, index, length)
    index = checked_index(b, index, length)
    delete(b, target, index)
    return b.extract(Op.ITEM, item_type_of(items), items, index)


def within_machine_size(b: Builder, size: Atom) -> None:
    """Some built-ins raise OverflowError for an int that does not fit the platform's word."""
    is_huge = b.compute(Op.LT, integer(_MACHINE_SIZE), size)
    control.when(b, is_huge, lambda: b.give_up("an int may be too large for this built-in"))


def _require_machine_size(b: Builder, index: Atom, length: Atom) -> None:
    if not (isinstance(index, Const) and abs(index.value) <= _MACHINE_SIZE):
        size = b.select(b.compute(Op.LT, index, ZERO), b.compute(Op.SUB, ZERO, index), index)
        control.when(b, b.compute(Op.LT, length, size), lambda: within_machine_size(b, size))


def insert(b: Builder, target: Value, index: Atom, item: Value) -> None:
    stored = absorb(b, target, item)
    items = storage.peek(b, target)
    length = b.length(items)
    _require_machine_size(b, index, length)
    index = clamp(b, index, length)
    storage.change(b, target, lambda _: b.emit(Op.SLICE, items.type, items, ZERO, index))
    append_stored(b, target, stored)
    rest = b.emit(Op.SLICE, items.type, items, index, length)
    storage.change(b, target, lambda front: _joined(b, front, rest))


def splice(b: Builder, target: Value, low: Atom | None, high: Atom | None, source: Value) -> None:
    """`target[low:high] = source`."""
    before = b.length(storage.writable(b, target))
    more = iteration.to_sequence(b, source, list)
    items = storage.writable(b, target)
    length = b.length(items)
    if length != before:
        differs = b.compute(Op.NOT, b.compute(Op.EQ, length, before))
        control.when(b, differs, lambda: b.give_up("a list is resized while its slice is assigned"))
    start = ZERO if low is None else clamp(b, low, length)
    end = length if high is None else clamp(b, high, length)
    end = b.select(b.compute(Op.LT, end, start), start, end)
    storage.change(b, target, lambda _: b.emit(Op.SLICE, items.type, items, ZERO, start))
    extend(b, target, more)
    rest = b.emit(Op.SLICE, items.type, items, end, length)
    storage.change(b, target, lambda front: _joined(b, front, rest))


def in_order(b: Builder, source: Value, key: Value, reverse: Value) -> Var:
    """The items of a list, sorted as `list.sort` does it."""

    def rank(item: Value) -> Value:
        return control.split(
            b, key, lambda one: item if one == NOTHING else calls.call(b, one, [item])
        )

    if control.is_union(reverse) or class_of(b, reverse) not in (int, bool):
        b.refuse("`reverse` is not a bool")
    if class_of(b, reverse) is int:
        flag = storage.atom(b, reverse)
        beyond = (
            b.compute(Op.LT, flag, integer(-(1 << 31))),
            b.compute(Op.LE, integer(1 << 31), flag),
        )
        control.when(b, b.compute(Op.OR, *beyond), lambda: b.give_up("`reverse` is a huge int"))
    items = storage.read(b, source)
    if item_type_of(items) is NEVER:
        return items
    site = (b.where, b.calls[-1:])
    if site in b.lessons.sorts_with_effects:
        return storage.peek(b, calls.call_python(b, builtins.sorted_by_ranks, items, key, reverse))
    before, foreign = dict(b.environment), None
    size, reached, possible = len(b.code), len(b.reached), b.possible
    try:
        # CPython computes every key first, so this is where one raises.
        iteration.each(b, items, rank)
    except Unsupported as error:
        if isinstance(error, Aliased):
            raise
        del b.code[size:]
        b.forget_edges(reached)
        b.environment, b.possible, b.where = dict(before), possible, site[0]
        if (foreign := foreign_keys.order_by(b, key, item_type_of(items))) is None:
            raise
    if any(b.environment.get(slot) != value for slot, value in before.items()):
        b.lessons.sorts_with_effects.add(site)
        raise Relearn

    def is_before(left: Var, right: Var, descending: bool, body: Code) -> Atom:
        if foreign:
            return foreign(right, left) if descending else foreign(left, right)
        ranks = [rank(storage.known(item)) for item in (left, right)]
        # These keys were computed above, so a run that fails here has ended already.
        for stop in walk(body):
            if isinstance(stop, GiveUp):
                stop.is_repeat = True
        first, second = reversed(ranks) if descending else ranks
        with b.breaking_ties(True):
            return comparisons.less(b, first, second, or_equal=False)

    def sort(descending: bool) -> Callable[[], Value]:
        def lower() -> Value:
            target = b.variable(items.type)
            left, right = (b.variable(item_type_of(items)) for _ in range(2))
            label = Label((b.variable(BOOL),))
            body: Code = []
            saved = b.handlers, b.unordered
            b.handlers, b.unordered = [], "sorting compares values that have no order"
            try:
                with b.writing(body, dict(b.environment)):
                    body.append(Jump(label, (is_before(left, right, descending, body),)))
            finally:
                b.handlers, b.unordered = saved
            b.code.append(Sort(target, items, left, right, Block(label, body), b.where))
            return target

        return lower

    result = control.branch(b, comparisons.truth(b, reverse), sort(True), sort(False))
    assert isinstance(result, Var)
    return result
