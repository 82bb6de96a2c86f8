"""Rules that Kueue once had. A tenant is a ClusterQueue, and its guarantee the nominal quota.

A cycle ends with its first eviction, and the next one does not remember who the room was for.
"""

from victims import making_room

from schedspec import Decision, Job, View
from schedspec.placement import fits
from schedspec.tenants import usage

LARGEST_SHARE = 1_000_000


def borrow_by_priority(view: View, *, admit_by_priority: bool = False) -> list[Job]:
    """A job may evict less urgent borrowers. Jobs within quota are admitted first, then by age."""
    run = [job for job in view.jobs if job.running]
    queue = sorted(
        (job for job in view.jobs if not job.running),
        key=lambda job: (_would_borrow(view, job, run), -job.priority if admit_by_priority else 0),
    )
    for job in queue:
        if fits(view, job, run):
            run.append(job)
            continue

        def may_evict(other: Job, staying: list[Job], job: Job = job) -> bool:
            is_target = other.tenant != job.tenant and _is_borrower(view, other, staying)
            return is_target and other.priority < job.priority

        staying = making_room(view, job, run, may_evict)
        if fits(view, job, staying):
            return [*staying, job]
    return run


def fair_sharing(view: View, *, exact: bool = False) -> list[Job]:
    """The lowest share goes first. It may evict a borrower whose share would stay as high."""
    run = [job for job in view.jobs if job.running]

    def share(tenant: int, jobs: list[Job]) -> int:
        return _share(view, tenant, usage(tenant, jobs), exact)

    queue = [job for job in view.jobs if not job.running]
    while len(queue) > 0:
        job = min(queue, key=lambda job: share(job.tenant, [*run, job]))
        queue.remove(job)
        if fits(view, job, run):
            run.append(job)
            continue

        def may_evict(other: Job, staying: list[Job], job: Job = job) -> bool:
            final = share(other.tenant, [each for each in staying if each != other])
            is_target = other.tenant != job.tenant and share(other.tenant, staying) > 0
            return is_target and share(job.tenant, [*staying, job]) <= final

        staying = making_room(view, job, run, may_evict)
        if fits(view, job, staying):
            return [*staying, job]
    return run


def _share(view: View, tenant: int, used: int, exact: bool) -> int:
    """Thousandths of the pool that are borrowed, over the weight."""
    borrowed = max(used - view.tenants[tenant].guarantee, 0)
    weight = view.tenants[tenant].weight
    if not exact:
        return borrowed * 1000 // view.gpus // weight if weight > 0 else LARGEST_SHARE
    if borrowed == 0:
        return 0
    return max(borrowed * 1000 // view.gpus // weight, 1) if weight else LARGEST_SHARE + borrowed


def below_threshold(view: View, *, threshold: int = 100) -> list[Job]:
    """The lowest share goes first. It may evict a less urgent borrower with a higher share.

    A borrower whose priority is at most `threshold` may be evicted whatever the shares are.
    """
    run = [job for job in view.jobs if job.running]
    exiting = [job for job in view.jobs if job.exiting > 0]

    def borrowed(tenant: int, jobs: list[Job]) -> int:
        return max(usage(tenant, jobs) - view.tenants[tenant].guarantee, 0)

    queue = [job for job in view.jobs if not job.running and job.exiting == 0]
    for job in sorted(queue, key=lambda job: (borrowed(job.tenant, [*run, job]), -job.priority)):
        if fits(view, job, run + exiting):
            run.append(job)
            continue

        def may_evict(other: Job, staying: list[Job], job: Job = job) -> bool:
            share = borrowed(other.tenant, staying)
            is_fair = borrowed(job.tenant, [*staying, job]) < share
            is_target = share > 0 and other.priority < job.priority
            return is_target and (is_fair or other.priority <= threshold)

        staying = making_room(view, job, run, may_evict)
        if fits(view, job, staying):
            return staying
    return run


def best_effort_heads(view: View, *, sticky: bool = False, memory: int = 0) -> Decision:
    """A cycle tries one head of the owner, tenant 0, and then one of the borrower, tenant 1.

    `memory` counts the owner's jobs that did not fit and are parked. An eviction brings them back,
    in front of the job that it was for, unless the head is `sticky`.
    """
    run = [job for job in view.jobs if job.running]
    owners = [job for job in view.jobs if not job.running and job.tenant == 0]
    borrowers = [job for job in view.jobs if not job.running and job.tenant == 1]
    parked = memory if memory < len(owners) else 0
    if len(owners) > 0:
        head = owners[parked]
        may_reclaim = not _would_borrow(view, head, run)
        staying = making_room(view, head, run, lambda other, _: may_reclaim and other.tenant == 1)
        if not fits(view, head, staying):
            parked += 1
        elif len(staying) < len(run):
            return Decision([*staying, head], memory=parked if sticky else 0)
        else:
            run.append(head)
    if len(borrowers) > 0 and fits(view, borrowers[0], run):
        run.append(borrowers[0])
    return Decision(run, memory=parked)


def _would_borrow(view: View, job: Job, run: list[Job]) -> bool:
    return _is_borrower(view, job, [*run, job])


def _is_borrower(view: View, job: Job, run: list[Job]) -> bool:
    return usage(job.tenant, run) > view.tenants[job.tenant].guarantee
