"""The syntax tree of a Python function, and the names that it binds."""

import __future__

import ast
import linecache
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from schedproof.kernel.ir import Location, Unsupported

Definition: TypeAlias = ast.FunctionDef | ast.Lambda
Comprehension: TypeAlias = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def definition_of(function: FunctionType) -> Definition:
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    found = [
        node
        for node in _definitions_at(text, code.co_firstlineno)
        if getattr(node, "name", "<lambda>") == code.co_name
    ]
    if len(found) > 1:
        found = [node for node in found if _covers(node, code)]
    where = Location(code.co_filename, code.co_firstlineno, 1)
    if not found:
        raise Unsupported(f"the source of {function.__qualname__} cannot be read", where)
    if not _is_compiled_from(code, text, found[-1]):
        cause = f"the code of {function.__qualname__} is not what its source says"
        raise Unsupported(cause, where, "import it again, and run Python without -O")
    return found[-1]


@lru_cache(maxsize=4096)
def _is_compiled_from(code: CodeType, text: str, node: Definition) -> bool:
    """The file may have been edited since it was imported, or the function's code replaced."""
    flags = code.co_flags & __future__.annotations.compiler_flag
    if code in _codes(text, flags, 0, 0):
        return True
    if any("@pytest_ar" in each.co_names for each in within(code)):
        return True  # pytest has rewritten its asserts, which keeps their meaning
    asserts = any(
        isinstance(part, ast.Assert) or getattr(part, "id", "") == "__debug__"
        for part in ast.walk(node)
    )
    # A notebook compiles each statement of a cell on its own.
    return any(
        code in _codes(text, flags, 0 if asserts else sys.flags.optimize, line)
        for line in (0, code.co_firstlineno)
    )


@lru_cache(maxsize=256)
def _codes(text: str, flags: int, optimize: int, line: int) -> frozenset[CodeType]:
    """All the code in a file, or in the one statement that covers `line`."""
    body = [each for each in _parsed(text) if not line or _spans(each, line)]
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    module = compile(ast.Module(body, []), "", "exec", flags, dont_inherit=True, optimize=optimize)
    return frozenset(within(module))


def within(code: CodeType) -> Iterator[CodeType]:
    """This code, and that of the functions and comprehensions in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from within(constant)


def define(text: str, name: str, namespace: dict[str, Any]) -> dict[str, Any]:
    """Run generated source so that the front end can read the functions that it defines."""
    file = f"<{name} {hash(text):x}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    exec(compile(text, file, "exec", dont_inherit=True, optimize=0), namespace)
    return namespace


@lru_cache(maxsize=256)
def _parsed(text: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except SyntaxError:
        return []


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _spans(node: ast.stmt, line: int) -> bool:
    return _first_line(node) <= line <= (node.end_lineno or line)


@lru_cache(maxsize=4096)
def _definitions_at(text: str, line: int) -> list[Definition]:
    """The outer before the inner."""
    nodes: list[ast.AST] = [*_parsed(text)]
    found: list[Definition] = []
    for node in nodes:
        if isinstance(node, ast.stmt) and not _spans(node, line):
            continue
        if isinstance(node, ast.FunctionDef | ast.Lambda) and _first_line(node) == line:
            found.append(node)
        nodes.extend(ast.iter_child_nodes(node))
    return found


def _covers(node: Definition, code: CodeType) -> bool:
    """Tells apart lambdas on one line, by where their instructions come from."""
    if isinstance(node, ast.FunctionDef):
        return True
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column is not None and end_column
    ]
    inside = [start <= first and last <= end for first, last in spans]
    return bool(inside) and all(inside)


@lru_cache(maxsize=4096)
def local_names(scope: Definition) -> frozenset[str]:
    arguments = scope.args
    every = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
    names = {each.arg for each in (*every, arguments.vararg, arguments.kwarg) if each}
    declared = (node for node in _own_nodes(scope) if isinstance(node, ast.Nonlocal | ast.Global))
    outer = {name for node in declared for name in node.names}
    return frozenset((names | _bound_by(_own_nodes(scope))) - outer)


@lru_cache(maxsize=4096)
def uses_of_names(node: ast.AST) -> frozenset[tuple[str, bool]]:
    """Each name within it, and whether it is assigned there."""
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    return frozenset((name.id, isinstance(name.ctx, ast.Store)) for name in names)


def names_bound_in(body: list[ast.stmt]) -> set[str]:
    """Those of the functions that it defines are among them."""
    return _bound_by(node for statement in body for node in ast.walk(statement))


def _bound_by(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
                names.add(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                names.add(name)
            case ast.ExceptHandler(name=str(name)) | ast.MatchMapping(rest=str(name)):
                names.add(name)
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
    return names


@lru_cache(maxsize=4096)
def _own_nodes(scope: Definition) -> list[ast.AST]:
    """The nodes that run in this scope. A walrus in a comprehension does; its targets do not."""
    nodes: list[ast.AST] = [*scope.body] if isinstance(scope, ast.FunctionDef) else [scope.body]
    for node in nodes:
        if isinstance(node, ast.comprehension):
            nodes.extend([node.iter, *node.ifs])
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
            inside = node.body if isinstance(node.body, list) else [node.body]
            nodes.extend(part for part in ast.iter_child_nodes(node) if part not in inside)
        else:
            nodes.extend(ast.iter_child_nodes(node))
    return nodes


@lru_cache(maxsize=4096)
def global_statements(scope: Definition) -> list[ast.Global]:
    """Each changes what a name means in the whole function, whether it is reached or not."""
    return [node for node in _own_nodes(scope) if isinstance(node, ast.Global)]


@lru_cache(maxsize=4096)
def target_names(node: Comprehension) -> frozenset[str]:
    return frozenset(
        part.id
        for clause in node.generators
        for part in ast.walk(clause.target)
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
    )


@lru_cache(maxsize=4096)
def is_generator(scope: Definition) -> bool:
    return any(type(node) in (ast.Yield, ast.YieldFrom) for node in _own_nodes(scope))
