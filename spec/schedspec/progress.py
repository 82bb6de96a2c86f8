"""The second half of a tick: time passes, jobs work or wait, and those that are done leave."""

from dataclasses import replace

from schedspec.leases import is_in_force, revoke
from schedspec.records import Job, State
from schedspec.rules import Decisions, Preemption, Rules


def able_to_work(state: State, holders: list[int], rules: Rules) -> list[int]:
    """The holders that make progress. Host slots go to them in the policy's order."""
    if not rules.can_stall:
        return holders
    if rules.slots == 0:
        ready = [job.id for job in state.jobs if _is_ready(state, job, rules)]
        return [holder for holder in holders if holder in ready]
    working: list[int] = []
    slots = rules.slots
    for holder in holders:
        for job in state.jobs:
            is_next = job.id == holder and job.id not in working
            if is_next and _is_ready(state, job, rules) and job.slots <= slots:
                slots -= job.slots
                working.append(job.id)
    return working


def _is_ready(state: State, job: Job, rules: Rules) -> bool:
    is_set_up = rules.preemption_cost == 0 or job.setup <= 0
    return is_set_up and (rules.leases is None or is_in_force(state, job.id))


def elapse(
    state: State, holders: list[int], working: list[int], rules: Rules, ticks: int = 1
) -> State:
    """Several `ticks` equal as many single ones, if no decision falls due and no timer ends."""
    jobs = [later(job, holders, working, rules, ticks) for job in state.jobs]
    after = replace(state, jobs=tuple(job for job in jobs if job.remaining > 0))
    done = [job.id for job in jobs if job.remaining <= 0]
    if rules.eviction_delay > 0:
        done += [job.id for job in state.jobs if 0 < job.exiting <= ticks]
    after = _hear_workers(revoke(after, done, rules), rules, ticks)
    if rules.decisions is Decisions.TICKS:
        return after
    countdown = max(state.wake_in - ticks, 0) if state.wake_in >= 0 else -1
    return replace(after, wake_in=0 if len(done) > 0 else countdown)


def later(job: Job, holders: list[int], working: list[int], rules: Rules, ticks: int) -> Job:
    if job.id in working:
        return work(job, ticks)
    return wait(job, rules.can_stall and job.id in holders, rules, ticks)


def work(job: Job, ticks: int = 1) -> Job:
    return replace(
        job,
        remaining=job.remaining - ticks,
        estimated_remaining=max(job.estimated_remaining - ticks, 0),
        age=job.age + ticks,
        running=True,
        stalled=False,
        start_by=0,
    )


def wait(job: Job, on_gpus: bool, rules: Rules, ticks: int = 1) -> Job:
    if on_gpus:
        job = replace(job, setup=max(job.setup - ticks, 0), start_by=0)
    else:
        job = preempted(job, rules)
    if rules.eviction_delay > 0:
        job = replace(job, exiting=max(job.exiting - ticks, 0))
    if rules.admission is not None:
        job = replace(job, start_by=max(job.start_by - ticks, 0))
    return replace(
        job, waited=job.waited + ticks, age=job.age + ticks, running=on_gpus, stalled=on_gpus
    )


def preempted(job: Job, rules: Rules) -> Job:
    """What is left of a job's work when it loses its GPUs, if it was running."""
    if rules.preemption_cost > 0 and job.running:
        job = replace(job, setup=rules.preemption_cost)
    if rules.preemption is Preemption.RESTART and job.running:
        return replace(job, remaining=job.duration, estimated_remaining=job.estimate)
    if rules.preemption is Preemption.CHECKPOINT and job.running:
        done = job.duration - job.remaining
        saved = done - done % rules.checkpoint_every
        left = max(job.estimate - saved, 0)
        return replace(job, remaining=job.duration - saved, estimated_remaining=left)
    return job


def _hear_workers(state: State, rules: Rules, ticks: int) -> State:
    if rules.leases is None:
        return state
    limit = rules.leases.ticks
    nodes = tuple(
        node if node.up else replace(node, silent=min(node.silent + ticks, limit))
        for node in state.nodes
    )
    return replace(state, nodes=nodes)
