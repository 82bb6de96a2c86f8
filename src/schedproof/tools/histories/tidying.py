"""What is done to the rows of any format: each is kept, mended or left out, and counted.

A row that could bear on a verdict is never merely left out or mended. It leaves a `Doubt`.
"""

import re
from dataclasses import replace

import numpy as np

from schedproof.inputs import BadInput, nearest
from schedproof.tools.histories import slurm
from schedproof.tools.histories.doubts import About, Floats
from schedproof.tools.histories.gangs import gangs_in, with_gangs_joined
from schedproof.tools.histories.history import HAS_RUN, MAY_HAVE_RUN, History, State
from schedproof.tools.histories.identities import with_copies_settled
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.requeues import with_later_runs_doubted, with_runs_joined
from schedproof.tools.histories.run_times import LONGEST, ROUNDING, STATE_ADVICE

_MOST_GPUS = 10**9


def tidy(history: History, reading: ReadOptions, endtime: str | None = None) -> History:
    _refuse_absurd(history)
    # Jobs that use no GPU, or another pool, still show what time the log covers.
    times = (history.submit, history.start, history.end)
    opening = min(map(_earliest, times))
    ran_until = np.where(history.end >= history.start, np.nan, history.start + history.duration)
    horizon = max(history.horizon, *(-_earliest(-each) for each in (*times, ran_until)))
    first_end = min(_earliest(history.end), horizon) if history.format == "sacct" else None
    history = replace(history, horizon=horizon, first_end=first_end)
    del times, ran_until
    history = with_later_runs_doubted(history)
    history = _only(history, "tenant", reading.only_tenant)
    history = _only(history, "partition", reading.only_partition)
    history = with_copies_settled(history, reading)
    history = with_runs_joined(history)
    gangs = gangs_in(history)
    if len(history):
        history = slurm.with_arrays_noted(history)
    passed = np.fmax(horizon, history.time_of(endtime)) if endtime else horizon
    history = _from_when_eligible(history, passed)
    history = history.without(history.share == 0, "no-gpu", "needs no GPU")
    history = _with_arrivals(history, opening)
    history = _with_runs(history)
    unsaid, what = ~(history.share > 0), "does not say what it needs"
    history = history.doubting(unsaid, "no-need", what, About.ALL, left_out=True, share=np.inf)
    if not len(history):
        counts = "; ".join(map(str, history.counts))
        advice = " If another column holds the need, name it with --columns need=COLUMN."
        if history.format == "sacct":
            advice += " Slurm records GPUs only if AccountingStorageTRES lists gres/gpu."
        no_gpus = any(count.key in ("no-gpu", "no-need") for count in history.counts)
        raise BadInput(history.path, f"no job is left. {counts}.{advice * no_gpus}")
    history = _from_zero(with_gangs_joined(history, gangs))
    if (np.diff(history.submit) >= 0).all():
        return history
    late, firsts = np.zeros(len(history), np.bool_), history.queued & (history.job == history.line)
    late[firsts] = np.diff(history.submit[firsts], prepend=-np.inf) < 0
    history = history.noting(late, "unsorted", "arrives before the row above, so rows are sorted")
    return history.taking(np.argsort(history.submit, kind="stable"))


def _earliest(times: Floats) -> float:
    return float(np.fmin.reduce(times, initial=np.inf))


def _refuse_absurd(history: History) -> None:
    for wrong, problem in (
        (history.share > _MOST_GPUS, f"needs more than {_MOST_GPUS:,} GPUs"),
        (history.duration > LONGEST, "runs for over 300 years. Check the unit of its duration."),
        (history.start > 2 * LONGEST, "starts after the year 2600. Check the unit of its wait."),
    ):
        if wrong.any():
            raise BadInput(history.path, f"this job {problem}", int(history.line[wrong][0]))


def _only(history: History, field: str, wanted: tuple[str, ...]) -> History:
    if not wanted:
        return history
    if field not in history.columns:
        raise BadInput(history.path, f"--only-{field} needs a column: --columns {field}=COLUMN")
    # A job that has not started lists every partition that it may start in.
    labels = getattr(history, f"{field}s")
    lists = [_partitions(label) if field == "partition" else [label] for label in labels]
    # A spreadsheet may have written 7 as 7.0.
    lists = [[*each, *(re.sub(r"^(\d+)\.0+$", r"\1", name) for name in each)] for each in lists]
    names = dict.fromkeys(name for each in lists for name in each)
    for name in wanted:
        if name not in names:
            raise BadInput(history.path, f"there is no {field} '{name}'. {nearest(name, names)}")
    kept = np.array([not set(wanted).isdisjoint(each) for each in lists])[getattr(history, field)]
    is_cut = np.array([_may_be_cut_from(wanted, label) for label in labels])
    unsaid = history.lacks(field) | is_cut[getattr(history, field)]
    unsaid &= ~kept & (history.share != 0)
    what = f"does not say what its {field} is"
    history = history.doubting(unsaid, f"no-{field}", what, About.ALL, left_out=True)
    history = history.without(~kept[~unsaid], f"other-{field}", f"belongs to another {field}")
    return (
        replace(history, partition=np.broadcast_to(0, len(history)))
        if field == "partition"
        else history
    )


