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


def serves_all_the_overdue(view):
    """Newcomers that run for long enough become overdue in time to keep the pool busy."""
    run = [job for job in view.jobs if job.running]
    free = view.gpus - sum(job.need for job in run)
    waiting = [job for job in view.jobs if not job.running]
    for job in [job for job in waiting if job.waited >= 4] or waiting:
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def backfills_a_tick_too_long(view):
    """Once the pool has a job of 20 ticks, each backfilled job may outlast the last by one."""
    run = [job for job in view.jobs if job.running]
    free = view.gpus - sum(job.need for job in run)
    horizon = None
    for job in view.jobs:
        if job.running:
            continue
        if job.need <= free and (horizon is None or 20 <= job.remaining <= horizon + 1):
            run.append(job)
            free -= job.need
        elif horizon is None:
            horizon = max(other.remaining for other in run)
    return run
