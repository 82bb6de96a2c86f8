"""Priority policies that each give up one premise of the deadlock theorem."""

from schedspec import Grant, Job, View


def hold_and_wait(view: View, *, revoke: bool = False) -> list[Grant]:
    """The most urgent job takes what it can get, from running jobs too, and waits for the rest.

    A waiting job keeps what it holds, unless `revoke` lets more urgent jobs take that as well.
    """
    free = view.gpus if revoke else view.gpus - sum(job.held for job in view.jobs)
    grants = []
    for job in sorted(view.jobs, key=lambda job: -job.priority):
        kept = 0 if revoke else job.held
        more = min(free, job.need - kept)
        grants.append(Grant(job, kept + more))
        free -= more
    return grants


def preemptive_aging(view: View, *, period: int = 1) -> list[Job]:
    """Preemptive priority, in which `period` ticks of waiting count as one level of priority."""
    free = view.gpus
    run = []
    for job in sorted(view.jobs, key=lambda job: -(job.priority * period + job.waited)):
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run
