"""Checks many subjects on all cores, and gives their results in an order that never varies."""

import math
import sys
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from schedproof.inputs import BadInput, nearest
from schedproof.kernel.resources import has_idle_core, usable_cores, usable_memory
from schedproof.project.cache.installation import versions
from schedproof.project.cache.store import Cache
from schedproof.project.runner.checks import Answer, answer_to
from schedproof.project.runner.executor import Executor, ShowProgress, executor
from schedproof.project.runner.order import guessed_seconds
from schedproof.project.runner.results import Verification
from schedproof.project.runner.settings import LOADING, Settings, Task
from schedproof.project.runner.warming import preload, rehearse
from schedproof.project.runner.workers import Crash, Loss
from schedproof.project.suite.discovery import Kind, Subject, suite_of
from schedproof.project.traces.trace_files import SCRATCH

# What a worker takes before any search: Python, LLVM and Z3.
_OVERHEAD_BYTES = 256 << 20
_LEAST_BYTES = 64 << 20
_ROUNDS_TO_REHEARSE = 2
_HOW_TO_ASK = "Add it to a model's `properties`, or give that model's file as a path."


def verify(subjects: Sequence[Subject], settings: Settings, show: ShowProgress) -> Verification:
    stems = Counter(s.stem.lower() for s in subjects if s.kind is not Kind.TRACE)
    tasks = [
        Task(subject, (index,), shares_stem=stems[subject.stem.lower()] > 1)
        for index, subject in enumerate(subjects)
    ]
    run = _Run(settings, show)
    run.finish(tasks)
    outcome = sum((run.outcomes[key] for key in sorted(run.outcomes)), Verification())
    notices = notices_of(outcome, subjects, settings)
    if settings.properties and outcome.results:
        answered = {
            order[0]
            for order, each in run.outcomes.items()
            if order and (each.results or each.errors or each.faults or each.skipped)
        }
        notices += tuple(
            f"{subject.label}: skipped, as it has nothing that --property names"
            for index, subject in enumerate(subjects)
            if subject.named and index not in answered
        )
    return _with_complaints(replace(outcome, notices=notices), settings)


def notices_of(
    outcome: Verification, subjects: Sequence[Subject], settings: Settings
) -> tuple[str, ...]:
    # A script that another imports is not skipped if it is a subject too.
    checked = tuple(f"{subject.label}: skipped, as a script" for subject in subjects)
    notices = [notice for notice in outcome.notices if not notice.startswith(checked)]
    chosen = " or ".join(settings.engines)
    notices += (f"{name}: skipped, as it is not for {chosen}" for name in outcome.skipped)
    return tuple(dict.fromkeys(notices))


