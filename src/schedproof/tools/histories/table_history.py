"""Reads the columns of a table into the fields of a history."""

import re
from dataclasses import replace
from math import log10
from typing import Any

import numpy as np

from schedproof.inputs import BadInput, nearest
from schedproof.tools.histories import columns
from schedproof.tools.histories.cells import ColumnCells
from schedproof.tools.histories.choosing import INCIDENTAL, Cells, chosen_cells
from schedproof.tools.histories.doubts import About, Floats, Mask
from schedproof.tools.histories.durations import UNIT_NAMES, UNITS, read_spans
from schedproof.tools.histories.history import History
from schedproof.tools.histories.needs import NeedReader, Needs, is_allocation
from schedproof.tools.histories.numbers import Numbers
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.run_times import (
    ROUNDING,
    may_not_have_started,
    reconciled,
    settled,
    state_of,
    with_fillers_doubted,
    with_waits,
    with_whole_days_doubted,
)
from schedproof.tools.histories.slurm import steps, without_steps
from schedproof.tools.histories.table import Table
from schedproof.tools.histories.timestamps import Instants
from schedproof.tools.histories.witnesses import question_needs, spans_elsewhere, times_elsewhere

_INSTANTS = ("submit", "eligible", "start", "end")
_SPANS = ("wait", "duration", "estimate")
_LABELS = ("name", "tenant", "partition", "state")
_LARGEST_PRIORITY = 2**53


def read_table(table: Table, reading: ReadOptions) -> History:
    chosen = chosen_cells(table, reading)
    cells, need_columns, contents = chosen.cells, chosen.needs, chosen.contents
    lines, is_slurm = cells["need"].lines, table.from_slurm
    numeric = (cells[field] for field in cells if field not in (*_LABELS, *INCIDENTAL))
    decimal = reading.decimal if table.separator else "point"
    numbers = Numbers.learn(numeric, table.separator or ",", decimal)
    needs = NeedReader(cells, chosen.rivals, numbers, reading).read(need_columns)
    if not (reading.gpu_tres or "need" in dict(reading.columns)):
        question_needs(needs, chosen, numbers)
    elsewhere = list(times_elsewhere(chosen))
    allocated = ~cells["need"].missing() if is_slurm and is_allocation(cells["need"]) else None
    labels = _labels(cells, chosen.rivals)
    idle = {"nodes", "workers"}.difference(needs.used)
    if len(labels.get("clusters", ())) < 2 or "name" not in cells:
        idle.add("cluster")
    named = {field: column.heading for field, column in cells.items() if field not in idle}
    used = {"", *named.values(), *(c.heading for c in need_columns if is_allocation(cells["need"]))}
    in_days = {f for f in cells.keys() & {"submit", "start", "end"} if _lacks_hours(cells[f])}
    values, repeated = _times(cells, numbers, reading, is_slurm)
    wait = values.pop("wait", None)
    priority = _priorities(cells.get("priority"), numbers, reading)
    if priority is not None:
        values["priority"] = np.nan_to_num(priority).astype(np.int64)
    if (needs.most > needs.share).any():
        values["most"] = needs.most
    if needs.read_as:
        values["read_as"]["need"] = needs.read_as
    history = History.of(
        lines,
        path=table.path,
        format="sacct" if is_slurm else table.format,
        rows=len(lines) + sum(count.rows for count in contents.counts),
        columns=named,
        unused=tuple(heading for heading in table.headings if heading not in used),
        counts=tuple(contents.counts),
        share=needs.share,
        **values,
        **labels,
    )
    del values, labels
    jobs, recorded = ~steps(history), history
    if wait is not None:
        history = with_waits(history, wait)
    if "duration" in cells:
        history = reconciled(history, cells["duration"], jobs, "duration" in dict(reading.columns))
    history = _with_needs_doubted(settled(history, allocated), needs, jobs)
    history = with_fillers_doubted(history, recorded, jobs)
    is_endless = np.isnan(recorded.end)
    del recorded
    if in_days:
        history = with_whole_days_doubted(history, jobs, in_days)
    if wait is not None:
        history = _with_longer_waits_doubted(history, jobs, named["wait"], wait)
    for heading, span in spans_elsewhere(chosen, "wait", numbers, reading):
        history = _with_longer_waits_doubted(history, jobs, heading, span)
    for heading, span in spans_elsewhere(chosen, "paused", numbers, reading):
        history = _with_pauses_doubted(history, jobs & is_endless, heading, span)
    for rows, what in elsewhere:
        earliest = np.nan_to_num(np.fmax(history.start, history.submit), nan=-np.inf)
        history = history.doubting(rows & jobs, "time-elsewhere", what, About.ALL, start=earliest)
    is_short = np.isin(lines, contents.short)
    # A need of 0 would end every doubt of its row, so it must itself be certain.
    is_open = (needs.most > 0) | (is_short.any() and is_short & cells["need"].missing())
    # A job that never started got no GPU, whatever it asked for.
    is_open |= ~needs.is_asked & may_not_have_started(history, allocated)
    history = replace(history, share=np.where(is_open & (needs.share == 0), np.nan, needs.share))
    if priority is not None:
        unranked, what = np.isnan(priority) & jobs, "has no priority, and gets 0"
        history = history.doubting(unranked, "no-priority", what, About.PRIORITY, priority=np.nan)
    if repeated is not None:
        history = history.doubting(
            repeated & jobs,
            "repeated-hour",
            "has a time in the hour that came twice, taken as the first",
            About.ALL,
            until=np.nan_to_num(np.fmin(history.start, history.end), nan=np.inf) + 3600,
            end=np.nan_to_num(history.end, nan=np.inf) + 3600,
        )
    if contents.short:
        history = history.doubting(
            is_short,
            "short-row",
            "has fewer cells than the header; the last are taken as empty",
            About.ALL,
            start=np.nan_to_num(np.fmax(history.start, history.submit)),
        )
    return without_steps(history, ~jobs)


