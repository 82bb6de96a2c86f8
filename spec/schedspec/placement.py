"""Where a job fits. GPUs are counted by node, and a pool without nodes counts as one node."""

from collections.abc import Sequence
from dataclasses import replace

from schedspec.features.kinds import speed_on
from schedspec.features.nodes import Layout, Lease, Node
from schedspec.features.resources import overdrawn
from schedspec.records import Job, View


def free_gpus(view: View, staying: Sequence[Job]) -> list[int]:
    """What each node has left if only the `staying` jobs keep the GPUs that they have."""
    if len(view.nodes) == 0:
        extra = sum(max(job.extra, 0) for job in staying) if view.elastic else 0
        return [view.gpus - sum(job.held or job.need for job in staying) - extra]
    ids = [job.id for job in staying]
    free = [node.gpus for node in view.nodes]
    for lease in view.leases:
        if lease.job in ids:
            free[lease.node] -= lease.gpus
    return [left if node.up else 0 for node, left in zip(view.nodes, free, strict=True)]


def place(view: View, job: Job, free: Sequence[int]) -> list[int]:
    """The GPUs that `job` takes of each node, first nodes first. Empty if it does not fit."""
    if len(view.nodes) == 0:
        return [job.need] if job.need <= free[0] else []
    if len(view.gpu_kinds) > 0:
        pairs = zip(view.nodes, free, strict=True)
        free = [left if speed(view, job, node) > 0 else 0 for node, left in pairs]
    taken = [0 for _ in free]
    if job.layout is not Layout.WHOLE_NODES:
        for index, left in enumerate(free):
            if left >= job.need:
                taken[index] = job.need
                return taken
    if job.layout is Layout.ONE_NODE:
        return []
    wanted = job.need
    for index, left in enumerate(free):
        if job.layout is Layout.ANYWHERE:
            taken[index] = max(min(left, wanted), 0)
        elif wanted > 0 and left == view.nodes[index].gpus:
            taken[index] = left
        wanted -= taken[index]
    return taken if wanted <= 0 else []


def fits(view: View, job: Job, beside: Sequence[Job]) -> bool:
    """Whether `job` could start if only the jobs `beside` it kept their GPUs."""
    others = [other for other in beside if other != job]
    if view.resources is not None and overdrawn(view, [job, *_whole(others)]) >= 0:
        return False
    return len(place(view, job, free_gpus(view, others))) > 0


def blocks(view: View, holders: Sequence[Job], job: Job) -> bool:
    """Whether `job` fits an empty cluster with every node up, but not beside the `holders`."""
    mended = replace(view, nodes=tuple(replace(node, up=True) for node in view.nodes))
    return fits(mended, job, holders[:0]) and not fits(mended, job, holders)


def out_of_reach(view: View, jobs: Sequence[Job]) -> View:
    """The cluster with no free GPUs on any node that one of `jobs` could use."""
    nodes = tuple(
        replace(node, up=node.up and not any(_suits(view, job, node) for job in jobs))
        for node in view.nodes
    )
    return replace(view, nodes=nodes)


def _suits(view: View, job: Job, node: Node) -> bool:
    is_too_small = job.layout is Layout.ONE_NODE and node.gpus < job.need
    return speed(view, job, node) > 0 and not is_too_small


def speed(view: View, job: Job, node: Node) -> int:
    """The work that `job` does in a tick on the GPUs of `node`. With 0 it cannot run there."""
    return speed_on(view.gpu_kinds, job, node)


def named_place(view: View, job: Job, places: Sequence[Lease]) -> list[int]:
    """Where the policy puts `job`, which must be just what it needs."""
    asked = leased(view, job, places)
    if place(view, job, asked) != asked:
        raise ValueError(f"the policy put a job that needs {job.need} on the GPUs {asked} by node")
    return asked


def leased(view: View, job: Job, leases: Sequence[Lease]) -> list[int]:
    """The GPUs of each node that `leases` give to `job`."""
    taken = [0 for _ in view.nodes]
    for lease in leases:
        if lease.job == job.id:
            if not 0 <= lease.node < len(taken) or lease.gpus < 0:
                raise ValueError(f"there are no {lease.gpus} GPUs on a node {lease.node}")
            taken[lease.node] += lease.gpus
    return taken


def as_leases(job: Job, taken: Sequence[int]) -> list[Lease]:
    return [Lease(job.id, node, gpus) for node, gpus in enumerate(taken) if gpus > 0]


def less(free: Sequence[int], taken: Sequence[int]) -> list[int]:
    return [left - gpus for left, gpus in zip(free, taken, strict=True)]


def _whole(jobs: Sequence[Job]) -> list[Job]:
    return [job for job in jobs if job.held == 0]
