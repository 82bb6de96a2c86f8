"""The gate on the unchanged code: it must pass, and it shows what each check reaches."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from schedproof.inputs import BadInput
from schedproof.project.runner.checks import check
from schedproof.project.runner.executor import ShowProgress
from schedproof.project.runner.gate import memory_limit, theorem_tasks
from schedproof.project.runner.results import Status, Verification
from schedproof.project.runner.settings import Settings, Task
from schedproof.project.runner.workers import Crash, Link, Loss, Workers
from schedproof.project.suite.discovery import Kind, Subject
from schedproof.tools.mutate.behaviour import Function, digest, functions_called


@dataclass(frozen=True)
class Check:
    """One model, theorem or trace, as it behaves on the unchanged code."""

    task: Task
    seconds: float
    reaches: frozenset[Function]
    digest: str | None
    """None for a trace, which is one run and no sample."""

    def files(self) -> set[Path]:
        return {path for path, _ in self.reaches}


def baseline(subjects: Sequence[Subject], settings: Settings, show: ShowProgress) -> list[Check]:
    # As in a folder, a model is never given to an engine that it is not for.
    waiting = deque(Task(replace(s, named=False), (index,)) for index, s in enumerate(subjects))
    checks = []
    with Workers[Task](memory_limit(settings)) as workers:
        while waiting or workers.running:
            while waiting and len(workers.running) < (settings.workers or 1):
                workers.start(waiting.popleft(), partial(_measure, settings=settings))
            for task, answer in workers.collect():
                if isinstance(answer, Crash):
                    raise RuntimeError(answer.traceback)
                if isinstance(answer, Loss):
                    raise _red(task, answer.cause)
                outcome, measured = answer
                _require_green(task, outcome)
                waiting += theorem_tasks(task, outcome)
                checks += [measured] if measured else []
            names = [f"unchanged {worker.task.subject.label}" for worker in workers.running]
            show(len(checks), len(checks) + len(waiting) + len(names), names)
    return sorted(checks, key=lambda measured: measured.task.order)


def settings_for(task: Task, settings: Settings) -> Settings:
    """A chosen engine is for the models. Theorems stay in the gate."""
    return settings if task.subject.kind is Kind.MODEL else replace(settings, engine=None)


def _measure(task: Task, link: Link, settings: Settings) -> tuple[Verification, Check | None]:
    settings = settings_for(task, settings)
    started = time.process_time()
    if task.subject.kind is Kind.TRACE:
        with functions_called() as reaches:
            outcome = check(task, link, settings)
        return outcome, Check(task, time.process_time() - started, frozenset(reaches), None)
    outcome = check(task, link, settings)
    seconds = time.process_time() - started
    if not outcome.results:
        return outcome, None
    link.stage("sampling", 10 * settings.options.seconds)
    with functions_called() as reaches:
        decisions = digest(task, {})
    return outcome, Check(task, seconds, frozenset(reaches), decisions)


def _require_green(task: Task, outcome: Verification) -> None:
    if outcome.faults:
        raise RuntimeError(outcome.faults[0])
    if outcome.errors:
        raise outcome.errors[0]
    for result in outcome.results:
        if result.status() is not Status.AS_EXPECTED:
            said = f"{result.property} is {result.verdict}, expected {result.expected}"
            raise _red(task, result.mismatch or said)


def _red(task: Task, cause: str) -> BadInput:
    message = f"{cause}. The gate must pass before mutate can tell what a change does to it."
    return BadInput(task.subject.path, message)
