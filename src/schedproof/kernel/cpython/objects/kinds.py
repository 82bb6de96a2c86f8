"""The list of what can be frozen, and the names by which a frozen value refers to code."""

import collections
import keyword
import logging
import queue
import sys
import threading
from collections.abc import Callable
from dataclasses import make_dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cache
from operator import attrgetter, itemgetter
from re import Pattern
from types import MemberDescriptorType, ModuleType, NoneType, SimpleNamespace
from typing import Any

from schedproof.kernel.cpython.failure import MachineFault, is_library
from schedproof.kernel.cpython.reach.contents import compiled_base
from schedproof.kernel.cpython.stand_in_numbers import Address, Interval, RealInterval

VALUES = frozenset(
    {NoneType, bool, int, float, complex, str, bytes, range, Fraction, Decimal, date, timedelta}
    | {Interval, RealInterval, Address}
)
"""They stand for themselves."""
CONSTANTS = (type, Enum, ModuleType, logging.Logger, logging.LoggerAdapter, Pattern)
GETTERS = (attrgetter, itemgetter)
LOCKS = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}
MAPPINGS = (dict, collections.defaultdict, collections.OrderedDict)
SETS = (set, frozenset)
_CORES = (object, SimpleNamespace, tuple, list, collections.deque, *MAPPINGS, *SETS)
_IN_PYTHON = (
    *(collections.Counter, queue.Queue, queue.PriorityQueue, queue.LifoQueue),
    *(threading.Condition, threading.Event),
)
"""Of the standard library. All that they hold is in their attributes."""


class CannotKeep(MachineFault):
    """An object holds something that is not on the list."""


def _core_of(cls: type) -> Any:
    """The built-in type that holds what an instance has besides attributes. None if unlisted."""
    for base in cls.__mro__:
        package = str(base.__module__).partition(".")[0]
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        is_standard = package in sys.stdlib_module_names and (not file or is_library(file))
        if is_standard and package not in ("abc", "typing") and base not in (*_CORES, *_IN_PYTHON):
            return None
    core = compiled_base(cls)
    return core if core in _CORES and not hasattr(cls, "__del__") else None


def _attributes_record(cls: type, names: tuple[str, ...]) -> Any:
    """A field for each attribute, so that the search learns of each one whether it is read."""
    for name in names:
        if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("__"):
            raise CannotKeep(f"a {cls.__name__} has the attribute {name!r}, which cannot be kept")
    for base in cls.__mro__:
        for name, member in vars(base).items():
            if hasattr(type(member), "cache_clear"):
                raise CannotKeep(f"the cache of {base.__name__}.{name} cannot be kept as state")
    return make_dataclass(
        cls.__name__, names, frozen=True, slots=True, namespace={"__owner__": cls}
    )


core_of: Callable[[type], Any] = cache(_core_of)
attributes_record: Callable[[type, tuple[str, ...]], Any] = cache(_attributes_record)


def store(target: Any, name: str, value: Any) -> None:
    """With no `__setattr__` or property of the class in the way."""
    slot = _slot(type(target), name)  # type: ignore[arg-type]
    if slot is None:
        vars(target)[name] = value
    else:
        slot.__set__(target, value)


def hidden_by_slots(value: Any) -> list[str]:
    """A frozen object has one place for each name."""
    cls: Any = type(value)
    return [name for name in getattr(value, "__dict__", ()) if _slot(cls, name) is not None]


@cache
def _slot(cls: type, name: str) -> Any:
    members = (vars(base).get(name) for base in cls.__mro__)
    return next((each for each in members if type(each) is MemberDescriptorType), None)


class Names:
    """Classes, functions and the like are never copied. A frozen value has their names."""

    def __init__(self) -> None:
        self.objects: dict[str, Any] = {}
        self.is_held_outside: Callable[[Any], bool] = lambda value: False
        """Also of what was made after the start, as the result of a cached function is."""
        self._names: dict[int, str] = {}
        self._shared: dict[int, Any] = {}

    def share(self, value: object) -> None:
        self._shared[id(value)] = value

    def is_shared(self, value: object) -> bool:
        return id(value) in self._shared

    def __contains__(self, value: object) -> bool:
        return id(value) in self._names

    def of(self, value: Any) -> str:
        if id(value) not in self._names:
            name = str(value) if isinstance(value, Enum) else getattr(value, "__qualname__", None)
            name = name if isinstance(name, str) else f"a {type(value).__name__}"
            if isinstance(value, type) and value.__module__ != "builtins":
                name = f"{value.__module__.rpartition('.')[2]}.{name}"
            while name in self.objects:
                name += "'"
            self.objects[name], self._names[id(value)] = value, name
        return self._names[id(value)]
