"""The second half of a tick: time passes, jobs work or wait, and those that are done leave."""

from dataclasses import replace

from schedspec.features.admission import promise_timer
from schedspec.features.eviction import exit_timer, exited
from schedspec.features.failures import silence_timer
from schedspec.features.growth import grown
from schedspec.features.kinds import gang_speed
from schedspec.features.leases import is_in_force, revoke
from schedspec.features.open_ended import counts_down, is_done, next_round
from schedspec.features.preemption import is_set_up, preempted, setup_timer
from schedspec.features.shares import speedup
from schedspec.features.wake_ups import wake_timer
from schedspec.records import Job, State
from schedspec.rules import Rules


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
    return is_set_up(job, rules) and (rules.leases is None or is_in_force(state, job.id))


def elapse(
    state: State, holders: list[int], working: list[int], rules: Rules, ticks: int = 1
) -> State:
    """Several `ticks` equal as many single ones, if no decision falls due and no timer ends."""
    jobs = [later(state, job, holders, working, rules, ticks) for job in state.jobs]
    after = replace(state, jobs=tuple(job for job in jobs if not is_done(job, rules)))
    freed = [job.id for job in jobs if is_done(job, rules)]
    if rules.eviction_delay > 0:
        freed += exited(state, ticks)
    after = silence_timer(revoke(after, freed, rules), rules, ticks)
    return wake_timer(next_round(state, after, rules), freed, rules, ticks)


def later(
    state: State, job: Job, holders: list[int], working: list[int], rules: Rules, ticks: int
) -> Job:
    if job.id in working:
        return work(job, speed_of(state, job, rules), rules, ticks)
    return wait(job, rules.can_stall and job.id in holders, rules, ticks)


def speed_of(state: State, job: Job, rules: Rules) -> int:
    """The units of work that a job does in a tick, on the GPUs that it has."""
    return speedup(job, rules) * gang_speed(state, job, rules)


def work(job: Job, speed: int, rules: Rules, ticks: int = 1) -> Job:
    done = speed * ticks if rules.has_speeds else ticks
    after = replace(
        job,
        remaining=job.remaining - done if counts_down(job, rules) else job.remaining,
        estimated_remaining=max(job.estimated_remaining - done, 0),
        age=job.age + ticks,
        running=True,
        stalled=False,
        start_by=0,
    )
    return grown(job, after, rules)


def wait(job: Job, on_gpus: bool, rules: Rules, ticks: int = 1) -> Job:
    job = replace(setup_timer(job, ticks), start_by=0) if on_gpus else preempted(job, rules)
    job = promise_timer(exit_timer(job, rules, ticks), rules, ticks)
    return replace(
        job, waited=job.waited + ticks, age=job.age + ticks, running=on_gpus, stalled=on_gpus
    )
