"""Sets up the arrays that a run writes to, and reads them afterwards."""

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.simulate import loop_memory, meters
from schedproof.tools.simulate.loop_memory import NEVER, ResultArrays, RunLimits
from schedproof.tools.simulate.run import Averages, Series, SimulatedRun, StopReason
from schedproof.tools.simulate.workload import Workload

DEFAULT_BACKLOG = 6_000
_PATIENCE = 1_000
"""Typical durations for which a policy may leave the pool idle after the last arrival."""


def limits_of(
    workload: Workload, gpus: int, timed: int, depth: int, backlog: int, until: int | None
) -> RunLimits:
    if len(workload) == 0 or (timed < len(workload) and depth < 1):
        raise ValueError("a run needs jobs, and jobs on standby need a depth")
    backlog = min(max(backlog, depth), len(workload))
    last = int(workload.arrival[timed - 1]) if timed else 0
    if until is None:
        # Twice the time that it takes to run the jobs one by one, after they have all arrived.
        until = last + int(2 * workload.duration.sum(dtype=float) + _PATIENCE * workload.typical)
    latest = latest_tick(backlog, gpus)
    if last > latest:
        raise BadInput(None, "there are too many ticks to count: lower --scale or --backlog")
    return RunLimits(
        gpus, timed, len(workload), depth, workload.warm_up, backlog, min(until, latest)
    )


def latest_tick(backlog: int, gpus: int) -> int:
    """The meters add up jobs and GPUs over time, in 64 bits."""
    return (1 << 62) // (backlog + gpus + 1)


def new_results(jobs: int) -> ResultArrays:
    source, arrival, waited, preemptions = (np.zeros(jobs, np.int64) for _ in range(4))
    start, end = (np.full(jobs, NEVER, np.int64) for _ in range(2))
    sizes = meters.SAMPLE_WORDS, 3 * meters.WIDTH, loop_memory.PROGRESS_WORDS
    samples, marks, progress = (np.zeros(size, np.int64) for size in sizes)
    samples[meters.PERIOD] = 1
    return ResultArrays(source, arrival, start, end, waited, preemptions, samples, marks, progress)


def read_results(
    workload: Workload,
    limits: RunLimits,
    results: ResultArrays,
    ending: int,
    poll: int,
    why_not: str | None,
) -> SimulatedRun:
    """`why_not` is why the run was not native."""
    submitted = int(results.progress[loop_memory.SUBMITTED])
    first, last, final = results.marks.reshape(3, meters.WIDTH)
    window = last - first if last[0] > first[0] else final - first
    busy, running, waiting = (window[1:] / max(window[0], 1)).tolist()
    rows = results.samples[: results.samples[meters.TAKEN] * meters.WIDTH].reshape(-1, meters.WIDTH)
    rows = rows if len(rows) and rows[-1, 0] == final[0] else np.vstack([rows, final])
    spans = np.diff(rows, axis=0)
    means = spans[:, 1:].T / spans[:, 0]
    return SimulatedRun(
        workload=workload,
        gpus=limits.gpus,
        **{name: getattr(results, name)[:submitted] for name in ResultArrays._fields[:6]},
        warm_up=limits.warm_up if limits.warm_up < submitted else 0,
        ending=list(StopReason)[ending],
        now=int(final[0]),
        decisions=int(results.progress[loop_memory.DECISIONS]),
        peak=int(results.progress[loop_memory.PEAK]),
        backlog=limits.backlog,
        averages=Averages(busy / limits.gpus, running, waiting),
        series=Series(rows[:, 0] / workload.scale, means[0] / limits.gpus, means[1], means[2]),
        poll=poll,
        why_not_native=why_not,
    )
