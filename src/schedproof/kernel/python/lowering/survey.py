"""Finds obstacles by syntax alone, in code that the lowering had to skip. It is only for notes."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from schedproof.kernel.ir import Location, Unsupported
from schedproof.kernel.python import inspection, understood
from schedproof.kernel.python.rewrites import REWRITES
from schedproof.kernel.python.source import definition_of, names_bound_in

_LISTED = {id(each) for each in (*understood.FUNCTIONS, *understood.MODELLED_FUNCTIONS, super)}


def unknown_calls(function: FunctionType, node: ast.AST, met: set[Any]) -> Iterator[Unsupported]:
    """Those in `node`, which is a part of `function`, and in the user's functions that it names."""
    whole = definition_of(function)
    hidden = {each.arg for each in ast.walk(whole) if isinstance(each, ast.arg)}
    hidden |= names_bound_in([whole]) - {function.__name__}  # type: ignore[list-item]
    hidden |= set(function.__code__.co_freevars)
    for part in ast.walk(node):
        if isinstance(part, ast.Call) and _is_unknown(
            callee := _named(function, part.func, hidden)
        ):
            where = Location(function.__code__.co_filename, part.lineno, part.col_offset + 1)
            cause = f"`{ast.unparse(part.func)}` is not compiled"
            yield Unsupported(cause, where, REWRITES.get(_name_of(callee), ""))
        helper = _named(function, part, hidden)
        if _is_users(helper) and helper not in met:
            met.add(helper)
            with suppress(Unsupported):
                yield from unknown_calls(helper, definition_of(helper), met)


def _named(function: Any, node: ast.AST, hidden: set[str]) -> Any:
    """The global that a name such as `heapq.merge` stands for, or None."""
    if isinstance(node, ast.Attribute):
        owner = _named(function, node.value, hidden)
        return vars(owner).get(node.attr) if type(owner) is ModuleType else None
    if not isinstance(node, ast.Name) or node.id in hidden:
        return None
    return dict.get(function.__globals__, node.id, dict.get(function.__builtins__, node.id))


def _name_of(callee: Callable[..., Any]) -> str:
    is_named = isinstance(callee, type | FunctionType | type(len))
    owner: Any = callee if is_named else type(callee)
    return f"{str(owner.__module__).lstrip('_')}.{owner.__name__}"


def _is_users(value: Any) -> bool:
    package = str(value.__module__).partition(".")[0] if type(value) is FunctionType else "sys"
    return package not in (*sys.stdlib_module_names, "schedspec", "schedproof")


def _is_unknown(callee: Any) -> bool:
    if not callable(callee) or id(callee) in _LISTED:
        return False
    if _name_of(callee) in REWRITES or type(callee) is type(len):
        return True
    return inspection.kind_of(callee if isinstance(callee, type) else type(callee)) is None
