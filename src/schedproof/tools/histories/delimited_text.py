"""CSV and the output of `sacct --parsable2`: finds the header and the separator, and the rows."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from operator import itemgetter, methodcaller

from schedproof.inputs import BadInput
from schedproof.tools.histories.cells import BLOCK_ROWS
from schedproof.tools.histories.columns import NoTable, plain, recognised
from schedproof.tools.histories.history import RowCount
from schedproof.tools.histories.logs import Log
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.table import Contents, Table

_SEPARATORS = ",|\t;"
_TITLE_LINES = 50
_FIELDS_OF_A_JOB = 3
"""Two times and a need."""
_TOTALS = re.compile("(grand|sub)?totals?|sum|mean|average")
_OTHER_ROWS = {
    "header-again": "the header again",
    "not-a-job": "a comment, a note or a total",
    "inside-quotes": "looks like a job, but lies inside a quoted cell of the row above."
    " Look for a stray quotation mark",
}
Rows = list[list[str]]


@dataclass(frozen=True, kw_only=True)
class DelimitedText(Table):
    log: Log
    header_line: int
    separator: str

    @classmethod
    def of(cls, log: Log, reading: ReadOptions) -> "DelimitedText":
        """The header is the early line that names most fields; titles may come before it."""
        best, found = (-1, 0), (0, ",", [""])
        is_json = re.match(r'\s*(\[\s*[\[{]|\{\s*")', log.head)
        for at, line in enumerate([] if is_json else log.head.split("\n")[:_TITLE_LINES]):
            for separator in _SEPARATORS:
                cells = next(csv.reader([line[:50_000]], delimiter=separator), [])[:1000]
                headings = [cell.strip().strip('"') for cell in cells]
                score = recognised(headings, reading) if len(headings) > 1 else 0
                rank = (score, len(headings) if score or at == 0 else 0)
                if score > best[0] or (at == found[0] and rank > best):
                    best, found = rank, (at, separator, headings)
        at, separator, headings = found
        if len(headings) < 2:
            raise NoTable(
                log.path,
                "no header was found with columns separated by commas, semicolons, tabs or '|'."
                " From Slurm, give the output of sacct --parsable2.",
                1,
            )
        if best[0] >= _FIELDS_OF_A_JOB:
            _refuse_rows_above(log, at, separator)
        return cls(
            path=log.path,
            format="csv",
            headings=headings,
            header_line=at + 1,
            separator=separator,
            log=log,
        )

    def read(self, wanted: set[int], submit: int) -> Contents:
        contents = Contents.empty(wanted)
        odd: dict[str, list[int]] = {}
        for lines, rows in self._blocks():
            if not isinstance(lines, range) and (hidden := list(self._inside_quotes(lines, rows))):
                odd.setdefault("inside-quotes", []).extend(hidden)
            if not self._are_plain(rows):
                lines, rows = self._jobs(lines, rows, max(wanted), submit, odd)
            if rows:
                contents.add(lines, {at: list(map(itemgetter(at), rows)) for at in wanted})
        contents.short = odd.pop("short", [])
        contents.counts = [
            RowCount(k, len(at), True, _OTHER_ROWS[k], at[0]) for k, at in odd.items()
        ]
        return contents

    def _blocks(self) -> Iterator[tuple[Sequence[int], Rows]]:
        """Rows, and the line on which each starts."""
        body = "".join(self.log.head.split("\n", self.header_line)[self.header_line :])
        # sacct quotes nothing, so a quotation mark in a job's name is only that.
        unquoted = self.from_slurm and self.separator == "|" and not body.startswith('"')
        reader = csv.reader(
            islice(self.log.lines(), self.header_line, None),
            delimiter=self.separator,
            quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=True,
        )
        while True:
            first = self.header_line + reader.line_num + 1
            rows: Rows = []
            try:
                rows.extend(islice(reader, BLOCK_ROWS))
            except csv.Error as error:
                message = f"this row is not valid CSV ({error}). Look for a stray quotation mark."
                raise BadInput(self.path, message, _starts(first, rows)[-1]) from None
            if not rows:
                return
            lines = range(first, self.header_line + reader.line_num + 1)
            yield lines if len(lines) == len(rows) else _starts(first, rows)[:-1], rows

    def _inside_quotes(self, lines: Sequence[int], rows: Rows) -> Iterator[int]:
        """Two stray quotation marks are valid CSV, and make one cell of the rows between them."""
        for first, row in zip(lines, rows, strict=True):
            texts = self.separator.join(row).split("\n")
            top, *others = (text.split(self.separator) for text in texts)
            found = [
                line
                for line, cells in enumerate(others, first + 1)
                if len(cells) >= len(self.headings) and _has_values_of_a_job(cells)
            ]
            # Where a name or a comment has a break, the row's own job may lie after it.
            has_job = len(top) >= len(self.headings) or _has_values_of_a_job(top)
            yield from found if has_job else found[1:]

    def _are_plain(self, rows: Rows) -> bool:
        """Whether `_jobs` would change nothing. This is far quicker to ask."""
        width = len(self.headings)
        if set(map(len, rows)) != {width}:
            return False
        firsts = list(map(itemgetter(0), rows))
        seconds = set(map(itemgetter(1), rows))
        has_two = all(firsts) and all(map(methodcaller("strip", "- "), seconds))
        if not has_two and any(map(_is_note, rows)):
            return False
        text = "\0".join(firsts).lower()
        return not (_TOTALS.search(text) or self.headings[0].lower() in text)

    def _jobs(
        self, lines: Sequence[int], rows: Rows, last: int, submit: int, odd: dict[str, list[int]]
    ) -> tuple[list[int], Rows]:
        """The rows that are jobs, at full width. `odd` gets the lines of the others."""
        kept: dict[int, list[str]] = {}
        width = len(self.headings)
        named = max(at for at, heading in enumerate(self.headings, 1) if heading)
        for line, row in zip(lines, rows, strict=True):
            row = [cell.strip() for cell in row]
            if not any(row):
                continue
            if row == self.headings:
                odd.setdefault("header-again", []).append(line)
            elif _is_remark(row, width, submit):
                odd.setdefault("not-a-job", []).append(line)
            elif any(row[width:]) or (len(row) < named and self.from_slurm):
                raise self._ragged(len(row), line)
            else:
                if len(row) <= last:
                    odd.setdefault("short", []).append(line)
                kept[line] = row + [""] * (width - len(row))
        return list(kept), list(kept.values())

    def _ragged(self, cells: int, line: int) -> BadInput:
        message = f"this row has {cells} cells, and the header has {len(self.headings)}."
        if cells < len(self.headings):
            return BadInput(self.path, f"{message} The file may be cut short.", line)
        advice = "Leave JobName out of sacct's --format." if self.from_slurm else "Quote it."
        return BadInput(self.path, f"{message} A value may hold '{self.separator}'. {advice}", line)


def _refuse_rows_above(log: Log, header: int, separator: str) -> None:
    """Titles are skipped without a word, so no job may pass for one."""
    for line, text in enumerate(log.head.split("\n", header)[:header], 1):
        cells = next(csv.reader([text[:50_000]], delimiter=separator), [])
        if _has_values_of_a_job(cells) and not text.lstrip().startswith("#"):
            message = (
                f"this looks like a job, but the header is on line {header + 1}. Give one table"
                " with its header first, or start this line with # if it is a title."
            )
            raise BadInput(log.path, message, line)


def _has_values_of_a_job(cells: list[str]) -> bool:
    return sum(bool(re.search(r"\d", cell)) for cell in cells) >= _FIELDS_OF_A_JOB


def _starts(first: int, rows: Rows) -> list[int]:
    """The line of each row, and of the next. A quoted cell may hold newlines."""
    return list(accumulate(("".join(row).count("\n") + 1 for row in rows), initial=first))


def _is_remark(row: list[str], width: int, submit: int) -> bool:
    first = row[0]
    if first[:1].isdigit():
        return False
    if _TOTALS.fullmatch(plain(first)):
        # A job, too, may be called "sum". Dates have no total, but seconds do.
        time = "".join(row[submit : submit + 1])
        return submit == 0 or not time or ("total" in plain(first) and ":" not in time)
    if first[:1] == "#":
        return _is_note(row) or len(row) != width
    return _is_note(row) and not _is_unsplit_job("".join(row), width)


def _is_unsplit_job(text: str, width: int) -> bool:
    """A row that is quoted as a whole, or has another separator, comes out as one cell."""
    splits = (cells for cells in map(text.split, _SEPARATORS) if not _is_sentence(cells))
    return any(len(cells) >= width and _has_values_of_a_job(cells) for cells in splits)


def _is_sentence(cells: list[str]) -> bool:
    """A space follows each mark, and it begins and ends with words."""
    has_words = all(re.match(r" ?[^\W\d]+ [^\W\d]", cell) for cell in (cells[0], cells[-1]))
    return has_words and all(cell.startswith(" ") for cell in cells[1:])


def _is_note(row: list[str]) -> bool:
    """One word, or only the dashes of a row of units. A lone number may be a job's need."""
    if row.count("") == len(row) - 1 and not "".join(row)[0].isdigit():
        return True
    return not "".join(row[1:]).strip("- ")
