"""What `tune` is asked and what it finds, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from schedproof.kernel.replay.wait_limits import Limits
from schedproof.kernel.search.worst_costs import Idle
from schedproof.project.runner.results import Status

if TYPE_CHECKING:
    from schedproof.tools.tune.percentiles import Percentiles

Params = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Aim:
    model: Path
    by: str | None = None
    """None on a machine of the user's, which has its own classes."""
    max_wait: Limits | None = None
    percentiles: "Percentiles | None" = None

    def values(self, params: Params) -> Params:
        """As the policy gets them."""
        simulated = self.percentiles
        return {name: simulated.value(v) for name, v in params.items()} if simulated else params

    @property
    def searches(self) -> bool:
        return self.max_wait is not None or self.percentiles is None

    @property
    def classes(self) -> str:
        return self.by or "class"


class Fit(StrEnum):
    MEETS = "meets"
    FAILS = "fails"
    UNKNOWN = "unknown"
    MEASURED = "measured"
    """No bound was given."""


class P99(NamedTuple):
    """In ticks: the mean over seeds, and half of its 95% interval."""

    value: float
    margin: float | None


@dataclass(frozen=True)
class Evidence:
    """A run that has replayed. Its events are indexes, since users' objects stay in a worker."""

    property: str
    events: tuple[int, ...]
    loop: int | None


@dataclass(frozen=True, kw_only=True)
class Trial:
    params: Params
    fit: Fit
    reason: str = ""
    scope: str = ""
    states: int | None = None
    worst_wait: Mapping[int, int | None] | None = None
    idle: Idle | None = None
    p99_wait: Mapping[int, P99] | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Witness:
    params: Params
    sentence: str
    story: str = ""
    """As the narrator told it."""
    trace: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sweep:
    aim: Aim
    trials: tuple[Trial, ...]
    witness: Witness | None = None
    """For the first trial that fails."""

    def having(self, fit: Fit) -> list[Trial]:
        return [trial for trial in self.trials if trial.fit is fit]

    def status(self) -> Status:
        if self.having(Fit.MEETS):
            return Status.AS_EXPECTED
        if self.having(Fit.UNKNOWN):
            return Status.SHORT
        return Status.CONTRARY if self.having(Fit.FAILS) else Status.AS_EXPECTED


def in_words(params: Params) -> str:
    """As they are written after `--param`."""
    return ", ".join(f"{name}={written(value)}" for name, value in params.items())


def written(value: Any) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
