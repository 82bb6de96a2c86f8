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
from schedproof.kernel.cpython.files import FilesSeen
from schedproof.kernel.cpython.structure import Slot
from schedproof.kernel.huge_ints import SHORT_INTS

_LOGGING = frozenset({"debug", "info", "warning", "error", "critical"})
_MAKE_TEXT = frozenset({"str", "repr", "format"})
_MEASURE = frozenset({"len", "round", "sum", "min", "max", "sorted"})


class Interrupted(BaseException):
    """Stops the code that reads. Catching it hides nothing, because the log has the read."""


class Read(NamedTuple):
    sources: frozenset[Slot]
    mutual: bool
    """Two stand-ins were compared with each other."""
    where: str
    how: str = ""
    """What the code does, if a guard signalled the read and not the stand-in itself."""


class ReadLog:
    """Shared by the stand-ins of one state."""

    def __init__(self) -> None:
        self.read: Read | None = None
        self.hashed = False
        """A serial was hashed, so the order of some set may depend on its true value."""
        self.doubt = ""
        """Why what the code was seen to do is only a sample of what it may do."""
        self.files = FilesSeen()
        self.calls_packages = False
        """A third-party package was called, or was handed to some code that may call it."""
        self.lost = ""
        """What the code needs of a state that its key leaves out. The search cannot go on."""
        self.premises: set[str] = set()
        """What was taken for granted of the size of a number."""
        self.rebuilt: object = None
        """The state in hand, if it was made from a key and so has objects of its own."""
        self.rebuilt_sets = False
        self.shufflers: list[object] = []
        """The sets whose order this step may have handed on to a set of other members."""
        self.identified: list[object] = []
        """What this step gave to `id`."""
        self._answers: list[bool] | None = None
        self._asked = 0

    def signal(self, sources: frozenset[Slot], mutual: bool = False, how: str = "") -> NoReturn:
        if self.read is None:
            file, line = nearest_user_line(traceback.walk_stack(sys._getframe()))
            self.read = Read(sources, mutual, place(file, line) if file else "", how)
        raise Interrupted

    def lose(self, what: str) -> None:
        self.lost = self.lost or what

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
        if is_printing():
            self.premises.add(SHORT_INTS)
            return "?"
        self.signal(sources)


def is_printing() -> bool:
    """Whether the user's line that is running does nothing but print or log."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        code = frame.f_code
        if not is_library(code.co_filename) and code.co_name not in ("__repr__", "__str__"):
            lines = _printing_lines("".join(linecache.getlines(code.co_filename)))
            return line in lines and _is_printer(lines[line], frame)
    return False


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


def _makes_text(node: ast.AST) -> bool:
    match node:
        case ast.Name(name):
            return name in _MAKE_TEXT
        case ast.BinOp(ast.Constant(str()), ast.Mod()) | ast.Attribute(ast.Constant(str())):
            return True
    return isinstance(node, ast.FormattedValue)


def _may_keep_text(node: ast.AST) -> bool:
    """Or look at it, and so raise for some numbers only."""
    match node:
        case ast.Call(ast.Name(name)) if name not in _MEASURE:
            return name not in _MAKE_TEXT
        case ast.Call(ast.Attribute(ast.Constant(str()), "format" | "join")):
            return False
        case ast.IfExp(test=part) | ast.FormattedValue(format_spec=ast.AST() as part):
            return any(map(_makes_text, ast.walk(part)))
        case ast.Call(ast.Name()) | ast.Subscript() | ast.Compare() | ast.comprehension():
            return any(map(_makes_text, ast.walk(node)))
    return isinstance(node, ast.Call | ast.NamedExpr | ast.Yield)


def here() -> str:
    """The line of users' code that is running."""
    return place(*nearest_user_line(traceback.walk_stack(sys._getframe())))
