"""Priority inheritance bounds the wait of urgent jobs, however many medium jobs arrive.

Fix a `level` of priority, and call a job *critical* if it is at least that urgent or pins its GPUs.
The job that `pinned_priority` puts first is pinned or is the most urgent, and it gets its host
slots. So each tick that an urgent job waits does critical work, and it waits no longer than the
critical work that it finds on arrival plus what arrives from then on. Without inheritance, medium
jobs can take the slots for ever.

The theorem starts from any sound queue. It also shows that queues stay sound, and the empty one is,
so that covers every reachable state.
"""

from _inheritance import PINNED_PRIORITY

from schedproof.proofs import Loop, main, theorem
from schedspec import Job, Rules, State, Submit, Tick, step
from schedspec.policies import pinned_priority
from schedspec.progress import able_to_work
from schedspec.runs import (
    History,
    every_job_fits,
    ids_follow_arrival,
    running_jobs_fit,
    stayed,
    the_pool_is_whole,
)


def under_inheritance(
    gpus: int, host_slots: int, level: int, queue: tuple[Job, ...], next_id: int, history: History
) -> State:
    state, rules = State(gpus, queue, next_id), Rules(pinning=True, slots=host_slots)
    for event in history:
        state = step(state, event, policy=pinned_priority, rules=rules)
    return state


def live_work(jobs: tuple[Job, ...], level: int) -> int:
    return sum(job.remaining for job in jobs if job.pinned or job.priority >= level)


def arriving_work(history: History, level: int) -> int:
    return sum(
        e.duration for e in history if isinstance(e, Submit) and (e.pinned or e.priority >= level)
    )


def is_sound(gpus: int, host_slots: int, state: State) -> bool:
    fits = every_job_fits(gpus, state) and running_jobs_fit(gpus, state)
    return ids_follow_arrival(state) and fits and jobs_are_whole(host_slots, state)


# Premises.


def starts_sound(gpus: int, host_slots: int, queue: tuple[Job, ...], next_id: int) -> bool:
    return is_sound(gpus, host_slots, State(gpus, queue, next_id))


def some_room(gpus: int, host_slots: int) -> bool:
    return gpus >= 1 and host_slots >= 1


def requests_fit(gpus: int, host_slots: int, history: History) -> bool:
    return all(
        1 <= e.need <= gpus and e.duration >= 1 and 0 <= e.slots <= host_slots
        for e in history
        if isinstance(e, Submit)
    )


# Conclusions.


def stays_sound(gpus: int, host_slots: int, result: State) -> bool:
    return is_sound(gpus, host_slots, result)


def urgent_waits_are_bounded(
    level: int, queue: tuple[Job, ...], next_id: int, history: History, result: State
) -> bool:
    """No urgent newcomer waits longer than the work of the jobs that are urgent or pinned."""
    return all(
        job.waited <= live_work(queue, level) + arriving_work(history, level)
        for job in result.jobs
        if job.id >= next_id and job.priority >= level
    )


# One step: lemmas.


def work_done(level: int, state: State, history: History) -> int:
    """Less the work that was there at the start."""
    return arriving_work(history, level) - live_work(state.jobs, level)


def an_urgent_job_waited(level: int, old_state: State, state: State) -> bool:
    pairs = stayed(old_state, state)
    return any(old.priority >= level and new.waited > old.waited for old, new in pairs)


def nothing_is_undone(
    level: int, old_state: State, state: State, old_visited: History, visited: History
) -> bool:
    return work_done(level, state, visited) >= work_done(level, old_state, old_visited)


def a_critical_job_works(level: int, old_state: State, state: State) -> bool:
    return not an_urgent_job_waited(level, old_state, state) or any(
        all(new.remaining < old.remaining for new in state.jobs if new == old)
        for old in old_state.jobs
        if old.pinned or old.priority >= level
    )


def waiting_means_critical_work(level: int, old_state: State, state: State) -> bool:
    has_fallen = live_work(state.jobs, level) < live_work(old_state.jobs, level)
    return has_fallen or not an_urgent_job_waited(level, old_state, state)


# Any run: invariants.


def jobs_are_whole(host_slots: int, state: State) -> bool:
    return all(x.held == 0 and x.remaining >= 1 and 0 <= x.slots <= host_slots for x in state.jobs)


def waits_are_paid_for(
    level: int, queue: tuple[Job, ...], next_id: int, state: State, visited: History
) -> bool:
    done = live_work(queue, level) + work_done(level, state, visited)
    urgent = (job for job in state.jobs if job.id >= next_id and job.priority >= level)
    return done >= 0 and all(job.waited <= done for job in urgent)


# Host slots: invariants of the loops in `able_to_work`.


def only_holders_work(holders: list[int], working: list[int]) -> bool:
    return all(each in holders for each in working)


def first_holder_works(
    holders: list[int], working: list[int], slots: int, entry_slots: int, lap: int
) -> bool:
    return (len(working) == 0 and slots == entry_slots) if lap == 0 else holders[0] in working


def all_slots_are_enough(
    host_slots: int,
    holder: int,
    working: list[int],
    slots: int,
    entry_slots: int,
    visited: list[Job],
) -> bool:
    is_to_come = slots == entry_slots and all(job.id != holder for job in visited)
    return entry_slots < host_slots or holder in working or is_to_come


# A batch job pins a GPU, an urgent job needs both, and a medium job wants the one host slot.
BATCH, URGENT, MEDIUM = (
    Submit(1, 3, pinned=True, slots=1),
    Submit(2, 1, 2),
    Submit(1, 9, 1, slots=1),
)
INVERSION = [BATCH, Tick(), URGENT, MEDIUM, Tick(), Tick()]

theorem(
    "inheritance-bound",
    about=under_inheritance,
    given=[some_room, starts_sound, requests_fit],
    then=[urgent_waits_are_bounded, stays_sound],
    uses=[PINNED_PRIORITY],
    loops=[
        Loop(
            under_inheritance,
            invariants=[
                the_pool_is_whole,
                ids_follow_arrival,
                every_job_fits,
                running_jobs_fit,
                jobs_are_whole,
                waits_are_paid_for,
            ],
            lemmas=[nothing_is_undone, a_critical_job_works, waiting_means_critical_work],
        ),
        Loop(able_to_work, 1, invariants=[only_holders_work, first_holder_works]),
        Loop(able_to_work, 2, invariants=[only_holders_work, all_slots_are_enough]),
    ],
    witness={
        "gpus": 2,
        "host_slots": 1,
        "level": 2,
        "queue": (),
        "next_id": 0,
        "history": INVERSION,
    },
    claim="any-size-inheritance",
)

if __name__ == "__main__":
    main()
