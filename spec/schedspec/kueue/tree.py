"""From queues and cohorts under their names to the flat tables of a `Tree`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import TypeAlias

from schedspec.kueue.quota import available, ceiling
from schedspec.kueue.records import Cell, Gates, Policy, Reach, Rule, Tree

UNLIMITED = 1 << 52
"""Stands for any quota that is too large to run out. Sums of it still fit a machine word."""
_NO_WEIGHT = 2.0**-200
"""Dividing by it keeps the order of shares, and puts them above those of any real weight."""

Slot: TypeAlias = tuple[str, str]
"""A resource and a flavor."""


@dataclass(frozen=True, slots=True)
class Quota:
    nominal: int
    borrowing_limit: int | None = None
    lending_limit: int | None = None


@dataclass(frozen=True, slots=True)
class Group:
    resources: tuple[str, ...]
    flavors: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Node:
    """A ClusterQueue or, without a policy, a Cohort."""

    name: str
    parent: str = ""
    groups: tuple[Group, ...] = ()
    quotas: Mapping[Slot, Quota] = field(default_factory=dict)
    weight: float = 1.0
    policy: Policy | None = None


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A tree, and the names of what it numbers."""

    tree: Tree
    nodes: tuple[Node, ...]
    resources: tuple[str, ...]
    slots: tuple[Slot, ...]

    @property
    def queues(self) -> tuple[str, ...]:
        return tuple(node.name for node in self.nodes if node.policy)

    def with_shapes(self, shapes: Sequence[Sequence[int]]) -> "Layout":
        flat = tuple(amount for shape in shapes for amount in shape)
        return replace(self, tree=replace(self.tree, shapes=flat))


def layout_of(nodes: Sequence[Node], rules: Sequence[Rule], gates: Gates) -> Layout:
    """The nodes must have one root, and include every cohort that is named as a parent."""
    cohorts = {node.name: node for node in nodes if node.policy is None}

    def depth(node: Node) -> int:
        return 1 + depth(cohorts[node.parent]) if node.parent else 0

    queues = [node for node in nodes if node.policy]
    order = [*queues, *sorted(cohorts.values(), key=depth, reverse=True)]
    places = {node.name: place for place, node in enumerate(order) if node.policy is None}
    parents = [places[node.parent] if node.parent else -1 for node in order]
    named = list(dict.fromkeys(slot for node in order for slot in node.quotas))
    resources = list(dict.fromkeys(resource for resource, _ in named))
    slots = sorted(named, key=lambda slot: resources.index(slot[0]))
    flavors = max((len(group.flavors) for node in queues for group in node.groups), default=1)
    group_of, slot_of = [], []
    for node in queues:
        for resource in resources:
            covering = [n for n, group in enumerate(node.groups) if resource in group.resources]
            names = node.groups[covering[0]].flavors if covering else ()
            group_of.append(covering[0] if covering else -1)
            slot_of += [slots.index((resource, name)) for name in names]
            slot_of += [-1] * (flavors - len(names))
    policies = tuple(node.policy for node in queues if node.policy)
    tree = Tree(
        policies=policies,
        parents=tuple(parents),
        weights=tuple(node.weight or _NO_WEIGHT for node in order),
        resources=len(resources),
        slots=len(slots),
        slot_ends=tuple(accumulate(sum(r == name for r, _ in slots) for name in resources)),
        cells=tuple(_cells(order, parents, slots)),
        lendable=(),
        group_of=tuple(group_of),
        flavors=flavors,
        slot_of=tuple(slot_of),
        rules=tuple(rules),
        gates=gates,
        preempts=any(
            each.within is not Reach.NEVER or (each.reclaim is not Reach.NEVER and len(queues) > 1)
            for each in policies
        ),
        parks=not all(each.strict for each in policies),
        holds_back=gates.preemptors_first or any(e.reclaim is not Reach.ANY for e in policies),
    )
    idle = [0] * len(tree.cells)
    cells = (
        replace(cell, ceiling=available(tree, idle, *divmod(number, len(slots))))
        for number, cell in enumerate(tree.cells)
    )
    tree = replace(tree, cells=tuple(cells))
    lendable = [
        float(sum(ceiling(tree, parent, n) for n, slot in enumerate(slots) if slot[0] == resource))
        if parent >= 0
        else 0.0
        for parent in parents
        for resource in resources
    ]
    tree = replace(tree, lendable=tuple(lendable))
    return Layout(tree=tree, nodes=tuple(order), resources=tuple(resources), slots=tuple(slots))


def _cells(order: Sequence[Node], parents: Sequence[int], slots: Sequence[Slot]) -> Iterator[Cell]:
    lent, heights = [0] * (len(order) * len(slots)), [0] * len(order)
    for place, (node, parent) in enumerate(zip(order, parents, strict=True)):
        height = heights[place]
        heights[parent] = max(heights[parent], height + (parent >= 0))
        for number, slot in enumerate(slots):
            quota = node.quotas.get(slot, Quota(0))
            total = min(lent[place * len(slots) + number] + quota.nominal, UNLIMITED)
            if parent < 0:
                yield Cell(nominal=total, kept=0, most=total, above=-1, height=height)
                continue
            limit = UNLIMITED if quota.borrowing_limit is None else quota.borrowing_limit
            kept = 0 if quota.lending_limit is None else max(total - quota.lending_limit, 0)
            above = parent * len(slots) + number
            lent[above] += total - kept
            yield Cell(nominal=total, kept=kept, most=total + limit, above=above, height=height)
