"""Dataclasses and named tuples, seen as a class and its field values."""

import dataclasses
import typing
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Annotated, Any, get_args, get_origin

COLLECTIONS = (list, dict, set, frozenset)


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


def items_of(collection: Any) -> Iterable[Any]:
    """What the `Seq` for a Python collection holds."""
    return collection.items() if isinstance(collection, dict) else collection


def field_hints(cls: Any) -> dict[str, Any]:
    return {name: _field_hints(cls).get(name, Any) for name in field_names(cls)}


@cache
def _field_hints(cls: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls, include_extras=True)
    except (NameError, TypeError):
        # A hint that names something out of reach; the others may still be objects.
        fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
        return {field.name: field.type for field in fields}


def role_of(cls: type, field: str) -> str | None:
    """The mark, "serial" or "counter", on the ints in this field."""
    pending = [_field_hints(cls).get(field)]
    while pending:
        hint = pending.pop()
        if get_origin(hint) is Annotated:
            for mark in ("serial", "counter"):
                if mark in get_args(hint)[1:]:
                    return mark
        pending.extend(get_args(hint))
    return None
