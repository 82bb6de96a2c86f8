"""All that an object holds, for the kinds of object whose insides are understood."""

import copyreg
from collections import OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cached_property, partial
from operator import attrgetter
from types import BuiltinFunctionType, MappingProxyType, MemberDescriptorType, SimpleNamespace
from typing import Any

from schedproof.kernel.cpython.reach.syntax import is_dunder, literal
from schedspec.machine import IF_SET

ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes, range)
_MAPPINGS = (dict, defaultdict, OrderedDict, MappingProxyType)
_TUPLE_FIELD = type(vars(namedtuple("_", "a"))["a"])
_SHOWN_WHOLE = (Fraction, Decimal, attrgetter, timedelta, bytearray, _TUPLE_FIELD)
_IMMUTABLE_TYPE = 1 << 8
_USUAL_DTYPES = ("int64", "float64", "bool")
Visit = Callable[[Any], str]


def contents(value: Any, visit: Visit) -> Any:
    """With each object in it replaced by what `visit` makes of that.

    Raises an exception if the object keeps something that cannot be seen, as a file or a lock does.
    """
    core, held = compiled_base(type(value)), attributes_of(value)
    if isinstance(value, Enum):
        own = {name: item for name, item in held.items() if not _is_enums_own(name)}
        return extended((value.name, visit(value.value)), own, visit)
    if core in _MAPPINGS:
        pairs = [(visit(key), visit(item)) for key, item in core.items(value)]
        return extended(pairs, held | _present(value, "default_factory"), visit)
    if core in (set, frozenset):
        return extended(sorted(map(visit, core.__iter__(value))), held, visit)
    if core in (tuple, list, deque):
        items = [visit(item) for item in core.__iter__(value)]
        return extended(items, held | _present(value, "maxlen"), visit)
    if core is partial:
        return extended(visit((value.func, value.args, value.keywords)), held, visit)
    if type(value) is cached_property:
        return visit(value.func)
    if type(value) in _SHOWN_WHOLE:
        return repr(value)
    if core in (object, SimpleNamespace, *ATOMS):
        return _record(value, core, held, visit)
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        dtype = {} if str(value.dtype) in _USUAL_DTYPES else {"dtype": str(value.dtype)}
        return extended(visit(value.tolist()), dtype, visit)
    # What pickle would rebuild it from. That refuses an object with state that it cannot see.
    reduce: Any = copyreg.dispatch_table.get(type(value))
    made = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(made, str):
        return made
    return visit((made[1:3], [list(items or ()) for items in made[3:5]], held))


def extended(usual: Any, rare: Mapping[str, Any], visit: Visit) -> Any:
    """A digest has a place for `rare` only if there is any, so that older digests stay valid."""
    return (usual, visit(dict(sorted(rare.items())))) if rare else usual


def attributes_of(value: Any) -> dict[str, Any]:
    """As they are stored: no property of the object runs."""
    slots = {
        name: slot
        for kind in type(value).__mro__
        if "__slots__" in vars(kind)
        for name, slot in vars(kind).items()
        if isinstance(slot, MemberDescriptorType)
    }
    held = {}
    for name, slot in slots.items():
        with suppress(AttributeError):  # It was never set.
            held[name] = slot.__get__(value)
    return held | getattr(value, "__dict__", {})


def chosen_fields(record: Any) -> dict[str, Any]:
    """Those of a dataclass that are not at their defaults."""
    values = {field: getattr(record, field.name) for field in fields(record)}
    return {
        field.name: value
        for field, value in values.items()
        if value != (field.default if field.default_factory is MISSING else field.default_factory())
    }


def recorded_fields(record: Any) -> dict[str, Any]:
    """Those of a dataclass, less the ones that are marked `IF_SET` and are not."""
    unset = _unset(record)
    return {f.name: getattr(record, f.name) for f in fields(record) if f.name not in unset}


def _unset(record: Any) -> set[str]:
    later = {field.name for field in fields(record) if IF_SET.items() <= field.metadata.items()}
    return later - chosen_fields(record).keys() if later else later


def _record(value: Any, core: Any, held: dict[str, Any], visit: Visit) -> Any:
    if is_dataclass(value):
        named = {field.name: held.pop(field.name, None) for field in fields(value)}
        for name in _unset(value):
            del named[name]
        held.pop("__orig_class__", None)
        return extended((None, visit(named)), held, visit)
    if type(value).__module__ == "argparse":
        return visit(dict(sorted(held.items())))
    own = literal(core.__getnewargs__(value)[0]) if core in ATOMS else None
    return own, visit(held)


def compiled_base(kind: type) -> Any:
    """The nearest base that is written in C. The classes below it keep all in attributes."""
    return next(
        base
        for base in kind.__mro__
        if base.__flags__ & _IMMUTABLE_TYPE
        or isinstance(vars(base).get("__new__"), BuiltinFunctionType)
        if base.__module__ != "typing"
    )


def _is_enums_own(name: str) -> bool:
    return is_dunder(name) or (name.startswith("_") and name.endswith("_"))


def _present(value: Any, name: str) -> dict[str, Any]:
    found = getattr(value, name, None)
    return {} if found is None else {name: found}
