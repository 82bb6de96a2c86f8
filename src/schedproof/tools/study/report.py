"""The results of a study, as text and as JSON."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from schedproof.explain.table import table
from schedproof.explain.terminal import Terminal
from schedproof.inputs import on_one_line
from schedproof.project.cache.installation import versions
from schedproof.tools.simulate.report import number
from schedproof.tools.study.digests import detector_digest, tool_digest
from schedproof.tools.study.expectations import Compared, Expectation, Match, compare
from schedproof.tools.study.measuring import Row
from schedproof.tools.study.sweep import StudyResults
from schedspec.words import counted


def study_json(results: StudyResults) -> dict[str, Any]:
    study = results.study
    compared = [(each, compare(each, results.rows)) for each in study.expectations]
    return {
        "format": 1,
        "study": study.path.name,
        "title": study.title,
        "sha256": {
            "study": study.digest,
            "detector": detector_digest(),
            "tool": tool_digest(),
            "traces": results.traces,
            **({"sources": results.sources} if results.sources else {}),
        },
        **({"unwatched": results.unwatched} if results.unwatched else {}),
        "versions": [name for name in versions() if name.startswith(("python", "numpy"))],
        "meets_expectations": not any(
            expectation.is_binding and each.match is Match.DIFFERS
            for expectation, found in compared
            for each in found
        ),
        "comparisons": [
            {
                "expect": expectation.name,
                "binding": expectation.is_binding,
                "cell": _place(results, each),
                "column": each.claim.column,
                "expected": each.claim.value,
                "found": _rounded(each.found),
                "match": each.match,
            }
            for expectation, found in compared
            for each in found
        ],
        "cells": [{key: _rounded(value) for key, value in row.items()} for row in results.rows],
    }


def results_file(document: dict[str, Any]) -> str:
    """A cell has a line to itself, so that a diff shows which changed."""

    def text(value: Any) -> str:
        if not (isinstance(value, list) and value and isinstance(value[0], dict)):
            return json.dumps(value, allow_nan=False)
        return "[\n" + ",\n".join(f"  {text(each)}" for each in value) + "\n ]"

    return "{\n" + ",\n".join(f' "{key}": {text(v)}' for key, v in document.items()) + "\n}\n"


def _rounded(value: Any) -> Any:
    return float(f"{value:.7g}") if isinstance(value, float) else value


def _place(results: StudyResults, compared: Compared) -> Row:
    row = results.rows[compared.claim.cell]
    return {key: row[key] for key in results.study.axes if key in row}


def study_text(results: StudyResults, terminal: Terminal) -> Iterator[str]:
    study, rows = results.study, results.rows
    resumed = f", {results.resumed:,} of them from an earlier run" if results.resumed else ""
    cells = counted(len(rows), "cell")
    yield from terminal.lines(f"{study.title}: {cells}{resumed}", style="bold")
    wanted = [*study.shown, "rejected"]
    shown = [name for name in wanted if any(row.get(name) not in (None, "") for row in rows)]
    axes = [key for key in study.axes if not _follows_sweep(key, rows)] or ["policy"]
    lines = [
        [*(_word(row.get(key)) for key in axes), *(_figure(row.get(name)) for name in shown)]
        for row in rows
    ]
    yield from table([[*axes, *shown], *lines], terminal)
    if any(row.get("stopped") for row in rows):
        yield terminal.paint("A cell has no JCT if one of its runs had to be stopped.", "dim")
    for note, some in Counter(note for row in rows for note in row.get("notes", ())).items():
        where = f"in {counted(some, 'cell')}, " * (some < len(rows))
        yield from terminal.lines(f"note: {where}{note}")
    for line in adversary_lines(results):
        yield from terminal.lines(line)
    for expectation in study.expectations:
        yield ""
        yield from _comparison(results, expectation, axes, terminal)


def _follows_sweep(key: str, rows: list[Row]) -> bool:
    """Whether the name of the sweep tells this setting, which may be long."""
    parts = {row.get("sweep") for row in rows}
    return key != "sweep" and len({(row.get("sweep"), row.get(key)) for row in rows}) == len(parts)


def adversary_lines(results: StudyResults) -> list[str]:
    def line(row: Row) -> str:
        starved = f" for need {row['adversary-starves']}" if row["adversary-starves"] else ""
        verdict = f"no-starvation {row['adversary']}{starved}"
        return f"{row['policy']} against the adversary: {verdict} ({row['adversary-scope']})"

    return list(dict.fromkeys(line(row) for row in results.rows if "adversary" in row))


def _comparison(
    results: StudyResults, expectation: Expectation, axes: list[str], terminal: Terminal
) -> Iterator[str]:
    found = compare(expectation, results.rows)
    agreeing, rounding, differing = ([e for e in found if e.match is match] for match in Match)
    words = f"{expectation.name}: {len(agreeing)} of {len(found)} agree"
    if deviations := [each.deviation for each in agreeing if each.deviation is not None]:
        words += f" within {100 * expectation.tolerance:g}% (at worst {max(deviations):.2%})"
    if rounding:
        words += f", {len(rounding)} more to the digits that are given"
    if differing:
        words += f", {len(differing)} {'MISSED' if expectation.is_binding else 'differ'}"
    style = "green" if not differing else "red" if expectation.is_binding else "yellow"
    yield from terminal.lines(words, style=style)
    yield from terminal.indented(f"source: {expectation.source}")
    for each in (*differing, *rounding):
        place = ", ".join(f"{k} {v}" for k, v in _place(results, each).items() if k in axes)
        theirs = f"{each.claim.column} is {_figure(each.found)}, not {each.claim.value}"
        yield from terminal.indented(f"{place or 'the cell'}: {theirs}")


def _word(value: Any) -> str:
    return "-" if value in (None, "") else on_one_line(str(value)[:60])


def _figure(value: Any) -> str:
    if not isinstance(value, float):
        return _word(value)
    return f"{'-' if value < 0 else ''}{number(abs(value), 4)}"
