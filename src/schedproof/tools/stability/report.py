"""The report of `stability`, as text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from schedproof.explain.table import table
from schedproof.explain.terminal import Terminal
from schedproof.tools.simulate.report import MOST_CLASSES, number
from schedproof.tools.simulate.scenario import Scenario
from schedproof.tools.stability.arrivals import arrivals_of
from schedproof.tools.stability.observation import BLOCKS
from schedproof.tools.stability.verdicts import (
    ClassVerdict,
    Course,
    Judgement,
    Observation,
    Rate,
    Stability,
)
from schedspec.words import counted

_T_95 = 2.045
"""Student's t, for the 30 batches of a run."""
_STYLES = {Stability.STABLE: "green", Stability.UNDETERMINED: "yellow"}


def stability_json(
    judgement: Judgement, policy: str, scenario: Scenario, by: str, seed: int
) -> dict[str, Any]:
    last = judgement.runs[-1] if judgement.runs else None
    workload = {
        k: v for k, v in scenario.as_json().items() if k not in ("jobs", "seeds", "warm_up")
    }
    return {
        "format": 1,
        "verdict": judgement.verdict,
        "method": judgement.method,
        "reason": judgement.reason,
        "rests_on": judgement.rests_on or None,
        "scope": _scope(judgement, scenario),
        "policy": policy,
        "load": arrivals_of(scenario).load,
        "capacity": judgement.capacity,
        "by": by,
        "classes": {
            scenario.class_name(by, value): {
                "verdict": fate,
                **(_course_json(last.classes[value]) if last else {}),
            }
            for value, fate in judgement.classes.items()
        },
        "evidence": {
            "seed": seed,
            "runs": [_run_json(run) for run in judgement.runs],
            "recovery": judgement.recovery and _run_json(judgement.recovery),
        },
        "workload": {**workload, "unit": "mean duration"},
        "why_not_native": judgement.why_not_native,
    }


def _run_json(run: Observation) -> dict[str, Any]:
    own = {k: v for k, v in vars(run).items() if k not in ("classes", "overall", "effort")}
    return own | _course_json(run.overall)


def _course_json(course: Course) -> dict[str, Any]:
    def interval(rate: Rate | None) -> dict[str, float] | None:
        return rate and {"value": rate.value, "margin": _T_95 * rate.error}

    return asdict(course) | {
        name: interval(getattr(course, name)) for name in ("drift", "shortfall")
    }


def stability_text(
    judgement: Judgement, policy: str, scenario: Scenario, by: str, terminal: Terminal
) -> Iterator[str]:
    verdict = judgement.verdict
    style = _STYLES.get(verdict, "red")
    yield from terminal.lines(f"{policy}: {verdict} ({judgement.method})", style=style)
    remarks = [judgement.reason, f"scope: {_scope(judgement, scenario)}"]
    if judgement.rests_on:
        remarks.insert(1, f"rests on: {judgement.rests_on}")
    if judgement.why_not_native:
        remarks.append(f"note: ran in CPython, which is far slower: {judgement.why_not_native}")
    if judgement.runs and (rejected := judgement.runs[-1].overall.rejected):
        share = rejected / judgement.runs[-1].jobs
        remarks.append(f"note: {share:.2%} of the jobs were rejected, and count in no backlog")
    if verdict is Stability.UNDETERMINED:
        remarks.append("try: a larger --effort, as in --effort 10")
    for remark in remarks:
        yield from terminal.indented(remark)
    yield ""
    yield from _classes(judgement, scenario, by, terminal)
    if not judgement.runs:
        return
    yield ""
    runs = [*judgement.runs, *filter(None, [judgement.recovery])]
    rows = [["run", "time", *_HEADINGS]]
    for at, run in enumerate(runs, 1):
        name = f"{at}{', burst' if run.burst else ''}{', stopped' if run.overflowed else ''}"
        rows.append([name, number(run.time), *_cells(run.overall)])
    yield from table(rows, terminal)
    yield ""
    legend = (
        f"Classes are from run {len(judgement.runs)}. Times are in mean durations; ± is at 95%.",
        "Drift is jobs gained in a mean duration. Shortfall is undone work as a share of the pool.",
        f"Returns are the blocks, of {BLOCKS}, where backlog and delay fell to their first level.",
    )
    yield from terminal.lines("\n".join(legend), style="dim")


_HEADINGS = ("arrivals", "backlog", "drift", "shortfall", "returns", "longest delay")


def _classes(
    judgement: Judgement, scenario: Scenario, by: str, terminal: Terminal
) -> Iterator[str]:
    fates, last = judgement.classes, judgement.runs[-1] if judgement.runs else None
    worst_first = sorted(
        fates, key=lambda v: (fates[v] is ClassVerdict.STABLE, fates[v] is not ClassVerdict.GROWING)
    )
    rows = [[by, "verdict", *(_HEADINGS if last else ())]]
    for value in sorted(worst_first[:MOST_CLASSES]):
        name = scenario.class_name(by, value)[:30]
        rows.append([name, fates[value], *(_cells(last.classes[value]) if last else ())])
    yield from table(rows, terminal)
    if len(fates) > MOST_CLASSES:
        yield f"and {len(fates) - MOST_CLASSES:,} classes that fare no worse, which --json has"


def _cells(course: Course) -> list[str]:
    drift, shortfall = course.drift, course.shortfall
    return [
        f"{course.arrivals:,}",
        f"{course.backlog:,}",
        f"{drift.value:z.4f} ±{_T_95 * drift.error:.4f}",
        f"{shortfall.value:z.2%} ±{_T_95 * shortfall.error:.2%}" if shortfall else "-",
        str(course.returns),
        number(course.longest_delay),
    ]


def _scope(judgement: Judgement, scenario: Scenario) -> str:
    if mix := scenario.mix:
        jobs = f"{mix.durations}{f' ({mix.shape:g})' if mix.shape else ''} durations"
        jobs += f" with a mean of {counted(round(scenario.scale), 'tick')}"
    else:
        jobs = f"jobs drawn at random from the trace's {len(scenario.workload(0)):,}"
    load = arrivals_of(scenario).load
    scope = f"{scenario.gpus:,} GPUs, Poisson arrivals at load {load:.4g}, {jobs}"
    if runs := [*judgement.runs, *filter(None, [judgement.recovery])]:
        longest, peak = max(run.jobs for run in runs), max(run.peak for run in runs)
        scope += f"; runs of up to {longest:,} jobs, with up to {peak:,} live"
    return scope
