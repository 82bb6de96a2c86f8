"""Checks what a recorded history shows. It says nothing of runs that did not happen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from schedproof.kernel.findings import Verdict
from schedproof.tools.audit.backlog import steady_backlog
from schedproof.tools.audit.capacity import capacity
from schedproof.tools.audit.checks import Bounds, CheckResult, in_words, unknown
from schedproof.tools.audit.classes import ClassFigures, figures, unlisted
from schedproof.tools.audit.inversion import no_inversion
from schedproof.tools.audit.overtaking import bounded_overtaking
from schedproof.tools.audit.queue import RecordedQueue
from schedproof.tools.audit.waits import bounded_wait
from schedproof.tools.audit.window import Window
from schedproof.tools.histories.history import History
from schedspec.words import counted

CAVEAT = "A finite log can only show a long wait, not starvation."
CHECKS: dict[str, Callable[[RecordedQueue, Bounds], CheckResult]] = {
    "capacity": capacity,
    "bounded-overtaking": bounded_overtaking,
    "bounded-wait": bounded_wait,
    "no-inversion": no_inversion,
    "steady-backlog": steady_backlog,
}


@dataclass(frozen=True)
class Audit:
    history: History
    scope: str
    checks: dict[str, CheckResult]
    by: str
    classes: list[ClassFigures]
    unlisted: str = ""
    """Of the jobs that are in no class's figures."""

    def status(self) -> int:
        verdicts = {check.verdict for check in self.checks.values()}
        if Verdict.VIOLATED in verdicts:
            return 1
        return 0 if Verdict.HOLDS in verdicts and Verdict.UNKNOWN not in verdicts else 3


def audit(
    history: History,
    bounds: Bounds,
    by: str = "need",
    only: Sequence[str] = (),
    window: Window | None = None,
) -> Audit:
    names = [name for name in CHECKS if name in only or not only]
    queue = RecordedQueue(history, by, bounds.grace, window or Window.of(history))
    scope = _scope(queue, bounds)
    if not history.tells_starts or not (queue.started | queue.known).any():
        reason = "the file does not say when jobs started. If it does: --columns start=COLUMN"
        return Audit(history, scope, dict.fromkeys(names, unknown(reason)), by, [])
    no_waits = unknown("the file shows no job's wait. If it does: --columns submit=COLUMN")
    checks = {
        name: CHECKS[name](queue, bounds) if name == "capacity" or queue.known.any() else no_waits
        for name in names
    }
    return Audit(history, scope, checks, by, figures(queue), unlisted(queue))


def _scope(queue: RecordedQueue, bounds: Bounds) -> str:
    history, window = queue.history, queue.window
    pool = f" on {counted(bounds.gpus, 'GPU')}" if bounds.gpus else ""
    last = queue.horizon if window.end is None else window.end
    scope = f"this log{pool}, from {history.clock(max(window.start, 0))} to {history.clock(last)}"
    if history.rows > len(history):
        scope += f", without the {counted(history.rows - len(history), 'row')} left out"
    if bounds.grace:
        scope += f", with a grace of {in_words(bounds.grace)}"
    if window.start > 0:
        scope += ". Before then it may lack jobs, so it can show only violations"
    if window.start > 0 and not window.is_stated:
        scope += ". That time is its first end; --starttime gives the one that sacct had"
    return scope
