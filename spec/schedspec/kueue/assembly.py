"""A tree and a scope, as a machine that the engines check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from schedspec.kueue.properties import OF_WASTE, RECLAIM, entitled, exits_move_on, no_wake_is_due
from schedspec.kueue.quota import ceiling, request
from schedspec.kueue.records import (
    Choose,
    Cycle,
    Event,
    Phase,
    Release,
    State,
    Submit,
    Tie,
    Wake,
    Workload,
)
from schedspec.kueue.telling import Teller
from schedspec.kueue.transition import changed, rival_of, step
from schedspec.kueue.tree import Layout
from schedspec.machine import AgainAndAgain, Assumption, Machine, Property

MOST_WORKLOADS = 12


@dataclass(frozen=True, kw_only=True)
class Part:
    """A set of runs. A scope of several parts has the runs of each."""

    workloads: int
    """Live at once."""
    kinds: tuple[Submit, ...]
    is_calm: bool = False
    """Nothing finishes, and a workload arrives only after a cycle, while none is exiting."""


def tree_machine(
    layout: Layout,
    parts: Sequence[Part],
    asked: Mapping[str, Property],
    scope: str,
    twins: Sequence[int] = (),
) -> Machine[State, Event]:
    """Where there are several parts, each kind of workload must have a shape of its own.

    `twins` has for each queue the last one before it that differs only in name, or -1. An empty
    queue has no state, so in a calm part its first workload goes to the first empty one of its
    twins. Every run is then still there, under other names.
    """
    tree = replace(
        layout.tree,
        watches_waste=any(name in asked for name in OF_WASTE),
        ranked=layout.tree.ranked or (True,) * len(layout.queues),
    )
    earlier = tuple(twins) or (-1,) * len(tree.policies)
    has_parts = len(parts) > 1 or parts[0].is_calm
    shapes = len(tree.shapes) // tree.resources
    limits = tuple(part.workloads for part in parts)
    calm = tuple(part.is_calm for part in parts)
    offered = tuple(
        shape in own for own in ({kind.shape for kind in part.kinds} for part in parts)
        for shape in range(shapes)
    )  # fmt: skip

    advance = step if tree.watches_waste or RECLAIM in asked else changed

    def may_arrive(state: State, event: Submit) -> bool:
        if len(state.workloads) >= limits[state.part]:
            return False
        if has_parts and not offered[state.part * shapes + event.shape]:
            return False
        if not calm[state.part]:
            return True
        return _is_settled(state) and _is_first_choice(earlier, state, event.queue)

    def enabled(state: State, event: Event) -> bool:
        if isinstance(event, Choose):
            return state.part < 0
        if isinstance(event, Submit):
            return state.part >= 0 and may_arrive(state, event)
        if isinstance(event, Release):
            return any(
                each.holds
                and each.turn == event.turn
                and (each.phase is Phase.EXITING or not calm[state.part])
                for each in state.workloads
            )
        if isinstance(event, Tie):
            return any(
                each.may_tie and each.turn == event.turn and rival_of(state.workloads, each) >= 0
                for each in state.workloads
            )
        return state.wake_is_due or not isinstance(event, Wake)

    def step_in_part(state: State, event: Event) -> State:
        after = advance(state, event, tree=tree)
        is_calm = state.part >= 0 and calm[state.part] and len(state.workloads) < limits[state.part]
        has_cycled = isinstance(event, Cycle) or (state.has_cycled and isinstance(event, Tie))
        return replace(after, has_cycled=is_calm and has_cycled)

    turns = range(max(limits))
    assumed: dict[str, Assumption] = {
        "an evicted workload exits in the end": AgainAndAgain(exits_move_on)
    }
    if tree.parks:
        assumed["a wake-up that is due comes"] = AgainAndAgain(no_wake_is_due)
    return Machine(
        initial=State(part=-1 if has_parts else 0),
        events=(
            Cycle(),
            *map(Release, turns),
            *([*(Release(turn, True) for turn in turns), Wake()] if tree.parks else ()),
            *(map(Tie, turns[1:]) if tree.preempts else ()),
            *(map(Choose, range(len(parts))) if has_parts else ()),
            *dict.fromkeys(kind for part in parts for kind in part.kinds),
        ),
        step=step_in_part if has_parts else partial(advance, tree=tree),
        properties=asked,
        enabled=enabled,
        tick=Cycle(),
        live=entitled,
        identity=lambda workload: workload.id,
        assumptions=assumed,
        max_live=max(limits),
        scope=scope,
        wording=Teller(layout).wording(),
    )


def _is_settled(state: State) -> bool:
    is_exiting = any(each.phase is Phase.EXITING for each in state.workloads)
    return len(state.workloads) == 0 or (state.has_cycled and not is_exiting)


def _is_first_choice(earlier: Sequence[int], state: State, queue: int) -> bool:
    twin = -1 if any(each.queue == queue for each in state.workloads) else earlier[queue]
    while twin >= 0 and any(each.queue == twin for each in state.workloads):
        twin = earlier[twin]
    return twin < 0


def can_fill(layout: Layout, parts: Sequence[Part]) -> bool:
    """False if what the queues share cannot run out, whatever of these workloads is live."""
    tree, root = layout.tree, len(layout.nodes) - 1
    for resource, name in enumerate(layout.resources):
        slots = [number for number, slot in enumerate(layout.slots) if slot[0] == name]
        least = min(filter(None, (ceiling(tree, root, slot) for slot in slots)), default=0)
        for part in parts:
            asks = [request(tree, workload_of(kind), resource) for kind in part.kinds]
            if max(asks) * part.workloads > least:
                return True
    return False


def workload_of(kind: Submit) -> Workload:
    return Workload(
        id=0, queue=kind.queue, need=kind.need, priority=kind.priority, shape=kind.shape
    )
