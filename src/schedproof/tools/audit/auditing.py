"""Checks what a recorded history shows. It says nothing of runs that did not happen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from schedproof.kernel.findings import Verdict
from schedproof.tools.audit.backlog import steady_backlog
from schedproof.tools.audit.capacity import capacity
from schedproof.tools.audit.checks import Bounds, CheckResult, unknown
from schedproof.tools.audit.classes import ClassFigures, figures
from schedproof.tools.audit.inversion import no_inversion
from schedproof.tools.audit.overtaking import bounded_overtaking
from schedproof.tools.audit.queue import RecordedQueue
from schedproof.tools.audit.waits import bounded_wait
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

    def status(self) -> int:
        verdicts = {check.verdict for check in self.checks.values()}
        if Verdict.VIOLATED in verdicts:
            return 1
        return 0 if Verdict.HOLDS in verdicts and Verdict.UNKNOWN not in verdicts else 3


def audit(history: History, bounds: Bounds, by: str = "need", only: Sequence[str] = ()) -> Audit:
    names = [name for name in CHECKS if name in only or not only]
    queue = RecordedQueue(history, by, bounds.grace)
    pool = f" on {bounds.gpus:,} GPUs" if bounds.gpus else ""
    scope = f"this log{pool}, from {history.clock(0)} to {history.clock(queue.horizon)}"
    if history.rows > len(history):
        scope += f", without the {counted(history.rows - len(history), 'row')} left out"
    if not queue.known.any() or not history.columns.keys() & {"start", "wait"}:
        reason = "the file does not say when jobs started. If it does: --columns start=COLUMN"
        return Audit(history, scope, dict.fromkeys(names, unknown(reason)), by, [])
    checks = {name: _as_far_as_known(CHECKS[name](queue, bounds), queue) for name in names}
    return Audit(history, scope, checks, by, figures(queue))


def _as_far_as_known(check: CheckResult, queue: RecordedQueue) -> CheckResult:
    unplaced = int((~queue.known).sum())
    if check.verdict is not Verdict.HOLDS or not unplaced:
        return check
    line = queue.history.line[~queue.known].min()
    reason = f"{check.reason}, but {unplaced:,} ran at an unknown time (first at line {line})"
    return unknown(reason, check.figures)
