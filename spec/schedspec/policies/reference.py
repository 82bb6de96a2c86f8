"""The reference policy: fair shares, priority with aging, a drain with backfill, inheritance.

Each decision hands out the pool afresh. Pinned jobs stay, overdue jobs go first, and the others
follow by priority, around what each tenant is entitled to. Admission is a rule of the machine.
"""

from typing import NamedTuple

from schedspec.features.nodes import Lease
from schedspec.inheritance import with_inheritance
from schedspec.placement import as_leases, fits, free_gpus, leased, less, place
from schedspec.records import Decision, Job, View
from schedspec.tenants import entitlements, usage


class _Plan(NamedTuple):
    run: tuple[Job, ...]
    free: tuple[int, ...]
    """By node, what the jobs in `run` leave."""
    leases: tuple[Lease, ...] = ()


def reference(view: View, *, period: int = 2, threshold: int = 4) -> Decision:
    """Waiting earns a level of priority every `period` ticks. At `threshold` a job is overdue."""
    order = sorted(view.jobs, key=lambda job: _rank(job, period, threshold))
    pinned = [job for job in order if job.running and job.pinned]
    plan = _Plan(tuple(pinned), tuple(free_gpus(view, pinned)))
    claims = _claims(view, order, pinned)
    drain_ends = -1
    # The second round lends out what tenants were entitled to and could not use.
    for lends in range(2 if len(view.tenants) > 0 else 1):
        for job in order:
            if job in plan.run or job.exiting > 0:
                continue
            is_overdue = job.waited >= threshold
            if drain_ends >= 0 and not job.running and not _ends_by(job, drain_ends):
                continue
            if lends or is_overdue or _spares_other_tenants(view, job, plan, claims):
                plan = _with(view, job, plan, order)
            if is_overdue and job not in plan.run and drain_ends < 0:
                drain_ends = _room_at(view, job, plan)
    order = with_inheritance(view, order, plan.run) if view.slots > 0 else order
    return Decision([job for job in order if job in plan.run], leases=plan.leases)


def _rank(job: Job, period: int, threshold: int) -> tuple[int, int, int]:
    """Overdue jobs in arrival order. Among the others, an equal never evicts a running job."""
    if job.waited >= threshold:
        return 0, 0, 0
    return 1, -(job.priority + job.waited // period), 0 if job.running else 1


def _claims(view: View, order: list[Job], pinned: list[Job]) -> list[int]:
    """By tenant, the GPUs that its most urgent jobs would use of its entitlement."""
    if len(view.tenants) == 0:
        return []
    claims = [usage(tenant, pinned) for tenant in range(len(view.tenants))]
    entitled = entitlements(view)
    for job in order:
        if job not in pinned and claims[job.tenant] + job.need <= entitled[job.tenant]:
            claims[job.tenant] += job.need
    return claims


def _spares_other_tenants(view: View, job: Job, plan: _Plan, claims: list[int]) -> bool:
    if len(view.tenants) == 0:
        return True
    unmet = [max(claim - usage(tenant, plan.run), 0) for tenant, claim in enumerate(claims)]
    left = view.gpus - sum(other.need for other in plan.run) - job.need
    return job.need <= unmet[job.tenant] or left >= sum(unmet) - unmet[job.tenant]


def _with(view: View, job: Job, plan: _Plan, order: list[Job]) -> _Plan:
    """The plan with `job` in it, if there is room."""
    if len(view.nodes) == 0:
        taken = place(view, job, plan.free)
    elif job.running:
        own = leased(view, job, view.leases)
        taken = own if min(_left_on_answering_nodes(view, plan.free, own)) >= 0 else []
    else:
        taken = _gentlest_place(view, job, plan, order)
    if len(taken) == 0:
        return plan
    leases = as_leases(job, taken) if len(view.nodes) > 0 and not job.running else []
    return _Plan((*plan.run, job), tuple(less(plan.free, taken)), (*plan.leases, *leases))


def _left_on_answering_nodes(view: View, free: tuple[int, ...], taken: list[int]) -> list[int]:
    """A job on a silent node stays until its lease expires, since nobody could use its GPUs."""
    left = less(free, taken)
    return [gpus if node.up else 0 for node, gpus in zip(view.nodes, left, strict=True)]


def _gentlest_place(view: View, job: Job, plan: _Plan, order: list[Job]) -> list[int]:
    """Idle GPUs if they do, then those of exiting jobs too, then of the least urgent jobs."""
    others = [other for other in order if other.running and other not in plan.run]
    others += [other for other in order if other.exiting > 0]
    free = list(plan.free)
    for other in others:
        free = less(free, leased(view, other, view.leases))
    while True:
        taken = place(view, job, free)
        if taken or not others:
            return taken
        had = leased(view, others.pop(), view.leases)
        free = [left + gpus for left, gpus in zip(free, had, strict=True)]


def _room_at(view: View, job: Job, plan: _Plan) -> int:
    """In how many ticks, by their estimates, the jobs in the plan make room for `job`."""
    ends = [
        other.estimated_remaining
        for other in plan.run
        if fits(
            view, job, [o for o in plan.run if o.estimated_remaining > other.estimated_remaining]
        )
    ]
    return min(ends, default=0)


def _ends_by(job: Job, time: int) -> bool:
    """A pinned job that could stall for host slots might hold its GPUs for any length of time."""
    return job.setup + job.estimated_remaining <= time and not (job.pinned and job.slots > 0)
