"""Dataclasses and named tuples, seen as a class and its field values."""

import dataclasses
import re
import sys
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, ForwardRef, get_args

from schedproof.kernel.ir import floats
from schedspec.machine import Counter, Serial

COLLECTIONS = (list, dict, set, frozenset)
_MARKS = ("serial", "counter")
_USUAL_NAMES = {"Serial": Serial, "Counter": Counter, "int": int}
NUMBERS: dict[type, tuple[Callable[[Any], tuple[int, int]], Callable[[int, int], Any]]] = {
    float: (floats.halves, floats.joined),
    Fraction: (Fraction.as_integer_ratio, Fraction),
}
"""The numbers that the IR holds as two ints, with the ways there and back."""


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def is_record(cls: type) -> bool:
    return dataclasses.is_dataclass(cls) or is_named_tuple(cls)


@cache
def field_names(cls: Any) -> tuple[str, ...]:
    if is_named_tuple(cls):
        return tuple(cls._fields)
    return tuple(field.name for field in dataclasses.fields(cls))


def field_values(value: Any) -> tuple[Any, ...]:
    """The fields of a record, or the items of a tuple."""
    if isinstance(value, tuple):
        return tuple(tuple.__iter__(value))
    cls: Any = type(value)
    if cls in NUMBERS:
        return NUMBERS[cls][0](value)
    return tuple(getattr(value, name) for name in field_names(cls))


def build(cls: Any, values: Sequence[Any]) -> Any:
    """The record or tuple with exactly these fields. No constructor code runs."""
    if issubclass(cls, tuple):
        return tuple.__new__(cls, values)
    if cls in NUMBERS:
        return NUMBERS[cls][1](*values)
    record = object.__new__(cls)
    for name, value in zip(field_names(cls), values, strict=True):
        object.__setattr__(record, name, value)
    return record


def items_of(collection: Any) -> Iterable[Any]:
    """What the `Seq` for a Python collection holds."""
    return collection.items() if isinstance(collection, dict) else collection


def within(value: Any) -> Iterator[Any]:
    """The value, and all that its fields and items hold at any depth."""
    yield value
    if isinstance(value, tuple) or is_record(type(value)):
        for field in field_values(value):
            yield from within(field)
    elif isinstance(value, COLLECTIONS):
        for item in items_of(value):
            yield from within(item)


def map_parts(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy with each field or item changed. A value that has none is given back as it is."""
    cls = type(value)
    if cls is tuple or is_record(cls):
        return build(cls, list(map(change, field_values(value))))
    return cls(map(change, items_of(value))) if cls in COLLECTIONS else value


def field_hints(cls: Any) -> dict[str, Any]:
    return {name: _field_hints(cls).get(name, Any) for name in field_names(cls)}


@cache
def _field_hints(cls: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls, include_extras=True)
    except Exception:
        # A hint that names something out of reach; the others may still be objects.
        fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
        return {field.name: field.type for field in fields}


def role_of(cls: type, field: str) -> str | None:
    """The mark, "serial" or "counter", that some int in this field has."""
    return next(filter(None, reversed(marks_of(cls, field))), None)


def marks_of(cls: type, field: str) -> list[str | None]:
    """One for each int in the field's hint, such as `tuple[Serial, int]`. None is for no mark."""
    hint = _field_hints(cls).get(field) or getattr(cls, "__annotations__", {}).get(field)
    text = hint.__forward_arg__ if isinstance(hint, ForwardRef) else hint
    if not isinstance(text, str):
        return _marks_in(hint)
    # Its words are enough to go by, since a mark is checked where it is used.
    names = _USUAL_NAMES | getattr(sys.modules.get(cls.__module__), "__dict__", {})
    return [mark for word in re.findall(r"\w+", text) for mark in _marks_in(names.get(word))]


def _marks_in(hint: Any) -> list[str | None]:
    if own := [mark for mark in getattr(hint, "__metadata__", ()) if mark in _MARKS]:
        return own[:1]
    return [None] if hint is int else [mark for arg in get_args(hint) for mark in _marks_in(arg)]
