"""Each job is on GPUs that are there, that are its own and that suit it."""

from schedspec.features.nodes import Layout
from schedspec.moment import Breach, Moment, Monitor
from schedspec.placement import speed
from schedspec.properties.setting import Setting, require
from schedspec.records import Job


class Misplaced(Breach):
    pass


def well_placed(setting: Setting) -> Monitor:
    require(setting.rules.nominates, "every chosen job starts; set nodes or eviction_delay")

    def observe(moment: Moment, memory: None) -> None:
        for job in moment.state.jobs:
            if not _is_well_placed(moment, job):
                raise Misplaced("{} is not on the GPUs that it should have", job.id)

    return Monitor(Misplaced, observe)


def _is_well_placed(moment: Moment, job: Job) -> bool:
    state, due = moment.state, _due(moment, job)
    fits = sum(_due(moment, other) for other in state.jobs) <= state.gpus
    if not moment.rules.has_nodes or state.crashed:
        return fits
    own = [lease for lease in state.leases if lease.job == job.id]
    has = sum(lease.gpus for lease in own)
    if job.layout is Layout.WHOLE_NODES:
        is_whole = all(lease.gpus == state.nodes[lease.node].gpus for lease in own)
        is_laid_out = is_whole and due <= has and all(has - own[-1].gpus < due for _ in own)
    else:
        is_laid_out = has == due and (job.layout is Layout.ANYWHERE or len(own) <= 1)
    return fits and is_laid_out and all(_can_host(moment, lease.node, job) for lease in own)


def _due(moment: Moment, job: Job) -> int:
    return job.need + job.extra if job.id in moment.holders or job.exiting > 0 else job.held


def _can_host(moment: Moment, index: int, job: Job) -> bool:
    """The node has room for all its leases, suits the job, and has not been silent too long."""
    node, leases = moment.state.nodes[index], moment.rules.leases
    leased = sum(lease.gpus for lease in moment.state.leases if lease.node == index)
    has_lapsed = leases is not None and node.silent >= leases.ticks
    return leased <= node.gpus and speed(moment.view, job, node) > 0 and not has_lapsed
