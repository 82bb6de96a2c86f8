"""Passes of the component kernel over the stored graph, and paths through what they find."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from schedproof.kernel.cpython.liveness_marks import ViolatingLoops
from schedproof.kernel.findings import InternalFault
from schedproof.kernel.native.assembly import Site
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.search import cycle_ratio, rows
from schedproof.kernel.search import strong_components as kernel
from schedproof.kernel.search.budget import Budget
from schedproof.kernel.search.compiled_routines import compiled
from schedproof.kernel.search.space import StoredStep
from schedproof.kernel.search.store import Store
from schedproof.kernel.search.threads import cores

_STATES_A_CALL = 1 << 18
_LARGE = 300_000
_BYTES_A_NODE = 6
"""Its value, and an allowance for the stacks, which seldom hold more than a small part."""
_BYTES_A_SWEPT_STATE = 20


class Node(NamedTuple):
    state: int
    position: int = 0


class Edge(NamedTuple):
    step: StoredStep
    target: Node
    marks: int
    waited: int


def passes_at_once(store: Store, budget: Budget, positions: int) -> int:
    """How many are worth a thread each, and fit beside one whose results are still being read."""
    if len(store) <= _LARGE:
        return 1
    room = budget.options.memory_bytes - store.bytes_used()
    return max(1, min(cores(), room // (len(store) * positions * _BYTES_A_NODE) - 1))


class ComponentSearch:
    """The components among the edges that `loops` does not bar, found as far as is asked.

    With `positions`, a node is a state and a job's place in it. `known` is as in the kernel.
    """

    def __init__(
        self,
        store: Store,
        budget: Budget,
        loops: ViolatingLoops,
        *,
        positions: int = 0,
        measures_waits: bool = False,
        known: ComponentSearch | None = None,
    ) -> None:
        self._store, self._budget, self._loops = store, budget, loops
        self._measure = compiled(kernel.measure, budget.options.cache)
        if len(store) > _LARGE:
            self._measure.optimise()  # one call can cover the whole graph
        self._frame = self._measure.new_frame()
        self._positions = max(positions, 1)
        nodes = len(store) * self._positions
        budget.need_memory(store.bytes_used() + nodes * _BYTES_A_NODE)
        self._values = Cells(nodes, 32, scattered=True)
        self._viable = known if measures_waits else None
        self._known = known._values if known else self._values
        self._stacks = Cells(2 * nodes, 32), Cells(2 * nodes, 32)
        self._control = Cells(kernel.CONTROL_WORDS)
        control = self.control = self._control.view
        control[kernel.SOURCES], control[kernel.POSITIONS] = store.sources, self._positions
        control[kernel.FOLLOWS_JOB], control[kernel.MEASURES_WAITS] = positions > 0, measures_waits
        control[kernel.BARRED], control[kernel.WANTED] = loops.barred, loops.wanted
        control[kernel.ASKED], control[kernel.OUTSIDERS] = loops.asked, loops.outsiders
        control[kernel.HEEDS_KNOWN] = known is not None
        control[kernel.STUCK] = control[kernel.FIRST_ASKED] = kernel.NO_NODE

    def follow(self, states: int, position: int) -> None:
        """From each of the first `states` states."""
        store = self._store
        graph = (self._control, store.first_edges, store.edges, store.labels)
        memory = (*graph, self._values, self._known, *self._stacks)
        start = 0
        while start < states:
            self._budget.need_time(f"following jobs through {len(store):,} states")
            end = min(states, start + min(start + 1, _STATES_A_CALL))
            self._measure.run(self._frame, *memory, start, end, position)
            start = end

    def everywhere(self) -> ComponentSearch:
        if self.control[kernel.FOLLOWS_JOB]:
            self.follow(self._store.sources, kernel.EVERY_POSITION)
        else:
            self.follow(len(self._store), 0)
        return self

    @property
    def stuck(self) -> Node | None:
        """The earliest node on a loop that has every wanted mark."""
        node = self.control[kernel.STUCK]
        return None if node == kernel.NO_NODE else Node(*divmod(node, self._positions))

    def value(self, node: Node) -> int:
        return -1 - self._values.view[node.state * self._positions + node.position]

    def edges(self, node: Node) -> Iterator[Edge]:
        store = self._store
        first_edges, edges, labels = store.first_edges.view, store.edges.view, store.labels.view
        end = first_edges[node.state + 1] if node.state < store.sources else 0
        for edge in range(first_edges[node.state], end):
            target, label = edges[2 * edge], edges[2 * edge + 1]
            fate = kernel.fate_of(self.control, labels, label, node.position)
            if fate > 0 and (self._viable is None or self._viable.value(Node(target))):
                step = StoredStep(node.state, labels[label + rows.CODE], edge=edge)
                marks = kernel.marks_of(labels, label)
                yield Edge(step, Node(target, (fate >> 1) - 1), marks, fate & 1)

    def arrivals(self, state: int) -> Iterator[tuple[StoredStep, Node, int]]:
        """Each job that a step from `state` brings, with its class."""
        store = self._store
        first_edges, edges, labels = store.first_edges.view, store.edges.view, store.labels.view
        for edge in range(first_edges[state], first_edges[state + 1]):
            target, label = edges[2 * edge], edges[2 * edge + 1]
            step = StoredStep(state, labels[label + rows.CODE], edge=edge)
            first = label + rows.FATES + labels[label + rows.LIVE]
            for at in range(labels[label + rows.ARRIVED] & rows.COUNT_MASK):
                yield step, Node(target, labels[first + 2 * at]), labels[first + 2 * at + 1]

    def waiting(self, start: Node, ticks: int) -> list[StoredStep]:
        """A path on which the job waits so many ticks. `start` has that value, or a larger one."""
        steps: list[StoredStep] = []
        for left in reversed(range(ticks)):

            def waits(node: Node, left: int = left) -> Edge | None:
                edges = (e for e in self.edges(node) if e.waited and self.value(e.target) >= left)
                return next(edges, None)

            path, node = self.path(start, lambda node: waits(node) is not None, left.__lt__)
            edge = waits(node)
            assert edge is not None
            steps, start = [*steps, *path, edge.step], edge.target
        return steps

    def worst_mean_cost(self) -> Fraction:
        """For each tick, over the loops in the components that have every wanted mark."""
        store, sweep = self._store, compiled(cycle_ratio.sweep, self._budget.options.cache)
        if len(store) > _LARGE:
            sweep.optimise()
        self._budget.need_memory(store.bytes_used() + len(store) * _BYTES_A_SWEPT_STATE)
        frame, control = sweep.new_frame(), Cells(cycle_ratio.CONTROL_WORDS)
        view = control.view
        view[cycle_ratio.SOURCES], view[cycle_ratio.BARRED] = store.sources, self._loops.barred
        view[cycle_ratio.COST], view[cycle_ratio.TICKS] = 0, 1
        graph = (control, store.first_edges, store.edges, store.labels, self._values)
        outcome = cycle_ratio.BETTER_LOOP
        while outcome != cycle_ratio.AT_REST:
            self._budget.need_time(f"measuring loops among {len(store):,} states")
            if outcome == cycle_ratio.BETTER_LOOP:
                scratch = (Cells(len(store)), Cells(len(store), 32), Cells(len(store), 32))
            words = sweep.run(frame, *graph, *scratch)
            if isinstance(words, Site):
                raise InternalFault(f"the kernel that measures loops stopped at {words.where}")
            (outcome,) = words
        return Fraction(view[cycle_ratio.COST], view[cycle_ratio.TICKS])

    def loop(self, start: Node) -> list[StoredStep]:
        """The shortest one through `start` that has every wanted mark."""
        # The nodes of one component have one value, so the others can be passed over.
        value = self.value(start)
        return self.path(start, start.__eq__, value.__eq__, self._loops.wanted)[0]

    def path(
        self,
        start: Node,
        is_goal: Callable[[Node], bool],
        may_pass: Callable[[int], bool],
        wanted: int = 0,
    ) -> tuple[list[StoredStep], Node]:
        """The shortest one to a goal that has the `wanted` marks, by nodes of certain values."""
        first = (start, 0)
        came_from: dict[tuple[Node, int], tuple[tuple[Node, int], StoredStep]] = {}
        queue = deque([first])
        while queue:
            self._budget.need_time("closing a loop")
            node, covered = here = queue.popleft()
            if covered == wanted and is_goal(node):
                steps = []
                while here != first:
                    here, step = came_from[here]
                    steps.append(step)
                return steps[::-1], node
            for edge in self.edges(node):
                later = (edge.target, covered | edge.marks & wanted)
                if later not in came_from and later != first and may_pass(self.value(edge.target)):
                    came_from[later] = here, edge.step
                    queue.append(later)
        raise InternalFault("explore found a component, but no path to it or round it")
