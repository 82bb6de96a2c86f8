"""Whether and when a job ran, from a row's start, end, duration and state, which may disagree."""

import re
from dataclasses import replace

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.histories.cells import MISSING, ColumnCells
from schedproof.tools.histories.columns import plain
from schedproof.tools.histories.doubts import About, Floats, Mask
from schedproof.tools.histories.history import HAS_RUN, History, State

ROUNDING = 1.0
"""Seconds by which a duration may differ from the time from start to end."""
LONGEST = 1e10
"""Seconds that no wait or run can last."""
_DAY = 86_400
_STATES = {
    State.WAITING: "pending pend pd queued queueing queuing inqueue q qw waiting wait submitted"
    " unschedulable notstarted",
    State.RUNNING: "running run r inprogress executing suspended s completing cg configuring",
    State.FINISHED: "completed complete cd done succeeded success successful pass finished timeout"
    " to outofmemory outofme oom oomkilled",
    State.STOPPED: "cancelled canceled ca deadline dl revoked rv bootfail bf killed aborted deleted"
    " removed rejected",
    State.FAILED: "failed fail failure f error exit",
    State.INTERRUPTED: "preempted pr nodefail nf evicted interrupted",
    State.REQUEUED: "requeued requeue rq",
    State.RESIZED: "resizing rs",
}
_BY_NAME = {name: state for state, names in _STATES.items() for name in names.split()}
STATE_ADVICE = "--columns state= does without the states"


def state_of(text: str) -> State:
    """Slurm writes `CANCELLED by 5`. The first word decides unless another says otherwise."""
    if text.lower() in MISSING or text == "(none)":
        return State.UNTOLD
    first, *rest = map(plain, re.split("[ +]", text))
    state = _BY_NAME.get(first, State.UNLISTED)
    agree = all(_BY_NAME.get(word, state) == state for word in rest if len(word) > 2)
    return _BY_NAME.get(plain(text)) or (state if agree else State.UNLISTED)


def with_waits(history: History, wait: Floats) -> History:
    """A wait gives a start only to a job that left the queue for the GPUs.

    For any other job, a log has the wait so far or a 0. That still shows how much time has passed.
    """
    if (is_absurd := wait > LONGEST).any():
        message = "this job waits for over 300 years. Check the unit of its wait."
        raise BadInput(history.path, message, int(history.line[is_absurd][0]))
    until, state = history.submit + wait, history.state
    is_blank, unstarted = np.isnan(history.start), state == State.WAITING
    if not is_blank.all():
        has_time_left = (until < history.end - ROUNDING) & ~((state == State.STOPPED) & (wait == 0))
        unstarted |= ~(_shows_a_run(history) | has_time_left)
    start = np.where(is_blank & ~unstarted, until, history.start)
    horizon = float(np.fmax.reduce(until[is_blank], initial=-np.inf))
    return replace(history, start=start, horizon=horizon)


def _shows_a_run(history: History) -> Mask:
    return np.isin(history.state, HAS_RUN) | (history.duration > 0)


def may_not_have_started(history: History, allocated: Mask | None) -> Mask:
    """Of a `settled` history. Logs from Slurm's data give such a job a start equal to its end."""
    start, state = history.start, history.state
    is_hollow = (start == history.end) & (state <= State.UNLISTED) & (allocated is None)
    unstarted = (np.isnan(start) & ~_shows_a_run(history)) | is_hollow | (state == State.WAITING)
    return np.asarray(unstarted & history.tells_starts)


