"""`Drains` on bounded states, by a ranking: a number, never negative, that ticks lower."""

from collections.abc import Callable
from typing import TypeAlias

from schedproof.kernel.induction.conditions.unrolling import Call
from schedproof.kernel.induction.machines.encoding import Encoding
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import ZERO, Term

Ranking: TypeAlias = Callable[[Term], Call]


def lowers(encoding: Encoding, work: Ranking, state: Term) -> Term:
    """That no job is live, or that a tick leaves none or lowers the work."""
    tick = encoding.tick(state)
    live, left = encoding.live(state), encoding.live(tick.step.value)
    before, after = work(state), work(tick.step.value)
    lower = t.and_(before.returns, after.returns, t.within(ZERO, after.value, before.value))
    return t.or_(_none(live), t.and_(tick.happens, t.or_(_none(left), lower)))


def settles(encoding: Encoding, work: Ranking, state: Term) -> Term:
    """Allows for work lost to a preemption just after a job arrives or leaves.

    Ticks never add a job, so in the end the number of jobs is constant, and from then on each
    tick but the first lowers the work.
    """
    first = encoding.tick(state)
    second = encoding.tick(first.step.value)
    now, soon, later = map(encoding.live, (state, first.step.value, second.step.value))
    headway = t.or_(
        t.lt(soon.value, now.value),
        t.and_(second.happens, later.returns, t.lt(later.value, soon.value)),
        lowers(encoding, work, first.step.value),
    )
    exact = t.and_(first.happens, now.returns, soon.returns)
    return t.or_(_none(now), t.and_(exact, t.le(soon.value, now.value), headway))


def _none(live: Call) -> Term:
    return t.and_(live.returns, t.eq(live.value, ZERO))
