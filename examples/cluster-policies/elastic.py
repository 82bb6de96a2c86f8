"""Elastic training, as in Pollux: each spare GPU goes to the job that it speeds up most."""

from schedspec import Grant, View

WORK = (0, 10, 18, 25, 31)  # by size, as the model's `speedups`


def marginal_gain(view: View, *, skip: bool = False) -> list[Grant]:
    """Running jobs keep their least size. With `skip`, a job that does not fit is passed over."""
    sizes, free = {}, view.gpus
    for job in sorted(view.jobs, key=lambda job: not job.running):
        if job.need <= free:
            sizes[job.id] = job.need
            free -= job.need
        elif not skip:
            break
    served = [job for job in view.jobs if job.id in sizes]
    for _ in range(free):
        if growing := [job for job in served if sizes[job.id] < job.most]:
            best = max(growing, key=lambda job: WORK[sizes[job.id] + 1] - WORK[sizes[job.id]])
            sizes[best.id] += 1
    return [Grant(job, sizes[job.id]) for job in served]
