"""Chooses the workloads to try, so that a search takes seconds. The verdict says what was chosen.

The states grow as the kinds of workload to the power of the live ones, and a run in which nothing
finishes has far fewer than one with every order of events. So a scope has several parts: a few
kinds in every order, and many kinds in calm runs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from schedproof.project.kueue import sizes
from schedproof.project.kueue.manifests import Manifests
from schedproof.project.kueue.sizes import Request
from schedspec.kueue.quota import cell_of
from schedspec.kueue.records import Policy, Reach, Tree
from schedspec.kueue.tree import Layout
from schedspec.machine import Property

WORKLOADS = 4
STATES = 400_000
_MOST_GROUPS = 6
_MOST_KINDS = 96
"""In one part. Every state tries every kind of every part."""


class Kind(NamedTuple):
    queue: int
    request: Request
    priority: int


@dataclass(frozen=True)
class Choice:
    workloads: int
    kinds: tuple[Kind, ...]
    is_calm: bool = False

    def covers(self, other: "Choice") -> bool:
        is_as_free = self.workloads >= other.workloads and self.is_calm <= other.is_calm
        return is_as_free and {*other.kinds} <= {*self.kinds}


@dataclass(frozen=True, kw_only=True)
class SizePlan:
    """What the search of every size is to cover."""

    layout: Layout
    groups: tuple[tuple[int, ...], ...]
    """Of the queues that get workloads. Twins beyond one for each workload are left out."""
    twins: tuple[int, ...]
    resources: tuple[str, ...]
    priorities: tuple[int, ...]
    lacks_priorities: bool
    """The chosen parts have more."""
    workloads: int
    budget: float
    is_demanded: bool
    """Anything less than every run of so many workloads gives no verdict."""
    properties_of: Callable[[Tree], Mapping[str, Property]]


def priorities_of(manifests: Manifests, layout: Layout) -> tuple[list[int], bool]:
    """The lowest, the highest and one between them. Also whether the input has those classes."""
    values = sorted({manifests.default_priority, *manifests.classes.values()})
    thresholds = [each.threshold for each in layout.tree.policies if each.threshold < 2**31]
    if len(values) == 1:
        low = min([*values, *thresholds])
        return list(
            dict.fromkeys([low, low + 1, *values])
        ) if layout.tree.preempts else values, False
    between = sorted(values[1:-1], key=lambda v: not any(values[0] <= t < v for t in thresholds))
    return [values[0], values[-1], *between[:1]], True


def twins_of(layout: Layout, queues: Sequence[int]) -> list[int]:
    """For each queue, the last one before it that differs only in name, or -1."""
    last: dict[str, int] = {}
    twins = [-1] * len(layout.queues)
    for queue in queues:
        settings = repr(replace(layout.nodes[queue], name=""))
        twins[queue], last[settings] = last.get(settings, -1), queue
    return twins


def depth_of(twins: Sequence[int], queue: int) -> int:
    """How many twins come before it."""
    depth = 0
    while (queue := twins[queue]) >= 0:
        depth += 1
    return depth


def rivals_in(layout: Layout, queues: Sequence[int]) -> list[list[int]]:
    """Groups of queues that are joined by slots in which one of them can borrow."""
    tree, groups = layout.tree, [[queue] for queue in queues]
    for number, slot in enumerate(layout.slots):
        users = {queue for queue in queues if slot in layout.nodes[queue].quotas}
        if any((cell := cell_of(tree, q, number)).ceiling > cell.nominal for q in users):
            joined = sorted(q for group in groups if users.intersection(group) for q in group)
            groups = [joined, *(group for group in groups if users.isdisjoint(group))]
    return sorted(groups, key=len, reverse=True)


@dataclass(frozen=True)
class Chooser:
    layout: Layout
    queues: Sequence[int]
    priorities: Sequence[int]
    twins: Sequence[int]
    workloads: int = WORKLOADS
    states: int = STATES
    resource: str = ""
    """If given, workloads ask for no other."""

    def choices(self, together: Sequence[list[int]]) -> list[Choice]:
        """Rivals keep their own parts, as a part of a larger group has only some of its queues."""
        found: list[Choice] = []
        rivals = [each for each in rivals_in(self.layout, self.queues) if each not in together]
        groups = [*together, *rivals][:_MOST_GROUPS]
        for group in groups:
            plans = list(self._plans(group))
            # Those that contend with nobody need little.
            states = self.states * len(group) ** 2 / sum(len(each) ** 2 for each in groups)
            total = sum(weight for weight, _ in plans)
            for weight, whole in plans:
                choice = self._cut(whole, states * weight / total)
                if choice.kinds and not any(each.covers(choice) for each in found):
                    found = [*(each for each in found if not choice.covers(each)), choice]
        return found

    def _plans(self, group: list[int]) -> Iterator[tuple[float, Choice]]:
        """Each part with all the kinds that it might have, and its weight in the budget."""
        layout, most, two = self.layout, self.workloads, self.priorities[:2]
        fewer = max(most - 1, 1)
        leads = [self.resource] if self.resource else sizes.leads(layout, group)
        unlike = list({sizes.proportions(layout, r): r for r in reversed(leads)}.values())

        def is_shared(resource: str) -> bool:
            return sum(bool(sizes.slots_of(layout, queue, resource)) for queue in group) > 1

        main, *others = sorted(unlike, key=lambda each: (not is_shared(each), leads.index(each)))

        def lean(resource: str) -> Callable[[int], list[Request]]:
            return lambda queue: sizes.lean_requests(layout, queue, resource)

        def plan(
            live: int, requests: Callable[[int], list[Request]], levels: Sequence[int], calm: bool
        ) -> Choice:
            return Choice(live, tuple(self._kinds(group, live, requests, levels)), calm)

        def staggered(queue: int) -> list[Request]:
            """With a kind or two for each queue, some must borrow, or none would ever wait."""
            requests, turn = lean(main)(queue), group.index(queue) % 3
            return [*requests[turn:3], *requests[:turn], *requests[3:]]

        yield 3, plan(most, staggered, two, False)
        yield 4, plan(fewer, lean(main), two, False)
        yield 2, plan(most, lean(main), two, True)
        yield 3, plan(fewer, lean(main), two, True)
        if len(self.priorities) > 2:
            yield 1, plan(fewer, lean(main), self.priorities, True)
        for other in others:
            yield 3 / len(others), plan(fewer, lean(other), two, True)
        if len(layout.resources) > 1 and not self.resource:

            def mixed(queue: int) -> list[Request]:
                return sizes.mixed_requests(layout, queue)

            yield 1, plan(min(most, 2), mixed, two, False)
            yield 1, plan(fewer, mixed, two, True)

    def _kinds(
        self,
        group: list[int],
        live: int,
        requests: Callable[[int], list[Request]],
        priorities: Sequence[int],
    ) -> list[Kind]:
        """The most telling first. Of many queues, those that differ most in their settings.

        Urgency tells less in a queue that cannot act on it by preempting.
        """
        policies = self.layout.tree.policies
        queues = [queue for queue in group if depth_of(self.twins, queue) < live]
        earlier: defaultdict[Policy, Iterator[int]] = defaultdict(count)
        queues = sorted(queues, key=lambda queue: next(earlier[policies[queue]]))
        resources = [self.resource] if self.resource else self.layout.resources
        owner = next((q for q in queues if sizes.is_owner(self.layout, q, resources)), None)
        queues = queues[: 2 * live]
        if owner is not None and owner not in queues:
            # Among borrowers alone, nobody would ever have quota to reclaim.
            queues = [owner, *queues[:-1]]
        ranked = [
            (
                rank + level * (0.75 if self._evicts(queue) else 2.25),
                place,
                Kind(queue, request, priority),
            )
            for place, queue in enumerate(queues)
            for rank, request in enumerate(requests(queue))
            for level, priority in enumerate(priorities)
        ]
        return [kind for *_, kind in sorted(ranked)]

    def _evicts(self, queue: int) -> bool:
        own = self.layout.tree.policies[queue]
        return own.within is not Reach.NEVER or own.reclaim is not Reach.NEVER

    def _cut(self, whole: Choice, states: float) -> Choice:
        size = min(len(whole.kinds), _MOST_KINDS)
        while size > 2 and self._guess(replace(whole, kinds=whole.kinds[:size])) > states:
            size -= 1
        kinds = whole.kinds[:size]
        if whole.is_calm:
            # Twins stand for each other, so a later one needs all the kinds of an earlier one.
            kept = {(self._first_twin(k.queue), k.request, k.priority) for k in kinds}
            kinds = tuple(k for k in whole.kinds if (self._first_twin(k.queue), *k[1:]) in kept)
        return replace(whole, kinds=kinds)

    def _first_twin(self, queue: int) -> int:
        while self.twins[queue] >= 0:
            queue = self.twins[queue]
        return queue

    def _guess(self, choice: Choice) -> float:
        """Of its states, by factors that were fitted to a few searches."""
        tree, live = self.layout.tree, choice.workloads
        queues = {kind.queue for kind in choice.kinds}
        crowd = 1 + 0.25 * (min(len(queues), live) - 1)
        evicts = any(map(self._evicts, queues))
        each: float = (1.55 if choice.is_calm else 2.1) * tree.flavors ** (
            0.8 if evicts and not choice.is_calm else 0.4
        )
        each *= (1.2 if choice.is_calm else 1.45) if evicts else 1
        rosters = float(len(choice.kinds) ** live)
        if choice.is_calm:
            rosters /= max(1 + depth_of(self.twins, queue) for queue in queues) ** 1.3
        return rosters * crowd * each**live * (2.5 if tree.parks and not choice.is_calm else 1)
