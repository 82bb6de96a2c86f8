"""Runs the gate on one mutant, in a worker that is thrown away afterwards."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from schedproof.inputs import BadInput
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.checks import check
from schedproof.project.runner.results import Status, Verification
from schedproof.project.runner.settings import Settings
from schedproof.project.runner.workers import Link
from schedproof.project.suite.discovery import Kind
from schedproof.tools.mutate.baseline import Check, settings_for
from schedproof.tools.mutate.behaviour import digest
from schedproof.tools.mutate.mutants import Mutant
from schedproof.tools.mutate.patching import patch_imported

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


def try_mutant(
    mutant: Mutant, link: Link, checks: Sequence[Check], settings: Settings, deciding_only: bool
) -> Trial:
    callers = [each for each in checks if (mutant.path, mutant.function) in each.reaches]
    # A function that no sampled run called may still matter to a proof or in a rare state.
    reaching = callers or [each for each in checks if mutant.path in each.files()]
    reaching.sort(key=lambda each: (each.task.subject.kind is not Kind.MODEL, each.seconds))
    text = mutant.text()
    patch_imported(mutant.path, text)
    settings = replace(settings, edits={mutant.path: text})
    # Nothing shows that code which never ran is harmless to change.
    changes, differing, doubt = not callers, [], ""
    # A model is searched as soon as it differs: search is cheap, and the likeliest to notice.
    for each in reaching:
        try:
            if not _decides_otherwise(each, link, settings):
                continue
        except Exception as error:
            if not _came_through(error, mutant.path):
                raise
            cause = f"{type(error).__name__}: {error}"
            return Trial(mutant, Fate.CAUGHT, True, f"{each.task.subject.label}: {cause}")
        changes = True
        differing.append(each)
        if each.task.subject.kind is Kind.MODEL and settings.engine is None:
            fate, detail = _gate(each, link, replace(settings, engine="explore"))
        else:
            fate, detail = _gate(each, link, settings)
            reaching = [other for other in reaching if other is not each]
        if fate is Fate.CAUGHT:
            return Trial(mutant, fate, changes, detail)
        doubt = doubt or detail
    if deciding_only and not changes:
        return Trial(mutant, Fate.NOT_RUN, changes, "the gate was not run")
    for each in sorted(reaching, key=lambda each: (each not in differing, each.seconds)):
        fate, detail = _gate(each, link, settings)
        if fate is Fate.CAUGHT:
            return Trial(mutant, fate, changes, detail)
        doubt = doubt or detail
    if doubt:
        return Trial(mutant, Fate.UNDECIDED, changes, doubt)
    passed = f"all checks that call it pass ({len(callers)})" if callers else "no check calls it"
    return Trial(mutant, Fate.SURVIVED, changes, passed)


def _decides_otherwise(each: Check, link: Link, settings: Settings) -> bool:
    if each.digest is None:
        return False
    link.stage("sampling", settings.options.seconds + _LEAST_SECONDS)
    try:
        return digest(each.task, settings.edits) != each.digest
    except (BadInput, MachineFault):
        return True


def _came_through(error: Exception, path: Path) -> bool:
    """Code that builds a machine runs outside any step, so its errors are no verdicts."""
    frames = traceback.extract_tb(error.__traceback__)
    return any(Path(frame.filename).resolve() == path for frame in frames)


def _gate(each: Check, link: Link, settings: Settings) -> tuple[Fate, str]:
    seconds = min(settings.options.seconds, max(_LEAST_SECONDS, _SLOWER * each.seconds))
    options = replace(settings.options, seconds=seconds, cache=False)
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
