"""A violation ends its run, and so may hide another. This says what is to be asked again."""

from collections.abc import Iterable, Mapping, Sequence

from schedproof.kernel.findings import MAY_END_EARLY, Verdict
from schedproof.project.runner.results import Result
from schedproof.project.suite.assembly import Assembly
from schedspec.machine import Liveness, NeverRaises

_PASSES = (Verdict.HOLDS, Verdict.TESTED)


def hidden(assembly: Assembly, results: Sequence[Result]) -> list[str]:
    """The safety properties that were followed only until a monitor or an invariant objected.

    The scheduler itself would run on. A proof for any size takes no such objection for granted.
    An objection that comes only under `[fuzz]` cuts the runs of that wider scope short.
    """
    ended = {r.property for r in results if r.verdict is Verdict.VIOLATED}
    if ended.isdisjoint(assembly.observers) and assembly.model.wider:
        ended |= {r.property for r in results if r.beyond_scope_trace}
    if ended.isdisjoint(assembly.observers):
        return _resting_on_unsettled(assembly, results)
    return [
        result.property
        for result in results
        if result.property not in ended and result.verdict is not Verdict.PROVED
        if not isinstance(assembly.machine.properties[result.property], Liveness)
    ]


def _resting_on_unsettled(assembly: Assembly, results: Sequence[Result]) -> list[str]:
    """Induction assumes every invariant and monitor, even one that it could not show."""
    open_ = {r.property for r in results if r.verdict in (Verdict.UNKNOWN, Verdict.TESTED)}
    held = [result for result in results if result.verdict is Verdict.HOLDS]
    if open_.isdisjoint(assembly.observers) or all(MAY_END_EARLY not in r.warnings for r in held):
        return []
    rules = assembly.machine.properties
    return [r.property for r in held if not isinstance(rules[r.property], Liveness)]


def may_rest_on_unasked(assembly: Assembly, results: Mapping[str, Result]) -> bool:
    """Whether an invariant that nobody asked about may have ended runs."""
    present = assembly.machine.properties
    has_unasked = any(name in present and name not in results for name in assembly.observers)
    return has_unasked and any(map(_may_be_cut, results.values()))


def unlisted(assembly: Assembly, results: Iterable[Result]) -> list[str]:
    """The faults of the step that the model leaves out, where a verdict may be owed to one.

    Every engine warns of runs that end early, so a pass with no warning is owed to none.
    """
    if not any(map(_may_be_cut, results)):
        return []
    return [
        name
        for name, rule in assembly.machine.properties.items()
        if isinstance(rule, NeverRaises) and name not in (*assembly.properties, *assembly.observers)
    ]


def _may_be_cut(result: Result) -> bool:
    if result.verdict is Verdict.UNKNOWN:
        return "mend that first" in result.reason or "runs end early" in result.reason
    return result.verdict in _PASSES and bool(result.warnings)
