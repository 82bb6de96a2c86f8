"""The picture of `simulate`: waits by class above, and the pool over time below."""

import io
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator, PercentFormatter

from schedproof.inputs import printable
from schedproof.tools.simulate.pooling import FEW_JOBS, PolicyRuns
from schedproof.tools.simulate.report import Comparison
from schedproof.tools.simulate.run import StopReason

# Okabe and Ito's colours, which people with any kind of colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
_MOST_STEPS = 80
_MARKERS = "osD^v<>"
_CLOCK = (1, 10, 60, 600, 3600, 6 * 3600, 86400, 7 * 86400, 30 * 86400, 365 * 86400)
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "axes.axisbelow": True,
    "font.size": 9,
    "svg.hashsalt": "schedproof",
}
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def picture(comparison: Comparison, kind: str) -> bytes:
    """`kind` is png, svg or pdf."""
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(12, 9), layout="constrained")
        axes = figure.subplot_mosaic("aaa;bbb;ucq", height_ratios=(3, 3, 2.4))
        _waits(axes["a"], comparison, "mean")
        _waits(axes["b"], comparison, "p99")
        for key, name in zip("ucq", ("utilisation", "concurrency", "queue"), strict=True):
            _over_time(axes[key], comparison, name)
        figure.suptitle(_title(comparison), x=0.01, ha="left", fontweight="bold", fontsize=12)
        handles, labels = axes["a"].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=min(len(labels), 4))
        page = io.BytesIO()
        figure.savefig(page, format=kind, dpi=130, metadata=UNDATED.get(kind))
    return page.getvalue()


def _title(comparison: Comparison) -> str:
    scenario = comparison.scenario
    if scenario.history is not None:
        what = f"{printable(scenario.history.path.name)}, {len(scenario.history):,} jobs"
        if "estimate" not in scenario.history.columns:
            what += ", true durations as estimates"
    else:
        assert scenario.mix is not None
        what = f"load {scenario.mix.load:g}, {len(scenario.seeds)} x {scenario.jobs:,} jobs"
    return f"Which {comparison.by} pays on {scenario.gpus:,} GPUs: {what}"


def _label(comparison: Comparison, outcome: PolicyRuns) -> str:
    payer = outcome.payer
    pays = "nobody waits" if payer is None else f"{comparison.by} {comparison.name(payer)} pays"
    is_cut = any(run.ending is not StopReason.DRAINED for run in outcome.runs.values())
    # Matplotlib leaves out a label that starts with an underscore.
    return f" {printable(outcome.label)}: {pays}{' (stopped early)' if is_cut else ''}"


