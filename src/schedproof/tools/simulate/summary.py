"""The figures of one run, by class. Times are in the workload's units.

An unfinished job counts with the wait and the age that it had when the run ended, so wherever
there is one, the figures are lower bounds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from schedproof.tools.simulate.loop_memory import NEVER
from schedproof.tools.simulate.run import Averages, Series, SimulatedRun, StopReason
from schedproof.tools.simulate.workload import Ints


class Spread(NamedTuple):
    mean: float
    p50: float
    p95: float
    p99: float
    max: float


class Counts(NamedTuple):
    jobs: int
    """Submitted after the warm-up."""
    unfinished: int
    rejected: int
    left: int
    """Still live when the last job arrived."""
    preemptions: int


@dataclass(frozen=True)
class Figures:
    """A rejected job has no wait and no JCT, so there are none if every job was rejected."""

    counts: Counts
    wait: Spread | None
    jct: Spread | None


@dataclass(frozen=True, kw_only=True)
class Summary:
    overall: Figures
    classes: dict[int, Figures]
    ranges: dict[int, Figures]
    """Of several classes together, by the least of them. Empty unless ranges were asked for."""
    ending: StopReason
    time: float
    submitted: int
    unsubmitted: int
    """Jobs that had not arrived when the run stopped."""
    unfinished: int
    """Those of the warm-up too."""
    backlog: int
    peak: int
    decisions: int
    load: float | None
    """Of the jobs as they were drawn and rounded to ticks."""
    averages: Averages
    series: Series
    poll: int
    why_not_native: str | None

    @property
    def worst_class_jct(self) -> float | None:
        return max((each.jct.mean for each in self.classes.values() if each.jct), default=None)


def summarise(run: SimulatedRun, by: str = "need", ranges: Sequence[int] = ()) -> Summary:
    """`by` is need, priority or tenant. `ranges` has the least class of each range, in order."""
    counted, workload = slice(run.warm_up, None), run.workload
    columns = run.end, run.waited, run.jct, run.preemptions
    end, waited, jct, preemptions = (column[counted] for column in columns)
    last_arrival = int(run.arrival[-1]) if len(run.arrival) else 0

    def figures(which: slice | Ints) -> Figures:
        ends = end[which]
        admitted, unfinished = ends >= NEVER, int((ends == NEVER).sum())
        counts = Counts(
            jobs=len(ends),
            unfinished=unfinished,
            rejected=len(ends) - int(admitted.sum()),
            left=unfinished + int((ends > last_arrival).sum()),
            preemptions=int(preemptions[which].sum()),
        )
        return Figures(
            counts, *(_spread(t[which][admitted], workload.scale) for t in (waited, jct))
        )

    length = int(workload.arrival[-1] - workload.arrival[0])
    work = float(np.einsum("i,i", workload.need, workload.duration, dtype=float, casting="unsafe"))
    values = run.column(by)[counted]
    in_ranges = _grouped(np.searchsorted(ranges, values, "right") - 1) if ranges else []
    return Summary(
        overall=figures(slice(None)),
        classes={value: figures(which) for value, which in _grouped(values)},
        ranges={ranges[at]: figures(which) for at, which in in_ranges},
        ending=run.ending,
        time=run.now / workload.scale,
        submitted=len(run.end),
        unsubmitted=len(workload) - len(run.end),
        unfinished=int((run.end == NEVER).sum()),
        backlog=run.backlog,
        peak=run.peak,
        decisions=run.decisions,
        load=work / (run.gpus * length) if length else None,
        averages=run.averages,
        series=run.series,
        poll=run.poll,
        why_not_native=run.why_not_native,
    )


def _grouped(values: Ints) -> list[tuple[int, Ints]]:
    distinct, sizes = np.unique(values, return_counts=True)
    # NumPy sorts narrow ints by radix.
    codes = np.searchsorted(distinct, values).astype(np.min_scalar_type(len(distinct)))
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    return list(zip(distinct.tolist(), groups, strict=False))


def _spread(ticks: Ints, scale: float) -> Spread | None:
    """A percentile is the least value that so many of the jobs do not exceed. Reorders `ticks`."""
    if len(ticks) == 0:
        return None
    ticks.sort()
    ranks = [-(-len(ticks) * percent // 100) - 1 for percent in (50, 95, 99, 100)]
    return Spread(float(ticks.mean()) / scale, *(ticks[ranks] / scale).tolist())
