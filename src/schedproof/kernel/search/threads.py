"""Threads that expand states ahead of the store. Their results are handed on in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

from schedproof.kernel.native import choices
from schedproof.kernel.native.assembly import Site
from schedproof.kernel.native.function import NativeFunction
from schedproof.kernel.native.layout import CHOICES
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.resources import usable_cores
from schedproof.kernel.search import expansion as ex
from schedproof.kernel.search import packing, rows
from schedproof.kernel.search.store import Store

TRIAL_STATES = 1000
"""These go through one worker, so what is learnt from them does not depend on the cores."""
_ROOM, _WORDS_A_SHARE = 1 << 21, 1 << 17
"""A share should fit the cache. But some states have far more successors than others."""
_FIRST_SHARE = 250
_MOST_THREADS = 8
"""One thread enters all the states, and it cannot keep up with more."""


class Worker:
    """The memory for one call of the expander at a time."""

    def __init__(self, function: NativeFunction, table: Cells, ways_to_end: int) -> None:
        self.frame, self.table = function.new_frame(), table
        self.frame.view[CHOICES] = table.address
        self.control = Cells(ex.CONTROL_WORDS)
        self.endings = Cells(ex.ENDING_WORDS * ways_to_end)
        self.out = Cells(_ROOM + rows.KEY + packing.MAX_KEY_WORDS + rows.MAX_LABEL_WORDS)
        self.stop: Site | None = None
        """Where the last call stopped, if it could not go on."""

    def assign(self, start: int, end: int, mode: int = ex.SEARCHING) -> None:
        control = self.control.view
        control[ex.STATE], control[ex.END], control[ex.MODE] = start, end, mode
        control[ex.EVENT] = control[ex.OUTCOME] = control[ex.IS_STEPPING] = 0
        control[ex.LAST_OUTCOME], self.stop = -1, None
        self.table.view[choices.LENGTH] = 0
        choices.next_outcome(self.table.view)  # A call that stopped has left its splits.

    def make_room(self) -> None:
        control = self.control.view
        control[ex.WRITTEN], control[ex.COUNT], control[ex.ROOM] = 0, 0, _ROOM

    @property
    def is_done(self) -> bool:
        return self.stop is not None or self.control.view[ex.STATE] >= self.control.view[ex.END]


@cache
def cores() -> int:
    return min(usable_cores(), _MOST_THREADS)


def in_order(
    store: Store, start: int, new_worker: Callable[[], Worker], expand: Callable[[Worker], None]
) -> Generator[Worker, None, None]:
    """Gives a worker each time that it holds the next successors, until the store stops growing."""
    threads = cores()
    idle: list[Worker] = []
    busy: deque[tuple[Worker, int, Future[None] | None]] = deque()
    assigned, share = start, _FIRST_SHARE
    with ThreadPoolExecutor(threads) as pool:
        while busy or assigned < len(store):
            size = min(len(store) - assigned, share)
            is_worth_a_thread = threads > 1 and size == share and assigned >= TRIAL_STATES
            if not busy or (is_worth_a_thread and len(busy) <= threads):
                worker = idle.pop() if idle else new_worker()
                worker.assign(assigned, assigned + size)
                busy.append(
                    (worker, size, pool.submit(expand, worker) if is_worth_a_thread else None)
                )
                assigned += size
                continue
            worker, size, job = busy.popleft()
            job.result() if job else expand(worker)
            words = worker.control.view[ex.WRITTEN]
            yield worker
            while not worker.is_done:
                expand(worker)
                words += worker.control.view[ex.WRITTEN]
                yield worker
            idle.append(worker)
            if assigned >= TRIAL_STATES:
                share = max(1, min(2 * share, size * _WORDS_A_SHARE // (words + 1)))
