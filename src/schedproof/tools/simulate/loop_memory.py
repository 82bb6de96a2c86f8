"""The memory that the event loop works on. The functions here are compiled with it."""

from typing import Any, NamedTuple

Memory = Any
DRAINED, BACKLOG, TIME, STUCK, EXHAUSTED, INTERRUPTED = range(6)
"""Why a run ends."""
NEVER, REJECTED = -1, -2
"""In place of a time."""
STOP, NOW, SUBMITTED, DECISIONS, PEAK, PROGRESS_WORDS = range(6)
"""The words of `ResultArrays.progress`."""


class ResultArrays(NamedTuple):
    """What the run writes down. The first six are by id, which counts the submissions."""

    source: Memory
    arrival: Memory
    start: Memory
    end: Memory
    waited: Memory
    preemptions: Memory
    samples: Memory
    marks: Memory
    progress: Memory


class JobLists(NamedTuple):
    """Each live job has a record at some address. These are lists of addresses."""

    live: Memory
    live_jobs: Memory
    """The same memory as `live`, seen as the records."""
    active: Memory
    active_jobs: Memory
    dormant: Memory
    """By id. 0 unless the job is dormant."""
    as_of: Memory
    """By id, the time up to which a dormant job's record has waited."""
    vacant: Memory
    first_address: int
    record_size: int


class RunLimits(NamedTuple):
    gpus: int
    timed: int
    total: int
    depth: int
    """How many jobs from standby are kept live."""
    warm_up: int
    backlog: int
    until: int


def insert_active(lists: JobLists, count: int, job_id: int) -> int:
    """Gives the place. Active jobs are in arrival order, as the machine expects."""
    active, at = lists.active, count
    while at > 0 and lists.active_jobs[at - 1].id > job_id:
        active[at] = active[at - 1]
        at -= 1
    active[at] = lists.dormant[job_id]
    lists.dormant[job_id] = 0
    return at


def remove_live(lists: JobLists, low: int, high: int, job_id: int) -> tuple[int, int]:
    """Closes the gap from the nearer end."""
    live, at, span = lists.live, low, high - low
    while span > 1:
        half = span >> 1
        at += half * (lists.live_jobs[at + half].id <= job_id)
        span -= half
    if at - low < high - at:
        while at > low:
            live[at] = live[at - 1]
            at -= 1
        return low + 1, high
    while at < high - 1:
        live[at] = live[at + 1]
        at += 1
    return low, high - 1
