"""Any run of the scheduler as one function call, for theorems: its premises and its invariants.

Predicates get their values by name, so a theorem that uses these calls its parameters `gpus`,
`history`, `limit` (the most jobs that are live at once) and `longest` (the longest duration).
"""

from collections.abc import Iterator
from typing import TypeAlias

from schedspec.events import Submit, Tick
from schedspec.records import Job, Policy, State
from schedspec.rules import PLAIN, Rules
from schedspec.transition import initial_state, step

History: TypeAlias = list[Submit | Tick]


def run(
    gpus: int, history: History, policy: Policy, limit: int | None = None, rules: Rules = PLAIN
) -> State:
    """Any submissions and ticks in any order. A submission to a full queue is turned away."""
    state = initial_state(gpus, policy=policy, rules=rules)
    for event in history:
        if limit is None or isinstance(event, Tick) or len(state.jobs) < limit:
            state = step(state, event, policy=policy, rules=rules)
    return state


def stayed(old_state: State, state: State) -> Iterator[tuple[Job, Job]]:
    """Each job that is live before and after a step, as it was and as it is."""
    return ((old, new) for old in old_state.jobs for new in state.jobs if new.id == old.id)


# Premises.


def some_gpus(gpus: int) -> bool:
    return gpus >= 1


def positive_sizes(gpus: int, longest: int, limit: int) -> bool:
    return gpus >= 1 and longest >= 1 and limit >= 1


def positive_requests(history: History) -> bool:
    """A need may be larger than the pool, and a priority is any integer."""
    return all(e.need >= 1 and e.duration >= 1 for e in history if isinstance(e, Submit))


def requests_fit(gpus: int, longest: int, history: History) -> bool:
    return all(
        1 <= e.need <= gpus and 1 <= e.duration <= longest for e in history if isinstance(e, Submit)
    )


# Invariants.


def the_pool_is_whole(gpus: int, state: State) -> bool:
    return state.gpus == gpus


def ids_follow_arrival(state: State) -> bool:
    jobs = list(enumerate(state.jobs))
    in_order = all(a.id < b.id for i, a in jobs for k, b in jobs if i < k)
    return in_order and all(job.id < state.next_id for job in state.jobs)


def running_jobs_fit(gpus: int, state: State) -> bool:
    return sum(job.need for job in state.jobs if job.running) <= gpus


def every_job_fits(gpus: int, state: State) -> bool:
    return all(1 <= job.need <= gpus for job in state.jobs)


def every_job_has_work(state: State) -> bool:
    return all(1 <= job.remaining <= job.duration for job in state.jobs)


def within_the_limits(longest: int, limit: int, state: State) -> bool:
    return len(state.jobs) <= limit and all(1 <= job.remaining <= longest for job in state.jobs)
