"""EASY with its promise asserted at every decision, so that breaking it violates `no-crash`."""

from schedspec import Job, View
from schedspec.policies import easy


def checked_easy(view: View) -> list[Job]:
    run = easy(view)
    waiting = [job for job in view.jobs if job not in run]
    assert not any(job.running for job in waiting), "a running job was preempted"
    if waiting:
        head, idle = waiting[0], view.gpus - sum(job.need for job in run)
        assert head.need > idle, "the first waiting job would fit"
        assert not _delays(view.gpus, run, head), "a backfilled job delays the first waiting job"
        for job in waiting:
            harmless = job.need <= idle and not _delays(view.gpus, [*run, job], head)
            assert not harmless, "a job could have been backfilled"
    return run


def _delays(gpus: int, run: list[Job], head: Job) -> bool:
    """Whether `head` fits later than it would if no job behind it started in this tick."""
    ahead = [job for job in run if job.running or job.id < head.id]

    def fits(time: int, holders: list[Job]) -> bool:
        return head.need + sum(job.need for job in holders if job.remaining > time) <= gpus

    return any(fits(job.remaining, ahead) and not fits(job.remaining, run) for job in ahead)
