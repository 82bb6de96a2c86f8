"""What each tenant is entitled to."""

from collections.abc import Sequence

from schedspec.allocation import allocate_level, allocate_tree
from schedspec.features.tenants import ROOT
from schedspec.records import Job, View


def entitlements(view: View) -> list[int]:
    """Tenants with work get their guarantees, and share the rest by weight. Idle ones lend all.

    In a tree, the children of each tenant share its entitlement in the same way.
    """
    weights, guarantees = [], []
    for index, tenant in enumerate(view.tenants):
        has_work = _has_work(view, index)
        weights.append(tenant.weight if has_work else 0)
        guarantees.append(tenant.guarantee if has_work else 0)
    if all(tenant.parent == ROOT for tenant in view.tenants):
        return allocate_level(view.gpus, weights, guarantees)  # the same, in one pass
    return allocate_tree(view.gpus, [each.parent for each in view.tenants], weights, guarantees)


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
