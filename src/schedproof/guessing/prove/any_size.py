"""Proofs for every member of a machine's family, with no bound on any list.

An invariant of the state is inferred, and shown to hold at the start and to be kept by `step`.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from schedproof.guessing.sampling.states import NotProved, sample_states
from schedproof.kernel.findings import Finding, Options, Verdict
from schedproof.kernel.induction.claims import Obligation
from schedproof.kernel.induction.machines.any_size_induction import Induction
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.logic.certificate import certify
from schedproof.kernel.logic.solver import OutOfTime
from schedspec.machine import Always, Drains, Machine, NeverRaises, Property

_SHARE_OF_TIME = 0.4


def prove_any_size(
    machine: Machine[Any, Any], properties: Sequence[str], options: Options
) -> dict[str, Finding]:
    """`proved`, or `unknown` with the reason. Never `violated`."""
    findings = {
        name: _unknown(name, _unfit(machine, machine.properties[name])) for name in properties
    }
    wanted = [name for name in properties if not findings[name].reason]
    deadline = time.monotonic() + options.seconds * _SHARE_OF_TIME
    try:
        states = sample_states(machine) if wanted else []
        optimistic = True
        for thorough in (False, True):
            if wanted:
                options.progress("proving for any size")
                induction = Induction(
                    machine, states, deadline, thorough=thorough, optimistic=optimistic
                )
                optimistic = not induction.was_too_optimistic
                for name in wanted:
                    findings[name] = _finding(machine, name, induction.proof_of(name), options)
                wanted = [name for name in wanted if findings[name].verdict is Verdict.UNKNOWN]
                if induction.is_safe:
                    break  # The further guesses seldom help to drain.
    except (NotProved, Unsupported) as error:
        findings |= {name: _unknown(name, str(error)) for name in wanted}
    except (OutOfTime, RecursionError) as error:
        reason = "time ran out" if isinstance(error, OutOfTime) else "the code is nested too deeply"
        findings |= {name: _unknown(name, reason) for name in wanted if _is_open(findings[name])}
    return findings


def _is_open(finding: Finding) -> bool:
    return finding.verdict is Verdict.UNKNOWN and not finding.reason


def _unfit(machine: Machine[Any, Any], asked: Property) -> str:
    if machine.family is None:
        return "the machine names no family"
    if isinstance(asked, Drains):
        return "the property names no `work`" if asked.work is None or machine.tick is None else ""
    return "" if isinstance(asked, Always | NeverRaises) else "there is no method for this property"


def _unknown(name: str, reason: str) -> Finding:
    reason = reason and f"no proof for any size: {reason}"
    return Finding(property=name, verdict=Verdict.UNKNOWN, engine="prove", scope="", reason=reason)


def _finding(
    machine: Machine[Any, Any], name: str, proof: Sequence[Obligation], options: Options
) -> Finding:
    for obligation in proof:
        if not obligation.proved:
            place = f" ({obligation.where})" if obligation.where else ""
            return _unknown(name, f"could not show that {obligation.title}{place}")
    assert machine.family is not None
    notes, warnings = certify(name, ((each.title, each.script) for each in proof), options)
    return replace(
        _unknown(name, ""),
        verdict=Verdict.PROVED,
        scope=f"any number of jobs, {machine.family.scope}",
        notes=notes,
        warnings=warnings,
    )
