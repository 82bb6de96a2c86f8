"""The record of what code tried to learn from values that are only partly known."""

import ast
import linecache
import logging
import sys
import traceback
from collections.abc import Iterator
from functools import lru_cache
from types import FrameType
from typing import NamedTuple, NoReturn

from schedproof.kernel.cpython.failure import is_library, nearest_user_line, place
from schedproof.kernel.cpython.structure import Slot

_LOGGING = frozenset({"debug", "info", "warning", "error", "critical"})
_FORMATTING = frozenset({"str", "repr", "format", "len", "round", "sum", "min", "max", "sorted"})


class Interrupted(BaseException):
    """Stops the code that reads. Catching it hides nothing, because the ledger has the read."""


class Read(NamedTuple):
    sources: frozenset[Slot]
    mutual: bool
    """Two vague values were compared with each other."""
    where: str
    how: str = ""
    """What the code does, if a guard signalled the read and not the stand-in itself."""


class Ledger:
    """Shared by the vague values of one state."""

    def __init__(self) -> None:
        self.read: Read | None = None
        self.hashed = False
        """A serial was hashed, so the order of some set may depend on its true value."""
        self._answers: list[bool] | None = None
        self._asked = 0

    def signal(self, sources: frozenset[Slot], mutual: bool = False, how: str = "") -> NoReturn:
        if self.read is None:
            file, line = nearest_user_line(traceback.walk_stack(sys._getframe()))
            self.read = Read(sources, mutual, place(file, line) if file else "", how)
        raise Interrupted

    def guess(self, sources: frozenset[Slot], mutual: bool) -> bool:
        """The answer to a comparison that could go either way. It is a read unless in `paths`."""
        if self._answers is None:
            self.signal(sources, mutual)
        if self._asked == len(self._answers):
            self._answers.append(False)
        self._asked += 1
        return self._answers[self._asked - 1]

    def paths(self) -> Iterator[None]:
        """Run the same code once per item, and it takes every way through its open comparisons."""
        answers: list[bool] = []
        self._answers = answers
        try:
            while True:
                self._asked = 0
                yield
                while answers and answers[-1]:
                    answers.pop()
                if not answers:
                    return
                answers[-1] = True
        finally:
            self._answers = None

    def text(self, sources: frozenset[Slot]) -> str:
        """Turning a number into text reads it, unless the text is only printed or logged."""
        for frame, line in traceback.walk_stack(sys._getframe()):
            code = frame.f_code
            if not is_library(code.co_filename) and code.co_name not in ("__repr__", "__str__"):
                lines = _printing_lines("".join(linecache.getlines(code.co_filename)))
                if line in lines and _is_printer(lines[line], frame):
                    return "?"
                break
        self.signal(sources)


def _is_printer(name: str, frame: FrameType) -> bool:
    found = frame.f_locals.get(name, frame.f_globals.get(name, frame.f_builtins.get(name)))
    return found is print or found is logging or type(found) in (logging.Logger, logging.RootLogger)


@lru_cache(maxsize=16)
def _printing_lines(source: str) -> dict[int, str]:
    """The lines that hold nothing but a call that may print or log, with the name called."""
    try:
        statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    except (SyntaxError, ValueError):
        return {}
    shared = {other.lineno for other in statements if not _printer(other)}
    return {
        line: name
        for statement in statements
        if (name := _printer(statement))
        for line in range(statement.lineno, (statement.end_lineno or 0) + 1)
        if line not in shared
    }


def _printer(statement: ast.stmt) -> str:
    match statement:
        case ast.Expr(ast.Call(ast.Name("print" as name), _, keywords) as call):
            prints = all(k.arg != "file" or ast.unparse(k.value) == "sys.stderr" for k in keywords)
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method)) as call):
            prints = method in _LOGGING
        case _:
            return ""
    inner = (node for node in ast.walk(call) if node is not call)
    return name if prints and not any(map(_may_keep_text, inner)) else ""


def _may_keep_text(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name(name)):
            return name not in _FORMATTING
        case ast.Call(ast.Attribute(ast.Constant(str()))):
            return False
    return isinstance(node, ast.Call | ast.NamedExpr | ast.Yield)
