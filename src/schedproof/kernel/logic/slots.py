"""Lists of bounded length: a row of slots, each with a guard that says whether its item is there.

Filtering and appending leave every item where it is. In a *dense* list the true guards come first,
so that slot i is item i. Indexes are in range wherever the result matters.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, combinations, zip_longest
from typing import TypeAlias

from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import FALSE, ONE, TRUE, VOID, ZERO, Sort, Term

Slot: TypeAlias = tuple[Term, Term]
"""A guard and an item."""


def row(slots: Iterable[Slot], size: Term, *, dense: bool) -> Term:
    return Term("slots", Sort.OTHER, (size, *chain.from_iterable(slots)), dense)


def literal(values: Sequence[Term]) -> Term:
    return row(((TRUE, value) for value in values), t.number(len(values)), dense=True)


# These three also take `lists.EMPTY`, which both kinds of list share.
def of(items: Term) -> list[Slot]:
    return list(zip(items.args[1::2], items.args[2::2], strict=False))


def length(items: Term) -> Term:
    return items.args[0]


def is_dense(items: Term) -> bool:
    return items.data is not False


@t.remembered
def pieces(items: Term) -> list[tuple[Term, Term, Term]]:
    """Each slot's guard, its position should that be true, and its item."""
    slots = of(items)
    counts = (ONE if is_dense(items) else t.ite(guard, ONE, ZERO) for guard, _ in slots)
    positions = accumulate(counts, initial=ZERO)
    return [(guard, at, value) for (guard, value), at in zip(slots, positions, strict=False)]


def merge(condition: Term, a: Term, b: Term) -> Term:
    """Of two values of one type: `a` where `condition` is true, and `b` elsewhere."""
    if a is b or b is VOID or condition is TRUE:
        return a
    return b if a is VOID or condition is FALSE else _merge(condition, a, b)


@t.remembered
def _merge(condition: Term, a: Term, b: Term) -> Term:
    if condition.op == "not":
        return _merge(condition.args[0], b, a)
    if a.op == "record":
        return t.record(*[merge(condition, x, y) for x, y in zip(a.args, b.args, strict=True)])
    if a.sort is Sort.OTHER:
        pairs = zip_longest(of(a), of(b), fillvalue=(FALSE, VOID))
        slots = [(merge(condition, g, h), merge(condition, x, y)) for (g, x), (h, y) in pairs]
        size = merge(condition, length(a), length(b))
        return row(slots, size, dense=is_dense(a) and is_dense(b))
    if a.op == "ite" and a.args[0] is condition:
        return merge(condition, a.args[1], b)
    if b.op == "ite" and b.args[0] is condition:
        return merge(condition, a, b.args[2])
    if "add" in (a.op, b.op):
        # Pulling out what both sides share keeps a running total a plain sum.
        both = set(t.monomials(a)).intersection(t.monomials(b))
        if (shared := t.combine(each for each in both if each[1] is not ONE)) is not ZERO:
            return shared + merge(condition, a - shared, b - shared)
    return t.ite(condition, a, b)


def first_of(cases: Sequence[tuple[Term, Term]]) -> Term:
    """The value of the first case whose guard is true. The last guard is taken for granted."""
    result = cases[-1][1] if cases else VOID
    for guard, value in reversed(cases[:-1]):
        result = merge(guard, value, result)
    return result


@t.remembered
def item(items: Term, index: Term) -> Term:
    if is_dense(items) and index.op == "int" and 0 <= index.data < len(items.args) // 2:
        return (items.args[2::2] or (VOID,))[t.constant(index)]
    cases = []
    for guard, at, value in pieces(items):
        cases.append((t.and_(TRUE if is_dense(items) else guard, t.le(index, at)), value))
        if cases[-1][0] is TRUE:
            break
    return first_of(cases)


def stored(items: Term, index: Term, value: Term) -> Term:
    slots = ((guard, merge(t.eq(at, index), value, old)) for guard, at, old in pieces(items))
    return row(slots, length(items), dense=is_dense(items))


def concat(a: Term, b: Term) -> Term:
    front, back = of(a), of(b)
    is_full = all(guard is TRUE for guard, _ in front)
    dense = (is_full and is_dense(b)) or (is_dense(a) and not back)
    return _tidy(row(front + back, length(a) + length(b), dense=dense))


def sliced(items: Term, low: Term, high: Term) -> Term:
    to_the_end = high is length(items)
    guarded = (
        (t.and_(guard, t.le(low, at), TRUE if to_the_end else t.lt(at, high)), value)
        for guard, at, value in pieces(items)
    )
    slots = (slot for slot in guarded if slot[0] is not FALSE)
    return _tidy(row(slots, high - low, dense=is_dense(items) and low.op == "int"))


def packed(items: Term, longest: int) -> Term:
    """The first `longest` items, as a dense list."""
    size, positions = length(items), map(t.number, range(min(longest, len(of(items)))))
    return row(((t.lt(at, size), item(items, at)) for at in positions), size, dense=True)


def _tidy(items: Term) -> Term:
    most = length(items).high
    return packed(items, most) if most is not None and most < len(of(items)) else items


def ordered(items: Term, precedes: Callable[[Slot, Slot], Term]) -> Term:
    """Stable order, where `precedes` says that a slot must come before an earlier one."""
    slots, size = of(items), length(items)
    ahead: list[list[Term]] = [[] for _ in slots]
    for i, j in combinations(range(len(slots)), 2):
        overtakes = precedes(slots[j], slots[i])
        ahead[i].append(t.and_(slots[j][0], overtakes))
        ahead[j].append(t.and_(slots[i][0], t.not_(overtakes)))
    ranks = [_count(others) for others in ahead]
    result = []
    for k in range(len(slots)):
        cases = [(t.and_(g, rank[k]), value) for (g, value), rank in zip(slots, ranks, strict=True)]
        result.append((t.lt(t.number(k), size), first_of(cases)))
    return row(result, size, dense=True)


def _count(conditions: list[Term]) -> list[Term]:
    """Entry k says that exactly k conditions are true. Booleans solve faster than a sum."""
    exactly = [TRUE]
    for condition in conditions:
        exactly = [
            merge(condition, fewer, same)
            for fewer, same in zip([FALSE, *exactly], [*exactly, FALSE], strict=True)
        ]
    return exactly
