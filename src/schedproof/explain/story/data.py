"""A counterexample as plain data. The terminal, the page and the figures are all drawn from it.

Jobs go by their names. Every text is free of control characters, but is not escaped for any format.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import msgspec

from schedspec.words import counted

VERSION = 1


class StoryShape(StrEnum):
    POOL = "pool"
    """A run of the GPU machine. Its ticks have spans and a queue."""
    MACHINE = "machine"
    """A run of any other machine. Its steps have parts."""
    THEOREM = "theorem"
    """One call: a single step, whose parts are the arguments."""


class StepKind(StrEnum):
    TICK = "tick"
    ARRIVAL = "arrival"
    REJECTION = "rejection"
    CANCEL = "cancel"
    FINISH = "finish"
    FAIL = "fail"
    RETURN = "return"
    CRASH = "crash"
    RECOVER = "recover"
    EVENT = "event"
    """Any other, such as each step of a machine that is no pool."""
    GAP = "gap"
    """Stands for the steps that a very long story leaves out."""


class GpuUse(StrEnum):
    RUNS = "runs"
    HOLDS = "holds"
    """The job has these GPUs, and waits for the rest."""
    STALLS = "stalls"
    """It has all its GPUs and makes no progress."""
    EXITS = "exits"
    """It was evicted, and has not yet left them."""
    STALE = "stale"
    """It is on them with no lease, or it is gone and its lease stays."""
    DOWN = "down"
    """Their worker has failed. The span's job, if it has one, is frozen there."""


@dataclass(frozen=True)
class Span:
    """GPUs `first` to `first + count - 1`. Those from `Story.gpus` on are more than the pool has.

    A job keeps its place while it can, but within a node the places mean nothing.
    """

    first: int
    count: int
    use: GpuUse
    job: str | None = None
    overfills: int | None = None
    """For a span past the pool, the node that it is really on."""


def idle_gpus(spans: Iterable[Span], gpus: int) -> int:
    return gpus - sum(span.count for span in spans if span.first < gpus)


@dataclass(frozen=True)
class JobCard:
    """What a job asked for."""

    name: str
    need: int
    duration: int
    """0 where that is not a number of ticks: its length is unknown, or speeds differ."""
    asks: str
    """All of it in words: "8 GPUs for 1 tick, priority 2"."""
    tenant: str = ""
    priority: int = 0


@dataclass(frozen=True)
class Standing:
    """A live job as the policy saw it, and what became of it in that tick."""

    job: str
    remaining: int
    waited: int
    does: str
    need: int = 0
    """It may have grown since the job arrived."""


@dataclass(frozen=True)
class StatePart:
    label: str
    text: str
    changed: bool = False


@dataclass(frozen=True)
class Source:
    """A function that some step ran."""

    name: str
    file: str
    first_line: int
    lines: tuple[str, ...]


@dataclass(frozen=True)
class TakenLine:
    source: int
    """An index of `Story.sources`."""
    line: int
    times: int


class BlameKind(StrEnum):
    BEHIND = "is put behind"
    """Had this ordering put the second of its two items first, the job would have been chosen."""
    PASSED_OVER = "is passed over"
    """Had this test gone the other way, the job would have been chosen."""
    NOT_REACHED = "is not reached"
    """Had this test kept going the other way, the policy would have gone on to the job."""


@dataclass(frozen=True)
class Blame:
    """A line of the policy that kept a victim from its GPUs in one tick."""

    kind: BlameKind
    tick: int
    job: str
    file: str
    line: int
    source: str
    text: str
    """The test or the ordering, with its values. Code stands between backticks."""

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def opening(self) -> str:
        return f"In tick {self.tick}, {self.job} {self.kind} at"


