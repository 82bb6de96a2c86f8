"""Rows that share a job's id: copies of each other, or runs of one job."""

import re

import numpy as np
from numpy.typing import NDArray

from schedproof.tools.histories.doubts import About, Mask
from schedproof.tools.histories.history import History
from schedproof.tools.histories.read_options import ReadOptions

_SLURM_ID = re.compile(rb"\d+(\.0|[_+]\d+|_\[[^\]]*\]?)?")


def characters(names: NDArray[np.bytes_]) -> NDArray[np.uint8]:
    """A row for each name, filled up with zeros."""
    return np.ascontiguousarray(names).view(np.uint8).reshape(len(names), names.itemsize)


def namesakes(history: History) -> list[list[int]]:
    """The groups of rows that have one name in one cluster, each in the file's order."""
    hashes = np.zeros(len(history), np.uint64)
    for column in characters(history.name).T:
        hashes = hashes * np.uint64(1_000_003) + column
    ordered = np.sort(hashes)
    repeated = np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]) & (history.name != b"")
    groups: dict[tuple[bytes, int], list[int]] = {}
    keys = zip(history.name[repeated].tolist(), history.cluster[repeated].tolist(), strict=True)
    for row, key in zip(np.flatnonzero(repeated).tolist(), keys, strict=True):
        groups.setdefault(key, []).append(row)
    return [rows for rows in groups.values() if len(rows) > 1]


def has_slurm_ids(history: History) -> bool:
    """sacct's own headings. Under others, the tasks of an array may share their array's id."""
    return history.format == "sacct" and history.columns.get("name", "").lower() in (
        "jobid",
        "jobidraw",
    )


def is_one_slurm_job(history: History, rows: list[int]) -> bool:
    """Many jobs share a name, or an id that was cut short or that a spreadsheet has rounded."""
    is_id = history.format == "sacct" and history.has_ids
    return is_id and bool(_SLURM_ID.fullmatch(history.name[rows[0]]))


def with_copies_settled(history: History, reading: ReadOptions) -> History:
    """Exports that overlap list a job twice. But like jobs, too, may share an id and all times."""
    if reading.copies == "keep" or not (history.has_ids or reading.copies):
        return history
    groups = namesakes(history) if "name" in history.columns else [list(range(len(history)))]
    copies, is_shared = np.zeros(len(history), np.bool_), False
    for rows in groups:
        facts = (history.submit, history.start, history.end, history.share, history.tenant)
        first: dict[tuple[float, ...], int] = {}
        for row, *key in zip(rows, *(np.nan_to_num(f[rows], nan=-1) for f in facts), strict=True):
            copies[row] = first.setdefault(tuple(key), row) != row
        # Different jobs under one id, from one submission, are the tasks of an array.
        finished = [key for key in first if key[2] >= 0]
        is_shared |= len({key[0] for key in finished}) < len(finished)
    is_unique = has_slurm_ids(history) and all(is_one_slurm_job(history, rows) for rows in groups)
    if reading.copies == "drop" or is_unique:
        behind, differs = _behind(history, groups, copies) if is_unique else (copies, copies)
        if not reading.copies:
            what = (
                "has the id and the time of submission of a row that it contradicts, and may be"
                " from another cluster. Export Cluster too, or give --copies keep or drop"
            )
            history = history.doubting(differs, "copy-unsure", what, About.ALL)
            behind = behind & ~differs
        return history.without(behind, "copy", "repeats another row, with its id and its times")
    if is_shared:
        what = "repeats an earlier row, but counts, since other jobs have its id too"
        return history.noting(copies, "copy", what)
    what = (
        "repeats an earlier row, with its id and its times. --copies keep or drop says if it counts"
    )
    return history.doubting(copies, "copy", what, About.ALL)


def _behind(history: History, groups: list[list[int]], copies: Mask) -> tuple[Mask, Mask]:
    """An earlier export has a job as it is in a later one, or as still waiting or running.

    Gives those rows, and those of them that cannot be such a row for what they say.
    """
    behind, differs = copies.copy(), np.zeros(len(history), np.bool_)

    def progress(row: int) -> tuple[bool, float]:
        return not np.isnan(history.end[row]), float(np.nan_to_num(history.duration[row], nan=-1))

    for rows in groups:
        furthest: dict[float, int] = {}
        for row in sorted(rows, key=progress, reverse=True):
            best = furthest.setdefault(history.submit[row], row)
            behind[row] |= best != row and np.isnan(history.end[row])
            # A job that waits may yet get another partition, and more GPUs than it asked for.
            fixed = [history.tenant]
            if not np.isnan(history.start[row]):
                fixed += [history.start, history.partition, history.share]
            differs[row] = behind[row] and any(each[row] != each[best] for each in fixed)
    return behind, differs
