"""Tries bounded induction for a machine's family, and then in its own scope."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from schedproof.guessing.prove.attempt import MOST_ITEMS, Attempt
from schedproof.kernel.findings import Finding, Options, Verdict
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.logic.certificate import certify
from schedproof.kernel.logic.solver import OutOfTime, clock
from schedproof.kernel.logic.values import WrongType
from schedspec.machine import Machine

_EXTRA_SHARE, _LEAST_SECONDS = 0.05, 3.0
_LEFT_ALONE = "no induction beyond the scope was found, and the scope itself was settled already"
_CUT_SHORT = "some runs may end early, with an exception or a broken invariant"


def check(
    machine: Machine[Any, Any],
    names: Sequence[str],
    options: Options,
    deadline: float | None = None,
) -> list[Finding]:
    deadline = deadline or clock() + options.seconds
    attempts: list[Attempt] = []
    trouble = ""
    if (machine.max_live or 0) > MOST_ITEMS:
        trouble = f"bounded induction stops at {MOST_ITEMS} live jobs; use explore or fuzz"
    else:
        try:
            _attempt(machine, names, options, deadline, attempts)
        except Unsupported as error:
            trouble = str(error)
        except WrongType as error:
            trouble = f"in a state, {error}; correct the hint, or use explore"
        except OutOfTime:
            trouble = f"the time budget of {options.seconds:g} s ran out; raise it, or use explore"
    family = next((attempt for attempt in attempts if attempt.encoding.family), None)
    own = next((attempt for attempt in attempts if not attempt.encoding.family), None)
    trouble = trouble or _LEFT_ALONE * _is_extra(names, options)
    findings = [_finding(machine, name, family, own, trouble) for name in names]
    held = [finding.property for finding in findings if finding.verdict is Verdict.HOLDS]
    if held:
        obligations = ((x.title, x.script) for each in attempts for x in each.proof.obligations)
        notes, warnings = certify("bounded-induction", obligations, options)
        findings = [
            replace(f, notes=f.notes + notes, warnings=f.warnings + warnings)
            if f.property in held
            else f
            for f in findings
        ]
    return findings


def _attempt(
    machine: Machine[Any, Any],
    names: Sequence[str],
    options: Options,
    deadline: float,
    attempts: list[Attempt],
) -> None:
    """Adds to `attempts` as it goes, so that what is settled outlives an interruption."""
    programs = Programs(machine)
    programs.of(machine.step, 2, programs.state)

    def begin(names: Sequence[str], family: bool, deadline: float) -> Attempt:
        options.progress("induction for the family" if family else "induction in the scope")
        attempt = Attempt(programs, names, family=family, seed=options.seed, deadline=deadline)
        attempts.append(attempt)
        return attempt

    family, is_extra = None, _is_extra(names, options)
    if is_extra:
        deadline = min(deadline, clock() + max(_EXTRA_SHARE * options.seconds, _LEAST_SECONDS))
    if machine.family is not None:
        # The model's own scope is the easier one, so it keeps half of the time.
        with suppress(Unsupported, OutOfTime):
            family = begin(names, True, deadline if is_extra else (clock() + deadline) / 2)
            if not family.walks.broken:
                family.induct()
    names = [name for name in names if not _by_family(family, name)]
    if names and is_extra and family is not None:
        with suppress(OutOfTime):
            family.refute(names)
    elif names and not is_extra:
        own = begin(names, False, deadline)
        if any(name not in own.runs for name in names):
            own.induct()
        options.progress("looking for a short counterexample")
        own.refute(names)
        if family is not None and not (own.runs or family.runs):
            family.encoding = replace(family.encoding, deadline=deadline)
            family.refute(names)


def _is_extra(names: Sequence[str], options: Options) -> bool:
    """The scope is settled, so only the family is left to learn of, and no verdict can rise."""
    return set(names) <= set(options.settled) and not (options.recheck or options.export)


def _by_family(family: Attempt | None, name: str) -> Finding | None:
    return family.proof.finding(name) if family and family.proof.uncut else None


def _finding(
    machine: Machine[Any, Any], name: str, family: Attempt | None, own: Attempt | None, trouble: str
) -> Finding:
    if held := _by_family(family, name):
        return held
    finding = Finding(property=name, verdict=Verdict.UNKNOWN, engine="prove", scope=machine.scope)
    if own is not None and name in own.runs:
        return replace(finding, verdict=Verdict.VIOLATED, counterexample=own.runs[name])
    beyond_scope = None if family is None else family.runs.get(name)
    finding = replace(finding, beyond_scope=beyond_scope)
    if own is not None and name in own.proof.shown and own.proof.uncut and not own.walks.worked:
        reason = "nothing was checked: no run was found in which anything happens; use explore"
        return replace(finding, reason=reason)
    for attempt in (own, family):
        if attempt and attempt.walks.worked and (held := attempt.proof.finding(name)):
            return replace(held, beyond_scope=beyond_scope)
    if own is None:
        reason = trouble
    elif name in own.proof.shown:
        reason = "runs end early before anything is checked; mend that first"
    elif name in own.liveness and (own.walks.broken or own.runs):
        reason = f"{_CUT_SHORT}; mend that first"
    else:
        reason = trouble or f"{own.reason}, and no short counterexample; use explore"
    return replace(finding, reason=reason)
