"""A machine's states and steps, in CPython: for what the compiled subset leaves out."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator, Sequence
from itertools import pairwise

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.finite_system import (
    Broken,
    DroppedFieldRead,
    FiniteSystem,
    Lost,
    Moved,
)
from schedproof.kernel.cpython.liveness_marks import is_tick
from schedproof.kernel.cpython.objects.frozen import growth_in
from schedproof.kernel.cpython.state_keys import Key
from schedproof.kernel.cpython.watchdog import Hang
from schedproof.kernel.findings import Run
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.search import rows
from schedproof.kernel.search.budget import Budget, OutOfBudget
from schedproof.kernel.search.space import Batch, EndingSteps, StartAgain, StoredStep, UndecidedStep
from schedproof.kernel.search.store import Store

_STATES_A_BATCH = 64
_OVERHEAD_BYTES = 30
_KEYS_SAMPLED = 2000
_MOST_UNRANKED = 20_000
"""With plain ids a search can find a violation, but seldom an end."""


class PythonSpace:
    """The store sees a state only as its number among the keys here."""

    cheap_states = 30_000
    by_gaps = may_use_gaps = has_floats = False

    def __init__(
        self, machine: AnyMachine, system: FiniteSystem, budget: Budget, note: str
    ) -> None:
        self._machine, self._system, self._budget, self._note = machine, system, budget, note
        self.tick = next((i for i, e in enumerate(machine.events) if is_tick(machine, e)), -1)
        self._keys: list[Key] = []
        self._numbers: dict[Key, int] = {}

    @property
    def notes(self) -> list[str]:
        return [self._note, *self._system.notes]

    def premises(self) -> frozenset[str]:
        return self._system.premises

    def first_key(self, threshold: int) -> Sequence[int]:
        self._system.saturate_at(threshold)
        try:
            start = self._system.start()
        except DroppedFieldRead:
            raise StartAgain from None
        assert isinstance(start, Moved)
        self._keys, self._numbers = [start.key], {start.key: 0}
        return [0]

    def growth(self) -> str:
        """Which attribute of a kept object seems to keep the search from ending, if one does."""
        return growth_in(self._keys[:: len(self._keys) // _KEYS_SAMPLED + 1])

    def values_of(self, job_class: int) -> Sequence[int]:
        return [job_class]

    def batches(self, store: Store, endings: EndingSteps) -> Generator[Batch, None, None]:
        state = 0
        while state < len(store):
            words: list[int] = []
            size, end = 0, min(len(store), state + _STATES_A_BATCH)
            for source in range(state, end):
                for moved in self._moves(source, endings):
                    words += self._row(source, moved)
                    size += 1
            self._budget.need_memory(
                len(self._keys) * _size_of(self._keys[-1]) + store.bytes_used()
            )
            if self._system.unranked_by and len(store) > _MOST_UNRANKED:
                raise OutOfBudget(f"{self._system.unranked_by}, whose values never run out")
            yield Batch(Cells.holding(words), len(words), size)
            state = end

    def _moves(self, source: int, endings: EndingSteps) -> Iterator[Moved]:
        try:
            outcomes = self._system.outcomes(self._keys[source])
        except DroppedFieldRead:
            raise StartAgain from None
        except Lost as lost:
            raise OutOfBudget(str(lost)) from None
        for outcome in outcomes:
            step = StoredStep(source, outcome.event)
            if isinstance(outcome, Moved):
                if outcome.event == self.tick:
                    endings.had_jobs |= bool(outcome.positions)
                    endings.had_waits |= any(outcome.waited)
                yield outcome
            elif isinstance(outcome, Broken):
                endings.broken.setdefault(outcome.property, step)
                if outcome.failure and issubclass(outcome.failure.error, Hang):
                    raise OutOfBudget(str(outcome.failure))
            else:
                endings.note_undecided(UndecidedStep(step, outcome.mutual, outcome.where))

    def _row(self, source: int, moved: Moved) -> list[int]:
        number = self._numbers.setdefault(moved.key, len(self._keys))
        if number == len(self._keys):
            self._keys.append(moved.key)
        fates = zip(moved.positions, moved.waited, strict=True)
        if max(len(moved.positions), len(moved.arrivals)) > rows.MAX_LIVE:
            raise OutOfBudget(f"more than {rows.MAX_LIVE:,} jobs are live at once")
        arrived = len(moved.arrivals) | moved.marks << rows.COUNT_BITS
        label = [moved.event, len(moved.positions), arrived]
        label += [0 if position < 0 else 2 * position + 2 + waited for position, waited in fates]
        for place, bits in enumerate(moved.outsiders, rows.FATES):
            label[place] |= bits << rows.FATE_BITS
        label += [word for arrival in moved.arrivals for word in arrival]
        return [source, len(label), number, *label]

    def run(
        self, store: Store, state: int, then: Sequence[StoredStep], *, loop: int | None = None
    ) -> Run:
        prefix = [
            next(
                each.event
                for each in self._moves(source, EndingSteps())
                if each.key == self._keys[target]
            )
            for source, target in pairwise(store.path_to(state))
        ]
        codes = [*prefix, *(step.code for step in then)]
        events = tuple(self._machine.events[code] for code in codes)
        return Run(self._machine.initial, events, None if loop is None else len(prefix) + loop)


def _size_of(key: object) -> int:
    inner = sum(_size_of(part) for part in key if type(part) is tuple) if type(key) is tuple else 0
    return sys.getsizeof(key) + inner + _OVERHEAD_BYTES
