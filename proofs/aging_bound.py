"""Aging bounds every wait, for any number of GPUs.

Write N for the period, P for the gap between the highest and the lowest priority, D for the
longest job and Q for the queue limit. On G GPUs, no one-GPU job waits more than

    (N * P - 1) + (Q - 1) * D // G    ticks, with N * P counted as 1 if it is 0.

Jobs of any need wait no more than the same with G = 1, because the first job that does not fit
blocks the rest.

All waiting jobs age alike, so once a job has waited N * P ticks no newcomer is more urgent. Each
tick that it then waits does G of work if all needs are 1, and some otherwise.
"""

from schedproof.proofs import main, served_in_turn, theorem
from schedspec import State, Submit, Tick
from schedspec.policies.aging import aging
from schedspec.runs import History, positive_sizes, requests_fit, run


def under_aging(
    gpus: int, period: int, gap: int, longest: int, limit: int, history: History
) -> State:
    return run(gpus, history, lambda view: aging(view, period=period), limit)


def patience(period: int, gap: int) -> int:
    return max(period * gap, 1)


def longest_wait(period: int, gap: int, longest: int, limit: int, gpus: int = 1) -> int:
    return patience(period, gap) - 1 + (limit - 1) * longest // gpus


# Premises.


def priorities_within_the_gap(period: int, gap: int, history: History) -> bool:
    return period >= 1 and all(0 <= e.priority <= gap for e in history if isinstance(e, Submit))


def one_gpu_each(history: History) -> bool:
    return all(e.need == 1 for e in history if isinstance(e, Submit))


# Conclusions.


def small_waits_are_bounded(
    gpus: int, period: int, gap: int, longest: int, limit: int, result: State
) -> bool:
    """No job waits more than (period * gap - 1) + (limit - 1) * longest // gpus."""
    return all(job.waited <= longest_wait(period, gap, longest, limit, gpus) for job in result.jobs)


def every_wait_is_bounded(period: int, gap: int, longest: int, limit: int, result: State) -> bool:
    """No job of any need waits more than (period * gap - 1) + (limit - 1) * longest."""
    return all(job.waited <= longest_wait(period, gap, longest, limit) for job in result.jobs)


# Invariants.


def priorities_are_worth_little(period: int, gap: int, state: State) -> bool:
    return all(0 <= job.priority * period <= gap * period for job in state.jobs)


def all_needs_are_one(state: State) -> bool:
    return all(job.need == 1 for job in state.jobs)


# Three urgent jobs hold up the first job for 5 ticks, which is the bound.
SIZES = {"period": 2, "gap": 1, "longest": 2, "limit": 3}
WORST = [Submit(1, 1), Submit(1, 1, 1), Tick(), Submit(1, 2, 1), Submit(1, 2, 1), *[Tick()] * 4]

theorem(
    "aging-single",
    about=under_aging,
    given=[positive_sizes, requests_fit, priorities_within_the_gap, one_gpu_each],
    then=[small_waits_are_bounded],
    loops=[
        served_in_turn(
            patience,
            rate=lambda gpus: gpus,
            invariants=[priorities_are_worth_little, all_needs_are_one],
        )
    ],
    witness={"gpus": 1, **SIZES, "history": WORST},
    claim="aging-single",
)

theorem(
    "aging-any-need",
    about=under_aging,
    given=[positive_sizes, requests_fit, priorities_within_the_gap],
    then=[every_wait_is_bounded],
    loops=[served_in_turn(patience, invariants=[priorities_are_worth_little])],
    witness={"gpus": 1, **SIZES, "history": WORST},
    claim="aging-gang-drain",
)

if __name__ == "__main__":
    main()
