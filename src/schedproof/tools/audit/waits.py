"""Did a job wait longer than its bound?"""

import numpy as np

from schedproof.inputs import BadInput, nearest
from schedproof.tools.audit.checks import Bounds, Case, CheckResult, in_words, judged
from schedproof.tools.audit.doubting import unless_in_doubt
from schedproof.tools.audit.queue import RecordedQueue, largest
from schedproof.tools.histories.doubts import About, Doubt, Floats, Mask
from schedspec.words import counted


def bounded_wait(queue: RecordedQueue, bounds: Bounds) -> CheckResult:
    limits = _limits(queue, bounds)
    bounded = np.isfinite(limits)
    if not bounded.any():
        longest = float(queue.wait.max())
        evidence = tuple(_waited(queue, job) for job in largest(queue.wait, bounds.evidence))
        reason = f"the longest wait is {in_words(longest)}. --max-wait sets a bound"
        return CheckResult(None, reason, {"longest": longest}, evidence)
    given = [np.inf if bounds.wait is None else bounds.wait, *bounds.wait_by_class.values()]
    unclassed = queue.class_doubts if bounds.wait_by_class else []
    loosest = np.where(queue.clear_of(unclassed), limits, max(given))
    excess = np.where(bounded, queue.wait - loosest - bounds.grace, 0)
    cases, longest = int((excess > 0).sum()), float(queue.wait[bounded].max())
    bound = "the bound of its class" if bounds.wait_by_class else in_words(limits[0])
    bound += f" by more than {in_words(bounds.grace)}" if bounds.grace else ""
    reason = (
        f"{counted(cases, 'job') if cases else 'no job'} waited longer than {bound};"
        f" the longest wait is {in_words(longest)}"
    )
    if not bounded.all():
        reason += f"; no bound applies to {counted(int((~bounded).sum()), 'job')}"
    if waiting := int(queue.still_waiting[bounded].sum()):
        reason += f"; {waiting:,} still waited when the log ended"
    evidence = tuple(_waited(queue, job) for job in largest(excess, bounds.evidence))
    doubts = queue.doubts(About.WAIT)

    def longest_of(doubt: Doubt) -> Floats:
        """A time that may be later than it reads may be later than the log seems to end."""
        until = np.where(doubt.until < np.inf, doubt.until, queue.horizon)
        return np.maximum(until - doubt.arrival, 0)

    most = queue.at_worst(queue.wait, doubts, longest_of)
    result = CheckResult(judged(cases), reason, {"cases": cases, "longest": longest}, evidence)
    return unless_in_doubt(
        result,
        dict.fromkeys([*doubts, *unclassed]),
        lambda doubt: most[doubt.job] > min(given) + bounds.grace,
    )


def _limits(queue: RecordedQueue, bounds: Bounds) -> Floats:
    """A need or a priority may lie in a range that has a bound too. The narrower class decides."""
    limits = np.full(len(queue.history), np.inf if bounds.wait is None else bounds.wait)
    classes = [(_members(queue, name), seconds) for name, seconds in bounds.wait_by_class.items()]
    for members, seconds in sorted(classes, key=lambda each: (-each[0].sum(), -each[1])):
        limits[members] = seconds
    return limits


def _members(queue: RecordedQueue, name: str) -> Mask:
    """A class of the table, or one exact need or priority."""
    history = queue.history
    members = np.zeros(len(history), np.bool_)
    if name in queue.classes:
        members[queue.classes[name]] = True
    elif queue.by != "tenant" and name.removeprefix("-").replace(".", "", 1).isdecimal():
        members = queue.class_values == float(name)
    if not members.any():
        message = f"--max-wait: no job has the {queue.by} '{name}'. {nearest(name, queue.classes)}"
        raise BadInput(history.path, message)
    return members


def _waited(queue: RecordedQueue, job: int) -> Case:
    text = f"{queue.named(job)} waited {in_words(queue.wait[job])}, {queue.stay(job)}"
    return Case(text, queue.facts(job))
