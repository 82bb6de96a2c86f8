"""GPUs are not left idle, and work is not thrown away, for nothing."""

from dataclasses import replace

from schedspec.features.kinds import gang_speed
from schedspec.features.nodes import Layout
from schedspec.features.resources import overdrawn
from schedspec.machine import NeverSpins
from schedspec.moment import Breach, Moment, Monitor
from schedspec.placement import fits, free_gpus, leased, less, out_of_reach, place, speed
from schedspec.properties.setting import Setting, require, yielding, yields
from schedspec.records import Job, State, View


class IdleGpus(Breach):
    pass


class CrampedJob(IdleGpus):
    pass


class SlowGpus(Breach):
    pass


class NeedlessEviction(Breach):
    pass


def work_conserving(setting: Setting, *, yields_after: int | None = None) -> Monitor:
    """No job is passed over that would fit in idle GPUs, other than a nominated job's.

    A nominated job has no place yet. It claims its need of the total, but no node that it could
    never use.

    Nor does an elastic job run below its greatest size while it could use one of them.
    """

    def observe(moment: Moment, memory: None) -> None:
        if yields(moment, yields_after):
            return
        jobs = moment.state.jobs
        in_place = [job for job in jobs if job.id in moment.holders or job.exiting or job.held]
        for job in moment.passed_over:
            is_spare = job.need - job.held <= _unclaimed(moment)
            if (is_spare and fits(moment.view, job, in_place)) or (
                moment.rules.has_nodes and fits(_unwanted(moment), job, in_place)
            ):
                raise IdleGpus("{} waits, though it would fit in the idle GPUs", job.id)
        for job in moment.begin_to_exit:
            if _could_stay(moment, job):
                raise IdleGpus("{} is evicted, though its GPUs are then left idle", job.id)
        for job in moment.nominated if moment.rules.has_nodes else ():
            # While a job exits, the place that was named may be about to come free.
            if fits(moment.view, job, in_place) and not any(each.exiting for each in jobs):
                raise IdleGpus("{} waits, though it would fit in the idle GPUs", job.id)
        for job in moment.holding if moment.rules.elastic else ():
            if job.need + job.extra < job.most and (
                (_unclaimed(moment) > 0 and _could_widen(moment.view, job, in_place))
                or (moment.rules.has_nodes and _could_widen(_unwanted(moment), job, in_place))
            ):
                raise CrampedJob("{} runs below its greatest size, though a GPU is idle", job.id)

    return Monitor(IdleGpus, observe, terms=yielding(yields_after))


def fastest_free(setting: Setting) -> Monitor:
    """No job runs on a slow kind of GPU while it would fit in idle GPUs of a faster one."""
    kinds = setting.rules.gpu_kinds
    require(len(kinds) > 1, "there are no two kinds of GPU")
    speeds = ({*(each.speeds or (kind.speed for kind in kinds))} for each in setting.requests)
    require(any(len(each - {0}) > 1 for each in speeds), "no job runs at two speeds")

    def observe(moment: Moment, memory: None) -> None:
        view = moment.view
        for job in moment.holding:
            now = gang_speed(moment.state, job, moment.rules)
            free = free_gpus(view, [other for other in view.jobs if other != job])
            pairs = zip(view.nodes, free, strict=True)
            faster = [left if speed(view, job, node) > now else 0 for node, left in pairs]
            if len(place(view, replace(job, need=job.need + job.extra), faster)) > 0:
                raise SlowGpus("{} runs on a slow kind of GPU, though a faster one is idle", job.id)

    return Monitor(SlowGpus, observe)


def minimal_eviction(setting: Setting) -> Monitor:
    """No job is evicted that could have stayed beside all the jobs that were chosen."""

    def observe(moment: Moment, memory: None) -> None:
        for job in moment.evicted:
            if _could_stay(moment, job):
                raise NeedlessEviction("{} is evicted, though no job needs its GPUs", job.id)
            if moment.rules.reshapes and _left_for_nothing(moment, job):
                raise NeedlessEviction("{} is evicted, though no job needs its GPUs", job.id)

    return Monitor(NeedlessEviction, observe)


def no_livelock(setting: Setting) -> NeverSpins:
    def evicts(before: State, after: State) -> bool:
        return any(old.running and not new.running for old, new in _survivors(before, after))

    def ends(before: State, after: State) -> bool:
        return len(after.jobs) < len(before.jobs)

    return NeverSpins(churn=evicts, progress=ends)


