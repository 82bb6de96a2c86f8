"""The figures of each class of jobs."""

from dataclasses import dataclass

import numpy as np

from schedproof.tools.audit.backlog import Backlog
from schedproof.tools.audit.checks import gpus_in_words
from schedproof.tools.audit.queue import RecordedQueue
from schedspec.words import counted


@dataclass(frozen=True)
class ClassFigures:
    """A job that never started counts with the wait that it had got to."""

    name: str
    jobs: int
    never_started: int
    wait_p50: float
    wait_p95: float
    wait_max: float
    most_overtaken: int
    backlog: tuple[float, ...]
    largest_need: float


def figures(queue: RecordedQueue) -> list[ClassFigures]:
    found, has_run = [], queue.by_job(queue.started)
    for name, members in queue.classes.items():
        jobs = members[queue.shown[members]]
        if len(jobs):
            waits = np.quantile(queue.wait[jobs], [0.5, 0.95, 1], method="inverted_cdf")
            p50, p95, longest = map(float, waits)
            never, most = int((~has_run[jobs]).sum()), int(queue.overtaken[jobs].max())
            backlog = Backlog.of(queue, members).quarters
            largest = float(queue.history.share[members].max())
            found.append(
                ClassFigures(name, len(jobs), never, p50, p95, longest, most, backlog, largest)
            )
    return found


def unlisted(queue: RecordedQueue) -> str:
    history = queue.history
    runs = ~np.isin(history.job, history.job[queue.shown])
    if not runs.any():
        return ""
    jobs, largest = len(np.unique(history.job[runs])), float(history.share[runs].max())
    return f"and {counted(jobs, 'job')} of up to {gpus_in_words(largest)}, with no known wait"