def _waits(axes: Axes, comparison: Comparison, key: str) -> None:
    classes, outcomes = comparison.rows, comparison.outcomes
    found = [
        {value: c.wait[key] for value, c in outcome.rows.items() if c.wait and value in classes}
        for outcome in outcomes
    ]
    longest = max((each.value for waits in found for each in waits.values()), default=0) or 1
    for index, (outcome, waits) in enumerate(zip(outcomes, found, strict=True)):
        colour, marker = COLOURS[index % len(COLOURS)], _MARKERS[index % 5 + index // 15]
        shift = (index - (len(outcomes) - 1) / 2) * min(0.5 / len(outcomes), 0.12)
        places = {value: classes.index(value) + shift for value in waits}
        for is_rare in (False, True):
            some = [value for value in waits if (comparison.jobs(value) < FEW_JOBS) == is_rare]
            heights = np.array([waits[value].value for value in some])
            margins = np.array([waits[value].margin or 0 for value in some])
            axes.errorbar(
                [places[value] for value in some],
                heights,
                [np.minimum(margins, heights), margins],
                color=colour,
                marker=marker,
                markersize=4 if is_rare else 6,
                fillstyle="none" if is_rare else "full",
                linewidth=0 if is_rare or comparison.by == "tenant" else 1,
                elinewidth=1,
                label=None if is_rare else _label(comparison, outcome),
                clip_on=not some,
            )
        if key == "mean" and (paying := comparison.paying_row(outcome)) in waits:
            assert paying is not None
            ring = places[paying], waits[paying].value
            axes.plot(*ring, "o", markersize=14, fillstyle="none", color=colour, clip_on=False)
    _time_axis(axes, comparison, longest, [e.value for waits in found for e in waits.values()])
    names = [f"{comparison.row_name(value)}\n{comparison.jobs(value):,}" for value in classes]
    axes.set_xticks(range(len(classes)), names)
    axes.set_xlim(-0.6, len(classes) - 0.4)
    has_rare = any(comparison.jobs(value) < FEW_JOBS for value in classes)
    hollow = f"; hollow under {FEW_JOBS} jobs" if has_rare else ""
    more = len({row for outcome in outcomes for row in outcome.rows}) - len(classes)
    others = f"; {more:,} tenants with fewer jobs are not drawn" if more else ""
    axes.set_xlabel(f"{comparison.by}, and its number of jobs{hollow}{others}")
    unit = " in mean durations" if comparison.scenario.mix else ""
    ringed = f"; {'the range of ' * bool(comparison.ranges)}the class that pays is ringed" * (
        key == "mean"
    )
    axes.set_title(f"{'Mean' if key == 'mean' else 'p99'} wait{unit}{ringed}")


def _time_axis(axes: Axes, comparison: Comparison, longest: float, values: list[float]) -> None:
    """Logarithmic, but for a stretch at the foot that has room for 0."""
    steps = [10.0**power for power in range(-9, 13)] if comparison.scenario.mix else _CLOCK
    least = max(min((value for value in values if value > 0), default=1), longest / 1e5)
    foot = max((step for step in steps if step <= least), default=steps[0])
    axes.set_yscale("symlog", linthresh=foot, linscale=0.4)
    axes.set_ylim(0, max(longest, foot) * 2.5)
    axes.set_yticks([0, *(step for step in steps if foot <= step <= max(longest, foot) * 2.5)])
    axes.yaxis.set_minor_locator(NullLocator())

    def text(value: float, _: object) -> str:
        number, space, unit = comparison.time(value).partition(" ")
        return (number.rstrip("0").rstrip(".") if "." in number else number) + space + unit

    axes.yaxis.set_major_formatter(FuncFormatter(text))


def _over_time(axes: Axes, comparison: Comparison, name: str) -> None:
    runs = [next(iter(outcome.runs.values())) for outcome in comparison.outcomes]
    unit, size = "mean durations", 1
    if comparison.scenario.mix is None:
        units = (("days", 86400), ("hours", 3600), ("seconds", 1))
        longest = max(run.time for run in runs)
        unit, size = next((each for each in units if longest >= 3 * each[1]), units[-1])
    for index, run in enumerate(runs):
        edges, colour = run.series.edges / size, COLOURS[index % len(COLOURS)]
        totals = np.append(0, np.cumsum(getattr(run.series, name) * np.diff(edges)))
        kept = np.unique([*range(0, len(edges), len(edges) // _MOST_STEPS + 1), len(edges) - 1])
        means = np.diff(totals[kept]) / np.diff(edges[kept])
        axes.stairs(means, edges[kept], baseline=None, color=colour, linewidth=1)
    if name == "utilisation":
        axes.set_ylim(0, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif name == "queue":
        axes.set_yscale("symlog", linthresh=1, linscale=0.4)
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    axes.set_ylim(bottom=0)
    seed = f", seed {comparison.scenario.seeds[0]}" if comparison.scenario.mix else ""
    axes.set_xlabel(f"{unit}{seed}")
    titles = {"utilisation": "Utilisation", "concurrency": "Running jobs", "queue": "Waiting jobs"}
    axes.set_title(titles[name])
