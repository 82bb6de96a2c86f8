"""Victim selection: whom a workload that does not fit evicts."""

from collections.abc import Sequence
from dataclasses import dataclass

from schedspec.kueue.quota import (
    Holding,
    Portion,
    added,
    available,
    borrows,
    fits,
    holding_of,
    is_flat,
    is_within,
    shares,
    side_of,
    unused,
    usage_of,
)
from schedspec.kueue.records import Cohort, Phase, Reach, Reason, Rule, Tree, Workload


@dataclass(frozen=True, slots=True)
class Target:
    holding: Holding
    reason: Reason


def targets(
    tree: Tree,
    holdings: Sequence[Holding],
    used: Sequence[int],
    incoming: Workload,
    portions: Sequence[Portion],
) -> list[Target]:
    """The holders that make room for these portions, or none if no permitted set does."""
    if not tree.preempts:
        return []
    short = [each for each in portions if each.is_short]
    candidates = [each for each in holdings if _is_candidate(tree, used, incoming, short, each)]
    if len(candidates) == 0:
        return []
    if len(tree.rules) > 0:
        return _by_share(tree, used, incoming, portions, candidates)
    return _classic(tree, used, incoming, portions, candidates)


def victims(tree: Tree, holders: Sequence[Workload], incoming: Workload) -> list[Workload]:
    """The same for a workload on its own, in its first flavors."""
    holdings = [holding_of(tree, each) for each in holders]
    used = usage_of(tree, holdings)
    portions = [
        Portion(p.slot, p.amount, p.amount > available(tree, used, incoming.queue, p.slot))
        for p in holding_of(tree, incoming).portions
    ]
    return [each.holding.holder for each in targets(tree, holdings, used, incoming, portions)]


def allows(rule: Rule, own: float, before: float, after: float) -> bool:
    """From the preemptor's share once it runs, and the target's with and without the victim."""
    return own <= after if rule is Rule.FINAL_SHARE else own < before


def is_fair(
    cohort: Cohort, rule: Rule, used: Sequence[int], incoming: Workload, target: Workload
) -> bool:
    """`allows` on the exact shares of a flat cohort. `used` has the usage of each queue."""

    def exact(queue: int, change: int) -> int:
        own = cohort.queues[queue]
        return max(used[queue] + change - own.nominal, 0) * own.cost

    own = exact(incoming.queue, incoming.need)
    return allows(rule, own, exact(target.queue, 0), exact(target.queue, -target.need))


def is_borrowing(cohort: Cohort, used: Sequence[int], queue: int) -> bool:
    return used[queue] > cohort.queues[queue].nominal


def _is_candidate(
    tree: Tree, used: Sequence[int], incoming: Workload, short: Sequence[Portion], holding: Holding
) -> bool:
    own, holder = tree.policies[incoming.queue], holding.holder
    reach = own.within if holder.queue == incoming.queue else own.reclaim
    is_newer = holder.priority == incoming.priority and holder.id > incoming.id
    is_reached = holder.priority < incoming.priority or (reach is Reach.LOWER_OR_NEWER and is_newer)
    return (
        reach is not Reach.NEVER
        and (reach is Reach.ANY or is_reached)
        and (holder.queue == incoming.queue or borrows(tree, used, holder.queue, short))
        and any(each.slot == held.slot for held in holding.portions for each in short)
    )


def _order(holder: Workload, kind: int) -> tuple[bool, int, int, int, int]:
    return holder.phase is not Phase.EXITING, kind, holder.priority, -holder.turn, holder.id


def _give_back(
    tree: Tree,
    used: Sequence[int],
    queue: int,
    portions: Sequence[Portion],
    taken: Sequence[Target],
    may_borrow: bool,
) -> list[Target]:
    """The last one taken stays taken. The others are spared, latest first, where there is room."""
    left = list(used)
    chosen: list[Target] = []
    for target in reversed(taken):
        spared = added(tree, left, target.holding.holder.queue, target.holding.portions)
        if len(chosen) > 0 and fits(tree, spared, queue, portions, may_borrow):
            left = spared
        else:
            chosen.insert(0, target)
    return chosen


_BY_RIGHT, _BY_PRIORITY, _OWN = 0, 1, 2
"""The kinds of candidate under classic preemption, in the order in which they are taken."""