def with_fillers_doubted(history: History, recorded: History, jobs: Mask) -> History:
    """A start or an end is certain only if the rest of its row agrees that it has happened.

    Exports fill the cells of an unfinished job with a forecast, a 0 or another of its times.
    `recorded` has the cells as they were, before any was worked out from the others.
    """
    start, end, state = history.start, history.end, history.state
    is_waiting = state == State.WAITING
    lacks_start = np.isnan(recorded.start) & ~np.isnan(recorded.start).all()
    is_hollow = (lacks_start | (history.duration == 0)) & (end - start > ROUNDING)
    at_latest = np.where(is_waiting, np.inf, end)
    history = history.doubting(
        jobs & ~np.isnan(start) & (is_waiting | (is_hollow & ~_shows_a_run(recorded))),
        "start-unsure",
        "may never have started, as its state, its duration or its empty start suggests",
        About.WAIT | About.GPUS,
        until=at_latest,
        end=at_latest,
    )
    is_unlisted = state == State.UNLISTED
    # Only times that show a whole run can do without the state.
    history = history.doubting(
        jobs & is_unlisted & ~np.isnan(start) & ~(end > start),
        "state-unlisted",
        f"has no end after its start, and a state that is not understood. {STATE_ADVICE}",
        About.WAIT | About.GPUS,
        until=np.inf,
        end=np.inf,
    )
    # A pod that is deleted keeps its last phase.
    is_final = "delet" in plain(history.columns.get("end", ""))
    history = history.doubting(
        jobs & is_waiting & np.isnan(start) & ~np.isnan(end) & (not is_final),
        "leave-unsure",
        f"may still be waiting, as its state says, although it has an end. {STATE_ADVICE}",
        About.WAIT,
        is_extra=True,
        arrival=end,
        until=np.inf,
    )
    lacks_end = np.isnan(recorded.end) & ~np.isnan(recorded.end).all()
    runs_on = (state == State.RUNNING) & ((end == start) | (not is_final))
    return history.doubting(
        jobs & ((lacks_end & (is_unlisted | (state == State.UNTOLD))) | runs_on) & (end >= start),
        "end-unsure",
        "may still be running, as its state or its empty end suggests",
        About.GPUS,
        is_extra=True,
        start=end,
        end=np.inf,
    )


def with_whole_days_doubted(history: History, jobs: Mask, fields: set[str]) -> History:
    """In these `fields`, a date is read as its midnight, so the truth is up to a day later."""
    what = "has dates with no time of day, which are taken as midnight"
    left = history.left_queue
    counts = history.noting(jobs, "whole-day", what).counts
    history = history.doubting(
        jobs & ~np.isnan(left),
        "",
        what,
        About.WAIT,
        is_extra=True,
        arrival=left,
        until=left + _DAY,
    )
    history = history.doubting(
        jobs & (history.end >= history.start) & (fields != {"submit"}),
        "",
        what,
        About.GPUS,
        is_extra=True,
        start=history.end,
        end=history.end + _DAY,
    )
    return replace(history, counts=counts)


def reconciled(history: History, cells: ColumnCells, jobs: Mask, is_named: bool) -> History:
    """Settles a `duration` that is not the time from start to end. The user may have named it."""
    duration, between = history.duration, history.end - history.start
    longer = jobs & (duration > between + ROUNDING) & (between >= 0)
    with_wait = np.abs(history.end - history.submit - duration) <= ROUNDING
    if not is_named and history.format != "sacct" and 2 * (longer & with_wait).sum() > longer.sum():
        what = (
            f"'{cells.heading}' conflicts with the start and '{history.columns.get('end')}': it"
            " includes the wait, so the time from start to end is used"
        )
        # That goes for a job that never started, too.
        history = replace(history, duration=np.where(with_wait, between, duration))
        return history.noting(longer & with_wait, "duration-with-wait", what)
    both = np.flatnonzero(jobs & (between > 0) & (duration > 0))
    off = both[np.abs(np.log10(between[both]) - np.log10(duration[both])) > 1]
    if len(off) * 2 > len(both):
        raise cells.wrong(
            cells.text_at(int(off[0])),
            f"was read as {duration[off[0]]:g} s, but the job's start and end are"
            f" {between[off[0]]:g} s apart, and most rows disagree so. Name its unit, as in"
            f" --columns 'duration={cells.heading}:min'.",
        )
    return history


def settled(history: History, allocated: Mask | None) -> History:
    """`allocated` says which jobs Slurm gave anything, if the file shows that."""
    start, end, duration, state = history.start, history.end, history.duration, history.state
    waiting, running = state == State.WAITING, state == State.RUNNING
    # Slurm gives a job that leaves the queue unstarted a start, equal to its end.
    unused = state == State.STOPPED if allocated is None else ~allocated
    never = unused & (start == end) & ~(duration > 0)
    if history.format == "sacct":
        # What it gives a pending job are forecasts, as is the end of one that runs.
        never |= waiting
        end = np.where(waiting | (running & (end > start + duration + ROUNDING)), np.nan, end)
        duration = np.where((waiting | unused) & (duration == 0), np.nan, duration)
    start = np.where(never, np.nan, start)
    if history.tells_starts:
        never = np.isnan(start) & ~(duration > 0)
        duration = np.where(never, np.nan, np.where(np.isnan(duration), end - start, duration))
    if history.format != "sacct" or "end" not in history.columns:
        end = np.where(np.isnan(end) & ~running, start + duration, end)
    return replace(history, start=start, end=end, duration=duration)
