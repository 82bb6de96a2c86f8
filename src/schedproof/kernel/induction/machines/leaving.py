"""The obligations that a `Ranking` rests on. They are numbered as in `ranking.py`.

They are about one or two live jobs at unknown positions, so all but the fourth need no sum. They
add to a proof that `step` ends and raises nothing under an invariant, and count only with it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, TypeAlias

from schedproof.kernel.induction.claims import Obligation
from schedproof.kernel.induction.conditions.cuts import cut
from schedproof.kernel.induction.conditions.evaluator import Evaluator
from schedproof.kernel.induction.conditions.marked_items import (
    MarkedStandIns,
    MarkedTemplates,
    Marks,
)
from schedproof.kernel.induction.conditions.steps import Aside, Assume, Failure, Part, Show, Step
from schedproof.kernel.induction.conditions.summaries import evaluate, summarise, unroll
from schedproof.kernel.induction.houdini import ORDERED, Houdini
from schedproof.kernel.induction.machines.invariants import Field
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.induction.machines.ranking import Ranking, Served
from schedproof.kernel.ir import Program, Unsupported
from schedproof.kernel.ir.types import BOOL, INT, NEVER, Seq, Type
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import ONE, TRUE, ZERO, Term
from schedproof.kernel.logic.values import Symbols, from_python
from schedproof.kernel.python import lower

Oracle: TypeAlias = Callable[[Ranking], bool]


class RankingGuesses(NamedTuple):
    loops: Callable[[MarkedStandIns], Iterable[Term]]
    """Its first mark is the job that is ranked, and its second a job behind that one."""
    ranking: Callable[[Type, Oracle], Ranking]
    """From the type of a job, and a way to ask whether a ranking can be shown."""


class Reachable(NamedTuple):
    """What the proof of safety has."""

    start: Term
    starts: Term
    state: Term
    invariant: Sequence[Term]
    other_moves: Sequence[tuple[Term, Term]]
    """Every allowed event but the tick is one of these: when it is, and the state after it."""
    falls: Callable[[Callable[[Term], Term]], Sequence[Obligation]]
    """Shows that a tick is allowed, and lowers a number while a job is live."""


class Jobs:
    """What a machine and its property say of a job, as terms."""

    def __init__(
        self, programs: Programs, work: Callable[[Any], int], symbols: Symbols, deadline: float
    ) -> None:
        machine = programs.machine
        self._live = lower(machine.live, [programs.state])
        listed = self._live.result.type
        if not isinstance(listed, Seq) or listed.item is NEVER:
            raise Unsupported("`live` does not give a list of jobs")
        self.type = listed.item
        self._identity, self._work = (lower(f, [self.type], INT) for f in (machine.identity, work))
        self._waits = lower(machine.waits, [self.type], BOOL)

        def run(program: Program, value: Term) -> tuple[Term, Term]:
            return evaluate(program, [value], symbols, deadline)

        self._run = cache(run)

    def live(self, state: Term) -> Term:
        return self._run(self._live, state)[0]

    def identity(self, job: Term) -> Term:
        return self._run(self._identity, job)[0]

    def work(self, job: Term) -> Term:
        return self._run(self._work, job)[0]

    def waits(self, job: Term) -> Term:
        return self._run(self._waits, job)[0]

    def total_work(self, state: Term) -> Term:
        return lists.total(self.live(state), lambda job, _: self.work(job))

    def are_known(self, state: Term) -> Term:
        """That none of these functions raises."""

        def is_known(job: Term, _: Term) -> Term:
            return t.and_(
                *(self._run(f, job)[1] for f in (self._identity, self._work, self._waits))
            )

        return t.and_(self._run(self._live, state)[1], lists.every(self.live(state), is_known))

    def is_live(self, job: Term, state: Term, holds: lists.Visitor = lambda *_: TRUE) -> Term:
        """That the job is live in another state, and that `holds` of it and its position there."""
        return lists.some(
            self.live(state),
            lambda it, at: t.and_(t.eq(self.identity(it), self.identity(job)), holds(it, at)),
        )

    def if_live(self, job: Term, state: Term, holds: lists.Visitor) -> Term:
        return t.not_(self.is_live(job, state, lambda it, at: t.not_(holds(it, at))))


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
        self._programs, self._jobs, self._reachable = programs, jobs, reachable
        self._guesses, self._symbols, self._deadline = guesses, symbols, deadline
        self._live = jobs.live(reachable.state)
        self._at, self._other_at = (t.symbol(symbols.name(name)) for name in ("job", "other"))
        self._job, self._other = (lists.item(self._live, x) for x in (self._at, self._other_at))
        self._is_job = t.within(ZERO, self._at, lists.length(self._live))
        self._is_later = t.and_(
            self._is_job, t.within(self._at + 1, self._other_at, lists.length(self._live))
        )
        self._shown: dict[tuple[Term, Term, bool], Sequence[Obligation]] = {}

    def proof(self) -> tuple[Ranking, list[Obligation]]:
        """The ranking that was guessed, and its obligations up to the first that fails."""

        def obligations(ranking: Ranking) -> list[Obligation]:
            found: list[Obligation] = []
            for each in self._obligations(ranking):
                found.append(each)
                if not each.proved:
                    break
            return found

        def is_shown(ranking: Ranking) -> bool:
            return all(each.proved for each in self._obligations(ranking))

        ranking = self._guesses.ranking(self._jobs.type, is_shown)
        return ranking, obligations(ranking)

    def _obligations(self, ranking: Ranking) -> Iterator[Obligation]:
        """Those that most policies fail come first."""
        if ranking.patience < 0:
            yield Obligation("the patience is not negative", False)
        yield from self._service(ranking)
        yield from self._reachable.falls(self._jobs.total_work)
        yield from self._states()
        yield from self._ticks(ranking.clocks)
        for when, after in self._reachable.other_moves:
            yield from self._other_move(ranking.clocks, when, after)

    def _service(self, ranking: Ranking) -> Iterator[Obligation]:
        """5 and 6."""
        jobs, job, other, after = self._jobs, self._job, self._other, self._tick[1]
        patience, is_any = t.number(ranking.patience), ranking.served is Served.IN_TURN
        is_overdue = t.and_(
            self._is_job,
            TRUE if is_any else t.eq(self._at, ZERO),
            *(t.le(patience, clock.of(job)) for clock in ranking.clocks),
        )
        waits_again, other_waits = (
            jobs.is_live(each, after, lambda it, _: jobs.waits(it)) for each in (job, other)
        )
        who = "a job that has waited long" if is_any else "the oldest job, once it has waited long,"
        if ranking.served is Served.AT_ONCE_IF_FIRST:
            yield from self._in_tick(f"{who} waits no more", is_overdue, t.not_(waits_again))
            return
        is_behind = t.and_(
            self._is_later,
            jobs.waits(other),
            t.lt(jobs.identity(job), jobs.identity(other)),
            *(t.le(patience, clock.of(job) - clock.of(other)) for clock in ranking.clocks),
        )
        yield from self._in_tick(
            f"{who} is not overtaken by newcomers",
            t.and_(is_overdue, jobs.waits(job), is_behind),
            t.implies(waits_again, other_waits),
        )
        runs = t.and_(is_overdue, t.not_(jobs.waits(job)))
        yield from self._in_tick(f"{who} is not interrupted", runs, t.not_(waits_again))

    def _states(self) -> Iterator[Obligation]:
        """1."""
        jobs, (start, starts, state, *_) = self._jobs, self._reachable
        is_empty = t.implies(starts, t.eq(lists.length(jobs.live(start)), ZERO))
        at_start = Show("no job is live at the start", [Part(is_empty)])
        yield from Houdini([at_start], {}, self._deadline, ORDERED).outcome().obligations
        is_sound = t.and_(
            jobs.are_known(state),
            lists.distinct(self._live, jobs.identity),
            lists.every(self._live, lambda job, _: t.le(ONE, jobs.work(job))),
        )
        yield from self._show("live jobs differ, and have work left", TRUE, is_sound)

    def _ticks(self, clocks: Sequence[Field]) -> Iterator[Obligation]:
        """2 and 3, for a tick."""
        jobs, job, after = self._jobs, self._job, self._tick[1]

        def is_timed(later: Term, _: Term) -> Term:
            done = jobs.work(job) - jobs.work(later)
            rises = [clock.of(later) - clock.of(job) for clock in clocks]
            waited = t.and_(t.eq(done, ZERO), *(t.eq(rise, ONE) for rise in rises))
            worked = t.and_(t.le(ONE, done), *(t.le(ZERO, rise) for rise in rises))
            return t.ite(jobs.waits(later), waited, worked)

        state = self._reachable.state
        are_old = lists.every(jobs.live(after), lambda it, _: jobs.is_live(it, state))
        yield from self._show("a tick adds no job", TRUE, are_old)
        yield from self._show("a tick keeps the jobs in order", self._is_later, self._order(after))
        for case in (jobs.waits(job), t.not_(jobs.waits(job))):
            yield from self._in_tick(
                "in a tick a job works, or waits and loses no work",
                t.and_(self._is_job, case),
                jobs.if_live(job, after, is_timed),
            )

    def _other_move(self, clocks: Sequence[Field], when: Term, after: Term) -> Iterator[Obligation]:
        """2 and 3, for any other event."""
        jobs, job, state = self._jobs, self._job, self._reachable.state

        def each_arrival(holds: lists.Visitor) -> Term:
            return lists.every(
                jobs.live(after), lambda it, at: t.or_(jobs.is_live(it, state), holds(it, at))
            )

        def is_fresh(new: Term, _: Term) -> Term:
            return t.and_(jobs.waits(new), *(t.eq(clock.of(new), ZERO) for clock in clocks))

        def stays(later: Term, position: Term) -> Term:
            measures = [jobs.work, jobs.waits, *(clock.of for clock in clocks)]
            are_later = each_arrival(
                lambda new, at: t.and_(
                    t.lt(position, at), t.lt(jobs.identity(job), jobs.identity(new))
                )
            )
            return t.and_(are_later, *(t.eq(of(later), of(job)) for of in measures))

        yield from self._show("a job arrives waiting, at time 0", when, each_arrival(is_fresh))
        yield from self._show(
            "only a tick changes a job, and arrivals come last",
            t.and_(when, self._is_job),
            jobs.if_live(job, after, stays),
        )
        is_pair = t.and_(when, self._is_later)
        yield from self._show("an event keeps the jobs in order", is_pair, self._order(after))

    def _order(self, after: Term) -> Term:
        stays = partial(self._jobs.if_live, state=after)
        return stays(
            self._job, holds=lambda _, at: stays(self._other, holds=lambda _, to: t.lt(at, to))
        )

    @cached_property
    def _tick(self) -> tuple[list[Step], Term]:
        """The guesses about its loops, and the state after it."""
        programs, jobs = self._programs, self._jobs
        marks = Marks(jobs.type, jobs.identity, [self._job, self._other])
        loops = partial(cut, [MarkedTemplates(self._guesses.loops, marks)])
        evaluator = Evaluator(self._symbols, [unroll, summarise, loops], self._deadline)
        step = programs.of(programs.machine.step, 2, programs.state)
        tick = from_python(programs.event, programs.machine.tick)
        after = evaluator.call(step, [self._reachable.state, tick])
        return _without_safety(evaluator.steps), after

    def _in_tick(self, title: str, premise: Term, goal: Term) -> Sequence[Obligation]:
        """Many goals need to know nothing of the loops."""
        bare = self._show(title, premise, goal)
        if all(each.proved for each in bare) or not self._tick[0]:
            return bare
        return self._show(title, premise, goal, in_loops=True)

    def _show(
        self, title: str, premise: Term, goal: Term, *, in_loops: bool = False
    ) -> Sequence[Obligation]:
        """Of any state with the invariant. The loops' own invariants may use the premise."""
        if (premise, goal, in_loops) not in self._shown:
            known = Assume([*map(Part, self._reachable.invariant), Part(premise)])
            steps = [known, *(self._tick[0] if in_loops else ()), Show(title, [Part(goal)])]
            outcome = Houdini(steps, {}, self._deadline, ORDERED).outcome()
            self._shown[premise, goal, in_loops] = outcome.obligations
        return self._shown[premise, goal, in_loops]


def _without_safety(steps: Iterable[Step]) -> list[Step]:
    """That no step fails and that each loop ends has been shown already."""
    return [
        Aside(_without_safety(step.steps)) if isinstance(step, Aside) else step
        for step in steps
        if not isinstance(step, Failure) and not (isinstance(step, Show) and step.one_of)
    ]
