"""Reading and binding variables."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from schedproof.kernel.ir import Atom, Location, Op
from schedproof.kernel.ir.types import NONE
from schedproof.kernel.python import coverage, library
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.static_values import (
    FALSE,
    TRUE,
    Cell,
    Closure,
    Contents,
    Frame,
    Poison,
    Value,
    lift,
)
from schedproof.kernel.python.probes import planted
from schedproof.kernel.python.source import local_names, uses_of_names


def is_library(frame: Frame | Closure) -> bool:
    return str(frame.function.__globals__.get("__package__")) == library.__name__


def is_users(frame: Frame) -> bool:
    package = str(frame.function.__globals__.get("__name__", "schedproof")).partition(".")[0]
    return package not in ("schedspec", "schedproof")


def is_kernel(frame: Frame) -> bool:
    """This tool's own code for searching and simulating, which no proof speaks of."""
    module = str(frame.function.__globals__.get("__name__", "schedproof"))
    return module.partition(".")[0] == "schedproof" and not is_library(frame)


def locate(b: Builder, frame: Frame, node: object) -> None:
    """What goes wrong inside a built-in is reported where the user calls it."""
    if not is_library(frame):
        b.where = _location(frame.function.__code__.co_filename, node)
        coverage.note(b.where)


@lru_cache(maxsize=1 << 16)
def _location(file: str, node: object) -> Location:
    return Location(file, getattr(node, "lineno", 0), getattr(node, "col_offset", 0) + 1)


def probe(b: Builder, frame: Frame, node: ast.stmt | ast.expr, outcome: Atom = FALSE) -> None:
    """Under coverage, native code notes that it got to a statement, or what came of a test."""
    probes = planted.get()
    if probes and (address := probes.address(frame.function.__code__.co_filename, node)):
        b.emit(Op.PROBE, NONE, outcome, index=address)


def _owner(frame: Frame | None, name: str) -> Frame | None:
    while frame is not None and name not in frame.names:
        frame = frame.parent
    return frame


def assigned_in(b: Builder, frame: Frame, loop: ast.stmt) -> Iterator[tuple[Frame, str]]:
    """A guess by syntax: the variables that a loop sets, or a local function that it names does."""
    pending: list[tuple[Frame | None, ast.AST, frozenset[str]]] = [(frame, loop, frozenset())]
    for scope, node, hidden in pending:
        for name, is_assigned in uses_of_names(node):
            if name in hidden or (owner := _owner(scope, name)) is None:
                continue
            if is_assigned:
                yield owner, name
            elif isinstance(callee := b.environment.get((owner, name)), Closure):
                inner = callee.parent, callee.node, local_names(callee.node)
                pending += [inner] * (inner not in pending)


def refuse_private(b: Builder, name: str) -> None:
    """Inside a class, CPython reads such a name as another."""
    if name.startswith("__") and not name.endswith("__"):
        b.refuse(f"the private name `{name}` is not compiled", "begin it with one underscore")


def load(b: Builder, frame: Frame, name: str) -> Value:
    refuse_private(b, name)
    if (owner := _owner(frame, name)) is not None:
        return read_slot(b, (owner, name))
    function: Any = frame.function
    free = function.__code__.co_freevars
    if name in free and function.__closure__:
        try:
            return lift(function.__closure__[free.index(name)].cell_contents)
        except ValueError:
            b.throw(NameError)
    if name == "__debug__":
        return TRUE
    for namespace in (function.__globals__, function.__builtins__):
        if type(namespace) is not dict:
            b.refuse("a function whose globals are not a plain dict is not compiled")
        if name in namespace:
            return lift(namespace[name])
    b.throw(NameError)


def read_slot(b: Builder, slot: tuple[Frame, str]) -> Value:
    value = b.environment.get(slot, Poison("may not have a value yet"))
    for held in (value, b.environment.get(value) if isinstance(value, Cell) else None):
        if isinstance(held, Poison):
            b.refuse_to_read(f"`{slot[1]}`", held)
    assert not isinstance(value, Contents | Poison)
    return value


def is_local(frame: Frame, name: str) -> bool:
    return _owner(frame, name) is not None


def bind(b: Builder, frame: Frame, name: str, value: Value | Poison) -> None:
    refuse_private(b, name)
    owner = _owner(frame, name)
    if owner is None:
        b.refuse(f"this changes `{name}`, which outlives the call")
    b.changes += owner is not frame
    b.environment[owner, name] = value
