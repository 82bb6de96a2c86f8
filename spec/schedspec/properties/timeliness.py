"""Jobs start and end on time."""

from collections.abc import Mapping
from functools import partial

from schedspec.features.growth import first_need
from schedspec.moment import Breach, Moment, Monitor
from schedspec.properties.setting import Setting, require
from schedspec.words import counted


class WaitedTooLong(Breach):
    pass


class MissedDeadline(Breach):
    pass


class BrokenPromise(Breach):
    pass


def bounded_wait(setting: Setting, *, ticks: int | Mapping[int, int]) -> Monitor:
    """No job waits more than `ticks` in all. A mapping goes by the class that a job arrived in."""
    concerns, job_class = setting.concerns, setting.job_class
    classes = sorted({job_class(request) for request in setting.requests if concerns(request)})
    bounds = tuple((c, ticks) for c in classes) if isinstance(ticks, int) else tuple(ticks.items())
    for named, _ in bounds:
        require(named in classes, f"no job has the {setting.by} {named}")
    require(bounds, "no class has a bound")
    if setting.rules.growth and setting.by == "need":
        job_class = partial(first_need, rules=setting.rules)

    def observe(moment: Moment, memory: None) -> None:
        for job in moment.after.jobs:
            if concerns(job):
                for named, bound in bounds:
                    if (isinstance(ticks, int) or job_class(job) == named) and job.waited > bound:
                        raise WaitedTooLong(f"{{}} waits longer than its bound of {bound}", job.id)

    if isinstance(ticks, int):
        return Monitor(WaitedTooLong, observe, terms=f"within {counted(ticks, 'tick')}")
    terms = " and ".join(f"{bound} for {setting.by} {named}" for named, bound in bounds)
    return Monitor(WaitedTooLong, observe, terms=f"within {terms}")


def deadlines(setting: Setting) -> Monitor:
    """Every admitted job that names a deadline has ended by then."""
    concerns = setting.concerns
    require(any(r.deadline > 0 for r in setting.requests if concerns(r)), "no job has a deadline")

    def observe(moment: Moment, memory: None) -> None:
        for job in moment.after.jobs:
            if concerns(job) and 0 < job.deadline <= job.age:
                raise MissedDeadline(f"{{}} misses its deadline of {job.deadline}", job.id)

    return Monitor(MissedDeadline, observe)


def keeps_promise(setting: Setting) -> Monitor:
    """Every job that was admitted with a promised wait starts within it."""
    queues = setting.rules.admission.queues if setting.rules.admission else ()
    promised = [queue.priority for queue in queues if queue.promise is not None]
    require(any(r.priority in promised for r in setting.requests), "no job is promised a wait")

    def observe(moment: Moment, memory: None) -> None:
        for job in moment.waiting:
            if job.start_by == 1:
                raise BrokenPromise(
                    "{} does not start within the wait that it was promised", job.id
                )

    return Monitor(BrokenPromise, observe)
