"""Operations on symbolic sequences. Indices are in range wherever the result matters."""

from collections.abc import Callable
from itertools import combinations

from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Expr
from schedproof.kernel.logic.values import Items, Value, first_of, merge


def positions(items: Items) -> list[Expr]:
    """The index of each slot, should its guard be true."""
    if items.dense:
        return list(range(len(items.slots)))
    found: list[Expr] = [0]
    for guard, _ in items.slots[:-1]:
        found.append(t.add(found[-1], t.ite(guard, 1, 0)))
    return found[: len(items.slots)]


def item(items: Items, index: Expr) -> Value:
    """None if there is no slot."""
    cases = []
    for (guard, value), position in zip(items.slots, positions(items), strict=True):
        cases.append((t.and_(items.dense or guard, t.le(index, position)), value))
        if cases[-1][0] is True:
            break
    return first_of(cases) if cases else None


def store(items: Items, index: Expr, value: Value) -> Items:
    slots = tuple(
        (guard, merge(t.eq(position, index), value, old))
        for (guard, old), position in zip(items.slots, positions(items), strict=True)
    )
    return Items(slots, items.length, items.dense)


def concat(a: Items, b: Items) -> Items:
    full = all(guard is True for guard, _ in a.slots)
    dense = (full and b.dense) or (a.dense and not b.slots)
    return _tidy(Items(a.slots + b.slots, t.add(a.length, b.length), dense))


def append(items: Items, value: Value) -> Items:
    return concat(items, Items(((True, value),), 1, dense=True))


def slice_(items: Items, low: Expr, high: Expr) -> Items:
    to_the_end = t.same(high, items.length)
    guarded = (
        (t.and_(guard, t.le(low, position), to_the_end or t.lt(position, high)), value)
        for (guard, value), position in zip(items.slots, positions(items), strict=True)
    )
    slots = tuple(slot for slot in guarded if slot[0] is not False)
    return _tidy(Items(slots, t.sub(high, low), items.dense and isinstance(low, int)))


def packed(items: Items, longest: int) -> Items:
    """The first `longest` items, as a dense sequence."""
    count = max(0, min(longest, len(items.slots)))
    slots = tuple((t.lt(i, items.length), item(items, i)) for i in range(count))
    return Items(slots, items.length, dense=True)


def _tidy(items: Items) -> Items:
    most = t.bounds(items.length)[1]
    return packed(items, most) if most is not None and most < len(items.slots) else items


def sort(items: Items, precedes: Callable[[int, int], Expr]) -> Items:
    """Stable order, where `precedes(j, i)` says that slot j must come before the earlier slot i."""
    slots = items.slots
    ahead: list[list[Expr]] = [[] for _ in slots]
    for i, j in combinations(range(len(slots)), 2):
        overtakes = precedes(j, i)
        ahead[i].append(t.and_(slots[j][0], overtakes))
        ahead[j].append(t.and_(slots[i][0], t.not_(overtakes)))
    ranks = [_count(others) for others in ahead]
    result = []
    for k in range(len(slots)):
        cases = [(t.and_(g, rank[k]), value) for (g, value), rank in zip(slots, ranks, strict=True)]
        result.append((t.lt(k, items.length), first_of(cases)))
    return Items(tuple(result), items.length, dense=True)


def _count(conditions: list[Expr]) -> list[Expr]:
    """Entry k says that exactly k conditions are true. Booleans solve faster than a sum."""
    exactly: list[Expr] = [True]
    for condition in conditions:
        exactly = [
            t.ite(condition, fewer, same)
            for fewer, same in zip([False, *exactly], [*exactly, False], strict=True)
        ]
    return exactly
