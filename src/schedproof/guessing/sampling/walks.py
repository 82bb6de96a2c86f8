"""Seeded random runs in CPython. They weed out false invariants, and may meet a violation."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import Any

from schedproof.guessing.sampling.states import first_states
from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.liveness_marks import for_each
from schedproof.kernel.cpython.stepper import Step, Stepper
from schedproof.kernel.cpython.watchdog import Hang
from schedproof.kernel.findings import Run
from schedproof.kernel.ir.records import COLLECTIONS, map_parts

_WALKS = 40
_STEPS = 30
_TRIES = 6


@dataclass
class Walks:
    states: list[State] = field(default_factory=list)
    finished: list[Run] = field(default_factory=list)
    broken: dict[str | None, Run] = field(default_factory=dict)
    """By property; under None, an exception that no property names."""
    worked: bool = False
    """Some step returned; if the machine has jobs, a tick with a job live."""


def walk(machine: AnyMachine, *, family: bool, seed: int) -> Walks:
    walks = Walks()
    with Stepper(machine, beyond_scope=family) as stepper, suppress(Hang):
        walker = _Walker(stepper, Random(seed), walks)
        for _ in range(_WALKS):
            walker.run()
    return walks


def meets_job(machine: AnyMachine, accepts: Callable[[Any], bool]) -> bool:
    """Whether some short run, in the model's scope or in its family, has such a job."""

    def states() -> Iterator[State]:
        yield from first_states(machine)
        for family in (False, True) if machine.family else (False,):
            yield from walk(machine, family=family, seed=0).states

    def has_one(state: State) -> bool:
        with Stepper(machine) as stepper:
            return stepper.ask(lambda: any(for_each(accepts, machine.live(state))))

    return any(map(has_one, states()))


class _Walker:
    def __init__(self, stepper: Stepper, random: Random, walks: Walks) -> None:
        self.stepper, self.machine = stepper, stepper.machine
        self.random, self.walks = random, walks
        self.family = self.machine.family if stepper.beyond_scope else None

    def run(self) -> None:
        stepper, initial = self.stepper, self.machine.initial
        scale = self.random.choice((2, 4, 8, 20))
        ticks = self.random.choice((0.2, 0.5, 0.7)) if self.machine.tick is not None else 0
        if self.family:
            others = (self.varied(initial, scale) for _ in range(4 * _TRIES))
            initial = next((s for s in others if self.true(self.family.starts, s)), initial)
            if not self.true(self.family.starts, initial):
                return
        events: list[Event] = []
        last = stepper.inspect(initial)
        for _ in range(_STEPS):
            self.walks.states.append(state := last.state)
            if last.ended:
                return self.broke(last, Run(initial, tuple(events)))
            offers = (self.event(ticks, scale) for _ in range(_TRIES * (1 + bool(self.family))))
            chosen = list(islice((e for e in offers if self.true(stepper.enabled, state, e)), 1))
            if not chosen or not (step := stepper.advance(state, chosen[0])):
                continue
            if step.raised:
                return self.broke(step, Run(initial, (*events, *chosen)))
            if self.family and self.true(self.crowded, step.state):
                continue
            self.walks.worked = self.walks.worked or self.true(self.works, state, chosen[0])
            events += chosen
            last = step
        self.walks.finished.append(Run(initial, tuple(events)))

    def crowded(self, state: State) -> bool:
        limit = self.machine.max_live
        return limit is not None and len(self.machine.live(state)) > limit

    def works(self, state: State, event: Event) -> bool:
        if self.machine.tick is None or self.machine.max_live is None:
            return True
        return bool(self.stepper.is_tick(event) and self.machine.live(state))

    def broke(self, step: Step, run: Run) -> None:
        known = self.walks.broken.setdefault(step.broken, run)
        if len(run.events) < len(known.events):
            self.walks.broken[step.broken] = run
        if step.hung:
            raise Hang

    def event(self, ticks: float, scale: int) -> Event:
        if self.random.random() < ticks and self.machine.tick is not None:
            return self.machine.tick
        event = self.random.choice(self.machine.events)
        return self.varied(event, scale) if self.family else event

    def varied(self, value: Any, scale: int) -> Any:
        if type(value) is int and self.random.random() < (0.8 if value else 0.2):
            return self.random.randint(0, self.random.choice((scale, 2 * scale, 2 * abs(value))))
        if type(value) in COLLECTIONS:
            return value
        return map_parts(value, lambda part: self.varied(part, scale))

    def true(self, predicate: Callable[..., Any], *args: Any) -> bool:
        try:
            return bool(self.stepper.watchdog.call(predicate, *args))
        except MachineFault:
            raise
        except (Exception, SystemExit):
            return False
