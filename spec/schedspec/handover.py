"""GPUs change hands: evicted jobs give them up, and chosen jobs start once theirs are free."""

from collections.abc import Sequence

from schedspec.decision import view_of
from schedspec.features.eviction import begin_exits, in_turn, nominate
from schedspec.features.leases import issue, revoke
from schedspec.features.nodes import Lease
from schedspec.features.reshaping import reshape
from schedspec.features.resources import overdrawn
from schedspec.placement import as_leases, free_gpus, less, named_place, place
from schedspec.records import Job, State, View
from schedspec.rules import Rules


def evict(state: State, chosen: list[int], rules: Rules) -> State:
    if rules.reshapes:
        return state
    evicted = [job.id for job in state.jobs if job.running and job.id not in chosen]
    if rules.eviction_delay == 0:
        return revoke(state, evicted, rules)
    return begin_exits(state, evicted, rules)


def start(
    state: State, chosen: list[int], places: Sequence[Lease], rules: Rules, *, is_asked: bool
) -> tuple[State, list[int]]:
    """A chosen job that finds no room is nominated, and has first pick if it is chosen again.

    Whatever makes room wakes the policy. Until it `is_asked`, the places that it named stand.
    """
    if not rules.nominates:
        return state, chosen
    if rules.reshapes and is_asked:
        return reshape(state, chosen, places, rules)
    view = view_of(state, rules)
    occupants = [job for job in state.jobs if _keeps_gpus(job, chosen)]
    free = free_gpus(view, occupants)
    started: list[int] = []
    for job in in_turn(state, chosen):
        if job.id in started or job.exiting > 0 or not (is_asked or job.running):
            continue
        if not job.running:
            taken = _room(view, job, free, places)
            if len(taken) == 0 or _lacks_resources(view, job, chosen, started):
                continue
            free = less(free, taken)
            state = issue(state, as_leases(job, taken), rules)
        started.append(job.id)
    return nominate(state, chosen, started), [job for job in chosen if job in started]


def _keeps_gpus(job: Job, chosen: list[int]) -> bool:
    return (job.running and job.id in chosen) or job.exiting != 0 or job.held != 0


def _room(view: View, job: Job, free: list[int], places: Sequence[Lease]) -> list[int]:
    if len(view.nodes) == 0 or not any(lease.job == job.id for lease in places):
        return place(view, job, free)
    asked = named_place(view, job, places)
    return asked if min(less(free, asked)) >= 0 else []


def _lacks_resources(view: View, job: Job, chosen: list[int], started: list[int]) -> bool:
    """The chosen jobs fit together, but those that are still exiting have resources too."""
    if view.resources is None:
        return False
    holders = [
        other
        for other in view.jobs
        if other.exiting > 0 or other.id in started or (other.running and other.id in chosen)
    ]
    return overdrawn(view, [*holders, job]) >= 0
