"""Did a job start while a more urgent one, which would have fitted in its place, waited?"""

from collections.abc import Iterator
from heapq import heappop, heappush

import numpy as np

from schedproof.tools.audit.capacity import Usage
from schedproof.tools.audit.checks import Bounds, Case, CheckResult, in_words, judged, unknown
from schedproof.tools.audit.queue import RecordedQueue
from schedproof.tools.histories.history import Floats
from schedspec.words import counted


def no_inversion(queue: RecordedQueue, bounds: Bounds) -> CheckResult:
    history = queue.history
    if "priority" not in history.columns:
        reason = "the file has no priorities. If it does: --columns priority=COLUMN"
        return unknown(reason)
    if history.priority.min() == history.priority.max():
        return unknown("all jobs have one priority, so there is nothing to check")
    pairs = list(_inversions(queue, _room(queue, bounds.gpus)))
    pairs.sort(key=lambda pair: history.start[pair[1]] - queue.until[pair[0]])
    first: dict[int, int] = {}
    for urgent, other in pairs:
        first.setdefault(urgent, other)
    fitting = "that would have fitted" if bounds.gpus else "that needed no more GPUs"
    reason = (
        f"{counted(len(pairs), 'job') if pairs else 'no job'} started ahead of a more urgent one"
        f" {fitting}"
    )
    evidence = tuple(_inverted(queue, *pair) for pair in list(first.items())[: bounds.evidence])
    return CheckResult(judged(pairs), reason, {"cases": len(pairs)}, evidence)


def _room(queue: RecordedQueue, gpus: int | None) -> Floats:
    """The GPUs that were free for another if a job had not started."""
    history = queue.history
    if gpus is None or not queue.started.any() or not queue.known.all():
        return history.share
    usage = Usage(queue, queue.started)
    used = usage.gpus[np.searchsorted(usage.times, np.nan_to_num(history.start), "right") - 1]
    idle = np.maximum(gpus - used, 0)
    # A job that ended as it started is not among the used.
    instant = history.end == history.start
    return np.where(instant, np.maximum(idle, history.share), idle + history.share)


def _inversions(queue: RecordedQueue, rooms: Floats) -> Iterator[tuple[int, int]]:
    """For each start that is one, the most urgent job that it passed, and the job that started."""
    history = queue.history
    submit, start, need = history.submit.tolist(), history.start.tolist(), history.share.tolist()
    priority, passed_before = history.priority.tolist(), queue.passed_before.tolist()
    waiting: dict[float, list[tuple[int, int]]] = {}
    arrived = 0
    for job in np.argsort(history.start, kind="stable")[: queue.started.sum()].tolist():
        now, room = start[job], float(rooms[job]) + 1e-9
        while arrived < len(submit) and submit[arrived] + queue.grace < now:
            if passed_before[arrived] > now:
                heappush(waiting.setdefault(need[arrived], []), (-priority[arrived], arrived))
            arrived += 1
        heads = []
        for size in [size for size in waiting if size <= room]:
            heap = waiting[size]
            while heap and passed_before[heap[0][1]] <= now:
                heappop(heap)
            if heap:
                heads.append(heap[0])
            else:
                del waiting[size]
        if heads and -min(heads)[0] > priority[job]:
            yield min(heads)[1], job


def _inverted(queue: RecordedQueue, urgent: int, other: int) -> Case:
    at = queue.history.start[other]
    return Case(
        f"{queue.named(other)} started at {queue.history.clock(at)}, while {queue.named(urgent)}"
        f" had {in_words(queue.until[urgent] - at)} more to wait, {queue.stay(urgent)}",
        {**queue.facts(urgent), "passed_by": queue.facts(other)},
    )
