"""Slurm's heterogeneous jobs, whose parts `80+0` and `80+1` start together or not at all."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from schedproof.tools.histories.doubts import About, Floats, Ints
from schedproof.tools.histories.history import History
from schedproof.tools.histories.run_times import ROUNDING
from schedproof.tools.histories.slurm import having

_PART = re.compile(rb"(\d+)\+(\d+)")


class Gang(NamedTuple):
    """One run of such a job."""

    name: bytes
    lines: list[int]


def gangs_in(history: History) -> list[Gang]:
    """This is asked before any part is left out, as one that is in doubt may be."""
    if history.format != "sacct" or not len(history):
        return []
    lines: dict[tuple[bytes, int, int], list[int]] = {}
    runs: Counter[tuple[bytes, int]] = Counter()
    for row in sorted(having(history, "+").tolist(), key=history.submit.__getitem__):
        if part := _PART.fullmatch(history.name[row]):
            cluster = int(history.cluster[row])
            runs[part[0], cluster] += 1
            key = (part[1], cluster, runs[part[0], cluster])
            lines.setdefault(key, []).append(int(history.line[row]))
    return [Gang(name, each) for (name, *_), each in lines.items()]


def with_gangs_joined(history: History, gangs: list[Gang]) -> History:
    """The first part's row becomes the gang.

    A part may end early. What is left then goes on as a further run of the job, in the row of that
    part.
    """
    if not gangs:
        return history
    gang_at = np.full(max(history.line.max(), *(max(each.lines) for each in gangs)) + 1, -1)
    for number, gang in enumerate(gangs):
        gang_at[gang.lines] = number
    history = _with_doubts_shared(history, gang_at)
    names = ("name", "job", "queued", "submit", "start", "end", "duration", "share", "estimate")
    new = replace(history, **{name: getattr(history, name).copy() for name in names})
    joined, left = np.zeros(len(history), np.bool_), np.zeros(len(history), np.bool_)
    parts = np.flatnonzero(gang_at[history.line] >= 0)
    row_at = dict(zip(history.line[parts].tolist(), parts.tolist(), strict=True))
    for name, lines in gangs:
        if not (rows := [row_at[line] for line in lines if line in row_at]):
            continue
        first, start = rows[0], np.fmin.reduce(history.start[rows])
        ends = np.fmax(np.nan_to_num(history.end[rows], nan=np.inf), start)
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


def _with_doubts_shared(history: History, gang_at: Ints) -> History:
    """What is open about one part is open about the rows that are made of them all.

    So every part gets the doubt, with its own bounds. No joined row then counts as certain, and the
    bounds of the parts add up to those of the gang. `gang_at` has the gang of each line, or -1.
    """
    gang = gang_at[history.line]
    differing = {
        About.ALL: _differ(gang, np.nan_to_num(history.start, nan=-1e18), ROUNDING),
        About.WAIT: _differ(gang, history.submit, ROUNDING),
        About.PRIORITY: _differ(gang, history.priority.astype(np.float64), 0),
    }
    open_gangs = [(about, gangs, np.empty(0)) for about, gangs in differing.items()]
    open_gangs += [
        (doubt.about, gang_at[doubt.line[doubt.line < len(gang_at)]], doubt.line)
        for doubt in history.doubts
        if not doubt.is_extra
    ]
    what = "is part of a heterogeneous job whose parts disagree, or of which another is in doubt"
    doubted, counts = np.zeros(len(history), np.bool_), history.counts
    for about, gangs, own in open_gangs:
        parts = (gang >= 0) & np.isin(gang, gangs) & ~np.isin(history.line, own)
        history, doubted = history.doubting(parts, "", what, about), doubted | parts
    return replace(history, counts=counts).noting(doubted, "gang-unsure", what)


def _differ(gang: Ints, values: Floats, slack: float) -> Ints:
    """The gangs whose parts have values that are further apart than `slack`."""
    gang, values = gang[gang >= 0], values[gang >= 0]
    least = np.full(gang.max(initial=0) + 1, np.inf)
    np.minimum.at(least, gang, values)
    return np.asarray(gang[values > least[gang] + slack])
