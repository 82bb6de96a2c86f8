"""Answers the questions of native code. A *region* is the values for which a step goes one way."""

import ctypes
import operator
import weakref
from collections.abc import Mapping
from functools import partial

from schedproof.kernel.native import memory, unknowns
from schedproof.kernel.native.unknowns import EVERYWHERE, NAMES, Question
from schedproof.kernel.search.unknowns.expressions import Comparison, Expressions, Test
from schedproof.kernel.search.unknowns.partition import Partition

_OUTCOME, _PASSING = int(Question.OUTCOME), int(Question.PASSING)
_COMPARISONS: dict[int, Comparison] = {Question.AT_MOST: operator.le, Question.EQUAL: operator.eq}


class Regions:
    """A test's name is twice its number, plus 1 if passing it means yes.

    A region is a set of outcomes, with a bit for each name that says yes there.
    """

    def __init__(self, bindings: Mapping[int, int | range]) -> None:
        self.expressions = Expressions(bindings)
        self.cells = Partition(self.expressions.ranges)
        self.failure: BaseException | None = None
        """Native code cannot pass it on, and has gone on with a wrong answer."""
        self._tests: list[Test] = []
        self._numbers: dict[Test, int] = {}
        self._regions, self._outcomes = {0: EVERYWHERE}, [0]
        self._origins = [(EVERYWHERE, 0)]
        """For each region: one that it is a part of, and the outcome that sets it apart."""
        # A weak reference, so that its large tables are freed as soon as its survey ends.
        self._callback = ctypes.CFUNCTYPE(None)(partial(Regions._fill_entry, weakref.proxy(self)))
        self.table = memory.Cells(unknowns.TABLE_WORDS, scattered=True)
        self.table.view[unknowns.ASK] = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self.renumber()

    def refine(self) -> bool:
        """Split the cells by the tests that are new. True if that made more."""
        return self.cells.refine(self._tests)

    def renumber(self) -> None:
        """For when there are more cells."""
        self._cells = {EVERYWHERE: (1 << len(self.cells)) - 1}
        self._saying_yes: dict[int, int] = {}

    def cells_of(self, region: int) -> int:
        cells = self._cells.get(region)
        if cells is None:
            whole, name = self._origins[region]
            if name not in self._saying_yes:
                passing = self.cells.passing(self._tests[name >> 1])
                self._saying_yes[name] = passing if name & 1 else ~passing
            cells = self._cells[region] = self.cells_of(whole) & self._saying_yes[name]
        return cells

    def _fill_entry(self) -> None:
        view, answer = self.table.view, 0
        at = view[unknowns.OPEN_ENTRY]
        try:
            answer = self._answer(view[at], view[at + 1], view[at + 2])
        except BaseException as error:
            self.failure = self.failure or error
        view[at + unknowns.ANSWER] = answer

    def _answer(self, question: int, left: int, right: int) -> int:
        if question > _OUTCOME:
            return self._part(left, right - NAMES ^ (question != _PASSING))
        if question == _OUTCOME:
            passes = self._tests[left - NAMES >> 1].outcomes(self.cells.point(right))
            return int(passes == left & 1)
        if question in _COMPARISONS:
            return self._test(_COMPARISONS[question], left, right)
        return self.expressions.computed(question, left, right)

    def _test(self, comparison: Comparison, left: int, right: int) -> int:
        found = self.expressions.compared(comparison, left, right)
        if isinstance(found, bool):
            return int(found)
        test, means_yes = found
        if test not in self._numbers:
            self._numbers[test] = len(self._tests)
            self._tests.append(test)
        return NAMES + 2 * self._numbers[test] + means_yes

    def _part(self, region: int, name: int) -> int:
        narrower = self._outcomes[region] | 1 << name
        part = self._regions.setdefault(narrower, len(self._outcomes))
        if part == len(self._outcomes):
            self._outcomes.append(narrower)
            self._origins.append((region, name))
        return part
