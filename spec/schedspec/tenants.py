"""What each tenant is entitled to."""

from collections.abc import Sequence

from schedspec.allocation import allocate
from schedspec.features.tenants import ROOT
from schedspec.records import Job, View


def entitlements(view: View) -> list[int]:
    """Tenants with work get their guarantees, and share the rest by weight. Idle ones lend all.

    In a tree, the children of each tenant share its entitlement in the same way.
    """
    due = _shared_among_children(view, ROOT, view.gpus)
    for index, _ in enumerate(view.tenants):
        if any(tenant.parent == index for tenant in view.tenants):
            below = _shared_among_children(view, index, due[index])
            due = [own + more for own, more in zip(due, below, strict=True)]
    return due


def _shared_among_children(view: View, parent: int, spare: int) -> list[int]:
    guaranteed, weights = [], []
    for index, tenant in enumerate(view.tenants):
        has_work = tenant.parent == parent and _has_work(view, index)
        gpus = min(tenant.guarantee, spare) if has_work else 0
        guaranteed.append(gpus)
        weights.append(tenant.weight if has_work else 0)
        spare -= gpus
    shares = allocate(spare, weights)
    return [own + share for own, share in zip(guaranteed, shares, strict=True)]


def _has_work(view: View, root: int) -> bool:
    if not any(tenant.parent == root for tenant in view.tenants):
        return any(job.tenant == root for job in view.jobs)
    subtree = [root]
    for index, tenant in enumerate(view.tenants):
        if tenant.parent in subtree:
            subtree.append(index)
    return any(job.tenant in subtree for job in view.jobs)


def usage(tenant: int, jobs: Sequence[Job]) -> int:
    return sum(job.need for job in jobs if job.tenant == tenant)
