"""Did a job start while a more urgent one, which would have fitted in its place, waited?"""

import numpy as np

from schedproof.tools.audit.capacity import Usage
from schedproof.tools.audit.checks import Bounds, Case, CheckResult, in_words, judged, unknown
from schedproof.tools.audit.doubting import starts_within, unless_in_doubt, within_waits
from schedproof.tools.audit.queue import RecordedQueue
from schedproof.tools.audit.sums import exactly
from schedproof.tools.audit.sweeps import largest_covering
from schedproof.tools.histories.doubts import About, Doubt, Floats, Ints, Mask
from schedspec.words import counted


def no_inversion(queue: RecordedQueue, bounds: Bounds) -> CheckResult:
    history = queue.history
    if "priority" not in history.columns:
        reason = "the file has no priorities. If it does: --columns priority=COLUMN"
        return unknown(reason)
    if history.priority.min() == history.priority.max():
        return unknown("all jobs have one priority, so there is nothing to check")
    gpus, window = None if bounds.is_shared else bounds.gpus, queue.window
    sure = queue.known & queue.certain(About.RANK)
    starters = np.flatnonzero(sure & queue.started).astype(np.int32)
    starters = starters[np.argsort(history.start[starters], kind="stable")]
    holders, doubts = queue.started & queue.certain(About.GPUS), queue.doubts(About.GPUS)
    # GPUs were certainly idle only if no job in doubt, and none outside the log, can have had them.
    room = _room(queue, starters, gpus, holders, doubts)
    at = history.start[starters]
    outside = (at < window.surely_from) | (at > (np.inf if window.end is None else window.end))
    room[outside] = _room(queue, starters[outside], None, holders, doubts)
    urgent, passing = _inversions(queue, sure, starters, room)
    order = np.argsort(history.start[passing] - queue.until[urgent], kind="stable")
    worst = order[np.sort(np.unique(urgent[order], return_index=True)[1])][: bounds.evidence]
    fitting = "that would have fitted" if gpus else "that needed no more GPUs"
    reason = (
        f"{counted(len(urgent), 'job') if len(urgent) else 'no job'} started ahead of a more"
        f" urgent one {fitting}"
    )
    evidence = tuple(_inverted(queue, int(urgent[each]), int(passing[each])) for each in worst)
    figures = {"cases": len(urgent)}
    if len(urgent):
        return CheckResult(judged(True), reason, figures, evidence)
    if bounds.is_shared:
        return unknown(f"{reason}, but the jobs that were left out share the pool", figures)
    if gpus and (doubts or outside.any()):
        # A wait that was over before the log is whole, or a start after it, is not in the scope.
        inside = sure & (queue.until >= window.start)
        starters = starters[
            (at <= (window.end or np.inf)) & ((at >= window.start) | (not window.is_stated))
        ]
        urgent, passing = _inversions(
            queue, inside, starters, _room(queue, starters, gpus, holders, [])
        )
        if len(urgent) and (when := history.start[passing[0]]) < window.surely_from:
            return unknown(
                f"{queue.named(int(urgent[0]))} would have fitted when"
                f" {queue.label(int(passing[0]))} started at {history.clock(when)}, unless the log"
                f" lacks jobs before {window.doubt(history)}",
                figures,
            )
        if window.start > 0:
            reason += f", among the waits that lasted until {history.clock(window.start)} or later"
    return unless_in_doubt(
        CheckResult(judged(False), reason, figures),
        queue.doubts(About.ALL),
        lambda doubt: _could_invert(queue, doubt, bool(len(urgent))),
    )


