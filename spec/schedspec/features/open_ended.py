"""Jobs of unknown length. They end at an event, `Finish`, and not when a count runs out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from schedspec.attributes import kept

if TYPE_CHECKING:
    from schedspec.events import Submit
    from schedspec.records import Job, State
    from schedspec.rules import Rules

UNKNOWN = -1
"""The duration of a job that may run for any time. Liveness assumes that it ends in the end."""
ENDLESS = -2
"""The duration of a job that may also never end."""


@kept
class Kept:
    __slots__ = ()
    owes_end: bool = False
    """It is of unknown length and has worked in every tick of this round. See `next_round`."""


def is_open_ended(job: Job | Submit) -> bool:
    return job.duration < 0


def whole_work(job: Job, rules: Rules) -> int:
    """What `remaining` starts as. With no duration that is admission's limit, or else 0."""
    if not (rules.open_ended and is_open_ended(job)):
        return job.duration
    return 0 if rules.admission is None else rules.admission.longest


def on_arrival(job: Job, rules: Rules) -> Job:
    if not (rules.open_ended and is_open_ended(job)):
        return job
    work = whole_work(job, rules)
    estimate = job.estimate if job.estimate > 0 else work
    return replace(job, remaining=work, estimate=estimate, estimated_remaining=estimate)


def counts_down(job: Job, rules: Rules) -> bool:
    return not rules.open_ended or rules.admission is not None or not is_open_ended(job)


def is_done(job: Job, rules: Rules) -> bool:
    return job.remaining <= 0 and counts_down(job, rules)


def can_finish(job: Job) -> bool:
    return is_open_ended(job) and is_at_work(job)


def is_at_work(job: Job) -> bool:
    return job.running and not job.stalled


def served_under(rules: Rules) -> Callable[[Job], bool] | None:
    """Accepts a job that does not starve, though it stays, if it is like this again and again.

    An endless job is not expected to leave. One of unknown length would, if its work adds up.
    """
    if not rules.open_ended:
        return None
    return (
        can_finish if rules.keeps_work else lambda job: job.duration == ENDLESS and is_at_work(job)
    )


def next_round(before: State, after: State, rules: Rules) -> State:
    """A round takes in the jobs of unknown length that work, and is over when each has stopped.

    A job that works for ever is taken into some round, which then never ends. Without such a job
    every round ends. So "rounds keep ending" assumes just that none works on without end.
    """
    if not rules.open_ended:
        return after
    is_new = is_round_over(before)
    jobs = tuple(
        replace(
            job, owes_end=job.duration == UNKNOWN and is_at_work(job) and (is_new or job.owes_end)
        )
        for job in after.jobs
    )
    return replace(after, jobs=jobs)


def is_round_over(state: State) -> bool:
    return not any(job.owes_end for job in state.jobs)
