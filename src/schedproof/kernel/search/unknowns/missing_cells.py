"""Finds the cells that a sample of points misses. Only Z3 can say that none is left."""

import operator
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import inf

import numpy as np
from numpy.typing import NDArray

from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.solver import Answer, Solver
from schedproof.kernel.search.budget import Budget, OutOfBudget
from schedproof.kernel.search.unknowns.expressions import Sum, Test

Points = NDArray[np.int64]
"""A row for each unknown, and a column for each point."""

_RLIMIT = 200_000_000
_AT_ONCE = 2_000


def outcomes_at(tests: Sequence[Test], points: Points) -> NDArray[np.bool_]:
    """A row for each test, and one more, so that there is always one."""
    return np.stack([*(test.outcomes(points) for test in tests), np.ones(points.shape[1], bool)])


def ends_of(ranges: Sequence[range]) -> list[Points]:
    """The lowest point and the highest."""
    return [np.array([[each[end]] for each in ranges]) for end in (0, -1)]


def missing_points(
    ranges: Sequence[range], tests: Sequence[Test], known: Points, budget: Budget
) -> Points:
    """In other cells than those of the `known`, one in each. None only if there is no other."""
    hunt, count = _Hunt(ranges, tests, budget), known.shape[1]
    hunt.spread_from(known)
    if hunt.points.shape[1] == count:
        hunt.ask_z3()
    return hunt.points[:, count:]


class _Hunt:
    def __init__(self, ranges: Sequence[range], tests: Sequence[Test], budget: Budget) -> None:
        self._ranges, self._tests, self._budget = ranges, tests, budget
        self._sums = [test.left for test in tests if isinstance(test.left, Sum)]
        self._seen: dict[bytes, list[int]] = {}

    @property
    def points(self) -> Points:
        return np.array(list(self._seen.values()), np.int64).T

    def ask_z3(self) -> None:
        """For points in other cells, until there are none."""
        unknowns = [t.symbol(f"x{number}") for number in range(len(self._ranges))]
        passes = []
        for test, (factors, constant) in zip(self._tests, self._sums, strict=True):
            total = t.combine(zip(factors, unknowns, strict=True)) + constant
            passes.append((t.eq if test.comparison is operator.eq else t.le)(total, t.ZERO))
        solver, stated = Solver(inf, _RLIMIT), 0
        for unknown, values in zip(unknowns, self._ranges, strict=True):
            solver.state([t.within(t.number(values.start), unknown, t.number(values.stop))])
        while True:
            cells = outcomes_at(self._tests, self.points[:, stated:])
            solver.state([t.not_(_any_of(cells, passes))])
            answer, stated = solver.ask(), len(self._seen)
            if answer is Answer.UNSAT:
                return
            if answer is Answer.UNKNOWN:
                raise OutOfBudget("Z3 could not show that no values were left out")
            self.spread_from(np.array([solver.values(unknowns)], np.int64).T)

    def spread_from(self, points: Points) -> None:
        """From cell to neighbouring cell. This only saves Z3 the work of finding each."""
        pending, seen = [points], self._seen
        while pending:
            self._budget.need_time(f"{len(seen):,} cells")
            points = pending.pop()
            rows = np.ascontiguousarray(np.packbits(outcomes_at(self._tests, points), axis=0).T)
            keys, places = np.unique(rows.view(f"V{rows.shape[1]}"), return_index=True)
            new = {k: at for k, at in zip(keys.tolist(), places, strict=True) if k not in seen}
            points = points[:, list(new.values())]
            seen |= zip(new, points.T.tolist(), strict=True)
            for start in range(0, len(new), _AT_ONCE):
                pending.append(np.hstack([*self._beyond(points[:, start : start + _AT_ONCE])]))

    def _beyond(self, points: Points) -> Iterator[Points]:
        """Along some lines, the first point at which a test has its other outcome."""
        lows, highs = ends_of(self._ranges)
        pairs = zip(self._tests, self._sums, strict=True)
        sums = [*self._sums, *(s.times(-1) for test, s in pairs if test.comparison is operator.eq)]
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
