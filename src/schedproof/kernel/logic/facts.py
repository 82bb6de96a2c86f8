"""The facts about lists: all that a proof takes for granted beyond Z3's integers and functions.

Assumes: sums, quantifiers, filters and sorts are made only by `lists` and `binders`. So a sum has
finitely many terms, and a sort follows a strict weak order.

Z3 sees each such term as an unknown of which it knows nothing, but for instances of these facts.

Sound because: each function gives formulas that are true whatever the symbols in them stand for.
So any choice of instances keeps every real run among Z3's models, and a poor choice can only lose
a proof. The tests evaluate the facts with Python's own `sum`, `any`, `sorted` and `//`.

Example: `all(x > 0 for x in xs)` denies that some index has `xs[i] <= 0`. Where the query reads
`xs[0]`, `instance` adds "if 0 is such an index, then there is one", and `xs[0] > 0` follows for a
list that is not empty.
"""

from collections.abc import Sequence
from functools import reduce

from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import (
    call,
    exists,
    function,
    guard_and_weight,
    only_index,
    repeated,
    scaled,
    substitute,
    summation,
)
from schedproof.kernel.logic.lists import nth, rank
from schedproof.kernel.logic.terms import ONE, ZERO, Sort, Term


@t.remembered
def about(term: Term) -> list[Term]:
    """The facts about one term that has no loose index."""
    match term.op:
        case "symbol":
            return _key(term) if term.data.is_key else _bounds(term)
        case "quotient":
            return _division(term)
        case "sum" if _is_count(term):
            return [t.le(ZERO, term), *_interval(term)]
        case "mul":
            return _product(term)
        case "tally":
            return _tally(term)
        case "repeated":
            return _repetition(term)
        case "first":
            found, at, before = term.args
            return [t.implies(found, call(at, term)), t.not_(call(before, term))]
        case "nth" | "rank":
            return _permutation(term)
    return []


@t.remembered
def witness(quantifier: Term) -> Term:
    """What exists has an example."""
    return t.implies(quantifier, call(quantifier.args[0], Term("witness", Sort.INT, (quantifier,))))


@t.remembered
def instance(quantifier: Term, index: Term) -> Term:
    """What has an example exists."""
    return t.implies(call(quantifier.args[0], index), quantifier)


def _bounds(term: Term) -> list[Term]:
    """A length is not negative, and a tag names a member of its union."""
    low, high = term.data.low, term.data.high
    return [
        *([] if low is None else [t.le(t.number(low), term)]),
        *([] if high is None else [t.le(term, t.number(high))]),
    ]


def _key(term: Term) -> list[Term]:
    """A key tells its index."""
    position = Term("symbol", Sort.INT, (term,), t.Symbol(f"position_of_{term.data.name}"))
    return [t.eq(position, term.args[0])]


def _division(term: Term) -> list[Term]:
    """The remainder has the sign of the divisor, and is smaller."""
    dividend, divisor = term.args
    remainder = dividend - divisor * term
    return [
        t.implies(t.lt(ZERO, divisor), t.within(ZERO, remainder, divisor)),
        t.implies(t.lt(divisor, ZERO), t.within(ZERO, -remainder, -divisor)),
        t.implies(t.within(ZERO, dividend, divisor), t.eq(term, ZERO)),
        *_multiples(dividend, divisor),
    ]


def _multiples(dividend: Term, divisor: Term) -> list[Term]:
    """What divides two numbers divides their sum and their difference."""

    def divides(number: Term) -> Term:
        return t.eq(number, divisor * t.quotient(number, divisor))

    if dividend.op == "ite":
        return [fact for side in dividend.args[1:] for fact in _multiples(side, divisor)]
    if divisor.op == "int" or dividend.op != "add" or len(dividend.args) != 2:
        return []
    return [t.implies(t.and_(*map(divides, dividend.args)), divides(dividend))]


