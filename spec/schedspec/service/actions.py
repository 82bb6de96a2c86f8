"""What a service must do after an event. Each `job` is an id."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from schedspec.features.admission import Rejection


@dataclass(frozen=True, slots=True)
class Accept:
    """The job that was just submitted is in the queue, under this id."""

    job: int


@dataclass(frozen=True, slots=True)
class Reject:
    reason: Rejection


@dataclass(frozen=True, slots=True)
class Start:
    job: int
    gpus: int
    nodes: tuple[int, ...] = ()
    """Its GPUs on each node. Empty for a single pool."""


@dataclass(frozen=True, slots=True)
class Resize:
    """A running job goes on with another number of GPUs, or on other nodes."""

    job: int
    gpus: int
    nodes: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Evict:
    """The job leaves its GPUs, and stays in the queue."""

    job: int


@dataclass(frozen=True, slots=True)
class Stop:
    """The job leaves its GPUs for good: it was cancelled, or its time is up."""

    job: int


Action: TypeAlias = Accept | Reject | Start | Resize | Evict | Stop


def changes(before: Sequence[Start], after: Sequence[Start], live: set[int]) -> list[Action]:
    """What leads from one placement to the next. Actions that free GPUs come first."""
    old, new = ({each.job: each for each in placed} for placed in (before, after))
    leaving: list[Action] = [
        Evict(job) if job in live else Stop(job) for job in old if job not in new
    ]
    resized = [each for each in after if old.get(each.job, each) != each]
    # Jobs may swap nodes, so each first shrinks to what it has both before and after.
    kept = {each.job: _common(old[each.job], each) for each in resized}
    steps = [each for each in kept.values() if each != old[each.job]]
    steps += [each for each in resized if each != kept[each.job]]
    starting = [each for each in after if each.job not in old]
    return [*leaving, *(Resize(each.job, each.gpus, each.nodes) for each in steps), *starting]


def _common(old: Start, new: Start) -> Start:
    nodes = tuple(map(min, old.nodes, new.nodes))
    return Start(new.job, sum(nodes) if nodes else min(old.gpus, new.gpus), nodes)
