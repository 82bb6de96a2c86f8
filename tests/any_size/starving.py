"""Policies that serve every job in small scopes, and starve one beyond them."""

from schedspec.policies import fcfs, first_fit


def _first_fit_until(view, stops):
    run = [job for job in view.jobs if job.running]
    free = view.gpus - sum(job.need for job in run)
    for job in view.jobs:
        if job.running:
            continue
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif stops(job):
            break
    return run


def backfills_in_a_crowd(view):
    return first_fit(view) if len(view.jobs) > 9 else fcfs(view)


def gives_up_after_500(view):
    return _first_fit_until(view, lambda job: job.waited < 500)


def forgets_wide_jobs(view):
    return _first_fit_until(view, lambda job: job.need <= 64)


def forgets_long_jobs(view):
    return _first_fit_until(view, lambda job: job.duration < 100)


def preempts_the_very_old(view):
    """A job that has waited 500 ticks runs only if it is alone."""
    young = [job for job in view.jobs if job.waited < 500]
    return young[:1] if young else list(view.jobs[:1])
