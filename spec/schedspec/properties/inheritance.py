"""A job's urgency reaches every pinned job that it waits for, through any others in between."""

from schedspec.moment import Breach, Moment, Monitor
from schedspec.placement import blocks
from schedspec.properties.setting import Setting, require
from schedspec.records import Job


class NotInherited(Breach):
    pass


def inheritance(setting: Setting) -> Monitor:
    """No job that a waiting job depends on stalls, while a less urgent one has the host slots."""
    has_pins = any(request.pinned and request.slots > 0 for request in setting.requests)
    require(has_pins, "no pinned job needs host slots")
    require(len({request.priority for request in setting.requests}) > 1, "all have one priority")

    def observe(moment: Moment, memory: None) -> None:
        working = [job for job in moment.holding if job.id in moment.working]
        spare = moment.rules.slots - sum(job.slots for job in working)
        for waiter in () if moment.state.crashed else moment.waiting:
            takers = [job for job in working if job.slots > 0 and _must_yield(job, waiter)]
            within_reach = spare + sum(job.slots for job in takers)
            for heir in _depended_on(moment, waiter):
                if _is_ready_but_idle(moment, heir) and spare < heir.slots <= within_reach:
                    words = "{} cannot start until {} ends, which stalls as {} has the host slots"
                    raise NotInherited(words, waiter.id, heir.id, takers[0].id)

    return Monitor(NotInherited, observe)


def _depended_on(moment: Moment, waiter: Job) -> list[Job]:
    """The pinned jobs beside which it can never fit, and those of which they can say the same."""
    gpus, rules = moment.view.gpus, moment.rules
    pinned = [job for job in moment.state.jobs if job.pinned and _gpus(moment, job) > 0]
    chain = [waiter] if waiter.need <= gpus else []
    for _ in pinned:
        needs = [job.need for job in chain if job.id not in moment.holders]
        largest = max(needs, default=0)
        chain += [j for j in pinned if j not in chain and _gpus(moment, j) + largest > gpus]
        # Counting needs misses what is held beyond them, and resources, layouts and kinds.
        if rules.elastic or rules.resources is not None or rules.has_nodes:
            waiting = [job for job in chain if job.id not in moment.holders]
            others = [job for job in pinned if job not in chain]
            chain += [j for j in others if any(blocks(moment.view, [j], each) for each in waiting)]
    return chain[1:]


def _gpus(moment: Moment, job: Job) -> int:
    """Those of this tick, for a job that only starts in it will keep them too."""
    return job.need if job.id in moment.holders else job.held


def _is_ready_but_idle(moment: Moment, job: Job) -> bool:
    is_idle = job.id in moment.holders and job.id not in moment.working
    return is_idle and job.setup == 0 and moment.is_in_force(job)


def _must_yield(job: Job, waiter: Job) -> bool:
    """A pinned job may have inherited the slots itself."""
    return job.tenant == waiter.tenant and job.priority < waiter.priority and not job.pinned
