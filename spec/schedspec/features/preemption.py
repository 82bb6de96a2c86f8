"""What it costs a running job to lose its GPUs."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING

from schedspec.attributes import kept
from schedspec.features.growth import grown
from schedspec.features.open_ended import whole_work

if TYPE_CHECKING:
    from schedspec.records import Job
    from schedspec.rules import Rules


class Preemption(Enum):
    """What a running job keeps when it loses its GPUs."""

    RESUME = "resume"
    CHECKPOINT = "checkpoint"
    RESTART = "restart"


@kept
class Kept:
    __slots__ = ()
    setup: int = 0
    """Ticks that it must spend on its GPUs before it makes progress again."""


def preempted(job: Job, rules: Rules) -> Job:
    """What is left of a job's work when it loses its GPUs, if it was running."""
    if rules.preemption_cost > 0 and job.running:
        job = replace(job, setup=rules.preemption_cost)
    if rules.keeps_work or not job.running:
        return job
    work = whole_work(job, rules)
    if rules.preemption is Preemption.RESTART:
        return grown(job, replace(job, remaining=work, estimated_remaining=job.estimate), rules)
    done = work - job.remaining
    saved = done - done % rules.checkpoint_every
    left = max(job.estimate - saved, 0)
    return grown(job, replace(job, remaining=work - saved, estimated_remaining=left), rules)


def is_set_up(job: Job, rules: Rules) -> bool:
    return rules.preemption_cost == 0 or job.setup <= 0


def setup_timer(job: Job, ticks: int) -> Job:
    return replace(job, setup=max(job.setup - ticks, 0))
