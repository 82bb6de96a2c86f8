"""One verdict from the findings of several engines, and the floor that it must reach."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from schedproof.kernel.findings import MAY_END_EARLY, Finding, InternalFault, Verdict
from schedproof.kernel.induction.machines import can_settle, may_prove
from schedproof.project.runner.results import SETTLED, STRENGTH
from schedspec.machine import Machine

_BEST_OF = {"explore": Verdict.HOLDS, "prove": Verdict.PROVED, "fuzz": Verdict.TESTED}


def merge(findings: Sequence[Finding]) -> Finding:
    """Of one property in one scope. Among equals the earlier engine speaks.

    An engine which finds that nothing was checked outranks every pass.
    """
    violated = [finding for finding in findings if finding.verdict is Verdict.VIOLATED]
    settled = [finding for finding in findings if finding.verdict in SETTLED]
    if violated and settled:
        raise InternalFault(
            f"{violated[0].engine} violates {violated[0].property} within the scope, "
            f"but {settled[0].engine} answers '{settled[0].verdict}' for {settled[0].scope}"
        )
    best = violated[0] if violated else max(findings, key=lambda f: STRENGTH.index(f.verdict))
    searched = [f for f in settled if f.engine == "explore"]
    # What random runs never met, a whole search may have.
    barring = [f for f in findings if f.bars_passing and not (searched and f.engine == "fuzz")]
    if barring and not violated:
        best = barring[0]
    others = [finding for finding in findings if finding is not best]
    notes = [*best.notes]
    for other in others:
        if other.verdict is Verdict.UNKNOWN and other.reason != best.reason:
            notes.append(f"{other.engine}: unknown: {other.reason}")
        elif other.verdict is Verdict.TESTED:
            notes.append(f"{other.engine}: tested for {other.scope}")
        elif other.verdict is Verdict.HOLDS:
            notes.append(f"{other.engine}: holds for {other.scope}")
        notes += other.notes
    warnings = [warning for finding in (best, *others) for warning in finding.warnings]
    if searched:  # it has its own warning if a run ends early
        warnings = [warning for warning in warnings if warning != MAY_END_EARLY]
    measured = next((f for f in findings if f.worst_wait is not None), best)
    return replace(
        best,
        notes=tuple(dict.fromkeys(notes)),
        warnings=tuple(dict.fromkeys(warnings)),
        states=next((f.states for f in findings if f.states is not None), None),
        worst_wait=measured.worst_wait,
        worst_wait_scope=measured.scope,
        is_worst_wait_replayed=any(f.is_worst_wait_replayed for f in findings),
    )


def floor(
    expected: Verdict, engines: Sequence[str], machine: Machine[Any, Any], name: str
) -> Verdict:
    """`expected`, lowered to what `engines` can give for a property of this kind.

    Only the kind counts. A budget that ran out, or code outside the subset, lowers nothing.
    """
    if expected is Verdict.PROVED and "prove" in engines and may_prove(machine, name):
        return expected
    best = max((_best_of(engine, machine, name) for engine in engines), key=STRENGTH.index)
    if expected is Verdict.VIOLATED:
        return best if best is Verdict.UNKNOWN else expected
    return min(expected, best, key=STRENGTH.index)


def _best_of(engine: str, machine: Machine[Any, Any], name: str) -> Verdict:
    if engine == "prove" and not can_settle(machine, name):
        return Verdict.UNKNOWN
    return _BEST_OF[engine]
