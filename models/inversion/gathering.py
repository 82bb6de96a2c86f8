"""Preemptive priority, in which a pinned job that does not fit gathers the GPUs that are free."""

from schedspec import Grant, View
from schedspec.inheritance import with_inheritance


def gathering(view: View, *, inherit: bool = True) -> list[Grant]:
    order = sorted(view.jobs, key=lambda job: -job.priority)
    run = [job for job in order if job.running and job.pinned]
    free = view.gpus - sum(job.need for job in run) - sum(job.held for job in order)
    parts = []
    for job in [job for job in order if job not in run]:
        if job.need - job.held <= free:
            run.append(job)
            free -= job.need - job.held
        elif job.pinned:
            parts.append(Grant(job, job.held + free))
            free = 0
    if inherit:
        order = with_inheritance(view, order, run)
    return [Grant(job, job.need) for job in order if job in run] + parts
