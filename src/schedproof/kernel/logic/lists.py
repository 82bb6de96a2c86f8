"""Lists of any length. What reads a list here also reads a bounded one, from `slots`.

A list is its length, its item at each position, and its items once more as *pieces*. A piece is
a (guard, position, item), or a function from an index to one. Filtering, sorting and slicing
change guards and positions but keep the index, so sums and quantifiers over lists that were made
from one list all range over the indexes of that list.

Every list is well formed whatever its arguments, since facts about it also hold on other paths.
"""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import TypeAlias

from schedproof.kernel.logic import slots
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import call, exists, function, only_index, summation
from schedproof.kernel.logic.terms import FALSE, ONE, TRUE, VOID, ZERO, Sort, Term, record

Visitor: TypeAlias = Callable[[Term, Term], Term]
"""From an item and its position."""

_MAX_NAMED_ITEMS = 2
_ANY = t.symbol("?any")


def _list(size: Term, item_at: Callable[[Term], Term], parts: Iterable[Term]) -> Term:
    kept = [part for part in parts if _body(part).args[0] != FALSE]
    return Term("list", Sort.OTHER, (size, function(item_at), *kept)) if kept else EMPTY


EMPTY = Term("list", Sort.OTHER, (ZERO, function(lambda _: VOID)))


def _body(piece: Term) -> Term:
    return piece.args[0] if piece.op == "lambda" else piece


def _changed(items: Term, change: Callable[[Term, Term, Term], tuple[Term, ...]]) -> list[Term]:
    def one(piece: Term) -> Term:
        if piece.op == "lambda":
            return function(lambda index: record(*change(*call(piece, index).args)))
        return record(*change(*piece.args))

    return [one(piece) for piece in pieces(items)]


def table(size: Term, item_at: Callable[[Term], Term]) -> Term:
    """`size` must not be negative."""
    if size == ZERO:
        return EMPTY
    piece = function(lambda index: record(t.within(ZERO, index, size), index, item_at(index)))
    return _list(size, item_at, [piece])


def literal(values: Iterable[Term]) -> Term:
    items = EMPTY
    for value in values:
        items = expand(append(items, TRUE, value))
    return items


def append(items: Term, guard: Term, value: Term) -> Term:
    """Stays as it is written until `expand`, so that a loop can be seen to only append."""
    return Term("append", Sort.OTHER, (items, guard, value))


def appended(items: Term) -> tuple[Term, list[tuple[Term, Term]]]:
    """The list before its appends, and their guards and values in order."""
    added = []
    while items.op == "append":
        items, guard, value = items.args
        added.append((guard, value))
    return items, added[::-1]


def expand(items: Term) -> Term:
    if items.op != "append":
        return items
    if items.expanded is None:
        front, guard, value = items.args
        one = _list(t.ite(guard, ONE, ZERO), lambda _: value, [record(guard, ZERO, value)])
        items.expanded = concat(front, one)
    return items.expanded


def length(items: Term) -> Term:
    return expand(items).args[0]


def item(items: Term, position: Term) -> Term:
    if items.op == "slots":
        return slots.item(items, position)
    return call(expand(items).args[1], position)


@t.remembered
def pieces(items: Term) -> tuple[Term, ...]:
    if items.op == "slots":
        return tuple(record(*piece) for piece in slots.pieces(items))
    return expand(items).args[2:]


def total(items: Term, addend: Visitor) -> Term:
    def at(piece: Term) -> tuple[Term, Term]:
        guard, position, value = piece.args
        return guard, addend(value, position)

    def over(piece: Term) -> Term:
        if piece.op == "lambda":
            return summation(lambda index: at(call(piece, index)))
        return t.ite(*at(piece), ZERO)

    return t.combine((1, over(piece)) for piece in pieces(items))


def some(items: Term, holds: Visitor) -> Term:
    def at(piece: Term) -> Term:
        guard, position, value = piece.args
        return t.and_(guard, holds(value, position))

    def over(piece: Term) -> Term:
        return exists(lambda index: at(call(piece, index))) if piece.op == "lambda" else at(piece)

    return t.or_(*map(over, pieces(items)))


def every(items: Term, holds: Visitor) -> Term:
    return t.not_(some(items, lambda value, position: t.not_(holds(value, position))))


def every_pair(items: Term, holds: Callable[[Term, Term], Term]) -> Term:
    """Of an earlier item and a later one."""
    if items.op == "slots":
        pairs = combinations(slots.of(items), 2)
        return t.and_(*(t.implies(t.and_(g, h), holds(a, b)) for (g, a), (h, b) in pairs))
    return every(
        items, lambda a, i: every(items, lambda b, j: t.implies(_is_earlier(i, j), holds(a, b)))
    )


