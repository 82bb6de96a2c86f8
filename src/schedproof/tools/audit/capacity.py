"""Did running jobs ever hold more GPUs than there are?"""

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
from schedproof.tools.audit.queue import RecordedQueue
from schedproof.tools.histories.history import Floats, Mask
from schedspec.words import counted, listed

_MILLIONTHS = 1_000_000
_ROUNDING = 1.0
"""Seconds by which a duration may fall short of the time from start to end."""


class Usage:
    """GPUs in use from each of `times` to the next. GPUs freed at a time can be used at it."""

    def __init__(self, queue: RecordedQueue, jobs: Mask) -> None:
        history = queue.history
        self.jobs = jobs
        self.start, self.end = history.start, np.nan_to_num(history.end, nan=np.inf)
        self.times, places = np.unique([self.start[jobs], self.end[jobs]], return_inverse=True)
        # Whole numbers, so that ten tenths of a GPU are exactly one.
        held = np.floor(history.share[jobs] * _MILLIONTHS + 1e-3)
        changes = np.bincount(places.ravel(), np.concatenate([held, -held]), len(self.times))
        self.gpus: Floats = np.cumsum(changes) / _MILLIONTHS

    def excesses(self, gpus: int, grace: float) -> list[tuple[int, int]]:
        """The stretches above `gpus`, as ranges of `times`."""
        edges = np.flatnonzero(np.diff(self.gpus > gpus, prepend=False, append=False)).tolist()
        spans = zip(edges[::2], edges[1::2], strict=True)
        return [(a, b) for a, b in spans if self.times[b] - self.times[a] > grace]


def capacity(queue: RecordedQueue, bounds: Bounds) -> CheckResult:
    history, gpus = queue.history, bounds.gpus
    if not queue.started.any():
        return unknown("no job in the log started")
    possible = Usage(queue, queue.started)
    top = int(possible.gpus.argmax())
    peak = f"{gpus_in_words(possible.gpus[top])}, at {history.clock(possible.times[top])}"
    figures = {"peak": float(possible.gpus[top]), "gpus": gpus}
    if gpus is None:
        return unknown(f"give the pool's size with --gpus. The peak is {peak}", figures)
    paused = history.end - history.start > history.duration + _ROUNDING
    certain = Usage(queue, queue.started & ~paused) if paused.any() else possible
    excesses = certain.excesses(gpus, bounds.grace)
    if not excesses and possible.excesses(gpus, bounds.grace):
        reason = (
            f"the peak may be {peak}, but {counted(int(paused.sum()), 'job')} paused between start"
            " and end, and the log does not say when"
        )
        return unknown(reason, figures)
    if not excesses:
        brief = f", and no excess outlasts {in_words(bounds.grace)}" * bool(
            possible.gpus[top] > gpus
        )
        return CheckResult(Verdict.HOLDS, f"the peak is {peak}{brief}", figures)
    times = np.minimum(certain.times, queue.horizon)
    lengths = [float(times[last] - times[first]) for first, last in excesses]
    excesses.sort(key=lambda span: -certain.gpus[span[0] : span[1]].max())
    reason = (
        f"more than {counted(gpus, 'GPU')} in use {counted(len(excesses), 'time')},"
        f" for {in_words(sum(lengths))} in all and {in_words(max(lengths))} at the longest"
    )
    evidence = tuple(_excess(queue, certain, *span) for span in excesses[: bounds.evidence])
    figures |= {"cases": len(excesses), "seconds": sum(lengths), "longest": max(lengths)}
    return CheckResult(Verdict.VIOLATED, reason, figures, evidence)


def _excess(queue: RecordedQueue, usage: Usage, first: int, last: int) -> Case:
    clock = queue.history.clock
    top = first + int(usage.gpus[first:last].argmax())
    at, since, until = usage.times[top], usage.times[first], min(usage.times[last], queue.horizon)
    running = np.flatnonzero(usage.jobs & (usage.start <= at) & (at < usage.end))
    newest = running[np.argsort(-usage.start[running], kind="stable")].tolist()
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
