"""An object that changes, as plain data that a compiled state can hold.

This is what `Snapshot` and `Restore` do in CPython, and `lowering.snapshots` compiles them. Lists,
dicts and sets are copied, and each object becomes a frozen record of its attributes.

Example: an object whose `queue` is `deque([7])` becomes `Policy(queue=deque(_items=[7], ...))`.
"""

import ast
import enum
import itertools
import keyword
import math
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection
from dataclasses import make_dataclass
from fractions import Fraction
from functools import cache
from types import BuiltinFunctionType, FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple

from schedproof.kernel.ir import Unsupported, records
from schedproof.kernel.python import inspection, understood
from schedproof.kernel.python.tables_by_id import TableById


class Origin(NamedTuple):
    cls: type
    by_id: frozenset[str]
    """The attributes that are restored as a `TableById`."""


class Model(NamedTuple):
    """How the attributes of a library's model stand to the real object."""

    names: tuple[str, ...]
    values: Callable[[Any], tuple[Any, ...]]
    make: Callable[..., Any]


def _next_number(count: Any) -> tuple[int]:
    """Calling `next` would change it."""
    start = ast.literal_eval(repr(count).removeprefix("count"))
    if type(start) is not int:
        raise Unsupported(f"the {count!r} is not compiled as state")
    return (start,)


MODELS: dict[type, Model] = {
    deque: Model(("_items", "_limit"), lambda real: (list(real), real.maxlen), deque),
    defaultdict: Model(
        ("_factory", "_entries"), lambda real: (real.default_factory, dict(real)), defaultdict
    ),
    Counter: Model(("_entries",), lambda real: (dict(real),), Counter),
    OrderedDict: Model(("_entries",), lambda real: (dict(real.items()),), OrderedDict),
    itertools.count: Model(("following",), _next_number, itertools.count),
}
ORIGINS: dict[type, Origin] = {}
"""For each class of records."""
_VALUES = (NoneType, bool, int, str, Fraction, *understood.LOCKS, *understood.LOGGERS)


@cache
def record_class(cls: type, names: tuple[str, ...], tables: frozenset[str]) -> Any:
    if any(not n.isidentifier() or keyword.iskeyword(n) or n.startswith("__") for n in names):
        raise Unsupported(f"the attributes of a {cls.__name__} are not compiled as state")
    record = make_dataclass(cls.__name__, names, frozen=True, slots=True)
    ORIGINS[record] = Origin(cls, frozenset(n for n in names if f"{cls.__name__}.{n}" in tables))
    return record


def is_constant(value: Any) -> bool:
    """A closure or a bound method is not, since it may reach the original of a copy."""
    cls = type(value)
    if cls is FunctionType:
        return value.__closure__ is None and all(map(is_constant, _defaults_of(value)))
    if cls is BuiltinFunctionType:
        return isinstance(value.__self__, ModuleType)
    if cls is float:
        return not math.isnan(value)
    return cls in _VALUES or issubclass(cls, type | enum.Enum)


def _is_hidden(cls: type, name: str) -> bool:
    """By a slot or a property, which comes before an object's own attribute."""
    found = inspection.lookup(cls, name)
    return any(inspection.is_descriptor(found, method) for method in ("__set__", "__delete__"))


def _defaults_of(function: FunctionType) -> list[Any]:
    return [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


class Snapshot:
    """`tables` are guesses, such as "Policy.served", at what is only looked up by live ids."""

    def __init__(self, tables: frozenset[str] = frozenset()) -> None:
        self.tables = tables

    def __call__(self, value: Any) -> Any:
        """It parts an object that is held twice. Compiled code gives up there instead."""
        return self._of(value, lambda each: None)

    def first(self, value: Any, shared: Collection[Any]) -> Any:
        """Raises `Unsupported` if a part is held twice, or is among `shared`."""
        met = {id(each): each for each in shared}

        def meet(each: Any) -> None:
            if id(each) in met:
                raise Unsupported(f"a {type(each).__name__} is kept in two places")
            met[id(each)] = each

        return self._of(value, meet)

    def _of(self, value: Any, meet: Callable[[Any], None]) -> Any:
        cls: Any = type(value)
        if is_constant(value):
            return value
        if cls in (list, dict, set):
            meet(value)
        if cls in (set, frozenset, dict) and any(self(key) != key for key in value):
            raise Unsupported("an object that changes is not compiled as a key in the state")
        if cls is tuple or cls in records.COLLECTIONS:
            return records.map_parts(value, lambda part: self._of(part, meet))
        if cls in MODELS and not inspection.instance_dict(value):
            held = dict(zip(MODELS[cls].names, MODELS[cls].values(value), strict=True))
        elif inspection.is_changeable(cls):
            slots = (name for name in inspection.describe(cls).slots if hasattr(value, name))
            held = inspection.instance_dict(value) | {n: getattr(value, n) for n in slots}
            held = dict(sorted(held.items()))
            if hidden := [
                name for name in inspection.instance_dict(value) if _is_hidden(cls, name)
            ]:
                raise Unsupported(f"`{cls.__name__}.{hidden[0]}` is not compiled as state")
        elif inspection.is_only_its_fields(value):
            return records.map_parts(value, lambda part: self._of(part, meet))
        else:
            raise Unsupported(f"a {cls.__name__} is not compiled as state")
        meet(value)
        record = record_class(cls, tuple(held), self.tables)
        for name in ORIGINS[record].by_id:
            held[name] = held[name].table if type(held[name]) is TableById else held[name]
        return record(*[self._of(part, meet) for part in held.values()])


class Restore:
    """Gives a new object, which shares nothing that can change. `live` has the live jobs' ids."""

    def __call__(self, snapshot: Any, live: Any) -> Any:
        if is_constant(snapshot):
            return snapshot
        if type(snapshot) not in ORIGINS:
            return records.map_parts(snapshot, lambda part: self(part, live))
        cls, by_id = ORIGINS[type(snapshot)]
        values = [self(part, live) for part in records.field_values(snapshot)]
        if cls in MODELS:
            return MODELS[cls].make(*values)
        made: Any = object.__new__(cls)
        for name, value in zip(snapshot.__slots__, values, strict=True):
            setattr(made, name, TableById(value, live) if name in by_id else value)
        return made
