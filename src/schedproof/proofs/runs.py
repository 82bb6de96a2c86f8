"""Ready-made arguments for the loop of `schedspec.runs.run`. Each is proved again where it is used.

The bound on waiting. A job that waits is *overdue* once it has waited `patience` ticks. Another is
*behind* it if that one waits too, came later, and has waited `patience` ticks less. All others are
*ahead*, and have at most (limit - 1) * longest of work. Whatever arrives from then on is behind.
If no job overtakes from behind, each tick that the job waits does `rate` of work on jobs ahead.
So `rate` times its lateness, plus the work ahead, never rises.
"""

from collections.abc import Callable, Sequence

from schedproof.kernel.theorems.statement import Loop, Predicate
from schedspec import Job, State, runs
from schedspec.properties import work_left
from schedspec.runs import stayed


def reachable(*invariants: Predicate, lemmas: Sequence[Predicate] = ()) -> Loop:
    """What is true of every run, whatever its premises, and then `invariants`."""
    always: list[Predicate] = [runs.the_pool_is_whole, runs.ids_follow_arrival]
    return Loop(runs.run, invariants=[*always, *invariants], lemmas=lemmas)


def served_in_turn(
    patience: int | Callable[..., int],
    *,
    rate: int | Callable[..., int] = 1,
    invariants: Sequence[Predicate] = (),
    lemmas: Sequence[Predicate] = (),
) -> Loop:
    """Shows that no job waits more than max(patience, 1) - 1 + (limit - 1) * longest // rate."""
    standard: list[Predicate] = [runs.running_jobs_fit, runs.every_job_fits, runs.within_the_limits]
    return Loop(
        runs.run,
        where={"patience": patience, "rate": rate},
        lemmas=[
            *lemmas,
            a_full_queue_holds_most,
            others_have_little_work,
            waiting_means_work,
            work_ahead_is_others_work,
            nothing_overtakes_the_overdue,
            only_work_ahead_is_done,
        ],
        invariants=[
            *reachable(*standard, *invariants).invariants,
            the_overdue_are_on_time,
            nobody_is_late,
        ],
    )


def _lateness(job: Job, patience: int) -> int:
    return job.waited - (max(patience, 1) - 1)


def _is_overdue(job: Job, patience: int) -> bool:
    return not job.running and _lateness(job, patience) > 0


def _is_behind(other: Job, job: Job, patience: int) -> bool:
    return not other.running and other.id > job.id and other.waited <= job.waited - patience


def _work_ahead(state: State, job: Job, patience: int) -> int:
    ahead = (x for x in state.jobs if x.id != job.id and not _is_behind(x, job, patience))
    return sum(other.remaining for other in ahead)


# One step: lemmas.


def a_full_queue_holds_most(longest: int, limit: int, old_state: State) -> bool:
    return len(old_state.jobs) * longest <= limit * longest and longest <= limit * longest


def others_have_little_work(longest: int, limit: int, old_state: State) -> bool:
    slack = sum(longest - job.remaining for job in old_state.jobs)
    return all(
        slack >= longest - job.remaining
        and work_left(old_state) - job.remaining <= (limit - 1) * longest
        for job in old_state.jobs
    )


def waiting_means_work(rate: int, old_state: State, state: State) -> bool:
    done = work_left(old_state) - work_left(state)
    return all(done >= rate for old, new in stayed(old_state, state) if new.waited > old.waited)


def work_ahead_is_others_work(patience: int, state: State) -> bool:
    return all(
        0 <= _work_ahead(state, job, patience) <= work_left(state) - job.remaining
        for job in state.jobs
    )


def nothing_overtakes_the_overdue(patience: int, old_state: State, state: State) -> bool:
    return all(
        any(later.id == other.id and not later.running for later in state.jobs)
        for old, new in stayed(old_state, state)
        if _is_overdue(old, patience) and new.waited > old.waited
        for other in old_state.jobs
        if _is_behind(other, old, patience)
    )


def only_work_ahead_is_done(patience: int, old_state: State, state: State) -> bool:
    done = work_left(old_state) - work_left(state)
    return all(
        _work_ahead(old_state, old, patience) - _work_ahead(state, new, patience) >= done
        for old, new in stayed(old_state, state)
        if _is_overdue(old, patience) and new.waited > old.waited
    )


# Any run: invariants.


def the_overdue_are_on_time(
    patience: int, rate: int, longest: int, limit: int, state: State
) -> bool:
    return all(
        rate * _lateness(job, patience) + _work_ahead(state, job, patience) <= (limit - 1) * longest
        for job in state.jobs
        if _is_overdue(job, patience)
    )


def nobody_is_late(patience: int, rate: int, longest: int, limit: int, state: State) -> bool:
    late = (_lateness(job, patience) for job in state.jobs)
    return all(rate * ticks <= (limit - 1) * longest for ticks in late if ticks > 0)
