"""Boils one run down to the course of each class's backlog."""

import math

import numpy as np

from schedproof.tools.simulate.run import SimulatedRun, StopReason
from schedproof.tools.simulate.workload import Floats, Ints
from schedproof.tools.stability.arrivals import Arrivals
from schedproof.tools.stability.verdicts import Course, Observation, Rate

BLOCKS = 20
"""A run is cut into so many equal spans of time."""
_SAMPLES = 64
"""Of the backlog, in a block."""
_POINTS = BLOCKS * _SAMPLES
_QUARTER = _POINTS // 4
_BATCH = _SAMPLES // 2
_NO_DELAY = 1 / 2000
"""Of the run's length. A rare class has too few jobs in a block for one to beat the median."""
_DEAR_QUEUE = 200
"""So many live jobs double the cost of simulating one."""
_DEAR_CPYTHON = 15
FINE_SCALE = 1000
"""Ticks in a mean duration from which rounding hardly changes the load."""


def effort_of(jobs: int, live: float, native: bool) -> int:
    """A measure of computing time that is the same on every machine."""
    return round(jobs * (1 + live / _DEAR_QUEUE) * (1 if native else _DEAR_CPYTHON))


def observe(
    run: SimulatedRun, arrivals: Arrivals, by: str, burst: int, serves_all: bool
) -> Observation:
    """`serves_all` says that the machine turns no work away, so that the offered work is known."""
    unit, ticks = arrivals.mean_duration, max(run.now, 1)
    duration, values, admitted = run.column("duration"), run.column(by), ~run.rejected
    delay = np.maximum(run.jct - duration, 0)
    work = run.column("need") * (duration / (arrivals.gpus * unit))
    came = _point(run.arrival, ticks)
    left = np.where(run.finished, _point(run.end, ticks), _POINTS)
    knows_load = serves_all and unit >= FINE_SCALE

    def course(which: Ints, share: float) -> Course:
        kept = which[admitted[which]]
        ends, delays = left[kept], delay[kept]
        backlog = np.cumsum(_by_point(came[kept]) - _by_point(ends))
        finished = _by_point(ends, work[kept])[_QUARTER:].reshape(-1, _BATCH).sum(axis=1)
        span = ticks / unit * _BATCH / _POINTS
        shortfall = _rate(share * arrivals.load - finished / span)
        # A sample from a heavy tail mostly holds too little work, by about twice its largest job.
        unseen = 2 * float(work[kept].max(initial=0)) / (span * len(finished))
        shortfall = Rate(shortfall.value, math.hypot(shortfall.error, unseen))
        returns, rises = _shape(backlog, ends, delays, ticks)
        return Course(
            arrivals=len(which),
            rejected=len(which) - len(kept),
            backlog=int(backlog[-1]),
            mean_backlog=float(backlog.mean()),
            returns=returns,
            longest_delay=float(delays.max(initial=0)) / unit,
            rises=rises,
            drift=_rate(np.diff(backlog[_QUARTER - 1 :: _BATCH]) / span),
            shortfall=shortfall if knows_load else None,
        )

    overall = course(np.arange(len(values)), 1.0)
    shares = arrivals.work_shares(by)
    return Observation(
        jobs=len(values),
        burst=burst,
        time=ticks / unit,
        longest_duration=float(duration.max()) / unit,
        peak=run.peak,
        overflowed=run.ending is StopReason.BACKLOG,
        effort=effort_of(len(values), overall.mean_backlog, run.why_not_native is None),
        overall=overall,
        classes={v: course(np.flatnonzero(values == v), share) for v, share in shares.items()},
    )


def _point(times: Ints, ticks: int) -> Ints:
    return np.minimum((times * (_POINTS / ticks)).astype(np.int64), _POINTS - 1)


def _by_point(points: Ints, weights: Floats | None = None) -> Floats:
    return np.bincount(points, weights, _POINTS + 1)[:_POINTS].astype(np.float64)


def _rate(batches: Floats) -> Rate:
    return Rate(float(batches.mean()), float(batches.std(ddof=1)) / math.sqrt(len(batches)))


def _shape(backlog: Floats, ends: Ints, delays: Ints, ticks: int) -> tuple[int, bool]:
    """Counts miss a rare class in a long shared queue, and delays miss jobs that never finish."""
    blocks = ends // _SAMPLES
    least = np.full(BLOCKS + 1, np.iinfo(np.int64).max)
    np.minimum.at(least, blocks, delays)
    is_empty = least[:BLOCKS] == np.iinfo(np.int64).max
    first = np.argmin(is_empty)
    usual = max(_median(delays[blocks == first]), ticks * _NO_DELAY)
    is_prompt = is_empty | (least[:BLOCKS] <= usual)
    is_short = backlog.reshape(BLOCKS, _SAMPLES).min(axis=1) <= np.median(backlog[:_SAMPLES])

    _, second, _, last = backlog.reshape(4, _QUARTER).mean(axis=1)
    piles_up = last >= 1.5 * second and not is_short[-BLOCKS // 4 :].any()
    early, late = (delays[ends // _QUARTER == quarter] for quarter in (1, 3))
    slows_down = min(len(early), len(late)) >= 5 and late.min() > _median(early) > 0
    return int((is_prompt & is_short).sum()), bool(piles_up or slows_down)


def _median(values: Ints) -> float:
    return float(np.median(values)) if len(values) else 0.0
