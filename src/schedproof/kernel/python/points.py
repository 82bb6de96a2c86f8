"""What coverage counts: each statement of a function, and each outcome of each of its tests."""

import ast
import linecache
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

Position = tuple[int, int]


class Point(NamedTuple):
    """`outcome` is None for a statement. The line and the column are where the node begins."""

    file: str
    line: int
    column: int
    outcome: bool | None = None


class Span(NamedTuple):
    start: Position
    end: Position

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class Test(NamedTuple):
    """Of an `if`, a `while`, a conditional expression, a comprehension or a `case`."""

    span: Span
    then: Span
    """What runs first if it is true."""
    text: str


class Outline(NamedTuple):
    statements: Mapping[Position, Span]
    tests: Mapping[Position, Test]
    functions: Mapping[Position, str]
    """For each statement and test, the outermost function that it is in."""

    def points(self, file: str) -> Iterator[Point]:
        yield from (Point(file, *start) for start in self.statements)
        yield from (Point(file, *start, side) for start in self.tests for side in (True, False))


def outline_of(file: str) -> Outline:
    return _outline("".join(linecache.getlines(file)))


def span_of(first: ast.expr | ast.stmt, last: ast.expr | ast.stmt | None = None) -> Span:
    last = last or first
    return Span((first.lineno, first.col_offset), (last.end_lineno or 0, last.end_col_offset or 0))


@lru_cache(maxsize=512)
def _outline(text: str) -> Outline:
    statements, tests, functions = {}, {}, {}
    for name, function in _outermost_functions(_parsed(text), ""):
        for node in ast.walk(function):
            if isinstance(node, ast.stmt) and node is not function and _does_something(node):
                span = span_of(node)
                statements[span.start], functions[span.start] = span, name
            for test, then in _tests_in(node):
                if not _may_be_folded(test):
                    span = span_of(test)
                    tests[span.start] = Test(span, then, ast.unparse(test))
                    functions[span.start] = name
    return Outline(statements, tests, functions)


def _parsed(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _outermost_functions(node: ast.AST, prefix: str) -> Iterator[tuple[str, ast.AST]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            yield prefix + getattr(child, "name", "<lambda>"), child
        else:
            own = f"{child.name}." if isinstance(child, ast.ClassDef) else ""
            yield from _outermost_functions(child, prefix + own)


def _does_something(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None) | ast.Global() | ast.Nonlocal():
            return False
    return True


def _may_be_folded(test: ast.expr) -> bool:
    """As in `while True`, which is no choice, and of which CPython compiles no test."""
    match test:
        case ast.BoolOp(_, parts):
            return any(map(_may_be_folded, parts))
        case ast.UnaryOp(_, part):
            return _may_be_folded(part)
    return isinstance(test, ast.Constant) or getattr(test, "id", "") == "__debug__"


def _tests_in(node: ast.AST) -> Iterator[tuple[ast.expr, Span]]:
    match node:
        case (
            ast.If(test, body) | ast.While(test, body) | ast.match_case(_, ast.expr() as test, body)
        ):
            yield test, span_of(body[0], body[-1])
        case ast.IfExp():
            yield node.test, span_of(node.body)
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
            item = node.key if isinstance(node, ast.DictComp) else node.elt
            parts = [part for each in node.generators for part in (each.iter, *each.ifs)]
            filters = [test for each in node.generators for test in each.ifs]
            for part, following in zip(parts, [*parts[1:], item], strict=True):
                if part in filters:
                    yield part, span_of(following)
