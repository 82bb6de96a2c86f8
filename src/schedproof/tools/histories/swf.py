"""Reads the Standard Workload Format of the Parallel Workloads Archive."""

import re
from dataclasses import replace
from datetime import UTC, tzinfo
from itertools import pairwise
from typing import Any

import numpy as np

from schedproof.inputs import BadInput, nearest
from schedproof.tools.histories.doubts import About, Floats, Ints, Mask
from schedproof.tools.histories.history import History, State
from schedproof.tools.histories.logs import Log
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.requeues import doubting_what_follows
from schedproof.tools.histories.run_times import ROUNDING
from schedproof.tools.histories.timestamps import chosen_zone, zone_named

FIELDS = (
    *("job", "submit", "wait", "run-time", "processors", "cpu-time", "memory"),
    *("requested-processors", "requested-time", "requested-memory", "status", "user", "group"),
    *("executable", "queue", "partition", "preceding-job", "think-time"),
)
_USUAL = {
    "submit": "submit",
    "wait": "wait",
    "duration": "run-time",
    "need": "processors",
    "estimate": "requested-time",
    "tenant": "user",
    "name": "job",
    "partition": "partition",
}
_CHOOSABLE = ("need", "estimate", "tenant", "priority", "partition")
_SETTINGS = ("maxprocs", "unixstarttime", "preemption")
_COMPLETED, _CONTINUED, _LAST_PARTS, _CANCELLED = 1, 2, (3, 4), 5


def is_swf(log: Log) -> bool:
    if re.search(r"\.swf(\.gz|\.bz2|\.xz)?$", log.path.name.lower()):
        return True
    first = re.search(r"^[ \t]*[^;#\s].*", log.head, re.MULTILINE)
    cells = first[0].split() if first else []
    numbers = sum(bool(re.fullmatch(r"-?[\d.]+", cell)) for cell in cells)
    return numbers > len(FIELDS) // 2 and '"' not in "".join(cells)


def read_swf(log: Log, reading: ReadOptions) -> History:
    columns = _columns(reading)
    wanted = {*columns.values(), "processors", "requested-processors", "status", "queue"}
    header, lines, values = _parse(log, wanted)
    if "partition" not in dict(reading.columns):
        columns["partition"] = _divider(values)
    columns = {
        field: name
        for field, name in columns.items()
        if field in ("submit", "need", "duration") or not np.isnan(values[name]).all()
    }
    origin = _whole(header, "unixstarttime")
    submit, wait, duration = values["submit"] + (origin or 0), values["wait"], values["run-time"]
    need, asked, status = values[columns["need"]], values["requested-processors"], values["status"]
    unallocated = ~(need > 0) & (asked > 0)
    # The wait of a job that was cancelled in the queue lasts until it was cancelled.
    never = (status == _CANCELLED) & ~(duration > 0)
    never |= np.isnan(duration) & ~(need > 0)
    given: dict[str, Any] = {}
    for field in columns.keys() & {"tenant", "partition"}:
        labels, codes = np.unique(values[columns[field]], return_inverse=True)
        given[field] = codes.astype(np.int32)
        given[f"{field}s"] = tuple("(none)" if np.isnan(n) else f"{n:.0f}" for n in labels)
    if "estimate" in columns:
        estimate = values[columns["estimate"]]
        given["estimate"] = np.where(estimate > 0, estimate, np.nan)
    if "priority" in columns:
        given["priority"] = _ranked(values[columns["priority"]], reading)
    numbers = np.nan_to_num(values["job"], nan=-1).astype(np.int64)
    history = History.of(
        lines,
        path=log.path,
        format="swf",
        rows=len(lines),
        columns=columns,
        read_as={"need": "as GPUs"},
        name=numbers.astype(f"S{max(len(str(numbers.max())), 2)}"),
        submit=submit,
        start=np.where(never, np.nan, submit + wait),
        end=submit + wait + np.where(never, 0, duration),
        duration=np.where(never, np.nan, duration),
        state=np.where(never, State.STOPPED, State.FINISHED).astype(np.int8),
        share=np.where(need > 0, need, np.where(unallocated, asked, np.nan)),
        gpus=_whole(header, "maxprocs") or _whole(header, "maxnodes"),
        zone=None if origin is None else chosen_zone(reading) or _zone(header),
        **given,
    )
    what = "has no allocated processors, so its request serves"
    history = history.noting(unallocated & ~never, "need-requested", what)
    history = history.doubting(
        never & np.isnan(duration) & ((status == _COMPLETED) | (values["processors"] > 0)),
        "start-unsure",
        "has no run time, but may have run, as its status or its allocated processors suggest",
        About.WAIT | About.GPUS,
        start=np.fmax(submit, submit + wait),
        end=np.inf,
    )
    history, surplus = _with_parts_placed(history, numbers, status, wait)
    if "priority" in columns:
        unranked, what = np.isnan(values[columns["priority"]]), "has no priority, and gets 0"
        history = history.doubting(unranked, "no-priority", what, About.PRIORITY, priority=np.nan)
    if header.get("preemption", "").lower().startswith("ts"):
        what = "may have shared its processors, since the header says that time was sliced"
        history = history.doubting(~never, "time-sliced", what, About.GPUS, end=np.inf)
    why = "repeats what other lines say of a preempted job"
    return history.without(surplus, "partial-run", why)


