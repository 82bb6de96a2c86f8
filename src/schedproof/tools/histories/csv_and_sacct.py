"""Reads CSV and the output of `sacct --parsable2`, which differ only in their conventions."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from schedproof.inputs import BadInput, nearest
from schedproof.tools.histories import columns
from schedproof.tools.histories.cells import MISSING, ColumnCells
from schedproof.tools.histories.delimited_text import Table
from schedproof.tools.histories.durations import read_spans
from schedproof.tools.histories.history import Floats, History, Ints, Mask, RowCount
from schedproof.tools.histories.needs import read_needs
from schedproof.tools.histories.numbers import Numbers
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.tidying import numbered
from schedproof.tools.histories.timestamps import Instants

_INSTANTS = ("submit", "eligible", "start", "end")
_SPANS = ("wait", "duration", "estimate")
_STEP = re.compile(r"\d+([_+]\d+)?\.(batch|extern|interactive|\d+(\+\d+)?)")
_WAITING_TASKS = re.compile(r"\d+_\[.*")
_WAITING = ("pending", "pd", "queued", "waiting")
_RUNNING = ("running", "r", "suspended")


def read_table(path: Path, text: str, reading: ReadOptions) -> History:
    table = Table.of(path, text, reading)
    cells, counts = _cells(table, reading)
    lines = cells["submit"].lines
    numeric = [cells[field] for field in cells if field not in ("name", "tenant", "state")]
    numbers = Numbers.learn(numeric, table.separator, reading.decimal)
    instants = Instants([cells[field] for field in _INSTANTS if field in cells], numbers, reading)
    times = {field: np.full(len(lines), np.nan) for field in (*_INSTANTS, *_SPANS)} | instants.times
    for field in _SPANS:
        if field in cells:
            spans = read_spans(cells[field], numbers, reading.time_unit, table.from_slurm)
            times[field] = np.where(spans < 0, np.nan, spans)
    if "start" not in cells:
        times["start"] = times["submit"] + times["wait"]
    _check_units(cells, times)
    names = cells["name"].texts if "name" in cells else [""] * len(lines)
    tenant, tenants = numbered(cells["tenant"].texts if "tenant" in cells else [""] * len(lines))
    priority, unranked = _priorities(cells.get("priority"), len(lines), numbers, reading)
    history = History(
        path=path,
        format="sacct" if table.from_slurm else "csv",
        rows=len(lines) + sum(count.rows for count in counts if count.left_out),
        columns={field: column.heading for field, column in cells.items()},
        line=np.array(lines, np.int64),
        name=np.array([n or f"line {at}" for n, at in zip(names, lines, strict=True)], object),
        submit=times["submit"],
        start=times["start"],
        end=times["end"],
        duration=times["duration"],
        estimate=times["estimate"],
        share=_shares(cells, numbers),
        priority=priority,
        tenant=tenant,
        tenants=tenants,
        counts=tuple(counts),
        zone=instants.zone,
    )
    history = history.noting(unranked, "no-priority", "has no priority, and gets 0")
    if table.from_slurm:
        arrays = np.array([bool(_WAITING_TASKS.fullmatch(name)) for name in names], np.bool_)
        what = "stands for the unstarted tasks of an array, and counts as one job"
        history = history.noting(arrays, "array", what)
    if instants.repeated:
        twice = [_among(cells[field].texts, instants.repeated) for field in instants.times]
        what = "has a time in the hour that came twice, taken as the first"
        history = history.noting(np.any(twice, axis=0), "repeated-hour", what)
    return _with_states(history, cells, times["eligible"])


def _cells(table: Table, reading: ReadOptions) -> tuple[dict[str, ColumnCells], list[RowCount]]:
    path, headings = table.path, table.headings
    chosen = columns.choose(path, headings, table.header_line, reading)
    wanted = {column.index for found in chosen.values() for column in found}
    # A job that never started was allocated nothing, but it asked for something.
    asked = [at for at, name in enumerate(headings) if columns.plain(name) in columns.REQUESTED]
    texts, lines, counts = table.split(wanted.union(asked))
    for field, (first, *others) in chosen.items():
        for other in others:
            if texts[other.index] != texts[first.index]:
                one, two = headings[first.index], headings[other.index]
                advice = (
                    "Rename one." if one == two else f"Choose, as in --columns '{field}={one}'."
                )
                message = f"both '{one}' and '{two}' could hold a job's {field}. {advice}"
                raise BadInput(path, message, table.header_line)
    need = chosen["need"][0].index
    if asked and columns.plain(headings[need]) in ("alloctres", "tresalloc", "allocgres"):
        texts[need] = [a or b for a, b in zip(texts[need], texts[asked[0]], strict=True)]
    if "name" in chosen and columns.plain(headings[chosen["name"][0].index]).startswith("jobid"):
        names = texts[chosen["name"][0].index]
        known = set(names)
        # Outside Slurm's own output, 12.0 is a step only beside a job 12.
        steps = [
            bool(_STEP.fullmatch(name)) and (table.from_slurm or name.partition(".")[0] in known)
            for name in names
        ]
        if any(steps):
            what = "a step of a job, not a job"
            counts.append(RowCount("job-step", sum(steps), True, what, lines[steps.index(True)]))
            jobs = [at for at, step in enumerate(steps) if not step]
            texts = {index: [column[at] for at in jobs] for index, column in texts.items()}
            lines = [lines[at] for at in jobs]
    if not lines:
        raise BadInput(path, "there is no job below the header", table.header_line)
    cells = {
        field: ColumnCells(
            path, field, headings[first.index], texts[first.index], lines, first.unit
        )
        for field, (first, *_) in chosen.items()
    }
    return cells, counts


def _check_units(cells: dict[str, ColumnCells], times: dict[str, Floats]) -> None:
    """A duration that is seldom near the time from start to end is in some other unit."""
    between, duration = times["end"] - times["start"], times["duration"]
    both = np.flatnonzero((between > 0) & (duration > 0))
    off = both[np.abs(np.log10(between[both]) - np.log10(duration[both])) > 1]
    if len(off) * 2 > len(both):
        column, at = cells["duration"], off[0]
        raise column.wrong(
            column.texts[at],
            f"was read as {duration[at]:g} s, but the job's start and end are {between[at]:g} s"
            f" apart, and most rows disagree so. Name its unit, as in"
            f" --columns 'duration={column.heading}:min'.",
        )


def _shares(cells: dict[str, ColumnCells], numbers: Numbers) -> Floats:
    shares = read_needs(cells["need"], numbers)
    if "milli" in cells:
        milli = cells["milli"].convert(numbers.require)
        shares = np.where(milli > 0, shares * milli / 1000, shares)
    return shares


def _priorities(
    cells: ColumnCells | None, rows: int, numbers: Numbers, reading: ReadOptions
) -> tuple[Ints, Mask]:
    order = reading.priority_order
    if cells is None:
        if order:
            message = "--priority-order needs a column of priorities: --columns priority=COLUMN"
            raise BadInput(None, message)
        return np.zeros(rows, np.int64), np.zeros(rows, np.bool_)

    def parse(text: str) -> float:
        if order:
            if text not in order:
                raise ValueError(f"is not in --priority-order. {nearest(text, order)}")
            return order.index(text)
        number = numbers.read(text)
        if number is None or number % 1:
            raise ValueError(
                "is not a whole number. List the priorities from the least urgent with"
                " --priority-order A,B,C, or do without them with --columns priority="
            )
        return number

    values = cells.convert(parse)
    return np.nan_to_num(values).astype(np.int64), np.isnan(values)


def _with_states(history: History, cells: dict[str, ColumnCells], eligible: Floats) -> History:
    """Settles who ran, who is still there, and since when a job could have started."""
    states = [text.lower() for text in cells["state"].texts] if "state" in cells else []
    waiting = _among(states, _WAITING) if states else np.zeros(len(history), np.bool_)
    running = _among(states, _RUNNING) if states else np.zeros(len(history), np.bool_)
    start, end, duration = history.start, history.end, history.duration
    if history.format == "sacct" and states:
        # Slurm gives a job that is cancelled in the queue a start, equal to its end.
        cancelled = np.array([state.startswith("cancelled") for state in states])
        start = np.where(cancelled & (start == end), np.nan, start)
        # What it gives a pending job are forecasts.
        end = np.where(waiting, np.nan, end)
        duration = np.where((waiting | cancelled) & (duration == 0), np.nan, duration)
    start = np.where(waiting & (history.format == "sacct"), np.nan, start)
    if cells.keys() & {"start", "wait"}:
        never = np.isnan(start) & ~(duration > 0)
        duration = np.where(never, np.nan, np.where(np.isnan(duration), end - start, duration))
    if history.format != "sacct" or "end" not in cells:
        end = np.where(np.isnan(end) & ~running, start + duration, end)
    history = replace(history, start=start, end=end, duration=duration)
    what = "is recorded as still running, so its duration may be cut short"
    history = history.noting(running & ~np.isnan(duration), "still-running", what)
    what = "has a start and no end, and is taken to run until the log ends"
    history = history.noting(~np.isnan(start) & np.isnan(duration), "no-end", what)
    if "eligible" not in cells:
        return history
    held = eligible > history.submit
    what = "was held at first, and arrives when it became eligible"
    history = replace(history, submit=np.where(held, np.fmin(eligible, start), history.submit))
    blank = np.array([text.lower() in MISSING for text in cells["eligible"].texts])
    why = "was held throughout, so it never waited for GPUs"
    return history.noting(held, "held", what).without(
        blank & np.isnan(start), "never-eligible", why
    )


def _among(texts: list[str], values: set[str] | tuple[str, ...]) -> Mask:
    return np.array([text in values for text in texts], np.bool_)
