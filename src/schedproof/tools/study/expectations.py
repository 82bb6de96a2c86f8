"""Figures and verdicts from elsewhere, and how ours compare."""

import math
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

from schedproof.project.suite.located_toml import Entry
from schedproof.tools.study.measuring import COLUMNS, Cell, Row

_EMPTY_ONLY_IF = {
    "growing": ("verdict", ("stable",)),
    "adversary-starves": ("adversary", ("holds", "tested")),
}


class Match(StrEnum):
    AGREES = "agrees"
    ROUNDS = "rounds"
    """It is outside the tolerance only because the source gives few digits."""
    DIFFERS = "differs"


class ExpectedValue(NamedTuple):
    cell: int
    column: str
    value: Any
    places: int | None = None
    """The decimal places to which it is written, if it may have been rounded to them."""


@dataclass(frozen=True)
class Expectation:
    name: str
    source: str
    tolerance: float
    is_binding: bool
    claims: list[ExpectedValue]


class Compared(NamedTuple):
    claim: ExpectedValue
    found: Any
    match: Match

    @property
    def deviation(self) -> float | None:
        expected = self.claim.value
        is_figure = _is_number(self.found) and _is_number(expected) and expected
        return abs(self.found / expected - 1) if is_figure else None


def read_expectation(table: Entry, cells: Sequence[Cell]) -> Expectation:
    table.allow(("source", "tolerance", "binding", "columns", "rows"))
    valid = [*dict.fromkeys(key for cell in cells for key in cell.settings), *COLUMNS]
    heading = table.require("columns", 'columns = ["policy", "mean-jct"]')
    columns = [each.choice(valid, "column") for each in heading.items()]
    if len(set(columns)) < len(columns) or not set(columns).intersection(COLUMNS):
        raise heading.error("columns must differ, and one must be a result, such as mean-jct")
    tolerance, binding = table.get("tolerance"), table.get("binding")
    if tolerance and not (_is_number(tolerance.value) and 0 <= tolerance.value < 1):
        raise tolerance.mistyped("a share from 0 to below 1, such as 0.01")
    rows = table.require("rows", 'rows = [["easy", 2.107]]').items()
    # A float forgets its last zeros, and 1.700 says more than 1.7 does.
    written = tomllib.loads(table.source, parse_float=Decimal)["expect"][table.keys[-1]]["rows"]
    return Expectation(
        table.keys[-1],
        table.require("source", 'source = "Table 2 of ..."').text(),
        tolerance.value if tolerance else 0.01,
        binding.flag() if binding else True,
        [
            claim
            for at, row in enumerate(rows, 1)
            for claim in _expected(row, written[at - 1], at, columns, cells)
        ],
    )


def _expected(
    row: Entry, written: list[Any], at: int, columns: list[str], cells: Sequence[Cell]
) -> Iterator[ExpectedValue]:
    if not isinstance(row.value, list) or len(row.value) != len(columns):
        raise row.error(f"row {at} of [{'.'.join(row.keys[:-1])}] needs {len(columns)} values")
    values = dict(zip(columns, row.value, strict=True))
    results = {column: values.pop(column) for column in columns if column in COLUMNS}
    if not all(isinstance(value, str) or _is_number(value) for value in results.values()):
        raise row.error(f"a result in row {at} is no number and no string")
    wanted = {key: value if isinstance(value, list) else [value] for key, value in values.items()}
    chosen = [index for index, cell in enumerate(cells) if _is_among(cell.settings, wanted)]
    if not chosen:
        raise row.error(f"row {at} fits no cell of the study: {str(row.value)[:200]}")
    for key, each in ((key, each) for key, listed in wanted.items() for each in listed):
        if not any(cells[index].settings.get(key) == each for index in chosen):
            raise row.error(f"in row {at}, {key} = {str(each)[:200]} fits no cell of the study")
    return (
        ExpectedValue(index, column, value, _places(written[columns.index(column)]))
        for index in chosen
        for column, value in results.items()
    )


def _places(written: Any) -> int | None:
    """A whole number is taken as exact, even if it is written as 1.0."""
    is_fraction = isinstance(written, Decimal) and float(written) % 1 != 0
    return -int(written.as_tuple().exponent) if is_fraction else None


def _is_among(settings: Mapping[str, Any], wanted: Mapping[str, list[Any]]) -> bool:
    return all(settings.get(key) in values for key, values in wanted.items())


def compare(expectation: Expectation, rows: Sequence[Row]) -> list[Compared]:
    found = [(claim, _found(rows[claim.cell], claim.column)) for claim in expectation.claims]
    return [Compared(c, ours, _match(c, ours, expectation.tolerance)) for c, ours in found]


def _found(row: Row, column: str) -> Any:
    """A list of classes is also empty if the verdict beside it could not tell which they are."""
    verdict, passes = _EMPTY_ONLY_IF.get(column, ("", ()))
    is_open = verdict and row.get(column) == "" and row.get(verdict) not in passes
    return f"not known ({row.get(verdict)})" if is_open else row.get(column)


def _match(claim: ExpectedValue, found: Any, tolerance: float) -> Match:
    expected = claim.value
    # A list of classes is text, and with one member it is natural to write a number.
    if isinstance(found, str) and type(expected) is int:
        expected = str(expected)
    if not (_is_number(expected) and _is_number(found)):
        return Match.AGREES if expected == found else Match.DIFFERS
    if abs(found - expected) <= tolerance * abs(expected):
        return Match.AGREES
    is_rounded = claim.places is not None and round(found, claim.places) == expected
    return Match.ROUNDS if is_rounded else Match.DIFFERS


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value)
