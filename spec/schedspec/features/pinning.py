"""Jobs that cannot be evicted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from schedspec.attributes import asked, part

if TYPE_CHECKING:
    from schedspec.records import Job


@part
class Asked:
    __slots__ = ()
    pinned: bool = asked(
        False, "pinned", turns_on="pinning", is_offered=lambda rules: rules.pinning
    )
    """Once it has GPUs, they cannot be taken from it."""


class EvictedPinned(Exception):
    """The policy took GPUs from a job that pins them."""


def keep_pinned(jobs: Sequence[Job], chosen: list[int]) -> None:
    for job in jobs:
        if job.pinned and job.running and job.id not in chosen:
            raise EvictedPinned("the policy took GPUs from a job that pins them")


def keep_pinned_share(job: Job, share: int, least: int) -> None:
    if job.pinned and share < least:
        raise EvictedPinned("the policy took GPUs from a job that pins them")
