"""The values of the unknowns, in *cells*: sets of values that no test so far tells apart.

A set of cells is an int with a bit for each. Cells are known by the points that lie in them. Where
the ranges are small, all points are listed. Otherwise there is a sample, which grows until Z3 shows
that it meets every cell.
"""

import operator
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import prod

import numpy as np
from numpy.typing import NDArray

from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.solver import Answer, Solver
from schedproof.kernel.search.budget import Budget, OutOfBudget
from schedproof.kernel.search.unknowns.terms import Sum, Test

Points = NDArray[np.int64]
"""A row for each unknown, and a column for each point."""

MOST_POINTS = 400_000
_SAMPLE = 20_000
_RLIMIT = 200_000_000
_AT_ONCE = 2_000
_ROUND_NUMBERS = np.outer([1 << 40, 1 << 30, 1 << 20, 1000, 100, 1], range(1, 1000)).ravel()
"""The roundest first."""


class Cells:
    def __init__(self, ranges: Sequence[range]) -> None:
        self._ranges = ranges
        self._ends = [np.array([[each[end]] for each in ranges]) for end in (0, -1)]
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
        lows, highs = self._ends
        for row in [*range(len(point))] * (0 if self._has_every_point else 2):
            others = np.where(point == point[row], np.append(_ROUND_NUMBERS, point[row]), point)
            is_alike = _outcomes(self._tests, others) == _outcomes(self._tests, point)
            is_inside = (lows <= others) & (others <= np.minimum(highs, 4 * abs(point) + 1000))
            point = others[:, [np.argmax(is_alike.all(axis=0) & is_inside.all(axis=0))]]
        return tuple(point.ravel().tolist())

    def add_missing(self, budget: Budget) -> bool:
        """False once it is shown that no values lie outside the cells."""
        if self._has_every_point:
            return False
        tests = self._tests
        seen: dict[bytes, list[int]] = {}
        self._spread(tests, self._samples, seen, budget)
        if len(seen) == len(self):
            self._ask_z3(tests, seen, budget)
        if len(seen) == len(self):
            return False
        self._points = np.hstack([self._points, _columns(seen)[:, len(self) :]])
        self._cell_of = np.zeros(self._points.shape[1], np.int64)
        for test in tests:
            self._split_by(test)
        return True

    def _ask_z3(self, tests: Sequence[Test], seen: dict[bytes, list[int]], budget: Budget) -> None:
        """For points in other cells, until there are none."""
        unknowns = [t.symbol(f"x{number}") for number in range(len(self._ranges))]
        passes = [_formula(test, unknowns) for test in tests]
        solver, stated = Solver(np.inf, _RLIMIT), 0
        for unknown, values in zip(unknowns, self._ranges, strict=True):
            solver.state([t.within(t.number(values.start), unknown, t.number(values.stop))])
        while True:
            solver.state([t.not_(_any_of(_outcomes(tests, _columns(seen)[:, stated:]), passes))])
            answer, stated = solver.ask(), len(seen)
            if answer is Answer.UNSAT:
                return
            if answer is Answer.UNKNOWN:
                raise OutOfBudget("Z3 could not show that no values were left out")
            self._spread(tests, np.array([solver.values(unknowns)], np.int64).T, seen, budget)

    def _split_by(self, test: Test) -> None:
        halves = 2 * self._cell_of + test.outcomes(self._points)
        exists = np.bincount(halves) > 0
        self._cell_of = (np.cumsum(exists) - 1)[halves]
        first = np.empty(np.count_nonzero(exists), np.int64)
        first[self._cell_of[::-1]] = np.arange(len(halves))[::-1]
        self._firsts, self._samples = first.tolist(), self._points[:, first]

    def _spread(
        self, tests: Sequence[Test], points: Points, seen: dict[bytes, list[int]], budget: Budget
    ) -> None:
        """From cell to neighbouring cell. This only saves Z3 the work of finding each."""
        pending = [points]
        while pending:
            budget.need_time(f"dividing the sizes into {len(seen):,} classes")
            points = pending.pop()
            rows = np.ascontiguousarray(np.packbits(_outcomes(tests, points), axis=0).T)
            keys, places = np.unique(rows.view(f"V{rows.shape[1]}"), return_index=True)
            new = {k: at for k, at in zip(keys.tolist(), places, strict=True) if k not in seen}
            points = points[:, list(new.values())]
            seen |= zip(new, points.T.tolist(), strict=True)
            for start in range(0, len(new), _AT_ONCE):
                pending.append(np.hstack([*self._beyond(tests, points[:, start:][:, :_AT_ONCE])]))

    def _beyond(self, tests: Sequence[Test], points: Points) -> Iterator[Points]:
        """Along some lines, the first point at which a test has its other outcome."""
        lows, highs = self._ends
        sums = [*map(_sum_of, tests)]
        sums += [_sum_of(each).times(-1) for each in tests if each.comparison is operator.eq]
        factors = np.array([each.factors for each in sums], np.int64).reshape(-1, len(points))
        values = factors @ points + np.array([each.constant for each in sums], np.int64)[:, None]
        axes = np.eye(len(points), dtype=np.int64)
        slants = [a + sign * b for a, b in combinations(axes, 2) for sign in (1, -1)]
        far = (highs - lows).max() + 1
        for direction in (sign * each for each in [*axes, *slants] for sign in (1, -1)):
            slopes = (factors @ direction)[:, None]
            gaps = np.where(values > 0, values - 1, -values) // np.maximum(abs(slopes), 1) + 1
            nears = np.where(values > 0, slopes < 0, slopes > 0)
            steps = np.where(nears, gaps, far).min(axis=0, initial=far)
            yield np.clip(points + direction[:, None] * steps, lows, highs)


def _columns(seen: dict[bytes, list[int]]) -> Points:
    return np.array(list(seen.values()), np.int64).T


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


def _outcomes(tests: Sequence[Test], points: Points) -> NDArray[np.bool_]:
    """A row for each test, and one more, so that there is always one."""
    return np.stack([*(test.outcomes(points) for test in tests), np.ones(points.shape[1], bool)])


def _sum_of(test: Test) -> Sum:
    assert isinstance(test.left, Sum)
    return test.left


def _formula(test: Test, unknowns: Sequence[t.Term]) -> t.Term:
    factors, constant = _sum_of(test)
    total = t.combine(zip(factors, unknowns, strict=True)) + constant
    return (t.eq if test.comparison is operator.eq else t.le)(total, t.ZERO)


def _any_of(cells: NDArray[np.bool_], passes: Sequence[t.Term]) -> t.Term:
    """That the tests have the outcomes of one of these columns, as a tree of decisions."""
    if not passes:
        return t.TRUE
    is_shared = cells[:-1].all(axis=1) | ~cells[:-1].any(axis=1)
    shared = [
        passes[at] if cells[at, 0] else t.not_(passes[at])
        for at in np.flatnonzero(is_shared).tolist()
    ]
    if is_shared.all():
        return t.and_(*shared)
    first, *rest = np.flatnonzero(~is_shared).tolist()
    others, later = cells[[*rest, -1]], [passes[at] for at in rest]
    sides = (_any_of(others[:, cells[first] == side], later) for side in (True, False))
    return t.and_(*shared, t.ite(passes[first], *sides))
