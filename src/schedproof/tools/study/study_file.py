"""Reads a study file. No Python of the user's runs here."""

import hashlib
import itertools
import math
import os
import re
from argparse import ArgumentError, ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput, nearest
from schedproof.project.suite.located_toml import Entry, read_toml
from schedproof.project.suite.scopes import MAX_JOBS
from schedproof.tools.stability.flags import FOR_ONE_RUN
from schedproof.tools.stability.setup import scenario_of
from schedproof.tools.study.expectations import Expectation, read_expectation
from schedproof.tools.study.measuring import COLUMNS, Adversary, Cell
from schedspec.policies import BUILT_IN
from schedspec.rules import PLAIN

MAX_CELLS = 10_000
_MEASURES = ("figures", "stability")
_ONLY_FOR = {
    **{name.replace("_", "-"): "figures" for name in FOR_ONE_RUN},
    **dict.fromkeys(("seed", "effort", "no-exact"), "stability"),
}
_PLOT_KEYS = ("kind", "x", "y", "series", "panel", "log", "title")


@dataclass(frozen=True)
class Plot:
    name: str
    kind: str
    x: str
    y: str
    series: str | None
    panel: tuple[str, ...]
    log: str
    title: str


@dataclass(frozen=True, kw_only=True)
class Study:
    path: Path
    digest: str
    title: str
    cells: list[Cell]
    axes: list[str]
    """The settings in which cells differ."""
    shown: list[str]
    expectations: list[Expectation]
    plots: list[Plot]
    traces: dict[str, Path]
    absent: list[str]
    """Traces that were not found."""

    @property
    def folder(self) -> Path:
        return self.path.resolve().parent

    @property
    def idle(self) -> dict[str, str]:
        """The settings that no cell has a use for, each with the measure that it belongs to."""
        asked = [(key, cell.measures) for cell in self.cells for key in cell.settings]
        used = {key for key, measures in asked if _ONLY_FOR.get(key) in measures}
        return {key: _ONLY_FOR[key] for key, _ in asked if key in _ONLY_FOR and key not in used}

    def beside(self, ending: str) -> Path:
        return self.path.with_name(f"{self.path.stem}.{ending}")


def read_study(path: Path, flags: ArgumentParser, data: Path | None = None) -> Study:
    """A setting means what the flag of its name means. Traces are also looked for in `data`."""
    top = read_toml(path)
    top.allow(("title", "show", "settings", "sweep", "adversary", "expect", "plot"))
    shared = top.get("settings")
    if shared is None:
        raise top.error('a study has [settings], with for example policy = ["fcfs", "easy"]')
    adversary = _adversary(table) if (table := top.get("adversary")) else None
    cells: list[Cell] = []
    for part in _tables(top, "sweep") or [shared]:
        for chosen in _combinations(shared, part, flags, MAX_CELLS - len(cells)):
            cells.append(_cell(part, chosen, flags, adversary, data))
    settings = list(dict.fromkeys(key for cell in cells for key in cell.settings))
    columns = [*settings, *COLUMNS]
    title, show = top.get("title"), top.get("show")
    shown = [each.choice(COLUMNS, "column") for each in show.items()] if show else []
    traces = _traces(cells)
    return Study(
        path=path,
        digest=hashlib.sha256(top.source.encode()).hexdigest(),
        title=title.text() if title else path.stem,
        cells=cells,
        axes=[key for key in settings if len({cell.settings.get(key) for cell in cells}) > 1],
        shown=shown or ["mean-jct", "worst-class-jct", "concurrency", "verdict", "growing"],
        expectations=[read_expectation(each, cells) for each in _tables(top, "expect")],
        plots=[_plot(each, columns) for each in _tables(top, "plot")],
        traces=traces,
        absent=[name for name, trace in traces.items() if not os.path.exists(trace)],  # noqa: PTH110
    )


def _traces(cells: list[Cell]) -> dict[str, Path]:
    """Each by its file's name or, where two have one name, as the study writes it."""
    paths = {cell.arguments.trace: cell.settings.get("trace") for cell in cells}
    paths.pop(None, None)
    names = Counter(path.name for path in paths)
    return {p.name if names[p.name] == 1 else str(paths[p]): p for p in sorted(paths)}


def _tables(top: Entry, key: str) -> list[Entry]:
    group = top.get(key)
    if group is None:
        return []
    if not isinstance(group.value, dict) or any(type(v) is not dict for v in group.value.values()):
        raise group.error(f"each {key} is a table with a name, as in [{key}.first]")
    return list(group.entries())


