"""Checks what a policy hands out: whole jobs, or parts of their needs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from schedspec.records import Grant, Job, View


class NotLive(Exception):
    """The policy returned something other than live jobs."""


class OverCapacity(Exception):
    """The chosen jobs need more GPUs than there are."""


class EvictedPinned(Exception):
    """The policy took GPUs from a job that pins them."""


def choose(view: View, run: Iterable[Job | Grant]) -> list[int]:
    if run is None or isinstance(run, Job):
        raise NotLive(f"the policy returned {run!r}, not a list of jobs")
    live = [job.id for job in view.jobs]
    chosen = []
    for job in run:
        if not isinstance(job, Job) or job.id not in live:
            raise NotLive(f"the policy returned {job!r}, which is not a live job")
        chosen.append(job.id)
    # Needs come from the state, so that an edited copy of a job cannot understate them.
    demand = sum(job.need for job in view.jobs if job.id in chosen)
    if demand > view.gpus:
        raise OverCapacity(f"the chosen jobs need {demand} GPUs, and there are {view.gpus}")
    return chosen


def accept(view: View, pinning: bool, run: Iterable[Job | Grant]) -> list[int]:
    """The policy's contract: the rest of the machine works for any answer that this accepts."""
    chosen = choose(view, run)
    if pinning:
        keep_pinned(view.jobs, view.jobs, chosen)
    return chosen


def grant(view: View, run: Iterable[Job | Grant]) -> tuple[tuple[Job, ...], list[int]]:
    """The jobs with `held` brought up to date, and the ids of those that have their whole need."""
    if run is None:
        raise NotLive("the policy returned None, not a list of jobs and grants")
    grants = [_checked(view, item) for item in run]
    # As a job that is named twice runs once, the largest of its grants counts.
    shares = [
        max((gpus for owner, gpus in grants if owner == job.id), default=0) for job in view.jobs
    ]
    if sum(shares) > view.gpus:
        raise OverCapacity(f"the grants come to {sum(shares)} GPUs, and there are {view.gpus}")
    pairs = list(zip(view.jobs, shares, strict=True))
    jobs = tuple(replace(job, held=share if share < job.need else 0) for job, share in pairs)
    whole = [job.id for job, share in pairs if share == job.need]
    # Only host slots care for the policy's order.
    return jobs, [owner for owner, _ in grants if owner in whole] if view.slots > 0 else whole


def keep_pinned(before: Sequence[Job], after: Sequence[Job], chosen: list[int]) -> None:
    for old, new in zip(before, after, strict=True):
        if old.pinned and old.id not in chosen and (old.running or new.held < old.held):
            raise EvictedPinned("the policy took GPUs from a job that pins them")


def _checked(view: View, item: Job | Grant) -> tuple[int, int]:
    named = item.job if isinstance(item, Grant) else item
    for job in view.jobs:
        if isinstance(named, Job) and job.id == named.id:
            gpus = item.gpus if isinstance(item, Grant) else job.need
            if not isinstance(gpus, int) or not 0 <= gpus <= job.need:
                raise ValueError(f"the policy granted {gpus!r} GPUs to a job that needs {job.need}")
            return job.id, gpus
    raise NotLive(f"the policy returned {item!r}, which is not a live job or a grant to one")
