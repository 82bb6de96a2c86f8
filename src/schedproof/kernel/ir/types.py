"""The types of the IR. Every value of every type is immutable."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias


class Scalar(Enum):
    INT = "int"
    BOOL = "bool"
    NEVER = "never"
    """The type with no value: the items of a list that is always empty."""


INT, BOOL, NEVER = Scalar.INT, Scalar.BOOL, Scalar.NEVER


class AnyOther(Enum):
    """Stands for every value that a union's other members leave out. Using it is giving up."""

    VALUE = "any other value"


@dataclass(frozen=True, eq=False)
class Unit:
    """Exactly one Python object, such as None, an enum member or a string. It takes no space."""

    value: Any

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Unit) or type(self.value) is not type(other.value):
            return False
        by_value = type(self.value) in (str, float)
        return bool(self.value == other.value) if by_value else self.value is other.value

    def __hash__(self) -> int:
        return hash(type(self.value))


@dataclass(frozen=True)
class Struct:
    """A tuple of fixed length (`cls` is `tuple`), a dataclass or a named tuple."""

    cls: type
    fields: tuple[Type, ...]


@dataclass(frozen=True)
class Seq:
    """A list, tuple, set or frozenset of items, or a dict as its (key, value) pairs in order."""

    cls: type
    item: Type


@dataclass(frozen=True)
class Union:
    """One of several types, told apart by its index. Optionals and enums are unions."""

    members: tuple[Type, ...]


@dataclass(frozen=True)
class Buffer:
    """Raw memory of signed integers, for the search kernels. Native code only."""

    bits: int


Type: TypeAlias = Scalar | Unit | Struct | Seq | Union | Buffer
NONE = Unit(None)
