"""Rules that Volcano once had. A tenant is a queue, and its guarantee what the queue deserves."""

from victims import making_room

from schedspec import Grant, Job, State, View
from schedspec.placement import fits
from schedspec.tenants import usage


def reclaim(view: View, *, keep_share: bool = True, roll_back: bool = True) -> list[Job]:
    """A queue below its share evicts from queues above theirs.

    With `keep_share`, a victim's queue must still have its share afterwards. With `roll_back`,
    victims stay if the job does not fit even without them.
    """

    def may_evict(other: Job, staying: list[Job]) -> bool:
        excess = usage(other.tenant, staying) - view.tenants[other.tenant].guarantee
        return excess >= other.need if keep_share else excess > 0

    run = [job for job in view.jobs if job.running]
    for job in view.jobs:
        if job.running:
            continue
        is_short = usage(job.tenant, run) < view.tenants[job.tenant].guarantee
        staying = making_room(view, job, run, may_evict) if is_short else run
        if fits(view, job, staying):
            run = [*staying, job]
        elif not roll_back:
            run = staying
    return run


def driver_first(view: View, *, reserve: bool = False) -> list[Grant]:
    """A job starts a driver on one GPU, which asks for the rest in the next cycle.

    With `reserve`, the rest is set aside as the driver starts.
    """
    grants = [Grant(job, job.need) for job in view.jobs if job.running]
    free = view.gpus - sum(job.need if job.running else job.held for job in view.jobs)
    for job in view.jobs:
        if job.held > 0:
            more = job.need - job.held if job.need - job.held <= free else 0
            grants.append(Grant(job, job.held + more))
            free -= more
    for job in view.jobs:
        counted = job.need if reserve else 1
        if not job.running and job.held == 0 and counted <= free:
            grants.append(Grant(job, 1))
            free -= counted
    return grants


def least_held_first(view: View, *, mend_first: bool = False) -> list[Grant]:
    """A job gets all the pods that it lacks, or none. The one that holds least goes first.

    With `mend_first`, a gang that has lost a pod goes first instead.
    """
    free = view.gpus - sum(job.gpus for job in view.jobs)
    grants = []
    for job in sorted(view.jobs, key=lambda job: -job.held if mend_first else job.held):
        lacking = job.need - job.gpus
        more = lacking if lacking <= free else 0
        grants.append(Grant(job, job.gpus + more))
        free -= more
    return grants


def no_gang_is_broken(state: State) -> bool:
    return all(job.held == 0 for job in state.jobs)
