"""How far the machine can be taken in one stride, and which jobs it need not be shown."""

from schedspec.features.wake_ups import Decisions
from schedspec.progress import speed_of
from schedspec.records import Job, State
from schedspec.rules import Rules

FOR_EVER = 1 << 62


def first_end(planned: State, working: list[int], rules: Rules) -> int:
    """Ticks until a job is done."""
    ticks = FOR_EVER
    for job in planned.jobs:
        if job.id in working:
            speed = speed_of(planned, job, rules)
            ticks = min(ticks, -(-job.remaining // speed) if rules.has_speeds else job.remaining)
            if rules.growth and job.growth > 0:
                ticks = 1
    return ticks


def first_timer(planned: State, holders: list[int], rules: Rules, just_decided: bool) -> int:
    """Ticks until a timer ends or a decision is due."""
    if rules.decisions is Decisions.TICKS:
        return 1
    if rules.leases is not None and not all(lease.committed for lease in planned.leases):
        return 1
    ticks = planned.wake_in if planned.wake_in > 0 else FOR_EVER
    for job in planned.jobs if _has_timers(rules) else ():
        if rules.preemption_cost > 0 and job.setup > 0 and job.id in holders:
            ticks = min(ticks, job.setup)
        if rules.eviction_delay > 0 and job.exiting > 0:
            ticks = min(ticks, job.exiting)
        # In the next tick it tries again, in another order and wherever there is room.
        if rules.nominates and just_decided and job.nominated:
            ticks = 1
    return ticks


def may_leave(job: Job, rules: Rules, ticks: int) -> bool:
    """Whether it could give up GPUs within the ticks. Only such jobs bear on the whole state."""
    if rules.has_speeds or rules.growth:
        return True
    return job.remaining <= ticks or (rules.eviction_delay > 0 and job.exiting > 0)


def is_active(job: Job, rules: Rules) -> bool:
    return (
        job.running
        or (rules.nominates and job.nominated)
        or (rules.partial_grants and job.held > 0)
        or (rules.eviction_delay > 0 and job.exiting > 0)
    )


def is_always_due(rules: Rules) -> bool:
    """Whether every stride ends in a decision."""
    return rules.decisions is Decisions.TICKS or not (
        _has_timers(rules) or rules.rejects or rules.growth
    )


def can_hold_back(rules: Rules) -> bool:
    """Whether a job that the policy names may fail to work."""
    return rules.can_stall or rules.resizes or rules.has_speeds or rules.nominates


def _has_timers(rules: Rules) -> bool:
    return rules.preemption_cost > 0 or rules.nominates
