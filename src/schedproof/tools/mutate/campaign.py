"""Picks a seeded sample of mutants, and tries them on all cores."""

import pkgutil
import random
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

import schedspec
from schedproof.inputs import BadInput, shown
from schedproof.kernel.cpython.failure import is_library
from schedproof.project.runner.executor import ShowProgress, executor
from schedproof.project.runner.gate import memory_limit, share_out
from schedproof.project.runner.settings import Settings
from schedproof.project.runner.warming import preload, rehearse
from schedproof.project.runner.workers import Crash, Loss
from schedproof.project.suite.discovery import Kind, Subject
from schedproof.project.suite.imports import UserCode, read_source
from schedproof.tools.mutate.baseline import Check, baseline
from schedproof.tools.mutate.mutants import Mutant, mutants_of
from schedproof.tools.mutate.trial import Fate, Method, Trial, try_mutant

_REFERENCE = Path(schedspec.__file__).resolve().parent
_NOTHING = "nothing to mutate: the source has no function that could be changed"


@dataclass(frozen=True)
class Campaign:
    trials: tuple[Trial, ...]
    possible: int
    """How many mutants the sample was drawn from."""
    faults: tuple[str, ...]
    counts_all: bool = False
    notices: tuple[str, ...] = ()

    def count(self, fate: Fate, *, changes_decision: bool) -> int:
        return sum(t.fate is fate and t.changes_decision == changes_decision for t in self.trials)

    @property
    def deciding(self) -> int:
        return sum(trial.changes_decision for trial in self.trials)

    @property
    def percent_caught(self) -> float | None:
        fates = [trial.fate for trial in self.trials if self.counts_all or trial.changes_decision]
        return 100 * fates.count(Fate.CAUGHT) / len(fates) if fates else None


def mutate(
    subjects: Sequence[Subject],
    sources: Sequence[Path],
    sample: int,
    settings: Settings,
    show: ShowProgress,
    method: Method,
) -> Campaign:
    """With no `sources`, the functions that the gate runs: users' if any, or else schedspec's."""
    mutants = [mutant for source in _files(sources) for mutant in _read(source)]
    preload(None)
    with UserCode(()):
        for module in pkgutil.walk_packages(schedspec.__path__, "schedspec."):
            import_module(module.name)
    # No compiled code is worth keeping: it has either probes or a mutant in it.
    settings = replace(settings, options=replace(settings.options, cache=False))
    settings = share_out(settings, tasks=max(sample, len(subjects)))
    rehearse(settings)
    with executor(None, settings.workers, memory_limit=memory_limit(settings)) as pool:
        checks, notices = baseline(pool, subjects, settings, method.runs, show)
        if not sources:
            mutants = _reached(checks, {s.path.resolve() for s in subjects if s.kind is Kind.PROOF})
        if not mutants:
            raise BadInput(None, _NOTHING)
        draw = random.Random(settings.options.seed)
        indexes = sorted(draw.sample(range(len(mutants)), min(sample, len(mutants))))
        chosen = [mutants[index] for index in indexes]
        attempt = partial(try_mutant, checks=checks, settings=settings, method=method)
        answers = dict(pool.drain(attempt, deque(chosen), show, _place))
    changed = {mutant.path for mutant in mutants}
    idle = (source for source in sources if changed.isdisjoint(_files([source])))
    notices += [f"{shown(source)}: it has no function that could be changed" for source in idle]
    faults = (f"{_place(m)}: {a.traceback}" for m, a in answers.items() if isinstance(a, Crash))
    trials = tuple(_trial(m, answers[m]) for m in chosen)
    return Campaign(trials, len(mutants), tuple(faults), method.count_all, tuple(notices))


def _trial(mutant: Mutant, answer: Trial | Loss | Crash) -> Trial:
    """One with no answer counts as changing a decision, so that it lowers the score."""
    if isinstance(answer, Trial):
        return answer
    cause = answer.cause if isinstance(answer, Loss) else "an internal fault"
    return Trial(mutant, Fate.UNDECIDED, True, f"no answer: {cause}")


def _place(mutant: Mutant) -> str:
    return f"{mutant.path.name}:{mutant.line}"


def _files(sources: Sequence[Path]) -> list[Path]:
    found = (sorted(source.rglob("*.py")) if source.is_dir() else [source] for source in sources)
    return list(dict.fromkeys(file.resolve() for files in found for file in files))


def _read(path: Path) -> list[Mutant]:
    try:
        return mutants_of(path, read_source(path))
    except SyntaxError as error:
        raise BadInput(path, f"syntax error: {error.msg}", error.lineno) from None
    except (RecursionError, ValueError) as error:
        raise BadInput(path, f"cannot be parsed: {error}") from None


def _reached(checks: list[Check], scripts: set[Path]) -> list[Mutant]:
    functions = {function for each in checks for function in each.reaches}
    files = sorted(
        path
        for path in {path for path, name in functions if name != "<module>"} - scripts
        if path.is_file() and not is_library(str(path))
    )
    own = [path for path in files if not path.is_relative_to(_REFERENCE)]
    mutants = (mutant for path in own or files for mutant in _read(path))
    return [mutant for mutant in mutants if (mutant.path, mutant.function) in functions]
