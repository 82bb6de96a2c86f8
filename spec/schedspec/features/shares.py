"""Jobs that hold less or more than their need: partial grants, and elastic jobs."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from schedspec.attributes import asked, kept, part

if TYPE_CHECKING:
    from schedspec.records import Job
    from schedspec.rules import Rules


@part
class Asked:
    __slots__ = ()
    most: int = asked(
        0,
        "mosts",
        turns_on="elastic",
        nouns=("elastic up to", "elastic up to"),
        usual=("not elastic", "not at all"),
        told="elastic up to {:,}".format,
    )
    """The most GPUs that it can use, if that is above its need."""


@kept
class Kept:
    __slots__ = ()
    held: int = 0
    """GPUs that it holds while it waits for the rest of its need. Only under partial grants."""
    extra: int = 0
    """GPUs that it runs on beyond its need. It is below 0 when the need has just grown."""


def largest_share(job: Job, rules: Rules) -> int:
    return max(job.need, job.most) if rules.elastic else job.need


def with_share(job: Job, gpus: int, rules: Rules) -> Job:
    held = gpus if gpus < job.need and rules.partial_grants else 0
    if not (rules.elastic or rules.growth):
        return replace(job, held=held)
    return replace(job, held=held, extra=max(gpus - job.need, 0))


def share_of(job: Job, chosen: list[int]) -> int:
    """What the decision that is being carried out gives it."""
    return job.need + job.extra if job.id in chosen else job.held


def speedup(job: Job, rules: Rules) -> int:
    """The work that its size lets it do in a tick: by default, 1 for each whole need."""
    if len(rules.speedups) > 0:
        return rules.speedups[min(job.need + job.extra, len(rules.speedups)) - 1]
    return (job.need + job.extra) // job.need if rules.elastic else 1
