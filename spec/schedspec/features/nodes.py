"""GPUs that lie on nodes. `schedspec.placement` finds room on them, and `leases.py` books it."""

from dataclasses import dataclass
from enum import Enum

from schedspec.attributes import asked, part
from schedspec.machine import Serial


class Layout(Enum):
    """Where a job's GPUs may lie, on a machine with nodes."""

    ANYWHERE = "anywhere"
    ONE_NODE = "one-node"
    WHOLE_NODES = "whole-nodes"


@part
class Asked:
    __slots__ = ()
    layout: Layout = asked(
        Layout.ANYWHERE, "layouts", needs="nodes", is_offered=lambda rules: len(rules.nodes) > 1
    )


@dataclass(frozen=True, slots=True)
class Node:
    gpus: int
    up: bool = True
    silent: int = 0
    """Ticks since its worker last answered, counted until its leases expire."""
    kind: int = 0
    """The index of the kind of its GPUs."""


@dataclass(frozen=True, slots=True)
class Lease:
    """The job with the id `job` has `gpus` of the node at index `node`."""

    job: Serial
    node: int
    gpus: int
    committed: bool = False
