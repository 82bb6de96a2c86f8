"""Templates for the invariants and variants of a loop."""

from collections.abc import Iterator, Sequence
from itertools import combinations, dropwhile, product
from typing import TypeAlias

from schedproof.kernel.induction.conditions.guessed_loops import LoopTemplates, StandIns
from schedproof.kernel.induction.conditions.measures import comparisons, decisions
from schedproof.kernel.induction.conditions.shapes import typical_items
from schedproof.kernel.induction.conditions.steps import Guess
from schedproof.kernel.induction.functions import LoopGuesses
from schedproof.kernel.ir import Call, Program, walk
from schedproof.kernel.ir.types import INT, Seq
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import ZERO, Term
from schedproof.kernel.logic.values import is_older, places

_Filled: TypeAlias = tuple[list[tuple[Term, Guess]], list[Term]]
_MAX_NEIGHBOURS = 8
_MAX_TESTS = 2


def everything(loop: StandIns) -> _Filled:
    numbers = [*loop.integers, *loop.lengths]
    watched = [*_compared(loop, [loop.lap, *numbers, *loop.sums]), *numbers]
    formulas = [
        *loop.origins,
        *_bounds(loop, watched),
        *_budgets(loop),
        *_first_lap(loop),
        *_selections(loop),
        *_conserved(loop),
    ]
    guesses = [(formula, Guess()) for formula in formulas]
    if not loop.cut.selections:
        guesses += [(formula, Guess(by_example=True)) for formula in _progress(loop)]
    return guesses, _both_signs(watched)


def plain(loop: StandIns) -> list[Term]:
    """The invariants that need no sum."""
    numbers = [*loop.integers, *loop.lengths]
    counts = [one - other for one, other in combinations([loop.lap, *loop.integers], 2)]
    monotone = [t.le(_entry(loop, each), each) for each in _both_signs([*numbers, *counts])]
    return [*loop.origins, *monotone, *_first_lap(loop)]


def _little(loop: StandIns) -> _Filled:
    """For a loop with stated invariants: only what nobody would think of stating."""
    numbers = [*loop.integers, *loop.lengths]
    formulas = [*loop.origins, *(_stays(loop, number) for number in numbers)]
    watched = [*_compared(loop, [loop.lap, *numbers]), *numbers]
    return [(formula, Guess()) for formula in formulas], _both_signs(watched)


def up_to_a_contract(step: Program, *, prefixes: bool) -> LoopTemplates:
    """Past it the machine only passes jobs on, which the shapes of its lists already say."""
    later = set(dropwhile(lambda each: not isinstance(each, Call), walk([step.body])))

    def fill(loop: StandIns) -> _Filled:
        return _little(loop) if loop.cut.loop in later else everything(loop)

    return LoopTemplates(fill, prefixes)


def for_monitors(loop: StandIns) -> _Filled:
    """A monitor often asks who was kept out by whom."""
    guesses, numbers = everything(loop)
    return guesses + [(formula, Guess(alone=True)) for formula in _in_order(loop)], numbers


def _in_order(loop: StandIns) -> Iterator[Term]:
    """Where a budget is spent on a sorted list, only items as far up the order keep one out."""
    over, type_ = loop.cut.over, loop.cut.loop.over and loop.cut.loop.over.type
    if over is None or not isinstance(type_, Seq) or not (items := typical_items(over)):
        return
    inside = t.subterms([over], under_binders=True)
    ordering = frozenset[str]().union(*(x.args[2].free for x in inside if x.op == "arrangement"))
    spent = frozenset[str]().union(*comparisons(decisions(loop.cut)))
    fields = [
        each for each in places(type_.item) if each.type is INT and each(items[0]).op == "symbol"
    ]
    keys, weights = (
        [x for x in fields if x(items[0]).data.name in some] for some in (ordering, spent)
    )
    for weight, key, sign, budget in product(weights, keys, (1, -1), loop.integers):
        yield from loop.kept_out(weight, key, sign, _entry(loop, budget))


def _for_a_theorem(loop: StandIns) -> _Filled:
    """A theorem is often about who is served, which the safety of a machine is not."""
    guesses, numbers = everything(loop)
    return guesses + [(formula, Guess()) for formula in _nobody_passed(loop)], numbers


_ALL = LoopTemplates(_for_a_theorem)
STATED_ALONE = LoopGuesses(_ALL)
WITH_INFERENCE = LoopGuesses(_ALL, LoopTemplates(_little))
MIXED = LoopGuesses(_ALL, _ALL)
"""A loop with stated invariants gets no guesses, a few, or all that any other loop gets."""


def _both_signs(numbers: Sequence[Term]) -> list[Term]:
    return [number * sign for number in numbers for sign in (1, -1)]