def distinct(items: Term, key: Callable[[Term], Term]) -> Term:
    """That no two items have the same key."""
    if items.op == "slots":
        return every_pair(items, lambda a, b: t.not_(t.eq(key(a), key(b))))

    def is_alone(one: Term, position: Term) -> Term:
        return every(items, lambda x, at: t.implies(t.eq(key(x), key(one)), t.eq(at, position)))

    return every(items, is_alone)


def first(items: Term, holds: Visitor) -> Term:
    """The least position whose item satisfies `holds`, if there is one."""

    def somewhere(relation: Visitor) -> Term:
        return function(
            lambda bound: some(items, lambda x, at: t.and_(relation(at, bound), holds(x, at)))
        )

    return Term("first", Sort.INT, (some(items, holds), somewhere(t.eq), somewhere(t.lt)))


def extended(front: Term, back: Term) -> Term:
    """As `concat`, but written as an append where it is one."""
    if back.op == "append" and back.args[0] == EMPTY:
        return append(front, *back.args[1:])
    if length(back) == ONE and [each.op for each in pieces(back)] == ["record"]:
        return append(front, TRUE, item(back, ZERO))
    return concat(front, back)


def concat(front: Term, back: Term) -> Term:
    if not pieces(front) or not pieces(back):
        return expand(front if pieces(front) else back)
    size = length(front)
    return _list(
        size + length(back),
        lambda at: choose(t.lt(at, size), item(front, at), item(back, at - size)),
        [*pieces(front), *_changed(back, lambda guard, at, value: (guard, at + size, value))],
    )


def sliced(items: Term, low: Term, high: Term) -> Term:
    size = length(items)
    if low == ZERO and high == size:
        return items
    for count in map(t.number, range(1, _MAX_NAMED_ITEMS + 1) if low == ZERO else []):
        if pieces(items) and high in (t.minimum(count, size), t.minimum(size, count)):
            # The first item or two are easier to reason about one by one.
            front = EMPTY
            for at in map(t.number, range(count.data)):
                front = append(front, t.lt(at, size), item(items, at))
            return expand(front)
    low = t.maximum(low, ZERO)
    high = size if high == size else t.minimum(high, size)
    return _list(
        t.maximum(high - low, ZERO),
        lambda at: item(items, at + low),
        _changed(items, lambda guard, at, x: (t.and_(guard, t.within(low, at, high)), at - low, x)),
    )


def mapped(items: Term, image: Visitor) -> Term:
    if not pieces(items):
        return EMPTY
    return _list(
        length(items),
        lambda at: image(item(items, at), at),
        _changed(items, lambda guard, at, value: (guard, at, image(value, at))),
    )


def stored(items: Term, position: Term, value: Term) -> Term:
    return mapped(items, lambda old, at: choose(t.eq(at, position), value, old))


def comprehension(items: Term, keeps: Visitor, image: Visitor) -> Term:
    if not pieces(items) or function(lambda at: keeps(item(items, at), at)).args[0] == TRUE:
        return mapped(items, image)
    if [piece.op for piece in pieces(items)] == ["lambda"]:
        kept = function(lambda index: keeps(*call(pieces(items)[0], index).args[:0:-1]))
        if (only := only_index(kept.args[0], t.symbol(kept.data))) is not None:
            # Looking an item up by its id finds one at most.
            guard, at, value = call(pieces(items)[0], only).args
            return append(EMPTY, t.and_(guard, keeps(value, at)), image(value, at))
    size = total(items, lambda value, at: t.ite(keeps(value, at), ONE, ZERO))
    return _arranged(items, size, keeps, image, lambda *_: FALSE)


def ordered(items: Term, before: Visitor) -> Term:
    """Stable order. `before` must be a strict weak order on items."""
    if not pieces(items):
        return EMPTY
    return _arranged(items, length(items), lambda *_: TRUE, lambda value, _: value, before)


