"""`Drains`, by a number that is never negative and that ticks lower."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from schedproof.guessing.templates.state_tables import Column
from schedproof.kernel.induction.machines.encoding import Encoding, Move
from schedproof.kernel.induction.machines.induction import Induction
from schedproof.kernel.ir.types import INT
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.evaluator import Outcome
from schedproof.kernel.logic.terms import Expr
from schedproof.kernel.logic.values import Value
from schedspec.machine import Drains

Ranking: TypeAlias = Callable[[Value], Outcome]
_MOST_GUESSES = 8


def drains(induction: Induction, name: str, rule: Drains) -> bool:
    encoding, state = induction.encoding, induction.state
    first = encoding.tick(state)
    for work in _rankings(induction, rule):
        lowers = _lowers(encoding, work, state, first)
        if induction.never(f"{name}: a tick lowers the work", t.not_(lowers)):
            return True
        settles = _settles(encoding, work, state, first)
        if induction.never(f"{name}: the next tick lowers the work", t.not_(settles)):
            return True
    return False


def stalls(encoding: Encoding, rule: Drains, state: Value) -> Expr:
    """Whether two ticks from `state` make no headway. Only a replay can tell if none ever will."""
    work = encoding.live if rule.work is None else partial(encoding.call, rule.work, INT)
    first = encoding.tick(state)
    return t.and_(first.happens, t.not_(_settles(encoding, work, state, first)))


def _lowers(encoding: Encoding, work: Ranking, state: Value, tick: Move) -> Expr:
    live, left = encoding.live(state), encoding.live(tick.step.value)
    before, after = work(state), work(tick.step.value)
    lower = t.and_(before.returns, after.returns, t.le(0, after.value))
    lower = t.and_(tick.happens, t.or_(_none(left), t.and_(lower, t.lt(after.value, before.value))))
    return t.or_(_none(live), lower)


def _settles(encoding: Encoding, work: Ranking, state: Value, first: Move) -> Expr:
    """Allows for work lost to a preemption just after a job arrives or leaves.

    Ticks never add a job, so in the end the number of jobs is constant, and from then on each
    tick but the first lowers the work.
    """
    second = encoding.tick(first.step.value)
    now, soon, later = map(encoding.live, (state, first.step.value, second.step.value))
    headway = t.or_(
        t.lt(soon.value, now.value),
        t.and_(second.happens, later.returns, t.lt(later.value, soon.value)),
        _lowers(encoding, work, first.step.value, second),
    )
    exact = t.and_(first.happens, now.returns, soon.returns)
    return t.or_(_none(now), t.and_(exact, t.le(soon.value, now.value), headway))


def _none(live: Outcome) -> Expr:
    return t.and_(live.returns, t.eq(live.value, 0))


def _rankings(induction: Induction, rule: Drains) -> Iterator[Ranking]:
    def cell(column: Column, state: Value) -> Outcome:
        return Outcome(induction.tables(state)[""][0][1][column], True, ())

    if rule.work is not None:
        yield partial(induction.encoding.call, rule.work, INT)
        return
    yield induction.encoding.live
    columns = induction.tables(induction.state)[""][0][1]
    guesses = [column for kind in ("sum", "number") for column in columns if column.kind == kind]
    yield from (partial(cell, column) for column in guesses[:_MOST_GUESSES])
