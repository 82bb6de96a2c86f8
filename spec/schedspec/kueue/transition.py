"""What each event does to the workloads."""

from collections.abc import Sequence
from dataclasses import replace

from schedspec.kueue.cycle import Decision, Outcome, decide
from schedspec.kueue.quota import request
from schedspec.kueue.records import (
    Choose,
    Cycle,
    Event,
    Phase,
    Reason,
    Release,
    State,
    Submit,
    Tie,
    Tree,
    Wake,
    Workload,
)
from schedspec.kueue.room import assessed, is_needless


def step(state: State, event: Event, *, tree: Tree) -> State:
    after = changed(state, event, tree=tree)
    is_at_rest = tree.watches_waste and isinstance(event, Cycle) and not moves(state, after)
    return replace(after, workloads=assessed(tree, after.workloads, is_at_rest))


def moves(before: State, after: State) -> bool:
    return len(before.workloads) != len(after.workloads) or any(
        old.phase is not new.phase
        for old, new in zip(before.workloads, after.workloads, strict=False)
    )


def changed(state: State, event: Event, *, tree: Tree) -> State:
    """All of a step but for what only the properties read of each workload."""
    if isinstance(event, Choose):
        return replace(state, part=event.part)
    if isinstance(event, Tie):
        return replace(state, workloads=_tied(state.workloads, event.turn), reasons=0)
    if state.exits_moved or state.reasons != 0 or any(each.may_tie for each in state.workloads):
        workloads = tuple([replace(e, may_tie=False) if e.may_tie else e for e in state.workloads])
        state = replace(state, workloads=workloads, exits_moved=False, reasons=0)
    if isinstance(event, Submit):
        return _submitted(tree, state, event)
    if isinstance(event, Release):
        released = _released(tree, state, event.turn)
        return released if event.wakes_later else _woken(released)
    if isinstance(event, Wake):
        return _woken(state)
    return carried_out(tree, state, decide(tree, state.workloads))


def bit_of(reason: Reason) -> int:
    if reason is Reason.IN_QUEUE:
        return 1
    return 2 if reason is Reason.RECLAMATION else 4


def rival_of(workloads: Sequence[Workload], holder: Workload) -> int:
    """The turn of the last recent holder of its priority before it, or -1."""
    turns = [
        each.turn
        for each in workloads
        if each.is_recent and each.priority == holder.priority and each.turn < holder.turn
    ]
    return max(turns, default=-1)


def _tied(workloads: Sequence[Workload], turn: int) -> tuple[Workload, ...]:
    holder = next(each for each in workloads if each.holds and each.turn == turn)
    place = rival_of(workloads, holder)
    moved = []
    for each in workloads:
        shift = 1 if each.holds and place <= each.turn < turn else 0
        moved.append(replace(each, turn=place if each == holder else each.turn + shift))
    return tuple(moved)


def _submitted(tree: Tree, state: State, event: Submit) -> State:
    new = Workload(
        id=state.next_id,
        queue=event.queue,
        need=event.need,
        priority=event.priority,
        shape=event.shape,
    )
    return replace(
        state,
        workloads=(*state.workloads, _queued(tree, state.workloads, new)),
        next_id=state.next_id + 1,
        wake_is_due=state.wake_is_due or _is_watched(tree, event.queue),
    )


def _is_watched(tree: Tree, queue: int) -> bool:
    """Under a Cohort that has a parent, any change of a queue's status brings a wake-up."""
    parent = tree.parents[queue]
    return tree.parks and parent >= 0 and tree.parents[parent] >= 0


def _are_alike(tree: Tree, one: Workload, other: Workload) -> bool:
    return (
        tree.gates.parks_equals
        and (one.queue, one.priority) == (other.queue, other.priority)
        and all(request(tree, one, r) == request(tree, other, r) for r in range(tree.resources))
    )


def _queued(tree: Tree, others: Sequence[Workload], workload: Workload) -> Workload:
    """One that is like a parked workload is parked untried."""
    follows = any(o.phase is Phase.PARKED and _are_alike(tree, o, workload) for o in others)
    return replace(workload, phase=Phase.PARKED if follows else Phase.WAITING, turn=0, flavors=0)


def _woken(state: State) -> State:
    woken = [
        replace(each, phase=Phase.WAITING) if each.phase is Phase.PARKED else each
        for each in state.workloads
    ]
    return replace(state, workloads=tuple(woken), wake_is_due=False)


