"""What the pictures of a study and its LaTeX figure have in common."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from schedproof.inputs import BadInput
from schedproof.tools.study.measuring import Row
from schedproof.tools.study.study_file import Plot
from schedproof.tools.study.sweep import StudyResults


class Phase(NamedTuple):
    letter: str
    colour: str


PHASES = {
    "stable": Phase("\N{MIDDLE DOT}", "CFE5F3"),
    "class-starved": Phase("S", "F5C766"),
    "overloaded": Phase("O", "E58B55"),
    "undetermined": Phase("?", "DDDDDD"),
}


def groups(rows: Sequence[Row], columns: Sequence[str]) -> dict[str, list[Row]]:
    """By their values in these columns, as words."""
    found: dict[str, list[Row]] = {}
    for row in rows:
        values = [(column, row[column]) for column in columns if row.get(column) is not None]
        words = (value if isinstance(value, str) else f"{key} {value:g}" for key, value in values)
        found.setdefault(", ".join(words), []).append(row)
    return found


def refuse_hidden_verdicts(results: StudyResults, plot: Plot) -> None:
    """A square of a phase diagram shows one verdict, so its cells must agree."""
    judged = [row for row in results.rows if {"verdict", plot.x, plot.y} <= row.keys()]
    for panel in groups(judged, plot.panel).values():
        squares: dict[tuple[Any, Any], Row] = {}
        for row in panel:
            first = squares.setdefault((row[plot.x], row[plot.y]), row)
            if first["verdict"] != row["verdict"]:
                apart = [key for key in results.study.axes if first.get(key) != row.get(key)]
                raise BadInput(
                    results.study.path,
                    f"in [plot.{plot.name}], the square at {plot.x} {row[plot.x]} and {plot.y} "
                    f"{row[plot.y]} is both {first['verdict']} and {row['verdict']}. "
                    f"Add to its panel: {', '.join(apart)}",
                )


def values_of(rows: Sequence[Row], column: str) -> list[Any]:
    """Numbers are sorted, and words stay in the order of the study."""
    values = list(dict.fromkeys(row[column] for row in rows if row.get(column) is not None))
    return values if any(isinstance(value, str) for value in values) else sorted(values)


def adversary_words(rows: Sequence[Row]) -> str:
    """Empty unless these cells share one verdict."""
    verdicts = {(row.get("adversary"), row.get("adversary-starves")) for row in rows}
    (verdict, starved), *others = verdicts
    if others or verdict is None:
        return ""
    needs = starved.split() if starved else []
    some = f"needs {needs[0]} to {needs[-1]}" if len(needs) > 7 else f"need {', '.join(needs)}"
    words = {"holds": "starves no job", "violated": f"starves {some if needs else 'a job'}"}
    return f"adversary: {words.get(verdict, verdict)}"