def _partitions(label: str) -> list[str]:
    """Slurm parts them by commas, and marks the default with `*`. Exports quote or bracket them."""
    return [label, *filter(None, map(str.strip, re.split(r"""[,;|*'"\[\]{}]""", label)))]


def _may_be_cut_from(wanted: tuple[str, ...], label: str) -> bool:
    """A list that a column's width has cut short may go on with any name."""
    stem = re.sub(r"(\+|\.\.\.|\u2026)$", "", label)
    return stem != label and ("," in stem or any(name.startswith(stem) for name in wanted))


def _from_when_eligible(history: History, passed: float) -> History:
    """A job that is held, or waits for another or for its begin time, does not wait for GPUs."""
    if "eligible" not in history.columns:
        return history
    eligible, unstarted = history.eligible, np.isnan(history.start) & np.isnan(history.duration)
    never = eligible > np.fmin(history.end, passed)
    # Some logs give the time only for the jobs that were held.
    is_blank = np.isnan(eligible)
    if history.format == "sacct" or not (is_blank.all() or is_blank[~unstarted].any()):
        never |= is_blank
    never &= unstarted & ~np.isin(history.state, MAY_HAVE_RUN)
    held = (eligible > history.submit) & ~never
    history = history.doubting(
        held & (eligible > history.start + ROUNDING),
        "early-eligible",
        "starts before it is eligible, so its wait is unknown. --columns eligible= does without",
        About.WAIT,
    )
    history = replace(
        history,
        submit=np.where(held, np.fmin(eligible, history.start), history.submit),
        eligible=np.broadcast_to(np.nan, len(history)),
    )
    history = history.noting(held, "held", "was held at first, and arrives when it became eligible")
    why = "was not eligible before it or the log ended, so it never waited for GPUs"
    return history.without(never, "never-eligible", why, may_have_run=True)


def _with_arrivals(history: History, opening: float) -> History:
    """Gives a time of submission to each row that can have one."""
    lacks = np.isnan(history.submit)
    if lacks.any() and history.tells_starts:
        start = np.where(np.isnan(history.start), history.end - history.duration, history.start)
        already = lacks & np.isnan(start) & np.isnan(history.duration) & np.isfinite(opening)
        already &= np.isin(history.state, (State.UNTOLD, *HAS_RUN))
        already &= history.format != "swf"
        opening -= bool((history.end[already] <= opening).any())
        start = np.where(already, opening, np.where(lacks, start, history.start))
        history = replace(
            history,
            start=start,
            duration=np.where(already, history.end - opening, history.duration),
            queued=history.queued & ~already,
        )
        what = "has no time of submission or start, and is taken to be running when the log begins"
        history = history.noting(already, "already-running", what)
        started = lacks & ~np.isnan(start)
        what = "has no time of submission, and is taken to arrive when it starts"
        history = history.doubting(started & ~already, "no-wait", what, About.WAIT)
        history = replace(history, submit=np.where(started, start, history.submit))
    lacks, what = np.isnan(history.submit), "has no time of submission"
    start = np.where(history.state == State.WAITING, np.inf, -np.inf)
    return history.doubting(lacks, "no-submit", what, About.ALL, left_out=True, start=start)


