"""Did running jobs ever hold more GPUs than there are?"""

from collections.abc import Sequence

import numpy as np

from schedproof.kernel.findings import Verdict
from schedproof.tools.audit.checks import (
    Bounds,
    Case,
    CheckResult,
    gpus_in_words,
    in_words,
    unknown,
)
from schedproof.tools.audit.doubting import unless_in_doubt
from schedproof.tools.audit.queue import RecordedQueue
from schedproof.tools.audit.sums import exactly
from schedproof.tools.histories.doubts import About, Doubt, Floats, Mask
from schedspec.words import counted, listed


class Usage:
    """GPUs in use from each of `times` to the next. GPUs freed at a time can be used at it."""

    def __init__(self, start: Floats, end: Floats, share: Floats) -> None:
        self.times = np.concatenate([start, end, [np.inf]])
        self.times.sort()
        self.times = self.times[np.append(True, self.times[1:] != self.times[:-1])]

        def in_use(held: Floats) -> Floats:
            changes = np.zeros(len(self.times))
            np.add.at(changes, np.searchsorted(self.times, start), held)
            np.subtract.at(changes, np.searchsorted(self.times, end), held)
            return np.cumsum(changes, out=changes)

        self.gpus = exactly(in_use, share)

    @classmethod
    def of(
        cls, queue: RecordedQueue, jobs: Mask, doubts: Sequence[Doubt] = (), gpus: int = 0
    ) -> "Usage":
        """With the `doubts` at their worst. A need that may be any is taken to overfill `gpus`."""
        history, which = queue.history, slice(None) if jobs.all() else jobs
        start, share = history.start[which], history.share[which]
        end = np.where(np.isnan(history.end), np.inf, history.end)[which]
        for doubt in doubts:
            ran = doubt.taking(doubt.start < doubt.end)
            start, end = np.append(start, ran.start), np.append(end, ran.end)
            share = np.append(share, np.where(ran.share < 1e9, ran.share, gpus + 1))
        return cls(start, end, share)

    def at(self, times: Floats) -> Floats:
        return self.gpus[np.searchsorted(self.times, times, "right") - 1]

    def excesses(self, gpus: int, grace: float) -> list[tuple[int, int]]:
        """The stretches above `gpus`, as ranges of `times`."""
        edges = np.flatnonzero(np.diff(self.gpus > gpus, prepend=False, append=False)).tolist()
        spans = zip(edges[::2], edges[1::2], strict=True)
        return [(a, b) for a, b in spans if self.times[b] - self.times[a] > grace]


def capacity(queue: RecordedQueue, bounds: Bounds) -> CheckResult:
    history, gpus = queue.history, bounds.gpus
    if not queue.started.any():
        return unknown("no job in the log started")
    recorded = Usage.of(queue, queue.started & ~np.isnan(history.duration))
    top = int(recorded.gpus.argmax())
    peak = f"{gpus_in_words(recorded.gpus[top])}, at {history.clock(recorded.times[top])}"
    figures = {"peak": float(recorded.gpus[top]), "gpus": gpus}
    if gpus is None:
        return unknown(f"give the pool's size with --gpus. The peak is {peak}", figures)
    sure, doubts = queue.started & queue.certain(About.GPUS), queue.doubts(About.GPUS)
    certain = Usage.of(queue, sure) if doubts else recorded
    excesses = certain.excesses(gpus, bounds.grace)
    if not excesses and bounds.is_shared:
        cause = f"the jobs that were left out share the {gpus:,} GPUs. --gpus gives these a pool"
        return unknown(f"the peak is {peak}, but {cause}", figures)
    if not excesses:
        possible = Usage.of(queue, sure, doubts, gpus) if doubts else recorded
        spans = possible.times[np.array(possible.excesses(gpus, bounds.grace), int).reshape(-1, 2)]

        def meets_an_excess(doubt: Doubt) -> Mask:
            before = np.searchsorted(spans[:, 1], doubt.start, "right")
            return (np.searchsorted(spans[:, 0], doubt.end) > before) & (doubt.start < doubt.end)

        reason = f"the peak is {peak}"
        if recorded.gpus[top] > gpus and not len(spans):
            reason += f", and no excess outlasts {in_words(bounds.grace)}"
        is_bounded = all((doubt.share < 1e9).all() for doubt in doubts)
        if len(spans) and is_bounded and possible.gpus.max() > recorded.gpus[top]:
            reason += f", and may be up to {gpus_in_words(possible.gpus.max())}"
        return unless_in_doubt(CheckResult(Verdict.HOLDS, reason, figures), doubts, meets_an_excess)
    times = np.minimum(certain.times, queue.horizon)
    lengths = [float(times[last] - times[first]) for first, last in excesses]
    excesses.sort(key=lambda span: -certain.gpus[span[0] : span[1]].max())
    reason = (
        f"more than {counted(gpus, 'GPU')} in use {counted(len(excesses), 'time')},"
        f" for {in_words(sum(lengths))} in all and {in_words(max(lengths))} at the longest"
    )
    evidence = tuple(_excess(queue, sure, certain, *span) for span in excesses[: bounds.evidence])
    figures |= {"cases": len(excesses), "seconds": sum(lengths), "longest": max(lengths)}
    return CheckResult(Verdict.VIOLATED, reason, figures, evidence)


def _excess(queue: RecordedQueue, jobs: Mask, usage: Usage, first: int, last: int) -> Case:
    clock = queue.history.clock
    top = first + int(usage.gpus[first:last].argmax())
    at, since, until = usage.times[top], usage.times[first], min(usage.times[last], queue.horizon)
    start = queue.history.start
    running = np.flatnonzero(jobs & (start <= at) & ~(queue.history.end <= at))
    newest = running[np.argsort(-start[running], kind="stable")].tolist()
    return Case(
        f"{gpus_in_words(usage.gpus[top])} at {clock(at)}, in an excess of"
        f" {in_words(until - since)}; newest first: {listed(map(queue.named, newest))}",
        {
            "gpus": float(usage.gpus[top]),
            "at": clock(at),
            "from": clock(since),
            "until": clock(until),
            "jobs": [queue.name(job) for job in newest],
        },
    )
