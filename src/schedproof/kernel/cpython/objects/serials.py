"""Ids and counters are recognised wherever an object keeps them, because they carry a tag.

Assumes: only `type` and `is` can tell a tagged number from an `int` with its value. The guards see
both, and stop the search.

Sound because a tag forgets nothing. It only says in which marked field the number is frozen. The
search then puts a `Rank` in its place, and any use that needs more than that is a read.

Example: a heap holds `(next(self.seq), job.id)` as `(41, 17)`, and the count stands at 42. The key
of that state has the places 0 and 1 for the count's series, and the rank of id 17 among the ids.
"""

import itertools
from dataclasses import make_dataclass
from functools import cache
from typing import Any, ClassVar

from schedproof.kernel.cpython.stand_in_numbers import Rank
from schedproof.kernel.cpython.structure import IDS, Series
from schedspec.machine import Serial


class Tagged(int):
    """A serial or its negation. It keeps its tag through the arithmetic that a `Rank` allows."""

    __slots__ = ()
    series: ClassVar[Series]
    sign: ClassVar[int]
    __class__ = property(lambda self: int)

    def __neg__(self) -> int:
        return _tag(self.series, -self.sign)(-int(self))

    def __pos__(self) -> int:
        return self

    def __add__(self, other: Any) -> Any:
        is_counter = self.sign > 0 and self.series != IDS
        if is_counter and type(other) is int and (self.series.keeps_gaps or other == 1):
            return type(self)(int(self) + other)
        return int.__add__(self, other)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        is_shift = type(other) is int and self.series.keeps_gaps
        return self + -other if is_shift else int.__sub__(self, other)


@cache
def _tag(series: Series, sign: int) -> type[Tagged]:
    return type("int", (Tagged,), {"__slots__": (), "series": series, "sign": sign})


def tagged(number: Any, series: Series = IDS) -> Any:
    """A `Rank` knows its series already."""
    return _tag(series, 1)(number) if type(number) is int else number


def is_serial(value: Any) -> bool:
    return issubclass(type(value), Tagged | Rank)


def untagged(serial: Any) -> Any:
    return int(serial) if issubclass(type(serial), Tagged) else serial


@cache
def record_of(series: Series) -> Any:
    """The class of a frozen serial. Its one field has the name that messages should use."""
    owner, _, name = (series.name or "Job.id").rpartition(".")
    return make_dataclass(
        owner, [(name, Serial)], frozen=True, slots=True, namespace={"__series__": series}
    )


class Count(itertools.count):  # type: ignore[type-arg]
    """Takes the place of an `itertools.count`, which would strip its numbers of their tags."""

    upcoming: Any
    __class__ = property(lambda self: itertools.count)

    def __next__(self) -> Any:
        number, self.upcoming = self.upcoming, self.upcoming + 1
        return number

    def __repr__(self) -> str:
        return f"count({self.upcoming})"

    def __reduce_ex__(self, protocol: object) -> Any:
        return Count, (), vars(self)
