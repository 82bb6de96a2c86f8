"""Policies with one fault each, so that every property is seen to fail."""

from schedspec import Job, View


def counts_on_leavers(view: View) -> list[Job]:
    """Hands out the GPUs of a job in its last tick, while the job still holds them."""
    run = [job for job in view.jobs if job.running]
    free = view.gpus - sum(job.need for job in run if job.remaining > 1)
    for job in view.jobs:
        if not job.running and job.need <= free:
            run.append(job)
            free -= job.need
    return run


def shortest_alone(view: View) -> list[Job]:
    """Forgets that the queue can be empty."""
    return [min(view.jobs, key=lambda job: job.remaining)]
