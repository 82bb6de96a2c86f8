"""What is said about the long run, and the evidence for it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Stability(StrEnum):
    STABLE = "stable"
    CLASS_STARVED = "class-starved"
    OVERLOADED = "overloaded"
    UNDETERMINED = "undetermined"


class ClassVerdict(StrEnum):
    """Of one class's backlog."""

    STABLE = "stable"
    GROWING = "growing"
    UNDETERMINED = "undetermined"


class Rate(NamedTuple):
    """In a unit of time, with its standard error by batch means."""

    value: float
    error: float


@dataclass(frozen=True, kw_only=True)
class Course:
    """What the backlog of some jobs did in one run. Times are in mean durations."""

    arrivals: int
    rejected: int
    backlog: int
    """Live jobs at the end."""
    mean_backlog: float
    returns: int
    """The blocks in which backlog and delay came back to their medians of the first block."""
    longest_delay: float
    """A delay is the time in the system less the duration. Unfinished jobs count."""
    rises: bool
    """It was clearly worse in the last quarter than in the second."""
    drift: Rate
    """Of the number of live jobs."""
    shortfall: Rate | None
    """Offered work less finished work, as a share of the pool."""


@dataclass(frozen=True, kw_only=True)
class Observation:
    """One run."""

    jobs: int
    burst: int
    """How many of them came at once, at the start."""
    time: float
    longest_duration: float
    peak: int
    overflowed: bool
    """It was stopped at its limit on waiting jobs."""
    effort: int
    overall: Course
    classes: dict[int, Course]


@dataclass(frozen=True, kw_only=True)
class Judgement:
    verdict: Stability
    reason: str
    classes: dict[int, ClassVerdict]
    method: str = "statistical"
    """Or exact; or conditional, where a theorem's premise was observed and not proved."""
    rests_on: str = ""
    """The premise of the theorem."""
    capacity: float | None = None
    """The load at which stability ends, where theory gives it."""
    runs: tuple[Observation, ...] = ()
    """The verdicts by class are read from the last."""
    recovery: Observation | None = None
    """The run that began with a burst."""
    why_not_native: str | None = None
