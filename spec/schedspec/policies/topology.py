"""A drain for a cluster of nodes, on which free GPUs in the wrong place are of no use."""

from schedspec.features.nodes import Lease
from schedspec.placement import as_leases, free_gpus, less, place
from schedspec.records import Decision, View


def node_drain(view: View, *, threshold: int = 4, by_node: bool = True) -> Decision:
    """First fit, but later jobs keep off the GPUs set aside for a job that has waited `threshold`.

    Those are where it would go in an empty cluster. Without `by_node`, only their number is kept
    free, wherever they lie. No preemption.
    """
    run = [job for job in view.jobs if job.running]
    free = free_gpus(view, run)
    spare = sum(free)
    leases: list[Lease] = []
    for job in view.jobs:
        if job.running:
            continue
        taken = place(view, job, free)
        if len(taken) > 0 and job.need <= spare:
            run.append(job)
            leases += as_leases(job, taken)
            free, spare = less(free, taken), spare - job.need
        elif job.waited >= threshold:
            set_aside = place(view, job, free_gpus(view, []))
            if not by_node:
                spare -= job.need
            elif len(set_aside) > 0:
                free = [max(left, 0) for left in less(free, set_aside)]
    return Decision(run, leases=leases)
