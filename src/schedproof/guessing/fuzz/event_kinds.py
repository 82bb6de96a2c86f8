"""A machine's events by kind, so that one `Crash` is not lost among a hundred `Submit`s."""

import math
from collections.abc import Sequence
from random import Random

from schedproof.kernel.any_machine import AnyMachine, Event, ticks_of
from schedproof.kernel.cpython.liveness_marks import repairs_of, without_ticks
from schedspec.machine import FinitelyOften


class EventKinds:
    def __init__(self, machine: AnyMachine) -> None:
        self.others = without_ticks(machine, machine.events) or ticks_of(machine)
        kinds: dict[type, list[Event]] = {}
        for event in self.others:
            kinds.setdefault(type(event), []).append(event)
        self.kinds = sorted(kinds.values(), key=len, reverse=True)
        self.weights = [1 + 2 * math.ceil(math.log2(len(kind))) for kind in self.kinds]
        self.repairs = repairs_of(machine)
        stops = [a.matches for a in machine.assumptions.values() if isinstance(a, FinitelyOften)]
        self._finite = {id(e) for e in self.others if any(matches(e) for matches in stops)}

    def draw(self, random: Random) -> Event:
        """Any event but the tick."""
        if len(self.kinds) == 1:
            return random.choice(self.others)
        return random.choice(random.choices(self.kinds, self.weights)[0])

    def lasting(self, pattern: Sequence[Event]) -> list[Event]:
        """The events of `pattern` that a fair run may repeat for ever."""
        return [event for event in pattern if id(event) not in self._finite]
