"""The obligations that a `Ranking` rests on: the laws of the queue, and one kind of `Service`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from schedproof.kernel.induction.claims import Obligation
from schedproof.kernel.induction.conditions.cuts import cut
from schedproof.kernel.induction.conditions.evaluator import Evaluator
from schedproof.kernel.induction.conditions.item_stand_ins import ItemStandIns, ItemTemplates
from schedproof.kernel.induction.conditions.steps import (
    Aside,
    Assume,
    Failure,
    Guess,
    Part,
    Show,
    Step,
)
from schedproof.kernel.induction.conditions.summaries import summarise, unroll
from schedproof.kernel.induction.houdini import (
    ORDERED,
    ORDERED_FIRSTS,
    ORDERED_SUMS,
    Houdini,
    Strategy,
)
from schedproof.kernel.induction.machines.invariants import Field
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.induction.machines.queue_laws import Jobs, Pair, QueueLaws
from schedproof.kernel.induction.machines.ranking import Ranking, Service
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import ONE, TRUE, ZERO, Term
from schedproof.kernel.logic.values import Symbols, from_python


class Reachable(NamedTuple):
    """What the proof of safety has."""

    start: Term
    starts: Term
    state: Term
    invariant: Sequence[Term]
    other_moves: Sequence[tuple[Term, Term]]
    allows_ticks: Callable[[], Obligation]
    falls: Callable[[Callable[[Term], Term]], Obligation]
    """Shows that a tick lowers a number while a job is live."""


class Focus(NamedTuple):
    """What an obligation about a tick speaks of, and so what its loops' invariants may."""

    jobs: Jobs
    pair: Pair
    pool: Term
    patience: Term
    room_in: Term
    """The time until the job has room."""
    service: Service
    clocks: tuple[Field, ...]
    weight: Field | None

    def is_behind(self, other: Term) -> Term:
        """All but its place in the list."""
        job, identity = self.pair.job, self.jobs.identity
        gaps = (t.le(self.patience, clock.of(job) - clock.of(other)) for clock in self.clocks)
        return t.and_(t.lt(identity(job), identity(other)), *gaps)

    def load(self, job: Term, time: Term | None) -> Term:
        """What it still takes of the pool after working for this time, or now."""
        assert self.weight is not None
        is_there = TRUE if time is None else t.lt(time, self.jobs.work(job))
        return t.ite(is_there, self.weight.of(job), ZERO)

    def room(self, live: Term, time: Term | None = None) -> Term:
        """What the job and those that work leave of the pool after this time, or now."""
        assert self.weight is not None
        taken = lists.total(live, lambda x, _: t.ite(self.jobs.waits(x), ZERO, self.load(x, time)))
        return self.pool - self.weight.of(self.pair.job) - taken


class RankingGuesses(NamedTuple):
    loops: Callable[[Focus, ItemStandIns], Iterable[tuple[Term, Guess]]]
    ranking: Callable[["Leaving"], Ranking]
    """It may ask about as many rankings as it likes."""


class Tick(NamedTuple):
    steps: list[Step]
    """The guesses about its loops."""
    after: Term


