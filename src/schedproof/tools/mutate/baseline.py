"""The gate on the unchanged code: it must pass, and it shows what each check reaches."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from schedproof.inputs import BadInput
from schedproof.kernel.python.points import Point
from schedproof.project.runner.checks import check
from schedproof.project.runner.executor import Executor, ShowProgress
from schedproof.project.runner.gate import notices_of, theorem_tasks
from schedproof.project.runner.results import Coverage, Status, Verification
from schedproof.project.runner.settings import Settings, Task
from schedproof.project.runner.workers import Crash, Link, Loss
from schedproof.project.suite.discovery import Kind, Subject
from schedproof.tools.mutate.behaviour import Function, digests, functions_called


@dataclass(frozen=True)
class Check:
    """One model, theorem or trace, as it behaves on the unchanged code."""

    task: Task
    seconds: float
    reaches: frozenset[Function]
    digests: tuple[int, ...] | None
    """None for a trace, which is one run and no sample."""
    searched: frozenset[Point] | None = None
    """What its search reached, if it has one."""

    def files(self) -> set[Path]:
        return {path for path, _ in self.reaches}


def baseline(
    pool: Executor, subjects: Sequence[Subject], settings: Settings, runs: int, show: ShowProgress
) -> tuple[list[Check], list[str]]:
    """The checks, and a notice for each thing that the gate leaves out."""
    # As in a folder, a model is never given to an engine that it is not for.
    waiting = deque(Task(replace(s, named=False), (index,)) for index, s in enumerate(subjects))
    checks, notices = [], list[str]()
    work = partial(_measure, settings=settings, runs=runs)
    for task, answer in pool.drain(work, waiting, show, lambda task: f"unchanged {task.name}"):
        if isinstance(answer, Crash):
            raise RuntimeError(answer.traceback)
        if isinstance(answer, Loss):
            raise _red(task, answer.cause)
        outcome, measured = answer
        _require_green(task, outcome)
        waiting += theorem_tasks(task, outcome)
        checks += [measured] if measured else []
        notices += notices_of(outcome, subjects, settings)
    return most_varied_first(checks), sorted(set(notices))


def most_varied_first(checks: Sequence[Check]) -> list[Check]:
    """Each next search adds the most to what those before it reach. Then the same for the rest.

    A line that all models reach may matter to only one feature, so this tries each feature early.
    """
    left = sorted(checks, key=lambda each: (each.seconds, each.task.order))
    ordered: list[Check] = []
    reached: set[Point] = set()
    while any(each.searched for each in left):
        gains = [len((each.searched or set()) - reached) for each in left]
        if max(gains) == 0:
            reached = set()
            continue
        ordered.append(left.pop(gains.index(max(gains))))
        reached |= ordered[-1].searched or set()
    return ordered + left


def settings_for(task: Task, settings: Settings) -> Settings:
    """A chosen engine is for the models. Theorems stay in the gate."""
    return settings if task.subject.kind is Kind.MODEL else replace(settings, engines=())


def _measure(
    task: Task, link: Link, settings: Settings, runs: int
) -> tuple[Verification, Check | None]:
    settings = settings_for(task, settings)
    started = time.process_time()
    if task.subject.kind is Kind.TRACE:
        with functions_called() as reaches:
            outcome = check(task, link, settings)
        return outcome, Check(task, time.process_time() - started, frozenset(reaches), None)
    outcome = check(task, link, replace(settings, coverage=True))
    if outcome.coverage.searched and outcome.status() is Status.SHORT:
        outcome = check(task, link, settings)  # measuring may have cost it its budget
    seconds = time.process_time() - started
    if not outcome.results:
        return outcome, None
    link.stage("sampling", 10 * settings.options.seconds)
    with functions_called() as reaches:
        decisions = tuple(digests(task, {}, runs))
    searched = outcome.coverage.reached if outcome.coverage.searched else None
    measured = Check(task, seconds, frozenset(reaches), decisions, searched)
    return replace(outcome, coverage=Coverage()), measured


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
