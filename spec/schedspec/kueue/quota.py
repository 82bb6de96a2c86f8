"""Who may use how much. `used` has the usage of each cell.

A queue uses what its workloads hold. A cohort uses what its children use beyond what they keep.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from schedspec.kueue.records import FLAVOR_BITS, Cell, Tree, Workload

_ENDLESS = 1 << 61
"""More than any quota. A constant this large also keeps the search from choosing needs late, which
would only cost time here, as each need is read on arrival."""


@dataclass(frozen=True, slots=True)
class Portion:
    """What a workload takes of one slot."""

    slot: int
    amount: int
    is_short: bool = False
    """There is too little of it free, so it takes a preemption."""


@dataclass(frozen=True, slots=True)
class Holding:
    holder: Workload
    portions: tuple[Portion, ...] = field(compare=False)


def cell_of(tree: Tree, node: int, slot: int) -> Cell:
    return tree.cells[node * tree.slots + slot]


def request(tree: Tree, workload: Workload, resource: int) -> int:
    return workload.need * tree.shapes[workload.shape * tree.resources + resource]


def group_of(tree: Tree, queue: int, resource: int) -> int:
    return tree.group_of[queue * tree.resources + resource]


def slot_of(tree: Tree, queue: int, resource: int, flavor: int) -> int:
    return tree.slot_of[(queue * tree.resources + resource) * tree.flavors + flavor]


def flavor_in(tree: Tree, flavors: int, group: int) -> int:
    return (flavors >> FLAVOR_BITS * group) % (1 << FLAVOR_BITS) if tree.flavors > 1 else 0


def holding_of(tree: Tree, holder: Workload) -> Holding:
    portions = []
    for resource in range(tree.resources):
        amount = request(tree, holder, resource)
        if amount > 0 and tree.slots == tree.resources:
            portions.append(Portion(resource, amount))
        elif amount > 0:
            flavor = flavor_in(tree, holder.flavors, group_of(tree, holder.queue, resource))
            portions.append(Portion(slot_of(tree, holder.queue, resource, flavor), amount))
    return Holding(holder, tuple(portions))


def holdings_in(tree: Tree, workloads: Sequence[Workload]) -> list[Holding]:
    return [holding_of(tree, each) for each in workloads if each.holds]


def added(
    tree: Tree, used: Sequence[int], queue: int, portions: Sequence[Portion], sign: int = 1
) -> list[int]:
    after = list(used)
    for portion in portions:
        at, change = queue * tree.slots + portion.slot, sign * portion.amount
        while at >= 0:
            cell, before = tree.cells[at], after[at]
            after[at] = before + change
            at, change = cell.above, max(before + change, cell.kept) - max(before, cell.kept)
    return after


def without(
    tree: Tree, used: Sequence[int], holdings: Sequence[Holding], sign: int = -1
) -> list[int]:
    left = list(used)
    for each in holdings:
        left = added(tree, left, each.holder.queue, each.portions, sign)
    return left


def usage_of(tree: Tree, holdings: Sequence[Holding]) -> list[int]:
    return without(tree, [0] * len(tree.cells), holdings, 1)


def usage(tree: Tree, holders: Sequence[Workload]) -> list[int]:
    return usage_of(tree, [holding_of(tree, each) for each in holders])


def available(tree: Tree, used: Sequence[int], queue: int, slot: int = 0) -> int:
    """What the queue could take now, its own or borrowed. Reservations can make it negative."""
    at, room, below = queue * tree.slots + slot, _ENDLESS, 0
    while at >= 0:
        cell, taken = tree.cells[at], used[at]
        room = min(room, below + cell.most - taken)
        at, below = cell.above, below + max(cell.kept - taken, 0)
    return room


def ceiling(tree: Tree, node: int, slot: int = 0) -> int:
    return cell_of(tree, node, slot).ceiling


def unused(tree: Tree, used: Sequence[int], node: int, slot: int) -> int:
    """Of its nominal quota. It is negative while the node borrows."""
    at = node * tree.slots + slot
    return tree.cells[at].nominal - used[at]


def fits(
    tree: Tree, used: Sequence[int], queue: int, portions: Sequence[Portion], may_borrow: bool
) -> bool:
    return all(
        each.amount <= available(tree, used, queue, each.slot)
        and (may_borrow or each.amount <= unused(tree, used, queue, each.slot))
        for each in portions
    )


def borrows(tree: Tree, used: Sequence[int], node: int, portions: Sequence[Portion]) -> bool:
    """In any of these slots."""
    return any(unused(tree, used, node, each.slot) < 0 for each in portions)


def lender(tree: Tree, used: Sequence[int], queue: int, portion: Portion) -> Cell:
    """The lowest cell, from the queue up, whose nominal quota has room for it. Else the root's."""
    at, amount = queue * tree.slots + portion.slot, portion.amount
    while True:
        cell, taken = tree.cells[at], used[at]
        if cell.above < 0 or taken + amount <= cell.nominal:
            return cell
        at, amount = cell.above, amount - max(cell.kept - taken, 0)


def share(tree: Tree, used: Sequence[int], node: int) -> float:
    """The dominant resource share over the weight, with Kueue's own floats and their rounding."""
    highest, slot = 0.0, 0
    for resource in range(tree.resources):
        borrowed, end = 0, tree.slot_ends[resource]
        while slot < end:
            borrowed, slot = borrowed + max(-unused(tree, used, node, slot), 0), slot + 1
        lendable = tree.lendable[node * tree.resources + resource]
        if borrowed > 0 and lendable > 0.0:
            highest = max(highest, borrowed * 1000.0 / lendable)
    return highest / tree.weights[node]


def shares(tree: Tree, pairs: Sequence[tuple[Sequence[int], int]]) -> list[float]:
    """Of several usages and nodes. Each call of `share` would be compiled again."""
    return [share(tree, used, node) for used, node in pairs]


def is_flat(tree: Tree) -> bool:
    return len(tree.parents) <= len(tree.policies) + 1


def is_within(tree: Tree, node: int, ancestor: int) -> bool:
    if is_flat(tree):
        return node == ancestor or ancestor == len(tree.policies)
    while 0 <= node < ancestor:
        node = tree.parents[node]
    return node == ancestor


def side_of(tree: Tree, queue: int, other: int) -> int:
    """The highest node that holds `queue` and does not hold `other`."""
    node = queue
    while not is_flat(tree) and not is_within(tree, other, tree.parents[node]):
        node = tree.parents[node]
    return node
