"""A proof that a loop of events can go round for ever, by running it on stand-ins.

The states at both ends of the loop are joined into a region: each integer on which they differ
becomes an interval, and serials become ranks. If a lap from anywhere in the region stays in the
region, then so does every later lap.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from schedproof.kernel.any_machine import State
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.reads import Interrupted, ReadLog
from schedproof.kernel.cpython.stand_in_numbers import Bounds, Interval, Rank, StandIn
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.structure import Series, Slot, map_leaves, outline, places
from schedproof.kernel.replay.lap import Lap

_MOST_PATHS = 64
_MOST_WIDENINGS = 12


@dataclass(frozen=True)
class Region:
    """The states that have the form of `example`, with each integer within its bounds."""

    example: State
    form: Hashable
    """All but the integers, with the ranks of the serials."""
    bounds: tuple[Bounds, ...]
    slots: tuple[Slot, ...]
    serials: tuple[tuple[Series, int], ...]

    def join(self, other: "Region") -> "Region":
        pairs = zip(self.bounds, other.bounds, strict=True)
        return replace(self, bounds=tuple((min(a[0], b[0]), max(a[1], b[1])) for a, b in pairs))

    def widen(self, other: "Region") -> "Region":
        bounds = tuple(
            (-math.inf if b[0] < a[0] else a[0], math.inf if b[1] > a[1] else a[1])
            for a, b in zip(self.bounds, other.bounds, strict=True)
        )
        return replace(self, bounds=bounds)


def region_of(state: State, ranked: bool = True) -> Region:
    bounds: list[Bounds] = []
    slots: list[Slot] = []
    serials: list[tuple[Series, Any]] = []

    def leaf(value: Any, slot: Slot) -> Hashable:
        if ranked and _is_serial(value, slot):
            serials.append((slot.series, value))
            return Rank
        if _is_number(value, slot):
            bounds.append((value, value) if type(value) is int else (value.low, value.high))
            slots.append(slot)
            return Interval
        return value.read() if issubclass(type(value), StandIn) else value  # type: ignore[no-any-return]

    form = outline(state, leaf)
    sorted(serials)  # a read, if ranks are mixed with constants in one series
    numbers = tuple((series, _number(serial)) for series, serial in serials)
    return Region(state, (form, *places(numbers)), tuple(bounds), tuple(slots), numbers)


def recurring_region(stepper: Stepper, first: State, last: State, lap: Lap) -> Region | None:
    """A region with `first` and `last` in it that `lap` never leaves, if one can be found."""
    victim = None if lap.victim is None else stepper.identities(first).index(lap.victim)
    ranked = region_of(first).serials != region_of(last).serials
    region = region_of(first, ranked)
    after: Region | None = region_of(last, ranked)
    on_stand_ins = _StandInLap(stepper, ranked, lap)
    for attempt in range(_MOST_WIDENINGS):
        if after is None or after.form != region.form:
            return None
        wider = region.widen(after)
        if attempt > 0 and wider.bounds == region.bounds:
            return region
        region = wider
        after = on_stand_ins.run(region, victim)
    return None


class _StandInLap:
    """Here the victim is known by its position among the live jobs."""

    def __init__(self, stepper: Stepper, ranked: bool, lap: Lap) -> None:
        self._stepper, self._ranked, self._lap = stepper, ranked, lap

    def run(self, region: Region, victim: int | None) -> Region | None:
        position = victim
        for index in range(len(self._lap.events)):
            moved = self._every_path(region, index, position)
            if moved is None:
                return None
            region, position = moved
        return region if position == victim else None

    def _every_path(
        self, region: Region, index: int, victim: int | None
    ) -> tuple[Region, int | None] | None:
        """An open comparison is harmless if both answers lead to states of the same form."""
        read_log = ReadLog()
        state = self._instance(region, read_log)
        joined: tuple[Region, int | None] | None = None
        for count, _ in enumerate(islice(read_log.paths(), _MOST_PATHS), 1):
            try:
                moved = self._one_path(state, index, victim)
            except (Interrupted, MachineFault):
                return None
            if moved is None or read_log.read or count == _MOST_PATHS:
                return None
            if joined and (joined[0].form, joined[1]) != (moved[0].form, moved[1]):
                return None
            joined = (joined[0].join(moved[0]), moved[1]) if joined else moved
        return joined

    def _one_path(
        self, state: State, index: int, victim: int | None
    ) -> tuple[Region, int | None] | None:
        event, marks = self._lap.events[index], self._lap.marks
        step = self._stepper.advance(state, event)
        if step is None or step.ended:
            return None
        if self._stepper.marks(marks, state, event, step.state) != self._lap.expected[index]:
            return None
        live = self._stepper.identities(step.state)
        if victim is not None:
            identity = self._stepper.identities(state)[victim]
            victim = next((i for i, other in enumerate(live) if other == identity), None)
            if victim is None:
                return None
            if marks.has_outsiders and self._stepper.outsiders(marks, step.state)[victim]:
                return None
        return region_of(step.state, self._ranked), victim

    def _instance(self, region: Region, read_log: ReadLog) -> State:
        bounds = iter(region.bounds)
        place_of = dict(zip(region.serials, places(region.serials), strict=True))

        def leaf(value: Any, slot: Slot) -> Any:
            sources = frozenset({slot})
            if self._ranked and _is_serial(value, slot):
                place = place_of[slot.series, _number(value)]
                return Rank(*place, sources, read_log, 1, slot.series)
            if not _is_number(value, slot):
                return value
            low, high = next(bounds)
            return low if low == high else Interval(low, high, sources, read_log)

        return State(map_leaves(region.example, leaf))


def _is_serial(value: Any, slot: Slot) -> bool:
    if type(value) is Rank:
        return slot.role == "serial" and value.sign > 0
    return slot.role == "serial" and type(value) is int and value >= 0


def _is_number(value: Any, slot: Slot) -> bool:
    return type(value) in (int, Interval) and slot.role not in ("serial", "exact")


def _number(serial: Any) -> int:
    return serial.rank if type(serial) is Rank else int(serial)
