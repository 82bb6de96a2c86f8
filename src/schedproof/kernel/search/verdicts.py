"""What a search, finished or not, lets us say of each property."""

from collections.abc import Sequence

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.liveness_marks import is_liveness, scope_of
from schedproof.kernel.findings import Finding, Verdict
from schedproof.kernel.huge_ints import with_premises
from schedproof.kernel.search.breadth_first import SearchResult
from schedproof.kernel.search.liveness import LivenessAnswer
from schedspec.machine import Drains, EveryJobLeaves, Machine

_VACUOUS = ("nothing was checked", "before anything is checked")


def findings_of(
    machine: AnyMachine, properties: Sequence[str], result: SearchResult, notes: Sequence[str]
) -> list[Finding]:
    findings = []
    for name in properties:
        counterexample = result.counterexamples.get(name)
        reason = "" if counterexample else _doubt(machine, name, result)
        passed = Verdict.TESTED if result.sampled else Verdict.HOLDS
        verdict = Verdict.VIOLATED if counterexample else Verdict.UNKNOWN if reason else passed
        is_whole = not (result.shortfall or result.endings.undecided or _cut_by(result))
        premises = result.premises if verdict is passed else ()
        answer = (
            result.answers.get(name, LivenessAnswer())
            if is_whole and not (reason or result.sampled)
            else LivenessAnswer()
        )
        warnings = (*_warnings(machine, result), *answer.warnings)
        findings.append(
            Finding(
                property=name,
                verdict=verdict,
                engine="explore",
                scope=with_premises(scope_of(machine, name), premises, machine.properties[name]),
                reason=reason,
                bars_passing=result.is_unreliable or any(words in reason for words in _VACUOUS),
                notes=(*notes, *filter(None, [result.sampled]), *answer.notes),
                warnings=warnings if verdict is passed else (),
                counterexample=counterexample,
                states=result.states,
                worst_wait=answer.worst_wait,
            )
        )
    return findings


def _cut_by(result: SearchResult) -> str:
    names = (*result.endings.broken, *result.unseen_endings)
    return " or ".join(f"a violation of {name}" if name else "an exception" for name in names)


def _is_about_jobs(rule: object) -> bool:
    return isinstance(rule, Drains | EveryJobLeaves)


def _has_jobs(machine: AnyMachine) -> bool:
    return machine.tick is not None and any(map(_is_about_jobs, machine.properties.values()))


def _doubt(machine: AnyMachine, name: str, result: SearchResult) -> str:
    if result.shortfall:
        may_end = "budget" in result.shortfall and "never repeat" not in result.shortfall
        advice = "; try a smaller scope or a larger budget" if may_end else ""
        return f"stopped after {result.states:,} states: {result.shortfall}{advice}"
    cut, endings = _cut_by(result), result.endings
    if is_liveness(machine, name):
        if machine.tick is None:
            return "the machine names no tick, so there is no time for a job to wait in"
        if cut:
            return f"some runs end early in {cut}; mend that first"
        if not endings.had_jobs and _is_about_jobs(machine.properties[name]):
            return "no job is ever live in a tick, so nothing was checked"
        return result.answers[name].doubt
    if endings.broken and (not endings.had_jobs if _has_jobs(machine) else result.states == 1):
        return f"every run ends in {cut} before anything is checked; mend that first"
    names_jobs = machine.live is not vars(Machine)["live"]
    if names_jobs and _has_jobs(machine) and not endings.had_jobs:
        return "no job is ever live in a tick, so nothing was checked"
    return ""


def _warnings(machine: AnyMachine, result: SearchResult) -> tuple[str, ...]:
    if cut := _cut_by(result):
        return (f"some runs end early in {cut}, and what would follow is not checked",)
    has_others = machine.wording is not None and machine.wording.has_other_jobs
    if _has_jobs(machine) and not (result.endings.had_waits or has_others):
        return ("no job ever had to wait, so this scope may be too small to show a fault",)
    return ()
