"""The time for which a log lists every job.

sacct leaves out the jobs that ended before its `--starttime`, and does not say what that was. The
jobs that it lists may have waited and run long before, beside others that are missing.
"""

import math
from dataclasses import dataclass

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.histories.history import History

_REACTION = 300
"""Seconds that a scheduler may take to start a job for which there is room."""


@dataclass(frozen=True)
class Window:
    start: float = -math.inf
    """The scope of a pass begins here."""
    surely_from: float = -math.inf
    """No job that ran after this is missing. Only from here can GPUs be known to be idle."""
    end: float | None = None
    is_stated: bool = False
    """The user gave `start`."""

    @classmethod
    def of(cls, history: History, start: str | None = None, end: str | None = None) -> "Window":
        until = None if end is None else _time(history, end, "--endtime")
        since = None if start is None else _time(history, start, "--starttime")
        first, last = since or 0, min(history.horizon, math.inf if until is None else until)
        if first > last:
            whole = f"{history.clock(0)} to {history.clock(history.horizon)}"
            raise BadInput(None, f"--starttime and --endtime leave nothing of the log, {whole}")
        if since is not None:
            return cls(since, since, until, is_stated=True)
        if history.first_end is None:
            return cls(end=until)
        edge = history.first_end
        return cls(edge if _seems_cut(history, edge) else -math.inf, edge, until)

    def doubt(self, history: History) -> str:
        """Follows "before" or "after"."""
        if self.is_stated:
            return history.clock(self.start)
        return (
            f"{history.clock(self.surely_from)}, its first end. sacct omits the jobs that ended"
            " before its --starttime; give that time here too"
        )


def _seems_cut(history: History, first_end: float) -> bool:
    """A bare date, like sacct's default, is a midnight. Or a job waited for one that is missing."""
    if history.zone is not None and history.clock(0)[:10] < history.clock(first_end)[:10]:
        return True
    unexplained = (history.start < first_end) & (history.start - history.submit > _REACTION)
    return bool(unexplained.any() or np.fmin.reduce(history.start, initial=first_end) > _REACTION)


def _time(history: History, text: str, flag: str) -> float:
    time = history.time_of(text)
    if math.isnan(time):
        example = history.clock(0).removesuffix(" s").replace(" ", "T")
        raise BadInput(None, f"{flag} takes a time on the log's clock, such as {example}")
    return time
