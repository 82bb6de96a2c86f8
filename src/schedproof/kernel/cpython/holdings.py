"""What a value holds: its stand-ins, the keys of its tables, and the user's functions."""

import dataclasses
import gc
from collections import defaultdict, deque
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Mapping
from functools import cache
from importlib.machinery import ModuleSpec
from numbers import Number
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from schedproof.kernel.cpython.stand_in_numbers import Rank, StandIn

ATOMS = frozenset({int, bool, float, str, bytes, type(None), range})
TABLES = (set, frozenset, Mapping, KeysView, ItemsView)
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
_LISTED = (tuple, list, deque, set, frozenset, *_VIEWS)
_OF_THE_IMPORT = ("__spec__", "__loader__")


def reached(roots: Iterable[Any], enters: Callable[[Any], bool]) -> Iterator[Any]:
    """All that `roots` refer to. Modules, classes and globals count only if `enters` says so."""
    seen: dict[int, Any] = {}
    pending = list(roots)
    while pending:
        value = pending.pop()
        cls = type(value)
        if cls in ATOMS or id(value) in seen:
            continue
        seen[id(value)] = value
        yield value
        if cls is FunctionType:
            pending += (value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value))
            pending += [value.__globals__] if enters(value) else []
        elif issubclass(cls, ModuleType | type):
            pending += gc.get_referents(value) if enters(value) else []
        elif cls is dict and type(value.get("__spec__")) is ModuleSpec:
            # What imported a module is none of its code, and under pytest leads to every test.
            pending += [held for name, held in value.items() if name not in _OF_THE_IMPORT]
        elif not issubclass(cls, StandIn | CodeType):
            pending += gc.get_referents(value)


def stand_ins_in(values: Iterable[Any]) -> list[StandIn]:
    return [each for each in reached(values, lambda _: False) if issubclass(type(each), StandIn)]


def hashed_parts(key: Any) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The numbers on which the hash of `key` depends, each with its place in the key."""
    return (pair for pair in _hashed_leaves(key) if issubclass(type(pair[1]), StandIn | Number))


def _hashed_leaves(key: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    cls = type(key)
    if issubclass(cls, StandIn | Number):
        yield path, key
    elif issubclass(cls, tuple | frozenset):
        for index, item in enumerate(key):
            yield from _hashed_leaves(item, (*path, index if issubclass(cls, tuple) else None))
    elif dataclasses.is_dataclass(cls) and cls.__hash__ is not object.__hash__:
        for field in dataclasses.fields(cls):
            if field.compare or field.hash:
                yield from _hashed_leaves(getattr(key, field.name), (*path, field.name))
    else:
        yield path, key


def confusable(keys: Iterable[Any]) -> list[StandIn]:
    """The stand-ins that might equal a number in another of these keys.

    A table compares only keys with the same hash, so it would never ask them.
    """
    kinds: dict[tuple[Any, ...], set[object]] = {}
    found = []
    for path, number in (part for key in keys for part in hashed_parts(key)):
        cls = type(number)
        if issubclass(cls, StandIn):
            found.append((path, number))
            kind = number.series if cls is Rank else cls
            kinds.setdefault(path, set()).update(
                (kind, Number) if cls is Rank and number.sign < 0 else (kind,)
            )
        elif cls is not int or number >= 0:  # no serial is negative
            kinds.setdefault(path, set()).add(Number)
    return [number for path, number in found if len(kinds[path]) > 1]


def unordered(value: Any) -> list[StandIn]:
    """The stand-ins on whose true values the order of a set depends."""
    if not isinstance(value, set | frozenset) or len(value) < 2:
        return []
    parts = (number for key in value for _, number in hashed_parts(key))
    return [number for number in parts if issubclass(type(number), StandIn)]


def is_hashed_by_chance(key: Any) -> bool:
    """Strings are hashed with a seed of the process, and plain objects by their address."""
    return not all(issubclass(type(leaf), StandIn | Number) for _, leaf in _hashed_leaves(key))


def shows_an_address(value: Any) -> bool:
    """Whether its text has that of a plain object or a function. A user's own method has guards."""
    seen: set[int] = set()
    pending = [value]
    while pending:
        cls: Any = type(each := pending.pop())
        if cls in ATOMS or id(each) in seen:
            continue
        seen.add(id(each))
        if each is value and cls.__str__ is not object.__str__:
            break
        if cls is FunctionType or cls.__repr__ is object.__repr__:
            return True
        if dataclasses.is_dataclass(cls):
            pending += [getattr(each, f.name, None) for f in dataclasses.fields(cls) if f.repr]
        elif issubclass(cls, tuple | list | set | frozenset | dict):
            pending += [*each, *(each.values() if issubclass(cls, dict) else ())]
    return False


def members_of(value: Any) -> Iterable[Any]:
    """Of a built-in collection, which can be gone through twice. A dict gives its values."""
    return value.values() if isinstance(value, dict) else value if is_listed(value) else ()


def is_listed(value: Any) -> bool:
    return issubclass(type(value), _LISTED)


def keys_that_meet(values: Iterable[Any]) -> Iterable[list[Any]]:
    """The keys of the tables that `==` among these values would compare, in a list for each place.

    Tuples and records are compared field by field, so tables in different fields never meet.
    """
    places: defaultdict[tuple[Any, ...], list[Any]] = defaultdict(list)

    def visit(value: Any, path: tuple[Any, ...], outer: tuple[int, ...]) -> None:
        if type(value) in ATOMS or issubclass(type(value), StandIn) or id(value) in outer:
            return
        if isinstance(value, TABLES):
            places[path] += value
        for step, part in _compared_parts(value):
            visit(part, (*path, step), (*outer, id(value)))

    for value in values:
        visit(value, (), ())
    return places.values()


def _compared_parts(value: Any) -> Iterable[tuple[Any, Any]]:
    cls: Any = type(value)
    if issubclass(cls, tuple):
        return enumerate(value)
    if issubclass(cls, SimpleNamespace):
        return list(vars(value).items())
    if issubclass(cls, list | deque | ItemsView | Mapping):
        return ((None, each) for each in (value.values() if issubclass(cls, Mapping) else value))
    return (((cls, name), getattr(value, name, None)) for name in _compared_fields(cls))


@cache
def _compared_fields(cls: Any) -> tuple[str, ...]:
    is_by_fields = dataclasses.is_dataclass(cls) and cls.__eq__ is not object.__eq__
    return tuple(f.name for f in dataclasses.fields(cls) if f.compare) if is_by_fields else ()
