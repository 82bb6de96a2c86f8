"""Runs the gate on one mutant, in a worker that is thrown away afterwards."""

import math
import time
import traceback
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import zip_longest
from pathlib import Path

from schedproof.inputs import BadInput
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.findings import Verdict
from schedproof.kernel.python.points import Point
from schedproof.project.runner.checks import check
from schedproof.project.runner.results import Status, Verification
from schedproof.project.runner.settings import Settings
from schedproof.project.runner.workers import Link
from schedproof.project.suite.discovery import Kind
from schedproof.tools.mutate.baseline import Check, settings_for
from schedproof.tools.mutate.behaviour import FEW_RUNS, RUNS, digests
from schedproof.tools.mutate.mutants import Mutant
from schedproof.tools.mutate.patching import patch_imported, patch_loader, watch_for_unchanged

_LEAST_SECONDS = 10.0
_SLOWER = 8


class Fate(StrEnum):
    CAUGHT = "caught"
    """By a counterexample that replayed, an exact figure, or a failure to load."""
    UNDECIDED = "undecided"
    """The gate is red, but only for want of an answer: a budget ran out, or a proof was lost."""
    SURVIVED = "survived"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Trial:
    mutant: Mutant
    fate: Fate
    changes_decision: bool
    detail: str


@dataclass(frozen=True)
class Method:
    count_all: bool = False
    """Every mutant counts, so the sampled runs only say which checks to try first."""
    deciding_only: bool = False
    seconds: float = math.inf
    """Of CPU time. After that no further check is begun for a mutant."""

    @property
    def runs(self) -> int:
        return FEW_RUNS if self.count_all else RUNS


def try_mutant(
    mutant: Mutant, link: Link, checks: Sequence[Check], settings: Settings, method: Method
) -> Trial:
    text = mutant.text()
    patch_imported(mutant.path, text)
    patch_loader(mutant.path, text)
    ran_unchanged = watch_for_unchanged(mutant.path, mutant.source, text)
    trial = _tried(mutant, link, checks, replace(settings, edits={mutant.path: text}), method)
    if trial.fate is not Fate.CAUGHT and ran_unchanged():
        cause = "its file is run without an import, so the change could not be made"
        return Trial(mutant, Fate.UNDECIDED, True, cause)
    return trial


def _tried(
    mutant: Mutant, link: Link, checks: Sequence[Check], settings: Settings, method: Method
) -> Trial:
    deadline = time.process_time() + method.seconds
    left = _that_may_notice(mutant, checks, settings)
    reaching = len(left)
    # Nothing shows that code which never ran is harmless to change.
    changes, differing, doubt = not any(_runs(each, mutant) for each in checks), [], ""
    # A model is searched as soon as it differs: search is cheap, and the likeliest to notice.
    for each in left[:]:
        if time.process_time() > deadline:
            break
        try:
            if not _decides_otherwise(each, link, settings, method.runs):
                continue
        except Exception as error:
            return _unbuilt(mutant, each, error)
        changes = True
        differing.append(each)
        if each.task.subject.kind is Kind.MODEL and not settings.engines:
            fate, detail = _gate(each, link, replace(settings, engines=("explore",)))
        else:
            fate, detail = _gate(each, link, settings)
            left.remove(each)
        if fate is Fate.CAUGHT:
            return Trial(mutant, fate, changes, detail)
        doubt = doubt or detail
    if method.deciding_only and not changes and time.process_time() <= deadline:
        return Trial(mutant, Fate.NOT_RUN, changes, "the gate was not run")
    left.sort(key=lambda each: each not in differing)
    for done, each in enumerate(left, reaching - len(left)):
        if time.process_time() > deadline:
            said = f"its time ran out after {done} of the {reaching} checks that reach it"
            return Trial(mutant, Fate.UNDECIDED, changes or not method.count_all, doubt or said)
        fate, detail = _gate(each, link, settings)
        if fate is Fate.CAUGHT:
            return Trial(mutant, fate, changes, detail)
        doubt = doubt or detail
    if doubt:
        return Trial(mutant, Fate.UNDECIDED, changes, doubt)
    passed = f"all checks that reach it pass ({reaching})" if reaching else "no check reaches it"
    return Trial(mutant, Fate.SURVIVED, changes, passed)


def _runs(each: Check, mutant: Mutant) -> bool:
    return _searches(each, mutant) or (mutant.path, mutant.function) in each.reaches


def _searches(each: Check, mutant: Mutant) -> bool:
    return Point(str(mutant.path), *mutant.statement) in (each.searched or ())


def _that_may_notice(mutant: Mutant, checks: Sequence[Check], settings: Settings) -> list[Check]:
    """The models whose search reaches the changed statement come first, in their own order."""
    # A function that no sampled run called may still matter to a proof or in a rare state.
    found = [each for each in checks if _runs(each, mutant)]
    found = found or [each for each in checks if mutant.path in each.files()]
    if settings.engines == ("explore",):
        # A search that never gets to the change goes exactly as it did.
        found = [each for each in found if each.searched is None or _searches(each, mutant)]

    def rank(each: Check) -> tuple[bool, bool]:
        return not _searches(each, mutant), each.task.subject.kind is not Kind.MODEL

    return sorted(found, key=rank)


def _decides_otherwise(each: Check, link: Link, settings: Settings, runs: int) -> bool:
    if each.digests is None:
        return False
    link.stage("sampling", settings.options.seconds + _LEAST_SECONDS)
    try:
        with closing(digests(each.task, settings.edits, runs)) as now:
            return any(new != old for new, old in zip_longest(now, each.digests))
    except (BadInput, MachineFault):
        return True


def _unbuilt(mutant: Mutant, each: Check, error: Exception) -> Trial:
    if not _came_through(error, mutant.path):
        raise error
    cause = f"{type(error).__name__}: {error}"
    return Trial(mutant, Fate.CAUGHT, True, f"{each.task.subject.label}: {cause}")


def _came_through(error: Exception, path: Path) -> bool:
    """Code that builds a machine runs outside any step, so its errors are no verdicts."""
    frames = traceback.extract_tb(error.__traceback__)
    return any(Path(frame.filename).resolve() == path for frame in frames)


def _gate(each: Check, link: Link, settings: Settings) -> tuple[Fate, str]:
    seconds = min(settings.options.seconds, max(_LEAST_SECONDS, _SLOWER * each.seconds))
    options = replace(settings.options, seconds=seconds)
    settings = replace(settings_for(each.task, settings), options=options)
    return _fate(check(each.task, link, settings))


def _fate(outcome: Verification) -> tuple[Fate, str]:
    if outcome.faults:
        raise RuntimeError(outcome.faults[0])
    if outcome.errors:
        return Fate.CAUGHT, str(outcome.errors[0])
    fate, detail = Fate.SURVIVED, ""
    for result in outcome.results:
        if result.status() is Status.AS_EXPECTED:
            continue
        said = result.mismatch or f"{result.verdict}, expected {result.expected}"
        detail = f"{result.subject}: {result.property}: {said}"
        detail += f" ({result.reason})" if result.reason else ""
        exact = result.mismatch and result.worst_wait and result.verdict is not Verdict.UNKNOWN
        if exact or result.status() is Status.CONTRARY:
            return Fate.CAUGHT, detail
        fate = Fate.UNDECIDED
    return fate, detail
