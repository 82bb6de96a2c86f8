"""Machines whose states or jobs the search could take for others."""

from abc import ABC
from dataclasses import dataclass, replace
from enum import Enum, StrEnum
from operator import attrgetter
from typing import NamedTuple

import pytest

import schedproof
from cpython_search import check_in_cpython
from schedproof.kernel import search
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.findings import Options
from schedspec import Always, Drains, EveryJobLeaves, Machine, Serial


class Phase(StrEnum):
    DONE = "done"


class Exit(StrEnum):
    DONE = "done"


class Wild(Enum):
    CARD = 1

    def __eq__(self, other):
        return True

    __hash__ = Enum.__hash__


@dataclass(frozen=True)
class Base(ABC):
    n: int


@Base.register
@dataclass(frozen=True)
class Guest:
    n: int


@pytest.mark.parametrize(
    ("first", "second", "is_second"),
    [
        (Phase.DONE, Exit.DONE, lambda held: held is Exit.DONE),
        ("done", Phase.DONE, lambda held: held is Phase.DONE),
        ("done", Wild.CARD, lambda held: held is Wild.CARD),
        (Base(1), Guest(1), lambda held: held == Guest(1)),
    ],
)
def test_values_that_pass_for_each_other_are_stored_apart(first, second, is_second):
    def step(state, event):
        if event == 2:
            return state[0], is_second(state[0])
        return (second, False) if event else (first, False)

    properties = {"unseen": Always(lambda state: not state[1])}
    machine = Machine(initial=(first, False), events=(0, 1, 2), step=step, properties=properties)
    (found,) = search.check(machine, ["unseen"], Options())
    assert (found.verdict, found.notes) == ("violated", ())


def test_namesakes_in_the_first_state_hide_no_arrival():
    def step(jobs, event):
        if event:
            return tuple(job for job in jobs if job != 1)
        return (1, 2) if jobs == (1, 1) else jobs

    machine = Machine(
        initial=(1, 1),
        events=(0, 1),
        tick=1,
        step=step,
        live=lambda jobs: jobs,
        properties={"leaves": EveryJobLeaves()},
    )
    with pytest.raises(MachineFault, match="same identity"):
        search.check(machine, ["leaves"], Options())


class Visit(NamedTuple):
    name: int
    is_seated: bool


def _never_leaving(**more):
    def step(visits, event):
        if event:
            return (*visits, Visit(event, False))
        return tuple(Visit(each.name, not each.is_seated) for each in visits)

    return Machine(
        initial=(),
        events=(0, 1),
        tick=0,
        step=step,
        enabled=lambda visits, event: not (event and visits),
        live=lambda visits: visits,
        properties={"leaves": EveryJobLeaves()},
        **more,
    )


def test_a_job_that_changes_is_not_taken_to_leave():
    with pytest.raises(MachineFault, match="Give the machine an `identity`"):
        search.check(_never_leaving(), ["leaves"], Options())
    (found,) = check_in_cpython(_never_leaving(identity=attrgetter("name")), ["leaves"])
    assert found.verdict == "violated"


@pytest.mark.parametrize("phases", [(1, 2), ("queued", "backing off")])
def test_a_plain_value_that_gives_way_to_another_is_noted(phases):
    def step(jobs, event):
        return phases[:1] if event else tuple(phases[job == phases[0]] for job in jobs)

    def is_noted(**more):
        machine = replace(_never_leaving(**more), step=step)
        found = schedproof.check(machine, engines=["explore"])["leaves"]
        assert found.verdict == "holds"
        return any("is taken to leave" in note for note in found.notes)

    assert is_noted()
    assert not is_noted(identity=lambda job: job)


def test_records_that_never_change_need_no_identity():
    def step(visits, event):
        return (Visit(event, False),) if event else visits[1:]

    (found,) = search.check(replace(_never_leaving(), step=step), ["leaves"], Options())
    assert (found.verdict, found.notes) == ("holds", ())


def _two_seats(step, events):
    machine = _never_leaving()
    return replace(machine, step=step, events=events, enabled=lambda visits, event: True)


@pytest.mark.parametrize(("kept", "verdict"), [(slice(-1, None), "holds"), (slice(1), "violated")])
def test_a_job_that_pushes_another_out_needs_no_identity(kept, verdict):
    def step(visits, event):
        if Visit(event, False) in visits:
            return visits
        if event:
            return (*visits[kept], Visit(event, False))
        return visits[1:] if verdict == "holds" else visits[:-1]

    (found,) = check_in_cpython(_two_seats(step, (0, 1, 2, 3)), ["leaves"])
    assert found.verdict == verdict


