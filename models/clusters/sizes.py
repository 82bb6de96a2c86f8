"""Policies for jobs whose size changes."""

from schedspec import Grant, Job, View


def shrink(view: View, *, shrinks: bool = True) -> list[Grant]:
    """Jobs get their least size in arrival order, and then as much more as they can use.

    Without `shrinks`, running jobs keep all that they have, and a job that does not fit is skipped.
    """
    least = [job.need if shrinks else job.gpus for job in view.jobs]
    free = view.gpus if shrinks else view.gpus - sum(least)
    served = []
    for job, gpus in zip(view.jobs, least, strict=True):
        if job.running and not shrinks:
            served.append(Grant(job, gpus))
        elif job.need <= free:
            served.append(Grant(job, job.need))
            free -= job.need
        elif shrinks:
            break
    grants = []
    for each in served:
        more = min(max(each.job.most - each.gpus, 0), free)
        grants.append(Grant(each.job, each.gpus + more))
        free -= more
    return grants


def never_evict(view: View) -> list[Grant]:
    """Each job keeps what it has, and gets the rest of its need if that is free."""
    free = view.gpus - sum(job.gpus for job in view.jobs)
    grants = []
    for job in view.jobs:
        more = job.need - job.gpus if job.need - job.gpus <= free else 0
        grants.append(Grant(job, job.gpus + more))
        free -= more
    return grants


def evict_newest(view: View) -> list[Job]:
    """The newest jobs give way until the rest fit."""
    run = list(view.jobs)
    while sum(job.need for job in run) > view.gpus:
        run.pop()
    return run
