"""The report of `stability`, as text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from schedproof.explain.table import table
from schedproof.explain.terminal import Terminal
from schedproof.tools.simulate.report import MOST_CLASSES, number, ranges_of, widest_tenant
from schedproof.tools.simulate.scenario import Scenario
from schedproof.tools.stability.arrivals import arrivals_of
from schedproof.tools.stability.assessment import SLIGHT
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
        "load_as_drawn": arrivals_of(scenario).load_as_drawn,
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


def _rounding(scenario: Scenario) -> str:
    """How rounding to ticks changed the load, if enough to matter."""
    if scenario.mix:
        exact = scenario.mix.load
    else:
        assert scenario.history is not None
        history = scenario.history
        length = (history.submit[-1] - history.submit[0]) / scenario.speed
        exact = float(history.need @ history.duration / (scenario.gpus * length))
    drawn = arrivals_of(scenario).load_as_drawn
    if abs(drawn - exact) <= SLIGHT * exact:
        return ""
    return f"rounding durations to whole ticks turns the load of {exact:.4g} into {drawn:.4g}"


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
    if rounding := _rounding(scenario):
        remarks.append(
            f"note: {rounding}, and the verdict is of that. A larger --scale rounds less"
        )
    if judgement.why_not_native:
        remarks.append(f"note: ran in CPython, which is far slower: {judgement.why_not_native}")
    if judgement.runs and (rejected := judgement.runs[-1].overall.rejected):
        share = rejected / judgement.runs[-1].jobs
        remarks.append(f"note: {share:.2%} of the jobs were rejected, and count in no backlog")
    if verdict is Stability.UNDETERMINED:
        remarks.append("try: a larger --effort, as in --effort 10")
    for remark in remarks:
        yield from terminal.indented(remark)
    if scenario.history is not None:
        yield ""
        for line in scenario.history.summary():
            yield from terminal.lines(line)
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
    ranges, shown = ranges_of(scenario, by), list(fates)
    if by == "tenant":
        order = [ClassVerdict.GROWING, ClassVerdict.UNDETERMINED, ClassVerdict.STABLE]
        widest = widest_tenant(scenario)
        shown = sorted(
            sorted(fates, key=lambda v: (v != widest, order.index(fates[v])))[:MOST_CLASSES]
        )
    # A range has a row for each verdict in it.
    groups: dict[tuple[int, ClassVerdict], list[int]] = {}
    for value in shown:
        least = max((each for each in ranges if each <= value), default=value)
        groups.setdefault((least, fates[value]), []).append(value)
    rows = [[by, "verdict", *(_HEADINGS if last else ())]]
    for (_, fate), values in groups.items():
        name = scenario.class_name(by, values[0])[:30]
        if len(values) > 1:
            name += f" to {values[-1]} ({len(values)} classes)"
        rows.append([name, fate, *(_together([last.classes[v] for v in values]) if last else ())])
    yield from table(rows, terminal)
    if more := len(fates) - len(shown):
        yield f"and {more:,} tenants that fare no worse and have no larger job, which --json has"


def _together(courses: list[Course]) -> list[str]:
    """Classes do not move independently, so a sum has no margin."""
    if len(courses) == 1:
        return _cells(courses[0])
    shortfalls = [each.shortfall.value for each in courses if each.shortfall]
    return [
        f"{sum(each.arrivals for each in courses):,}",
        f"{sum(each.backlog for each in courses):,}",
        f"{sum(each.drift.value for each in courses):z.4f}",
        f"{sum(shortfalls):z.2%}" if shortfalls else "-",
        str(min(each.returns for each in courses)),
        number(max(each.longest_delay for each in courses)),
    ]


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
    load = f"{arrivals_of(scenario).load:.4g}"
    if _rounding(scenario):
        load = f"{arrivals_of(scenario).load_as_drawn:.4g} as drawn"
    scope = f"{scenario.gpus:,} GPUs, Poisson arrivals at load {load}, {jobs}"
    if runs := [*judgement.runs, *filter(None, [judgement.recovery])]:
        longest, peak = max(run.jobs for run in runs), max(run.peak for run in runs)
        scope += f"; runs of up to {longest:,} jobs, with up to {peak:,} live"
    return scope
