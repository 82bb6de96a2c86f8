"""A machine as the engines see it, with states and events of which they know nothing.

The two types are distinct, so that the type checker catches one that is passed for the other.
Compiled code may name them in hints, but the front end does not compile a call of either.
"""

from typing import NewType, TypeAlias

from schedspec.machine import Machine

State = NewType("State", object)
Event = NewType("Event", object)
AnyMachine: TypeAlias = Machine[State, Event]


def ticks_of(machine: AnyMachine, count: int = 1) -> list[Event]:
    """That many ticks, or none if the machine has no tick."""
    return [] if machine.tick is None else [machine.tick] * count