def _arranged(items: Term, size: Term, keeps: Visitor, image: Visitor, before: Visitor) -> Term:
    """The `size` items that are kept, in the order `before`, and equals as they were."""
    if length(items) == ZERO:
        return EMPTY
    # A list of one piece is arranged by that piece's indexes, so that arrangements do not nest.
    is_one = [piece.op for piece in pieces(items)] == ["lambda"]
    whole = pieces(items if is_one else table(length(items), lambda at: item(items, at)))[0]

    def is_kept(index: Term) -> Term:
        guard, at, value = call(whole, index).args
        return t.and_(guard, keeps(value, at))

    def precedes(one: Term, other: Term) -> Term:
        (_, here, left), (_, there, right) = call(whole, one).args, call(whole, other).args
        is_tied = t.not_(before(right, left))
        return t.or_(before(left, right), t.and_(is_tied, _is_earlier(here, there)))

    order = function(lambda one: function(lambda other: precedes(one, other)))
    arrangement = Term("arrangement", Sort.OTHER, (size, function(is_kept), order))

    def item_at(position: Term) -> Term:
        _, at, value = call(whole, nth(arrangement, position)).args
        return image(value, at)

    def piece(guard: Term, at: Term, value: Term) -> tuple[Term, ...]:
        return t.and_(guard, keeps(value, at)), rank(arrangement, at), image(value, at)

    def only_piece(index: Term) -> Term:
        _, at, value = call(whole, index).args
        return record(is_kept(index), rank(arrangement, index), image(value, at))

    return _list(size, item_at, [function(only_piece)] if is_one else _changed(items, piece))


def _is_earlier(one: Term, other: Term) -> Term:
    """For the positions of two items that are there."""
    if one.op == other.op == "rank" and one.args[0] == other.args[0]:
        return call(call(one.args[0].args[2], one.args[1]), other.args[1])
    return t.lt(one, other)


def nth(arrangement: Term, position: Term) -> Term:
    """The index of the item that is now at `position`."""
    return Term("nth", Sort.INT, (arrangement, position))


def rank(arrangement: Term, index: Term) -> Term:
    """Where the item with this index is now."""
    return Term("rank", Sort.INT, (arrangement, index))


def choose(condition: Term, then: Term, otherwise: Term) -> Term:
    """Of two values of any one type."""
    if condition.op == "bool":
        return then if condition.data else otherwise
    if then == otherwise or VOID in (then, otherwise):
        return otherwise if then == VOID else then
    if then.sort is not Sort.OTHER:
        return t.ite(condition, then, otherwise)
    if then.op == "record":
        pairs = zip(then.args, otherwise.args, strict=True)
        return record(*(choose(condition, *pair) for pair in pairs))
    (items, left), (other, right) = appended(then), appended(otherwise)
    if items != other:
        return _either(condition, then, otherwise)
    for place in range(max(len(left), len(right))):
        (g, x), (h, y) = (s[place] if place < len(s) else (FALSE, VOID) for s in (left, right))
        items = append(items, t.ite(condition, g, h), choose(condition, x, y))
    return items


def _either(condition: Term, then: Term, otherwise: Term) -> Term:
    """Pieces of the two that have the same items become one, so that sums do not multiply."""
    ours, theirs = list(pieces(then)), list(pieces(otherwise))
    merged = []
    for parts in ((0, 1, 2), (0, 2), (2,)):
        for one in list(ours):
            if (other := next((x for x in theirs if _agree(one, x, parts)), None)) is not None:
                ours.remove(one)
                theirs.remove(other)
                merged.append(_one_or_other(condition, one, other))
    for side, rest in ((condition, ours), (t.not_(condition), theirs)):
        merged += [_one_or_other(side, piece, None) for piece in rest]
    return _list(
        t.ite(condition, length(then), length(otherwise)),
        lambda at: choose(condition, item(then, at), item(otherwise, at)),
        merged,
    )


def _agree(one: Term, other: Term, parts: tuple[int, ...]) -> bool:
    """Whether two pieces have the same guard (0), position (1) or item (2)."""
    if one.op == other.op == "lambda":
        one, other = call(one, _ANY), call(other, _ANY)
        return all(one.args[part] == other.args[part] for part in parts)
    return one == other


def _one_or_other(condition: Term, one: Term, other: Term | None) -> Term:
    def merged(ours: Term, theirs: Term | None) -> Term:
        guard, at, value = ours.args
        if theirs is None:
            return record(t.and_(condition, guard), at, value)
        both = set(t.conjuncts(guard)) & set(t.conjuncts(theirs.args[0]))
        rests = (t.and_(*set(t.conjuncts(x.args[0])) - both) for x in (ours, theirs))
        guard = t.and_(*both, t.ite(condition, *rests))
        return record(guard, t.ite(condition, at, theirs.args[1]), value)

    if one.op != "lambda":
        return merged(one, other)
    return function(lambda at: merged(call(one, at), None if other is None else call(other, at)))
