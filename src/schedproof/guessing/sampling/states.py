"""Reachable states, on which guesses for a proof for any size are tried first."""

import random
from typing import Any

from schedproof.kernel.cpython.watchdog import Hang, Watchdog
from schedspec.machine import Machine

_WALKS, _WALK_LENGTH, _SAMPLES, _MAX_SAMPLE_TEXT = 12, 30, 30, 2_000


class NotProved(Exception):
    pass


def sample_states(machine: Machine[Any, Any]) -> list[Any]:
    """Some reachable states, the initial one first. They only weed out guesses."""
    assert machine.family is not None
    chance, found = random.Random(0), []
    try:
        with Watchdog() as dog:
            if not dog.call(machine.family.starts, machine.initial):
                raise NotProved("the model starts outside its family")
            for _ in range(_WALKS):
                found += dog.call(_walk, machine, chance)
    except NotProved:
        raise
    except (Exception, Hang, SystemExit) as error:
        raise NotProved(f"a run ends in {type(error).__name__}") from None
    small = [state for state in found if len(repr(state)) < _MAX_SAMPLE_TEXT]
    return [machine.initial, *chance.sample(small, min(len(small), _SAMPLES))]


def _walk(machine: Machine[Any, Any], chance: random.Random) -> list[Any]:
    assert machine.family is not None
    state, found = machine.initial, []
    for _ in range(_WALK_LENGTH):
        ticks = machine.tick is not None and chance.random() < 0.4
        event = machine.tick if ticks else chance.choice(machine.events)
        if machine.enabled(state, event):
            if not machine.family.enabled(state, event):
                raise NotProved(f"the model's event {event!r} is outside its family")
            state = machine.step(state, event)
            found.append(state)
    return found
