"""Jobs and their arrivals, in whole ticks."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from schedproof.inputs import BadInput

if TYPE_CHECKING:
    from schedproof.tools.histories.history import History

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
MAX_TICKS = 1 << 52


@dataclass(frozen=True, eq=False)
class Workload:
    """Each array has a value for each job, in order of arrival."""

    arrival: Ints
    need: Ints
    duration: Ints
    more: Mapping[str, Ints] = field(default_factory=dict)
    """Other fields of `Submit`, by name. A layout is its index in `Layout`."""
    scale: float = 1
    """Ticks in one unit of time."""
    warm_up: int = 0
    """How many of the first jobs are left out of the statistics."""
    typical: float = 1
    """A typical duration in ticks, by which the usual period of polling goes."""

    def __post_init__(self) -> None:
        if any(len(each) != len(self) for each in (self.need, self.duration, *self.more.values())):
            raise ValueError("the arrays of a workload must have one length")
        if len(self) and min(self.need.min(), self.duration.min(), self.arrival[0] + 1) < 1:
            raise ValueError("needs and durations must be 1 or more, and arrivals 0 or more")
        if (self.arrival[1:] < self.arrival[:-1]).any():
            raise ValueError("the jobs of a workload must be in order of arrival")

    def __len__(self) -> int:
        return len(self.arrival)

    def column(self, name: str) -> Ints:
        if name in ("arrival", "need", "duration"):
            found: Ints = getattr(self, name)
            return found
        return self.more[name] if name in self.more else np.zeros(len(self), np.int64)

    def followed_by(self, others: "Workload") -> "Workload":
        """The arrival times of the `others` are lost."""

        def both(name: str) -> Ints:
            return np.concatenate([self.column(name), others.column(name)])

        last = self.arrival[-1] if len(self) else 0
        return replace(
            self if len(self) else others,
            arrival=np.concatenate([self.arrival, np.full(len(others), last, np.int64)]),
            need=both("need"),
            duration=both("duration"),
            more={name: both(name) for name in {*self.more, *others.more}},
        )


_NONE = np.zeros(0, np.int64)
NO_JOBS = Workload(_NONE, _NONE, _NONE)


def in_ticks(times: Floats, scale: float, least: int = 0) -> Ints:
    """To the nearest tick."""
    scaled = times * scale
    if len(scaled) and not scaled.max() < MAX_TICKS:
        raise BadInput(None, f"at {scale:g} ticks a unit, a time passes 2^52 ticks: lower --scale")
    return np.maximum(np.rint(scaled, out=scaled), least, out=scaled).astype(np.int64)


def recorded(history: "History", scale: float | None = None) -> Workload:
    """`history` is what `History.workload` gives. A tick is a second, or else a millisecond."""
    if scale is None:
        times = (history.submit, history.duration, history.estimate)
        scale = 1 if all((each == np.rint(each)).all() for each in times) else 1000
    more = {
        "estimate": in_ticks(history.estimate, scale, least=1),
        "priority": history.priority,
        "tenant": history.tenant,
    }
    duration = in_ticks(history.duration, scale, least=1)
    typical = 10 ** round(np.log10(duration.mean()))
    return Workload(
        in_ticks(history.submit, scale), history.need, duration, more, scale, 0, typical
    )
