"""Seeded random runs of a machine, for whoever needs a sample of its steps."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython.stepper import Step, Stepper


def random_event(
    machine: AnyMachine, random: Random, tick_rate: float, among: Sequence[Event] = ()
) -> Event:
    """The tick, or else one of `among`, which by default is all the machine's events."""
    if machine.tick is not None and random.random() < tick_rate:
        return machine.tick
    return random.choice(among or machine.events)


def steps_along(
    stepper: Stepper, events: Iterable[Event]
) -> Iterator[tuple[State, Event, Step | None]]:
    """Each event from the initial state on, with the state before it and what came of it.

    After an event that is disabled or would end the run, the run goes on from the state before.
    """
    state = stepper.machine.initial
    for event in events:
        step = stepper.advance(state, event)
        yield state, event, step
        if step and not step.ended:
            state = step.state
