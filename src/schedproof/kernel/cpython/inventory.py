"""What an object holds at one moment, as a flat list to compare with a later one."""

import decimal
import io
import itertools
import logging
import pickle
import queue
import random
import sys
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from enum import EnumType
from functools import cache, cached_property
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from schedproof.kernel.cpython.objects.kinds import LOCKS
from schedproof.kernel.cpython.reach.contents import ATOMS, attributes_of, compiled_base

_TABLES = (dict, defaultdict, OrderedDict)
_COLLECTIONS = (tuple, list, deque, set, frozenset)
_CODE = (ModuleType, MemberDescriptorType, property)
base_in_c: Callable[[type], Any] = cache(compiled_base)
Lister = Callable[[Any], list[Any]]
_PYTHONS_OWN = frozenset({*dir(type), "__annotations__", "__slotnames__", "_value2member_map_"})
_SHOW_FILTERS = frozenset({"catch_warnings", "resetwarnings", "filters", "showwarning"})
_OF_A_NEW_LOGGER = frozenset({*vars(logging.Logger("")), "manager"})


def _text_of(stream: Any) -> list[Any]:
    return [] if stream.closed else [stream.getvalue(), stream.tell()]


def _value_of(variable: ContextVar[Any]) -> list[Any]:
    """Or its default, which an argument of `get` would hide."""
    with suppress(LookupError):
        return [variable.get()]
    return []


HIDDEN_STATE: dict[type, Lister] = {
    ContextVar: _value_of,
    decimal.Context: lambda context: [context.prec, context.rounding, context.Emin, context.Emax],
    weakref.ref: lambda reference: [reference()],
    random.Random.__mro__[1]: lambda draws: [*random.Random.__mro__[1].getstate(draws)],  # type: ignore[attr-defined]
    queue.SimpleQueue: lambda waiting: [waiting.qsize()],
    **dict.fromkeys((io.StringIO, io.BytesIO), _text_of),
    **dict.fromkeys((itertools.count, *LOCKS), lambda each: [repr(each)]),
}
"""What these hold besides their attributes."""


def is_same(now: Any, before: Any) -> bool:
    is_atom = type(now) is type(before) and type(now) in ATOMS
    return now is before or (is_atom and now == before and (now or repr(now) == repr(before)))


def of_object(value: Any) -> list[Any]:
    cls = type(value)
    if cls in _COLLECTIONS:
        return list(value)
    if cls is dict:
        return [*value, *value.values()]
    core = base_in_c(cls)
    items = list(core.__iter__(value)) if core in (*_TABLES, *_COLLECTIONS) else []
    if core in _TABLES:
        items += dict.values(value)
    if issubclass(cls, BaseException):
        items += value.args
    return items + [each for pair in attributes_of(value).items() for each in pair]


def are_cached(value: Any, added: list[Any]) -> bool:
    """Whether these are the names and values of cached properties, which come last."""
    names = list(getattr(value, "__dict__", ()))[-(len(added) // 2) :] if added else []
    is_cached = (type(getattr(type(value), name, None)) is cached_property for name in names)
    return bool(names) and len(added) == 2 * len(names) and all(is_cached)


def holders_in(package: str) -> list[Any]:
    """Its modules as they are loaded now, and their classes, functions and members of enums."""
    modules = [each for name, each in sys.modules.items() if name.partition(".")[0] == package]
    own: list[Any] = [
        each
        for module in modules
        for each in vars(module).values()
        if isinstance(each, type | FunctionType) and each.__module__ == module.__name__
    ]
    enums: list[Any] = [each for each in own if isinstance(each, EnumType)]
    return [*modules, *own, *itertools.chain(*enums)]


def of_holders(holders: list[Any]) -> list[Any]:
    """Their data, with the size of each collection. This tool wraps code, and imports it late."""
    data = [
        each
        for holder in holders
        for name, each in vars(holder).items()
        if not (callable(each) or name[-1] == "_" or type(each) in _CODE)
    ]
    return [*data, *(len(each) for each in data if type(each) in (*_TABLES, *_COLLECTIONS))]


def of_loggers(manager: logging.Manager) -> list[Any]:
    """A step may ask for a logger by its name. One that is as new has nothing to tell."""
    loggers = (each for each in manager.loggerDict.values() if isinstance(each, logging.Logger))
    settings = (
        (logger.name, *pair)
        for logger in (manager.root, *loggers)
        for pair in vars(logger).items()
        if pair[0] not in _OF_A_NEW_LOGGER or (pair[0] in ("level", "disabled") and pair[1])
    )
    return [each for setting in settings for each in setting]


def of_warning_filters(named: set[str], warnings: ModuleType) -> list[Any]:
    """Unless one of them raises, or the code can look at them, they decide only what is printed."""
    may_raise = any(action == "error" for action, *_ in warnings.filters)
    return list(warnings.filters) if may_raise or named & _SHOW_FILTERS else []


def of_buffer(buffer: Any) -> list[Any]:
    with suppress(TypeError, ValueError):
        return [memoryview(buffer).tobytes()]
    # NumPy's times and its text of any length have no buffer.
    return [repr(base_in_c(type(buffer)).tolist(buffer))]


def objects_in(buffer: Any) -> list[Any]:
    """NumPy does not show the garbage collector what an array of objects holds."""
    has_objects = getattr(getattr(buffer, "dtype", None), "hasobject", False)
    return [base_in_c(type(buffer)).tolist(buffer)] if has_objects else []


def is_numpy_generator(value: Any) -> bool:
    """Or a part of one. The shared one is watched as it is drawn from, since this tool seeds it."""
    if not str(base_in_c(type(value)).__module__).startswith("numpy.random"):
        return False
    shared = sys.modules["numpy.random"].random_sample.__self__
    return value is not shared and value is not shared._bit_generator


def of_numpy_generator(generator: Any) -> list[Any]:
    return [pickle.dumps(generator)]


def of_class(named: set[str], cls: type) -> list[Any]:
    """Python itself adds and changes those with an underscore at each end, so few of them count."""
    pairs = (
        (name, member)
        for name, member in vars(cls).items()
        if not name[0] == name[-1] == "_" or (name in named and name not in _PYTHONS_OWN)
    )
    return [each for pair in pairs for each in pair]


def of_namespace(names: dict[str, Any]) -> list[Any]:
    """An import may add a module to its package, and a warning adds a registry."""
    pairs = (p for p in names.items() if type(p[1]) is not ModuleType and p[0][:2] != "__")
    return [each for pair in pairs for each in pair]


def rebound_name(before: list[Any], now: list[Any]) -> str:
    """One that differs between two lists from `of_namespace`."""
    old, new = (dict(zip(each[::2], each[1::2], strict=True)) for each in (before, now))
    differ = (n for n in old.keys() & new.keys() if not is_same(old[n], new[n]))
    return str(min({*differ, *(old.keys() ^ new.keys())}, default="a global"))