def _with_runs(history: History) -> History:
    """Settles the rows whose times are missing, or contradict each other."""
    backwards = (history.duration < 0) | (history.end < history.start)
    if backwards.any():
        history = history.doubting(
            backwards,
            "backwards",
            "ends before it starts",
            About.ALL,
            left_out=True,
            start=np.fmin(history.submit, history.end),
            end=np.inf,
        )
    first = np.fmin(history.start, history.end)
    what = "starts or ends before it was submitted, and is taken to arrive then"
    early = first < history.submit
    is_slight = history.submit - first <= ROUNDING
    history = history.doubting(
        early,
        "early-start",
        what,
        About.WAIT,
        arrival=np.where(is_slight, first, -np.inf),
        # 0 may stand for "never".
        until=np.where(
            (first == 0) & ~is_slight,
            np.inf,
            history.left_queue,
        ),
    )
    if early.any():
        history = replace(history, submit=np.fmin(history.submit, first))
    running = history.state == State.RUNNING
    what = "is recorded as still running, so its duration may be cut short"
    history = history.noting(running & ~np.isnan(history.duration), "still-running", what)
    if not history.tells_starts:
        return history
    has_run = np.isin(history.state, MAY_HAVE_RUN) | ~np.isnan(history.duration)
    unplaced = np.isnan(history.start) & has_run
    is_unlisted = (history.state == State.UNLISTED) & np.isnan(history.duration)
    unread = f"has no start, and a state that is not understood. {STATE_ADVICE}"
    for rows, key, what in (
        (~is_unlisted, "no-start", "ran at an unknown time"),
        (is_unlisted, "state-unlisted", unread),
    ):
        history = history.doubting(unplaced & rows, key, what, About.ALL, start=history.submit)
    has_ended = np.isnan(history.end) & (history.state > State.RUNNING)
    what = "left the queue unstarted, at an unknown time"
    gone = has_ended & np.isnan(history.start) & ~has_run
    history = history.doubting(gone, "leave-unknown", what, About.WAIT)
    endless = ~np.isnan(history.start) & np.isnan(history.end) & np.isnan(history.duration)
    what = "started, and has ended at an unknown time"
    history = history.doubting(
        has_ended & ~np.isnan(history.start), "end-unknown", what, About.GPUS
    )
    endless &= ~has_ended
    history = history.noting(
        endless, "no-end", "has no end, and is taken to run until the log ends"
    )
    surplus = history.duration - (history.end - history.start)
    what = "paused between its start and its end, and the log does not say when"
    history = history.doubting(surplus < -ROUNDING, "paused", what, About.GPUS)
    history = history.doubting(
        surplus > ROUNDING,
        "duration-conflict",
        f"'{history.columns.get('duration')}' conflicts with the start and"
        f" '{history.columns.get('end')}', and is longer. A simulation uses it; --columns"
        " duration= does without",
        About.GPUS,
        is_extra=True,
        start=history.end,
        end=history.start + history.duration,
    )
    so_far = np.where(endless, history.horizon - history.start, history.duration)
    return replace(history, duration=so_far)


def _with_close_ends_doubted(history: History, origin: float) -> History:
    """Times are rounded to a microsecond, which must not hide that two runs overlapped."""
    start, end = history.start, history.end
    has_fractions = history.is_blurred or (start % 1 > 0).any() or (end % 1 > 0).any()
    if not has_fractions or np.isnan(start).all():
        return history
    starts = np.sort(start[~np.isnan(start)])
    rounded, rounded_end = np.round(starts - origin, 6), np.round(end - origin, 6)
    first = np.minimum(np.searchsorted(rounded, rounded_end), len(starts) - 1)
    # A time that was worked out as a sum is off by the rounding of floats.
    noise = 0 if {"start", "end"} <= history.columns.keys() else 4 * np.spacing(end)
    gap = rounded[first] - rounded_end
    is_close = (gap == 0) & (end - starts[first] > noise)
    if history.is_blurred:
        # Each of the two may have been moved to a neighbouring microsecond when it was read.
        is_close = (gap >= 0) & (gap < 1.5e-6)
    return history.doubting(
        is_close & ~np.isnan(start),
        "close-end",
        "may overlap a start by under a microsecond. audit --grace 1ms forgives that",
        About.GPUS,
        is_extra=True,
        start=end,
        end=rounded_end + origin + 2e-6,
    )


def _from_zero(history: History) -> History:
    origin = float(history.submit.min())
    history = _with_close_ends_doubted(history, origin)
    return replace(
        history,
        origin=origin,
        # Unix time in a float is good to a microsecond, and equal times must stay equal.
        submit=np.round(history.submit - origin, 6),
        start=np.round(history.start - origin, 6),
        end=np.round(history.end - origin, 6),
        duration=np.round(history.duration, 6),
        horizon=round(history.horizon - origin, 6),
        first_end=None if history.first_end is None else round(history.first_end - origin, 6),
        doubts=tuple(doubt.counted_from(origin) for doubt in history.doubts if len(doubt.line)),
        # Slurm's raw number for no limit is some thousands of years.
        estimate=np.where(history.estimate < LONGEST, history.estimate, np.nan),
    )
