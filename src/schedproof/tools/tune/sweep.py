"""Tries every combination of values, each in a worker of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import prod
from typing import Any

from schedproof.inputs import BadInput
from schedproof.project.runner.executor import ShowProgress, executor
from schedproof.project.runner.gate import memory_limit, share_out
from schedproof.project.runner.results import Status
from schedproof.project.runner.settings import Settings
from schedproof.project.runner.warming import preload
from schedproof.project.runner.workers import Loss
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
        preload(["explore"])
    with executor(None, settings.workers, memory_limit=memory_limit(settings)) as pool:
        attempt = partial(try_params, aim, settings.options)
        trials = pool.map(attempt, tasks, show, in_words, _no_trial)
        first = next((trial for trial in trials if trial.evidence), None)
        if first is None or settings.narrator is None:
            return Sweep(aim, tuple(trials))
        tell = partial(witness, aim, settings.options, settings.narrator)
        (told,) = pool.map(tell, [first], show, lambda trial: in_words(trial.params), _no_witness)
    return Sweep(aim, tuple(trials), told)


def _no_trial(params: Params, loss: Loss) -> Trial:
    return Trial(params=params, fit=Fit.UNKNOWN, reason=f"no answer: {loss.cause}")


def _no_witness(trial: Trial, loss: Loss) -> Witness:
    return Witness(trial.params, trial.reason, warnings=(f"no witness: {loss.cause}",))
