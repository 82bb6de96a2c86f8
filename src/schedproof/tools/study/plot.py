"""The pictures of a study: curves, and phase diagrams."""

import io
import math
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from schedproof.inputs import printable
from schedproof.tools.simulate.plot import COLOURS, STYLE, UNDATED
from schedproof.tools.study.layout import PHASES, adversary_words, groups, values_of
from schedproof.tools.study.measuring import Row
from schedproof.tools.study.study_file import Plot
from schedproof.tools.study.sweep import StudyResults

_MARKERS = {"stable": "o", "class-starved": "^", "overloaded": "X", "undetermined": "D"}
_MOST_PANELS = 36


def picture(results: StudyResults, plot: Plot, kind: str) -> bytes:
    """`kind` is png, svg or pdf."""
    panels = dict(list(groups(results.rows, plot.panel).items())[:_MOST_PANELS])
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down = math.ceil(len(panels) / across)
    size = max(4.2 * across, 7), (2.2 if plot.kind == "phases" else 3) * down + 0.9
    with mpl.rc_context(STYLE | {"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        figure = Figure(figsize=size, layout="constrained")
        for at, (name, rows) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(down, across, at)
            axes.set(xlabel=printable(plot.x), ylabel=printable(plot.y))
            if plot.kind == "phases":
                _phases(axes, plot, rows, results.rows)
                name = "\n".join(filter(None, [name, adversary_words(rows)]))
            else:
                _curves(axes, plot, rows, results.rows)
            axes.set_title(printable(name), fontsize=9)
        title = printable(plot.title or results.study.title)
        if more := len(groups(results.rows, plot.panel)) - len(panels):
            title += f" ({more:,} more panels are not drawn)"
        figure.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=11)
        if handles := _legend(plot, results.rows):
            figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False)
        page = io.BytesIO()
        figure.savefig(page, format=kind, dpi=110, metadata=UNDATED.get(kind))
    return page.getvalue()


def _phases(axes: Axes, plot: Plot, rows: Sequence[Row], every: Sequence[Row]) -> None:
    xs, ys = values_of(every, plot.x), values_of(every, plot.y)
    for row in rows:
        if "verdict" in row and row.get(plot.x) in xs and row.get(plot.y) in ys:
            x, y, phase = xs.index(row[plot.x]), ys.index(row[plot.y]), PHASES[row["verdict"]]
            axes.add_patch(Rectangle((x - 0.47, y - 0.46), 0.94, 0.92, color=f"#{phase.colour}"))
            mark = phase.letter + ("" if row["method"] == "statistical" else "*")
            axes.text(x, y, mark, ha="center", va="center")
    axes.set_xticks(range(len(xs)), map(_tick, xs))
    axes.set_yticks(range(len(ys)), map(_tick, ys))
    axes.set(xlim=(-0.5, len(xs) - 0.5), ylim=(-0.5, len(ys) - 0.5))
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _curves(axes: Axes, plot: Plot, rows: Sequence[Row], every: Sequence[Row]) -> None:
    """A cell with no figure is marked on the upper edge, since its runs were stopped."""
    xs, names = values_of(every, plot.x), list(_series(plot, every))
    is_scale = all(type(x) in (int, float) for x in xs)
    for name, some in _series(plot, rows).items():
        colour = COLOURS[names.index(name) % len(COLOURS)]
        placed = [row for row in some if row.get(plot.x) is not None]
        places = [row[plot.x] if is_scale else xs.index(row[plot.x]) for row in placed]
        points = sorted(zip(places, placed, strict=True), key=lambda point: point[0])
        figures: list[Any] = [row.get(plot.y) for _, row in points]
        heights = [height if type(height) in (int, float) else math.nan for height in figures]
        line = "-" if plot.kind == "lines" else ""
        axes.plot([x for x, _ in points], heights, color=colour, linestyle=line, linewidth=1)
        for (x, row), height in zip(points, heights, strict=True):
            style: dict[str, Any] = {"marker": _MARKERS.get(row.get("verdict", ""), ".")}
            style |= {"color": colour, "fillstyle": "full" if style["marker"] in "o." else "none"}
            if not math.isnan(height):
                axes.plot(x, height, **style)
            elif row.get("stopped"):
                axes.plot(x, 1, transform=axes.get_xaxis_transform(), clip_on=False, **style)
    axes.margins(y=0.12)
    if not is_scale:
        axes.set_xticks(range(len(xs)), map(_tick, xs))
    for letter in plot.log:
        values = (row.get(getattr(plot, letter)) for row in rows)
        has_a_logarithm = any(isinstance(value, int | float) and value > 0 for value in values)
        if has_a_logarithm and (letter == "y" or is_scale):
            axes.set(**{f"{letter}scale": "log"})
            axis = getattr(axes, f"{letter}axis")
            low, high = axis.get_view_interval()
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
            axis.set_minor_formatter(NullFormatter())


def _series(plot: Plot, rows: Sequence[Row]) -> dict[str, list[Row]]:
    return groups(rows, [plot.series] if plot.series else [])


def _legend(plot: Plot, rows: Sequence[Row]) -> list[Any]:
    verdicts = [verdict for verdict in PHASES if any(r.get("verdict") == verdict for r in rows)]
    if plot.kind == "phases":
        patches = [
            Patch(color=f"#{PHASES[each].colour}", label=f"{PHASES[each].letter}  {each}")
            for each in verdicts
        ]
        return [*patches, Patch(color="none", label="*  by a theorem")]
    # Matplotlib leaves out a label that starts with an underscore.
    series = [
        Line2D([], [], color=COLOURS[at % len(COLOURS)], label=f" {printable(name)}")
        for at, name in enumerate(_series(plot, rows))
        if name
    ]
    marks = [
        Line2D([], [], color="black", marker=_MARKERS[each], linestyle="", label=each)
        for each in verdicts
    ]
    for mark in marks:
        mark.set_fillstyle("full" if mark.get_marker() == "o" else "none")
    stopped = [Patch(color="none", label="on the upper edge: runs stopped")]
    is_cut = any(row.get("stopped") and plot.y not in row for row in rows)
    return [*series, *marks, *(stopped if is_cut else [])]


def _tick(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else printable(str(value))[:30]
