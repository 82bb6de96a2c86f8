"""Gives the jobs of each tick their places in the picture."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeAlias

from schedproof.explain.story.data import GpuUse, Span

Shares: TypeAlias = Mapping[str | None, tuple[int, GpuUse]]
"""For each job, how many GPUs it has and how. None stands for no job, as on a failed worker."""


class GpuPlaces:
    """GPUs `first` to `first + size - 1`, tick after tick. A job stays on the GPUs that it had."""

    def __init__(self, first: int, size: int) -> None:
        self._first, self._end = first, first + size
        self._spans: list[Span] = []

    def place(self, shares: Shares, spill: int) -> list[Span]:
        """What does not fit is put at `spill` and on."""
        wanted = {job: count for job, (count, _) in shares.items()}
        spans = []
        for span in self._spans:
            if count := min(span.count, wanted.get(span.job, 0)):
                spans.append(Span(span.first, count, shares[span.job][1], span.job))
                wanted[span.job] -= count
        spilled = []
        for job, count in wanted.items():
            gaps = list(self._gaps(spans))
            # One piece reads better than several.
            for first, room in [gap for gap in gaps if gap[1] >= count][:1] or gaps:
                if piece := min(room, count):
                    spans.append(Span(first, piece, shares[job][1], job))
                    count -= piece
            if count:
                spilled.append(Span(spill, count, shares[job][1], job))
                spill += count
        self._spans = _joined(spans)
        return self._spans + spilled

    def _gaps(self, spans: list[Span]) -> Iterator[tuple[int, int]]:
        cursor = self._first
        for first, count in [*sorted((s.first, s.count) for s in spans), (self._end, 0)]:
            if first > cursor:
                yield cursor, first - cursor
            cursor = first + count


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: span.first):
        last = joined[-1] if joined else None
        if last and last.job == span.job and last.first + last.count == span.first:
            joined[-1] = replace(last, count=last.count + span.count)
        else:
            joined.append(span)
    return joined
