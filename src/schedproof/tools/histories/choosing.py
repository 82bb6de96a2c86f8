"""Settles, by their values, between the columns that have a claim to a field."""

import re
from dataclasses import dataclass

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.histories.cells import ColumnCells
from schedproof.tools.histories.columns import Column, candidates, choose, plain
from schedproof.tools.histories.doubts import Ints
from schedproof.tools.histories.needs import is_need
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.table import Contents, Table

INCIDENTAL = ("partition", "nodes", "workers", "cluster", "restarts")
"""Few logs need these, so two headings for one are no reason to refuse a file."""
Cells = dict[str, ColumnCells]


@dataclass(frozen=True)
class Chosen:
    table: Table
    contents: Contents
    """Its odd rows."""
    lines: Ints
    submit: int
    cells: Cells
    """The column for each field."""
    needs: list[ColumnCells]
    """Those that tell the need, the best first."""
    rivals: list[ColumnCells]
    """Those with as good a claim to an `INCIDENTAL` field."""
    spare: dict[int, str]
    """The headings of those that hold no field, by their index."""
    lesser: dict[str, set[int]]
    """The spare ones whose headings are less usual names for the start, or for the end."""

    def reread(self, wanted: set[int]) -> list[ColumnCells]:
        """Spare columns are seldom wanted, so they take a pass of their own."""
        table = self.table
        found = table.read(wanted, self.submit).columns if wanted else {}
        return [
            ColumnCells(table.path, "need", table.headings[at], found[at], self.lines)
            for at in sorted(wanted)
        ]


def chosen_cells(table: Table, reading: ReadOptions) -> Chosen:
    chosen = _claims(table, reading)
    wanted = {column.index for found in chosen.values() for column in found}
    submit = (chosen.get("submit") or chosen["start"])[0].index
    contents = table.read(wanted, submit)
    if not contents.lines:
        raise BadInput(table.path, "there is no job below the header", table.header_line)
    lines, blocks, contents.columns = np.concatenate(contents.lines), contents.columns, {}

    def cells_of(field: str, column: Column) -> ColumnCells:
        heading, unit = table.headings[column.index], table.units.get(column.index, column.unit)
        return ColumnCells(table.path, field, heading, blocks[column.index], lines, unit)

    chosen["need"] = [c for c in chosen["need"] if is_need(cells_of("need", c))] or chosen["need"]
    cells, rivals, given = {}, [], dict(reading.columns)
    if "workers" not in given:
        named = chosen.pop("workers", [])
        if counts := [c for c in named if not (c.rank and _holds_words(cells_of("workers", c)))]:
            chosen["workers"] = counts
    for field, (first, *others) in chosen.items():
        column = cells_of(field, first)
        if field in given or not _is_something_else(column, first.rank, reading):
            cells[field] = column
        for other in (cells_of(field, each) for each in others if each.rank == first.rank):
            if field in INCIDENTAL and plain(other.heading) != plain(column.heading):
                rivals.append(other)
            else:
                _refuse_rivals(table, column, other)
    held = {column.index for found in chosen.values() for column in found} | table.unreadable
    spare = {at: heading for at, heading in enumerate(table.headings) if at not in held}
    lesser: dict[str, set[int]] = {
        field: found
        for field in ("start", "end")
        if field in cells and field not in given
        if (found := {each.index for each in candidates(table.headings, field)} - held)
    }
    needs = [cells_of("need", column) for column in chosen["need"]]
    return Chosen(table, contents, lines, submit, cells, needs, rivals, spare, lesser)


def _claims(table: Table, reading: ReadOptions) -> dict[str, list[Column]]:
    chosen = choose(table.path, table.headings, table.header_line, reading)
    if "start" in chosen and "wait" in chosen and chosen["wait"][0].rank:
        del chosen["wait"]
    claims = {f: [c for c in found if c.rank == found[0].rank] for f, found in chosen.items()}
    claims["need"] = chosen["need"]
    if "need" in dict(reading.columns) and "alloc" in plain(
        table.headings[claims["need"][0].index]
    ):
        asked = candidates(table.headings, "need")
        claims["need"] += [each for each in asked if "req" in plain(table.headings[each.index])]
    return claims


def _is_something_else(cells: ColumnCells, rank: int, reading: ReadOptions) -> bool:
    """A log must not be refused, or misread, for a column that only sounds like a field."""
    first = next(cells.present(), "")
    if cells.field == "estimate":
        return rank > 1 and bool(re.fullmatch(r"\d+:\d\d|\D+", first))
    if cells.field == "restarts" and rank:
        # `attempts` may as well hold their ids, or a record of each.
        return not re.fullmatch(r"-?\d{1,4}(\.0)?", first)
    # In some logs, `queue` is the time spent in it.
    is_a_wait = plain(cells.heading) == "queue" and first[:1].isdigit()
    return cells.field == "partition" and is_a_wait and not reading.only_partition


def _holds_words(cells: ColumnCells) -> bool:
    """`parallelism` may as well be `ddp`, and `instances` a type of machine."""
    is_word = re.compile(r"[^\W\d][\w.-]*").fullmatch
    return any(cells.present()) and all(map(is_word, cells.present()))


def _refuse_rivals(table: Table, first: ColumnCells, other: ColumnCells) -> None:
    if not first.equals(other):
        field, one, two = first.field, first.heading, other.heading
        advice = "Rename one." if one == two else f"Choose, as in --columns '{field}={one}'."
        message = f"both '{one}' and '{two}' could hold a job's {field}. {advice}"
        raise BadInput(table.path, message, table.header_line)