def _combinations(
    shared: Entry, part: Entry, flags: ArgumentParser, room: int
) -> Iterator[dict[str, Entry]]:
    """A list is swept, but for the measures. A part's settings overrule the shared ones."""
    known = [name.replace("_", "-") for name in vars(flags.parse_args([]))]
    choices: dict[str, list[Entry]] = {}
    for table in (shared, part):
        table.allow(("policy", "params", "measure", *known))
        for entry in table.entries():
            is_params = entry.keys[-1] == "params"
            for each in entry.entries() if is_params else [entry]:
                key = f"params.{each.keys[-1]}" if is_params else each.keys[-1]
                is_swept = isinstance(each.value, list) and key != "measure"
                choices[key] = each.items() if is_swept else [each]
    if "policy" not in choices:
        raise part.error(f'[{part.name}] has no policy. Add, for example: policy = "easy"')
    if math.prod(map(len, choices.values())) > room:
        raise part.error(f"the study has more cells than the limit of {MAX_CELLS:,}")
    for entries in itertools.product(*choices.values()):
        yield dict(zip(choices, entries, strict=True))


def _cell(
    part: Entry,
    chosen: dict[str, Entry],
    flags: ArgumentParser,
    adversary: Adversary | None,
    data: Path | None,
) -> Cell:
    asked = chosen.pop("measure", None)
    measures = [each.choice(_MEASURES, "measure") for each in asked.items()] if asked else _MEASURES
    settings: dict[str, Any] = {"sweep": part.keys[-1]} if part.keys[0] == "sweep" else {}
    for key, entry in chosen.items():
        if not isinstance(entry.value, str | int | float) or entry.value != entry.value:
            raise entry.mistyped("a number or a string, or a list of them")
        settings[key] = entry.value
    arguments = _arguments(chosen, flags)
    if trace := chosen.get("trace"):
        places = [folder / trace.text() for folder in (trace.folder, data) if folder]
        arguments.trace = next(filter(os.path.exists, places), places[0]).absolute()
    file, name = _policy(chosen["policy"])
    params = {k[len("params.") :]: _text(v) for k, v in settings.items() if k.startswith("params.")}
    cell = Cell(settings, arguments, file, name, params, tuple(sorted(set(measures))), adversary)
    try:
        if not trace:
            scenario_of(arguments, cell.policy).rules(arguments, PLAIN)
    except BadInput as error:
        if error.path is not None:
            raise
        message = re.sub(r"--([a-z-]+)", r"\1", error.message)
        raise part.error(f"in [{part.name}]: {message}") from None
    return cell


def _arguments(chosen: Mapping[str, Entry], flags: ArgumentParser) -> Namespace:
    arguments = flags.parse_args([])
    for key, entry in chosen.items():
        if key == "no-exact":
            arguments.no_exact = entry.flag()
        elif key != "policy" and not key.startswith("params."):
            try:
                flags.parse_args([f"--{key}={_text(entry.value)}"], arguments)
            except ArgumentError as error:
                raise entry.error(f"{key}: {error.message}") from None
    return arguments


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _policy(entry: Entry) -> tuple[Path | None, str]:
    """Its file, if it has one, and the rest of its name."""
    name = entry.text()
    file, colon, function = name.rpartition(":") if ":" in name else (name, "", "")
    if file.lower().endswith((".py", ".toml")):
        if not os.path.isfile(entry.folder / file):  # noqa: PTH113 (it never raises)
            raise entry.error(f"there is no file '{file}' beside the study")
        return entry.folder / file, colon + function
    if not colon and name not in BUILT_IN:
        raise entry.error(f"unknown policy '{name}'. {nearest(name, BUILT_IN)}")
    return None, name


def _adversary(table: Entry) -> Adversary:
    table.allow(("jobs", "durations"))
    jobs, durations = table.get("jobs"), table.get("durations")
    return Adversary(
        jobs.integer(1, MAX_JOBS) if jobs else 4,
        tuple(sorted({each.integer(1) for each in durations.items()})) if durations else (1, 2),
    )


def _plot(table: Entry, columns: list[str]) -> Plot:
    table.allow(_PLOT_KEYS)
    name = table.keys[-1]
    if not re.fullmatch(r"[\w-]{1,60}", name, re.ASCII):
        raise table.error("a plot's name becomes part of a file's: use letters, digits and -")
    kind, series, panel, log, title = map(table.get, ("kind", "series", "panel", "log", "title"))
    panels = [] if panel is None else panel.items() if isinstance(panel.value, list) else [panel]
    return Plot(
        name,
        kind.choice(("lines", "points", "phases"), "kind of plot") if kind else "lines",
        table.require("x", 'x = "load"').choice(columns, "column"),
        table.require("y", 'y = "mean-jct"').choice(columns, "column"),
        series.choice(columns, "column") if series else None,
        tuple(each.choice(columns, "column") for each in panels),
        log.choice(("x", "y", "xy"), "axis") if log else "",
        title.text() if title else "",
    )
