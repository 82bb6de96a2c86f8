"""Functions that are made in a loop share its variable, so all of them see its last value."""

import ast
import linecache
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import combinations
from types import FunctionType
from typing import Any

from schedproof.kernel.cpython.reach.syntax import codes_in, operands, source_of

_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def same_by_late_binding(properties: Mapping[str, Any]) -> tuple[str, str] | None:
    """Two properties whose predicates were made apart, and yet cannot differ."""
    for names, apart in _differences(properties):
        if apart and all(_are_twins(a, b) for a, b in apart):
            return names
    return None


def note_on_late_binding(properties: Mapping[str, Any]) -> str | None:
    """Of two that differ but share a variable of their loop, which may well have had one value."""
    for (name, other_name), apart in _differences(properties):
        for variable in (each for pair in apart for each in _shared_by_laps(*pair)):
            return (
                f"'{name}' and '{other_name}' were made in a loop, and both see only the last "
                f"value of `{variable}`. If each should have its own, bind it with a default "
                f"argument, `{variable}={variable}`"
            )
    return None


def _differences(
    properties: Mapping[str, Any],
) -> Iterator[tuple[tuple[str, str], list[tuple[object, object]]]]:
    """For each two of one kind, the parts that are not the same objects. `terms` are only words."""
    for (name, one), (other_name, other) in combinations(properties.items(), 2):
        if type(one) is type(other) and is_dataclass(one):
            parts = (field.name for field in fields(one) if field.name != "terms")
            pairs = ((getattr(one, part), getattr(other, part)) for part in parts)
            yield (name, other_name), [(a, b) for a, b in pairs if a is not b]


def _shared_by_laps(one: object, other: object) -> list[str]:
    """The variables that both functions read, and that the nearest loop around them assigns."""
    if not (isinstance(one, FunctionType) and isinstance(other, FunctionType)):
        return []
    code = one.__code__
    if code is not other.__code__ or (made := source_of(one)) is None:
        return []
    cells = zip(code.co_freevars, one.__closure__ or (), other.__closure__ or (), strict=True)
    shared = {name for name, a, b in cells if a is b} | operands(codes_in(code), "LOAD_GLOBAL")
    tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    # The walk is breadth first, so the nearest loop comes last.
    around = [node for node in ast.walk(tree) if isinstance(node, _LOOPS) and _holds(node, made)]
    names = (node for loop in around[-1:] for node in ast.walk(loop) if isinstance(node, ast.Name))
    return sorted(shared & {name.id for name in names if isinstance(name.ctx, ast.Store)})


def _holds(outer: ast.stmt | ast.expr, inner: ast.stmt | ast.expr) -> bool:
    end = outer.end_lineno or 0, outer.end_col_offset or 0
    return (outer.lineno, outer.col_offset) <= (inner.lineno, inner.col_offset) < end


def _are_twins(one: object, other: object) -> bool:
    if not (isinstance(one, FunctionType) and isinstance(other, FunctionType)):
        return False
    return _surroundings(one) == _surroundings(other)


def _surroundings(function: FunctionType) -> list[int]:
    defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
    cells = function.__closure__ or ()
    return [id(each) for each in (function.__code__, function.__globals__, *cells, *defaults)]
