"""What a machine must do with its jobs for any `Ranking` to mean something.

The laws are numbered as in `ranking.py`. They add to a proof that `step` ends and raises nothing
under an invariant, and count only with it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple, Protocol

from schedproof.kernel.induction.claims import Obligation
from schedproof.kernel.induction.conditions.summaries import evaluate
from schedproof.kernel.induction.machines.invariants import Field
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir import Program, Unsupported
from schedproof.kernel.ir.types import BOOL, INT, NEVER, Seq
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import ONE, TRUE, ZERO, Term
from schedproof.kernel.logic.values import Symbols
from schedproof.kernel.python import lower
from schedspec.machine import EveryJobLeaves


class Jobs:
    """What a machine and its property say of a job, as terms."""

    def __init__(
        self, programs: Programs, rule: EveryJobLeaves, symbols: Symbols, deadline: float
    ) -> None:
        assert rule.work is not None
        machine = programs.machine
        self._live = lower(machine.live, [programs.state])
        listed = self._live.result.type
        if not isinstance(listed, Seq) or listed.item is NEVER:
            raise Unsupported("`live` does not give a list of jobs")
        self.type = listed.item
        self._identity = lower(machine.identity, [self.type], INT)
        self._work = lower(rule.work, [self.type], INT)
        self._waits = lower(machine.waits, [self.type], BOOL)
        self._pool = None if rule.pool is None else lower(rule.pool, [programs.state], INT)

        def run(program: Program, value: Term) -> tuple[Term, Term]:
            return evaluate(program, [value], symbols, deadline)

        self._run = cache(run)

    def live(self, state: Term) -> Term:
        return self._run(self._live, state)[0]

    def pool(self, state: Term) -> Term:
        """0 if the property names none."""
        return ZERO if self._pool is None else self._run(self._pool, state)[0]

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

        of_state = (self._run(f, state)[1] for f in (self._live, self._pool) if f is not None)
        return t.and_(*of_state, lists.every(self.live(state), is_known))

    def is_live(self, job: Term, state: Term, holds: lists.Visitor = lambda *_: TRUE) -> Term:
        """That the job is live in another state, and that `holds` of it and its position there."""
        return lists.some(
            self.live(state),
            lambda it, at: t.and_(t.eq(self.identity(it), self.identity(job)), holds(it, at)),
        )

    def if_live(self, job: Term, state: Term, holds: lists.Visitor) -> Term:
        return t.not_(self.is_live(job, state, lambda it, at: t.not_(holds(it, at))))


class Pair:
    """Any two positions in the list of live jobs, so that most obligations need no quantifier."""

    def __init__(self, live: Term, symbols: Symbols) -> None:
        self.live = live
        self.at, self.other_at = (t.symbol(symbols.name(name)) for name in ("job", "other"))
        self.job, self.other = lists.item(live, self.at), lists.item(live, self.other_at)
        self.is_job = t.within(ZERO, self.at, lists.length(live))
        self.is_other = t.within(ZERO, self.other_at, lists.length(live))
        self.is_later = t.and_(self.is_job, self.is_other, t.lt(self.at, self.other_at))


class Showing(Protocol):
    def __call__(self, title: str, premise: Term, goal: Term) -> Sequence[Obligation]: ...


class QueueLaws(NamedTuple):
    jobs: Jobs
    pair: Pair
    state: Term
    after_tick: Term
    other_moves: Sequence[tuple[Term, Term]]
    """Every allowed event but the tick is one of these: when it is, and the state after it."""
    show: Showing
    """Of any reachable state."""
    in_tick: Showing
    """The same, and with what is known of the loops of a tick."""

    def basic(self, clocks: Sequence[Field], set_back_to: Field | None) -> Iterator[Obligation]:
        """1, but for the start, and 2 and 3."""
        jobs, live = self.jobs, self.pair.live
        is_sound = t.and_(
            jobs.are_known(self.state),
            lists.distinct(live, jobs.identity),
            lists.every(live, lambda job, _: t.le(ONE, jobs.work(job))),
        )
        yield from self.show("live jobs differ, and have work left", TRUE, is_sound)
        yield from self._tick(clocks, set_back_to)
        if set_back_to:
            yield from self.sized(set_back_to)
        for when, after in self.other_moves:
            yield from self._other_move(clocks, when, after)

    def fixed_pool(self) -> Iterator[Obligation]:
        pool = self.jobs.pool(self.state)
        for when, after in self._moves():
            stays = t.and_(t.le(ZERO, pool), t.eq(self.jobs.pool(after), pool))
            yield from self.show("the pool never changes", when, stays)

    def weighs(self, field: Field) -> Iterator[Obligation]:
        weight = field.of(self.pair.job)
        fits = t.and_(t.le(ZERO, weight), t.le(weight, self.jobs.pool(self.state)))
        yield from self.show("each job fits in the pool", self.pair.is_job, fits)
        yield from self._keeps("what a job takes of the pool never changes", field, t.eq)

    def sized(self, field: Field) -> Iterator[Obligation]:
        title = "a field of a job is at most the longest work"
        for when, after in self.other_moves:
            starts = self._of_arrivals(after, lambda x, _: t.le(field.of(x), self.jobs.work(x)))
            yield from self.show(title, when, starts)
        yield from self._keeps(title, field, t.le)

    def _moves(self) -> list[tuple[Term, Term]]:
        return [(TRUE, self.after_tick), *self.other_moves]

    def _keeps(
        self, title: str, field: Field, relation: Callable[[Term, Term], Term]
    ) -> Iterator[Obligation]:
        job = self.pair.job
        for when, after in self._moves():
            kept = self.jobs.if_live(job, after, lambda x, _: relation(field.of(x), field.of(job)))
            yield from self.show(title, t.and_(when, self.pair.is_job), kept)

    def _tick(self, clocks: Sequence[Field], set_back_to: Field | None) -> Iterator[Obligation]:
        jobs, pair, job, after = self.jobs, self.pair, self.pair.job, self.after_tick

        def is_timed(later: Term, _: Term) -> Term:
            done = jobs.work(job) - jobs.work(later)
            rises = [clock.of(later) - clock.of(job) for clock in clocks]
            stays = t.eq(done, ZERO)
            if set_back_to:
                is_short = t.le(jobs.work(later), set_back_to.of(job))
                stays = t.or_(stays, t.and_(t.not_(jobs.waits(job)), is_short))
            waited = t.and_(stays, *(t.eq(rise, ONE) for rise in rises))
            worked = t.and_(t.le(ONE, done), *(t.within(ZERO, x, t.number(2)) for x in rises))
            return t.ite(jobs.waits(later), waited, worked)

        are_old = lists.every(jobs.live(after), lambda it, _: jobs.is_live(it, self.state))
        yield from self.show("a tick adds no job", TRUE, are_old)
        yield from self.show("a tick keeps the jobs in order", pair.is_later, self._order(after))
        for who, case in (("waiting", jobs.waits(job)), ("running", t.not_(jobs.waits(job)))):
            yield from self.in_tick(
                f"in a tick a {who} job works, or waits and loses no work",
                t.and_(pair.is_job, case),
                jobs.if_live(job, after, is_timed),
            )

    def _other_move(self, clocks: Sequence[Field], when: Term, after: Term) -> Iterator[Obligation]:
        jobs, pair, job = self.jobs, self.pair, self.pair.job
        each_arrival = partial(self._of_arrivals, after)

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

        yield from self.show("a job arrives waiting, at time 0", when, each_arrival(is_fresh))
        yield from self.show(
            "only a tick changes a job, and arrivals come last",
            t.and_(when, pair.is_job),
            jobs.if_live(job, after, stays),
        )
        is_pair = t.and_(when, pair.is_later)
        yield from self.show("an event keeps the jobs in order", is_pair, self._order(after))

    def _of_arrivals(self, after: Term, holds: lists.Visitor) -> Term:
        jobs = self.jobs
        return lists.every(
            jobs.live(after), lambda it, at: t.or_(jobs.is_live(it, self.state), holds(it, at))
        )

    def _order(self, after: Term) -> Term:
        stays, pair = partial(self.jobs.if_live, state=after), self.pair
        return stays(
            pair.job, holds=lambda _, at: stays(pair.other, holds=lambda _, to: t.lt(at, to))
        )
