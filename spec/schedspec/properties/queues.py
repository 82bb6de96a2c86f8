"""Admission keeps each queue within its limit."""

from schedspec.machine import Always
from schedspec.properties.setting import Setting, require
from schedspec.records import State


def queue_limit(setting: Setting) -> Always:
    """No arrival takes a queue past its limit. Jobs that are evicted later may."""
    queues = setting.rules.admission.queues if setting.rules.admission else ()
    arriving = {request.priority for request in setting.requests}
    limits = tuple(
        (queue.priority, queue.limit)
        for queue in queues
        if queue.limit is not None and queue.priority in arriving
    )
    require(limits, "no job's queue has a limit")
    if setting.rules.leases is not None:
        raise ValueError("queue-limit cannot tell an arrival from a job that a failure put back")

    def is_within_limits(state: State) -> bool:
        for priority, limit in limits:
            waiting = [job for job in state.jobs if job.priority == priority and not job.running]
            if len(waiting) > limit and any(job.age == 0 for job in waiting):
                return False
        return True

    return Always(is_within_limits)
