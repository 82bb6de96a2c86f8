"""`--deepen`: searches with one more live job at a time, for as long as time allows."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from schedproof.kernel.findings import Finding, Options, Run, Verdict
from schedproof.project.runner.inquiry import Inquiry
from schedproof.project.runner.results import DOOMED, ENDS_EARLY, Result
from schedproof.project.suite.assembly import Assembly
from schedproof.project.suite.model import MAX_JOBS
from schedspec.machine import Machine

DEEPENING = "deepening"


def deepen(
    assembly: Assembly, results: Mapping[str, Result], options: Options
) -> tuple[dict[str, Result], list[Finding]]:
    """Each `holds` moved to the largest scope settled, and the violations met one job further."""
    deepest, found = dict(results), []
    names = [name for name, result in results.items() if result.verdict is Verdict.HOLDS]
    pool = assembly.model.pool
    if pool is None:
        note = "not deepened: a machine of your own has no scope.jobs to grow"
        return {name: _noted(result, note) for name, result in results.items()}, []
    deadline = time.monotonic() + options.seconds
    stops = dict.fromkeys(names, f"the limit is {MAX_JOBS:,}")
    for name in names:
        deepest[name] = replace(results[name], deepest_jobs=pool.jobs)
    for jobs in range(pool.jobs + 1, MAX_JOBS + 1):
        left = deadline - time.monotonic()
        if left <= 0 or not names:
            stops |= dict.fromkeys(names, "time ran out")
            break
        budget = replace(options, seconds=left, progress=_prefixed(jobs, options.progress))
        machine = assembly.resized(replace(pool, jobs=jobs))
        findings = _searched(machine, names, budget)
        cut = [
            f.property for f in findings if f.counterexample and f.property in assembly.observers
        ]
        for finding in findings:
            name = finding.property
            if finding.verdict is Verdict.HOLDS and cut:
                reason = f"violations of {cut[0]} cut runs short"
                finding = replace(finding, verdict=Verdict.UNKNOWN, reason=reason)
            if finding.verdict is Verdict.HOLDS and (gap := _new_gap(results[name], finding)):
                finding = replace(finding, verdict=Verdict.UNKNOWN, reason=gap)
            if finding.verdict is Verdict.HOLDS:
                deepest[name] = _moved(deepest[name], finding, jobs)
                continue
            names = [other for other in names if other != name]
            if (run := finding.counterexample) and _is_in_family(machine, run):
                found.append(finding)
            elif run:
                # Its trace would not replay on the model, so it gets none.
                warning = f"{name} is violated beyond the scope: set jobs = {jobs} to see how"
                deepest[name] = replace(deepest[name], warnings=(*deepest[name].warnings, warning))
            is_late = not run and time.monotonic() >= deadline
            stops[name] = (
                f"at {jobs}: {'time ran out' if is_late else finding.reason or finding.verdict}"
            )
    for name, stop in stops.items():
        note = f"deepened from {pool.jobs} to {deepest[name].deepest_jobs} live jobs; {stop}"
        deepest[name] = _noted(deepest[name], note)
    return deepest, found


def _searched(machine: Machine[Any, Any], names: list[str], budget: Options) -> list[Finding]:
    return list(Inquiry(machine, lambda stage: budget).settle(names, ["explore"]).values())


def _new_gap(result: Result, deeper: Finding) -> str:
    """A result keeps its own warnings, so it cannot move to a scope that needs another."""
    new = [words for words in (ENDS_EARLY, DOOMED) if not any(map(words.match, result.warnings))]
    return next((each for each in deeper.warnings if any(w.match(each) for w in new)), "")


def _is_in_family(machine: Machine[Any, Any], run: Run) -> bool:
    """A run with a job that is larger than the pool is not."""
    family = machine.family
    return family is not None and all(family.enabled(run.initial, event) for event in run.events)


def _moved(result: Result, finding: Finding, jobs: int) -> Result:
    return replace(
        result,
        engine=finding.engine,
        scope=finding.scope,
        states=finding.states,
        worst_wait=finding.worst_wait,
        worst_wait_scope=finding.worst_wait_scope,
        deepest_jobs=jobs,
        extent=result.extent
        and replace(result.extent, scope={**result.extent.scope, "jobs": jobs}),
    )


def _noted(result: Result, note: str) -> Result:
    return replace(result, notes=(*result.notes, note))


def _prefixed(jobs: int, progress: Callable[[str], None]) -> Callable[[str], None]:
    progress(f"{jobs} jobs")
    return lambda message: progress(f"{jobs} jobs: {message}")
