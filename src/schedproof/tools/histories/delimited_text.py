"""Finds the header and the separator of a table, and splits its rows."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from schedproof.inputs import BadInput
from schedproof.tools.histories.columns import plain, recognised
from schedproof.tools.histories.history import RowCount
from schedproof.tools.histories.read_options import ReadOptions

_SEPARATORS = ",|\t;"
_TITLE_LINES = 50
_TOTALS = ("total", "totals", "sum", "grandtotal", "subtotal")
_OTHER_ROWS = {
    "header-again": (True, "the header again"),
    "not-a-job": (True, "a comment, a note or a total"),
    "short-row": (False, "has fewer cells than the header; the last are taken as empty"),
}


@dataclass(frozen=True)
class Table:
    path: Path
    body: str
    separator: str
    headings: list[str]
    header_line: int

    @classmethod
    def of(cls, path: Path, text: str, reading: ReadOptions) -> "Table":
        """The header is the early line that names most fields; titles may come before it."""
        if text.lstrip()[0] in "{[" and text.rstrip()[-1] in "]}":
            raise BadInput(path, "this looks like JSON. Give CSV, sacct --parsable2 or SWF.")
        lines = text.split("\n", _TITLE_LINES)
        best, found = (-1, 0), (0, ",", [""])
        for at, line in enumerate(lines[:_TITLE_LINES]):
            for separator in _SEPARATORS:
                cells = next(csv.reader([line[:50_000]], delimiter=separator), [])[:1000]
                headings = [cell.strip().strip('"') for cell in cells]
                score = recognised(headings, reading) if len(headings) > 1 else 0
                rank = (score, len(headings) if score or at == 0 else 0)
                if score > best[0] or (at == found[0] and rank > best):
                    best, found = rank, (at, separator, headings)
        at, separator, headings = found
        if len(headings) < 2:
            raise BadInput(
                path,
                "no header was found with columns separated by commas, semicolons, tabs or '|'."
                " From Slurm, give the output of sacct --parsable2.",
                1,
            )
        return cls(path, "\n".join(lines[at + 1 :]), separator, headings, at + 1)

    @property
    def from_slurm(self) -> bool:
        if {"alloctres", "reqtres"}.intersection(map(plain, self.headings)):
            return True
        return self.separator == "|" and bool({"JobID", "JobIDRaw", "JOBID"} & set(self.headings))

    def split(
        self, wanted: Iterable[int]
    ) -> tuple[dict[int, list[str]], list[int], list[RowCount]]:
        """The wanted columns, each row's line, and the rows that are odd."""
        columns: dict[int, list[str]] = {index: [] for index in wanted}
        lines: list[int] = []
        odd: dict[str, list[int]] = {}
        width = len(self.headings)
        named = max(at for at, heading in enumerate(self.headings, 1) if heading)
        for line, row in self._rows():
            first = row[0].strip()
            if first == self.headings[0] and [c.strip() for c in row] == self.headings:
                odd.setdefault("header-again", []).append(line)
                continue
            if _is_remark(first, row, width):
                odd.setdefault("not-a-job", []).append(line)
                continue
            if len(row) != width:
                if any(map(str.strip, row[width:])) or (len(row) < named and self.from_slurm):
                    raise self._ragged(len(row), line)
                if len(row) < named:
                    odd.setdefault("short-row", []).append(line)
                row += [""] * (width - len(row))
            lines.append(line)
            for index, texts in columns.items():
                texts.append(row[index].strip())
        counts = [RowCount(key, len(at), *_OTHER_ROWS[key], at[0]) for key, at in odd.items()]
        return columns, lines, counts

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        # sacct quotes nothing, so a quotation mark in a job's name is only that.
        unquoted = self.from_slurm and self.separator == "|" and not self.body.startswith('"')
        reader = csv.reader(
            io.StringIO(self.body),
            delimiter=self.separator,
            quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=True,
        )
        line = self.header_line + 1
        try:
            for row in reader:
                if any(map(str.strip, row)):
                    yield line, row
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            message = f"this row is not valid CSV ({error}). Look for a stray quotation mark."
            raise BadInput(self.path, message, line) from None

    def _ragged(self, cells: int, line: int) -> BadInput:
        message = f"this row has {cells} cells, and the header has {len(self.headings)}."
        if cells < len(self.headings):
            return BadInput(self.path, f"{message} The file may be cut short.", line)
        advice = "Leave JobName out of sacct's --format." if self.from_slurm else "Quote it."
        return BadInput(self.path, f"{message} A value may hold '{self.separator}'. {advice}", line)


def _is_remark(first: str, row: list[str], width: int) -> bool:
    if first[:1].isdigit():
        return False
    filled = sum(map(bool, row))
    return filled == 1 or (first[:1] == "#" and len(row) != width) or plain(first) in _TOTALS