def _classic(
    tree: Tree,
    used: Sequence[int],
    incoming: Workload,
    portions: Sequence[Portion],
    candidates: Sequence[Holding],
) -> list[Target]:
    """It makes up to two attempts: one that may end in borrowing, and one that may not."""
    queue, own = incoming.queue, tree.policies[incoming.queue]
    short = [each for each in portions if each.is_short]
    running = added(tree, used, queue, portions)
    ranked = sorted(
        [
            (each, _kind(tree, running, queue, portions, each.holder))
            for each in candidates
            if is_flat(tree) or _is_exposed(tree, used, queue, short, each.holder)
        ],
        key=lambda pair: _order(pair[0].holder, pair[1]),
    )
    is_under = all(unused(tree, used, queue, each.slot) > 0 for each in short)
    only_borrowing = all(kind == _OWN for _, kind in ranked) or not (
        own.preempts_to_borrow or is_under
    )
    attempts = 1 if only_borrowing else 2
    may_borrow = (
        only_borrowing or own.preempts_to_borrow or any(kind == _BY_RIGHT for _, kind in ranked)
    )
    while attempts > 0:
        left = list(used)
        taken: list[Target] = []
        for holding, kind in ranked:
            holder = holding.holder
            reason = Reason.IN_QUEUE if kind == _OWN else Reason.RECLAMATION
            is_lower = holder.priority < incoming.priority and holder.priority <= own.threshold
            if kind == _BY_PRIORITY and own.preempts_to_borrow and is_lower:
                reason = Reason.WHILE_BORROWING
            elif kind == _BY_PRIORITY and may_borrow:
                continue
            if _is_exposed(tree, left, queue, short, holder):
                left = added(tree, left, holder.queue, holding.portions, -1)
                taken.append(Target(holding, reason))
                if fits(tree, left, queue, portions, may_borrow):
                    return _give_back(tree, left, queue, portions, taken, may_borrow)
        attempts, may_borrow = attempts - 1, not may_borrow
    return []


def _kind(
    tree: Tree, running: Sequence[int], queue: int, portions: Sequence[Portion], holder: Workload
) -> int:
    """A holder is taken by right if the preemptor would not borrow from its side of the tree."""
    if holder.queue == queue:
        return _OWN
    node = queue
    while not is_within(tree, holder.queue, node):
        if not borrows(tree, running, node, portions):
            return _BY_RIGHT
        node = tree.parents[node]
    return _BY_PRIORITY


def _is_exposed(
    tree: Tree, used: Sequence[int], queue: int, slots: Sequence[Portion], holder: Workload
) -> bool:
    """A node that is within its nominal quota in these slots loses nothing to one outside it."""
    node = holder.queue
    while not is_within(tree, queue, node):
        if not borrows(tree, used, node, slots):
            return False
        node = tree.parents[node]
    return True


def _by_share(
    tree: Tree,
    used: Sequence[int],
    incoming: Workload,
    portions: Sequence[Portion],
    candidates: Sequence[Holding],
) -> list[Target]:
    """The queue with the highest share gives up its first candidate that the rule allows.

    Those that the first rule refuses go to the second, which looks at one in each queue.
    """
    queue = incoming.queue
    ranked = sorted(
        candidates, key=lambda each: _order(each.holder, int(each.holder.queue == queue))
    )
    running = added(tree, used, queue, portions)
    short = [each for each in portions if each.is_short]
    by_right = tree.gates.reclaims_within_nominal and not borrows(tree, running, queue, short)
    untried, is_first_rule, source = list(ranked), True, -1
    refused: list[Holding] = []
    taken: list[Target] = []
    while len(untried) > 0 or (is_first_rule and len(tree.rules) > 1):
        if not any(each.holder.queue == source for each in untried):
            source = _highest_share(tree, running, queue, untried)
        if source < 0:
            may_retry = is_first_rule and len(tree.rules) > 1
            untried, is_first_rule = [e for e in ranked if may_retry and e in refused], False
            continue
        holding = untried.pop([each.holder.queue for each in untried].index(source))
        if not is_first_rule:
            untried = [each for each in untried if each.holder.queue != source]
        after = added(tree, running, source, holding.portions, -1)
        reason = Reason.IN_QUEUE if source == queue else Reason.RECLAMATION
        if source != queue and not by_right:
            ours, theirs = side_of(tree, queue, source), side_of(tree, source, queue)
            rule = tree.rules[0] if is_first_rule else Rule.INITIAL_SHARE
            own, old, new = shares(tree, [(running, ours), (running, theirs), (after, theirs)])
            if not allows(rule, own, old, new):
                refused.append(holding)
                continue
            reason = Reason.FAIR_SHARING
        taken.append(Target(holding, reason))
        running, source = after, -1
        left = added(tree, running, queue, portions, -1)
        if fits(tree, left, queue, portions, True):
            return _give_back(tree, left, queue, portions, taken, True)
    return []


def _highest_share(
    tree: Tree, used: Sequence[int], queue: int, candidates: Sequence[Holding]
) -> int:
    """The queue to take from next, or -1: from the root down, the child with the highest share.

    Among equals a cohort goes first, and then the queue whose candidate comes first.
    """
    every_slot = [Portion(slot, 0) for slot in range(tree.slots)]
    best = -1
    for each in (holding.holder for holding in candidates):
        if each.queue == best or not _is_exposed(tree, used, queue, every_slot, each):
            continue
        if best >= 0:
            new, old = side_of(tree, each.queue, best), side_of(tree, best, each.queue)
            mine, highest = shares(tree, [(used, new), (used, old)])
            wins_ties = new >= len(tree.policies) and new > old
            if mine < highest or (mine == highest and not wins_ties):
                continue
        best = each.queue
    return best
