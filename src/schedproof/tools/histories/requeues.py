"""Jobs that went back to the queue: their runs are joined, and those that are missing doubted."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from schedproof.tools.histories.doubts import About, Floats, Ints, Mask
from schedproof.tools.histories.history import History, State
from schedproof.tools.histories.identities import characters, namesakes

_EPILOG = 600
"""Seconds after the end of a run within which its job is back in the queue."""
_OUT_OF_TURN = 5
"""Seconds by which a job must be submitted after one with a higher id, to have been requeued."""
_GOES_ON = (State.INTERRUPTED, State.RESIZED)


def with_runs_joined(history: History) -> History:
    """`sacct --duplicates` has a record for each run of a job that was requeued or resized.

    In another log, a row is a later run only if the state of the one before says so.
    """
    is_slurm = history.format == "sacct"
    is_interrupted = np.isin(history.state, _GOES_ON).any()
    may_join = is_slurm or (history.has_ids and is_interrupted)
    if is_interrupted and not may_join:
        history = _with_namesakes_doubted(history)
    if not len(history) or not (may_join or "restarts" in history.columns):
        return history
    job, queued = history.line.copy(), np.ones(len(history), np.bool_)
    before = np.full(len(history), -1, np.int32)
    came = np.where(np.isnan(history.submit), np.fmin(history.start, history.end), history.submit)
    for rows in namesakes(history) if may_join else ():
        for last, row in pairwise(sorted(rows, key=came.__getitem__)):
            # Ids are used again when their counter wraps.
            gap, state = came[row] - history.end[last], history.state[last]
            goes_on = (is_slurm and gap <= _EPILOG) or state in _GOES_ON
            if goes_on and not gap < -_EPILOG and came[row] > came[last]:
                job[row], queued[row], before[row] = job[last], state != State.RESIZED, last
    if (later := before >= 0).any():
        history = replace(history.joining(job), queued=queued)
        what = "a later run of a job that was requeued or resized"
        history = history.noting(later, "requeued", what)
    advice = "Export with sacct --duplicates" if is_slurm else "--columns restarts= ignores that"
    # Slurm resets the time of submission. Another log may keep the first.
    until = np.nan_to_num(history.submit if is_slurm else history.start, nan=np.inf)
    return history.doubting(
        _lacks_runs(history, before),
        "earlier-runs",
        f"seems to have been requeued, and its earlier waits and runs are missing. {advice}",
        About.ALL,
        is_extra=True,
        arrival=-np.inf,
        start=-np.inf,
        until=until,
        end=until,
    )


def _with_namesakes_doubted(history: History) -> History:
    """A name that is no id may be one job's or many jobs', so its runs cannot be joined."""
    arrival = np.full(len(history), np.nan)
    came = np.nan_to_num(np.fmin(history.submit, history.start), nan=-np.inf)
    for rows in namesakes(history):
        first = np.nan
        for row in sorted(rows, key=came.__getitem__):
            arrival[row] = first
            if history.state[row] in _GOES_ON:
                first = np.fmin(first, came[row])
    return history.doubting(
        ~np.isnan(arrival),
        "namesake",
        "may be a later run of an interrupted job of its name. Call that column id to join the"
        " runs, or keep them apart with --columns name=",
        About.WAIT,
        is_extra=True,
        arrival=arrival,
        start=np.inf,
    )


def _lacks_runs(history: History, before: Ints) -> Mask:
    """Whether a run is missing just before each. `before` is the row of the last that is there."""
    is_first = before < 0
    if "restarts" in history.columns:
        restarts = np.nan_to_num(history.restarts)
        runs = np.bincount(history.job, history.queued)[history.job]
        most = np.zeros(history.job.max() + 1)
        np.maximum.at(most, history.job, restarts)
        lacks = restarts > np.where(is_first, 0, restarts[before] + 1)
        lacks &= most[history.job] >= runs
    else:
        lacks = _out_of_turn(history) & is_first
    if history.first_end is not None and not is_first.all():
        # Even with --duplicates, sacct omits the runs that ended before its --starttime.
        lacks &= ~(is_first & (history.submit <= history.first_end + _EPILOG))
    return np.asarray(lacks)


def _out_of_turn(history: History) -> Mask:
    """Slurm gives ids in order of submission. Requeueing resets that time, and holds the job."""
    if history.format != "sacct" or history.columns.get("name", "").lower() != "jobid":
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
