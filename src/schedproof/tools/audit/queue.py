"""When each job of a history waited, and who went past it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.audit.checks import gpus_in_words
from schedproof.tools.audit.sweeps import smaller_in_prefix
from schedproof.tools.audit.window import Window
from schedproof.tools.histories.doubts import About, Doubt, Floats, Ints, Mask
from schedproof.tools.histories.history import History

_MOST_CLASSES = 12
_ABOUT_CLASS = {"need": About.NEED, "priority": About.PRIORITY, "tenant": About.TENANT}


class RecordedQueue:
    """It holds what is certain. `doubts` has the rest."""

    def __init__(self, history: History, by: str, grace: float, window: Window) -> None:
        if by != "need" and by not in history.columns:
            message = f"--by {by} needs a column that holds it: --columns {by}=COLUMN"
            raise BadInput(history.path, message)
        self.history, self.by, self.grace, self.window = history, by, grace, window
        self.horizon = max(history.horizon, window.end or 0)
        self.started: Mask = ~np.isnan(history.start)
        self.known: Mask = history.queued & self.certain(About.WAIT)
        """The runs whose wait the log shows."""
        left = np.where(self.started, history.start, np.nan_to_num(history.end, nan=self.horizon))
        self.until: Floats = np.where(self.known, left, history.submit)
        """When its wait ended: it started, it was cancelled, or the log ended."""
        self.still_waiting: Mask = self.known & ~self.started & np.isnan(history.end)
        self.has_later_runs = history.jobs < len(history)

    def doubts(self, about: About) -> list[Doubt]:
        return [doubt for doubt in self.history.doubts if doubt.about & about]

    def certain(self, about: About) -> Mask:
        return self.clear_of(self.doubts(about))

    def clear_of(self, doubts: Sequence[Doubt]) -> Mask:
        lines = [doubt.line for doubt in doubts if not doubt.is_extra]
        return ~np.isin(self.history.line, np.concatenate([[-1], *lines]))

    @cached_property
    def order_doubts(self) -> list[Doubt]:
        """Of the runs that may have come before or after any other."""
        return self._passed_on(self.doubts(About.WAIT), "its place in the order of arrival")

    @cached_property
    def class_doubts(self) -> list[Doubt]:
        """Of the runs that may belong to any class."""
        history = self.history
        own = [doubt for doubt in self.doubts(_ABOUT_CLASS[self.by]) if not doubt.is_extra]
        if self.by == "tenant":
            what = "does not say what its tenant is"
            unsaid = history.doubting(history.lacks("tenant"), "", what, About.TENANT)
            own += unsaid.doubts[len(history.doubts) :]
        return self._passed_on(own, "its class")

    def _passed_on(self, doubts: list[Doubt], trait: str) -> list[Doubt]:
        """A job has this trait from its first run, so a doubt of that is one of all its runs."""
        history = self.history
        jobs = np.concatenate([[-1], *(doubt.job[doubt.job == doubt.line] for doubt in doubts)])
        rest = np.isin(history.job, jobs) & self.clear_of(doubts)
        what = f"has {trait} from an earlier run, which is in doubt"
        return [*doubts, *history.doubting(rest, "", what, About(0)).doubts[len(history.doubts) :]]

    def at_worst(
        self,
        certain: Floats | Ints,
        doubts: Sequence[Doubt],
        most: Callable[[Doubt], Floats | Ints],
    ) -> Floats:
        """At the line of each job's first run, a sum over its runs and its rows in doubt."""
        jobs = np.concatenate([self.history.job, *(doubt.job for doubt in doubts)])
        return np.asarray(np.bincount(jobs, np.concatenate([certain, *map(most, doubts)])))

    @cached_property
    def shown(self) -> Mask:
        """One run for each job, the one with the longest wait. It carries the job's totals."""
        if not self.has_later_runs:
            return self.known
        order = np.lexsort((self.history.submit - self.until, ~self.known))
        shown = np.zeros(len(order), np.bool_)
        shown[order[np.unique(self.history.job[order], return_index=True)[1]]] = True
        return shown & self.known

    def by_job(self, values: Any) -> Any:
        """The sum over each job's runs, at the run that is `shown`."""
        if not self.has_later_runs:
            return values
        totals = np.bincount(self.history.job, values)[self.history.job]
        return np.where(self.shown, totals, 0).astype(values.dtype)

    @cached_property
    def wait(self) -> Floats:
        """As a policy's `waited`, it includes the time after a preemption."""
        return np.asarray(np.round(self.by_job(self.until - self.history.submit), 6))

    @cached_property
    def arrival(self) -> Floats:
        """When the job first joined the queue."""
        return np.asarray(self._of_first_run(self.history.submit))

    def _of_first_run(self, values: Any) -> Any:
        if not self.has_later_runs:
            return values
        _, firsts, job = np.unique(self.history.job, return_index=True, return_inverse=True)
        return values[firsts][job]

    @property
    def passed_before(self) -> Floats:
        """Whoever starts before this time leaves the job waiting."""
        before = np.where(self.still_waiting, np.inf, self.until - self.grace)
        return np.where(self.known, before, -np.inf)

    @property
    def starts(self) -> Floats:
        """When each run left the queue for the GPUs. Infinite if it never did."""
        return np.where(self.started & self.known, self.history.start, np.inf)

    @property
    def starts_in_order(self) -> Floats:
        """Of the runs that certainly have their place in the order of arrival."""
        return np.where(self.clear_of(self.order_doubts), self.starts, np.inf)

    @cached_property
    def overtaken(self) -> Ints:
        """For each job, how often one that arrived after it started while it waited."""
        arrival, submit, starts = self.arrival, self.history.submit, self.starts_in_order
        ordered = arrival
        if self.has_later_runs:
            order = np.argsort(arrival, kind="stable")
            ordered, starts = arrival[order], starts[order]
        later = len(arrival) - np.searchsorted(ordered, arrival + self.grace, "right")
        counts = smaller_in_prefix(starts[::-1], later, self.passed_before)
        if (again := submit > arrival).any():
            counts[again] -= smaller_in_prefix(starts[::-1], later[again], submit[again])
        return np.asarray(self.by_job(np.maximum(counts, 0)))

    def runs_of(self, job: int) -> list[int]:
        return np.flatnonzero((self.history.job == self.history.job[job]) & self.known).tolist()

    @cached_property
    def class_values(self) -> Any:
        """A job stays in the class in which it arrived."""
        history = self.history
        values = {"need": history.share, "priority": history.priority}.get(self.by, history.tenant)
        return self._of_first_run(values)

    @cached_property
    def classes(self) -> dict[str, Any]:
        """The indices of each class's jobs. Many needs or priorities are put in ranges."""
        history, values = self.history, self.class_values
        keys = values
        if self.by != "tenant" and len(np.unique(values)) > _MOST_CLASSES:
            if self.by == "need":
                keys = np.where(values < 1, -1, np.ceil(np.log2(values)))
            else:
                keys = np.searchsorted(np.quantile(values, np.arange(1, 8) / 8), values)
        order = np.argsort(keys, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        if self.by == "tenant":
            return {history.tenants[values[jobs[0]]]: jobs for jobs in groups}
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
        return self.history.name_of(job)

    def stay(self, job: int) -> str:
        """Its time in the queue."""
        ending = "it started at" if self.started[job] else "it left unstarted at"
        if self.still_waiting[job]:
            ending = "the log ended at"
        clock = self.history.clock
        stay = f"from {clock(self.history.submit[job])} until {ending} {clock(self.until[job])}"
        runs = len(self.runs_of(job))
        return stay if runs == 1 else f"the longest of its {runs} stays in the queue being {stay}"

    def facts(self, job: int) -> dict[str, Any]:
        history = self.history
        return {
            "job": self.name(job),
            "line": int(history.line[job]),
            "need": float(history.share[job]),
            "submit": history.clock(history.submit[job]),
            "start": history.clock(history.start[job]) if self.started[job] else None,
            "wait": float(self.wait[self.runs_of(job)].sum()),
            "still_waiting": bool(self.still_waiting[job]),
        }


def largest(values: Any, count: int) -> list[int]:
    """The places of the largest values above 0."""
    order = np.argsort(-values, kind="stable")[:count]
    return [int(at) for at in order if values[at] > 0]


def _range(low: float, high: float) -> str:
    return f"{low:.12g}" if low == high else f"{low:.12g} to {high:.12g}"
