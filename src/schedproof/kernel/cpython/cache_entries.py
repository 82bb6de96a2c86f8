"""What a `functools` cache holds, which it has no method to tell."""

import dataclasses
import gc
from collections.abc import Iterator
from typing import Any


def _inside(cached: Any) -> list[Any]:
    """A bounded cache shows each key and result, and an unbounded one only its table."""
    own = (type(cached), vars(cached), cached.__wrapped__)
    return [each for each in gc.get_referents(cached) if not any(each is x for x in own)]


def _table_of(cached: Any) -> dict[Any, Any]:
    return next((each for each in reversed(_inside(cached)) if type(each) is dict), {})


def results_of(cached: Any) -> list[Any]:
    table = _table_of(cached)
    found = (*_inside(cached), *table.values())
    return [each for each in found if each is not table and not isinstance(each, type)]


def keys_of(cached: Any) -> Iterator[Any]:
    """And the parts of each."""
    pending = list(_table_of(cached))
    while pending:
        yield (key := pending.pop())
        if dataclasses.is_dataclass(type(key)):
            pending += [getattr(key, field.name) for field in dataclasses.fields(key)]
        elif isinstance(key, tuple | frozenset):
            pending += key
