"""Tries every combination of values, each in a worker of its own."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import prod
from typing import Any

from schedproof.inputs import BadInput
from schedproof.kernel.findings import InternalFault
from schedproof.project.runner.executor import Executor, ShowProgress, executor
from schedproof.project.runner.gate import memory_limit, share_out
from schedproof.project.runner.results import Status
from schedproof.project.runner.settings import Settings
from schedproof.project.runner.warming import preload
from schedproof.project.runner.workers import Crash, Link, Loss
from schedproof.project.suite.model import read_model
from schedproof.tools.tune.aim import Aim
from schedproof.tools.tune.results import Fit, Params, Trial, Witness, in_words
from schedproof.tools.tune.trial import try_params, witness

MOST_TRIALS = 1000


@dataclass(frozen=True)
class Sweep:
    aim: Aim
    trials: tuple[Trial, ...]
    witness: Witness | None = None
    """For the first trial that fails."""

    def having(self, fit: Fit) -> list[Trial]:
        return [trial for trial in self.trials if trial.fit is fit]

    def status(self) -> Status:
        if self.having(Fit.MEETS):
            return Status.AS_EXPECTED
        if self.having(Fit.UNKNOWN):
            return Status.SHORT
        return Status.CONTRARY if self.having(Fit.FAILS) else Status.AS_EXPECTED


def tune(
    aim: Aim, grid: Mapping[str, Sequence[Any]], settings: Settings, show: ShowProgress
) -> Sweep:
    """The last parameter of `grid` changes fastest. With none, the model is tried as it is."""
    if (count := prod(map(len, grid.values()))) > MOST_TRIALS:
        raise BadInput(None, f"that is {count:,} combinations, and the limit is {MOST_TRIALS:,}")
    model = read_model(aim.model)
    aim = replace(aim, by=aim.by or (model.by if model.pool else None))
    tasks = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    settings = share_out(settings, tasks=count)
    if aim.searches:
        preload("explore")
    with executor(None, settings.workers, memory_limit=memory_limit(settings)) as pool:
        answers = _answers(pool, partial(try_params, aim, settings.options), tasks, show, in_words)
        trials = [
            Trial(params=params, fit=Fit.UNKNOWN, reason=f"no answer: {answer.cause}")
            if isinstance(answer, Loss)
            else answer
            for params, answer in zip(tasks, answers, strict=True)
        ]
        first = next((trial for trial in trials if trial.evidence), None)
        if first is None or settings.narrator is None:
            return Sweep(aim, tuple(trials))
        tell = partial(witness, aim, settings.options, settings.narrator)
        (told,) = _answers(pool, tell, [first], show, lambda trial: in_words(trial.params))
    if isinstance(told, Loss):
        told = Witness(first.params, first.reason, warnings=(f"no witness: {told.cause}",))
    return Sweep(aim, tuple(trials), told)


def _answers(
    pool: Executor,
    work: Callable[[Any, Link], Any],
    tasks: Sequence[Params | Trial],
    show: ShowProgress,
    label: Callable[[Any], str],
) -> list[Any]:
    """A worker that is lost costs only its own answer, which is then a `Loss`."""

    def attempt(index: int, link: Link) -> Any:
        try:
            return work(tasks[index], link)
        except BadInput as error:
            return BadInput(error.path, error.message, error.line)

    answers = {}
    waiting = deque(range(len(tasks)))
    for index, answer in pool.drain(attempt, waiting, show, lambda index: label(tasks[index])):
        if isinstance(answer, BadInput):
            raise answer
        if isinstance(answer, Crash):
            raise InternalFault(f"{label(tasks[index])}: {answer.traceback}")
        answers[index] = answer
    return [answers[index] for index in range(len(tasks))]
