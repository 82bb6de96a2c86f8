"""Hunting for a lasso near a run in which counters outgrew what a search keeps of them."""

from collections.abc import Iterator

from schedproof.kernel.any_machine import AnyMachine, Event, ticks_of
from schedproof.kernel.cpython.liveness_marks import repairs_of
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.growing_run import Walk
from schedproof.kernel.replay.judge import is_run_of
from schedproof.kernel.replay.lasso import LoopJudge
from schedspec.machine import Drains

_MOST_STEPS = 8_000
_LONGEST_PATTERN = 12
_LAPS = 24
_TICKS = 600


def hunt(machine: AnyMachine, property: str, run: Run) -> Run | None:
    """A confirmed lasso that starts as `run` does and violates `property`, if one turns up."""
    if machine.tick is None or not is_run_of(machine, run, beyond_scope=False):
        return None
    with Stepper(machine) as stepper:
        walk = Walk(stepper, run.initial)
        walk.follow(run.events)
        lassos = LoopJudge(stepper, property)
        for length, pattern in _patterns(stepper, property, walk.events):
            limit = length + (_TICKS if len(pattern) == 1 else _LAPS * len(pattern))
            if violation := lassos.repeat(walk.branch(length), pattern, limit).violation:
                return violation.run
            if stepper.steps > len(run.events) + _MOST_STEPS:
                break
    return None


def _patterns(
    stepper: Stepper, property: str, events: list[Event]
) -> Iterator[tuple[int, list[Event]]]:
    """How much of the run to keep, and what to repeat after that."""
    machine, end = stepper.machine, len(events)
    draining = [*repairs_of(machine), *ticks_of(machine)]
    yield end, draining
    if isinstance(machine.properties[property], Drains):
        yield from ((length, draining) for length in reversed(range(end)))
        return
    # Whatever made a counter grow this far is the likeliest to make it grow further.
    for back in range(3):
        for size in range(2, min(end - back, _LONGEST_PATTERN) + 1):
            pattern = events[end - back - size : end - back]
            if 0 < sum(map(stepper.is_tick, pattern)) < size:
                yield end - back, pattern
    for ticks in (1, 2, 3):
        for event in machine.events:
            if not stepper.is_tick(event):
                yield end, [event, *draining, *ticks_of(machine, ticks - 1)]