def _divider(values: dict[str, Floats]) -> str:
    """Many logs have queues and no partitions."""
    known = values["partition"][~np.isnan(values["partition"])]
    has_queues = not np.isnan(values["queue"]).all()
    return "queue" if has_queues and len(np.unique(known)) < 2 else "partition"


def _with_parts_placed(
    history: History, numbers: Ints, status: Floats, wait: Floats
) -> tuple[History, Mask]:
    """A preempted job has a line for each run, and under `Preemption: Double` one for the whole.

    Only the first run has a time of submission. The wait of each other is since the run before.
    The mask is of the lines that repeat others.
    """
    is_part = np.isin(status, (_CONTINUED, *_LAST_PARTS))
    surplus, vague, is_cut = np.zeros((3, len(history)), np.bool_)
    if not is_part.any():
        return history, surplus
    jobs: dict[int, list[int]] = {}
    for row in np.flatnonzero(np.isin(numbers, numbers[is_part])).tolist():
        jobs.setdefault(int(numbers[row]), []).append(row)
    job, submit, start, end = (
        getattr(history, n).copy() for n in ("job", "submit", "start", "end")
    )
    for rows in jobs.values():
        parts, wholes = ([r for r in rows if is_part[r] == side] for side in (True, False))
        # Some logs give the last run the status of the whole job.
        if wholes and status[parts[-1]] == _CONTINUED and np.isnan(submit[wholes[-1]]):
            parts.append(wholes.pop())
        lacking = history.duration[wholes].sum() - history.duration[parts].sum()
        if wholes and not lacking <= ROUNDING * len(parts):
            surplus[parts], vague[wholes] = True, True
            continue
        surplus[wholes], job[parts] = True, job[parts[0]]
        is_cut[parts[-1]] = status[parts[-1]] == _CONTINUED and not wholes
        submit[parts[0]] = np.fmin.reduce(submit[[parts[0], *wholes]])
        start[parts[0]] = submit[parts[0]] + wait[parts[0]]
        end[parts[0]] = start[parts[0]] + history.duration[parts[0]]
        for last, row in pairwise(parts):
            if not start[row] >= end[last]:
                start[row] = end[last] + wait[row]
            submit[row], end[row] = end[last], start[row] + history.duration[row]
    history = replace(history.joining(job), submit=submit, start=start, end=end)
    history = history.noting(job != history.line, "requeued", "a later run of a preempted job")
    history = doubting_what_follows(history, is_cut, np.inf)
    what = "was preempted, and the lines for its runs do not add up to it"
    return history.doubting(
        vague, "runs-missing", what, About.ALL, until=np.inf, end=np.inf
    ), surplus


