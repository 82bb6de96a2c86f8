"""Guesses for a proof that every job leaves: the ranking, and the invariants that it needs.

The patience is not read off the source, where it may be a threshold, a product of a period and a
gap, or a difference of deadlines. More patience only weakens what must be shown, so a very large
one tells whether there is any, and bisection then finds the least.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import permutations, product

from schedproof.guessing.templates import loops
from schedproof.guessing.templates.tables import fields_of
from schedproof.kernel.induction.conditions.marked_items import MarkedStandIns
from schedproof.kernel.induction.conditions.measures import decisions
from schedproof.kernel.induction.conditions.shapes import typical_items
from schedproof.kernel.induction.machines.any_size import Guesses
from schedproof.kernel.induction.machines.invariants import Candidate, Column, Linear, Rule
from schedproof.kernel.induction.machines.leaving import Oracle, RankingGuesses
from schedproof.kernel.induction.machines.ranking import Ranking, Served
from schedproof.kernel.ir.types import Type
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import substitute
from schedproof.kernel.logic.terms import ZERO, Sort, Term
from schedproof.kernel.logic.values import is_older

_MOST_PATIENCE = 1 << 30


def with_rankings(guesses: Guesses, type_: Type, reached: Sequence[Term]) -> Guesses:
    def candidates(state: Term, following: Term, about: Sequence[Term]) -> list[Candidate]:
        return [
            *guesses.candidates(state, following, about),
            *_ranges(type_, state, about, reached),
        ]

    return guesses._replace(candidates=candidates, ranking=RankingGuesses(_of_loop, _ranking))


def _ranges(
    type_: Type, state: Term, about: Sequence[Term], reached: Sequence[Term]
) -> Iterator[Rule]:
    """Waiting makes up for a priority or a deadline only if those lie within some range."""
    read = frozenset[str]().union(*(term.free for term in about))
    for items, inner in fields_of(type_).items():
        if not inner or not lists.pieces(items.part(state)[1]):
            continue
        first = lists.item(items.part(state)[1], ZERO)
        seen = [item for each in reached for item in typical_items(items.part(each)[1])]
        for field in inner:
            if seen and field.kind == "number" and field.of(first).free & read:
                values, column = [field.of(item).data for item in seen], Column(field, "item")
                yield Rule(Linear(((column, 1),), ">=", (min(values),)), items)
                yield Rule(Linear(((column, -1),), ">=", (-max(values),)), items)


def _ranking(job: Type, is_shown: Oracle) -> Ranking:
    clocks = tuple(field for field in fields_of(job) if field.kind == "counter")
    for served in (Served.IN_TURN, Served.AT_ONCE_IF_FIRST, Served.IN_TURN_IF_FIRST):
        if is_shown(ranking := Ranking(clocks, _MOST_PATIENCE, served)):
            return _least_patient(ranking, is_shown)
    return ranking


def _least_patient(ranking: Ranking, is_shown: Oracle) -> Ranking:
    def is_enough(patience: int) -> bool:
        return is_shown(ranking._replace(patience=patience))

    # Where the job is served in turn, 0 gives no better bound than 1.
    low = high = int(ranking.served is not Served.AT_ONCE_IF_FIRST)
    while not is_enough(high):
        low, high = high + 1, max(2 * high, 1)
    return ranking._replace(patience=bisect_left(range(high), True, low, key=is_enough))


def _of_loop(loop: MarkedStandIns) -> Iterator[Term]:
    """`job` is the one that is ranked, and `other` is behind it."""
    yield from (*loop.suffixes, *loops.plain(loop))
    places = [*loop.within, *loop.held]
    stops = [t.FALSE, *_stops(loop)]
    for job, other in places:
        yield from (t.not_(other), t.implies(other, job), t.implies(_on_entry(loop, job), job))
    for (job, _), (passed, _), stop in product(loop.within, loop.passed, stops):
        yield t.implies(passed, t.or_(job, stop))
    for (here, _), (there, _) in permutations(loop.within, 2):
        yield t.implies(_on_entry(loop, here), t.or_(here, there))
    for (_, other), (job, _) in permutations(loop.within, 2):
        yield t.implies(other, job)
    for (passed, _), stop in product(loop.passed, stops[1:]):
        yield t.implies(passed, stop)
    yield from _best_so_far(loop)


def _on_entry(loop: MarkedStandIns, term: Term) -> Term:
    return loop.written_out(term).entry


def _stops(loop: MarkedStandIns) -> Iterator[Term]:
    """The ways in which a loop that goes on may have stopped taking items."""
    for switch in loop.switches:
        is_set = switch if switch.sort is Sort.BOOL else t.eq(switch, ZERO)
        yield from (is_set, t.not_(is_set))
    yield from (t.le(number, ZERO) for number in loop.integers)


def _best_so_far(loop: MarkedStandIns) -> Iterator[Term]:
    """A comparison with each item, as in `min`, still holds of one that was passed or is held."""
    cut = loop.cut
    if not loop.held or cut.over is None:
        return
    visited = cut.shapes.origin(lists.item(cut.over, cut.index.now))
    known = {loop.written_out(number).now: number for number in loop.integers}
    for n, mark in enumerate(loop.marks.items):
        if visited is None or (origin := cut.shapes.origin(mark)) is None:
            continue
        for atom in t.subterms(decisions(cut)):
            if atom.op == "nonpositive" and any(each.free <= atom.free for each in known):
                gap = substitute(atom.args[0], {**known, visited.at: origin.at})
                if is_older(gap, cut.shapes.serial):
                    sides = [
                        t.le(gap * sign, t.number(by)) for sign in (1, -1) for by in (-1, 0, 1)
                    ]
                    for when, side in product((loop.held + loop.passed), sides):
                        yield t.implies(when[n], side)
