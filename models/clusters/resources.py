"""Dominant resource fairness over GPUs, cores and memory."""

from schedspec import Job, View


def drf(view: View) -> list[Job]:
    """No preemption. Waiting jobs start if they fit, those of the poorest tenant first."""
    running = [job for job in view.jobs if job.running]
    run = []
    gpus, cpu, memory = view.gpus, view.resources.cpu, view.resources.memory
    for job in sorted(view.jobs, key=lambda job: (not job.running, _share(view, job, running))):
        if job.need <= gpus and job.resources.cpu <= cpu and job.resources.memory <= memory:
            run.append(job)
            gpus -= job.need
            cpu -= job.resources.cpu
            memory -= job.resources.memory
    return run


def _share(view: View, job: Job, running: list[Job]) -> int:
    """The largest part of any resource that its tenant has, over a common denominator."""
    own = [other for other in running if other.tenant == job.tenant]
    cpu, memory = view.resources
    return max(
        sum(other.need for other in own) * cpu * memory,
        sum(other.resources.cpu for other in own) * view.gpus * memory,
        sum(other.resources.memory for other in own) * view.gpus * cpu,
    )
