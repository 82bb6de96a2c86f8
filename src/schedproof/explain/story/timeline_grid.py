"""Fits the GPUs of a tick into the letters of one row.

A large pool has several GPUs to a letter. Amounts are then rounded, but never to nothing: a node
with one idle GPU does not look full, and a job with one GPU does not vanish.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import NamedTuple

from schedproof.explain.story.data import GpuUse, Span


class Stretch(NamedTuple):
    """Letters in a row. With no use they are idle, and with a use but no job they are shared."""

    job: str | None
    use: GpuUse | None
    size: int


class Grid:
    def __init__(self, nodes: Sequence[int], room: int) -> None:
        """Nodes that cannot each have two letters, one busy and one idle, are drawn as one."""
        gpus = sum(nodes)
        self.sizes = nodes if _width(nodes, gpus) <= room else [gpus]
        self.scale = 1 + bisect_left(
            range(1, gpus), True, key=lambda scale: _width(self.sizes, scale) <= room
        )
        self.width = _width(self.sizes, self.scale)

    def nodes(self, spans: Sequence[Span], victims: Collection[str]) -> list[list[Stretch]]:
        rows = []
        for first, size in zip(accumulate(self.sizes, initial=0), self.sizes, strict=False):
            row, cursor = [], first
            for span in sorted(spans, key=lambda span: span.first):
                if first <= span.first < first + size:
                    row += [Stretch(None, None, span.first - cursor), _of(span)]
                    cursor = span.first + span.count
            row.append(Stretch(None, None, first + size - cursor))
            rows.append(_squeezed(row, _letters(size, self.scale), victims))
        return rows

    def beyond(self, spans: Sequence[Span], room: int, victims: Collection[str]) -> list[Stretch]:
        """The GPUs that are handed out though the pool does not have them."""
        row = [_of(span) for span in spans if span.first >= sum(self.sizes)]
        wanted = _letters(sum(cells.size for cells in row), self.scale)
        return _squeezed(row, min(wanted, room), victims)


def _of(span: Span) -> Stretch:
    return Stretch(None if span.use is GpuUse.DOWN else span.job, span.use, span.count)


def _letters(gpus: int, scale: int) -> int:
    return max(-(-gpus // scale), min(gpus, 2))


def _width(nodes: Sequence[int], scale: int) -> int:
    return sum(_letters(size, scale) + 1 for size in nodes) - 1


def _squeezed(row: list[Stretch], letters: int, victims: Collection[str]) -> list[Stretch]:
    """Each part has one letter, and each further one goes to the part that is most short of it."""
    gpus = sum(cells.size for cells in row)
    if gpus == letters:
        return row
    # Jobs give up their own letters if there are too few, and victims last.
    for named in ({cells.job for cells in row}, victims, ()):
        parts = Counter[tuple[str | None, GpuUse | None]]()
        for job, use, count in sorted(row, key=lambda cells: cells.use is None):
            if count:
                parts[(job, use) if job is None or job in named else (None, GpuUse.RUNS)] += count
        if len(parts) <= letters:
            break
    given = dict.fromkeys(parts, 1)
    for _ in range(letters - len(parts)):
        given[max(parts, key=lambda part: parts[part] * letters - given[part] * gpus)] += 1
    return [Stretch(*part, count) for part, count in given.items()]
