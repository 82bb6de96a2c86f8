"""Machines whose states the native search once took for others."""

from abc import ABC
from dataclasses import dataclass
from enum import Enum, StrEnum

import pytest

from schedproof.kernel import search
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.findings import Options
from schedspec import Always, EveryJobLeaves, Machine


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
