"""One pass of the scheduler: a head from each queue, all judged against one snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from schedspec.kueue.flavors import Assignment, assign
from schedspec.kueue.preemption import Target, targets
from schedspec.kueue.quota import (
    Holding,
    Portion,
    added,
    borrows,
    fits,
    holdings_in,
    share,
    usage_of,
    without,
)
from schedspec.kueue.records import Phase, Reach, Tree, Workload


class Outcome(Enum):
    ADMITTED = "admitted"
    PREEMPTS = "preempts"
    """It is not admitted in this cycle, and nothing is reserved for it in the next."""
    DEFERRED = "deferred"
    """It will fit once the victims of an earlier head have gone."""
    SKIPPED = "skipped"
    """An earlier head of this cycle took its room or its victims."""
    NO_VICTIMS = "no victims"
    NO_FIT = "no fit"
    """It does not fit, and may not even look for victims."""


@dataclass(frozen=True, slots=True)
class Decision:
    head: Workload
    outcome: Outcome
    assignment: Assignment
    targets: tuple[Target, ...]

    @property
    def victims(self) -> list[Workload]:
        return [each.holding.holder for each in self.targets]


def decide(tree: Tree, workloads: Sequence[Workload]) -> list[Decision]:
    first = heads(tree, workloads)
    if len(first) == 0:
        return []
    holdings = holdings_in(tree, workloads)
    used = usage_of(tree, holdings)
    wishes = [_nominate(tree, holdings, used, head, -1) for head in first]
    doomed: list[Holding] = []
    decisions = []
    while len(wishes) > 0:
        wish = wishes.pop(_next(tree, used, wishes))
        overlaps = any(each.holding in doomed for each in wish.targets)
        if overlaps and tree.gates.searches_again:
            spared = [each for each in holdings if each not in doomed]
            left = without(tree, used, doomed)
            wish, overlaps = (
                _nominate(tree, spared, left, wish.head, wish.assignment.flavors),
                False,
            )
            if wish.outcome is Outcome.ADMITTED:
                wish = replace(wish, outcome=Outcome.DEFERRED)
        queue, taken = wish.head.queue, list(wish.assignment.portions)
        if wish.outcome is Outcome.NO_VICTIMS:
            taken = _held_back(tree, used, wish)
        elif wish.outcome is Outcome.ADMITTED or wish.outcome is Outcome.PREEMPTS:
            gone = [*doomed, *(each.holding for each in wish.targets)]
            if overlaps or not fits(tree, without(tree, used, gone), queue, taken, True):
                wish, taken = replace(wish, outcome=Outcome.SKIPPED), []
            else:
                doomed = gone
        used = added(tree, used, queue, taken)
        decisions.append(wish)
    return decisions


def heads(tree: Tree, workloads: Sequence[Workload]) -> list[Workload]:
    found: list[Workload] = []
    for each in workloads:
        if each.phase is Phase.WAITING and not any(is_ahead(tree, o, each) for o in found):
            found = [*(other for other in found if other.queue != each.queue), each]
    return found


def is_ahead(tree: Tree, one: Workload, other: Workload) -> bool:
    """Whether both are in one queue, and it tries `one` first."""
    if one.queue != other.queue:
        return False
    if one.sticky != other.sticky and not tree.policies[one.queue].strict:
        return one.sticky
    if one.priority != other.priority:
        return one.priority > other.priority
    return one.id < other.id


def _nominate(
    tree: Tree, holdings: Sequence[Holding], used: Sequence[int], head: Workload, only: int
) -> Decision:
    """What the head would do if it were the only one."""
    if (
        tree.flavors > 1
        and head.scan_is_stale
        and not (head.scanned_last and tree.gates.keeps_scan)
    ):
        head = replace(head, flavors=0)
    assignment = assign(tree, holdings, used, head, only)
    chosen: list[Target] = []
    if len(assignment.portions) == 0:
        outcome = Outcome.NO_FIT
    elif assignment.seems_to_fit:
        outcome = Outcome.ADMITTED
    else:
        chosen = list(assignment.targets)
        if tree.resources > 1:
            chosen = targets(tree, holdings, used, head, assignment.portions)
        outcome = Outcome.PREEMPTS if chosen else Outcome.NO_VICTIMS
    return Decision(head, outcome, assignment, tuple(chosen))


def _next(tree: Tree, used: Sequence[int], wishes: Sequence[Decision]) -> int:
    """Without fair sharing, borrowers go last. With it, each cohort puts up its lowest share."""
    if len(tree.policies) == 1 or len(wishes) == 1:
        return 0
    if len(tree.rules) == 0:
        ranks = [_rank(tree, each, each.assignment.height, 0.0) for each in wishes]
        return min(range(len(ranks)), key=lambda index: ranks[index])
    winners = [-1] * len(tree.parents)
    ranks = [(False, 0, 0.0, 0, wishes[0].head.id)] * len(tree.parents)
    for index, wish in enumerate(wishes):
        winners[wish.head.queue] = index
    node = 0
    while tree.parents[node] >= 0:
        if winners[node] >= 0:
            wish, parent = wishes[winners[node]], tree.parents[node]
            portions = wish.assignment.portions
            running = added(tree, used, wish.head.queue, portions)
            is_late = tree.gates.borrowers_last and borrows(tree, running, node, portions)
            rank = _rank(tree, wish, int(is_late), share(tree, running, node))
            if winners[parent] < 0 or rank < ranks[parent]:
                winners[parent], ranks[parent] = winners[node], rank
        node += 1
    return winners[node]


def _rank(
    tree: Tree, wish: Decision, borrowing: int, claim: float
) -> tuple[bool, int, float, int, int]:
    head, gates = wish.head, tree.gates
    urgency = -head.priority if gates.sorts_by_priority else 0
    return not (gates.preemptors_first and head.sticky), borrowing, claim, urgency, head.id


def _held_back(tree: Tree, used: Sequence[int], wish: Decision) -> list[Portion]:
    """A head that cannot count on reclaiming keeps later heads of this cycle off its room."""
    queue = wish.head.queue
    is_favoured = tree.gates.preemptors_first and wish.head.sticky
    if not tree.holds_back or (tree.policies[queue].reclaim is Reach.ANY and not is_favoured):
        return []
    held = []
    for each in wish.assignment.portions:
        at = queue * tree.slots + each.slot
        cell, taken = tree.cells[at], used[at]
        limit = cell.most - taken if wish.assignment.height > 0 else max(cell.nominal - taken, 0)
        held.append(Portion(each.slot, min(each.amount, limit)))
    return held
