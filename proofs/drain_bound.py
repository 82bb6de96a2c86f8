"""The drain bounds every wait, for any number of GPUs and any needs and priorities.

Write T for the threshold, D for the longest job and Q for the queue limit. Then no job, large or
small, waits more than

    (T - 1) + (Q - 1) * D    ticks, with T counted as 1 if it is less,

because nothing that arrives after a job has waited T ticks starts before it.
"""

from schedproof.proofs import main, served_in_turn, theorem
from schedspec import State, Submit, Tick
from schedspec.policies.drain import drain
from schedspec.runs import History, positive_sizes, requests_fit, run


def under_drain(gpus: int, threshold: int, longest: int, limit: int, history: History) -> State:
    return run(gpus, history, lambda view: drain(view, threshold=threshold), limit)


def longest_wait(threshold: int, longest: int, limit: int) -> int:
    return max(threshold, 1) - 1 + (limit - 1) * longest


def every_wait_is_bounded(threshold: int, longest: int, limit: int, result: State) -> bool:
    """No job of any need or priority waits more than (threshold - 1) + (limit - 1) * longest."""
    return all(job.waited <= longest_wait(threshold, longest, limit) for job in result.jobs)


# Two urgent small jobs and a large one hold up the second large job for 5 ticks: the bound.
WORST = [Submit(8, 2), Submit(8, 1), Submit(1, 1, 1), Tick(), Submit(1, 2, 1), *[Tick()] * 4]

theorem(
    "gang-drain",
    about=under_drain,
    given=[positive_sizes, requests_fit],
    then=[every_wait_is_bounded],
    loops=[served_in_turn(patience=lambda threshold: threshold)],
    witness={"gpus": 8, "threshold": 2, "longest": 2, "limit": 3, "history": WORST},
    claim="gang-drain",
)

if __name__ == "__main__":
    main()
