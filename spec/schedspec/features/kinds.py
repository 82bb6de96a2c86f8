"""Kinds of GPU, on which jobs run at different speeds. Each node has GPUs of one kind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

from schedspec.attributes import asked, part
from schedspec.features.nodes import Node
from schedspec.named import Named, Speeds

if TYPE_CHECKING:
    from schedspec.events import Submit
    from schedspec.records import Job, State
    from schedspec.rules import Rules


@part
class Asked:
    __slots__ = ()
    speeds: Named = asked(
        None,
        "speeds",
        record=Speeds,
        parts=lambda rules: tuple(kind.name for kind in rules.gpu_kinds),
        needs="gpu_kinds",
        nouns=("speeds", "speeds"),
        usual=("the usual speeds", "the usual ones"),
        told=lambda speeds: (
            "speed "
            + " and ".join(f"{each} on {kind}" for kind, each in speeds._asdict().items() if each)
            + " only" * (0 in speeds)
        ),
    )
    """Its own speed on each kind, in the place of the kinds' usual speeds."""


@dataclass(frozen=True, slots=True)
class GpuKind:
    name: Named
    gpus: int
    speed: int = 1
    """The work that a job does on it in a tick, unless the job has speeds of its own."""


def speed_on(kinds: Sequence[GpuKind], job: Job | Submit, node: Node) -> int:
    """0 if the job cannot run there."""
    if len(kinds) == 0:
        return 1
    return kinds[node.kind].speed if job.speeds is None else int(job.speeds[node.kind])


def gang_speed(state: State, job: Job, rules: Rules) -> int:
    """A gang works as fast as its slowest GPU."""
    if len(rules.gpu_kinds) == 0:
        return 1
    nodes = [state.nodes[lease.node] for lease in state.leases if lease.job == job.id]
    return min((speed_on(rules.gpu_kinds, job, node) for node in nodes), default=0)


def nodes_of(rules: Rules) -> tuple[Node, ...]:
    """The kinds lie on the nodes in order."""
    starts = list(accumulate((kind.gpus for kind in rules.gpu_kinds), initial=0))
    edges = list(accumulate(rules.nodes, initial=0))
    if starts[-1] != edges[-1] or not all(start in edges for start in starts):
        raise ValueError("the kinds of GPU, in their order, must fill whole nodes and all of them")
    return tuple(
        Node(size, kind=sum(start <= first for start in starts) - 1)
        for size, first in zip(rules.nodes, edges, strict=False)
    )
