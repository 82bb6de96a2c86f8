"""A run in the making, on ordinary Python values."""

from collections.abc import Iterable
from typing import Any

from schedproof.kernel.any_machine import Event, State
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.liveness_marks import SAME_IDENTITY, Marks
from schedproof.kernel.cpython.stepper import Step, Stepper
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.violation import Violation


class Walk:
    """`states[i]` comes before `events[i]`. Once a safety property breaks, `end` says how."""

    def __init__(self, stepper: Stepper, initial: State) -> None:
        self.stepper = stepper
        self.states = [initial]
        self.events: list[Event] = []
        self.skipped = 0
        first = stepper.inspect(initial)
        self.end: Step | None = first if first.ended else None
        self._identities: dict[int, list[Any]] = {}
        self._marks: dict[tuple[Marks, int], int] = {}

    def apply(self, event: Event) -> bool:
        """False, with nothing done, if the event is disabled or the run has ended."""
        if self.end:
            return False
        step = self.stepper.advance(self.states[-1], event)
        if step is None:
            self.skipped += 1
            return False
        self.events.append(event)
        self.states.append(step.state)
        if step.ended:
            self.end = step
        return True

    def follow(self, events: Iterable[Event]) -> None:
        for event in events:
            self.apply(event)

    def branch(self, length: int) -> "Walk":
        """Another walk that has made the first `length` events of this one."""
        walk = Walk(self.stepper, self.states[0])
        walk.states, walk.events = self.states[: length + 1], self.events[:length]
        walk.end = self.end if length >= len(self.events) else None
        return walk

    def live(self, index: int) -> list[Any]:
        """The identities of the jobs that are live in `states[index]`."""
        if index not in self._identities:
            live = self._identities[index] = self.stepper.identities(self.states[index])
            if self.stepper.ask(lambda: len(set(live))) < len(live):
                raise MachineFault(SAME_IDENTITY)
        return self._identities[index]

    def marks(self, marks: Marks, index: int) -> int:
        """Of `events[index]`."""
        if (marks, index) not in self._marks:
            before, after = self.states[index : index + 2]
            self._marks[marks, index] = self.stepper.marks(marks, before, self.events[index], after)
        return self._marks[marks, index]

    def violation(self, property: str, loop: int | None = None, **details: Any) -> Violation:
        return Violation(
            property=property,
            run=Run(self.stepper.ordinary(self.states[0]), tuple(self.events), loop),
            states=tuple(self.states),
            failure=self.end.failure if self.end else None,
            beyond_scope=self.stepper.beyond_scope,
            **details,
        )

    def broken(self) -> Violation | None:
        """The violation of safety that ended the run, if a property names it."""
        return self.violation(self.end.broken) if self.end and self.end.broken else None
