"""One task, as a worker runs it."""

import time
from dataclasses import dataclass, field, replace

from schedproof.inputs import BadInput
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.findings import InternalFault
from schedproof.project.cache.installation import versions
from schedproof.project.cache.recorder import Record, recording
from schedproof.project.cache.reloading import digest_here
from schedproof.project.runner.results import Verification
from schedproof.project.runner.settings import LOADING, Settings, Task, begin
from schedproof.project.runner.spare_core import SpareCore
from schedproof.project.runner.workers import Link
from schedproof.project.suite.discovery import Kind


@dataclass(frozen=True)
class Answer:
    outcome: Verification
    seconds: float = 0.0
    record: Record | None = None
    versions: list[str] = field(default_factory=list)


def answer_to(task: Task, link: Link, settings: Settings, *, watched: bool) -> Answer:
    """The outcome and, if it is `watched`, all that it depends on."""
    started = time.monotonic()
    if not watched:
        return Answer(check(task, link, settings), time.monotonic() - started)
    with recording(task.subject.path) as recorder:
        outcome = check(task, link, settings)
    record, seconds = recorder.record(), time.monotonic() - started
    if record.complete and not (record.is_pure or outcome.errors or outcome.faults):
        record = replace(record, digest=digest_here(task.subject, link))
    return Answer(outcome, seconds, record, versions())


def check(task: Task, link: Link, settings: Settings) -> Verification:
    subject = task.subject
    if LOADING in task.lost:
        error = BadInput(subject.path, f"its Python could not be loaded: {task.lost[LOADING]}")
        return Verification(errors=(error,))
    begin(LOADING, task, settings.options, link)
    try:
        return _by_kind(task, link, settings)
    except BadInput as error:
        return Verification(errors=(BadInput(error.path, error.message, error.line),))
    except MachineFault as error:
        return Verification(errors=(BadInput(subject.path, str(error)),))
    except InternalFault as error:
        return Verification(faults=(f"{subject.label}: {error}",))


def _by_kind(task: Task, link: Link, settings: Settings) -> Verification:
    if task.subject.kind is Kind.MODEL:
        from schedproof.project.runner.model_check import check_model

        if not settings.has_spare_core or settings.coverage:
            return check_model(task, settings, link)
        with SpareCore(link, settings.options.memory_bytes) as core:
            options = replace(settings.options, aside=core.aside)
            return check_model(task, replace(settings, options=options), link)
    if task.subject.kind is Kind.TRACE:
        from schedproof.project.runner.trace_check import check_trace

        return check_trace(task, settings, link)
    if not settings.allows("prove"):
        return Verification(skipped=(task.subject.label,))
    from schedproof.project.runner.theorem_check import check_script

    return check_script(task, settings, link)