def _entry(loop: StandIns, term: Term) -> Term:
    return loop.written_out(term).entry


def _stays(loop: StandIns, value: Term) -> Term:
    return t.eq(value, _entry(loop, value))


def _compared(loop: StandIns, numbers: Sequence[Term]) -> list[Term]:
    """What the loop compares, less whatever belongs to one lap alone."""
    known, found = {loop.written_out(number).now: number for number in numbers}, []
    for atom in t.subterms(decisions(loop.cut)):
        parts = t.monomials(atom.args[0]) if atom.op in ("nonpositive", "zero") else []
        if any(monomial in known for _, monomial in parts):
            kept = (x for x in parts if x[1] in known or is_older(x[1], loop.cut.shapes.serial))
            found.append(t.combine((scale, known.get(each, each)) for scale, each in kept))
    return list(dict.fromkeys(found))


def _bounds(loop: StandIns, numbers: Sequence[Term]) -> Iterator[Term]:
    """A number stays on its side of zero or, if it starts on the other, gets no further from it."""
    for number in _both_signs(numbers):
        entry = _entry(loop, number)
        yield from (t.le(t.minimum(entry, t.number(floor)), number) for floor in (-1, 0, 1))
        yield t.le(entry, number)


def _budgets(loop: StandIns) -> Iterator[Term]:
    """A sum stays within what a number was on entry, or within one that sums are compared with."""
    limits = [_entry(loop, number) for number in loop.integers]
    for atom in t.subterms(decisions(loop.cut)):
        if atom.op == "nonpositive" and any(each.op == "sum" for each in t.subterms([atom])):
            symbols = (each for _, each in t.monomials(atom.args[0]) if each.op == "symbol")
            limits += [each for each in symbols if is_older(each, loop.cut.shapes.serial)]
    for total, limit in product(loop.sums, dict.fromkeys(limits)):
        yield t.le(total, t.maximum(_entry(loop, total), limit))


def _conserved(loop: StandIns) -> Iterator[Term]:
    """The sum or the difference of two numbers never rises, or never falls."""
    counts = [loop.lap, *loop.integers, *loop.lengths]
    for one, other in [*product(loop.integers, loop.sums), *combinations(counts, 2)]:
        for both in (one + other, one - other):
            entry = _entry(loop, both)
            yield from (t.le(both, entry), t.le(entry, both))


def _first_lap(loop: StandIns) -> Iterator[Term]:
    """Before the first lap nothing has changed; after it, a flag or a tag may have."""
    starts = t.eq(loop.lap, ZERO)
    for value in (*loop.integers, *loop.lengths, *loop.switches):
        yield t.implies(starts, _stays(loop, value))
        if value in loop.switches:
            yield t.implies(_stays(loop, value), starts)


def _selections(loop: StandIns) -> Iterator[Term]:
    """Until an item is selected nothing changes, and no item was seen that would have been."""
    for is_empty, passed in loop.selections():
        same = [_stays(loop, value) for value in (*loop.integers, *loop.sums)]
        yield from (t.implies(is_empty, each) for each in same + passed)


def _nobody_passed(loop: StandIns) -> Iterator[Term]:
    """Every item so far was selected, or all that pass some tests, unless the loop has stopped."""
    atoms = (
        x for x in t.subterms(decisions(loop.cut)) if x.op in ("nonpositive", "zero", "symbol")
    )
    tests = [x for x in atoms if x.sort is t.Sort.BOOL and loop.is_about_the_item(x)][:_MAX_TESTS]
    flags = [each for each in loop.switches if each.sort is t.Sort.BOOL]
    stops = [t.FALSE, *flags, *map(t.not_, flags), *(t.le(each, ZERO) for each in loop.integers)]
    for sides in product(*((t.TRUE, test, t.not_(test)) for test in tests)):
        yield from (t.or_(*each) for each in product(loop.took_all(t.and_(*sides)), stops))


def _progress(loop: StandIns) -> Iterator[Term]:
    """After a lap a list holds something, unless something from before the loop was in the way."""
    cut = loop.cut
    earlier = [
        lists.length(value) if value.op in ("list", "append") else value
        for value in reversed(list(cut.scope.values()))
        if value.op in ("list", "append", "sum") and is_older(value, cut.shapes.serial)
    ]
    earlier += [term for term in t.subterms(v.entry for v in cut.variables) if term.op == "sum"]
    for size, other in product(
        loop.lengths, [ZERO, *list(dict.fromkeys(earlier))[:_MAX_NEIGHBOURS]]
    ):
        yield t.or_(t.eq(loop.lap, ZERO), t.lt(ZERO, size), t.lt(ZERO, other))