def _with_longer_waits_doubted(history: History, jobs: Mask, heading: str, wait: Floats) -> History:
    """A job that still waits has waited at least until the last time in the log."""
    times = (history.submit, history.start, history.end)
    last = max(np.fmax.reduce(each, initial=history.horizon) for each in times)
    left = np.where(np.isnan(history.left_queue), last, history.left_queue)
    return history.doubting(
        jobs & (wait > left - history.submit + ROUNDING),
        "wait-conflict",
        f"'{heading}' is longer than the time from submission to start, which is used."
        " --columns wait= does without",
        About.WAIT,
        is_extra=True,
        arrival=left - wait,
        start=np.inf,
        until=history.submit,
    )


def _with_pauses_doubted(history: History, jobs: Mask, heading: str, pause: Floats) -> History:
    """These `jobs` have an end only from their duration, which may leave out a pause."""
    return history.doubting(
        jobs & (pause > 0) & (history.end >= history.start),
        "end-unsure",
        f"may have ended later than its duration says, by the time in '{heading}'. Export its end",
        About.GPUS,
        is_extra=True,
        start=history.end,
        end=history.end + pause,
    )


def _with_needs_doubted(history: History, needs: Needs, jobs: Mask) -> History:
    about = About.GPUS | About.NEED
    if (vague := jobs & (needs.most > needs.share)).any():
        history = history.doubting(
            vague,
            "need-unsure",
            needs.doubt,
            About.GPUS,
            is_extra=True,
            share=needs.most - needs.share,
        )
        # What it certainly held counts above. Whether it would have fitted is open.
        rank = replace(history.doubts[-1], about=About.NEED, is_extra=False)
        history = replace(history, doubts=(*history.doubts, rank))
    what = (
        "holds parts of a GPU, and counts as at most one GPU on each node. --shards-per-gpu gives"
        " their size"
    )
    return history.doubting(needs.parts & jobs, "shards", what, about)


