"""Does the number of waiting jobs of some class keep growing?"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from schedproof.tools.audit.checks import Bounds, Case, CheckResult, judged, unknown
from schedproof.tools.audit.queue import RecordedQueue
from schedproof.tools.histories.history import Ints
from schedspec.words import counted, listed


@dataclass(frozen=True)
class Backlog:
    """Of one class, up to the log's last arrival. After that every queue drains."""

    quarters: tuple[float, ...]
    """The mean number of waiting jobs in each quarter of that time."""
    waiting: tuple[int, ...]
    """The jobs that wait at its end."""
    empty_at: float
    """The last time at which none waited."""

    @classmethod
    def of(cls, queue: RecordedQueue, jobs: Ints) -> "Backlog":
        last = float(queue.history.submit[-1])
        submit, until = queue.history.submit[jobs], queue.until[jobs]
        quarters = tuple(
            float(
                (np.clip(until, low, high) - np.clip(submit, low, high)).sum() / (high - low or 1)
            )
            for low, high in pairwise(np.linspace(0, last, 5))
        )
        waiting = jobs[(until > last) | queue.still_waiting[jobs]]
        # An arrival finds the queue empty if all who came before it have left the queue by then.
        before = np.concatenate([[-np.inf], np.maximum.accumulate(until)[:-1]])
        empty_at = float(submit[submit > before][-1]) if len(waiting) else last
        return cls(quarters, tuple(waiting.tolist()), empty_at)

    def grows(self, last: float, by: int) -> bool:
        rising = all(earlier <= later for earlier, later in pairwise(self.quarters))
        still = self.quarters[3] > self.quarters[2] and self.empty_at < last * 0.75
        return rising and still and self.quarters[3] - self.quarters[0] > by


def steady_backlog(queue: RecordedQueue, bounds: Bounds) -> CheckResult:
    last = float(queue.history.submit[-1])
    if last == 0 or max(map(len, queue.classes.values())) <= bounds.growth:
        short = "all jobs arrive at once" if last == 0 else "no class has that many"
        return unknown(f"growth by over {bounds.growth} jobs cannot show: {short}")
    backlogs = {name: Backlog.of(queue, jobs) for name, jobs in queue.classes.items()}
    growing = [name for name, backlog in backlogs.items() if backlog.grows(last, bounds.growth)]
    growing.sort(key=lambda name: -backlogs[name].quarters[-1])
    reason = f"no backlog by {queue.by} grows to the end by over {counted(bounds.growth, 'job')}"
    if growing:
        reason = f"the backlog grows to the end for {queue.by} {listed(growing)}"
    evidence = tuple(_growth(queue, name, backlogs[name]) for name in growing[: bounds.evidence])
    figures = {"cases": len(growing), "classes": growing}
    return CheckResult(judged(growing), reason, figures, evidence)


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
