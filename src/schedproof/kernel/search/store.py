"""Every state found so far, numbered in breadth-first order, and the edges between them."""

from __future__ import annotations

from collections.abc import Sequence

from schedproof.kernel.native.memory import Cells
from schedproof.kernel.search import interning as kernel
from schedproof.kernel.search import strong_components
from schedproof.kernel.search.budget import Budget, OutOfBudget
from schedproof.kernel.search.compiled_routines import compiled

_FIRST_TABLE = 1 << 12
_FIRST_ROOM = 1 << 19
_MOST_CELLS = (1 << 31) - 2


class Store:
    def __init__(self, first_key: Sequence[int], budget: Budget, *, keeps_edges: bool) -> None:
        self._budget, self._keeps_edges = budget, keeps_edges
        self._enter = compiled(kernel.enter, budget.options.cache)
        if keeps_edges:
            # It will be needed, and could not be loaded while LLVM optimises the machine.
            compiled(strong_components.measure, budget.options.cache)
        self._frame = self._enter.new_frame()
        self.key_words = len(first_key)
        self.keys, self.labels = Cells(_FIRST_ROOM), Cells(_FIRST_ROOM)
        self._parents, self.first_edges, self.edges = (Cells(_FIRST_ROOM, 32) for _ in range(3))
        self._label_cache = Cells(kernel.LABEL_CACHE + kernel.EDGE_CACHE, 32)
        self._classes = Cells(kernel.MAX_CLASSES + 1)
        self._table = Cells(_FIRST_TABLE)
        self._counters = Cells(kernel.COUNTER_WORDS)
        view = self._counters.view
        view[kernel.KEY_WORDS], view[kernel.TABLE_MASK] = len(first_key), _FIRST_TABLE - 1
        view[kernel.STATES], view[kernel.LABELS_END] = 1, 1
        view[kernel.KEEPS_EDGES] = keeps_edges
        for at, word in enumerate(first_key):
            self.keys.view[at] = word

    def __len__(self) -> int:
        return self._counters.view[kernel.STATES]

    @property
    def sources(self) -> int:
        """States from this one on have no edges."""
        return self._counters.view[kernel.SOURCES]

    @property
    def most_live(self) -> int:
        return self._counters.view[kernel.MOST_LIVE]

    def arriving_classes(self) -> list[int]:
        count = self._counters.view[kernel.CLASSES]
        if count > kernel.MAX_CLASSES:
            raise OutOfBudget(f"jobs come in more than {kernel.MAX_CLASSES:,} classes")
        return self._classes.view[:count].tolist()

    def key(self, state: int) -> list[int]:
        return self.keys.view[state * self.key_words : (state + 1) * self.key_words].tolist()

    def path_to(self, state: int) -> list[int]:
        path = [state]
        while path[-1]:
            path.append(self._parents.view[path[-1]])
        return path[::-1]

    def bytes_used(self, more_states: int = 0, more_words: int = 0) -> int:
        view = self._counters.view
        total = (len(self) + more_states) * (8 * self.key_words + 4 + 4 * self._keeps_edges)
        if self._keeps_edges:
            total += 8 * (view[kernel.EDGES] + more_states + view[kernel.LABELS_END] + more_words)
        return total + 8 * len(self._table.view)

    def add(self, successors: Cells, words: int, count: int) -> None:
        """Enter `count` successors. Raises `OutOfBudget` first, if they might not fit."""
        view = self._counters.view
        size = len(self._table.view)
        while 4 * (len(self) + count) > 3 * size:
            size *= 4 if size < 1 << 22 else 2
        growth = 8 * (size - len(self._table.view))
        self._budget.need_memory(self.bytes_used(count, words) + growth)
        if max(len(self), view[kernel.EDGES], view[kernel.LABELS_END]) + words > _MOST_CELLS:
            raise OutOfBudget("the graph has more than 2,000 million edges")
        self._make_room(count, words)
        if growth:
            self.close()
            self._table = Cells(size, scattered=True)
            view[kernel.TABLE_MASK], view[kernel.ENTERED] = size - 1, 0
        buffers = (self._counters, self._table, self.keys, self._parents, self.first_edges)
        labels = (self._label_cache, self.labels, self._classes)
        self._enter.run(self._frame, *buffers, self.edges, *labels, successors, words)

    def _make_room(self, count: int, words: int) -> None:
        """A thread that still reads the old keys holds on to them, and finds its states there."""
        view, states = self._counters.view, len(self)
        self.keys = self.keys.with_room(states * self.key_words, count * self.key_words)
        self._parents = self._parents.with_room(states, count)
        if self._keeps_edges:
            self.first_edges = self.first_edges.with_room(states + 1, count)
            self.edges = self.edges.with_room(2 * view[kernel.EDGES], 2 * count)
            self.labels = self.labels.with_room(view[kernel.LABELS_END], words)

    def rekey(self, keys: Cells, key_words: int, expanded: int) -> None:
        """Take the same states in another layout, and drop the edges from state `expanded` on."""
        view = self._counters.view
        self.keys, self.key_words, view[kernel.KEY_WORDS] = keys, key_words, key_words
        size = len(self._table.view)
        self.close()
        self._table, view[kernel.ENTERED] = Cells(size, scattered=True), 0
        if expanded < self.sources:
            view[kernel.SOURCES], view[kernel.EDGES] = expanded, self.first_edges.view[expanded]

    def room_for_keys(self, words: int) -> Cells:
        self._budget.need_memory(self.bytes_used() + 8 * words)
        return Cells(max(4 * words, _FIRST_ROOM), scattered=len(self) > _FIRST_ROOM)

    def close(self) -> None:
        """Free the table, for when no more states will come."""
        self._table = Cells(0)
