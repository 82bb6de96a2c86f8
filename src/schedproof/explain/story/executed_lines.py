"""The lines that a function takes, with those of all that it calls, as CPython runs it."""

import ast
import inspect
import linecache
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import schedspec
from schedproof.explain.story.data import Source, TakenLine
from schedproof.explain.story.words import one_line
from schedproof.inputs import shown
from schedproof.kernel.cpython.failure import is_library
from schedproof.kernel.cpython.watchdog import Hang, Watchdog

_MOST_FOR_A_CALL = 50_000
_MOST_FOR_A_STORY = 400_000
_SPEC = Path(schedspec.__file__).parent


class _Enough(BaseException):
    """Ends a call that has taken too many lines, as one that never returns does."""


def code_of(function: Any) -> CodeType | None:
    while isinstance(function, partial):
        function = function.func
    for candidate in (inspect.unwrap(function), type(function).__call__):
        if isinstance(code := getattr(candidate, "__code__", None), CodeType):
            return code
    return None


class Tracer:
    """Follows `functions` wherever they are called. `sources` grows as their lines are met."""

    def __init__(self, watchdog: Watchdog, *functions: Any) -> None:
        self.sources: list[Source] = []
        self._watchdog = watchdog
        self._roots = [code for function in functions if (code := code_of(function))]
        self._budget = _MOST_FOR_A_STORY
        self._blocks: dict[str, list[tuple[int, int, str]]] = {}
        self._known: dict[tuple[str, int], int] = {}
        for code in self._roots:
            self._source_at(code.co_filename, code.co_firstlineno)

    def taken(self, call: Callable[..., Any], *args: Any) -> tuple[TakenLine, ...] | None:
        if self._budget <= 0:
            return None
        counts: Counter[tuple[str, int]] = Counter()
        floor, depth = self._budget - _MOST_FOR_A_CALL, 0

        def on_call(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal depth
            code = frame.f_code
            if code not in self._roots and (not depth or is_library(code.co_filename)):
                return None
            depth += 1
            return on_line

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal depth
            if event == "return":
                depth -= 1
            elif event == "line":
                counts[frame.f_code.co_filename, frame.f_lineno] += 1
                self._budget -= 1
                if self._budget < floor:
                    raise _Enough
            return on_line

        def traced() -> None:
            previous = sys.gettrace()
            sys.settrace(on_call)
            try:
                call(*args)
            finally:
                sys.settrace(previous)

        # The judge has already said how the call ends. Only its way there matters here.
        try:
            with suppress(Exception, SystemExit, _Enough):
                self._watchdog.call(traced)
        except Hang:
            self._budget = 0
        placed = ((self._source_at(*place), place[1], times) for place, times in counts.items())
        return tuple(TakenLine(at, line, times) for at, line, times in placed if at is not None)

    def _source_at(self, file: str, line: int) -> int | None:
        if file not in self._blocks:
            self._blocks[file] = _blocks(file)
        for first, last, name in self._blocks[file]:
            if first <= line <= last:
                if (file, first) not in self._known:
                    self._known[file, first] = len(self.sources)
                    lines = linecache.getlines(file)[first - 1 : last]
                    texts = tuple(one_line(text.rstrip().expandtabs(4)) for text in lines)
                    self.sources.append(Source(name, one_line(label_of(file)), first, texts))
                return self._known[file, first]
        return None


def _blocks(file: str) -> list[tuple[int, int, str]]:
    """The outermost functions and other statements of a file: first line, last line and name."""
    try:
        statements = ast.parse("".join(linecache.getlines(file))).body
    except (SyntaxError, ValueError, RecursionError):
        return []
    blocks = []
    while statements:
        node = statements.pop()
        if isinstance(node, ast.ClassDef):
            statements += node.body
            continue
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        blocks.append((first, node.end_lineno or first, getattr(node, "name", "lambda")))
    return blocks


def label_of(file: str) -> str:
    """A built-in policy has the same name wherever it is installed."""
    path = Path(file)
    return path.relative_to(_SPEC.parent).as_posix() if path.is_relative_to(_SPEC) else shown(path)
