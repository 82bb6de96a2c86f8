"""Jobs that went back to the queue: their runs are joined, and those that are missing doubted."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from schedproof.tools.histories.doubts import About, Floats, Ints, Mask
from schedproof.tools.histories.history import History, State
from schedproof.tools.histories.identities import characters, is_one_slurm_job, namesakes
from schedproof.tools.histories.run_times import STATE_ADVICE

_EPILOG = 600
"""Seconds after the end of a run within which its job is back in the queue."""
_OUT_OF_TURN = 5
"""Seconds by which a job must be submitted after one with a higher id, to have been requeued."""
_SURELY_GOES_ON = (State.REQUEUED, State.RESIZED)
_GOES_ON = (State.INTERRUPTED, *_SURELY_GOES_ON)


def with_later_runs_doubted(history: History) -> History:
    """A job that was requeued or resized goes on, so the log must have its next row.

    This is asked before any row is left out, as the next may be in another partition.
    """
    goes_on = np.isin(history.state, _SURELY_GOES_ON)
    if history.format == "swf" or not goes_on.any():
        return history
    resumes, came = np.full(len(history), np.inf), _arrivals(history)
    for rows in namesakes(history):
        is_one = is_one_slurm_job(history, rows)
        for row, last in pairwise(reversed(_in_turn(history, rows, came))):
            # Slurm gives each run its own time of submission.
            is_same = is_one or history.start[row] == history.start[last]
            is_copy = is_same and came[row] == came[last]
            resumes[last] = resumes[row] if is_copy else np.fmin(came[row], np.inf)
    return doubting_what_follows(history, goes_on & ~(resumes <= history.end + _EPILOG), resumes)


def doubting_what_follows(history: History, which: Mask, until: Floats | float) -> History:
    """From the end of these runs, their jobs may have waited or run."""
    since = np.nan_to_num(np.fmax(history.end, history.submit), nan=-np.inf)
    return history.doubting(
        which,
        "later-runs",
        "went on after this run, and its next wait or run is missing",
        About.ALL,
        is_extra=True,
        arrival=since,
        start=since,
        until=until,
        end=until,
        share=np.where(
            history.state == State.RESIZED, np.inf, np.fmax(history.share, history.most)
        ),
    )


def _arrivals(history: History) -> Floats:
    return np.where(np.isnan(history.submit), np.fmin(history.start, history.end), history.submit)


def _in_turn(history: History, rows: list[int], came: Floats) -> list[int]:
    """A log may give each run the job's first time of submission. One that waits comes last."""
    return sorted(rows, key=lambda row: (came[row], np.fmin(history.start[row], np.inf)))


def with_runs_joined(history: History) -> History:
    """`sacct --duplicates` has a record for each run of a job that was requeued or resized.

    In another log, a row is a later run only if the state of the one before says so.
    """
    is_slurm = history.format == "sacct"
    is_interrupted = np.isin(history.state, _GOES_ON).any()
    may_join = history.has_ids and (is_slurm or is_interrupted)
    if is_interrupted and not may_join:
        advice = "Call that column id to join the runs, or keep them apart with --columns name="
        history = _with_namesakes_doubted(history, _GOES_ON, advice)
    if history.has_ids and not is_slurm and (history.state == State.UNLISTED).any():
        advice = f"The earlier row's state is not understood. {STATE_ADVICE}"
        history = _with_namesakes_doubted(history, (State.UNLISTED,), advice)
    is_stateless = is_slurm and "state" not in history.columns
    if is_stateless and not all(is_one_slurm_job(history, rows) for rows in namesakes(history)):
        advice = "Export the whole JobID, or State"
        history = _with_namesakes_doubted(history, (State.UNTOLD,), advice)
    if not len(history) or not (may_join or "restarts" in history.columns):
        return history
    job, queued = history.line.copy(), np.ones(len(history), np.bool_)
    before = np.full(len(history), -1, np.int32)
    came, undated = _arrivals(history), np.zeros(len(history), np.bool_)
    for rows in namesakes(history) if may_join else ():
        is_one = is_one_slurm_job(history, rows)
        for last, row in pairwise(_in_turn(history, rows, came)):
            # Ids are used again when their counter wraps.
            gap, state = came[row] - history.end[last], history.state[last]
            goes_on = (is_one and gap <= _EPILOG) or state in _GOES_ON
            if goes_on and not gap < -_EPILOG and came[row] > came[last]:
                job[row], queued[row], before[row] = job[last], state != State.RESIZED, last
            elif state in _GOES_ON and came[row] == came[last]:
                undated[row] = not history.start[row] < history.end[last]
    if may_join and is_interrupted and len(history.clusters) > 1:
        advice = "It is on another cluster. --columns cluster= joins the runs"
        history = _with_namesakes_doubted(history, _GOES_ON, advice, among=before < 0)
    # From its submission on, the wait is at least all the waits of its job added up.
    what = "may be a later run of an interrupted job, with the time of submission of the first"
    history = history.doubting(undated, "namesake", what, About.WAIT)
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


def _with_namesakes_doubted(
    history: History, states: tuple[State, ...], advice: str, among: Mask | bool = True
) -> History:
    """The rows after one in these `states` may be runs of its job, or other jobs of its name."""
    arrival = np.full(len(history), np.nan)
    came = np.nan_to_num(np.fmin(history.submit, history.start), nan=-np.inf)
    # A federation may move a job to another cluster.
    for rows in namesakes(replace(history, cluster=np.broadcast_to(0, len(history)))):
        first = np.nan
        for row in sorted(rows, key=came.__getitem__):
            arrival[row] = first
            if history.state[row] in states:
                first = np.fmin(first, came[row])
    return history.doubting(
        among & ~np.isnan(arrival) & (arrival != history.submit),
        "namesake",
        f"may be a later run of an interrupted job of its name. {advice}",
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
