"""A tree of cohorts and queues, its workloads, and what can happen to them.

A *node* is a ClusterQueue or a Cohort, a *slot* is one resource in one flavor, and a *cell* is one
slot of one node. The tables are flat, so that native code reads them as plain arrays.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TypeAlias

from schedspec.machine import Serial

FLAVOR_BITS = 6
"""A resource group has at most 64 flavors, so one number can name a flavor of each group."""


class Reach(Enum):
    """Whom a workload may preempt, under Kueue's names."""

    NEVER = "Never"
    LOWER_PRIORITY = "LowerPriority"
    LOWER_OR_NEWER = "LowerOrNewerEqualPriority"
    ANY = "Any"


class Rule(Enum):
    """A preemption strategy of fair sharing."""

    FINAL_SHARE = "LessThanOrEqualToFinalShare"
    INITIAL_SHARE = "LessThanInitialShare"


class Reason(Enum):
    """Why a workload is evicted, as its Preempted condition says."""

    IN_QUEUE = "InClusterQueue"
    RECLAMATION = "InCohortReclamation"
    FAIR_SHARING = "InCohortFairSharing"
    WHILE_BORROWING = "InCohortReclaimWhileBorrowing"


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    """What a ClusterQueue sets besides its quotas."""

    strict: bool = False
    """StrictFIFO, as against BestEffortFIFO."""
    within: Reach = Reach.NEVER
    reclaim: Reach = Reach.NEVER
    preempts_to_borrow: bool = False
    threshold: int = 2**31
    """The highest priority that it may preempt in order to borrow."""
    stops_to_borrow: bool = True
    """It takes a flavor in which it must borrow, and tries no later one."""
    stops_to_preempt: bool = False
    prefers_preempting: bool = False
    """Of two flavors, it would rather preempt in one than borrow in the other."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Gates:
    """The feature gates that change decisions. `settings.GATES` has Kueue's names for them."""

    searches_again: bool = False
    parks_equals: bool = True
    sorts_by_priority: bool = True
    reclaims_within_nominal: bool = True
    borrowers_last: bool = True
    keeps_scan: bool = True
    preemptors_first: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Cell:
    nominal: int
    """The node's own quota, and all that its children may lend."""
    kept: int
    """The part of that which it never lends."""
    most: int
    """That plus its borrowing limit."""
    ceiling: int = 0
    """What it could take if nothing else ran."""
    above: int
    """The same slot of its parent, or -1."""
    height: int
    """Of the node. A queue has 0."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Tree:
    """The nodes under one root. The queues come first, and each node before its parent."""

    policies: tuple[Policy, ...]
    """One for each queue."""
    parents: tuple[int, ...]
    """By node. The root has -1."""
    weights: tuple[float, ...]
    resources: int
    slots: int
    slot_ends: tuple[int, ...]
    """By resource: the slot after its last. The slots of one resource are next to each other."""
    cells: tuple[Cell, ...]
    """By node and slot."""
    lendable: tuple[float, ...]
    """By node and resource: what its parent could ever give, in all flavors together."""
    group_of: tuple[int, ...]
    """By queue and resource: the resource group that covers it, or -1."""
    flavors: int
    """The most that any group has."""
    slot_of: tuple[int, ...]
    """By queue, resource and the place of a flavor in its group. Past the last flavor it is -1."""
    shapes: Sequence[int] = (1,)
    """By shape and resource: what a workload asks for with each unit of its need."""
    rules: tuple[Rule, ...] = ()
    """Without any, preemption is classic."""
    gates: Gates = Gates()
    preempts: bool = True
    """Whether any queue may."""
    parks: bool = True
    """Whether any queue is BestEffortFIFO."""
    holds_back: bool = True
    """Whether a head that finds no victims may keep other heads off its room."""
    watches_waste: bool = False
    """Whether needless evictions, idle quota and inversions are noted."""
    ranked: tuple[bool, ...] = ()
    """By queue: whether an inversion there counts."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Queue(Policy):
    """A ClusterQueue with one resource, for theorems about exact shares."""

    nominal: int
    most: int
    kept: int = 0
    cost: int = 1
    """What one borrowed unit adds to its share: the inverse of its weight, scaled to be whole."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Cohort:
    """A flat cohort of such queues."""

    queues: tuple[Queue, ...]
    shared: int


class Phase(Enum):
    WAITING = "waiting"
    PARKED = "parked"
    """Set aside by BestEffortFIFO until the next wake-up."""
    RUNNING = "running"
    EXITING = "exiting"
    """Evicted, but it still holds its quota."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Workload:
    """Two records are equal when their ids are. Ids grow with arrival."""

    id: Serial
    queue: int = field(compare=False)
    need: int = field(compare=False)
    priority: int = field(default=0, compare=False)
    shape: int = field(default=0, compare=False)
    phase: Phase = field(default=Phase.WAITING, compare=False)
    turn: int = field(default=0, compare=False)
    """While it holds quota, how many of the other holders count as admitted before it."""
    flavors: int = field(default=0, compare=False)
    """For each group: the flavor that it holds or, while it waits, the next one to try."""
    sticky: bool = field(default=False, compare=False)
    """It was the last of its queue to preempt, so BestEffortFIFO tries it first."""
    preempted_others: bool = field(default=False, compare=False)
    """Only the properties read this, and the next three."""
    is_entitled: bool = field(default=False, compare=False)
    """It is first in its queue, with a right to its nominal quota."""
    is_left_idle: bool = field(default=False, compare=False)
    """The last event was a cycle that changed nothing, though it fits quota that nobody uses."""
    is_kept_out: bool = field(default=False, compare=False)
    """Likewise, though only less urgent workloads of its queue keep it out of nominal quota."""
    is_recent: bool = field(default=False, compare=False)
    """It may have been admitted in this very second."""
    may_tie: bool = field(default=False, compare=False)
    """It has just been admitted, and another of its priority is recent."""
    scanned_last: bool = field(default=False, compare=False)
    """The last cycle left it with flavors to try."""
    scan_is_stale: bool = field(default=False, compare=False)
    """What its queue holds has changed since then."""

    @property
    def holds(self) -> bool:
        return self.phase is Phase.RUNNING or self.phase is Phase.EXITING


