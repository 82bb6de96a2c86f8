"""A check passes only if nothing that the log leaves open could make it fail."""

from collections.abc import Callable, Iterable

import numpy as np

from schedproof.kernel.findings import Verdict
from schedproof.tools.audit.checks import CheckResult, unknown
from schedproof.tools.audit.queue import RecordedQueue
from schedproof.tools.histories.doubts import Doubt, Ints, Mask
from schedspec.words import counted


def unless_in_doubt(
    result: CheckResult, doubts: Iterable[Doubt], could_matter: Callable[[Doubt], Mask]
) -> CheckResult:
    """`result` is of the rows that are certain. `could_matter` may err only towards True."""
    if result.verdict is not Verdict.HOLDS:
        return result
    causes = [
        f"{counted(len(lines), 'row')} (first at line {lines.min()}): {doubt.what}"
        for doubt in doubts
        if len(lines := doubt.line[could_matter(doubt)])
    ]
    if not causes:
        return result
    return unknown(
        f"{result.reason}, but the verdict hangs on {'; and on '.join(causes)}", result.figures
    )


def starts_within(queue: RecordedQueue, doubt: Doubt) -> Ints:
    """For each job in doubt, how many certain starts may have fallen in its wait."""
    starts = np.sort(queue.starts)
    before = np.searchsorted(starts, doubt.until - queue.grace)
    return np.asarray(np.maximum(before - np.searchsorted(starts, doubt.arrival), 0))


def within_waits(queue: RecordedQueue, doubt: Doubt) -> Ints:
    """For each certain wait, how many jobs in doubt may have started in it."""
    ran, submit, before = (
        doubt.taking(doubt.start < np.inf),
        queue.history.submit,
        queue.passed_before,
    )
    counts = np.searchsorted(np.sort(ran.start), before) - np.searchsorted(
        np.sort(ran.until), submit
    )
    return np.where(before > submit, np.maximum(counts, 0), 0)
