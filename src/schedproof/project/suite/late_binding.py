"""Functions that are made in a loop share its variable, so all of them see its last value."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from itertools import combinations
from types import FunctionType
from typing import Any


def same_by_late_binding(properties: Mapping[str, Any]) -> tuple[str, str] | None:
    """Two properties whose predicates were made apart, and yet cannot differ."""
    for (name, one), (other_name, other) in combinations(properties.items(), 2):
        if type(one) is type(other) and is_dataclass(one):
            pairs = [(getattr(one, f.name), getattr(other, f.name)) for f in fields(one)]
            apart = [(a, b) for a, b in pairs if a is not b]
            if apart and all(_are_twins(a, b) for a, b in apart):
                return name, other_name
    return None


def _are_twins(one: object, other: object) -> bool:
    if not (isinstance(one, FunctionType) and isinstance(other, FunctionType)):
        return False
    return _surroundings(one) == _surroundings(other)


def _surroundings(function: FunctionType) -> list[int]:
    defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
    cells = function.__closure__ or ()
    return [id(each) for each in (function.__code__, function.__globals__, *cells, *defaults)]