class Leaving:
    def __init__(
        self,
        programs: Programs,
        jobs: Jobs,
        reachable: Reachable,
        guesses: RankingGuesses,
        symbols: Symbols,
        deadline: float,
    ) -> None:
        self._programs, self.jobs, self._reachable = programs, jobs, reachable
        self._guesses, self._symbols, self._deadline = guesses, symbols, deadline
        self.pair, self.pool = Pair(jobs.live(reachable.state), symbols), jobs.pool(reachable.state)
        self._patience, self._room_in, self._longest = (
            t.symbol(symbols.name(name)) for name in ("patience", "room_in", "longest")
        )
        self._tick, self._outcome = cache(self._run_tick), cache(self._solve)
        self._needless: dict[tuple[str, Focus | None], Iterable[Guess | None]] = {}
        """The guesses that failed where a goal was shown. It is asked again only to assume less."""

    def proof(self) -> tuple[Ranking, list[Obligation]]:
        """The ranking that was guessed, and its obligations up to the first that fails."""
        ranking, found = self._guesses.ranking(self), []
        for each in self.obligations(ranking):
            found.append(each)
            if not each.proved:
                break
        return ranking, found

    def obligations(self, ranking: Ranking) -> Iterator[Obligation]:
        if not ranking.is_well_formed:
            yield Obligation("the parts of the ranking fit together", False)
        yield from self.basic_laws(ranking.clocks, ranking.set_back_to)
        if ranking.needs_falling_work:
            yield self._reachable.falls(self.jobs.total_work)
        if ranking.patience.per_pool or ranking.weight:
            yield from self.laws.fixed_pool()
        if ranking.weight:
            yield from self.laws.weighs(ranking.weight)
        for field in ranking.sized:
            yield from self.laws.sized(field)
        yield from self._service(ranking)

    def basic_laws(
        self, clocks: Sequence[Field], set_back_to: Field | None
    ) -> Iterator[Obligation]:
        start, starts, *_ = self._reachable
        yield self._reachable.allows_ticks()
        is_empty = t.eq(lists.length(self.jobs.live(start)), ZERO)
        yield from self._outcome("no job is live at the start", starts, is_empty, is_given=False)
        yield from self.laws.basic(clocks, set_back_to)

    @cached_property
    def laws(self) -> QueueLaws:
        state, moves = self._reachable.state, self._reachable.other_moves
        in_tick = partial(self._in_tick, self._plain)
        return QueueLaws(
            self.jobs, self.pair, state, self.tick.after, moves, self._outcome, in_tick
        )

    @property
    def tick(self) -> Tick:
        return self._tick(self._plain)

    @property
    def _plain(self) -> Focus:
        return Focus(
            self.jobs,
            self.pair,
            self.pool,
            self._patience,
            self._room_in,
            Service.IN_TURN,
            (),
            None,
        )

    def _service(self, ranking: Ranking) -> Iterator[Obligation]:
        jobs, pair, service = self.jobs, self.pair, ranking.service
        focus = self._plain._replace(service=service, clocks=ranking.clocks, weight=ranking.weight)
        loops = self._plain if service is Service.IN_TURN else focus
        is_overdue, who = self._is_overdue(ranking), _who(ranking)
        if service is Service.AT_ONCE:
            yield from self._runs(loops, f"{who} waits no more", is_overdue)
            return
        if ranking.weight:
            has_room = t.and_(is_overdue, jobs.waits(pair.job), t.le(ZERO, focus.room(pair.live)))
            at_once = focus._replace(service=Service.AT_ONCE, weight=None)
            yield from self._runs(at_once, f"{who} runs if it has room", has_room)
        after = self._tick(loops).after
        waits_again = self._waits_after(pair.job, after)
        for title, premise, goal in self._waiting_again(focus, after):
            is_waiting = t.and_(is_overdue, jobs.waits(pair.job), premise)
            yield from self._in_tick(
                loops, f"{who} {title}", is_waiting, t.implies(waits_again, goal)
            )
        if not ranking.interrupted:
            yield from self.uninterrupted(ranking)

    def uninterrupted(self, ranking: Ranking) -> Sequence[Obligation]:
        ran = t.and_(self._is_overdue(ranking), t.not_(self.jobs.waits(self.pair.job)))
        return self._runs(self._plain, f"{_who(ranking)} is not interrupted", ran)

    def _runs(self, loops: Focus, title: str, premise: Term) -> Sequence[Obligation]:
        runs = t.not_(self._waits_after(self.pair.job, self._tick(loops).after))
        return self._in_tick(loops, title, premise, runs)

    def _is_overdue(self, ranking: Ranking) -> Term:
        """With what is known of D. By 3, no work is more."""
        pair, (ticks, per_work, per_pool) = self.pair, ranking.patience
        sizes = [self.jobs.work, *(field.of for field in ranking.sized)]
        are_short = lists.every(
            pair.live, lambda job, _: t.and_(*(t.le(size(job), self._longest) for size in sizes))
        )
        return t.and_(
            pair.is_job,
            t.eq(pair.at, ZERO) if ranking.only_first else TRUE,
            are_short if ranking.needs_longest_work else TRUE,
            t.eq(self._patience, self._longest * per_work + self.pool * per_pool + ticks),
            *(t.le(self._patience, clock.of(pair.job)) for clock in ranking.clocks),
        )

    def _waiting_again(self, focus: Focus, after: Term) -> Iterator[tuple[str, Term, Term]]:
        """For each case of the `Service`: its words, what may be assumed, and what must follow."""
        jobs, pair, time = self.jobs, self.pair, self._room_in

        def is_working_elder(job: Term, at: Term) -> Term:
            is_behind = t.and_(t.lt(pair.at, at), focus.is_behind(job))
            return t.not_(t.or_(is_behind, self._waits_after(job, after)))

        def ends_by(time: Term) -> lists.Visitor:
            return lambda job, _: t.or_(jobs.waits(job), t.le(jobs.work(job), time))

        if focus.service is Service.IN_TURN:
            is_behind = t.and_(pair.is_later, jobs.waits(pair.other), focus.is_behind(pair.other))
            yield "is not overtaken by newcomers", is_behind, self._waits_after(pair.other, after)
        elif focus.service is Service.AFTER_ELDERS:
            yield "waits only for its elders", TRUE, lists.some(pair.live, is_working_elder)
        elif focus.weight is None:
            now = t.and_(pair.is_other, t.le(ZERO, time), lists.every(pair.live, ends_by(time)))
            then = t.and_(t.le(ONE, time), jobs.if_live(pair.other, after, ends_by(time - 1)))
            yield "comes nearer to an empty pool", now, then
        else:
            has_room = t.le(ZERO, focus.room(pair.live, time))
            ends_then = t.and_(t.not_(jobs.waits(pair.other)), t.eq(jobs.work(pair.other), time))
            then = t.le(ZERO, focus.room(jobs.live(after), time - 1))
            yield "comes nearer to having room", t.and_(has_room, pair.is_other, ends_then), then

    def _waits_after(self, job: Term, after: Term) -> Term:
        return self.jobs.is_live(job, after, lambda it, _: self.jobs.waits(it))

    def _run_tick(self, focus: Focus) -> Tick:
        programs = self._programs
        loops = partial(cut, [ItemTemplates(partial(self._guesses.loops, focus))])
        evaluator = Evaluator(self._symbols, [unroll, summarise, loops], self._deadline)
        step = programs.of(programs.machine.step, 2, programs.state)
        tick = from_python(programs.event, programs.machine.tick)
        after = evaluator.call(step, [self._reachable.state, tick])
        return Tick(_without_safety(evaluator.steps), after)

    def _in_tick(self, loops: Focus, title: str, premise: Term, goal: Term) -> Sequence[Obligation]:
        """Many goals need to know nothing of the loops."""
        strategy = ORDERED if loops.service is Service.IN_TURN else ORDERED_FIRSTS
        strategy = ORDERED_SUMS if loops.weight else strategy
        bare = self._outcome(title, premise, goal, strategy=strategy)
        if all(each.proved for each in bare) or not self._tick(loops).steps:
            return bare
        return self._outcome(title, premise, goal, loops=loops, strategy=strategy)

    def _solve(
        self,
        title: str,
        premise: Term,
        goal: Term,
        *,
        loops: Focus | None = None,
        strategy: Strategy = ORDERED,
        is_given: bool = True,
    ) -> Sequence[Obligation]:
        """Of any state with the invariant. The loops' own invariants may use the premise."""
        known = [*(self._reachable.invariant if is_given else ()), premise]
        steps = [
            Assume(list(map(Part, known))),
            *(self._tick(loops).steps if loops else ()),
            Show(title, [Part(goal)]),
        ]
        houdini = Houdini(steps, {}, self._deadline, strategy)
        houdini.drop(self._needless.get((title, loops), ()))
        obligations = houdini.outcome().obligations
        if all(each.proved for each in obligations):
            self._needless[title, loops] = houdini.dropped
        return obligations


def _who(ranking: Ranking) -> str:
    if ranking.only_first:
        return "the oldest job, once it has waited long,"
    return "a job that has waited long"


def _without_safety(steps: Iterable[Step]) -> list[Step]:
    """That no step fails and that each loop ends has been shown already."""
    return [
        Aside(_without_safety(step.steps)) if isinstance(step, Aside) else step
        for step in steps
        if not isinstance(step, Failure) and not (isinstance(step, Show) and step.one_of)
    ]
