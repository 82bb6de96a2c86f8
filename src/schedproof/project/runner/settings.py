"""What the user asked of a run, and the pieces of work that it falls into."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from schedproof.kernel.findings import Options
from schedproof.project.runner.workers import Link
from schedproof.project.suite.discovery import Kind, Subject
from schedspec.machine import Machine

if TYPE_CHECKING:
    from schedproof.kernel.replay.violation import Violation
    from schedproof.kernel.theorems.statement import Theorem

LOADING, REPLAYING = "loading", "replaying"
_GRACE_SECONDS = 10.0


class Narrator(Protocol):
    """A violation holds users' objects, so it is put into words before it leaves its worker."""

    def sentence(self, machine: Machine[Any, Any], violation: "Violation") -> str: ...

    def story(self, machine: Machine[Any, Any], violation: "Violation") -> str: ...

    def theorem(self, theorem: "Theorem", inputs: Mapping[str, Any], text: str) -> str: ...


@dataclass(frozen=True, kw_only=True)
class Settings:
    options: Options = field(default_factory=Options)
    engines: tuple[str, ...] = ()
    """Those that the user chose, if any."""
    properties: tuple[str, ...] = ()
    by: str | None = None
    """The field of a job by which worst waits are given, if not the model's own choice."""
    save: bool = False
    coverage: bool = False
    """Measure what `explore` reaches. Compiled code then holds addresses, so cache nothing."""
    deepen: float | None = None
    workers: int | None = None
    has_spare_core: bool = False
    cluster: str | None = None
    """The address of a Dask scheduler."""
    memory: int | None = None
    """Bytes for all workers together."""
    narrator: Narrator | None = None
    """With none, only the verdicts are wanted: no counterexample is shrunk, told or written."""
    edits: Mapping[Path, str] = field(default_factory=dict)
    """Text that stands in for users' source files."""

    trial: bool = False
    """The traces are of edited text, so they must not replace those of the files."""

    def allows(self, engine: str) -> bool:
        return not self.engines or engine in self.engines

    def wants(self, *names: str | None) -> bool:
        return not self.properties or any(name in self.properties for name in names)


@dataclass(frozen=True)
class Task:
    """One worker's job: a model, a trace, some theorems, or listing the theorems of a script."""

    subject: Subject
    order: tuple[int, ...]
    shares_stem: bool = False
    theorems: tuple[str, ...] = ()
    lost: Mapping[str, str] = field(default_factory=dict)
    """The stages that earlier workers did not come back from, and why."""
    deaths: int = 0

    @property
    def lists_theorems(self) -> bool:
        return self.subject.kind is Kind.PROOF and not self.theorems

    @property
    def name(self) -> str:
        label = self.subject.label
        return f"{label}: {', '.join(self.theorems)}" if self.theorems else label


def begin(stage: str, task: Task, options: Options, link: Link) -> Options:
    """Tell the parent that a stage begins, and give the options for it.

    An engine should stop by itself when its budget ends. The parent's limit is for when it cannot.
    """
    link.stage(stage, 1.5 * options.seconds + _GRACE_SECONDS)
    export = options.export and options.export / file_stem(task)
    return replace(options, progress=link.progress, export=export)


def file_stem(task: Task, *, tagged: bool = False) -> str:
    """A name for the files made for a subject, which no other subject of the run has."""
    from zlib import crc32

    tag = f"-{crc32(task.subject.label.encode(errors='replace')):08x}"
    return task.subject.stem + (tag if tagged or task.shares_stem else "")


ENGINES = {
    "explore": "schedproof.kernel.search",
    "prove": "schedproof.guessing.prove",
    "fuzz": "schedproof.guessing.fuzz",
}
"""Each module has `check(machine, properties, options)`, which gives a list of findings."""
