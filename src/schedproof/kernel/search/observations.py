"""What the search asks of a machine, as functions in the subset.

These are compiled as the user's code is, with every check, and they are what the analyses see.
They use no `assert`, which `python -O` would drop.
"""

from collections.abc import Callable, Sequence
from typing import Any

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython.liveness_marks import Marks
from schedspec.machine import Always


def exact(value: int) -> int:
    """Looks at the value, which stops native code if it is a stand-in."""
    return value ^ 0


def invariant_names(machine: AnyMachine) -> list[str]:
    return [name for name, kind in machine.properties.items() if isinstance(kind, Always)]


def first_broken(machine: AnyMachine) -> Callable[[Any], int]:
    """Gives the index of the first invariant that a state breaks, or -1."""

    def chained(index: int, holds: Callable[[Any], bool], rest: Callable[[Any], int]) -> Any:
        return lambda state: rest(state) if holds(state) else index

    def none_broken(state: State) -> int:
        return -1

    check = none_broken
    predicates = [
        kind.predicate for kind in machine.properties.values() if isinstance(kind, Always)
    ]
    for index, predicate in reversed(list(enumerate(predicates))):
        check = chained(index, predicate, check)
    return check


class Observer:
    """Without `marks`, the search follows no jobs and keeps no edges."""

    def __init__(self, machine: AnyMachine, marks: Marks | None) -> None:
        self.follows_jobs = marks is not None
        marks = marks or Marks(machine, ())
        self.marks, self.has_outsiders, outside = marks.of, marks.has_outsiders, marks.outsiders
        live, identity, waits = machine.live, machine.identity, machine.waits
        job_class, enabled, lasting = machine.job_class, machine.enabled, marks.lasting

        def is_enabled(state: State, event: Event) -> bool:
            return bool(enabled(state, event))

        def fates(before: State, after: State, is_tick: bool) -> list[int]:
            """For each job: twice its new position from 1, or 0, plus 1 if it waited."""
            later = live(after)
            ids = [identity(job) for job in later]
            is_rising = all(ids[at - 1] < ids[at] for at in range(1, len(ids)))
            if not is_rising and len(set(ids)) != len(ids):
                raise AssertionError("two live jobs have one identity")
            found = []
            for job in live(before):
                fate = 0
                for position, other in enumerate(ids):
                    if other == identity(job):
                        fate = 2 * position + (3 if is_tick and waits(later[position]) else 2)
                        break
                found.append(fate)
            return found

        def outsiders(before: State, after: State, fates: list[int]) -> list[int]:
            found = [outside(job) for job in live(before)]
            for position, fate in enumerate(fates):
                if fate and (outside(live(after)[(fate >> 1) - 1]) ^ found[position]) & lasting:
                    raise AssertionError("`among` changes its answer")
            return found

        def classes(state: State) -> list[int]:
            return [job_class(job) for job in live(state)]

        def activity(before: State, after: State) -> int:
            """Of a tick: 1 if some job was live, and 3 if one also waited."""
            jobs: Sequence[Any] = live(after)
            return 3 if any(waits(job) for job in jobs) else 1 if len(live(before)) else 0

        self.fates, self.classes, self.activity = fates, classes, activity
        self.outsiders = outsiders
        self.first_broken = first_broken(machine)
        self.step, self.enabled = machine.step, is_enabled
