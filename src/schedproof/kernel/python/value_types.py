"""The IR types of Python values."""

from typing import Any

from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.joins import join, join_all, same_family
from schedproof.kernel.ir.records import COLLECTIONS, field_values, items_of
from schedproof.kernel.ir.types import BOOL, INT, Seq, Struct, Type, Union, Unit
from schedproof.kernel.python.inspection import is_only_its_fields, is_packed_number


def type_of_value(value: Any) -> Type:
    cls = type(value)
    if cls is bool:
        return BOOL
    if cls is int:
        return INT
    if cls is tuple or is_packed_number(value) or is_only_its_fields(value):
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


class IsMember:
    """Whether a union holds this member. No `==` or `isinstance` could tell for every class."""

    def __init__(self, member: Type) -> None:
        self.member = member

    def __call__(self, value: Any) -> bool:
        return same_family(self.member, type_of_value(value))
