"""Events whose parameters are chosen only when something reads them: delayed nondeterminism.

Assumes: the events of a class are every combination of their fields' values, so that the fields can
be chosen one by one. `packing` keeps all copies of one choice within one item, such as a job.

One event with *unchosen* fields stands for the whole class. An unchosen value may be copied, and
compared where its whole range gives one answer. Any other use abandons the step, and the state gets
one successor for each value, in which only that step is enabled.

Sound because: no step so far depended on the choice, so each way to fill in a stored state is
reachable, and each real run follows some path. `concrete_runs` writes the choices back into the
events that brought them.

Example: under `fcfs`, nothing reads the duration of a job that waits behind another. A queue of
five such jobs with three durations is one stored state, and not 243.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from math import prod
from typing import Any

from schedproof.kernel.any_machine import AnyMachine, Event
from schedproof.kernel.ir.records import build, field_values, is_record
from schedproof.kernel.native.stand_ins import UNCHOSEN_BASE, UNCHOSEN_LIMIT, unchosen

PARAMETER_BITS = 4
MAX_PARAMETERS = 1 << PARAMETER_BITS
FRESH_SLOT = 4095
"""A stand-in names its parameter and the slot of the item that holds it. An event's has this."""


def slot_of(stand_in: int) -> int:
    return stand_in >> PARAMETER_BITS & FRESH_SLOT


def parameter_of(stand_in: int) -> int:
    return stand_in & MAX_PARAMETERS - 1


def _is_plain(value: Any) -> bool:
    """Whether only the same value is equal to it, among those of its class."""
    if isinstance(value, tuple):
        return all(type(item) in (int, str) for item in value)
    if value is None or isinstance(value, bool | Enum):
        return True
    return type(value) is int and abs(value) < UNCHOSEN_LIMIT


@dataclass(frozen=True)
class Parameter:
    cls: type
    field: int
    values: tuple[int, ...]
    stand_in: int
    """For slot 0."""


@dataclass(frozen=True)
class LateChoices:
    events: tuple[Event, ...]
    parameters: tuple[Parameter, ...]

    @staticmethod
    def of(machine: AnyMachine) -> LateChoices | None:
        """A class of events has parameters if it holds every combination of its fields' values."""
        rows: dict[type, list[tuple[Any, ...]]] = {}
        for event in machine.events:
            if is_record(type(event)):
                rows.setdefault(type(event), []).append(field_values(event))
        parameters: list[Parameter] = []
        for cls, table in rows.items():
            if cls is type(machine.tick) or not all(_is_plain(f) for row in table for f in row):
                continue
            if any(len(set(map(type, column))) > 1 for column in zip(*table, strict=True)):
                continue  # True equals 1, and would be taken for it
            columns = [tuple(dict.fromkeys(column)) for column in zip(*table, strict=True)]
            if len(set(table)) == prod(map(len, columns)):
                for field, values in enumerate(columns):
                    if len(values) > 1 and all(type(value) is int for value in values):
                        stand_in = unchosen(min(values), max(values)) + len(parameters)
                        parameters.append(Parameter(cls, field, values, stand_in))
        if not parameters:
            return None
        return LateChoices(tuple(machine.events), tuple(parameters[:MAX_PARAMETERS]))

    def templates(self, deferred: Iterable[int]) -> list[Event]:
        """The events, with those that differ only in `deferred` parameters made one."""
        stand_ins: dict[type, dict[int, int]] = {}
        for number in deferred:
            parameter = self.parameters[number]
            stand_ins.setdefault(parameter.cls, {})[parameter.field] = parameter.stand_in + (
                FRESH_SLOT << PARAMETER_BITS
            )
        found, seen = [], set()
        for event in self.events:
            if (cls := type(event)) not in stand_ins:
                found.append(event)
                continue
            row = tuple(stand_ins[cls].get(at, old) for at, old in enumerate(field_values(event)))
            if (cls, row) not in seen:
                seen.add((cls, row))
                found.append(build(cls, row))
        return found

    def filled(self, template: Event, picks: Mapping[int, int]) -> Event:
        """The real event. A parameter that nothing ever read takes its first value."""
        row = list(field_values(template)) if is_record(type(template)) else []
        for number, parameter in enumerate(self.parameters):
            if parameter.cls is type(template) and row[parameter.field] >= UNCHOSEN_BASE:
                row[parameter.field] = parameter.values[picks.get(number, 0)]
        return build(type(template), row) if row else template
