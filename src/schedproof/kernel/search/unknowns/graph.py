"""The graphs of all cells at once: each edge has the set of cells in whose graph it is.

Every operation on sets treats each bit by itself, so for one cell this is a plain search of that
cell's graph.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from schedproof.kernel.cpython.liveness_marks import ViolatingLoops
from schedproof.kernel.search import rows
from schedproof.kernel.search.budget import Budget

Column = Any
"""An array with an item for each edge."""


class Edges(NamedTuple):
    sources: Column
    targets: Column
    marks: Column
    cells: Column

    def only(self, kept: Column) -> Edges:
        return Edges(*(column[kept] for column in self))

    def merged(self) -> Edges:
        """Those that differ only in their cells are made one."""
        edges = self.only(np.lexsort((self.marks, self.targets, self.sources)))
        is_first = np.zeros(len(edges.cells), bool)
        is_first[:1] = True
        for column in edges[:3]:
            is_first[1:] |= column[1:] != column[:-1]
        cells = np.bitwise_or.reduceat(edges.cells, np.flatnonzero(is_first))
        return edges.only(is_first)._replace(cells=cells)

    def within(self, cells: Column) -> Edges:
        narrowed = self._replace(cells=self.cells & cells)
        return narrowed.only(narrowed.cells.astype(bool))


class CellGraph:
    def __init__(self, states: int, edges: Edges, fates: Column, budget: Budget) -> None:
        """An edge has the cells that reach it and take it, and a row of fates as in `rows`."""
        self._states, self._edges, self._fates, self._budget = states, edges, fates.T, budget
        self._merged = edges.merged()

    def with_loop(self, loops: ViolatingLoops) -> int:
        edges = self._merged.only(self._merged.marks & loops.barred == 0)
        return self._with_fair_loop(self._states, edges, loops.wanted)

    def with_staying_job(self, loops: ViolatingLoops) -> int:
        """A node is a state and the position of a job in it."""
        positions, parts = len(self._fates), [self._edges.only(slice(0))]
        for position, fates in enumerate(self._fates):
            later = ((fates & rows.FATE_MASK) >> 1) - 1
            edges = self._edges._replace(
                sources=self._edges.sources * positions + position,
                targets=self._edges.targets * positions + later,
            )
            is_excused = fates >> rows.FATE_BITS & loops.outsiders != 0
            parts.append(edges.only((later >= 0) & ~is_excused & (edges.marks & loops.barred == 0)))
        edges = Edges(*map(np.concatenate, zip(*parts, strict=True))).merged()
        return self._with_fair_loop(self._states * positions, edges, loops.wanted)

    def _with_fair_loop(self, nodes: int, edges: Edges, wanted: int) -> int:
        """Emerson and Lei's fixpoint: keep the edges that lead on to each wanted mark.

        A loop with all the marks never loses an edge. And from an edge that is left, a run can go
        from mark to mark for ever.
        """
        marks = [1 << bit for bit in range(wanted.bit_length()) if wanted >> bit & 1]
        while len((edges := _in_components(nodes, edges, wanted)).cells):
            self._budget.need_time("looking for loops at every size")
            before = edges.cells
            edges = edges.within(_leading_to(nodes, edges, marks)[edges.targets])
            if np.array_equal(before, edges.cells):
                return _union(edges.cells)
        return 0


def _union(sets: Column) -> int:
    return int(np.bitwise_or.reduce(sets, initial=0))


def _in_components(nodes: int, edges: Edges, wanted: int) -> Edges:
    """A loop lies in one strong component of all the graphs together, which has its marks."""
    links = np.ones(len(edges.cells), bool), (edges.sources, edges.targets)
    count, component = connected_components(coo_matrix(links, (nodes, nodes)), connection="strong")
    edges = edges.only(component[edges.sources] == component[edges.targets])
    marks = np.zeros(count, np.int64)
    np.bitwise_or.at(marks, component[edges.sources], edges.marks)
    return edges.only(marks[component[edges.sources]] & wanted == wanted)


def _leading_to(nodes: int, edges: Edges, marks: Sequence[int]) -> Column:
    """For each node, the cells in which it leads to an edge with each of the marks."""
    # Backwards, and from the last node to the first, since most edges go to a later one.
    earlier: list[dict[int, int]] = [{} for _ in range(nodes)]
    sources, targets = (nodes - 1 - column for column in edges[:2])
    for source, target, cells in zip(sources.tolist(), targets.tolist(), edges.cells, strict=True):
        earlier[target][source] = earlier[target].get(source, 0) | cells
    leading = np.full(nodes, -1, object)
    for mark in marks:
        is_marked, own = edges.marks & mark != 0, np.zeros(nodes, object)
        np.bitwise_or.at(own, sources[is_marked], edges.cells[is_marked])
        spread(reached := own.tolist(), earlier, sources[is_marked].tolist())
        leading &= np.array(reached, object)
    return leading[::-1]


def spread(reached: list[int], onward: Sequence[dict[int, int]], starts: Iterable[int]) -> set[int]:
    """Hands the cells of each node on along its edges. Gives the nodes that this came by."""
    later, visited = set(starts), set()
    # In sweeps, so that a node gathers many cells before it hands them on.
    while later:
        queue, queued, later = sorted(later), later, set()
        while queue:
            own = reached[node := heappop(queue)]
            for target, cells in onward[node].items():
                if (more := reached[target] | own & cells) != reached[target]:
                    reached[target] = more
                    if target <= node:
                        later.add(target)
                    elif target not in queued:
                        queued.add(target)
                        heappush(queue, target)
        visited |= queued
    return visited
