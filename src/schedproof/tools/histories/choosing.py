"""Settles, by their values, between the columns that have a claim to a field."""

import re

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.histories.cells import ColumnCells
from schedproof.tools.histories.columns import Column, candidates, choose, plain
from schedproof.tools.histories.needs import is_need
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.table import Contents, Table

INCIDENTAL = ("partition", "nodes", "workers", "restarts")
"""Few logs need these, so two columns for one are no reason to refuse a file."""
Cells = dict[str, ColumnCells]


def chosen_cells(table: Table, reading: ReadOptions) -> tuple[Cells, list[ColumnCells], Contents]:
    """The column for each field; those that tell the need, the best first; and the odd rows."""
    chosen = _claims(table, reading)
    wanted = {column.index for found in chosen.values() for column in found}
    contents = table.read(wanted, (chosen.get("submit") or chosen["start"])[0].index)
    if not contents.lines:
        raise BadInput(table.path, "there is no job below the header", table.header_line)
    lines, blocks, contents.columns = np.concatenate(contents.lines), contents.columns, {}

    def cells_of(field: str, column: Column) -> ColumnCells:
        heading, unit = table.headings[column.index], table.units.get(column.index, column.unit)
        return ColumnCells(table.path, field, heading, blocks[column.index], lines, unit)

    chosen["need"] = [c for c in chosen["need"] if is_need(cells_of("need", c))] or chosen["need"]
    cells, given = {}, dict(reading.columns)
    for field, (first, *others) in chosen.items():
        column = cells_of(field, first)
        if field in given or not _is_something_else(column, first.rank, reading):
            cells[field] = column
        for other in others:
            if other.rank == first.rank and field not in INCIDENTAL:
                _refuse_rivals(table, column, cells_of(field, other))
    return cells, [cells_of("need", column) for column in chosen["need"]], contents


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
    # In some logs, `queue` is the time spent in it.
    is_a_wait = plain(cells.heading) == "queue" and first[:1].isdigit()
    return cells.field == "partition" and is_a_wait and not reading.only_partition


def _refuse_rivals(table: Table, first: ColumnCells, other: ColumnCells) -> None:
    if not first.equals(other):
        field, one, two = first.field, first.heading, other.heading
        advice = "Rename one." if one == two else f"Choose, as in --columns '{field}={one}'."
        message = f"both '{one}' and '{two}' could hold a job's {field}. {advice}"
        raise BadInput(table.path, message, table.header_line)
