"""Reads the Standard Workload Format of the Parallel Workloads Archive."""

import re
from datetime import UTC, tzinfo
from pathlib import Path

import numpy as np

from schedproof.inputs import BadInput, nearest
from schedproof.tools.histories.history import Floats, History, Ints
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.tidying import numbered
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
}
_CHOOSABLE = ("need", "estimate", "tenant", "priority")
_PARTIAL_RUNS = (2, 3, 4)
_CANCELLED = 5


def is_swf(path: Path, text: str) -> bool:
    if path.name.lower().removesuffix(".gz").endswith(".swf"):
        return True
    first = re.search(r"^[ \t]*[^;#\s].*", text, re.MULTILINE)
    cells = first[0].split() if first else []
    numbers = sum(bool(re.fullmatch(r"-?[\d.]+", cell)) for cell in cells)
    return numbers > len(FIELDS) // 2


def read_swf(path: Path, text: str, reading: ReadOptions) -> History:
    header, lines, rows = _parse(path, text)
    columns = _columns(reading)

    def column(name: str | None) -> Floats:
        values = rows[:, FIELDS.index(name)] if name else np.full(len(rows), np.nan)
        return np.where(values < 0, np.nan, values)

    origin = _whole(header, "unixstarttime")
    submit, wait, duration = column("submit") + (origin or 0), column("wait"), column("run-time")
    need, status = column(columns["need"]), column("status")
    unallocated = ~(need > 0) & (column("requested-processors") > 0)
    # The wait of a job that was cancelled in the queue lasts until it was cancelled.
    never = np.isnan(duration) | ((status == _CANCELLED) & (duration == 0))
    estimate = column(columns.get("estimate"))
    owners = column(columns.get("tenant")).tolist()
    tenant, tenants = numbered(["" if np.isnan(owner) else f"{owner:.0f}" for owner in owners])
    priority = column(columns.get("priority"))
    history = History(
        path=path,
        format="swf",
        rows=len(rows),
        columns={
            field: name
            for field, name in columns.items()
            if field in ("submit", "need", "duration") or not np.isnan(column(name)).all()
        },
        line=np.array(lines, np.int64),
        name=np.array([f"{job:.0f}" for job in rows[:, 0].tolist()], object),
        submit=submit,
        start=np.where(never, np.nan, submit + wait),
        end=submit + wait + np.nan_to_num(duration),
        duration=np.where(never, np.nan, duration),
        estimate=np.where(estimate > 0, estimate, np.nan),
        share=np.where(unallocated, column("requested-processors"), need),
        priority=_ranked(priority, reading),
        tenant=tenant,
        tenants=tenants,
        gpus=_whole(header, "maxprocs") or _whole(header, "maxnodes"),
        zone=None if origin is None else chosen_zone(reading) or _zone(header),
    )
    what = "has no allocated processors, so its request serves"
    history = history.noting(unallocated & ~never, "need-requested", what)
    why = "a part of a job that has a line of its own"
    return history.without(np.isin(status, _PARTIAL_RUNS), "partial-run", why)


def _parse(path: Path, text: str) -> tuple[dict[str, str], list[int], Floats]:
    header: dict[str, str] = {}
    lines: list[int] = []
    rows = np.empty((text.count("\n") + 1 if len(text) < 1 << 16 else len(text) // 35, len(FIELDS)))
    for number, line in enumerate(text.split("\n"), 1):
        data, _, comment = line.replace("#", ";").partition(";")
        cells = data.split()
        if not cells:
            key, _, value = comment.partition(":")
            header.setdefault(key.strip().lower(), value.strip())
            continue
        if len(cells) < len(FIELDS):
            message = f"a job has {len(FIELDS)} fields in SWF, and this line has {len(cells)}"
            raise BadInput(path, message, number)
        try:
            rows[len(lines)] = cells[: len(FIELDS)]
        except ValueError as error:
            value = str(error).partition(": ")[2][:60]
            raise BadInput(path, f"{value} is not a number", number) from None
        lines.append(number)
    rows = rows[: len(lines)]
    if not lines:
        raise BadInput(path, "there is no job in the file")
    wild = ~(np.abs(rows) < 1e15).all(axis=1) | (rows[:, 1:4] > 1e10).any(axis=1)
    if wild.any():
        raise BadInput(path, "a number on this line is out of range", lines[wild.argmax()])
    return header, lines, rows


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