def _released(tree: Tree, state: State, turn: int) -> State:
    """An evicted workload goes back to its old place in its queue."""
    leaving = next(each for each in state.workloads if each.holds and each.turn == turn)
    is_evicted = leaving.phase is Phase.EXITING
    rest = []
    for each in state.workloads:
        if each != leaving:
            place = each.turn - 1 if each.turn > turn else each.turn
            is_recent = each.is_recent and is_evicted
            moved = replace(each, turn=place, is_recent=is_recent) if each.holds else each
            rest.append(_outdated(moved, leaving.queue) if tree.flavors > 1 else moved)
        elif is_evicted:
            rest.append(_queued(tree, state.workloads, each))
    exiting = [each.turn for each in state.workloads if each.phase is Phase.EXITING]
    moved_on = len(exiting) > 1 and turn == min(exiting)
    return replace(state, workloads=tuple(rest), exits_moved=moved_on, wake_is_due=tree.parks)


def _outdated(workload: Workload, queue: int) -> Workload:
    has_scan = workload.flavors != 0 and not workload.holds and workload.queue == queue
    return replace(workload, scan_is_stale=True) if has_scan else workload


def carried_out(tree: Tree, state: State, decisions: Sequence[Decision]) -> State:
    if len(decisions) == 0:
        return state
    reasons, needless, wakes = 0, state.evicted_needlessly, state.wake_is_due
    for decision in decisions:
        if decision.outcome is Outcome.PREEMPTS:
            for target in decision.targets:
                reasons |= (
                    bit_of(target.reason) if target.holding.holder.phase is Phase.RUNNING else 0
                )
            needless = needless or (
                tree.watches_waste and is_needless(tree, state.workloads, decision)
            )
        elif decision.outcome is Outcome.ADMITTED:
            wakes = wakes or _is_watched(tree, decision.head.queue)
    # An eviction ends the second, as a finish does. So no endless run is all in one second.
    after = [
        replace(each, scanned_last=False, is_recent=each.is_recent and reasons == 0)
        if each.scanned_last or (each.is_recent and reasons != 0)
        else each
        for each in state.workloads
    ]
    for decision in decisions:
        after = [_affected(tree, after, each, decision) for each in after]
    if tree.flavors > 1:
        for old, new in zip(state.workloads, list(after), strict=True):
            if new.holds and new.phase is not old.phase:
                after = [_outdated(each, new.queue) for each in after]
    return replace(
        state,
        workloads=tuple(after),
        wake_is_due=wakes,
        reasons=reasons,
        evicted_needlessly=needless,
    )


def _affected(
    tree: Tree, workloads: Sequence[Workload], workload: Workload, decision: Decision
) -> Workload:
    head, outcome, assignment = decision.head, decision.outcome, decision.assignment
    strict = tree.policies[head.queue].strict
    preempts = outcome is Outcome.PREEMPTS
    awaits = preempts or outcome is Outcome.DEFERRED
    is_unfit = outcome is Outcome.NO_FIT or outcome is Outcome.NO_VICTIMS
    parks = is_unfit and not strict and assignment.resume == 0
    if workload != head:
        if awaits and workload.sticky and workload.queue == head.queue:
            return replace(workload, sticky=False)
        if preempts and workload in decision.victims:
            return replace(workload, phase=Phase.EXITING)
        follows = parks and workload.phase is Phase.WAITING and _are_alike(tree, workload, head)
        return replace(workload, phase=Phase.PARKED) if follows else workload
    if outcome is Outcome.ADMITTED:
        return replace(
            workload,
            phase=Phase.RUNNING,
            turn=sum(1 for each in workloads if each.holds),
            flavors=assignment.flavors,
            sticky=False,
            is_recent=tree.preempts,
            may_tie=any(each.is_recent and each.priority == head.priority for each in workloads),
            scan_is_stale=False,
        )
    forgets = awaits or (outcome is Outcome.SKIPPED and not tree.gates.keeps_scan)
    resume = 0 if forgets else assignment.resume
    return replace(
        workload,
        phase=Phase.PARKED if parks else Phase.WAITING,
        flavors=resume,
        sticky=(not strict or tree.gates.preemptors_first) if awaits else workload.sticky,
        preempted_others=workload.preempted_others or preempts,
        scanned_last=resume != 0,
        scan_is_stale=False,
    )
