"""What holds for the chosen sizes is asked again for every size. A violation then replaces it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from math import inf

from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.findings import InternalFault, Verdict
from schedproof.project.kueue.every_size import Coverage, Rung, covered
from schedproof.project.kueue.machine import CohortCheck
from schedproof.project.kueue.scope import Choice, SizePlan
from schedproof.project.kueue.sizes import LARGEST_IF_UNLIMITED, is_unlimited
from schedproof.project.runner.results import Result
from schedproof.project.runner.settings import Settings, Task, begin
from schedproof.project.runner.workers import Link
from schedproof.project.suite.assembly import Assembly
from schedspec.words import braced, counted, listed

_STAGE = "searching every size"
Check = Callable[[Assembly, list[str]], Sequence[Result]]


def at_every_size(
    check: Check,
    assembly: Assembly,
    task: Task,
    settings: Settings,
    link: Link,
    names: list[str],
) -> list[Result]:
    assert assembly.cohort
    results, plan = _noted(check, assembly, names), assembly.cohort.plan
    # A further cause changes no verdict, and to look for those would double the cost.
    held = [name for name in names if results[name].verdict is Verdict.HOLDS and "/" not in name]
    if plan is None or not held:
        return [_with_blind_spots(each, assembly.cohort, ()) for each in results.values()]
    if _STAGE in task.lost:
        coverages = dict.fromkeys(held, Coverage(shortfalls=[task.lost[_STAGE]]))
    else:
        options = replace(settings.options, seconds=settings.deepen or settings.options.seconds)
        budget = inf if settings.deepen else plan.budget
        coverages = covered(plan, held, begin(_STAGE, task, options, link), budget)
    # An invariant ends the runs that violate it, so each is checked by itself.
    shown: dict[tuple[Choice, str], list[str]] = {}
    for name, coverage in coverages.items():
        if choice := coverage.violations.get(name):
            shown.setdefault((choice, name * (name in assembly.observers)), []).append(name)
        else:
            results[name] = _covered(results[name], plan, coverage)
    for (choice, _), found in shown.items():
        for name, result in _noted(check, _narrowed(assembly, choice, found), found).items():
            if result.verdict is Verdict.HOLDS:
                raise InternalFault(f"{name} is violated at some size, and holds at that size")
            results[name] = replace(result, extent=results[name].extent)
    return [
        _with_blind_spots(each, assembly.cohort, coverages.get(name, Coverage()).rungs)
        for name, each in results.items()
    ]


def _with_blind_spots(result: Result, cohort: CohortCheck, rungs: Sequence[Rung]) -> Result:
    """Workloads are chosen by the quotas, and may miss the very thing that an invariant names."""
    invariant, params = cohort.invariants.get(result.property), cohort.params
    if invariant is None or result.verdict is not Verdict.HOLDS:
        return result
    named, layout = HiddenInputScan(invariant).words, cohort.layout
    busy = {kind.queue for choice in cohort.choices for kind in choice.kinds}
    busy.update(params.queues if rungs else ())
    gaps = [
        f"it names {name}, which gets no workloads. Choose it with `queues` under [params]"
        for queue, name in enumerate(layout.queues)
        if name in named and queue not in busy
    ]
    gaps += [
        f"it names {name}, of which few sizes or none are tried. Choose it with `resource` "
        "under [params]"
        for name in layout.resources
        if name in named and name not in params.resources and not params.given
    ]
    return replace(result, warnings=(*result.warnings, *gaps))


def _narrowed(assembly: Assembly, choice: Choice, names: Sequence[str]) -> Assembly:
    """It heeds no other invariants than these, as they could end the run before its violation."""
    assert assembly.cohort
    cohort = assembly.cohort.narrowed(choice)
    heeded = {*assembly.machine.properties}.difference(assembly.observers).union(names)
    rules = {name: rule for name, rule in cohort.machine.properties.items() if name in heeded}
    return replace(assembly, machine=replace(cohort.machine, properties=rules), cohort=cohort)


def _noted(check: Check, assembly: Assembly, names: list[str]) -> dict[str, Result]:
    assert assembly.cohort
    note = f"chosen sizes: {assembly.cohort.sizes}"
    return {r.property: replace(r, notes=(*r.notes, note)) for r in check(assembly, names)}


def _covered(result: Result, plan: SizePlan, coverage: Coverage) -> Result:
    why = ", and ".join(coverage.shortfalls)
    if why and plan.is_demanded:
        reason = f"not every size was covered, as {why}"
        return replace(result, verdict=Verdict.UNKNOWN, reason=reason)
    version, _, rest = result.scope.partition("; ")
    scope = "; ".join(filter(None, [version, in_words(plan, coverage), rest]))
    more = f"not every size was covered in every run of {counted(plan.workloads, 'workload')}"
    advice = ". --deepen SECONDS goes on" * ("the budget" in why or "time budget" in why)
    notes = [f"{more}, as {why}{advice}"] if why else []
    return replace(result, scope=scope, notes=(*result.notes, *notes))


def in_words(plan: SizePlan, coverage: Coverage) -> str:
    """Such as "every size of cpu or memory alone in every run of 3 workloads in all"."""
    resources: dict[tuple[int, bool], list[str]] = {}
    for rung in coverage.rungs:
        higher = (
            each.workloads >= rung.workloads and each.is_calm <= rung.is_calm
            for each in coverage.rungs
            if each.resource == rung.resource and each != rung
        )
        if not any(higher):
            resources.setdefault((rung.workloads, rung.is_calm), []).append(rung.resource)
    if not resources:
        return ""
    alone = " alone" * (len(plan.layout.resources) > 1)
    parts: list[str] = []
    for (count, is_calm), names in sorted(resources.items()):
        runs = "calm runs" if is_calm else "every run"
        many = count if parts else f"{counted(count, 'workload')} in all"
        parts.append(f"of {listed(names, len(names), ' or ')}{alone} in {runs} of {many}")
    among = ", among queues that can borrow from each other" * (len(plan.groups) > 1)
    levels = f", at priorities {braced(sorted(plan.priorities))}" * plan.lacks_priorities
    is_capped = any(
        is_unlimited(plan.layout, queue, rung.resource)
        for queue in chain(*plan.groups)
        for rung in coverage.rungs
    )
    cap = f", up to 2^{LARGEST_IF_UNLIMITED.bit_length() - 1} units where there is no limit"
    return f"every size {', and '.join(parts)}{among}{levels}{cap * is_capped}"
