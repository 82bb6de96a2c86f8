"""Guesses for a proof that every job leaves: the ranking, and the invariants of the state.

The patience is not read off the source, where it may be a threshold, a product of a period and a
gap, or a difference of deadlines. More patience only weakens what must be shown, so a very large
one tells whether there is any, and bisection then finds the least.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, combinations, permutations
from operator import le

from schedproof.guessing.prove.streams import Sizes
from schedproof.guessing.templates.any_size import relevant
from schedproof.guessing.templates.marked_loops import invariants_of_loop
from schedproof.guessing.templates.tables import fields_of
from schedproof.kernel.induction.claims import Obligation
from schedproof.kernel.induction.conditions.measures import comparisons
from schedproof.kernel.induction.conditions.shapes import typical_items
from schedproof.kernel.induction.conditions.steps import formulas
from schedproof.kernel.induction.machines.any_size import Guesses
from schedproof.kernel.induction.machines.invariants import Candidate, Column, Field, Linear, Rule
from schedproof.kernel.induction.machines.leaving import Leaving, RankingGuesses
from schedproof.kernel.induction.machines.ranking import Patience, Ranking, Service
from schedproof.kernel.ir.types import Type
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import guard_and_weight
from schedproof.kernel.logic.solver import OutOfTime
from schedproof.kernel.logic.terms import ONE, ZERO, Term

_MOST = 1 << 30
_MOST_SIZE, _SIZES_TRIED = 2_000, 2


def with_rankings(
    guesses: Guesses, type_: Type, reached: Sequence[Term], failures: list[Sizes]
) -> Guesses:
    """`failures` gains an entry whenever the laws of the queue hold but no ranking does."""

    def candidates(state: Term, following: Term, about: Sequence[Term]) -> list[Candidate]:
        return [
            *guesses.candidates(state, following, about),
            *_about_fields(type_, state, following, about, reached),
        ]

    ranking = RankingGuesses(invariants_of_loop, lambda it: _Search(it, failures).best())
    return guesses._replace(candidates=candidates, ranking=ranking)


def _about_fields(
    type_: Type, state: Term, following: Term, about: Sequence[Term], reached: Sequence[Term]
) -> Iterator[Rule]:
    """Waiting makes up for a priority or a deadline only if those lie within some range.

    A reservation by estimates is kept only if they are the work that is really left, and a job that
    is set back must not end up with more work than it came with.
    """
    read = relevant(type_, state, following, about)
    for items, inner in fields_of(type_).items():
        if not inner or not lists.pieces(items.part(state)[1]):
            continue
        first = lists.item(items.part(state)[1], ZERO)
        seen = [item for each in reached for item in typical_items(items.part(each)[1])]
        values = {
            Column(field, "item"): [field.of(item).data for item in seen]
            for field in inner
            if seen and field.kind == "number" and field.of(first).free & read
        }
        for field in inner:
            # A sum over the jobs with a later id is one over the later jobs, if ids rise.
            if field.kind == "serial" and _is_summed_by(field.of(first), about):
                weights = ((Column(field, "later"), 1), (Column(field, "earlier"), -1))
                yield Rule(Linear(weights, ">=", (1,)), items, of_pairs=True)
        for column, each in values.items():
            yield Rule(Linear(((column, 1),), ">=", (min(each),)), items)
            yield Rule(Linear(((column, -1),), ">=", (-max(each),)), items)
        for one, other in combinations(values, 2):
            if values[one] == values[other]:
                yield Rule(Linear(((one, 1), (other, -1)), "in", (0,)), items)
        later = typical_items(items.part(following)[1])
        for low, high in permutations(values, 2):
            added = comparisons([t.le(low.quantity.of(item), ZERO) for item in later])
            is_source = any(high.quantity.of(first).free <= names for names in added)
            if is_source and all(map(le, values[low], values[high])):
                yield Rule(Linear(((high, 1), (low, -1)), ">=", (0,)), items)


def _is_summed_by(serial: Term, terms: Sequence[Term]) -> bool:
    """Whether some sum, other than through the order of a list, asks which of two is the larger."""
    sums = [each for each in t.subterms(terms) if each.op == "sum"]
    guards = (guard_and_weight(each.args[0].args[0])[0] for each in sums)
    tests = (each for each in t.subterms(guards) if each.op == "nonpositive")
    return any(comparisons([each])[0] == serial.free for each in tests)


def _threshold(atom: Term) -> int:
    """About how large the numbers in a comparison must be to outweigh its constant."""
    parts = t.monomials(atom.args[0])
    constant = abs(sum(scale for scale, each in parts if each == ONE))
    divisors = [x.args[1].data for _, x in parts if x.op == "quotient" and x.args[1].op == "int"]
    least = min((abs(scale) for scale, each in parts if each != ONE), default=1)
    return int(constant * max(divisors, default=1) // least)


def _holds(obligations: Iterable[Obligation]) -> bool:
    return all(each.proved for each in obligations)


class _Search:
    """Each kind of service is tried in its weakest form, and the first that holds is tightened."""

    def __init__(self, leaving: Leaving, failures: list[Sizes]) -> None:
        self._leaving, self._failures = leaving, failures
        self._shown: list[Ranking] = []
        self._fields = list(fields_of(leaving.jobs.type))
        self._clocks = tuple(field for field in self._fields if field.kind == "counter")

    def best(self) -> Ranking:
        """If none holds, the one whose failure says most."""
        try:
            return self._tightest()
        except OutOfTime:
            if not self._shown:
                raise
            return self._shown[-1]

    def _tightest(self) -> Ranking:
        leaving = self._leaving
        usual = Ranking(Service.IN_TURN, self._clocks, Patience(0))
        for set_back_to in chain([None], self._work_sources()):
            if _holds(leaving.basic_laws(self._clocks, set_back_to)):
                usual = usual._replace(set_back_to=set_back_to)
                break
        else:
            return usual
        is_timed = any(map(self._compared_with, self._clocks))
        usual = widest = usual._replace(patience=Patience(_MOST * is_timed))
        if self._is_shown(usual):
            return self._least_patient(usual)
        weights = self._weights()
        if is_timed:
            sized = self._sized()
            patience = Patience(_MOST, _MOST * bool(sized), _MOST * bool(weights))
            widest = usual._replace(patience=patience, sized=sized)
        weak = widest._replace(only_first=True, interrupted=not usual.set_back_to)
        preempts = not _holds(leaving.uninterrupted(usual._replace(patience=Patience(0))))
        for ranking in (
            widest,
            *[weak._replace(service=Service.AT_ONCE)] * preempts,
            weak._replace(service=Service.WHEN_CLEAR),
            weak,
            *[weak._replace(service=Service.AFTER_ELDERS)] * preempts,
            *(weak._replace(service=Service.WHEN_CLEAR, weight=each) for each in weights),
        ):
            if self._is_shown(ranking):
                return self._least_patient(self._strongest(ranking))
        self._failures.append(self._sizes(weights))
        return weak._replace(service=Service.AT_ONCE) if usual.set_back_to else weak

    def _is_shown(self, ranking: Ranking) -> bool:
        is_shown = _holds(self._leaving.obligations(ranking))
        self._shown += [ranking] * is_shown
        return is_shown

    def _sizes(self, weights: Sequence[Field]) -> Sizes:
        leaving = self._leaving
        first = lists.item(leaving.pair.live, ZERO)
        groups = {
            "wait": [clock.of(first) for clock in self._clocks],
            "pool": [leaving.pool, *(weight.of(first) for weight in weights)],
            "work": [field.of(first) for field in self._numbers()],
            "jobs": [lists.length(leaving.pair.live)],
        }
        found: dict[str, set[int]] = {name: set() for name in groups}
        for atom in t.subterms(
            [*formulas(leaving.tick.steps), leaving.tick.after], under_binders=True
        ):
            if atom.op in ("zero", "nonpositive") and 1 < (size := _threshold(atom)) < _MOST_SIZE:
                added = comparisons([atom])[0]
                for name in [
                    name for name, of in groups.items() if any(x.free & added for x in of)
                ][:1]:
                    found[name].add(size)
        return Sizes(**{name: tuple(sorted(each)[-_SIZES_TRIED:]) for name, each in found.items()})

    @cached_property
    def _comparisons(self) -> list[frozenset[str]]:
        tick = self._leaving.tick
        return comparisons([*formulas(tick.steps), tick.after])

    def _compared_with(self, field: Field) -> frozenset[str]:
        """All that a tick compares this field of a job with, itself included."""
        own = field.of(lists.item(self._leaving.pair.live, ZERO)).free
        return frozenset[str]().union(*(names for names in self._comparisons if names & own))

    def _numbers(self) -> list[Field]:
        return [x for x in self._fields if x.kind == "number" and self._compared_with(x)]

    def _work_sources(self) -> Iterator[Field]:
        """The fields from which a tick may take a job's work."""
        jobs, job = self._leaving.jobs, self._leaving.pair.job
        works = [jobs.work(each) for each in typical_items(jobs.live(self._leaving.tick.after))]
        added = frozenset[str]().union(*comparisons([t.le(each, ZERO) for each in works]))
        yield from (x for x in self._fields if x.of(job).free & added - jobs.work(job).free)

    def _sized(self) -> tuple[Field, ...]:
        """Those that a clock is set against."""
        timed = frozenset[str]().union(*map(self._compared_with, self._clocks))
        job, laws = self._leaving.pair.job, self._leaving.laws
        return tuple(x for x in self._numbers() if x.of(job).free & timed and _holds(laws.sized(x)))

    def _weights(self) -> list[Field]:
        laws = self._leaving.laws
        if self._leaving.pool == ZERO or not _holds(laws.fixed_pool()):
            return []
        return [field for field in self._numbers() if _holds(laws.weighs(field))]

    def _strongest(self, ranking: Ranking) -> Ranking:
        changes: list[Callable[[Ranking], Ranking]] = [
            lambda it: it._replace(patience=Patience(it.patience.ticks), sized=()),
            lambda it: it._replace(interrupted=False),
        ]
        if ranking.service in (Service.IN_TURN, Service.AFTER_ELDERS):
            changes.append(lambda it: it._replace(only_first=False))
        for change in changes:
            ranking = change(ranking) if self._is_shown(change(ranking)) else ranking
        return ranking

    def _least_patient(self, ranking: Ranking) -> Ranking:
        """The factors of D and G come first, while the ticks can make up for anything."""

        def with_part(known: Ranking, place: int, value: int) -> Ranking:
            parts = [value if n == place else part for n, part in enumerate(known.patience)]
            changed = known._replace(patience=Patience(*parts))
            return changed if changed.patience.per_work else changed._replace(sized=())

        for place in (2, 1, 0):
            if ranking.patience[place]:
                changed = partial(with_part, ranking, place)
                # The tick that makes a job overdue is counted anyway, so 0 gives no better bound.
                is_counted = ranking.service in (Service.IN_TURN, Service.AFTER_ELDERS)
                ranking = self._least(changed, int(place == 0 and is_counted))
        return ranking

    def _least(self, ranking: Callable[[int], Ranking], low: int) -> Ranking:
        def is_enough(value: int) -> bool:
            return value >= _MOST or self._is_shown(ranking(value))

        high = low
        while not is_enough(high):
            low, high = high + 1, min(max(2 * high, 1), _MOST)
        return ranking(bisect_left(range(high), True, low, key=is_enough))
