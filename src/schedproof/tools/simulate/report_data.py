"""The report of `simulate`, as JSON and as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from schedproof.tools.simulate.pooling import Estimate, PolicyRuns, Pooled
from schedproof.tools.simulate.report import Comparison
from schedproof.tools.simulate.run import Averages, StopReason
from schedproof.tools.simulate.summary import Counts, Spread, Summary

FORMAT = 1


def simulation_json(comparison: Comparison) -> dict[str, Any]:
    """A lone policy's figures are at the top as well."""
    results = [_result(comparison, outcome) for outcome in comparison.outcomes]
    lone = {key: value for key, value in results[0].items() if key != "runs"}
    return {
        "format": FORMAT,
        **(lone if len(results) == 1 else {}),
        **comparison.scenario.as_json(),
        "by": comparison.by,
        "results": results,
    }


def _estimates(estimates: dict[str, Estimate | None]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, each in estimates.items():
        found[name] = each and each.value
        if each and each.margin is not None:
            found[f"{name}_interval"] = [each.value - each.margin, each.value + each.margin]
    return found


def _pooled(pooled: Pooled) -> dict[str, Any]:
    times = {"wait": pooled.wait, "jct": pooled.jct}
    return {
        **pooled.counts._asdict(),
        **_estimates({f"{key}_{n}": times[n].get(key) for n in times for key in Spread._fields}),
    }


def _result(comparison: Comparison, outcome: PolicyRuns) -> dict[str, Any]:
    runs, rules, scenario = outcome.runs.values(), outcome.rules, comparison.scenario

    def name(value: int) -> str:
        return scenario.class_name(comparison.by, value)

    headline = {"mean_jct": outcome.overall.jct.get("mean")}
    headline["worst_class_jct"] = outcome.worst_class_jct
    return {
        "policy": outcome.label,
        **_estimates(headline),
        "jobs": scenario.jobs,
        "unfinished": sum(run.unfinished for run in runs),
        "unsubmitted": sum(run.unsubmitted for run in runs),
        "overloaded": any(run.ending is StopReason.BACKLOG for run in runs),
        "lower_bounds": outcome.overall.counts.unfinished > 0,
        "pays": None if outcome.payer is None else name(outcome.payer),
        **_estimates({key: outcome.average(key) for key in Averages._fields}),
        "native": not any(run.why_not_native for run in runs),
        "notes": [
            f"ran in CPython: {cause}"
            for cause in dict.fromkeys(run.why_not_native for run in runs if run.why_not_native)
        ],
        "machine": {
            "decisions": rules.decisions.value,
            "poll": max(run.poll for run in runs),
            "preemption": rules.preemption.value,
            "checkpoint_every": rules.checkpoint_every,
            "preemption_cost": rules.preemption_cost,
            "eviction_delay": rules.eviction_delay,
        },
        "overall": _pooled(outcome.overall),
        "classes": {name(value): _pooled(pooled) for value, pooled in outcome.classes.items()},
        "runs": [_run(seed if scenario.mix else None, run) for seed, run in outcome.runs.items()],
    }


def _run(seed: int | None, run: Summary) -> dict[str, Any]:
    plain = ("time", "submitted", "unsubmitted", "unfinished", "peak", "decisions", "load")
    return {
        "seed": seed,
        "ending": run.ending.value,
        "backlog_limit": run.backlog,
        "mean_jct": run.overall.jct and run.overall.jct.mean,
        "worst_class_jct": run.worst_class_jct,
        **{name: getattr(run, name) for name in plain},
        **run.averages._asdict(),
    }


def classes_csv(comparison: Comparison) -> str:
    times = [f"{key}_{name}" for name in ("wait", "jct") for key in Spread._fields]
    scenario, nothing = comparison.scenario, [None] * len(Spread._fields)
    return _csv(
        ["policy", "seed", "ending", comparison.by, *Counts._fields, *times],
        (
            [
                *(outcome.label, seed if scenario.mix else None, run.ending.value),
                scenario.class_name(comparison.by, value) if comparison.by == "tenant" else value,
                *figures.counts,
                *(figures.wait or nothing),
                *(figures.jct or nothing),
            ]
            for outcome in comparison.outcomes
            for seed, run in outcome.runs.items()
            for value, figures in run.classes.items()
        ),
    )


def series_csv(comparison: Comparison) -> str:
    return _csv(
        ["policy", "seed", "from", "to", *Averages._fields],
        (
            [outcome.label, seed if comparison.scenario.mix else None, *map(float, values)]
            for outcome in comparison.outcomes
            for seed, run in outcome.runs.items()
            for values in zip(run.series.edges, run.series.edges[1:], *run.series[1:], strict=False)
        ),
    )


def _csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    page = io.StringIO()
    writer = csv.writer(page)
    writer.writerow([*header, "format"])
    writer.writerows([*map(_inert, row), FORMAT] for row in rows)
    return page.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet would take such a name for a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
