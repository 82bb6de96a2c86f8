"""The Kueue machine for a few workloads whose sizes are unknown.

Each workload has a *seat*, which gives it a queue and a request. A seat has one live workload at a
time, of any priority, and the live workloads of a queue came in the order of their seats. Number
the workloads of any run in that order, and it is a run of their seats. A seat may also be taken
again, which finds many of the faults that need an endless stream.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TypeAlias, cast

from schedproof.kernel.native.unknowns import Bound
from schedproof.project.kueue.scope import Kind
from schedproof.project.kueue.sizes import largest, slots_of
from schedspec.kueue.assembly import Part, tree_machine
from schedspec.kueue.records import Choose, Event, State, Submit, Tree
from schedspec.kueue.tree import Layout
from schedspec.machine import Property

Bindings: TypeAlias = dict[int, int | range]

_IS_CALM = 0
"""The key that chooses the part."""
_NEVER, _ANY_TIME, _AFTER_THE_LAST = range(3)
"""When a seat may be taken. Nothing finishes in a calm run, so there none need be passed over."""


@dataclass(frozen=True)
class Seating:
    """The runs of one search."""

    queues: tuple[int, ...]
    """By seat, in rising order."""
    resource: str
    is_calm: bool


class Seats:
    def __init__(
        self,
        layout: Layout,
        queues: Sequence[int],
        priorities: Sequence[int],
        count: int,
        properties_of: Callable[[Tree], Mapping[str, Property]],
    ) -> None:
        self._layout, self._priorities = layout, priorities
        requests = list(product(range(count), layout.resources))
        self._requests = {each: key for key, each in enumerate(requests, _IS_CALM + 1)}
        arrivals = product(range(count), range(len(layout.queues)), priorities)
        self._arrivals = {each: key for key, each in enumerate(arrivals, len(requests) + 1)}
        tree = replace(layout.tree, shapes=cast("Sequence[int]", Bound(self._requests.values())))
        kinds = tuple(
            Submit(queue, 1, priority, seat)
            for seat, queue, priority in product(range(count), queues, priorities)
        )
        parts = [Part(workloads=count, kinds=kinds, is_calm=each) for each in (False, True)]
        machine = tree_machine(replace(layout, tree=tree), parts, properties_of(tree), "")
        part, when = Bound([_IS_CALM]), Bound(self._arrivals.values())
        may_happen, levels, width = machine.enabled, tuple(priorities), len(layout.queues)

        def may_sit(state: State, event: Submit) -> bool:
            seat, level = event.shape, levels.index(event.priority)
            rule = when[(seat * width + event.queue) * len(levels) + level]
            if rule == _NEVER:
                return False
            taken = [each.shape for each in state.workloads if each.queue == event.queue]
            last = max(taken, default=-1)
            return last == seat - 1 if rule == _AFTER_THE_LAST else last < seat

        def enabled(state: State, event: Event) -> bool:
            if isinstance(event, Choose) and event.part != part[0]:
                return False
            if isinstance(event, Submit) and not may_sit(state, event):
                return False
            return may_happen(state, event)

        self.machine = replace(machine, enabled=enabled)

    def bindings(self, seating: Seating) -> Bindings:
        layout = self._layout
        bindings: Bindings = {_IS_CALM: int(seating.is_calm)}
        bindings |= dict.fromkeys(self._requests.values(), 0)
        bindings |= dict.fromkeys(self._arrivals.values(), _NEVER)
        for seat, queue in enumerate(seating.queues):
            if slots_of(layout, queue, "pods"):
                bindings[self._requests[seat, "pods"]] = 1
            sizes = range(1, largest(layout, queue, seating.resource) + 1)
            bindings[self._requests[seat, seating.resource]] = sizes
            follows = seating.is_calm and queue in seating.queues[:seat]
            for priority in self._priorities:
                key = self._arrivals[seat, queue, priority]
                bindings[key] = _AFTER_THE_LAST if follows else _ANY_TIME
        return bindings

    def kinds_in(
        self, bindings: Bindings, sizes: Mapping[int, int], is_violated: Callable[[Bindings], bool]
    ) -> Iterator[Kind]:
        """Those that a violation with these sizes cannot do without."""
        bindings = bindings | {key: range(size, size + 1) for key, size in sizes.items()}
        for (seat, queue, priority), key in reversed(self._arrivals.items()):
            if bindings[key] == _NEVER or is_violated(bindings | {key: _NEVER}):
                bindings[key] = _NEVER
                continue
            keys = (self._requests[seat, resource] for resource in self._layout.resources)
            request = tuple(sizes.get(key, int(bindings[key] == 1)) for key in keys)
            yield Kind(queue, request, priority)
