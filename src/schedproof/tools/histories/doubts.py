"""What a log leaves open about some of its rows, as bounds that the truth lies within."""

from dataclasses import dataclass, fields, replace
from enum import Flag, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[Any]
"""Whole numbers, no wider than they need be."""
Mask = NDArray[np.bool_]


class About(Flag):
    GPUS = auto()
    """How many GPUs the job held, or when."""
    WAIT = auto()
    """When it arrived, or when it started."""
    NEED = auto()
    """How many GPUs it waited for."""
    PRIORITY = auto()
    TENANT = auto()
    NUMBER = auto()
    """How many jobs the row stands for."""
    RANK = NEED | PRIORITY
    ALL = GPUS | WAIT | RANK | TENANT


@dataclass(frozen=True, eq=False)
class Doubt:
    """Rows that are in doubt for one reason. A bound is infinite where the log gives none.

    A check may find a violation only without these rows, and may pass only if it passes with the
    worst that the bounds allow.
    """

    what: str
    about: About
    is_extra: bool
    """The bounds are of something beside the rows, which are themselves certain."""
    line: Ints
    job: Ints
    """The line of the job's first run."""
    arrival: Floats
    """At the earliest."""
    start: Floats
    """At the earliest. Infinite for a job that certainly never started."""
    until: Floats
    """When its wait ended, at the latest."""
    end: Floats
    """At the latest."""
    share: Floats
    """At the most."""
    priority: Floats
    """NaN if it could be any."""
    jobs: Floats

    def taking(self, which: Mask) -> "Doubt":
        return replace(self, **arrays_taken(self, which))

    def counted_from(self, origin: float) -> "Doubt":
        names = ("arrival", "start", "until", "end")
        times: dict[str, Any] = {name: np.round(getattr(self, name) - origin, 6) for name in names}
        return replace(self, **times)


def arrays_taken(record: Any, which: Mask | Ints) -> dict[str, Any]:
    """Some rows of each array of a dataclass. One that repeats a value still takes no memory."""
    size = int(which.sum()) if which.dtype == np.bool_ else len(which)
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return {
        name: np.broadcast_to(each[:1], size) if each.strides == (0,) and size else each[which]
        for name, each in values.items()
        if isinstance(each, np.ndarray)
    }