def _product(term: Term) -> list[Term]:
    """For queries that keep multiplication from the solver: it commutes, has 0 and 1, and grows."""
    left, right = term.args[0], t.product(term.args[1:])
    return [
        t.eq(term, Term("times", Sort.INT, (right, left))),
        t.implies(t.or_(t.eq(left, ZERO), t.eq(right, ZERO)), t.eq(term, ZERO)),
        t.implies(t.eq(left, ONE), t.eq(term, right)),
        t.implies(t.eq(right, ONE), t.eq(term, left)),
        t.implies(t.and_(t.le(ONE, left), t.le(ONE, right)), t.le(left + right - 1, term)),
    ]


@t.remembered
def growth(one: Term, other: Term) -> list[Term]:
    """For two products with a factor in common: if that is not negative, it keeps their order."""
    shared = next((each for each in one.args if each in other.args), None)
    if shared is None:
        return []

    def rest(product: Term) -> Term:
        at = product.args.index(shared)
        return t.product(product.args[:at] + product.args[at + 1 :])

    return [
        t.implies(
            t.and_(t.le(ZERO, shared), t.le(rest(a) + gap, rest(b))), t.le(a + shared * gap, b)
        )
        for a, b in ((one, other), (other, one))
        for gap in (0, 1)
    ]


def _is_count(term: Term) -> bool:
    return guard_and_weight(term.args[0].args[0])[1] == ONE


def _interval(term: Term) -> list[Term]:
    """A count is at most the length of its range, and just that if it counts every index."""
    at = t.symbol("?at")
    conditions = t.conjuncts(guard_and_weight(call(term.args[0], at))[0])
    lows, highs = limits(conditions, at)
    if not lows or not highs:
        return []
    size = t.maximum(reduce(t.minimum, highs) - reduce(t.maximum, lows), ZERO)
    return [(t.eq if len(lows) + len(highs) == len(conditions) else t.le)(term, size)]


@t.remembered
def support(term: Term) -> list[Term]:
    """A count is positive just if something is counted. Any other sum has a negative term if it
    is below zero or below its term at index 0, and otherwise a positive term if it is positive.
    """
    addend = term.args[0]
    if _is_count(term):
        counted = exists(lambda index: guard_and_weight(call(addend, index))[0])
        return [t.eq(t.lt(ZERO, term), counted)]
    example = call(addend, Term("example", Sort.INT, (term,)))
    is_small = t.or_(t.lt(term, ZERO), t.lt(term, call(addend, ZERO)))
    return [t.ite(is_small, t.lt(example, ZERO), t.implies(t.lt(ZERO, term), t.lt(ZERO, example)))]


def _tally(term: Term) -> list[Term]:
    """How many of the counted positions have a given source: positive just if one has."""
    counted, source, index = term.args
    found = exists(lambda at: t.and_(call(counted, at), t.eq(call(source, at), index)))
    return [t.le(ZERO, term), t.eq(t.lt(ZERO, term), found)]


def _repetition(term: Term) -> list[Term]:
    """A count times a number."""
    count, addend = term.args
    return [
        t.implies(t.or_(t.eq(count, ZERO), t.eq(addend, ZERO)), t.eq(term, ZERO)),
        t.implies(t.eq(count, ONE), t.eq(term, addend)),
        t.implies(t.and_(t.le(ONE, count), t.le(ZERO, addend)), t.le(addend, term)),
        t.implies(t.and_(t.le(ONE, count), t.le(addend, ZERO)), t.le(term, addend)),
    ]


def _permutation(term: Term) -> list[Term]:
    """Filtering and sorting put each kept item in one place, and nothing else anywhere."""
    arrangement, at = term.args
    size, kept, _ = arrangement.args
    if term.op == "rank":
        placed = t.and_(t.within(ZERO, term, size), t.eq(nth(arrangement, term), at))
        return [t.implies(call(kept, at), placed)]
    if at.op == "rank" and at.args[0] == arrangement:
        return []
    placed = t.and_(call(kept, term), t.eq(rank(arrangement, term), at))
    return [t.implies(t.within(ZERO, at, size), placed)]


@t.remembered
def order(one: Term, other: Term) -> Term:
    """For two ranks in one arrangement: filtering keeps the order, and sorting is stable."""
    (arrangement, left), right = one.args, other.args[1]
    _, kept, precedes = arrangement.args
    in_order = t.eq(t.lt(one, other), call(call(precedes, left), right))
    return t.implies(t.and_(call(kept, left), call(kept, right)), in_order)


