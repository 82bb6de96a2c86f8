"""What the search needs of a machine, whether native code or CPython runs it."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from schedproof.kernel.findings import Run
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.search.store import Store


class StartAgain(Exception):
    """The way that states are stored has changed, so the stored ones are void."""


class StoredStep(NamedTuple):
    state: int
    code: int
    """The event, as in a label."""
    outcome: int = 0
    """Which of the ways that the event's step can go, if `edge` does not say it."""
    edge: int = -1


class UndecidedStep(NamedTuple):
    """A step that depends on how far a counter is past the threshold."""

    step: StoredStep
    is_mutual: bool
    where: str


@dataclass
class EndingSteps:
    """The steps that lead to no state: the first of each kind."""

    broken: dict[str | None, StoredStep] = field(default_factory=dict)
    """By the property violated. None is for an exception that no property names."""
    undecided: UndecidedStep | None = None
    had_jobs: bool = False
    had_waits: bool = False

    def note_undecided(self, found: UndecidedStep) -> None:
        if self.undecided is None or (found.is_mutual and not self.undecided.is_mutual):
            self.undecided = found


class Batch(NamedTuple):
    successors: Cells
    words: int
    size: int


class Space(Protocol):
    cheap_states: int
    """About as many as can be searched in a moment."""
    by_gaps: bool
    """Counters are stored by the gaps between them."""
    may_use_gaps: bool
    """They are not, but another space could store them so."""
    has_floats: bool
    """Its steps make floats, for which they need exact numbers."""

    def premises(self) -> frozenset[str]:
        """What the steps so far have assumed of the size of ints that are not stored exactly."""

    def first_key(self, threshold: int) -> Sequence[int]:
        """Start afresh, with counters that stop at `threshold`."""

    def batches(self, store: Store, endings: EndingSteps) -> Generator[Batch, None, None]:
        """The successors of every state in the store, in order, those added meanwhile included."""

    def values_of(self, job_class: int) -> Sequence[int]:
        """The classes that an arriving job's class can stand for."""

    def run(
        self, store: Store, state: int, then: Sequence[StoredStep], *, loop: int | None = None
    ) -> Run:
        """The shortest run to `state`, and on through `then`, which repeats from `loop` on."""
