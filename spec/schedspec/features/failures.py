"""Workers that fall silent, a scheduler that dies, and how each is put right."""

from dataclasses import replace

from schedspec.events import Crash, Fail, Failure, Return
from schedspec.features.leases import Leases, covered, is_healthy, release, revoke
from schedspec.features.preemption import preempted
from schedspec.features.shares import with_share
from schedspec.records import State
from schedspec.rules import Rules


def disturb(state: State, event: Failure, rules: Rules) -> State:
    if rules.leases is None:
        raise ValueError("workers and the scheduler can fail only under rules with leases")
    state = replace(state, wake_in=0, calm=0)
    if isinstance(event, Fail):
        return _with_node(state, event.node, up=False)
    if isinstance(event, Return):
        return _fence(_with_node(state, event.node, up=True), event.node, rules.leases)
    if isinstance(event, Crash):
        on_disk = tuple(lease for lease in state.leases if lease.committed)
        return replace(state, crashed=True, leases=on_disk)
    return _reconcile(replace(state, crashed=False), rules)


def expire(state: State, rules: Rules) -> State:
    """A lease that a silent worker has not renewed ends, and with it those of a rigid gang."""
    if rules.leases is None or state.crashed:
        return state
    limit = rules.leases.ticks
    lapsed = [lease for lease in state.leases if state.nodes[lease.node].silent >= limit]
    expired = [lease.job for lease in lapsed]
    if rules.resizes:
        return _make_do(release(state, lapsed, rules), expired, rules)
    return _requeue(revoke(state, expired, rules), expired, rules)


def silence_timer(state: State, rules: Rules, ticks: int) -> State:
    if rules.leases is None:
        return state
    limit = rules.leases.ticks
    nodes = tuple(
        node if node.up else replace(node, silent=min(node.silent + ticks, limit))
        for node in state.nodes
    )
    calm = min(state.calm + ticks, rules.calm) if rules.calm > 0 and is_healthy(state) else 0
    return replace(state, nodes=nodes, calm=calm)


def _make_do(state: State, cut: list[int], rules: Rules) -> State:
    """A gang that has lost a part runs on if the rest meets its need. Otherwise it waits."""
    left = [sum(each.gpus for each in state.leases if each.job == job.id) for job in state.jobs]
    pairs = list(zip(state.jobs, left, strict=True))
    short = [job.id for job, gpus in pairs if job.id in cut and gpus < job.need]
    jobs = tuple(with_share(job, gpus, rules) if job.id in cut else job for job, gpus in pairs)
    state = replace(state, jobs=jobs, wake_in=0 if len(cut) > 0 else state.wake_in)
    return _requeue(state if rules.partial_grants else revoke(state, short, rules), short, rules)


def _fence(state: State, node: int, leases: Leases) -> State:
    """A worker that returns stops every job whose lease ended while it was away."""
    if not leases.fencing:
        return state
    holds = [hold for hold in state.holds if hold.node != node or covered(hold, state.leases)]
    return replace(state, holds=tuple(holds))


def _reconcile(state: State, rules: Rules) -> State:
    """The books forget jobs that ended, and grants that were cut short are undone."""
    if rules.leases is None or not rules.leases.reconcile:
        return state
    holders = [job.id for job in state.jobs if job.running or job.exiting > 0]
    leases = tuple(lease for lease in state.leases if lease.job in holders)
    holds = tuple(h for h in state.holds if covered(h, leases) or not state.nodes[h.node].up)
    cut_short = [job for job in holders if not any(lease.job == job for lease in leases)]
    return _requeue(replace(state, leases=leases, holds=holds), cut_short, rules)


def _requeue(state: State, ids: list[int], rules: Rules) -> State:
    jobs = tuple(
        replace(preempted(job, rules), running=False, stalled=False, exiting=0)
        if job.id in ids
        else job
        for job in state.jobs
    )
    return replace(state, jobs=jobs, wake_in=0 if len(ids) > 0 else state.wake_in)


def _with_node(state: State, index: int, *, up: bool) -> State:
    nodes = list(state.nodes)
    nodes[index] = replace(nodes[index], up=up, silent=0)
    return replace(state, nodes=tuple(nodes))