def least(head: Term) -> Term:
    """For the item that an arrangement puts first: no item that it keeps precedes that one."""
    _, kept, precedes = head.args[0].args
    return t.not_(exists(lambda at: t.and_(call(kept, at), call(call(precedes, at), head))))


def regrouping(term: Term, source: Term) -> Term | None:
    """A sum of f(source(k)) over positions k is a sum of f(i), each as often as i is a source.

    `source` is a function of one index. None if the sum depends on k in any other way.
    """
    at, origin = t.symbol("?at"), t.symbol("?origin")
    guard, weight = guard_and_weight(call(term.args[0], at))
    hidden = {call(source, at): origin}
    weight = substitute(weight, hidden)
    counted = [part for part in t.conjuncts(guard) if "?at" in substitute(part, hidden).free]
    if "?at" in weight.free or not all(limits(counted, at)):
        return None
    rest = substitute(t.and_(*(part for part in t.conjuncts(guard) if part not in counted)), hidden)
    positions = function(lambda index: substitute(t.and_(*counted), {at: index}))

    def addend(index: Term) -> Term:
        count = Term("tally", Sort.INT, (positions, source, index))
        return substitute(t.ite(rest, repeated(count, weight), ZERO), {origin: index})

    return t.eq(term, Term("sum", Sort.INT, (function(addend),)))


@t.remembered
def factoring(term: Term) -> Term:
    """A sum of `a if c else b` is that of `b`, plus that of `a - b` where `c` is true.

    `terms` multiplies into both sides of a choice, and this brings a common factor out again. It
    is worth stating only where `c` is the same at every index, or true at one alone.
    """
    at = t.symbol("?at")
    guard, weight = guard_and_weight(call(term.args[0], at))
    if weight.op != "ite" or all(each.op != "mul" for each in t.subterms(weight.args[1:])):
        return t.TRUE
    condition, then, otherwise = weight.args
    is_simple = "?at" not in condition.free or only_index(condition, at) is not None
    if not (is_simple and all(limits(t.conjuncts(guard), at))):
        return t.TRUE

    def total(where: Term, addend: Term) -> Term:
        return summation(lambda k: (substitute(where, {at: k}), substitute(addend, {at: k})))

    return t.eq(term, total(guard, otherwise) + total(t.and_(guard, condition), then - otherwise))


def limits(conditions: Sequence[Term], index: Term) -> tuple[list[Term], list[Term]]:
    """The `low` and the `high` of each condition that says `low <= index` or `index < high`."""
    lows, highs = [], []
    for condition in conditions:
        atom = condition.args[0] if condition.op == "not" else condition
        if atom.op == "nonpositive":
            gap = atom.args[0] if atom == condition else ONE - atom.args[0]
            if not index.free & (gap + index).free:
                lows.append(gap + index)
            elif not index.free & (gap - index).free:
                highs.append(index - gap + 1)
    return lows, highs


def monotonicity(
    combination: Sequence[tuple[Term, Term]], points: Sequence[Term], *, exempt: bool
) -> tuple[Term, Term]:
    """(exception, bound) for a linear combination of sums, given as (coefficient, sum).

    `exception` says of an index that the combined term is negative there; with `exempt`, the
    `points` do not count. If no index is an exception, `bound` holds: the combination is at least
    its negative terms at `points`, plus any one positive term at them.
    """

    def addend(index: Term) -> Term:
        return t.combine(
            (1, scaled(scale, call(each.args[0], index))) for scale, each in combination
        )

    def differs(index: Term, others: Sequence[Term]) -> Term:
        return t.and_(*(t.not_(t.eq(index, other)) for other in others))

    values = [addend(point) for point in points]
    losses = t.combine(
        (1, t.ite(t.and_(t.lt(value, ZERO), differs(points[place], points[:place])), value, ZERO))
        for place, value in enumerate(values if exempt else [])
    )
    surplus = t.combine((1, scale * each) for scale, each in combination) - losses
    spared = points if exempt else []
    exception = function(lambda index: t.and_(differs(index, spared), t.lt(addend(index), ZERO)))
    return exception, t.and_(*(t.le(value, surplus) for value in [ZERO, *values]))
