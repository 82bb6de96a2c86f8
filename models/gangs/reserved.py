"""What a reservation promises, stated without the policy's own arithmetic."""

from schedspec import Breach, Moment, Monitor


class LateStart(Breach):
    """The oldest waiting job starts later than the time first reserved for it."""


def _observe(moment: Moment, due_in: int) -> int:
    """`due_in` counts down to the time first reserved for the oldest waiting job. -1 is none."""
    if len(moment.waiting) == 0:
        return -1
    head = moment.waiting[0]
    if due_in < 0 or any(not job.running and job.id < head.id for job in moment.holding):
        ahead = [job for job in moment.holding if job.running or job.id < head.id]
        room = moment.view.gpus - head.need
        due_in = 0
        while sum(job.need for job in ahead if job.estimated_remaining > due_in) > room:
            due_in += 1
    if due_in == 0:
        raise LateStart("{} does not start at the time that was reserved for it", head.id)
    return due_in - 1


starts_as_reserved = Monitor(LateStart, _observe, -1)
