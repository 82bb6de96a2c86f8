"""Whether `is` could answer otherwise in a real state than in one rebuilt from its key."""

from collections.abc import Iterator
from enum import Enum
from types import FunctionType, NoneType
from typing import Any

from schedproof.kernel.cpython.stand_in_numbers import Rank, StandIn
from schedproof.kernel.cpython.structure import slots_of

_COLLECTIONS = (tuple, list, set, frozenset)


def is_unique(value: Any) -> bool:
    """A key holds this very object, and no other object has the same key."""
    cls = type(value)
    if cls is FunctionType:
        return value.__closure__ is None  # a cell can change
    if cls is int:
        return bool(-5 <= value <= 256)
    return cls in (NoneType, bool, object) or issubclass(cls, Enum | type)


def is_identity_lost(left: Any, right: Any, state: Any) -> bool:
    """Rebuilding gives each record and collection a new object, and each number or text any one.

    So one record is one in the real state too, and values that differ are two there as well.
    """
    if type(left) is not type(right) or is_unique(left):
        return False
    if left is right and _children(left) is not None:
        return False
    return _may_be_alike(left, right) and any(p is left or p is right for p in _parts(state))


def _children(value: Any) -> list[Any] | None:
    cls = type(value)
    if cls in _COLLECTIONS:
        return list(value)
    if cls is dict:
        return [*value, *value.values()]
    slots = slots_of(cls)
    return None if slots is None else [getattr(value, slot.name, None) for slot in slots]


def _parts(value: Any) -> Iterator[Any]:
    yield value
    for child in _children(value) or ():
        yield from _parts(child)


def _may_be_alike(left: Any, right: Any) -> bool:
    cls, other = type(left), type(right)
    if cls is other is Rank:
        return bool(left.order() == right.order())
    if left is right or issubclass(cls, StandIn) or issubclass(other, StandIn):
        return True
    if cls is not other or is_unique(left):
        return False
    ours, theirs = _children(left), _children(right)
    if ours is None or theirs is None:
        return cls not in (int, str) or bool(left == right)
    return len(ours) == len(theirs) and (
        cls in (set, frozenset) or all(map(_may_be_alike, ours, theirs))
    )