def _parse(log: Log, wanted: set[str]) -> tuple[dict[str, str], Ints, dict[str, Floats]]:
    """The header, each job's line, and the wanted fields, with NaN for what is unknown."""
    header: dict[str, str] = {}
    lines: list[Ints] = []
    blocks: dict[str, list[Floats]] = {name: [] for name in wanted}
    before = 0
    for piece in log.pieces():
        texts = piece.split("\n")
        if ";" in piece or "#" in piece:
            for key, value in re.findall(r"^[ \t]*[;#]([^:\n]*):(.*)", piece, re.MULTILINE):
                name, said = key.strip().lower(), value.strip()
                if header.setdefault(name, said) != said and name in _SETTINGS:
                    message = f"the header gives {key.strip()} two values. Give one log at a time."
                    line = before + piece.count("\n", 0, piece.index(f"{key}:{value}")) + 1
                    raise BadInput(log.path, message, line)
            texts = re.sub("[;#].*", "", piece).split("\n")
        jobs = {line: text for line, text in enumerate(texts, before + 1) if text.strip()}
        before += len(texts) - 1
        if jobs:
            rows = _numbers(log, jobs)
            lines.append(np.array(list(jobs), np.int32))
            for name, block in blocks.items():
                column = rows[:, FIELDS.index(name)]
                block.append(np.where(column < 0, np.nan, column))
    if not lines:
        raise BadInput(log.path, "there is no job in the file")
    return header, np.concatenate(lines), {n: np.concatenate(blocks.pop(n)) for n in wanted}


def _numbers(log: Log, jobs: dict[int, str]) -> Floats:
    try:
        rows = np.loadtxt(list(jobs.values()), usecols=range(len(FIELDS)), ndmin=2)
    except ValueError:
        if len(jobs) > 1:
            return np.concatenate([_numbers(log, {line: text}) for line, text in jobs.items()])
        ((line, text),) = jobs.items()
        cells = text.split()
        message = f"a job has {len(FIELDS)} fields in SWF, and this line has {len(cells)}"
        if len(cells) >= len(FIELDS):
            odd = (cell for cell in cells if not re.fullmatch(r"-?[0-9]+\.?[0-9]*", cell))
            message = f"'{next(odd, text)[:60]}' is not a number"
        raise BadInput(log.path, message, line) from None
    for line, text in jobs.items():
        if len(text.split()) >= 2 * len(FIELDS) - 1:
            raise BadInput(log.path, "this line has the fields of two jobs. Part them.", line)
    wild = ~(np.abs(rows) < 1e15).all(axis=1) | (rows[:, 1:4] > 1e10).any(axis=1)
    if wild.any():
        raise BadInput(log.path, "a number on this line is out of range", list(jobs)[wild.argmax()])
    return rows


def _columns(reading: ReadOptions) -> dict[str, str]:
    if reading.time_unit not in (None, "s"):
        raise BadInput(None, "--time-unit does not apply to SWF, whose times are seconds")
    for field, name in reading.columns:
        if field not in _CHOOSABLE or (field == "need" and not name):
            raise BadInput(None, f"--columns: in SWF only {', '.join(_CHOOSABLE)} can be chosen")
        if name and name not in FIELDS:
            raise BadInput(None, f"--columns: SWF has no '{name}'. {nearest(name, FIELDS)}")
    return {field: name for field, name in (_USUAL | dict(reading.columns)).items() if name}


def _ranked(priority: Floats, reading: ReadOptions) -> Ints:
    values = np.nan_to_num(priority).astype(np.int64)
    if not reading.priority_order:
        return values
    ranks = {text: rank for rank, text in enumerate(reading.priority_order)}
    for value in np.unique(values).tolist():
        if str(value) not in ranks:
            raise BadInput(None, f"--priority-order does not list the priority {value}")
    return np.array([ranks[str(value)] for value in values.tolist()], np.int64)


def _whole(header: dict[str, str], key: str) -> int | None:
    found = re.match(r"\d{1,10}\b", header.get(key, ""))
    return int(found[0]) or None if found else None


def _zone(header: dict[str, str]) -> tzinfo:
    return zone_named(header.get("timezonestring") or "UTC") or UTC
