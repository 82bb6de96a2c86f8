"""What a run of `verify` found, as plain data, and the exit status that follows from it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from schedproof.inputs import BadInput
from schedproof.kernel.findings import Verdict

if TYPE_CHECKING:
    from schedproof.kernel.python.points import Point

STRENGTH = (Verdict.UNKNOWN, Verdict.TESTED, Verdict.HOLDS, Verdict.PROVED)
SETTLED = (Verdict.HOLDS, Verdict.PROVED)
REPLAY = "replay"
"""Stands in for the engine in the result of a saved trace."""
ENDS_EARLY = re.compile("some runs (may )?end early")
DOOMED = re.compile("from some states no run meets the assumptions")
"""With `ENDS_EARLY`, how the warnings begin that a verdict covers less than whole runs."""
WIDER = "fuzz beyond the scope"
TESTED_WIDER = f"{WIDER}: tested for "
"""How the note begins that the random runs under `[fuzz]` found no violation."""
RAISERS = "the code that raises "
"""How the name begins of the `Part` that says when a `NeverRaises` is violated."""


class Status(IntEnum):
    AS_EXPECTED = 0
    CONTRARY = 1
    BAD_INPUT = 2
    SHORT = 3
    FAULT = 70
    INTERRUPTED = 130


@dataclass(frozen=True)
class Place:
    file: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Part:
    """One part of a statement, with the digests of all the code and constants that it reaches."""

    name: str
    is_premise: bool = False
    """A premise may go and may not come. Any other part may come and may not go."""
    values: tuple[str, ...] = ()
    sources: tuple[tuple[str, str], ...] = ()
    unfollowed: tuple[str, ...] = ()
    members: tuple[tuple[str, str], ...] | None = None
    """The members of classes that it rests on without leading to them. Older reports have none."""


@dataclass(frozen=True, kw_only=True)
class Extent:
    """A scope as data, in the forms of JSON."""

    scope: dict[str, Any] = field(default_factory=dict)
    """The pool and what may happen in it."""
    fuzz: dict[str, Any] = field(default_factory=dict)
    """The same under `[fuzz]`, if the model has that."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Those of the machine that are not at their defaults."""
    terms: dict[str, Any] = field(default_factory=dict)
    """The limits that the property sets, such as the ticks of `bounded-wait`."""
    premises: tuple[str, ...] = ()
    conclusions: tuple[str, ...] = ()
    parts: tuple[Part, ...] | None = None
    """None in the reports of version 0.1.0."""


@dataclass(frozen=True)
class Weakening:
    """A guarantee of the baseline that is no longer given."""

    subject: str
    property: str
    cause: str
    places: tuple[Place, ...]

    def __str__(self) -> str:
        return f"{self.subject}: {self.property}: {self.cause}"


