"""Deadlock freedom under preemptive priority, for any number of jobs and GPUs.

The three premises are built into the machine: `preemptive_priority` lets a higher job take GPUs
from a lower one, the base `step` grants all of a job's GPUs or none, and priority followed by
arrival is a total order. Jobs that need more than the pool are rejected.

Every live job then fits the pool, so the most urgent one runs in every tick. The work that is
left falls by at least one a tick, and is at most the sum of the durations.
"""

from typing import NamedTuple

from schedproof.proofs import Loop, main, reachable, theorem
from schedspec import Job, Rules, State, Tick, step
from schedspec.policies import preemptive_priority
from schedspec.properties import work_left
from schedspec.runs import (
    History,
    every_job_fits,
    every_job_has_work,
    positive_requests,
    run,
    some_gpus,
)
from schedspec.waiting import circular_wait

REJECTING = Rules(reject_oversized=True)


class Ending(NamedTuple):
    last_arrival: State
    stuck: list[Job]
    ticks: int


def run_to_the_end(gpus: int, history: History) -> Ending:
    """Any submissions and ticks in any order, and then ticks alone until no job is live."""
    state = run(gpus, history, preemptive_priority, rules=REJECTING)
    busy, ticks = state, 0
    while state.jobs:
        state = step(state, Tick(), policy=preemptive_priority, rules=REJECTING)
        ticks += 1
    return Ending(busy, circular_wait(busy), ticks)


# Conclusions.


def ends_within_the_durations(result: Ending) -> bool:
    """All jobs end within the sum of their durations after the last arrival."""
    return result.ticks <= sum(job.duration for job in result.last_arrival.jobs)


def no_circular_wait(result: Ending) -> bool:
    """No set of jobs waits on itself. The history is arbitrary, so this is any reachable state."""
    return len(result.stuck) == 0


# Invariant.


def nothing_is_held_while_waiting(state: State) -> bool:
    return all(job.held == 0 for job in state.jobs)


HISTORY = reachable(every_job_fits, every_job_has_work, nothing_is_held_while_waiting)

# After the last arrival, `work_left` is the ranking function, and it also bounds the ticks.


def each_tick_did_work(busy: State, state: State, ticks: int) -> bool:
    return ticks + work_left(state) <= work_left(busy)


theorem(
    "deadlock-free-priority",
    about=run_to_the_end,
    given=[some_gpus, positive_requests],
    then=[ends_within_the_durations, no_circular_wait],
    loops=[
        HISTORY,
        Loop(
            run_to_the_end, invariants=[*HISTORY.invariants, each_tick_did_work], ranking=work_left
        ),
    ],
    claim="deadlock-free-priority",
)

if __name__ == "__main__":
    main()
