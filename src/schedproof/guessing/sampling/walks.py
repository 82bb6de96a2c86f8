"""Seeded random runs in CPython. They weed out false invariants, and may meet a violation."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import Any

from schedproof.kernel.cpython.failure import MachineFault, blamed
from schedproof.kernel.cpython.liveness_marks import is_tick
from schedproof.kernel.cpython.watchdog import Hang, Watchdog
from schedproof.kernel.findings import Run
from schedproof.kernel.ir.records import build, field_values, is_record
from schedspec.machine import Always, Machine

_WALKS = 40
_STEPS = 30
_TRIES = 6


@dataclass
class Walks:
    states: list[Any] = field(default_factory=list)
    finished: list[Run] = field(default_factory=list)
    broken: dict[str | None, Run] = field(default_factory=dict)
    """By property; under None, an exception that no property names."""
    worked: bool = False
    """Some step returned; if the machine has jobs, a tick with a job live."""


def walk(machine: Machine[Any, Any], *, family: bool, seed: int) -> Walks:
    walks = Walks()
    with Watchdog() as watchdog, suppress(Hang):
        walker = _Walker(machine, family, Random(seed), walks)
        for _ in range(_WALKS):
            walker.run(watchdog.call)
    return walks


class _Walker:
    def __init__(
        self, machine: Machine[Any, Any], family: bool, random: Random, walks: Walks
    ) -> None:
        self.machine, self.random, self.walks = machine, random, walks
        self.family = machine.family if family else None
        self.enabled = (self.family or machine).enabled

    def run(self, call: Callable[..., Any]) -> None:
        machine, random = self.machine, self.random
        scale = random.choice((2, 4, 8, 20))
        ticks = random.choice((0.2, 0.5, 0.7)) if machine.tick is not None else 0
        state = initial = machine.initial
        if self.family:
            starts = self.family.starts
            others = (self.varied(initial, scale) for _ in range(4 * _TRIES))
            state = initial = next((s for s in others if _true(call, starts, s)), initial)
            if not _true(call, starts, initial):
                return
        events: list[Any] = []
        for _ in range(_STEPS):
            self.walks.states.append(state)
            for name, rule in machine.properties.items():
                if isinstance(rule, Always) and not _true(call, rule.predicate, state):
                    return self.broke(name, Run(initial, tuple(events)))
            offers = (self.event(ticks, scale) for _ in range(_TRIES * (1 + bool(self.family))))
            chosen = list(islice((e for e in offers if _true(call, self.enabled, state, e)), 1))
            if not chosen:
                continue
            try:
                after = call(machine.step, state, chosen[0])
            except MachineFault:
                raise
            except (Exception, SystemExit, Hang) as error:
                self.broke(blamed(machine, type(error)), Run(initial, (*events, *chosen)))
                if isinstance(error, Hang):
                    raise
                return
            if self.family and _true(call, self.crowded, after):
                continue
            self.walks.worked = self.walks.worked or _true(call, self.works, state, chosen[0])
            events += chosen
            state = after
        self.walks.finished.append(Run(initial, tuple(events)))

    def crowded(self, state: Any) -> bool:
        limit = self.machine.max_live
        return limit is not None and len(self.machine.live(state)) > limit

    def works(self, state: Any, event: Any) -> bool:
        if self.machine.tick is None or self.machine.max_live is None:
            return True
        return bool(is_tick(self.machine, event) and self.machine.live(state))

    def broke(self, name: str | None, run: Run) -> None:
        known = self.walks.broken.setdefault(name, run)
        if len(run.events) < len(known.events):
            self.walks.broken[name] = run

    def event(self, ticks: float, scale: int) -> Any:
        if self.random.random() < ticks:
            return self.machine.tick
        event = self.random.choice(self.machine.events)
        return self.varied(event, scale) if self.family else event

    def varied(self, value: Any, scale: int) -> Any:
        if type(value) is int and self.random.random() < (0.8 if value else 0.2):
            return self.random.randint(0, self.random.choice((scale, 2 * scale, 2 * abs(value))))
        if type(value) is tuple or is_record(type(value)):
            return build(type(value), [self.varied(each, scale) for each in field_values(value)])
        return value


def _true(call: Callable[..., Any], predicate: Callable[..., Any], *args: Any) -> bool:
    try:
        return bool(call(predicate, *args))
    except MachineFault:
        raise
    except (Exception, SystemExit):
        return False