def idle_while_jobs_wait(before: State, after: State) -> int:
    """The GPUs that answered and did no work in a tick, if some job waited in it."""
    waiting = [job for job in after.jobs if job.stalled or not job.running]
    if len(waiting) == 0:
        return 0
    silent = sum(node.gpus for node in before.nodes if not node.up)
    return before.gpus - silent - sum(job.need for job in before.jobs if job not in waiting)


def _survivors(before: State, after: State) -> list[tuple[Job, Job]]:
    return [(old, new) for old in before.jobs for new in after.jobs if old == new]


def _unclaimed(moment: Moment) -> int:
    """The GPUs that no chosen job needs, now or once the evicted ones have exited."""
    extra = sum(job.extra for job in moment.holding) if moment.rules.elastic else 0
    return (
        moment.view.gpus
        - extra
        - sum(
            job.need if job.id in moment.holders or job.nominated else job.held
            for job in moment.state.jobs
        )
    )


def _unwanted(moment: Moment) -> View:
    """The nodes that no nominated job could use."""
    return out_of_reach(moment.view, moment.nominated)


def _could_stay(moment: Moment, job: Job) -> bool:
    """Whether this evicted job fits where it was, beside all the jobs that were chosen."""
    if moment.rules.has_nodes and _leaves_unwanted_gpus(moment, job):
        return not _overdraws(moment, job)
    is_spare = job.need - job.held <= _unclaimed(moment)
    return is_spare and not (_makes_way_on_its_nodes(moment, job) or _overdraws(moment, job))


def _leaves_unwanted_gpus(moment: Moment, job: Job) -> bool:
    """The GPUs that it had still meet its need, nobody has them, and no nominated job could."""
    view = _unwanted(moment)
    had = leased(view, job, moment.before.leases)
    free = free_gpus(view, [other for other in view.jobs if other != job])
    return sum(had) >= job.need and min(less(free, had)) >= 0


def _could_widen(view: View, job: Job, in_place: list[Job]) -> bool:
    free = free_gpus(view, in_place)
    if job.layout is Layout.ONE_NODE:
        pairs = zip(free, leased(view, job, view.leases), strict=True)
        free = [left if own > 0 else 0 for left, own in pairs]
    return len(place(view, replace(job, need=1), free)) > 0


def _overdraws(moment: Moment, job: Job) -> bool:
    """Whether it lacks another resource beside the jobs that were chosen."""
    if moment.rules.resources is None:
        return False
    chosen = [each for each in moment.state.jobs if each.id in moment.holders or each.nominated]
    return overdrawn(moment.view, [*chosen, job]) >= 0


def _makes_way_on_its_nodes(moment: Moment, job: Job) -> bool:
    if not moment.rules.has_nodes:
        return False
    view = moment.view
    had = leased(view, job, moment.before.leases)
    if moment.rules.elastic:
        had = _shrunk(job, had, free_gpus(view, moment.holding))
    if any(gpus > 0 and not node.up for gpus, node in zip(had, view.nodes, strict=True)):
        return True
    if _newcomers_fit_beside(moment, had):
        return False
    # A nominated job has no place yet, so it is given the benefit of any that it could take.
    could_use = any(other.nominated and fits(view, other, moment.holding) for other in view.jobs)
    return could_use or min(less(free_gpus(view, moment.holding), had)) < 0


def _left_for_nothing(moment: Moment, job: Job) -> bool:
    """It alone was sent where there is no room, and enough of what it had is still free."""
    view = moment.view
    if not job.nominated or any(other.nominated and other != job for other in view.jobs):
        return False
    free = free_gpus(view, [other for other in view.jobs if other != job])
    pairs = zip(leased(view, job, moment.before.leases), free, strict=True)
    return sum(min(own, left) for own, left in pairs) >= job.need


def _shrunk(job: Job, had: list[int], free: list[int]) -> list[int]:
    """Just its need of what it had, and of what is still free of that if it is enough."""
    spare = [min(own, left) for own, left in zip(had, free, strict=True)]
    pick = spare if sum(spare) >= job.need else had
    return [max(min(gpus, job.need - sum(pick[:node])), 0) for node, gpus in enumerate(pick)]


def _newcomers_fit_beside(moment: Moment, kept: list[int]) -> bool:
    """Whether the chosen jobs that did not run before all find a place without the `kept` GPUs."""
    view = moment.view
    free = less(free_gpus(view, [job for job in moment.holding if job.running]), kept)
    chosen = [job for job in view.jobs if job.nominated or job.id in moment.holders]
    for job in sorted(chosen, key=lambda job: (job.layout is Layout.ANYWHERE, -job.need)):
        if job.id in moment.holders and job.running:
            continue
        taken = place(view, job, free)
        if len(taken) == 0:
            return False
        free = less(free, taken)
    return True
