"""Limits on the queue, and the wait that an admitted job is promised."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING

from schedspec.attributes import kept
from schedspec.features.open_ended import whole_work

if TYPE_CHECKING:
    from schedspec.events import Submit
    from schedspec.records import Job, State
    from schedspec.rules import Rules


class Rejection(Enum):
    """The reason that the owner of a rejected job is given."""

    OVERSIZED = "it needs more than the pool has"
    TOO_LONG = "it declares more work than a job may do"
    QUEUE_FULL = "the queue of its priority is full"
    CANNOT_PROMISE = "it might wait longer than its priority is promised"


@dataclass(frozen=True, kw_only=True)
class Queue:
    """What admission allows the jobs of one priority."""

    priority: int
    limit: int | None = None
    """How many of them may be waiting."""
    promise: int | None = None
    """The longest wait for a first start that one of them may be promised."""


@dataclass(frozen=True, kw_only=True)
class Admission:
    longest: int
    """A job that declares more work is rejected, and one that overruns is stopped there."""
    queues: tuple[Queue, ...] = ()
    margin: int = 0
    """Added to each promise, for a policy that lets later jobs go first."""


@kept
class Kept:
    __slots__ = ()
    start_by: int = 0
    """It was promised a start in one of this many coming ticks. 0 if no promise stands."""


def queue_refusal(state: State, request: Submit, rules: Rules) -> Rejection | None:
    waiting = sum(1 for job in state.jobs if job.priority == request.priority and not job.running)
    wait = promised_wait(state, request, rules)
    for queue in rules.admission.queues if rules.admission is not None else ():
        if queue.priority == request.priority:
            if queue.limit is not None and waiting >= queue.limit:
                return Rejection.QUEUE_FULL
            if queue.promise is not None and wait is not None and wait > queue.promise:
                return Rejection.CANNOT_PROMISE
    return None


def promised_wait(state: State, request: Submit, rules: Rules) -> int | None:
    """None if jobs of this priority are promised nothing."""
    admission = rules.admission
    if admission is None or not any(
        queue.priority == request.priority and queue.promise is not None
        for queue in admission.queues
    ):
        return None
    return _latest_start(state, request.need, admission.longest, rules) + admission.margin


def promise_timer(job: Job, rules: Rules, ticks: int) -> Job:
    return job if rules.admission is None else replace(job, start_by=max(job.start_by - ticks, 0))


def _latest_start(state: State, need: int, longest: int, rules: Rules) -> int:
    """When a new job starts if jobs go in arrival order, and each does the most work allowed."""
    running = [job for job in state.jobs if job.running]
    ends = [(longest - whole_work(job, rules) + job.remaining, job.need) for job in running]
    start = 0
    for wanted in [job.need for job in state.jobs if not job.running] + [need]:
        while sum(gpus for end, gpus in ends if end > start) + wanted > state.gpus:
            start = min(end for end, _ in ends if end > start)
        ends.append((start + longest, wanted))
    return start
