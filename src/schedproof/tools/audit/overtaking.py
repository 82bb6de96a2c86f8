"""How many later jobs started while each job waited?"""

from dataclasses import replace

import numpy as np

from schedproof.tools.audit.checks import Bounds, Case, CheckResult, in_words, judged, unknown
from schedproof.tools.audit.doubting import starts_within, unless_in_doubt, within_waits
from schedproof.tools.audit.queue import RecordedQueue, largest
from schedproof.tools.histories.doubts import Doubt, Mask
from schedspec.words import counted

_NAMED = 3
_LISTED = 100


def bounded_overtaking(queue: RecordedQueue, bounds: Bounds) -> CheckResult:
    counts, bound = queue.overtaken, bounds.overtaken
    past = np.where(counts > (bound or 0), counts, 0)
    cases, most = int(np.count_nonzero(past)), int(counts.max())
    figures = {"cases": cases, "most": most, "bound": bound}
    evidence = tuple(_overtaken(queue, job) for job in largest(past, bounds.evidence))
    often = f" more than {counted(bound, 'time')}" if bound else ""
    reason = (
        f"{counted(cases, 'job')} overtaken{often}" if cases else f"no job was overtaken{often}"
    )
    if most:
        reason += f"; the most is {counted(most, 'time')}"
    if bound is None:
        return CheckResult(None, f"{reason}. --max-overtaken sets a bound", figures, evidence)
    result = CheckResult(judged(cases), reason, figures, evidence)
    return result if cases else _as_far_as_known(result, queue, bound)


def _as_far_as_known(result: CheckResult, queue: RecordedQueue, bound: int) -> CheckResult:
    history, window, doubts = queue.history, queue.window, queue.order_doubts
    early = np.flatnonzero(
        history.submit + queue.grace < np.minimum(queue.passed_before, window.start)
    )
    if len(early) and not window.is_stated:
        cause = f"{queue.named(int(early[0]))} waited before {window.doubt(history)}"
        return unknown(f"{result.reason}, but {cause}", result.figures)
    if len(early):
        since = f"; starts before {history.clock(window.start)} count only if they are in the log"
        result = replace(result, reason=result.reason + since)
    if not doubts:
        return result
    most = queue.overtaken + queue.by_job(sum(within_waits(queue, doubt) for doubt in doubts))
    is_close, others = (most > bound).any(), sum(len(doubt.line) for doubt in doubts) - 1
    own = queue.at_worst(
        most, doubts, lambda each: starts_within(queue, each) + others * (each.until > each.arrival)
    )

    def could_matter(doubt: Doubt) -> Mask:
        return np.asarray((own[doubt.job] > bound) | (is_close & (doubt.start < np.inf)))

    return unless_in_doubt(result, doubts, could_matter)


def _overtaken(queue: RecordedQueue, job: int) -> Case:
    history, starts, before = queue.history, queue.starts_in_order, queue.passed_before
    during = [
        (history.submit[run] <= starts) & (starts < before[run]) for run in queue.runs_of(job)
    ]
    later = queue.arrival > queue.arrival[job] + queue.grace
    others = np.flatnonzero(later & np.any(during, axis=0))
    others = others[np.argsort(history.start[others], kind="stable")]
    names = [queue.name(other) for other in others[:_LISTED].tolist()]
    return Case(
        f"{queue.named(job)} was overtaken by {counted(len(others), 'job')}"
        f" ({', '.join(names[:_NAMED])}{', ...' * (len(names) > _NAMED)})"
        f" in a wait of {in_words(queue.wait[job])}, {queue.stay(job)}",
        {**queue.facts(job), "overtaken": len(others), "first_by": names},
    )
