"""Goes through a set where its order, which is up to CPython, cannot show.

Sound because: `min`, `max`, `sorted`, `any`, `all`, `set` and a sum of ints give the same for any
order of items, if equal items cannot be told apart. A comprehension gives the same items in any
order if it changes nothing, and gives up wherever it would raise.
"""

from __future__ import annotations

from dataclasses import replace

from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.types import BOOL, INT, NEVER, Type
from schedproof.kernel.python.lowering import control, every_order, iteration, lists, storage
from schedproof.kernel.python.lowering.builder import Builder, item_type_of
from schedproof.kernel.python.lowering.classes import class_of
from schedproof.kernel.python.lowering.static_values import Stream, Value


def _is_exact(type_: Type) -> bool:
    """Whether equal values of this type are the same."""
    is_tuple = getattr(type_, "cls", None) is tuple
    return type_ in (INT, BOOL, NEVER) or (is_tuple and all(map(_is_exact, parts(type_))))


def in_any_order(b: Builder, source: Value) -> Value:
    """What to go through in place of `source`. Anything but a set is given back as it is."""
    if isinstance(source, Stream) and source.in_any_order:
        return source.in_any_order()
    if control.is_union(source) or class_of(b, source) not in (set, frozenset):
        return source
    is_safe = _is_exact(item_type_of(storage.peek(b, source)))
    return iteration.members(b, source) if is_safe else source


def ahead_of_need(b: Builder, source: Value) -> Value:
    """`in_any_order` for `any` and `all`, which in CPython stop at the item that decides."""
    with b.speculating():
        return in_any_order(b, source)


def unordered(b: Builder, stream: Stream, *, may_change: bool, only_filters: bool) -> Stream:
    """Of a comprehension that goes through a set in its stored order.

    If it `only_filters` into another set, no two of its items are equal.
    """
    changes = b.changes

    def listed() -> Value:
        items, saved = storage.empty(b, list), (b.handlers, b.unordered)

        def keep(item: Value) -> None:
            before = b.changes
            lists.append(b, items, item)
            b.changes = before

        b.handlers, b.unordered = [], "a comprehension raises while it goes through a set"
        try:
            iteration.each(b, stream, keep)
        finally:
            b.handlers, b.unordered = saved
        is_exact = only_filters or _is_exact(item_type_of(storage.peek(b, items)))
        if may_change or b.changes != changes or not is_exact:
            every_order.refuse(b)
        return items

    return replace(stream, each=lambda _: every_order.refuse(b), in_any_order=listed)