@dataclass(frozen=True, slots=True)
class State:
    workloads: tuple[Workload, ...] = ()
    next_id: Serial = 0
    exits_moved: bool = False
    """The last event was the exit of the earliest admitted of several evicted workloads."""
    wake_is_due: bool = False
    reasons: int = 0
    """A bit for each `Reason` for which the last event evicted. Only the properties read this."""
    evicted_needlessly: bool = False
    """At any time so far. Only the properties read this."""
    part: int = 0
    """The part of the scope that this run keeps to, or -1 before one is chosen."""
    has_cycled: bool = False
    """The last event was a cycle. It is kept only in a calm part."""


@dataclass(frozen=True, slots=True)
class Submit:
    queue: int
    need: int
    priority: int = 0
    shape: int = 0


@dataclass(frozen=True, slots=True)
class Cycle:
    """One pass of the scheduler. It is the tick."""


@dataclass(frozen=True, slots=True)
class Release:
    """The holder with this turn gives up its quota: it finishes, or if evicted it exits."""

    turn: int
    wakes_later: bool = False
    """Otherwise the parked wake before the next cycle."""


@dataclass(frozen=True, slots=True)
class Wake:
    """The parked workloads are queued again. Kueue does this a second after quota is released."""


@dataclass(frozen=True, slots=True)
class Tie:
    """The holder with this turn was admitted in the same second as the one of its priority before
    it, and has the larger UID. So it counts as the earlier of the two."""

    turn: int


@dataclass(frozen=True, slots=True)
class Choose:
    """The first event, where the scope has several parts."""

    part: int


Event: TypeAlias = Submit | Cycle | Release | Wake | Tie | Choose
