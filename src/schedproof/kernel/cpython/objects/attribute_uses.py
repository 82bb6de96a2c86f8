"""What the source of a class's module does with an attribute.

No verdict rests on this, since `Forgetful` checks each use as it is made.
"""

import ast
import linecache
import sys
from functools import cache
from types import FunctionType
from typing import NamedTuple

from schedproof.kernel.cpython.failure import is_library, place

_BY_KEY = frozenset({"get", "pop", "setdefault", "add", "discard", "remove"})


class _Use(NamedTuple):
    node: ast.Attribute
    parent: ast.AST
    grandparent: ast.AST
    file: str


def is_only_looked_up(cls: type, name: str) -> bool:
    uses = _uses(cls, name)
    return bool(uses) and all(map(_is_lookup, uses))


def _is_lookup(use: _Use) -> bool:
    match use.parent:
        case (
            ast.Subscript(value=table)
            | ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[table])
        ):
            return table is use.node
        case ast.Attribute(attr=method):
            call = use.grandparent
            return method in _BY_KEY and isinstance(call, ast.Call) and bool(call.args)
    return _is_store(use) and not isinstance(use.parent, ast.AugAssign)


def last_change(cls: type, name: str) -> str:
    """The file and line, or nothing if the module does not name the attribute."""
    uses = _uses(cls, name)
    changes = [use for use in uses if _is_store(use) or _is_stored_into(use)] or uses
    last = max(changes, key=lambda use: use.node.lineno, default=None)
    return place(last.file, last.node.lineno) if last else ""


def _is_store(use: _Use) -> bool:
    return isinstance(use.node.ctx, ast.Store)


def _is_stored_into(use: _Use) -> bool:
    if isinstance(use.parent, ast.Subscript):
        return isinstance(use.parent.ctx, ast.Store)
    return isinstance(use.parent, ast.Attribute) and use.parent.attr in ("append", "add")


@cache
def _uses(cls: type, name: str) -> list[_Use]:
    members = [member for base in cls.__mro__ for member in vars(base).values()]
    files = {member.__code__.co_filename for member in members if type(member) is FunctionType}
    files.add(getattr(sys.modules.get(cls.__module__), "__file__", None) or "<string>")
    return [
        _Use(node, parent, grandparent, file)
        for file in sorted(files)
        if not is_library(file)
        for grandparent in ast.walk(_tree(file))
        for parent in ast.iter_child_nodes(grandparent)
        for node in ast.iter_child_nodes(parent)
        if isinstance(node, ast.Attribute) and node.attr == name
    ]


def _tree(file: str) -> ast.AST:
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return ast.Module([], [])
