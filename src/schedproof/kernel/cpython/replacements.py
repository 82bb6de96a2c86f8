"""Steps that take one job away and bring another, where a job is known by its whole value.

The two may be one job that has changed, which would then seem to leave. They are taken for two jobs
only if, in some other step, the same event brings the second while the first stays and none leaves.

Sound because: a job has one value at a time, so values that are live together differ in whatever
tells jobs apart. And the event is seen to make the second out of no other job.
"""

from collections.abc import Sequence
from itertools import product
from random import Random
from typing import Any

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.holdings import stand_ins_in
from schedproof.kernel.cpython.liveness_marks import NO_IDENTITY, has_default_identity, have_parts
from schedproof.kernel.cpython.random_runs import random_event, steps_along
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.structure import briefly

_STEPS = 200


class Replacements:
    def __init__(self) -> None:
        self._replaced: set[tuple[int, Any, Any]] = set()
        """An event, a job that it took away and one that it brought."""
        self._joined: set[tuple[int, Any, Any]] = set()
        """An event, a job that it left in place and one that it brought."""

    def note(self, event: int, is_tick: bool, before: Sequence[Any], after: Sequence[Any]) -> None:
        """Of a step that brings a job."""
        old, new = set(before), set(after)
        # What a stand-in equals in one state says nothing of another.
        can_compare = not is_tick and not stand_ins_in([*before, *after])
        if not old <= new:
            if not can_compare:
                raise MachineFault(NO_IDENTITY)
            self._replaced.update(product([event], old - new, new - old))
        elif can_compare:
            self._joined.update(product([event], old, new - old))

    def require_other_jobs(self) -> None:
        """For the end of a search, since the step that shows it may come later."""
        if not self._replaced <= self._joined:
            raise MachineFault(NO_IDENTITY)


def note_on_swaps(machine: AnyMachine, *, of_records: bool) -> str | None:
    """A plain value passes for an id, though it may be the time that a job has left.

    So does a record in random runs, where no `Replacements` are followed.
    """
    if not (has_default_identity(machine) and machine.events):
        return None
    draw = Random(0)
    events = (random_event(machine, draw, 0.4) for _ in range(_STEPS))
    with Stepper(machine) as stepper:
        for state, _, step in steps_along(stepper, events):
            if step is None or step.ended:
                continue
            old, new = (list(machine.live(each)) for each in (state, step.state))
            left, came = ([j for j in a if j not in b] for a, b in ((old, new), (new, old)))
            if left and came and (of_records or not have_parts(new)):
                return (
                    f"where {briefly(left[0])} gives way to {briefly(came[0])} in one step, a job "
                    "is taken to leave; if that is one job that changes, give the machine an "
                    "`identity`"
                )
    return None