def share_out(settings: Settings, tasks: int | None) -> Settings:
    """Fix the number of workers, and each one's part of the memory."""
    room = usable_memory() * 4 // 5
    workers = settings.workers or min(usable_cores(), max(room // (2 * _OVERHEAD_BYTES), 1))
    workers = min(workers, tasks or workers)
    spare = max(room - workers * _OVERHEAD_BYTES, _LEAST_BYTES)
    wanted = settings.memory or workers * settings.options.memory_bytes
    options = replace(settings.options, memory_bytes=min(wanted, spare) // workers)
    return replace(settings, options=options, workers=workers)


def memory_limit(settings: Settings) -> int:
    """Where a worker is stopped. Engines keep to their budget, but Z3 and users' code may not."""
    return settings.options.memory_bytes * 9 // 8 + _OVERHEAD_BYTES


class _Run:
    def __init__(self, settings: Settings, show: ShowProgress) -> None:
        self.outcomes: dict[tuple[int, ...], Verification] = {}
        self._settings, self._show = settings, show
        self._cache = Cache(settings) if _may_cache(settings) else None
        self._waiting: deque[Task] = deque()
        self._lengths: dict[tuple[int, ...], float] = {}

    def finish(self, tasks: list[Task]) -> None:
        self._add(tasks)
        try:
            if self._waiting and self._settings.cluster:
                self._on_cluster([task.subject.path for task in tasks])
            if self._waiting:
                self._here()
        finally:
            if self._cache:
                self._cache.close()

    def _here(self) -> None:
        # A script may hold any number of theorems.
        has_scripts = any(task.lists_theorems for task in self._waiting)
        settings = share_out(self._settings, tasks=None if has_scripts else len(self._waiting))
        if len(self._waiting) == 1 and self._settings.workers != 1:
            settings = replace(settings, has_spare_core=has_idle_core())
        models = sum(task.subject.kind is Kind.MODEL for task in self._waiting)
        if models > _ROUNDS_TO_REHEARSE * (settings.workers or 1):
            rehearse(settings)
        elif len(self._waiting) > (settings.workers or 1):
            preload(settings.engines)
        with executor(None, settings.workers, memory_limit=memory_limit(settings)) as pool:
            for task, answer in self._answers(pool, settings, watched=self._cache is not None):
                self._accept(task, answer)

    def _on_cluster(self, subjects: list[Path]) -> None:
        """Leaves waiting the checks that read something of which the cluster has no true copy."""
        from schedproof.project.cluster.shipping import as_seen_here, files_of, roots_of

        settings, roots, ours, returned = self._settings, roots_of(subjects), versions(), []
        if settings.memory:
            settings = replace(
                settings, options=replace(settings.options, memory_bytes=settings.memory)
            )
        outputs = [SCRATCH, *filter(None, [settings.options.export])]
        if settings.save:
            outputs += [(suite_of(path) or Path()) / Kind.TRACE.value for path in subjects]
        with executor(
            settings.cluster,
            settings.workers,
            files=files_of(subjects),
            outputs=outputs,
            memory_limit=memory_limit(settings),
            prepare=partial(preload, settings.engines),
        ) as pool:
            for task, answer in self._answers(pool, settings, watched=True):
                record = answer.record
                facts = record and record.complete and as_seen_here(record.facts, roots)
                if answer.outcome.errors or answer.outcome.faults or not (record and facts):
                    returned.append(replace(task, lost={}, deaths=0))
                else:
                    kept = replace(record, facts=facts) if answer.versions == ours else None
                    self._accept(task, replace(answer, record=kept))
        if returned:
            self._waiting.extend(returned)
            names = ", ".join(sorted({task.subject.label for task in returned}))
            notice = f"checked here, as the cluster lacks something that they use: {names}"
            self.outcomes[()] = Verification(notices=(notice,))

    def _answers(
        self, pool: Executor, settings: Settings, *, watched: bool
    ) -> Iterator[tuple[Task, Answer]]:
        if settings.deepen:
            models = sum(task.subject.kind is Kind.MODEL for task in self._waiting)
            rounds = max(math.ceil(models / pool.slots), 1)
            settings = replace(settings, deepen=settings.deepen / rounds)
        work = partial(answer_to, settings=settings, watched=watched)
        for task, answer in pool.drain(work, self._waiting, self._show, _label):
            if isinstance(answer, Loss):
                self._waiting.appendleft(_retried(task, answer))
            elif isinstance(answer, Crash):
                yield (
                    task,
                    Answer(Verification(faults=(f"{task.subject.label}: {answer.traceback}",))),
                )
            else:
                yield task, answer

    def _accept(self, task: Task, answer: Answer) -> None:
        if self._cache:
            self._cache.keep(task, answer.outcome, answer.record, answer.seconds)
        self.outcomes[task.order] = answer.outcome
        self._add(theorem_tasks(task, answer.outcome))

    def _add(self, tasks: list[Task]) -> None:
        """Answer from the cache, and queue the rest with the longest first."""
        fresh = []
        for task in tasks:
            if self._cache and (outcome := self._cache.find(task)):
                self.outcomes[task.order] = outcome
                tasks += theorem_tasks(task, outcome)
                continue
            known = self._cache and self._cache.seconds(task)
            length = math.inf if task.lists_theorems else known or guessed_seconds(task)
            self._lengths[task.order] = length
            fresh.append(task)
        queue = sorted([*self._waiting, *fresh], key=lambda task: -self._lengths[task.order])
        self._waiting.clear()
        self._waiting.extend(queue)


def _label(task: Task) -> str:
    return ", ".join(task.theorems) or task.subject.label


def _may_cache(settings: Settings) -> bool:
    """Not where files are wanted or the clock decides, nor if users' code is loaded already."""
    is_script = hasattr(sys.modules["__main__"], "__theorems__")
    special = settings.save or settings.options.export or settings.deepen or settings.edits
    return settings.options.cache and not (special or is_script)


def theorem_tasks(task: Task, outcome: Verification) -> list[Task]:
    return [
        Task(task.subject, (*task.order, index), task.shares_stem, theorems=names)
        for index, names in enumerate(outcome.pending)
    ]


def _retried(task: Task, loss: Loss) -> Task:
    """A first death may be bad luck. After that the stage is left out, and counts as unknown."""
    if loss.died and task.deaths == 0:
        return replace(task, deaths=1)
    stage = loss.stage or LOADING
    if stage in task.lost:
        raise RuntimeError(f"no worker survives {task.subject.label}: {loss.cause}")
    return replace(task, lost={**task.lost, stage: loss.cause})


def _with_complaints(outcome: Verification, settings: Settings) -> Verification:
    """Add what is only known to be wrong once every subject has had its say."""
    # Every trace of a broken model reports the same error.
    errors = list({str(error): error for error in outcome.errors}.values())
    if not errors and not outcome.faults:
        errors = [
            BadInput(None, f"unknown property '{name}'. {nearest(name, outcome.offered)}")
            for name in settings.properties
            if name not in outcome.offered and outcome.offered
        ]
    if not (errors or outcome.faults or outcome.results):
        chosen = " or ".join(settings.engines)
        why = f"--engine {chosen} is not for" if outcome.skipped else "--property leaves out"
        errors = [BadInput(None, f"nothing to check: {why} these subjects")]
    if not (errors or outcome.faults):
        checked = {name for result in outcome.results for name in (result.property, result.claim)}
        errors = [
            BadInput(None, f"no model lists '{name}', so it was not checked. {_HOW_TO_ASK}")
            for name in settings.properties
            if name not in checked
        ]
    return replace(outcome, errors=tuple(errors))
