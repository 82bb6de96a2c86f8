"""What one simulation found."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schedproof.tools.simulate.loop_memory import NEVER, REJECTED
from schedproof.tools.simulate.workload import Floats, Ints, Workload


class StopReason(Enum):
    """In the order of the loop's codes."""

    DRAINED = "drained"
    BACKLOG = "backlog"
    TIME = "time"
    STUCK = "stuck"
    """Jobs wait, none is to come, and the policy will never be asked again."""
    EXHAUSTED = "exhausted"
    """A saturated run submitted its last job."""


class Averages(NamedTuple):
    """Over time."""

    utilisation: float
    """The share of the GPUs whose jobs make progress."""
    concurrency: float
    queue: float


class Series(NamedTuple):
    """Averages over consecutive spans of time. `edges` has one more value, in units of time."""

    edges: Floats
    utilisation: Floats
    concurrency: Floats
    queue: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulatedRun:
    """Each array has a value for each job that was submitted, in that order. Times are ticks."""

    workload: Workload
    """With the jobs on standby at its end."""
    gpus: int
    source: Ints
    """The job's position in `workload`."""
    arrival: Ints
    start: Ints
    """When it first had its GPUs, or NEVER."""
    end: Ints
    """Or NEVER, or REJECTED."""
    waited: Ints
    """The machine's own count, up to the end of the run."""
    preemptions: Ints
    warm_up: int
    """0 if the run stopped before the warm-up was over."""
    ending: StopReason
    now: int
    decisions: int
    peak: int
    """The most jobs that were live at once."""
    backlog: int
    """The limit on waiting jobs that was in force."""
    averages: Averages
    """From the first arrival after the warm-up to the last arrival."""
    series: Series
    poll: int
    """The period in ticks at which the policy was asked between events, or 0."""
    why_not_native: str | None

    def column(self, name: str) -> Ints:
        """A field of `Submit`, such as need, duration, priority or tenant."""
        values = self.workload.column(name)
        return values[self.source]

    @property
    def finished(self) -> NDArray[np.bool_]:
        return self.end >= 0

    @property
    def rejected(self) -> NDArray[np.bool_]:
        return np.equal(self.end, REJECTED)

    @property
    def jct(self) -> Ints:
        """For an unfinished job, its age when the run ended. For a rejected one, 0."""
        ages = np.where(self.end == NEVER, self.now, self.end)
        ages -= self.arrival
        return np.maximum(ages, 0, out=ages)
