"""Coverage of code that CPython runs, from which instruction followed which.

Lines would not do, since one line may hold several tests. The code itself is left as it is, because
the front end and the scans for hidden inputs compare it with its source.
"""

import dis
import sys
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from itertools import pairwise
from types import CodeType, FrameType
from typing import Any

from schedproof.kernel.python.points import Point, Position, Span, Test, outline_of

_OUTSIDE = -1
"""In place of an offset: where a call comes from, and where a return goes."""
_FILLERS = ("POP_TOP", "JUMP_FORWARD", "JUMP_BACKWARD", "EXTENDED_ARG")
"""They borrow the place of a neighbour, unless they are a `break` or a `continue`."""
_Arcs = set[tuple[int, int]]


class Tracer:
    def __init__(self, is_measured: Callable[[str], bool]) -> None:
        self._is_measured = is_measured
        self._arcs: dict[int, tuple[CodeType, _Arcs]] = {}

    @contextmanager
    def tracing(self) -> Iterator[None]:
        outer = sys.gettrace()
        sys._getframe().f_trace_opcodes = True  # or Python 3.12 reports no instruction at all
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(outer)

    def files(self) -> set[str]:
        return {code.co_filename for code, _ in self._arcs.values()}

    def reached(self) -> Iterator[Point]:
        for code, arcs in self._arcs.values():
            yield from _Run(code, arcs).reached()

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if not self._is_measured(code.co_filename):
            return None
        add, last = self._arcs.setdefault(id(code), (code, set()))[1].add, _OUTSIDE

        def on_instruction(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last
            if event == "opcode":
                add((last, last := frame.f_lasti))
            elif event == "return":
                add((last, _OUTSIDE))
            elif event == "exception" and argument[0] is not StopIteration:
                last = _OUTSIDE  # a test that raises has no outcome
            return on_instruction

        frame.f_trace = on_instruction
        frame.f_trace_lines, frame.f_trace_opcodes = False, True
        return on_instruction


class _Run:
    """All that one code object was seen to do."""

    def __init__(self, code: CodeType, arcs: _Arcs) -> None:
        self._file, self._ran = code.co_filename, {target for _, target in arcs}
        self._next: dict[int, list[int]] = defaultdict(list)
        for source, target in arcs:
            self._next[source].append(target)
        listing = list(dis.get_instructions(code))
        self._spans = {each.offset: span for each in listing if (span := _span_of(each))}
        self._fillers = {each.offset for each in listing if each.opname in _FILLERS}
        self._jumps = list(_conditional_jumps(listing))

    def reached(self) -> Iterator[Point]:
        outline = outline_of(self._file)
        ran = {span for offset, span in self._spans.items() if offset in self._ran}
        for test in outline.tests.values():
            for outcome in self._outcomes(test, outline.statements):
                yield Point(self._file, *test.span.start, outcome)
                ran |= {Span(test.then.start, test.then.start)} if outcome else set()
        for start, statement in outline.statements.items():
            if any(map(statement.holds, ran)):
                yield Point(self._file, *start)

    def _outcomes(self, test: Test, statements: Container[Position]) -> set[bool]:
        """Follows each of its jumps to the first instruction that belongs to something else."""
        jumps = [at for at, tested in self._jumps if test.span.holds(tested)]
        pending = [at for at in jumps if at in self._next]
        then = {offset for offset, span in self._spans.items() if test.then.holds(span)}
        # Where the compiler left no trace of the test or of what follows it, list neither side.
        if (pending and not then) or (not jumps and then & self._ran and then != {*self._spans}):
            return {True, False}
        if not pending:
            return set()
        first = min(offset for offset, span in self._spans.items() if test.span.holds(span))
        outcomes, seen = set(), set(pending)
        for source in pending:
            for target in self._next.get(source, ()):
                span = self._spans.get(target)
                if target in self._fillers and not (span and span.start in statements):
                    span = None
                if span and test.then.holds(span):
                    outcomes.add(True)
                elif target in (_OUTSIDE, first) or (span and _is_apart(span, test.span)):
                    outcomes.add(False)
                elif target not in seen:
                    seen.add(target)
                    pending.append(target)
        return outcomes


def _is_apart(one: Span, other: Span) -> bool:
    return not (one.holds(other) or other.holds(one))


def _span_of(instruction: dis.Instruction) -> Span | None:
    match instruction.positions:
        case (int(line), int(end_line), int(column), int(end_column)) if end_column:
            return Span((line, column), (end_line, end_column))
    return None


def _conditional_jumps(listing: list[dis.Instruction]) -> Iterator[tuple[int, Span]]:
    """Each with the place of the value that it tests, as its own place depends on the version."""
    proper = [each for each in listing if each.opname != "EXTENDED_ARG"]
    extended = {b.offset: a.offset for a, b in pairwise(listing) if a.opname == "EXTENDED_ARG"}
    for before, each in pairwise(proper):
        if "JUMP" in each.opname and "_IF_" in each.opname and (tested := _span_of(before)):
            # Python 3.11 reports a long jump at its prefix.
            yield from (
                (at, tested) for at in {each.offset, extended.get(each.offset, each.offset)}
            )