def test_an_event_that_adds_or_updates_a_job_needs_an_identity():
    def step(visits, event):
        if not event:
            return ()
        return (*(each for each in visits if each.name != event.name), event)

    events = (0, Visit(1, False), Visit(1, True), Visit(2, False))
    with pytest.raises(MachineFault, match="Give the machine an `identity`"):
        check_in_cpython(_two_seats(step, events), ["leaves"])


@pytest.mark.parametrize(("live", "verdict"), [(lambda jobs: jobs, "violated"), (tuple, "unknown")])
def test_jobs_in_a_set_are_not_taken_for_each_other(live, verdict):
    def step(jobs, event):  # 0 and 8 collide, so the one that is put in first comes first.
        return jobs - {max(jobs, default=0)} if event < 0 else frozenset({event}) | jobs

    machine = Machine(
        initial=frozenset(),
        events=(-1, 0, 8),
        tick=-1,
        step=step,
        enabled=lambda jobs, event: event not in jobs,
        live=live,
        properties={"leaves": EveryJobLeaves()},
    )
    assert check_in_cpython(machine, ["leaves"])[0].verdict == verdict


def test_native_code_takes_no_tick_that_is_refused():
    machine = Machine(
        initial=0,
        events=(0,),
        tick=0,
        step=lambda ticks, event: min(ticks + 1, 50),
        enabled=lambda ticks, event: ticks != 40,
        live=lambda ticks: (1,) if ticks < 50 else (),
        properties={"drains": Drains()},
    )
    with pytest.raises(MachineFault, match="refuses the tick"):
        search.check(machine, ["drains"], Options())


def test_an_identity_that_raises_stop_iteration_hides_no_job():
    machine = Machine(
        initial=(),
        events=(-1, 0, 1),
        tick=-1,
        enabled=lambda queue, event: event < 0 or not queue,
        step=lambda queue, event: (event,) if event >= 0 else queue * (queue == (1,)),
        live=lambda queue: queue,
        identity=lambda job: next(known for known in (0,) if known == job),
        properties={"leaves": EveryJobLeaves()},
    )
    with pytest.raises(MachineFault, match="StopIteration"):
        check_in_cpython(machine, ["leaves"])


def _swap(box, value):
    was, box[0] = box[0], value
    return was


def _rarely(step, initial):
    """Its fault lies past the states that are stepped twice."""
    properties = {"fine": Always(lambda state: state[0] >= 0)}
    machine = Machine(initial=initial, events=(0, 1), step=step, properties=properties)
    (found,) = check_in_cpython(machine, ["fine"])
    return found


def test_a_change_to_the_given_state_hides_no_other_event():
    def step(state, event):
        count, box = state
        if count == 230 and _swap(box, False) and event:
            return -1, [True]
        return min(count + 1, 240), [True]

    assert "changes the state that it is given" in _rarely(step, (0, ())).reason


def _with_a_thief(at):
    """The first invariant takes away what the second objects to."""

    def step(state, event):
        count = min(state[0] + 1, 240)
        return count, [True] if count == at else ()

    properties = {
        "takes": Always(lambda state: not state[1] or state[1].pop()),
        "empty": Always(lambda state: not state[1]),
    }
    return Machine(initial=(0, ()), events=(0,), step=step, properties=properties)


def test_an_invariant_that_changes_its_state_hides_no_other():
    assert "an invariant changes the state" in impurity(_with_a_thief(at=2))
    (found,) = check_in_cpython(_with_a_thief(at=230), ["empty"])
    assert "an invariant changes the state" in found.reason


def test_a_shared_flag_that_the_next_step_clears_is_seen():
    box = [False]

    def step(state, event):
        was_set = _swap(box, state == (230,) and not event)
        return (-1,) if was_set and not event else (min(state[0] + 1, 240),)

    assert "outlives the call" in _rarely(step, (0,)).reason


class Booking(NamedTuple):
    gpus: int


def test_a_state_may_hold_a_set_of_records():
    properties = {"few": Always(lambda held: len(held) < 2)}
    machine = Machine(
        initial=frozenset(),
        events=(1, 2),
        step=lambda held, gpus: held | {Booking(gpus)},
        properties=properties,
    )
    assert check_in_cpython(machine, ["few"])[0].verdict == "violated"


@dataclass(frozen=True)
class Seated:
    id: Serial


@pytest.mark.parametrize("identity", [lambda job: job.id, lambda job: (job.id, 0)])
def test_a_job_that_is_given_its_own_number_again_has_not_left(identity):
    machine = Machine(
        initial=(Seated(5),),
        events=(0,),
        tick=0,
        step=lambda jobs, event: tuple(Seated(seat) for seat, _ in enumerate(jobs, 5)),
        live=lambda jobs: jobs,
        identity=identity,
        properties={"leaves": EveryJobLeaves()},
    )
    (found,) = search.check(machine, ["leaves"], Options())
    assert found.verdict == "violated"
