"""Each tick changes a job's record as the rules say. No policy can break this; only the machine."""

from schedspec.moment import Breach, Moment, Monitor
from schedspec.progress import speed_of
from schedspec.properties.setting import Setting
from schedspec.records import Job
from schedspec.rules import Rules


class Miscounted(Breach):
    pass


def bookkeeping(setting: Setting) -> Monitor:
    def observe(moment: Moment, memory: None) -> None:
        for job in moment.state.jobs:
            if not _is_accounted_for(moment, job):
                raise Miscounted("the record of {} does not follow from what it did", job.id)

    return Monitor(Miscounted, observe)


def _is_accounted_for(moment: Moment, job: Job) -> bool:
    rules, holds, works = moment.rules, job.id in moment.holders, job.id in moment.working
    done = speed_of(moment.state, job, rules) if works else 0
    spent = done if job.duration > 0 or rules.admission is not None else 0
    kept = [
        later.running == holds
        and later.stalled == (holds and not works)
        and _has_its_work(job, later, done, spent, loses=not (holds or rules.keeps_work))
        and _has_its_timers(job, later, holds, rules)
        for later in moment.after.jobs
        if later == job
    ]
    stays = spent == 0 or job.remaining > spent
    return works == _can_work(moment, job) and len(kept) == stays and all(kept)


def _can_work(moment: Moment, job: Job) -> bool:
    """It has its GPUs, is set up, and gets the host slots that the jobs before it have left."""
    if job.id not in moment.holders:
        return False
    ahead = moment.holders[: moment.holders.index(job.id)]
    taken = sum(o.slots for o in moment.state.jobs if o.id in ahead and o.id in moment.working)
    return job.setup == 0 and moment.is_in_force(job) and taken + job.slots <= moment.rules.slots


def _has_its_work(job: Job, later: Job, done: int, spent: int, *, loses: bool) -> bool:
    """How much an evicted job loses is the matter of `saved-work`."""
    has_grown = later.need == job.need + job.growth * (job.remaining - later.remaining)
    is_declared = later.estimated_remaining == max(job.estimated_remaining - done, 0)
    is_counted = later.remaining == job.remaining - spent and is_declared
    return has_grown and (is_counted or (loses and job.running))


def _has_its_timers(job: Job, later: Job, holds: bool, rules: Rules) -> bool:
    is_evicted = job.running and not holds
    exiting = rules.eviction_delay + job.grace if is_evicted else job.exiting
    setup = rules.preemption_cost if is_evicted else job.setup
    return (
        not (holds and exiting > 0)
        and later.exiting == max(exiting - 1, 0)
        and later.setup == max(setup - holds, 0)
        and later.start_by == (0 if holds else max(job.start_by - 1, 0))
    )
