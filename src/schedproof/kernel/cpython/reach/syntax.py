"""Source without its comments, docstrings and layout, the same on every version of Python."""

import ast
import copy
import dis
import hashlib
import json
import linecache
import sys
from dataclasses import dataclass
from functools import cache
from types import CodeType, FunctionType
from typing import Any

from schedproof.kernel.ir import Unsupported
from schedproof.kernel.python.source import Definition, definition_of

_LAYOUT = {"ctx", "kind", "type_comment"}


@dataclass(frozen=True)
class Outline:
    digest: str
    names: tuple[tuple[str, ...], ...]
    """Each name that it reads, with the attributes that follow: ("policies", "easy")."""
    imports: tuple[ast.Import | ast.ImportFrom, ...]
    attributes: frozenset[str]
    """The name of each attribute that it uses, of whatever object."""
    bound: frozenset[str]
    """The names that some scope within it binds."""


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def source_of(function: object) -> Definition | None:
    try:
        return definition_of(function) if isinstance(function, FunctionType) else None
    except Unsupported:
        return None


def class_sources(kind: type) -> list[ast.ClassDef]:
    """All of its name in its file, for a class does not know its line."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    classes = _classes("".join(linecache.getlines(file or "")))
    return [node for node in classes if node.name == kind.__name__]


def statements_of(node: Definition) -> list[ast.stmt]:
    if isinstance(node, ast.Lambda):
        return [ast.Return(node.body)]
    return [statement for statement in node.body if not _is_docstring(statement)]


def spelled(node: Definition) -> str:
    bare = copy.deepcopy(node)
    for part in ast.walk(bare):
        if isinstance(part, ast.FunctionDef):
            part.body = statements_of(part) or [ast.Pass()]
    return ast.unparse(bare)


@cache
def outline(node: ast.AST) -> Outline:
    names: set[tuple[str, ...]] = set()
    imports: list[ast.Import | ast.ImportFrom] = []

    def plain(part: Any, attributes: tuple[str, ...] = ()) -> Any:
        if isinstance(part, list):
            return [plain(item) for item in part if not _is_docstring(item)]
        if isinstance(part, ast.Constant):
            return literal(part.value)
        if not isinstance(part, ast.AST):
            return part
        if isinstance(part, ast.Attribute):
            return [plain(part.value, (part.attr, *attributes)), ".", part.attr]
        if isinstance(part, ast.JoinedStr):
            # Versions differ in how they cut up the text between the fields.
            return "f" + "".join(
                str(piece.value).replace("{", "{{")
                if isinstance(piece, ast.Constant)
                else f"{{{digest(plain(piece))}}}"
                for piece in part.values
            )
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load):
            names.add((part.id, *attributes))
        elif isinstance(part, ast.Import | ast.ImportFrom):
            imports.append(part)
        # Later versions add fields, which are empty in source that earlier ones can read.
        fields = {key: value for key, value in ast.iter_fields(part) if value not in (None, [])}
        return [type(part).__name__, {k: plain(v) for k, v in fields.items() if k not in _LAYOUT}]

    text, parts = digest(plain(node)), list(ast.walk(node))
    attributes = {part.attr for part in parts if isinstance(part, ast.Attribute)}
    bound = {part.arg for part in parts if isinstance(part, ast.arg)}
    bound |= {p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
    return Outline(
        text, tuple(sorted(names)), tuple(imports), frozenset(attributes), frozenset(bound)
    )


def nameless(node: Definition) -> ast.AST:
    """What a predicate says: its parameters and body, the same for a `def` as for a lambda."""
    parameters = [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    names = ast.Global(parameters)
    return ast.Module([names, *statements_of(node)], [])


def outline_of_bytecode(code: CodeType) -> Outline:
    """For a function with no source. It differs between versions of Python."""
    codes = codes_in(code)
    names = {name for each in codes for name in each.co_names}
    imports = (ast.Import([ast.alias(name)]) for name in sorted(operands(codes, "IMPORT_NAME")))
    text = digest(
        [(each.co_code.hex(), each.co_exceptiontable.hex(), each.co_names) for each in codes],
        [[_constant(constant) for constant in each.co_consts] for each in codes],
    )
    loaded = sorted(operands(codes, "LOAD_GLOBAL", "LOAD_NAME", "IMPORT_NAME"))
    return Outline(text, tuple(zip(loaded)), tuple(imports), frozenset(names), frozenset())


def codes_in(code: CodeType) -> list[CodeType]:
    """It, and the code of all that is defined in it."""
    codes = [code]
    for each in codes:
        codes += (constant for constant in each.co_consts if isinstance(constant, CodeType))
    return codes


def operands(codes: list[CodeType], *operations: str) -> set[str]:
    listing = (op for each in codes for op in dis.get_instructions(each))
    return {op.argval for op in listing if op.opname in operations}


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def literal(value: object) -> str:
    return hex(value) if type(value) is int else ascii(value)


def _constant(value: object) -> Any:
    if isinstance(value, frozenset):
        return sorted(map(ascii, value))
    return None if isinstance(value, CodeType) else literal(value)


def _is_docstring(node: object) -> bool:
    return (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Constant)
        and isinstance(node.value.value, str)
    )


@cache
def _classes(text: str) -> list[ast.ClassDef]:
    nodes: list[ast.AST] = [ast.parse(text)]
    for node in nodes:
        nodes += (each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.expr))
    return [node for node in nodes if isinstance(node, ast.ClassDef)]
