"""Which lines the front end took for dead, so that the cross-check can see if CPython runs one.

A condition that is wrongly decided at compile time leaves no branch in the IR, so nothing guides an
input to the code that was dropped. But any input that gets there shows the fault.
"""

import ast
import linecache
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from schedproof.kernel.ir import Location
from schedproof.kernel.python.source import definition_of

_lowered: ContextVar[set[Location] | None] = ContextVar("lowered", default=None)


@contextmanager
def noting() -> Iterator[set[Location]]:
    """Collects the place of all that is lowered meanwhile."""
    places: set[Location] = set()
    token = _lowered.set(places)
    try:
        yield places
    finally:
        _lowered.reset(token)


def note(where: Location) -> None:
    if (places := _lowered.get()) is not None:
        places.add(where)


def dead_lines(
    functions: Iterable[Callable[..., Any]], lowered: frozenset[Location]
) -> set[tuple[str, int]]:
    """Each line that begins with a statement, and of which nothing was lowered."""
    live = {(where.file, where.line) for where in lowered}
    dead: set[tuple[str, int]] = set()
    for function in functions:
        file = function.__code__.co_filename
        lines = linecache.getlines(file)
        for node in ast.walk(definition := definition_of(function)):  # type: ignore[arg-type]
            if not isinstance(node, ast.stmt) or node is definition:
                continue
            if not lines[node.lineno - 1][: node.col_offset].strip():
                dead.add((file, node.lineno))
    return dead - live