@dataclass(frozen=True, kw_only=True)
class Step:
    """One event of the run."""

    kind: StepKind
    number: int = 0
    """It leads to this state of the trace."""
    tick: int = 0
    """The number of this tick from 1, or else of the last one before it."""
    text: str = ""
    """What happens, with no full stop."""
    job: str | None = None
    """The one that arrives, finishes or is cancelled."""
    failed: bool = False
    """The step raised, and the run ends."""
    quiet: str = ""
    """Why the policy is not asked in this tick, in two words."""
    spans: tuple[Span, ...] | None = None
    """Who has which GPUs during a tick. None if no decision was made, and between ticks."""
    waiting: tuple[str, ...] = ()
    """The queue in arrival order: during a tick, or after any other event."""
    ended: tuple[str, ...] = ()
    evicted: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """What the spans and the queue do not show, such as "A is evicted and loses 1 tick of work"."""
    standings: tuple[Standing, ...] = ()
    waits_for: tuple[tuple[str, str], ...] = ()
    """The wait-for graph: who waits, and who has what it lacks."""
    parts: tuple[StatePart, ...] = ()
    """The state after the step."""
    taken: tuple[TakenLine, ...] | None = ()
    """None if the step was not traced, because the story's budget for that was spent."""


@dataclass(frozen=True, kw_only=True)
class Story:
    version: int = VERSION
    shape: StoryShape
    property: str
    sentence: str
    """What goes wrong, to whom, and why."""
    remarks: tuple[str, ...] = ()
    where: str = ""
    """For an exception, the file and line to blame."""
    blamed: str = ""
    """That line. Empty if the machine refused a decision: `where` is then the policy."""
    blames: tuple[Blame, ...] = ()
    """Where the policy puts the first victim behind, and where it passes it over."""
    gpus: int = 0
    nodes: tuple[int, ...] = ()
    """The GPUs of each node, in the order of the spans. Empty for a single pool."""
    node_kinds: tuple[str, ...] = ()
    """The kind of each node's GPUs, where there are kinds."""
    unit: str = "GPU"
    tenants: tuple[str, ...] = ()
    jobs: tuple[JobCard, ...] = ()
    victims: tuple[str, ...] = ()
    start: tuple[StatePart, ...] = ()
    worded: bool = False
    """The parts are in the machine's own words, and not its fields."""
    steps: tuple[Step, ...] = ()
    loop: int | None = None
    """In a lasso, `steps[loop:]` repeat for ever."""
    echo: tuple[Step, ...] = ()
    """The next laps of a short loop, as they really ran. They let a picture show the pattern."""
    again: str = ""
    """How the loop closes: "and again, for ever, with D in C's place"."""
    repeats: str = ""
    """Why it really does."""
    assumptions: tuple[str, ...] = ()
    """The fairness assumptions, all of which the loop meets."""
    cycle: tuple[str, ...] = ()
    """Jobs in a circular wait at the end. Each waits for the next, and the last for the first."""
    sources: tuple[Source, ...] = ()
    params: str = ""
    """The keywords that the model passes to the first of them, in place of its defaults."""

    def ticks(self) -> list[Step]:
        return [step for step in self.steps if step.kind is StepKind.TICK]

    def amount(self, gpus: int) -> str:
        return counted(gpus, self.unit)

    def node_label(self, node: int) -> str:
        return self.node_kinds[node] if self.node_kinds else f"node {node}"

    def need_of(self, job: str, tick: Step | None) -> int:
        own = (each.need for each in (tick.standings if tick else ()) if each.job == job)
        return next(own, 0) or next(card.need for card in self.jobs if card.name == job)

    def is_in_loop(self, index: int) -> bool:
        return self.loop is not None and self.loop <= index < len(self.steps)

    def labels(self) -> list[str]:
        """Of all the parts that any state has."""
        views = [self.start, *(step.parts for step in self.steps)]
        return list(dict.fromkeys(part.label for parts in views for part in parts))

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    @staticmethod
    def from_json(text: str) -> "Story":
        return msgspec.json.decode(text, type=Story)
