"""Whether and when a job ran, from a row's start, end, duration and state, which may disagree."""

import re
from dataclasses import replace

import numpy as np

from schedproof.tools.histories.cells import ColumnCells
from schedproof.tools.histories.doubts import Mask
from schedproof.tools.histories.history import History, State

ROUNDING = 1.0
"""Seconds by which a duration may differ from the time from start to end."""
_STATES = {
    State.WAITING: "pending pd queued waiting",
    State.RUNNING: "running r suspended s completing cg configuring",
    State.FINISHED: "completed complete cd done succeeded success successful pass finished timeout"
    " to out_of_memory oom",
    State.STOPPED: "cancelled canceled ca deadline dl revoked rv boot_fail bf killed",
    State.FAILED: "failed f",
    State.INTERRUPTED: "requeued rq preempted pr node_fail nf",
    State.RESIZED: "resizing rs",
}
_BY_NAME = {name: state for state, names in _STATES.items() for name in names.split()}


def state_of(text: str) -> State:
    """Slurm writes `CANCELLED by 5`."""
    return _BY_NAME.get(re.split("[ +]", text.lower())[0], State.UNTOLD)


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
