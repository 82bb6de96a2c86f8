"""Dataclasses and named tuples, seen as a class and its field values."""

import dataclasses
from collections.abc import Sequence
from functools import cache
from typing import Any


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
    return tuple(getattr(value, name) for name in field_names(cls))


def build(cls: Any, values: Sequence[Any]) -> Any:
    """The record or tuple with exactly these fields. No constructor code runs."""
    if issubclass(cls, tuple):
        return tuple.__new__(cls, values)
    record = object.__new__(cls)
    for name, value in zip(field_names(cls), values, strict=True):
        object.__setattr__(record, name, value)
    return record
