"""Random environments. Each leaves some events out and favours others, as real workloads do."""

from collections.abc import Callable
from random import Random

from schedproof.guessing.fuzz.event_kinds import EventKinds
from schedproof.kernel.any_machine import Event

_TRIES = 6


class EventMix:
    def __init__(self, event_kinds: EventKinds, tick: Event | None, random: Random) -> None:
        self._event_kinds, self._tick, self._random = event_kinds, tick, random
        size = random.choice((2, 2, 3, 4, 6, 0, 0))
        self._palette = [event_kinds.draw(random) for _ in range(size)]
        self._palette += [e for e in event_kinds.repairs if size and random.random() < 0.7]
        self._weights = [random.choice((1, 1, 3, 8)) for _ in self._palette]
        # At 0, a tick comes only when nothing else can, so the queue is always full.
        self._tick_rate = 0 if tick is None else random.choice((0, 0.1, 0.3, 0.5))

    def draw(self) -> Event:
        if self._palette:
            return self._random.choices(self._palette, self._weights)[0]
        return self._event_kinds.draw(self._random)

    def take_turn(self, apply: Callable[[Event], bool]) -> bool:
        """Apply one enabled event. False if none was found."""
        tries = 0 if self._random.random() < self._tick_rate else _TRIES
        if any(apply(self.draw()) for _ in range(tries)):
            return True
        if self._tick is not None:
            return apply(self._tick)
        others = self._event_kinds.others
        return any(map(apply, self._random.sample(others, min(len(others), 16 * _TRIES))))

    def pattern(self) -> list[Event]:
        events = [self.draw() for _ in range(self._random.choice((1, 1, 2, 3)))]
        assert self._tick is not None
        return events + [self._tick] * self._random.choice((1, 1, 2, 3))