def _times(
    cells: Cells, numbers: Numbers, reading: ReadOptions, is_slurm: bool
) -> tuple[dict[str, Any], Mask | None]:
    """Takes the columns of instants out of `cells`, since their text is most of the memory."""
    spans = [cells[field] for field in _SPANS if field in cells]
    is_bare = {c.field: numbers.quick([next(c.present(), "-")]) is not None for c in spans}
    alone = all(each.unit or not is_bare[each.field] for each in spans)
    # An end comes from its own column, or else from a start and a duration.
    deciding = (
        ("start", "end") if {"start", "end"} <= cells.keys() else cells.keys() & set(columns.TIMED)
    )
    is_fine = any(_is_fine(cells[field], reading) for field in deciding)
    instants = Instants([cells.pop(f) for f in _INSTANTS if f in cells], numbers, reading, alone)
    times, read_as, repeated, zone = (
        instants.times,
        instants.read_as,
        instants.repeated(),
        instants.zone,
    )
    del instants
    is_blurred = is_fine and zone is not None
    for each in spans:
        unit = each.unit or reading.time_unit
        times[each.field] = read_spans(each, numbers, unit or "s", is_slurm)
        if is_bare[each.field] and not unit and _counts_minutes(each, times, is_slurm):
            unit, times[each.field] = "min", times[each.field] * 60
        if is_bare[each.field]:
            read_as[each.field] = UNIT_NAMES[UNITS[unit or "s"]]
    return {**times, "read_as": read_as, "zone": zone, "is_blurred": is_blurred}, repeated


def _lacks_hours(cells: ColumnCells) -> bool:
    """Whether it holds dates, and none has a time of day."""
    is_dated = re.search(r"\d[-/].+[-/]\d|\.\d\d?\.|[a-zA-Z]{3}", next(cells.present(), ""))
    return bool(is_dated) and not any(cells.present(r":|\d[Tt]\d|\d{9}"))


def _is_fine(cells: ColumnCells, reading: ReadOptions) -> bool:
    """Whether some time has digits below a microsecond."""
    places = min(round(log10(UNITS[cells.unit or reading.time_unit or "s"])), 0) + 6
    digits = rf"[.,]\d{{{places}}}0*[1-9]" if places >= 0 else r"\d(?<!000)\b"
    return any(re.search(digits, text) for text in cells.present(digits))


def _counts_minutes(limits: ColumnCells, times: dict[str, Floats], is_slurm: bool) -> bool:
    """Slurm keeps its time limits in minutes, and so do many logs that were made from its data."""
    if limits.field != "estimate" or columns.plain(limits.heading) != "timelimit":
        return False
    if any(limits.present(":")):
        return False
    if is_slurm and limits.heading.lower() == "timelimit":
        return True
    took = times["duration"] if "duration" in times else times["end"] - times.get("start", np.nan)
    over = (took / np.where(times["estimate"] > 0, times["estimate"], np.nan))[took > 0]
    return len(over) >= 20 and (over > 1.5).mean() > 0.1 and (over > 90).mean() < 0.01


def _labels(cells: Cells, rivals: list[ColumnCells]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if "name" in cells:
        values["name"] = cells["name"].encoded()
    for field in ("tenant", "partition", "cluster"):
        if field in cells:
            values[field], values[f"{field}s"] = cells[field].numbered()
    if "state" in cells:
        codes, texts = cells["state"].numbered()
        values["state"] = np.array([state_of(text) for text in texts], np.int8)[codes]
    if "restarts" in cells:
        counts = (c for c in (cells["restarts"], *rivals) if c.field == "restarts")
        values["restarts"] = np.fmax.reduce([_restarts_in(each) for each in counts])
    return values


def _restarts_in(cells: ColumnCells) -> Floats:
    """A count of attempts includes the first, unless it numbers them from 0."""
    counts, name = cells.convert(_restarts), columns.plain(cells.heading)
    if re.search("re(start|tr|queue)|preempt", name):
        return counts
    is_from_zero = re.fullmatch("(attempt|try)(num|number)?", name) and (counts == 0).any()
    return counts if is_from_zero else np.maximum(counts - 1, 0)


def _restarts(text: str) -> float:
    """kubectl writes `2 (5m ago)`. Text that gives no number stands for at least one."""
    return float(count[0]) if (count := re.match(r"\d+", text)) else 1


def _priorities(cells: ColumnCells | None, numbers: Numbers, reading: ReadOptions) -> Floats | None:
    order = reading.priority_order
    if cells is None:
        if order:
            message = "--priority-order needs a column of priorities: --columns priority=COLUMN"
            raise BadInput(None, message)
        return None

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
        if abs(number) >= _LARGEST_PRIORITY:
            raise ValueError("is too large to be told from its neighbours")
        return number

    def quick(texts: list[str]) -> Floats | None:
        found = None if order else numbers.quick(texts)
        is_whole = found is not None and ((found % 1 == 0) & (abs(found) < _LARGEST_PRIORITY)).all()
        return found if is_whole else None

    return cells.convert(parse, quick)