def _could_invert(queue: RecordedQueue, doubt: Doubt, idle_gpus_matter: bool) -> Mask:
    """Whether each job may have passed a more urgent one, or been passed by a less urgent."""
    found = np.full(len(doubt.line), idle_gpus_matter and About.GPUS in doubt.about)
    if not doubt.about & (About.WAIT | About.RANK):
        return found
    priority = queue.history.priority
    others = [each for each in queue.doubts(About.WAIT) if len(each.line) > (each is doubt)]
    is_passed = (starts_within(queue, doubt) > 0) | (bool(others) & (doubt.until > doubt.arrival))
    # NaN, if any priority is open.
    lowest = np.concatenate([priority, *(each.priority for each in queue.history.doubts)]).min()
    found |= is_passed & ~(doubt.priority <= lowest)
    waiting = priority[within_waits(queue, doubt) > 0]
    if len(waiting):
        found |= (doubt.start < np.inf) & ~(doubt.priority >= waiting.max())
    return found


def _room(
    queue: RecordedQueue, starters: Ints, gpus: int | None, holders: Mask, doubts: list[Doubt]
) -> Floats:
    """The GPUs that were free if a job had not started, nor any as lowly in the same instant."""
    history = queue.history
    share, start = history.share[starters], history.start[starters]
    # A job that ended as it started is not among the used, nor is one that is left in doubt.
    is_used = (history.end[starters] != start) & (holders[starters] | (gpus is None))
    room = _taken_together(start, history.priority[starters], share * is_used)
    if gpus is not None:
        room += np.maximum(gpus - Usage.of(queue, holders, doubts, gpus).at(start), 0)
    return np.maximum(room, share)


def _taken_together(start: Floats, priority: Ints, share: Floats) -> Floats:
    """For each start, the shares of all in its instant that are no more urgent."""
    order = np.lexsort((priority, start))
    start, priority = start[order], priority[order]
    is_last = np.diff(start, append=np.inf) != 0
    lasts = np.flatnonzero(is_last | (np.diff(priority, append=0) != 0))
    ends = lasts[np.searchsorted(lasts, np.arange(len(order)))] + 1

    def together(held: Floats) -> Floats:
        sums = np.append(0, np.cumsum(held))
        return np.asarray(sums[ends] - sums[np.searchsorted(start, start)])

    taken = np.empty(len(order))
    taken[order] = exactly(together, share[order])
    return taken


def _inversions(
    queue: RecordedQueue, waiters: Mask, starters: Ints, room: Floats
) -> tuple[Ints, Ints]:
    """For each start that is one, the most urgent job that it passed, and the job that started."""
    history = queue.history
    times = history.start[starters]
    first = np.searchsorted(times, history.submit + queue.grace, "right").astype(np.int32)
    last = np.searchsorted(times, queue.passed_before).astype(np.int32)
    del times
    # From the least urgent; of equals, the oldest comes last.
    ranked = np.flatnonzero(waiters & (first < last))[::-1].astype(np.int32)
    ranked = ranked[np.argsort(history.priority[ranked], kind="stable")]
    sizes = history.share[ranked]
    order = np.argsort(sizes, kind="stable").astype(np.int32)
    best = np.full(len(starters), -1, np.int32)
    for ranks in filter(len, np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1)):
        jobs = ranked[ranks]
        span = slice(first[jobs].min(), last[jobs].max())
        waiting = largest_covering(first[jobs], last[jobs], ranks)
        fits = sizes[ranks[0]] <= room[span] + 1e-9
        best[span] = np.maximum(best[span], np.where(fits, waiting, -1))
    urgent, passing = ranked[best[best >= 0]], starters[best >= 0]
    inverted = history.priority[urgent] > history.priority[passing]
    return urgent[inverted], passing[inverted]


def _inverted(queue: RecordedQueue, urgent: int, other: int) -> Case:
    at = queue.history.start[other]
    return Case(
        f"{queue.named(other)} started at {queue.history.clock(at)}, while {queue.named(urgent)}"
        f" had {in_words(queue.until[urgent] - at)} more to wait, {queue.stay(urgent)}",
        {**queue.facts(urgent), "passed_by": queue.facts(other)},
    )
