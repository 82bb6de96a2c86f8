"""Policies that exercise the machine's own rules."""

from schedspec import Decision, Grant, Job, Lease, View
from schedspec.features.resources import overdrawn
from schedspec.placement import as_leases, less, place


def urgent_first(view: View) -> list[Job]:
    """Preemptive priority that heeds the other resources too."""
    run: list[Job] = []
    for job in sorted(view.jobs, key=lambda job: -job.priority):
        is_within = sum(other.need for other in run) + job.need <= view.gpus
        if is_within and overdrawn(view, [*run, job]) < 0:
            run.append(job)
    return run


def oldest_on_the_fastest(view: View) -> Decision:
    """Places every job afresh in arrival order, so jobs move to the first nodes as those clear."""
    free = [node.gpus for node in view.nodes]
    run: list[Job] = []
    leases: list[Lease] = []
    for job in view.jobs:
        taken = place(view, job, free)
        if len(taken) == 0:
            break
        run.append(job)
        leases += as_leases(job, taken)
        free = less(free, taken)
    return Decision(run, leases=leases)


def oldest_takes_all(view: View) -> list[Grant]:
    """Each job in turn gets as much as it can use of what is left, even if that is too little."""
    free, grants = view.gpus, []
    for job in view.jobs:
        gpus = min(max(job.need, job.most), free)
        grants.append(Grant(job, gpus))
        free -= gpus
    return grants
