"""Coverage of compiled code: the front end plants a store at each statement and each test.

A probe is an effect, so all that decides whether it runs stays in the cone of influence. A search
with probes may therefore store more states. It never stores fewer, and no probe is ever read.
"""

import ast
import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from schedproof.kernel.python.points import Outline, Point, outline_of

_Pair = ctypes.c_int64 * 2


class Probes:
    """Native code holds their addresses, so they must outlive it."""

    def __init__(self, is_measured: Callable[[str], bool]) -> None:
        self._is_measured = is_measured
        self._outlines: dict[str, Outline] = {}
        self._pairs: dict[Point, ctypes.Array[ctypes.c_int64]] = {}

    def address(self, file: str, node: ast.stmt | ast.expr) -> int | None:
        """Of two words: one that a statement or a false test sets, and one for a true test."""
        if not self._is_measured(file):
            return None
        if file not in self._outlines:
            self._outlines[file] = outline_of(file)
        outline, start = self._outlines[file], (node.lineno, node.col_offset)
        if isinstance(node, ast.stmt):
            point, is_counted = Point(file, *start), start in outline.statements
        else:
            # The first operand of `and` begins where the whole test does.
            test, end = outline.tests.get(start), (node.end_lineno, node.end_col_offset)
            point, is_counted = Point(file, *start, False), bool(test and test.span.end == end)
        return ctypes.addressof(self._pairs.setdefault(point, _Pair())) if is_counted else None

    def reached(self) -> Iterator[Point]:
        for point, (first, second) in self._pairs.items():
            if first:
                yield point
            if second:
                yield point._replace(outcome=True)


planted: ContextVar[Probes | None] = ContextVar("planted", default=None)


@contextmanager
def probing(probes: Probes | None) -> Iterator[None]:
    """What is lowered meanwhile has these probes, or none."""
    token = planted.set(probes)
    try:
        yield
    finally:
        planted.reset(token)
