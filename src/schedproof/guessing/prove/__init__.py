"""The `prove` engine: which proofs are tried, with which guesses. Only the kernel makes one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from schedproof.kernel.cpython.liveness_marks import scope_of
from schedproof.kernel.findings import Finding, Options, Verdict
from schedproof.kernel.induction.machines import can_settle, checked_by
from schedproof.kernel.logic.solver import clock
from schedspec.machine import Always, Drains, EveryJobLeaves, Machine

_STATES_TO_FIND_A_JOB = 100_000


def check(machine: Machine[Any, Any], properties: Sequence[str], options: Options) -> list[Finding]:
    findings = checked_by(_any_size_or_bounded, machine, properties, options)
    return [_unless_vacuous(machine, finding, options) for finding in findings]


def _unless_vacuous(machine: Machine[Any, Any], finding: Finding, options: Options) -> Finding:
    """Induction is content with a claim about jobs where there are none, so a run must show one."""
    from schedproof.guessing.sampling.walks import meets_job

    rule = machine.properties[finding.property]
    is_pass = finding.verdict in (Verdict.PROVED, Verdict.HOLDS)
    if not is_pass or not isinstance(rule, Drains | EveryJobLeaves):
        return finding
    accepts = getattr(rule, "among", None) or (lambda job: True)
    if meets_job(machine, accepts) or _search_meets_job(machine, accepts, options):
        return finding
    return Finding(
        property=finding.property,
        verdict=Verdict.UNKNOWN,
        engine=finding.engine,
        scope=scope_of(machine, finding.property),
        reason="nothing was checked: no run was found with a job that it is asked of; use explore",
    )


def _search_meets_job(
    machine: Machine[Any, Any], accepts: Callable[[Any], bool], options: Options
) -> bool:
    """Short random runs miss a job that comes only late, as after a warm-up."""
    from schedproof.kernel import search

    live = machine.live
    has_none = Always(lambda state: not any(accepts(job) for job in live(state)))
    brief = replace(options, states=min(options.states, _STATES_TO_FIND_A_JOB))
    (finding,) = search.check(replace(machine, properties={"no-job": has_none}), ["no-job"], brief)
    return finding.verdict is Verdict.VIOLATED


def _any_size_or_bounded(
    machine: Machine[Any, Any], names: list[str], options: Options
) -> dict[str, Finding]:
    from schedproof.guessing.prove.any_size import prove_any_size

    deadline = clock() + options.seconds
    findings = prove_any_size(machine, names, options)
    rest = [name for name in names if findings[name].verdict is not Verdict.PROVED]
    for name in [name for name in rest if not can_settle(machine, name)]:
        rest.remove(name)
        findings[name] = replace(findings[name], scope=scope_of(machine, name))
    if rest:
        from schedproof.guessing.prove import bounded

        for finding in bounded.check(machine, rest, options, deadline):
            why_not = findings[finding.property].reason
            if finding.verdict is Verdict.UNKNOWN and "has no meaning in a proof" in finding.reason:
                # Only the bounded encoding lacks floats, so the real obstacle is the other one.
                finding = replace(finding, reason=why_not)
            is_news = not finding.reason or finding.reason not in why_not
            if is_news and finding.verdict is not Verdict.VIOLATED:
                finding = replace(finding, notes=(*finding.notes, why_not))
            findings[finding.property] = finding
    return findings
