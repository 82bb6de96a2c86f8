"""Reachable states, on which guesses for a proof for any size are tried first."""

import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from schedproof.kernel.any_machine import AnyMachine, State
from schedproof.kernel.cpython.random_runs import random_event, steps_along
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.watchdog import Hang

_WALKS, _WALK_LENGTH, _SAMPLES, _MAX_SAMPLE_TEXT = 12, 30, 30, 2_000
_MAX_EVENTS = 200


class NotProved(Exception):
    pass


def sample_states(machine: AnyMachine) -> list[State]:
    """Some reachable states, the initial one first. They only weed out guesses."""
    chance = random.Random(0)
    try:
        # With no properties, only an exception ends a run.
        with Stepper(replace(machine, properties={})) as stepper:
            found = list(_states(stepper, chance))
    except NotProved:
        raise
    except (Exception, Hang, SystemExit) as error:
        raise NotProved(f"a run ends in {type(error).__name__}") from None
    small = [state for state in found if len(repr(state)) < _MAX_SAMPLE_TEXT]
    return [machine.initial, *chance.sample(small, min(len(small), _SAMPLES))]


def first_states(machine: AnyMachine) -> list[State]:
    """Those after one event, which show the whole range of each field of a job that arrives."""
    events = list(machine.events)
    if len(events) > _MAX_EVENTS:
        events = [events[0], events[-1], *random.Random(0).sample(events, _MAX_EVENTS)]
    with suppress(Exception, Hang), Stepper(replace(machine, properties={})) as stepper:
        steps = (stepper.advance(machine.initial, event) for event in events)
        return [step.state for step in steps if step and not step.failure]
    return []


def _states(stepper: Stepper, chance: random.Random) -> Iterator[State]:
    machine, call = stepper.machine, stepper.watchdog.call
    assert machine.family is not None
    if not call(machine.family.starts, machine.initial):
        raise NotProved("the model starts outside its family")
    for _ in range(_WALKS):
        events = (random_event(machine, chance, 0.4) for _ in range(_WALK_LENGTH))
        for state, event, step in steps_along(stepper, events):
            if step is None:
                continue
            if not call(machine.family.enabled, state, event):
                raise NotProved(f"the model's event {event!r} is outside its family")
            if step.failure:
                raise NotProved(f"a run ends in {step.failure.error.__name__}")
            yield step.state
