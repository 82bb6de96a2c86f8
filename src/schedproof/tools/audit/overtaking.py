"""How many later jobs started while each job waited?"""

import numpy as np

from schedproof.tools.audit.checks import Bounds, Case, CheckResult, in_words, judged
from schedproof.tools.audit.queue import RecordedQueue, largest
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
    return CheckResult(judged(cases), reason, figures, evidence)


def _overtaken(queue: RecordedQueue, job: int) -> Case:
    history = queue.history
    later = history.submit > history.submit[job] + queue.grace
    others = np.flatnonzero(later & (history.start < queue.passed_before[job]))
    others = others[np.argsort(history.start[others], kind="stable")]
    names = [queue.name(other) for other in others[:_LISTED].tolist()]
    return Case(
        f"{queue.named(job)} was overtaken by {counted(len(others), 'job')}"
        f" ({', '.join(names[:_NAMED])}{', ...' * (len(names) > _NAMED)})"
        f" in a wait of {in_words(queue.wait[job])}, {queue.stay(job)}",
        {**queue.facts(job), "overtaken": len(others), "first_by": names},
    )
