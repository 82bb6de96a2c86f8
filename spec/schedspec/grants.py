"""Checks what a policy hands out: whole jobs, or a number of GPUs for each."""

from collections.abc import Iterable

from schedspec.features.pinning import keep_pinned, keep_pinned_share
from schedspec.features.resources import overdrawn
from schedspec.features.shares import largest_share, with_share
from schedspec.records import Grant, Job, View
from schedspec.rules import Rules


class NotLive(Exception):
    """The policy returned something other than live jobs."""


class OverCapacity(Exception):
    """The chosen jobs need more GPUs, or more of another resource, than there are."""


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
    _check_resources(view, chosen)
    return chosen


def accept(view: View, pinning: bool, run: Iterable[Job | Grant]) -> list[int]:
    """The policy's contract: the rest of the machine works for any answer that this accepts."""
    chosen = choose(view, run)
    if pinning:
        keep_pinned(view.jobs, chosen)
    return chosen


def grant(
    view: View, run: Iterable[Job | Grant], rules: Rules
) -> tuple[tuple[Job, ...], list[int]]:
    """The jobs with their new shares, and the ids of those that have their whole need."""
    if run is None:
        raise NotLive("the policy returned None, not a list of jobs and grants")
    grants = [_checked(view, item, rules) for item in run]
    # As a job that is named twice runs once, the largest of its grants counts.
    shares = [
        max((gpus for owner, gpus in grants if owner == job.id), default=0) for job in view.jobs
    ]
    if sum(shares) > view.gpus:
        raise OverCapacity(f"the grants come to {sum(shares)} GPUs, and there are {view.gpus}")
    pairs = list(zip(view.jobs, shares, strict=True))
    whole = [job.id for job, share in pairs if share >= job.need]
    _check_resources(view, whole)
    for job, share in pairs if rules.pinning else ():
        keep_pinned_share(job, share, job.gpus)
    jobs = tuple(with_share(job, share, rules) for job, share in pairs)
    # Only host slots and nodes care for the policy's order.
    in_order = view.slots > 0 or rules.has_nodes
    return jobs, [owner for owner, _ in grants if owner in whole] if in_order else whole


def _check_resources(view: View, chosen: list[int]) -> None:
    if (
        view.resources is not None
        and overdrawn(view, [j for j in view.jobs if j.id in chosen]) >= 0
    ):
        raise OverCapacity("the chosen jobs need more of a resource than there is")


def _checked(view: View, item: Job | Grant, rules: Rules) -> tuple[int, int]:
    named = item.job if isinstance(item, Grant) else item
    for job in view.jobs:
        if isinstance(named, Job) and job.id == named.id:
            gpus = item.gpus if isinstance(item, Grant) else job.need
            if not isinstance(gpus, int) or not 0 <= gpus <= largest_share(job, rules):
                raise ValueError(f"the policy granted {gpus!r} GPUs to a job that needs {job.need}")
            if not rules.partial_grants and 0 < gpus < job.need:
                raise ValueError(
                    f"the policy granted {gpus} GPUs to a job that needs {job.need}, "
                    "and partial_grants is not set"
                )
            return job.id, gpus
    raise NotLive(f"the policy returned {item!r}, which is not a live job or a grant to one")
