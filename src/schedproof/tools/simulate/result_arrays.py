"""Sets up the arrays that a run writes to, and reads them afterwards."""

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.simulate import loop_memory, meters
from schedproof.tools.simulate.loop_memory import NEVER, Books, Terms
from schedproof.tools.simulate.run import Averages, Ending, Run, Series
from schedproof.tools.simulate.workload import Workload

DEFAULT_BACKLOG = 6_000
_PATIENCE = 1_000
"""Typical durations for which a policy may leave the pool idle after the last arrival."""


def terms_of(
    workload: Workload, gpus: int, timed: int, depth: int, backlog: int, until: int | None
) -> Terms:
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
    return Terms(gpus, timed, len(workload), depth, workload.warm_up, backlog, min(until, latest))


def latest_tick(backlog: int, gpus: int) -> int:
    """The meters add up jobs and GPUs over time, in 64 bits."""
    return (1 << 62) // (backlog + gpus + 1)


def new_books(jobs: int) -> Books:
    source, arrival, waited, preemptions = (np.zeros(jobs, np.int64) for _ in range(4))
    start, end = (np.full(jobs, NEVER, np.int64) for _ in range(2))
    sizes = meters.SAMPLE_WORDS, 3 * meters.WIDTH, loop_memory.PROGRESS_WORDS
    samples, marks, progress = (np.zeros(size, np.int64) for size in sizes)
    samples[meters.PERIOD] = 1
    return Books(source, arrival, start, end, waited, preemptions, samples, marks, progress)


def read_books(
    workload: Workload, terms: Terms, books: Books, ending: int, poll: int, why_not: str | None
) -> Run:
    """`why_not` is why the run was not native."""
    submitted = int(books.progress[loop_memory.SUBMITTED])
    first, last, final = books.marks.reshape(3, meters.WIDTH)
    window = last - first if last[0] > first[0] else final - first
    busy, running, waiting = (window[1:] / max(window[0], 1)).tolist()
    rows = books.samples[: books.samples[meters.TAKEN] * meters.WIDTH].reshape(-1, meters.WIDTH)
    rows = rows if len(rows) and rows[-1, 0] == final[0] else np.vstack([rows, final])
    spans = np.diff(rows, axis=0)
    means = spans[:, 1:].T / spans[:, 0]
    return Run(
        workload=workload,
        gpus=terms.gpus,
        **{name: getattr(books, name)[:submitted] for name in Books._fields[:6]},
        warm_up=terms.warm_up if terms.warm_up < submitted else 0,
        ending=list(Ending)[ending],
        now=int(final[0]),
        decisions=int(books.progress[loop_memory.DECISIONS]),
        peak=int(books.progress[loop_memory.PEAK]),
        backlog=terms.backlog,
        averages=Averages(busy / terms.gpus, running, waiting),
        series=Series(rows[:, 0] / workload.scale, means[0] / terms.gpus, means[1], means[2]),
        poll=poll,
        why_not_native=why_not,
    )
