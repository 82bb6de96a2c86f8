"""The values of the unknowns, in *cells*: sets of values that no test so far tells apart.

A set of cells is an int with a bit for each. Cells are known by the points that lie in them. Where
the ranges are small, all points are listed. Otherwise there is a sample, which grows until Z3 shows
that it meets every cell.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from schedproof.kernel.search.budget import Budget
from schedproof.kernel.search.unknowns.expressions import Test
from schedproof.kernel.search.unknowns.missing_cells import (
    Points,
    ends_of,
    missing_points,
    outcomes_at,
)

MOST_POINTS = 400_000
_SAMPLE = 20_000
_ROUND_NUMBERS = np.outer([1 << 40, 1 << 30, 1 << 20, 1000, 100, 1], range(1, 1000)).ravel()
"""The roundest first."""


class Partition:
    def __init__(self, ranges: Sequence[range]) -> None:
        self._ranges = ranges
        self._tests: list[Test] = []
        self._has_every_point = prod(map(len, ranges)) <= MOST_POINTS
        if self._has_every_point:
            grid = np.meshgrid(*(np.array(each, np.int64) for each in ranges), indexing="ij")
            self._points: Points = np.stack([each.ravel() for each in grid])
        else:
            self._points = _sample(ranges)
        self._cell_of = np.zeros(self._points.shape[1], np.int64)
        self._firsts, self._samples = [0], self._points[:, :1]
        """The first point of each cell."""

    def __len__(self) -> int:
        return len(self._firsts)

    @property
    def doubt(self) -> str:
        """Why it cannot be shown that every value is in a cell."""
        is_inexact = not self._has_every_point and any(test.right for test in self._tests)
        return "the rounding of floats decides, and the values are too many to try" * is_inexact

    def refine(self, tests: Sequence[Test]) -> bool:
        """Whether that made more cells, and so gave them other numbers."""
        before = len(self)
        for test in tests[len(self._tests) :]:
            self._tests.append(test)
            self._split_by(test)
        return len(self) > before

    def witness(self, cells: int) -> int:
        """The number of a point in one of them."""
        return self._firsts[(cells & -cells).bit_length() - 1]

    def point(self, number: int) -> list[int]:
        values: list[int] = self._points[:, number].tolist()
        return values

    def passing(self, test: Test) -> int:
        bits = np.packbits(test.outcomes(self._samples), bitorder="little")
        return int.from_bytes(bits.tobytes(), "little")

    def point_in(self, cells: int) -> tuple[int, ...]:
        """Values in one of them that read well: round numbers, and small ones."""
        size = (len(self) + 7) // 8
        bits = np.unpackbits(np.frombuffer(cells.to_bytes(size, "little"), "u1"), bitorder="little")
        points = self._points[:, bits[self._cell_of] == 1]
        point = points[:, [np.argmin(points.sum(axis=0))]]
        lows, highs = ends_of(self._ranges)
        for row in [*range(len(point))] * (0 if self._has_every_point else 2):
            others = np.where(point == point[row], np.append(_ROUND_NUMBERS, point[row]), point)
            is_alike = outcomes_at(self._tests, others) == outcomes_at(self._tests, point)
            is_inside = (lows <= others) & (others <= np.minimum(highs, 4 * abs(point) + 1000))
            point = others[:, [np.argmax(is_alike.all(axis=0) & is_inside.all(axis=0))]]
        return tuple(point.ravel().tolist())

    def add_missing(self, budget: Budget) -> bool:
        """False once it is shown that no values lie outside the cells."""
        if self._has_every_point:
            return False
        missing = missing_points(self._ranges, self._tests, self._samples, budget)
        if not missing.size:
            return False
        self._points = np.hstack([self._points, missing])
        self._cell_of = np.zeros(self._points.shape[1], np.int64)
        for test in self._tests:
            self._split_by(test)
        return True

    def _split_by(self, test: Test) -> None:
        halves = 2 * self._cell_of + test.outcomes(self._points)
        exists = np.bincount(halves) > 0
        self._cell_of = (np.cumsum(exists) - 1)[halves]
        first = np.empty(np.count_nonzero(exists), np.int64)
        first[self._cell_of[::-1]] = np.arange(len(halves))[::-1]
        self._firsts, self._samples = first.tolist(), self._points[:, first]


def _sample(ranges: Sequence[range]) -> Points:
    """Any points would do. Round shares of a range, and their neighbours, meet most cells."""
    random = np.random.default_rng(0)
    rows = []
    for values in ranges:
        parts = random.choice([2, 4, 8, 12, 48, 1000], _SAMPLE)
        round_ones = (random.integers(0, parts + 1) * (values[-1] / parts)).astype(np.int64)
        nudges = random.choice([0, 0, 0, 1, -1, 2], _SAMPLE)
        rows.append(np.clip(round_ones + nudges, values[0], values[-1]))
    return np.stack(rows)
