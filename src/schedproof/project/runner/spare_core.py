"""Lets a lone check do a part of its work in a copy of its process, on a core that is idle.

The answers are those that the check would get by itself. Whatever goes wrong in the copy, the
check does that work itself, and so meets the trouble in the usual way.
"""

import math
import pickle
from collections.abc import Callable
from typing import Any, Self, TypeVar

from schedproof.kernel.findings import Later
from schedproof.project.cache.recorder import Record, absorb, records
from schedproof.project.runner.workers import Link, Workers, end_with_the_parent

T = TypeVar("T")


class SpareCore:
    """Leaving the `with` block stops the work that nobody has asked for."""

    def __init__(self, link: Link, memory_limit: int) -> None:
        self._link, self._memory_limit = link, memory_limit
        self._started: list[Workers[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for workers in self._started:
            workers.stop()

    def aside(self, work: Callable[[], T]) -> Later[T]:
        workers = Workers[None](self._memory_limit)
        self._started.append(workers)
        try:
            workers.start(None, lambda _, link: self._in_the_copy(work, link))
        except OSError:
            return Later(work)
        return Later(lambda: self._answer(workers, work), workers.stop)

    def _in_the_copy(self, work: Callable[[], T], link: Link) -> tuple[T, list[Record]] | None:
        end_with_the_parent()
        self._link.divert(link)
        answer = work()
        # A user's object may be equal only to itself.
        return (answer, records()) if pickle.loads(pickle.dumps(answer)) == answer else None

    def _answer(self, workers: Workers[None], work: Callable[[], T]) -> T:
        answers: list[tuple[None, Any]] = []
        stage = self._link.current
        while workers.running:
            if (copy := workers.running[0]).stage:  # `workers` keeps it to its time
                self._link.stage(copy.stage, math.inf)
                self._link.progress(copy.progress)
            answers += workers.collect()
        self._link.stage(*stage)
        match answers:
            case [(_, tuple((answer, list(seen))))]:
                absorb(seen)
                return answer  # type: ignore[no-any-return]
        return work()
