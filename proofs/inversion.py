"""Preemptive priority never inverts, for any number of jobs and GPUs and any priorities.

Every job can be evicted at once, so each tick hands out the whole pool afresh, most urgent job
first. When a job's turn comes, only jobs at least as urgent have GPUs. If it does not fit beside
them then, it would not fit if all less urgent jobs were evicted.
"""

from typing import NamedTuple

from _packing import free_is_what_is_left, skipped_for_betters

from schedproof.proofs import Loop, main, reachable, theorem
from schedspec import Job, Rules, Submit, Tick
from schedspec.policies import preemptive_priority
from schedspec.policies._packing import whatever_fits
from schedspec.runs import History, run, some_gpus
from schedspec.transition import schedule


class Outcome(NamedTuple):
    holding: list[Job]
    waiting: list[Job]


def next_tick(gpus: int, history: History) -> Outcome:
    """Any submissions and ticks in any order, and then the half of a tick that hands out GPUs."""
    state, holders = schedule(run(gpus, history, preemptive_priority), preemptive_priority, Rules())
    return Outcome(
        holding=[job for job in state.jobs if job.id in holders],
        waiting=[job for job in state.jobs if job.id not in holders],
    )


def positive_needs(history: History) -> bool:
    return all(event.need >= 1 for event in history if isinstance(event, Submit))


def no_inversion(gpus: int, result: Outcome) -> bool:
    """No waiting job would fit if all less urgent jobs were evicted."""
    return all(
        job.need + sum(x.need for x in result.holding if x.priority >= job.priority) > gpus
        for job in result.waiting
    )


theorem(
    "inversion-preemptive",
    about=next_tick,
    given=[some_gpus, positive_needs],
    then=[no_inversion],
    loops=[
        reachable(lambda state: all(job.need >= 1 for job in state.jobs)),
        Loop(
            whatever_fits,
            invariants=[free_is_what_is_left, skipped_for_betters(lambda job: job.priority)],
        ),
    ],
    witness={"gpus": 4, "history": [Submit(4, 2), Tick(), Submit(3, 1, 2), Submit(2, 1, 1)]},
    claim="inversion-preemptive",
)

if __name__ == "__main__":
    main()
