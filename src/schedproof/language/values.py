"""The IR types of Python values."""

from collections.abc import Iterable
from typing import Any

from schedproof.language.inspection import is_only_its_fields
from schedproof.language.ir import Unsupported
from schedproof.language.joins import join, join_all, same_family
from schedproof.language.records import field_values
from schedproof.language.types import BOOL, INT, Seq, Struct, Type, Union, Unit

COLLECTIONS = (list, dict, set, frozenset)


def items_of(collection: Any) -> Iterable[Any]:
    """What the `Seq` for a Python collection holds."""
    return collection.items() if isinstance(collection, dict) else collection


def type_of_value(value: Any) -> Type:
    cls = type(value)
    if cls is bool:
        return BOOL
    if cls is int:
        return INT
    if cls is tuple or is_only_its_fields(value):
        return Struct(cls, tuple(map(type_of_value, field_values(value))))
    if cls in COLLECTIONS:
        return Seq(cls, join_all(map(type_of_value, items_of(value))))
    return Unit(value)


def has_type(value: Any, type_: Type) -> bool:
    return join(type_, type_of_value(value)) == type_


def member_index(union: Union, value: Any) -> int:
    own = type_of_value(value)
    for index, member in enumerate(union.members):
        if same_family(member, own):
            return index
    raise Unsupported(f"{value!r} does not have its declared type")
