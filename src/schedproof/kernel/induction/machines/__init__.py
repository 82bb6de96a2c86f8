"""Induction over a machine's step, for any number of jobs or for a bounded one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from schedproof.kernel.cpython.liveness_marks import scope_of
from schedproof.kernel.cpython.strict_predicates import strict
from schedproof.kernel.crosscheck import examples_of, vouched
from schedproof.kernel.findings import Finding, Options, Verdict
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.python import recording
from schedproof.kernel.python.unreached import tolerating_unreached_code
from schedspec.machine import Always, Drains, EveryJobLeaves, Machine, NeverRaises, Property


def can_settle(machine: Machine[Any, Any], name: str) -> bool:
    rule = machine.properties[name]
    return isinstance(rule, Always | NeverRaises) or (
        isinstance(rule, Drains) and _is_plain(machine)
    )


def may_prove(machine: Machine[Any, Any], name: str) -> bool:
    """That every job leaves is shown for any size or not at all."""
    rule = machine.properties[name]
    is_ranked = isinstance(rule, EveryJobLeaves) and rule.work is not None
    return can_settle(machine, name) or (is_ranked and _is_plain(machine) and bool(machine.family))


def _is_plain(machine: Machine[Any, Any]) -> bool:
    return machine.repairs is None and not machine.assumptions


def _no_method(rule: Property) -> str:
    if isinstance(rule, Drains):
        return "induction does not cover repairs or assumptions; use explore"
    shown = "what endless runs do"
    if isinstance(rule, EveryJobLeaves):
        shown = "that every job leaves without a family and a `work`, or under assumptions"
    return f"induction does not show {shown}; use explore"


def checked_by(
    strategy: Callable[[Machine[Any, Any], list[str], Options], dict[str, Finding]],
    machine: Machine[Any, Any],
    properties: Sequence[str],
    options: Options,
) -> list[Finding]:
    """`strategy` chooses which proofs to try. All code that they read is cross-checked here."""
    findings = {
        name: Finding(
            property=name,
            verdict=Verdict.UNKNOWN,
            engine="prove",
            scope=scope_of(machine, name),
            reason=_no_method(machine.properties[name]),
        )
        for name in properties
    }
    names = [name for name in properties if may_prove(machine, name)]
    if names:
        with tolerating_unreached_code(machine), recording() as programs:
            settled = list(strategy(strict(_with_limits(machine)), names, options).values())
        settled = vouched(settled, programs, examples_of(machine), machine.properties)
        findings |= {each.property: each for each in _with_slips(settled, machine)}
    return [findings[name] for name in properties]


def _with_slips(findings: Sequence[Finding], machine: Machine[Any, Any]) -> list[Finding]:
    from schedproof.kernel.python.family_limits import slips_in_family

    def covers_family(finding: Finding) -> bool:
        is_pass = finding.verdict in (Verdict.PROVED, Verdict.HOLDS)
        return is_pass and machine.family is not None and machine.family.scope in finding.scope

    slips = dict.fromkeys(slips_in_family(machine) if any(map(covers_family, findings)) else ())
    return [replace(f, warnings=(*f.warnings, *slips)) if covers_family(f) else f for f in findings]


def _with_limits(machine: Machine[Any, Any]) -> Machine[Any, Any]:
    from schedproof.kernel.python.family_limits import limits_of_family
    from schedproof.kernel.python.lowering.foreign_keys import allowing_foreign_keys

    if machine.family is None:
        return machine
    try:
        with allowing_foreign_keys():
            scope = machine.family.scope + limits_of_family(machine)
    except Unsupported:
        return machine  # nothing is proved of it either
    return replace(machine, family=replace(machine.family, scope=scope))
