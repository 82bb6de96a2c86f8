"""Compares the IR of the user's own code with CPython, before any `proved` or `holds`.

The engines share the front end, so their agreement says nothing of it. This is a test and no proof:
it is the second line of defence, behind the table of what the front end understands.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.crosscheck.outcomes import NOT_COMPARED
from schedproof.kernel.findings import Finding, Verdict
from schedproof.kernel.huge_ints import FEW_REPEATS, with_premises
from schedproof.kernel.ir import GiveUp, Program, walk

_GREEN = (Verdict.PROVED, Verdict.HOLDS)
# Effort is counted in statements run and not in seconds, so a verdict is the same on every run.
_FOR_A_SCOPE, _FOR_ANY_SIZE = 60_000, 200_000


def difference_in(
    programs: Sequence[Program], examples: Iterable[Any], effort: int = _FOR_A_SCOPE
) -> str | None:
    """In words, an input on which one of the programs and CPython differ."""
    from schedproof.kernel.crosscheck.comparison import first_difference

    return first_difference(programs, examples, effort)


def vouched(
    findings: Sequence[Finding],
    programs: Sequence[Program],
    examples: Iterable[Any],
    rules: Mapping[str, object] | None = None,
) -> list[Finding]:
    """The findings, with none left green if one of the `programs` behind them is in doubt.

    `examples` are some values that the programs are meant for, from which more are made.
    """
    if not programs or not any(finding.verdict in _GREEN for finding in findings):
        return list(findings)
    difference = difference_in(programs, examples, _FOR_ANY_SIZE)
    premises = {premise for program in programs for premise in program.premises}
    statements = walk([program.body for program in programs])
    premises |= {FEW_REPEATS} & {each.premise for each in statements if isinstance(each, GiveUp)}

    def vouch(finding: Finding) -> Finding:
        if difference:
            return replace(
                finding,
                verdict=Verdict.UNKNOWN,
                reason=difference,
                worst_wait=None,
                wait_bound=None,
                # Code that always leaves the subset shows no difference, so other engines count.
                bars_passing=not difference.endswith(NOT_COMPARED),
            )
        rule = (rules or {}).get(finding.property)
        return replace(finding, scope=with_premises(finding.scope, premises, rule))

    return [vouch(finding) if finding.verdict in _GREEN else finding for finding in findings]


def examples_of(machine: AnyMachine) -> list[Any]:
    return [machine.initial, *machine.events]
