"""A short random run, from which to guess what is worth keeping, and which integers are counters.

No verdict rests on a guess. A counter that is used for more than its series allows is read, and the
search then goes on with its true values.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython.objects.freezing import Holder, label_of
from schedproof.kernel.cpython.random_runs import random_event, steps_along
from schedproof.kernel.cpython.reads import Interrupted, ReadLog
from schedproof.kernel.cpython.state_keys import StateKeys
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.structure import Series, Slot, leaves

_EVENTS = 90
_SECONDS = 0.3  # the engines report a hang, so there is no need to wait long for one here
Counters = Mapping[Holder, Series]


def trial_of(machine: AnyMachine) -> list[tuple[State, Event]]:
    draw, steps = random.Random(0), []
    with Stepper(machine, seconds=_SECONDS) as stepper:
        events = (random_event(machine, draw, 0.5) for _ in range(_EVENTS))
        for state, event, step in steps_along(stepper, events):
            if step and step.hung:
                break
            steps.append((state, event))
    return steps


def counters_of(build: Callable[[Counters], AnyMachine]) -> Counters:
    """The attributes that keep rising and are read, but only for their order or their gaps."""
    plain, counters = build({}), dict[Holder, Series]()
    for holder in _rising([state for state, _ in trial_of(plain)]):
        if not _reads(plain, holder):
            continue  # the search drops it
        for keeps_gaps in (False, True):
            guess = {**counters, holder: Series(label_of(holder), keeps_gaps)}
            if not _reads(build(guess), None):
                counters = guess
                break
    return counters


def _holder(slot: Slot) -> Any:
    return getattr(slot.cls, "__owner__", None), slot.name


def _rising(states: list[State]) -> list[Holder]:
    """Those that are there in most states, whose largest integer never falls and still rises."""
    tops: dict[Holder, list[int]] = defaultdict(list)
    for state in states:
        now: dict[Holder, int] = {}
        for leaf, slot in leaves(state):
            if type(leaf) is int and _holder(slot)[0]:
                now[_holder(slot)] = max(leaf, now.get(_holder(slot), leaf))
        for holder, top in now.items():
            tops[holder].append(top)
    return [
        holder
        for holder, seen in tops.items()
        if 2 * len(seen) > len(states) and seen[-1] > seen[len(seen) // 2] > seen[0]
        if all(a <= b for a, b in pairwise(seen))
    ]


def _reads(machine: AnyMachine, dropped: Holder | None) -> bool:
    """Whether a step needs the integers of `dropped`, or more of a serial than its place."""
    read_log, steps = ReadLog(), trial_of(machine)
    keys = StateKeys(read_log, lambda slot: _holder(slot) != dropped, sys.maxsize, ranked=True)
    with Stepper(machine, seconds=_SECONDS) as stepper:
        for state, event in steps:
            step = stepper.advance(keys.thaw(keys.freeze(state)), event)
            if step and not read_log.read:
                with suppress(Interrupted):
                    keys.freeze(step.state)
    return read_log.read is not None
