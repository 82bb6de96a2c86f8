"""Urgent jobs do not wait on less urgent ones. Priorities are compared within a tenant."""

from schedspec.moment import Breach, Moment, Monitor
from schedspec.placement import fits, out_of_reach
from schedspec.properties.setting import Setting, require, yielding, yields
from schedspec.records import Job


class Inversion(Breach):
    pass


def no_inversion(setting: Setting, *, yields_after: int | None = None) -> Monitor:
    classes = {(request.tenant, request.priority) for request in setting.requests}
    require(len(classes) > len({t for t, _ in classes}), "no tenant has jobs of two priorities")

    def observe(moment: Moment, memory: None) -> None:
        if yields(moment, yields_after) or moment.state.crashed:
            return
        for job in moment.passed_over:
            _could_preempt(moment, job)
        for job in moment.begin_to_exit:
            _could_preempt(moment, job)
        for job in moment.nominated if moment.rules.reshapes else ():
            if not fits(moment.view, job, _occupants(moment, job)):
                _could_preempt(moment, job)
        if moment.rules.slots > 0:
            for job in moment.waiting:
                _kept_from_progress(moment, job)
            for job in moment.holding:
                _denied_slots(moment, job)

    return Monitor(Inversion, observe, terms=yielding(yields_after))


def _could_preempt(moment: Moment, job: Job) -> None:
    """Lower jobs that are not pinned have GPUs, and `job` would fit if they were evicted."""
    occupants = _occupants(moment, job)
    lower = [other for other in occupants if _is_below(other, job) and not _is_fixed(other)]
    staying = [other for other in occupants if other not in lower]
    if lower and _has_room(moment, job, staying):
        words = "{} waits on {}, which is less urgent and could be preempted"
        raise Inversion(words, job.id, lower[0].id)


def _kept_from_progress(moment: Moment, job: Job) -> None:
    """`job` cannot start until a pinned lower job ends, whose slots a job between them has."""
    occupants = _occupants(moment, job)
    higher = [other for other in occupants if not _is_below(other, job)]
    stuck = [o for o in occupants if o not in higher and _is_fixed(o) and _lacks_slots(moment, o)]
    if not _has_room(moment, job, higher) or _has_room(moment, job, higher + stuck):
        return
    for low in stuck:
        between = [other for other in _slot_takers(moment, job) if _is_below(low, other)]
        if between and low.slots <= _spare_slots(moment) + sum(o.slots for o in between):
            words = "{} waits on {}, which pins its GPUs and stalls because {} has the host slots"
            raise Inversion(words, job.id, low.id, between[0].id)


def _denied_slots(moment: Moment, job: Job) -> None:
    lower = _slot_takers(moment, job)
    within_reach = _spare_slots(moment) + sum(other.slots for other in lower)
    if lower and _lacks_slots(moment, job) and job.slots <= within_reach:
        words = "{} stalls because {}, which is less urgent, has the host slots"
        raise Inversion(words, job.id, lower[0].id)


def _occupants(moment: Moment, job: Job) -> list[Job]:
    """The others that have GPUs, or are about to."""
    return [
        other
        for other in moment.state.jobs
        if other != job and (other.id in moment.holders or other.nominated or other.held > 0)
    ]


def _has_room(moment: Moment, job: Job, beside: list[Job]) -> bool:
    # A nominated job has no place yet, so only the total counts it, unless `job` keeps off all
    # the nodes that it could use.
    if moment.rules.has_nodes:
        nominated = [other for other in beside if other.nominated]
        if fits(out_of_reach(moment.view, nominated), job, beside):
            return True
    in_all = sum(other.held or other.need for other in beside) + job.need <= moment.view.gpus
    return in_all and fits(moment.view, job, beside)


def _slot_takers(moment: Moment, job: Job) -> list[Job]:
    """The working jobs below `job` that have slots. A pinned one may have inherited them."""
    return [
        other
        for other in moment.holding
        if other.id in moment.working and other.slots > 0
        if _is_below(other, job) and not other.pinned
    ]


def _spare_slots(moment: Moment) -> int:
    return moment.rules.slots - sum(job.slots for job in moment.holding if job.id in moment.working)


def _lacks_slots(moment: Moment, job: Job) -> bool:
    is_stalled = job.id in moment.holders and job.id not in moment.working and job.setup == 0
    return is_stalled and job.slots > _spare_slots(moment) and moment.is_in_force(job)


def _is_below(job: Job, other: Job) -> bool:
    return job.tenant == other.tenant and job.priority < other.priority


def _is_fixed(job: Job) -> bool:
    """A pinned job that only starts in this tick could have been left out."""
    return job.pinned and (job.running or job.held > 0)