@dataclass(frozen=True, kw_only=True)
class Result:
    """The verdict on one property of one subject."""

    subject: str
    property: str
    verdict: Verdict
    expected: Verdict
    engine: str
    scope: str
    claim: str | None = None
    states: int | None = None
    worst_wait: Mapping[int, int | None] | None = None
    worst_wait_scope: str = ""
    """Where `worst_wait` was measured. It is narrower than the `scope` of a proof."""
    classes: str = "class"
    """What the keys of `worst_wait` are."""
    wait_bound: str | None = None
    """For `proved`: an expression in Q, D and G that no job's wait exceeds."""
    proof_sketch: tuple[str, ...] = ()
    """With a `wait_bound`: the ranking that was found and why it gives that bound, in sentences."""
    bound_in_scope: str = ""
    """How near `worst_wait` comes to the bound, in words."""
    reason: str = ""
    """For `unknown`, why. For `violated`, what went wrong."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    mismatch: str = ""
    """How a figure differs from the one that the model pins."""
    trace: str | None = None
    beyond_scope_trace: str | None = None
    document: Mapping[str, Any] | None = None
    """The content of the trace, where the model has no file and so the trace gets none."""
    story: str = ""
    """The trace or, failing that, the one beyond the scope, as the narrator told it."""
    deepest_jobs: int | None = None
    """Under `--deepen`, the largest number of live jobs that was settled."""
    featured: bool = False
    """The story is told even where a whole suite went as expected."""

    extent: Extent | None = None
    places: tuple[Place, ...] = ()
    """The lines that it concerns, the most telling first."""
    cached: bool = False

    def status(self) -> Status:
        if self.verdict is Verdict.VIOLATED:
            if self.expected is not Verdict.VIOLATED:
                return Status.CONTRARY
        elif self.expected is Verdict.VIOLATED:
            return Status.CONTRARY if self.verdict in SETTLED else Status.SHORT
        elif STRENGTH.index(self.verdict) < STRENGTH.index(self.expected):
            return Status.SHORT
        return Status.SHORT if self.mismatch else Status.AS_EXPECTED


@dataclass(frozen=True)
class Coverage:
    """What the searches of some models reached."""

    reached: frozenset["Point"] = frozenset()
    files: frozenset[str] = frozenset()
    """Those of which anything ran, if only their import."""
    searched: tuple[str, ...] = ()
    cut_short: tuple[str, ...] = ()
    """Those of the searched models whose search ended before its scope did."""
    unsearched: tuple[str, ...] = ()

    def __add__(self, other: "Coverage") -> "Coverage":
        return Coverage(
            self.reached | other.reached,
            self.files | other.files,
            self.searched + other.searched,
            self.cut_short + other.cut_short,
            self.unsearched + other.unsearched,
        )


@dataclass(frozen=True, kw_only=True)
class Verification:
    """All that came of verifying one subject, or many added up."""

    results: tuple[Result, ...] = ()
    errors: tuple[BadInput, ...] = ()
    faults: tuple[str, ...] = ()
    offered: tuple[str, ...] = ()
    """The names that `--property` could have chosen."""
    skipped: tuple[str, ...] = ()
    """Subjects that the chosen engine is not for."""
    pending: tuple[tuple[str, ...], ...] = ()
    """The theorems of a script that are still to be checked, task by task."""
    notices: tuple[str, ...] = ()
    """About the run, and not about any result."""
    weakenings: tuple[Weakening, ...] | None = None
    """None where there is no baseline."""
    coverage: Coverage = Coverage()

    def __add__(self, other: "Verification") -> "Verification":
        return Verification(
            results=self.results + other.results,
            errors=self.errors + other.errors,
            faults=self.faults + other.faults,
            offered=self.offered + other.offered,
            skipped=self.skipped + other.skipped,
            notices=self.notices + other.notices,
            weakenings=self.weakenings if other.weakenings is None else other.weakenings,
            coverage=self.coverage + other.coverage,
        )

    def status(self) -> Status:
        if self.faults:
            return Status.FAULT
        if self.errors or not self.results:
            return Status.BAD_INPUT
        statuses = {result.status() for result in self.results}
        if Status.CONTRARY in statuses or self.weakenings:
            return Status.CONTRARY
        if Status.SHORT in statuses or self.settles_nothing():
            return Status.SHORT
        return Status.AS_EXPECTED

    def settles_nothing(self) -> bool:
        """Low floors may excuse each `unknown`, but never a run that has nothing else."""
        return all(result.verdict is Verdict.UNKNOWN for result in self.results)


def ticks(wait: int | None) -> str:
    return "unbounded" if wait is None else f"{wait} tick{'' if wait == 1 else 's'}"


def waits_in_words(waits: Mapping[int, int | None], classes: str) -> str:
    if classes == "class" and list(waits) == [0]:
        return ticks(waits[0])  # The machine has no classes.
    return ", ".join(f"{ticks(waits[key])} for {classes} {key}" for key in sorted(waits))


def on_waits(result: Result) -> Iterator[tuple[str, str]]:
    """A worst wait is never true of any size, so beside a `proved` it says where it is."""
    if result.wait_bound:
        sizes = "Q live jobs of up to D ticks" + " on G GPUs" * ("G" in result.wait_bound)
        yield "wait bound", f"{result.wait_bound} ticks, for {sizes}"
    if result.worst_wait:
        worst = waits_in_words(result.worst_wait, result.classes)
        if result.verdict is Verdict.PROVED:
            worst += ", ".join(filter(None, [" in the model's scope", result.bound_in_scope]))
        yield "worst wait", worst
