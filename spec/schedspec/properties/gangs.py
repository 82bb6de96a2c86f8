"""Failures leave the workers and the scheduler's books in agreement."""

from schedspec.features.leases import covered
from schedspec.moment import Breach, Moment, Monitor
from schedspec.progress import speed_of
from schedspec.properties.setting import Setting, require
from schedspec.records import Job


class TornGang(Breach):
    pass


class Leak(Breach):
    pass


def gang_atomic(setting: Setting) -> Monitor:
    """A job is started on all its GPUs or on none, and no GPU has two jobs."""
    require(setting.rules.leases, "no worker and no scheduler fails")

    def observe(moment: Moment, memory: None) -> None:
        state = moment.state
        for index, node in enumerate(state.nodes):
            here = [hold for hold in state.holds if hold.node == index]
            if sum(hold.gpus for hold in here) > node.gpus:
                here = sorted(here, key=lambda hold: not covered(hold, state.leases))
                words = f"{{}} is put on a GPU of node {index} that {{}} is still on"
                raise TornGang(words, here[0].job, here[-1].job)
        for job in moment.holding:
            own = [h for h in state.holds if h.job == job.id and covered(h, state.leases)]
            started = sum(hold.gpus for hold in own if hold.committed)
            answering = sum(h.gpus for h in own if h.committed and state.nodes[h.node].up)
            # A job that changes its size has a part committed while the rest is being granted.
            pending = [lease for lease in state.leases if not lease.committed]
            is_early = any(hold.committed and covered(hold, pending) for hold in own)
            is_torn = 0 < started < job.need and (not moment.rules.resizes or is_early)
            if is_torn or (job.id in moment.working and answering < job.need):
                raise TornGang("{} runs on only a part of its GPUs", job.id)

    return Monitor(TornGang, observe)


def no_leak(setting: Setting) -> Monitor:
    """While the scheduler is up, each GPU in use has a live owner, and each job its GPUs."""
    require(setting.rules.leases, "no worker and no scheduler fails")

    def observe(moment: Moment, memory: None) -> None:
        state = moment.state
        for job in moment.before.jobs:
            if job not in moment.after.jobs and not any(job == each for each in _ending(moment)):
                raise Leak("{} is lost: it leaves with work to do", job.id)
        if state.crashed:
            return
        owners = [
            job.id for job in state.jobs if job.id in moment.holders or job.exiting or job.held
        ]
        for lease in state.leases:
            if lease.job not in owners:
                raise Leak(f"{{}} is gone from node {lease.node}, but its lease stays", lease.job)
        for hold in state.holds:
            if state.nodes[hold.node].up and not covered(hold, state.leases):
                raise Leak(f"{{}} keeps GPUs of node {hold.node} with no lease", hold.job)
        for job in moment.holding:
            if sum(lease.gpus for lease in state.leases if lease.job == job.id) < job.need:
                raise Leak("{} is lost: it counts as running, but has no GPUs", job.id)

    return Monitor(Leak, observe)


def _ending(moment: Moment) -> list[Job]:
    state, rules = moment.state, moment.rules
    working = [job for job in state.jobs if job.id in moment.working]
    return [job for job in working if 0 < job.remaining <= speed_of(state, job, rules)]
