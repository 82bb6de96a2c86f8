"""Needs that grow with the work that is done, as a KV cache does with each token."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from schedspec.attributes import asked, part
from schedspec.features.open_ended import whole_work

if TYPE_CHECKING:
    from schedspec.events import Submit
    from schedspec.records import Job
    from schedspec.rules import Rules


@part
class Asked:
    __slots__ = ()
    growth: int = asked(0, "growths", turns_on="growth", told="growing by {:,} as it works".format)
    """What each unit of work adds to its need."""


def grown(old: Job, new: Job, rules: Rules) -> Job:
    """`new`, with the need that goes with its work. Work that is lost takes its GPUs along."""
    if not rules.growth:
        return new
    more = old.growth * (old.remaining - new.remaining)
    need = old.need + more
    return replace(
        new, need=need, extra=min(old.extra - more, old.extra), held=min(new.held, need - 1)
    )


def first_need(job: Job, rules: Rules) -> int:
    """What it needed when it arrived."""
    return job.need - job.growth * (whole_work(job, rules) - job.remaining)


def last_need(request: Submit, work: int, rules: Rules) -> int:
    """What a job with so much work needs for the last unit of it."""
    return request.need + request.growth * max(work - 1, 0) if rules.growth else request.need
