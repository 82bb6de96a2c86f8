"""What Slurm's records mean: steps, requeued jobs, arrays and heterogeneous jobs."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from schedproof.tools.histories.columns import plain
from schedproof.tools.histories.doubts import About, Floats, Ints, Mask
from schedproof.tools.histories.history import History, State
from schedproof.tools.histories.identities import characters, has_slurm_ids, namesakes

_STEP = re.compile(rb"\d+([_+]\d+)?\.(batch|extern|interactive|\d+(\+\d+)?)")
_WAITING_TASKS = re.compile(rb"\d+_\[([^%\]]*).*")
_PART = re.compile(rb"(\d+)\+(\d+)")
_EPILOG = 600
"""Seconds after the end of a run within which its job is back in the queue."""
_OUT_OF_TURN = 5
"""Seconds by which a job must be submitted after one with a higher id, to have been requeued."""


def steps(history: History) -> Mask:
    found = np.zeros(len(history), np.bool_)
    if plain(history.columns.get("name", "")).startswith("jobid"):
        rows = _having(history, ".")
        names = history.name[rows].tolist()
        found[rows] = [bool(_STEP.fullmatch(name)) for name in names]
        if len(rows) and (found.all() or not has_slurm_ids(history)):
            # A spreadsheet may have written the id 12 as 12.0. Then it has no job 12 beside it.
            found[rows] &= np.isin([name.partition(b".")[0] for name in names], history.name)
    return found


def with_runs_joined(history: History) -> History:
    """`sacct --duplicates` has a record for each run of a job that was requeued or resized."""
    job, queued = history.line.copy(), np.ones(len(history), np.bool_)
    came = np.where(np.isnan(history.submit), np.fmin(history.start, history.end), history.submit)
    for rows in namesakes(history):
        for last, row in pairwise(sorted(rows, key=came.__getitem__)):
            # Ids are used again when their counter wraps.
            gap, state = came[row] - history.end[last], history.state[last]
            goes_on = gap <= _EPILOG or state in (State.INTERRUPTED, State.RESIZED)
            if goes_on and not gap < -_EPILOG and came[row] > came[last]:
                job[row], queued[row] = job[last], state != State.RESIZED
    later = job != history.line
    if later.any():
        history = replace(history.joining(job), queued=queued)
        return history.noting(
            later, "requeued", "a later run of a job that was requeued or resized"
        )
    return history.doubting(
        _requeued(history),
        "earlier-runs",
        "seems to have been requeued, and its earlier waits and runs are missing. Export with"
        " sacct --duplicates",
        About.ALL,
        is_extra=True,
        arrival=-np.inf,
        start=-np.inf,
        until=history.submit,
        end=history.submit,
    )


def _requeued(history: History) -> Mask:
    """Slurm gives ids in order of submission. Requeueing resets that time, and holds the job."""
    if "restarts" in history.columns:
        return history.restarts > 0
    if history.columns.get("name", "").lower() != "jobid":
        return np.zeros(len(history), np.bool_)
    ids = _leading_numbers(history)
    # The tasks of an array share an id and a time of submission.
    order = np.lexsort((-history.submit, ids))
    if len(gaps := np.diff(ids[order])) and gaps.max() > 10**7:
        # The counter has wrapped.
        order = np.roll(order, -int(gaps.argmax()) - 1)
    submit = history.submit[order]
    found = np.zeros(len(history), np.bool_)
    found[order] = submit > np.fmin.accumulate(submit[::-1])[::-1] + _OUT_OF_TURN
    return found & ~(history.eligible <= history.submit) & (ids > 0)


def _leading_numbers(history: History) -> Floats:
    numbers, going = np.zeros(len(history)), np.ones(len(history), np.bool_)
    for column in characters(history.name).T[:15]:
        digit = column - np.uint8(ord("0"))
        going &= digit < 10
        numbers = np.where(going, numbers * 10 + digit, numbers)
    return numbers


def with_arrays_noted(history: History) -> History:
    tasks = np.zeros(len(history))
    for row in _having(history, "["):
        if found := _WAITING_TASKS.fullmatch(history.name[row]):
            ranges = re.findall(rb"(\d+)(?:-(\d+))?(?::(\d+))?", found[1])
            sizes = ((int(b or a) - int(a)) // max(int(step or 1), 1) + 1 for a, b, step in ranges)
            tasks[row] = max(sum(sizes), 1) if found[0].endswith(b"]") else np.inf
    what = "stands for the unstarted tasks of an array, and counts as one job. See sacct --array"
    return history.doubting(tasks > 1, "array", what, About.NUMBER, is_extra=True, jobs=tasks - 1)


def with_gangs_joined(history: History) -> History:
    """The parts of a heterogeneous job, `80+0` and `80+1`, start together or not at all.

    The first part's row becomes the gang. A part may end early; what is left then goes on as a
    further run of the job, in the row of that part.
    """
    gangs: dict[tuple[bytes, int], list[int]] = {}
    runs: dict[bytes, int] = {}
    for row in sorted(_having(history, "+").tolist(), key=history.submit.__getitem__):
        if part := _PART.fullmatch(history.name[row]):
            runs[part[0]] = runs.get(part[0], 0) + 1
            gangs.setdefault((part[1], runs[part[0]]), []).append(row)
    if not gangs:
        return history
    names = ("name", "job", "queued", "submit", "start", "end", "duration", "share", "estimate")
    new = replace(history, **{name: getattr(history, name).copy() for name in names})
    joined, left = np.zeros(len(history), np.bool_), np.zeros(len(history), np.bool_)
    for (name, _), rows in gangs.items():
        ends = np.nan_to_num(history.end[rows], nan=np.inf)
        first, start = rows[0], np.fmin.reduce(history.start[rows])
        stops = [ends.max()] if np.isnan(start) else np.unique(ends).tolist()
        new.name[rows], new.job[rows], joined[rows[len(stops) :]] = name, history.job[first], True
        new.submit[first], new.start[first] = np.fmin.reduce(history.submit[rows]), start
        new.estimate[first] = history.estimate[rows].max()
        longest = np.fmax.reduce(history.duration[rows])
        for row, since, stop in zip(rows, [start, *stops], stops, strict=False):
            new.share[row] = history.share[rows][(ends >= stop) | np.isnan(start)].sum()
            new.end[row] = stop if stop < np.inf else np.nan
            is_last = stop == stops[-1]
            new.duration[row] = max(longest - (since - start), 0) if is_last else stop - since
            if row != first:
                new.submit[row], new.start[row], new.queued[row], left[row] = (
                    since,
                    since,
                    False,
                    True,
                )
    new = new.joining(new.job)
    new = new.noting(left, "gang-rest", "what ran on of a heterogeneous job after a part ended")
    why = "a part of a heterogeneous job, whose GPUs are added to the first part's as one gang"
    return new.noting(joined, "gang-part", why, left_out=True).taking(~joined)


def _having(history: History, character: str) -> Ints:
    return np.flatnonzero((characters(history.name) == ord(character)).any(axis=1))
