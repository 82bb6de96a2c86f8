"""When each job of a history waited, and who went past it."""

from functools import cached_property
from typing import Any

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.audit.checks import gpus_in_words
from schedproof.tools.histories.history import Floats, History, Ints, Mask

_MOST_CLASSES = 12


class RecordedQueue:
    def __init__(self, history: History, by: str, grace: float) -> None:
        if by != "need" and by not in history.columns:
            message = f"--by {by} needs a column that holds it: --columns {by}=COLUMN"
            raise BadInput(history.path, message)
        self.history, self.by, self.grace = history, by, grace
        self.started: Mask = ~np.isnan(history.start)
        self.known: Mask = self.started | np.isnan(history.duration)
        """False for a job that ran, nobody knows when."""
        times = (history.submit, history.start, history.end, history.start + history.duration)
        self.horizon = float(np.nanmax(np.concatenate(times)))
        left = np.where(self.started, history.start, np.nan_to_num(history.end, nan=self.horizon))
        self.until: Floats = np.where(self.known, left, history.submit)
        """When its wait ended: it started, it was cancelled, or the log ended."""
        self.wait: Floats = np.round(self.until - history.submit, 6)
        self.still_waiting: Mask = self.known & ~self.started & np.isnan(history.end)

    @cached_property
    def passed_before(self) -> Floats:
        """Whoever starts before this time leaves the job waiting."""
        return np.where(self.still_waiting, np.inf, self.until - self.grace)

    @cached_property
    def overtaken(self) -> Ints:
        """For each job, how many arrived after it and started while it waited."""
        submit = self.history.submit
        later = len(submit) - np.searchsorted(submit, submit + self.grace, "right")
        starts = np.where(self.started, self.history.start, np.inf)
        return _smaller_in_prefix(starts[::-1], later, self.passed_before)

    @cached_property
    def classes(self) -> dict[str, Any]:
        """The indices of each class's jobs. Many needs or priorities are put in ranges."""
        history = self.history
        values = {"need": history.share, "priority": history.priority}.get(self.by, history.tenant)
        keys = values
        if self.by != "tenant" and len(np.unique(values)) > _MOST_CLASSES:
            if self.by == "need":
                keys = np.where(values < 1, -1, np.ceil(np.log2(values)))
            else:
                keys = np.searchsorted(np.quantile(values, np.arange(1, 8) / 8), values)
        order = np.argsort(keys, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        if self.by == "tenant":
            return {history.tenants[history.tenant[jobs[0]]]: jobs for jobs in groups}
        return {_range(values[jobs].min(), values[jobs].max()): jobs for jobs in groups}

    def named(self, job: int) -> str:
        history = self.history
        traits = [gpus_in_words(float(history.share[job]))]
        if "priority" in history.columns:
            traits.append(f"priority {history.priority[job]}")
        if self.by == "tenant":
            traits.append(f"tenant {history.tenants[history.tenant[job]]}")
        return f"{self.label(job)} ({', '.join(traits)})"

    def label(self, job: int) -> str:
        return f"{'job' if 'name' in self.history.columns else 'the job at'} {self.name(job)}"

    def name(self, job: int) -> str:
        return str(self.history.name[job])

    def stay(self, job: int) -> str:
        """Its time in the queue."""
        ending = "it started at" if self.started[job] else "it left unstarted at"
        if self.still_waiting[job]:
            ending = "the log ended at"
        clock = self.history.clock
        return f"from {clock(self.history.submit[job])} until {ending} {clock(self.until[job])}"

    def facts(self, job: int) -> dict[str, Any]:
        history = self.history
        return {
            "job": self.name(job),
            "line": int(history.line[job]),
            "need": float(history.share[job]),
            "submit": history.clock(history.submit[job]),
            "start": history.clock(history.start[job]) if self.started[job] else None,
            "wait": float(self.wait[job]),
            "still_waiting": bool(self.still_waiting[job]),
        }


def largest(values: Any, count: int) -> list[int]:
    """The places of the largest values above 0."""
    order = np.argsort(-values, kind="stable")[:count]
    return [int(at) for at in order if values[at] > 0]


def _range(low: float, high: float) -> str:
    return f"{low:.12g}" if low == high else f"{low:.12g} to {high:.12g}"


def _smaller_in_prefix(values: Floats, lengths: Any, limits: Floats) -> Ints:
    """How many of `values[:length]` are below `limit`, for each pair, in O(n log² n).

    A prefix is one aligned block for each bit of its length, and each size of block is sorted once.
    """
    distinct = np.unique(values)
    ranks, below = np.searchsorted(distinct, values), np.searchsorted(distinct, limits)
    width, places = len(distinct) + 1, np.arange(len(values))
    counts = np.zeros(len(lengths), np.int64)
    for bit in range(len(values).bit_length()):
        blocks = np.sort((places >> bit) * width + ranks)
        asks = np.flatnonzero(lengths >> bit & 1)
        block = (lengths[asks] >> bit) - 1
        counts[asks] += np.searchsorted(blocks, block * width + below[asks]) - (block << bit)
    return counts
