"""Events whose parameters are chosen only when something reads them: delayed nondeterminism.

Assumes: the events of a class are every combination of their fields' values, so that the fields can
be chosen one by one. `packing` keeps all copies of one choice within one item, such as a job.

One event with *unchosen* fields stands for the whole class. A step narrows their ranges as far as
it needs to (see `native.choices`), and has one edge for each way that it can go. So no state in the
middle of a step is stored, and arrivals that differ only in unread fields are one, in any order.

Sound because: no step so far depended on what is left to choose, so each way to fill in a stored
state is reachable, and each real run follows some path. `concrete_runs` writes the choices back
into the events that brought them.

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
from schedproof.kernel.native import choices
from schedproof.kernel.native.choices import FRESH_SLOT, MAX_PARAMETERS, PARAMETER_BITS
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.native.stand_ins import UNCHOSEN_BASE
from schedproof.kernel.search.rows import CLASS_LIMIT


def _is_plain(value: Any) -> bool:
    """Whether only the same value is equal to it, among those of its class."""
    if isinstance(value, tuple):
        return all(type(item) in (int, str) for item in value)
    if value is None or isinstance(value, bool | Enum):
        return True
    return type(value) is int and abs(value) < CLASS_LIMIT


def _fresh(parameter: int) -> int:
    return (FRESH_SLOT << PARAMETER_BITS) + parameter


@dataclass(frozen=True)
class Parameter:
    cls: type
    field: int
    values: tuple[int, ...]
    """In rising order."""


@dataclass(frozen=True)
class LateChoices:
    events: tuple[Event, ...]
    parameters: tuple[Parameter, ...] = ()

    @staticmethod
    def of(machine: AnyMachine) -> LateChoices:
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
            columns = [set(column) for column in zip(*table, strict=True)]
            if len(set(table)) == prod(map(len, columns)):
                for field, values in enumerate(columns):
                    if len(values) > 1 and all(type(value) is int for value in values):
                        parameters.append(Parameter(cls, field, tuple(sorted(values))))
        return LateChoices(tuple(machine.events), tuple(parameters[:MAX_PARAMETERS]))

    def templates(self, deferred: Iterable[int]) -> list[Event]:
        """The events, with those that differ only in `deferred` parameters made one."""
        stand_ins: dict[type, dict[int, int]] = {}
        for number in deferred:
            parameter = self.parameters[number]
            stand_in = choices.unchosen(_fresh(number), 0)
            stand_ins.setdefault(parameter.cls, {})[parameter.field] = stand_in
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
        """The real event. A parameter that nothing ever read takes its least value."""
        row = list(field_values(template)) if is_record(type(template)) else []
        for number, parameter in enumerate(self.parameters):
            if parameter.cls is type(template) and row[parameter.field] >= UNCHOSEN_BASE:
                row[parameter.field] = picks.get(number, parameter.values[0])
        return build(type(template), row) if row else template

    @property
    def owners(self) -> tuple[int, ...]:
        """For each value in a table, its parameter."""
        return tuple(n for n, each in enumerate(self.parameters) for _ in each.values)

    def new_table(self) -> Cells:
        """For `native.choices`. Each split takes at least one value from one name."""
        count = len(self.owners)
        table = Cells(choices.VALUES + count + choices.SPLIT_WORDS * count * (FRESH_SLOT + 1))
        view, at = table.view, choices.VALUES
        for number, parameter in enumerate(self.parameters):
            cell = choices.range_of(_fresh(number))
            view[cell + choices.LOW] = at
            for value in parameter.values:
                view[at], view[cell + choices.HIGH] = value, at
                at += 1
        view[choices.TRAIL] = at
        return table
