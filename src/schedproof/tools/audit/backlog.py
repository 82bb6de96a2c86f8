"""Does the number of waiting jobs of some class keep growing?"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from schedproof.tools.audit.checks import Bounds, Case, CheckResult, judged, unknown
from schedproof.tools.audit.doubting import unless_in_doubt
from schedproof.tools.audit.queue import RecordedQueue
from schedproof.tools.histories.doubts import About, Floats, Ints
from schedspec.words import counted, listed


@dataclass(frozen=True)
class Backlog:
    """Of one class, from when the log is whole to its last arrival. Then every queue drains."""

    quarters: tuple[float, ...]
    """The mean number of waiting jobs in each quarter of that time."""
    waiting: tuple[int, ...]
    """The jobs that wait at its end."""
    empty_at: float
    """The last time at which none waited."""

    @classmethod
    def of(cls, queue: RecordedQueue, jobs: Ints) -> "Backlog":
        last = _span(queue)[1]
        jobs = jobs[queue.history.submit[jobs] <= last]
        submit, until = queue.history.submit[jobs], queue.until[jobs]
        quarters = _quarters(queue, submit, until)
        waiting = jobs[(until > last) | queue.still_waiting[jobs]]
        # An arrival finds the queue empty if all who came before it have left the queue by then.
        before = np.concatenate([[-np.inf], np.maximum.accumulate(until)[:-1]])
        empty_at = float(submit[submit > before][-1]) if len(waiting) else last
        return cls(quarters, tuple(waiting.tolist()), empty_at)

    def grows(self, first: float, last: float, by: int) -> bool:
        rising = all(earlier <= later for earlier, later in pairwise(self.quarters))
        still = self.quarters[3] > self.quarters[2] and self.empty_at < last - (last - first) / 4
        return rising and still and self.quarters[3] - self.quarters[0] > by

    def rises_despite(self, more: Floats, by: int) -> bool:
        """Even if some quarter had `more` jobs waiting."""
        most = self.quarters + more
        return bool((most[:3] <= self.quarters[1:]).all() and self.quarters[3] - most[0] > by)


def _span(queue: RecordedQueue) -> tuple[float, float]:
    """From the first arrival to the last, of those that the log dates and the window has."""
    history = queue.history
    undated = [d.line[d.arrival == -np.inf] for d in queue.doubts(About.WAIT) if not d.is_extra]
    is_dated = history.queued & ~np.isin(history.line, np.concatenate([[-1], *undated]))
    is_dated &= history.submit <= _end(queue)
    last = float(history.submit.max(where=is_dated, initial=0))
    first = float(history.submit.min(where=is_dated, initial=last))
    return min(max(queue.window.start, first), last), last


def _end(queue: RecordedQueue) -> float:
    return np.inf if queue.window.end is None else queue.window.end


def _quarters(
    queue: RecordedQueue, submit: Floats, until: Floats, jobs: Floats | int = 1
) -> tuple[float, ...]:
    def mean(low: float, high: float) -> float:
        times = np.clip(until, low, high) - np.clip(submit, low, high)
        return float((times * np.minimum(jobs, 1e9)).sum() / (high - low or 1))

    return tuple(mean(low, high) for low, high in pairwise(np.linspace(*_span(queue), 5)))


def steady_backlog(queue: RecordedQueue, bounds: Bounds) -> CheckResult:
    first, last = _span(queue)
    if last == first or max(map(len, queue.classes.values())) <= bounds.growth:
        short = "all jobs arrive at once" if last == first else "no class has that many"
        if last == first and queue.window.start >= last > 0:
            short = f"no job arrives after {queue.window.doubt(queue.history)}"
        return unknown(f"growth by over {bounds.growth} jobs cannot show: {short}")
    for doubt in queue.doubts(About.WAIT):
        latest = np.where(doubt.arrival == -np.inf, doubt.until, doubt.arrival)
        if len(lines := doubt.line[(latest > last) & (doubt.arrival <= _end(queue))]):
            return unknown(
                f"the quarters end at the last arrival, which may be that of line {lines.min()}: "
                + doubt.what
            )
    is_classed = queue.clear_of(queue.class_doubts)
    backlogs = {
        name: Backlog.of(queue, jobs[is_classed[jobs]]) for name, jobs in queue.classes.items()
    }
    growing = [
        name for name, backlog in backlogs.items() if backlog.grows(first, last, bounds.growth)
    ]
    growing.sort(key=lambda name: -backlogs[name].quarters[-1])
    reason = f"no backlog by {queue.by} grows to the end by over {counted(bounds.growth, 'job')}"
    if growing:
        reason = f"the backlog grows to the end for {queue.by} {listed(growing)}"
    evidence = tuple(_growth(queue, name, backlogs[name]) for name in growing[: bounds.evidence])
    figures = {"cases": len(growing), "classes": growing}
    doubts = [*dict.fromkeys([*queue.doubts(About.WAIT | About.NUMBER), *queue.class_doubts])]
    more = sum(
        (np.array(_quarters(queue, d.arrival, d.until, d.jobs)) for d in doubts), np.zeros(4)
    )
    # At the worst, the jobs in doubt are all of one class, and wait in one quarter alone.
    growth = max(backlog.quarters[3] - backlog.quarters[0] for backlog in backlogs.values())
    could_grow = max(growth, 0) + more[3] > bounds.growth
    if growing and not any(backlogs[name].rises_despite(more, bounds.growth) for name in growing):
        return unknown(f"{reason}, unless rows in doubt waited early: {doubts[0].what}", figures)
    return unless_in_doubt(
        CheckResult(judged(growing), reason, figures, evidence),
        doubts,
        lambda doubt: (doubt.until > np.maximum(doubt.arrival, first)) & could_grow,
    )


def _growth(queue: RecordedQueue, name: str, backlog: Backlog) -> Case:
    since, oldest = queue.history.clock(backlog.empty_at), backlog.waiting[0]
    means = ", ".join(f"{mean:.1f}" for mean in backlog.quarters)
    return Case(
        f"{queue.by} {name}: {means} jobs waited on average in the four quarters of the log, and"
        f" never none since {since}; {len(backlog.waiting):,} waited at the last arrival, of which"
        f" the oldest is {queue.named(oldest)}",
        {
            "class": name,
            "quarters": backlog.quarters,
            "never_empty_since": since,
            "waiting": len(backlog.waiting),
            "oldest": queue.facts(oldest),
        },
    )
