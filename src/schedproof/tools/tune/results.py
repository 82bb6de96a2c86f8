"""What `tune` finds, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from schedproof.kernel.search.worst_costs import WorstIdle

Params = Mapping[str, Any]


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
    idle: WorstIdle | None = None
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


def in_words(params: Params) -> str:
    """As they are written after `--param`."""
    return ", ".join(f"{name}={written(value)}" for name, value in params.items())


def written(value: Any) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
