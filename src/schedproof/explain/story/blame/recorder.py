"""What the probes report in one call of a policy. It can make one of them go the other way."""

import heapq
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from numbers import Number
from queue import PriorityQueue
from types import CodeType, FrameType
from typing import Any, NamedTuple

from schedproof.explain.story.blame.job_records import JobRecords, compared
from schedproof.kernel.cpython.failure import is_library

_MOST_CHOICES = 20_000


class Enough(BaseException):
    """Ends a call that has shown what was asked, or goes on for too long."""


class Site(NamedTuple):
    function: CodeType
    line: int
    start: int
    end: int | None
    """None if it ends on another line."""
    code: str


@dataclass
class Test:
    """One evaluation of a condition or a comparison."""

    site: Site
    signs: tuple[str, ...]
    first: int
    """The choices from this index on were made within it."""
    frame: FrameType | None
    operands: list[str] = field(default_factory=list)
    is_numeric: bool = False
    """It compares numbers, or something within it does."""
    reads: dict[str, str] = field(default_factory=dict)
    """The jobs that it reads, each with the expression that gives it."""
    about: dict[str, str] = field(default_factory=dict)
    """Those, or else the jobs in the variables around it. A caller's have no expression."""
    outcome: bool = False
    last: "Test | None" = None
    """The last comparison within it."""


@dataclass
class Ordering:
    """A sort, or the choice of a least or greatest item. Its lists are in the order it gave."""

    site: Site
    items: list[str]
    keys: list[Any]
    jobs: list[str | None]


class Recorder:
    def __init__(self, records: JobRecords) -> None:
        self.records = records
        self.start()

    def start(
        self,
        turn: int = -1,
        move: tuple[int, int] = (0, 0),
        until: Callable[[Test], bool] | None = None,
    ) -> None:
        """The choice at index `turn` is to go the other way, which for an ordering is `move`.

        With `until`, that test keeps going the other way until some test satisfies it.
        """
        self.choices: list[Test | Ordering] = []
        self.arrived = False
        self._turn, self._move, self._until = turn, move, until
        self._open: list[Test] = []

    def begin(self, site: tuple[int, int, int | None, str], signs: tuple[str, ...]) -> Test:
        frame = sys._getframe(1)
        test = Test(Site(frame.f_code, *site), signs, len(self.choices), frame)
        self._open.append(test)
        return test

    def _innermost(self) -> Test | None:
        frame = sys._getframe(2)
        return next((test for test in reversed(self._open) if test.frame is frame), None)

    def read(self, code: str, value: Any) -> Any:
        if (job := self.records.name_of(value)) and (test := self._innermost()):
            test.reads.setdefault(job, code)
        return value

    def operand(self, value: Any) -> Any:
        if test := self._innermost():
            test.operands.append(self.records.spelled(value))
            test.is_numeric |= isinstance(value, Number) and "in" not in test.signs[0]
        return value

    def end(self, test: Test, value: Any, is_condition: bool) -> Any:
        self._open = [each for each in self._open if each is not test]
        if not is_condition and type(value).__name__ not in ("bool", "bool_"):
            return value  # such as an array of answers
        test.outcome = bool(value)
        if outer := self._innermost():
            outer.reads = test.reads | outer.reads
        within = [each for each in self.choices[test.first :] if isinstance(each, Test)]
        test.last = next((each for each in reversed(within) if each.signs), None)
        test.is_numeric |= any(each.is_numeric for each in within)
        test.about, test.frame = test.reads or self._around(test.frame), None
        is_turned = self._is_turned(test)
        if self._until and 0 <= self._turn < len(self.choices) - 1:
            if self._until(test):
                self.arrived = True
                raise Enough
            if isinstance(turned := self.choices[self._turn], Test) and turned.site == test.site:
                return not turned.outcome
        return not test.outcome if is_turned else test.outcome if is_condition else value

    def _around(self, frame: FrameType | None) -> dict[str, str]:
        own = frame
        while frame and not is_library(frame.f_code.co_filename):
            named = ((self.records.name_of(v), name) for name, v in [*frame.f_locals.items()][::-1])
            if found := {job: name * (frame is own) for job, name in named if job}:
                return found
            frame = frame.f_back
        return {}

    def _is_turned(self, choice: Test | Ordering) -> bool:
        if len(self.choices) > _MOST_CHOICES:
            raise Enough
        self.choices.append(choice)
        return len(self.choices) - 1 == self._turn

    def callee(self, place: tuple[int, int, int | None, str], function: Any) -> Any:
        """Functions that order are known by identity, whatever name they go by."""
        site = Site(sys._getframe(1).f_code, *place)
        if function is sorted:
            return partial(self._sorted, site)
        if function is min or function is max:
            return partial(self._extreme, site, function)
        if function is heapq.nsmallest or function is heapq.nlargest:
            ordered = partial(self._sorted, site, reverse=function is heapq.nlargest)
            return lambda n, iterable, key=None: ordered(iterable, key=key)[: max(n, 0)]
        if function is heapq.heappop:
            return lambda heap: self._popped(site, heap, partial(function, heap))
        owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
        if type(owner) is list and name == "sort":
            return lambda **how: owner.__setitem__(slice(None), self._sorted(site, owner, **how))
        if type(owner) is PriorityQueue and name in ("get", "get_nowait"):
            return lambda *a, **how: self._popped(site, owner.queue, partial(function, *a, **how))
        if function is getattr(sys.modules.get("numpy"), "argsort", self):
            return partial(self._indices, site, function)
        return function

    def _ordered(self, site: Site, pairs: list[tuple[Any, Any]]) -> list[Any]:
        """`pairs` are the items in order, with their keys."""
        items = [item for item, _ in pairs]
        jobs = list(map(self.records.name_of, items))
        keys = [compared(key) for _, key in pairs]
        if self._is_turned(Ordering(site, list(map(self.records.spelled, items)), keys, jobs)):
            items.insert(self._move[1], items.pop(self._move[0]))
        return items

    def _sorted(self, site: Site, items: Any, key: Any = None, reverse: bool = False) -> list[Any]:
        pairs = [(item, item if key is None else key(item)) for item in list(items)]
        return self._ordered(site, sorted(pairs, key=lambda pair: pair[1], reverse=reverse))

    def _extreme(self, site: Site, function: Any, *args: Any, key: Any = None, **how: Any) -> Any:
        items = list(args[0] if len(args) == 1 else args)
        is_arithmetic = key is None and all(isinstance(item, Number) for item in items)
        if not items or (is_arithmetic and not isinstance(args[0], dict | set)):
            return function(items, key=key, **how)
        pairs = [(item, item if key is None else key(item)) for item in items]
        best = function(pairs, key=lambda pair: pair[1])
        return self._ordered(site, [best, *(pair for pair in pairs if pair is not best)])[0]

    def _popped(self, site: Site, heap: list[Any], pop: Callable[[], Any]) -> Any:
        least = pop()
        first, *rest = self._ordered(site, [(item, item) for item in (least, *heap)])
        if first is not least:
            heap[:] = rest
            heapq.heapify(heap)
        return first

    def _indices(self, site: Site, argsort: Any, keys: Any, *args: Any, **how: Any) -> Any:
        order = argsort(keys, *args, **how)
        if order.ndim == 1 and type(keys).__name__ in ("ndarray", "list"):
            order[:] = self._ordered(site, [(index, keys[index]) for index in order])
        return order
