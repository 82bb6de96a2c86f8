"""Follows a run for as long as an int in it grows by leaps, to see whether CPython can bear it.

A pass may assume that ints stay of a sane size. One that only counts steps does so in any run that
a computer could make. One that doubles does not, and this finds the step at which that shows.
"""

from collections.abc import Container
from random import Random

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython.random_runs import random_event, steps_along
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.findings import Run
from schedproof.kernel.ir.records import within

_STRETCH, _LEAP_BITS = 100, 4
_MOST_EVENTS = 100_000
_SECONDS = 0.3


def runaway(machine: AnyMachine, known: Container[str | None]) -> tuple[str | None, Run] | None:
    """A run that ends in a way that is not `known`, and the property that it violates."""
    random = Random(0)
    events = (random_event(machine, random, 0.5) for _ in range(_MOST_EVENTS))
    taken: list[Event] = []
    bits = _most_bits(machine.initial)
    with Stepper(machine, seconds=_SECONDS) as stepper:
        for count, (state, event, step) in enumerate(steps_along(stepper, events), 1):
            if step and step.hung:
                break
            if step and not step.ended:
                taken.append(event)
            elif step and step.broken not in known:
                return step.broken, Run(machine.initial, (*taken, event))
            if count % _STRETCH == 0:
                before, bits = bits, _most_bits(state)
                if bits < before + _LEAP_BITS:
                    break
    return None


def _most_bits(state: State) -> int:
    return max((part.bit_length() for part in within(state) if isinstance(part, int)), default=0)
