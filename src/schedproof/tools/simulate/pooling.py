"""Figures over seeds."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from schedproof.tools.simulate.summary import Counts, Figures, Spread, Summary
from schedspec.rules import Rules

FEW_JOBS = 20
"""The mean wait of fewer tells more about when they came than about their class."""


class Estimate(NamedTuple):
    value: float
    margin: float | None = None
    """Half of a 95% interval by Student's t. One seed gives none."""


def estimate(values: Iterable[float | None]) -> Estimate | None:
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return Estimate(known[0]) if known else None
    from scipy.special import stdtrit  # type: ignore[import-untyped, unused-ignore]

    error = statistics.stdev(known) / math.sqrt(len(known))
    return Estimate(statistics.fmean(known), float(stdtrit(len(known) - 1, 0.975)) * error)


@dataclass(frozen=True)
class Pooled:
    """Counts are added up, a maximum is the largest, and all else is the mean over seeds."""

    counts: Counts
    wait: dict[str, Estimate]
    jct: dict[str, Estimate]

    @classmethod
    def of(cls, seeds: Sequence[Figures]) -> "Pooled":
        counts = Counts(*map(sum, zip(*(each.counts for each in seeds), strict=True)))
        return cls(counts, _spread([s.wait for s in seeds]), _spread([s.jct for s in seeds]))


def _spread(seeds: Sequence[Spread | None]) -> dict[str, Estimate]:
    known = [spread for spread in seeds if spread]
    found = {name: estimate(getattr(each, name) for each in known) for name in Spread._fields}
    found["max"] = Estimate(max(each.max for each in known)) if known else None
    return {name: value for name, value in found.items() if value}


def _pooled(seeds: Sequence[dict[int, Figures]]) -> dict[int, Pooled]:
    values = sorted({value for classes in seeds for value in classes})
    return {v: Pooled.of([classes[v] for classes in seeds if v in classes]) for v in values}


@dataclass(frozen=True)
class PolicyRuns:
    """Of one policy."""

    label: str
    rules: Rules
    counts_ticks: bool
    """It has parameters or rules that mean another time at another scale."""
    runs: dict[int, Summary]
    """By seed."""

    @cached_property
    def overall(self) -> Pooled:
        return Pooled.of([run.overall for run in self.runs.values()])

    @cached_property
    def classes(self) -> dict[int, Pooled]:
        return _pooled([run.classes for run in self.runs.values()])

    @cached_property
    def rows(self) -> dict[int, Pooled]:
        """Of a table: the ranges if there are any, and otherwise the classes."""
        return _pooled([run.ranges for run in self.runs.values()]) or self.classes

    @property
    def worst_class_jct(self) -> Estimate | None:
        return estimate(run.worst_class_jct for run in self.runs.values())

    @property
    def payer(self) -> int | None:
        """The class with the longest mean wait, if any job waits."""
        waits = {
            value: pooled.wait["mean"].value / (2 if pooled.counts.jobs < FEW_JOBS else 1)
            for value, pooled in self.classes.items()
            if pooled.wait
        }
        return max(waits, key=waits.__getitem__) if any(waits.values()) else None

    def average(self, name: str) -> Estimate:
        found = estimate(getattr(run.averages, name) for run in self.runs.values())
        assert found is not None
        return found
