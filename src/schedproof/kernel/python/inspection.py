"""Holds a class or an object, as it really is now, against the table in `understood`.

Attributes are looked up in the dicts of classes, since `getattr` could run the user's code.
"""

import dataclasses
import enum
import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from types import FunctionType, MemberDescriptorType
from typing import Any, NamedTuple

from schedproof.kernel.ir.records import NUMBERS, field_names, is_named_tuple, is_record
from schedproof.kernel.python import understood
from schedproof.kernel.python.understood import Kind, Use

MISSING: Any = object()
NOT_MODELLED: Any = object()
_IMMUTABLE_TYPE = 1 << 8  # the flag of a class that is written in C
_KNOWN_NAMES = understood.INERT.union(*(use.value for use in Use))


class _PlainTuple(NamedTuple):
    item: int


@dataclass(frozen=True)
class Description:
    kind: Kind | None
    flaw: str = ""
    """Why the class has no kind."""
    own: frozenset[str] = frozenset()
    """The special methods that do not behave as they would in a plain class of this kind."""
    slots: frozenset[str] = frozenset()


_descriptions: dict[int, tuple[type, Description]] = {}


def forget_classes() -> None:
    """A class can be changed at any time, so each lowering looks at it afresh."""
    _descriptions.clear()


def describe(cls: type) -> Description:
    if id(cls) not in _descriptions:
        _descriptions[id(cls)] = cls, _describe(cls)
    return _descriptions[id(cls)][1]


def kind_of(cls: type) -> Kind | None:
    return describe(cls).kind


def overrides(cls: type, use: Use) -> bool:
    return not describe(cls).own.isdisjoint(use.value)


def has_own_creation(cls: type) -> bool:
    """Whether making a record runs code of the user's, which may refuse it or add to it."""
    has_hook = kind_of(cls) is Kind.DATACLASS and lookup(cls, "__post_init__") is not MISSING
    return has_hook or overrides(cls, Use.CREATION)


def key_fields(cls: Any, count: int) -> list[int] | None:
    """Two records or tuples of `count` fields are one key of a set if they agree in these.

    None where no fields settle that, as in a class that compares by identity or by its own method.
    """
    if cls in NUMBERS:
        return list(range(count))
    if overrides(cls, Use.EQUALITY) or overrides(cls, Use.HASH):
        return None
    if issubclass(cls, tuple):
        return list(range(count))
    compared, hashed = (generated_fields(cls, name) for name in ("__eq__", "__hash__"))
    if compared is None or hashed is None:
        return None
    return [at for at, name in enumerate(field_names(cls)) if name in (*compared, *hashed)]


def own_method(cls: type, name: str) -> Any:
    """What the class has for a special method, if that is not the usual one; or else `MISSING`."""
    return lookup(cls, name) if name in describe(cls).own else MISSING


def lookup(cls: type, name: str) -> Any:
    """What a model lacks is found in the real class, as something that is never compiled."""
    if type(cls) in understood.METACLASSES and (model := understood.MODELLED_CLASSES.get(cls)):
        if (found := _in_bases(model, name)) is not _in_bases(object, name):
            return found
        return (
            _in_bases(object, name)
            if _in_bases(cls, name) is _in_bases(object, name)
            else NOT_MODELLED
        )
    return _in_bases(cls, name)


def _in_bases(cls: type, name: str) -> Any:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), MISSING)


def is_descriptor(value: object, method: str = "__get__") -> bool:
    return lookup(type(value), method) is not MISSING


def instance_dict(value: object) -> dict[str, Any]:
    has_one = type(value).__dictoffset__ != 0
    return dict(object.__getattribute__(value, "__dict__")) if has_one else {}


def is_record_class(cls: type) -> bool:
    return kind_of(cls) in (Kind.DATACLASS, Kind.NAMED_TUPLE)


def is_changeable(cls: Any) -> bool:
    is_plain = lookup(cls, "__setattr__") is vars(object)["__setattr__"]
    return is_plain and kind_of(cls) in (Kind.DATACLASS, Kind.OBJECT)


def is_packed_number(value: Any) -> bool:
    """An infinity is a constant instead, so that a proof can compare it with ints."""
    return type(value) is Fraction or (type(value) is float and math.isfinite(value))


def is_only_its_fields(value: Any) -> bool:
    """Whether this is a record that its class and field values describe in full."""
    cls: Any = type(value)
    if not is_record_class(cls):
        return False
    names, attributes = field_names(cls), instance_dict(value)
    if isinstance(value, tuple):
        return not attributes and tuple.__len__(value) == len(names)
    in_slots = {name for name in describe(cls).slots if hasattr(value, name)}
    return in_slots.union(attributes) == set(names)


def generated_fields(cls: type, name: str) -> list[str] | None:
    """The fields that a method reads, in order, if `dataclass` generated it for this class.

    They are taken from the method's code, which does not follow later changes to a `Field`.
    """
    owner: Any = next((base for base in cls.__mro__ if name in vars(base)), object)
    method = vars(owner).get(name)
    if type(method) is not FunctionType or "__dataclass_params__" not in vars(owner):
        return None
    code = (inspect.unwrap(method) if name == "__repr__" else method).__code__
    is_wrapped_as_usual = method.__code__ in (code, _repr_wrapper())
    if (
        (code.co_filename, code.co_qualname) == ("<string>", f"__create_fn__.<locals>.{name}")
        and method.__qualname__ == f"{owner.__qualname__}.{name}"
        and is_wrapped_as_usual
        and set(field_names(owner)) <= set(field_names(cls))
    ):
        return [each for each in code.co_names if each in field_names(cls)]
    return None


def has_usual_tuple_method(cls: type, name: str) -> bool:
    """Whether a named tuple has the method that `namedtuple` gave it."""
    own, usual = (lookup(each, name) for each in (cls, _PlainTuple))
    if type(own) is not type(usual):
        return False
    code, usual_code = (getattr(each, "__func__", each).__code__ for each in (own, usual))
    if name != "__new__":
        return code is usual_code
    parameters = code.co_varnames[1 : code.co_argcount]
    origin = (code.co_filename, code.co_names) == (usual_code.co_filename, usual_code.co_names)
    return bool(origin and parameters == field_names(cls))


def _describe(cls: type) -> Description:
    if type(cls) not in understood.METACLASSES:
        return Description(None, f"it has the metaclass {type(cls).__name__}")
    if cls in understood.BUILT_IN_CLASSES:
        return Description(Kind.BUILT_IN)
    if cls in understood.MODELLED_CLASSES:
        special = _KNOWN_NAMES - understood.INERT - {"__setattr__"}
        modelled = (name for name in special if lookup(cls, name) is not lookup(object, name))
        return Description(Kind.MODEL, own=frozenset(modelled))
    if issubclass(cls, Mapping):  # The library asks this, and then goes through it otherwise.
        return Description(None, "it is a Mapping other than those of the library")
    kind = _claimed_kind(cls)
    written = [base for base in cls.__mro__ if base not in understood.BASES[kind]]
    for base in written:
        if base.__flags__ & _IMMUTABLE_TYPE or base is enum.Flag:
            return Description(None, "" if base is cls else f"it inherits from {base.__name__}")
    names = {
        name
        for base in cls.__mro__[:-1]
        for name in vars(base)
        if name.startswith("__") and name.endswith("__")
        if base in written or name in _KNOWN_NAMES
    }
    own = {name for name in names - understood.INERT if not _is_usual(cls, kind, name)}
    if unknown := own - _KNOWN_NAMES:
        return Description(None, f"it defines `{min(unknown)}`")
    members = (each for base in written for each in vars(base).items())
    slots = (name for name, value in members if type(value) is MemberDescriptorType)
    return Description(kind, own=frozenset(own), slots=frozenset(slots))


def _claimed_kind(cls: Any) -> Kind:
    """A record whose fields are not plain is an object like any other, and is never constructed."""
    if issubclass(cls, enum.Enum):
        return Kind.ENUM
    if issubclass(cls, BaseException):
        return Kind.EXCEPTION
    if is_named_tuple(cls) and all(_is_item(cls, *each) for each in enumerate(field_names(cls))):
        return Kind.NAMED_TUPLE
    if is_record(cls) and all(_is_stored(cls, name) for name in field_names(cls)):
        return Kind.DATACLASS
    return Kind.OBJECT


def _is_item(cls: type, index: int, name: str) -> bool:
    getter = lookup(cls, name)
    return type(getter) is type(lookup(_PlainTuple, "item")) and getter.__reduce__()[1][0] == index


def _is_stored(cls: type, name: str) -> bool:
    found = lookup(cls, name)
    if type(found) is MemberDescriptorType:
        return found.__name__ == name
    is_intercepted = is_descriptor(found, "__set__") or is_descriptor(found, "__delete__")
    return cls.__dictoffset__ != 0 and not is_intercepted


def _is_usual(cls: type, kind: Kind, name: str) -> bool:
    found = lookup(cls, name)
    if kind is Kind.DATACLASS:
        return generated_fields(cls, name) is not None or (name, found) == ("__hash__", None)
    if kind is Kind.NAMED_TUPLE and name in ("__new__", "__repr__"):
        return has_usual_tuple_method(cls, name)
    if kind is Kind.ENUM:
        base = next(each for each in cls.__mro__ if each in (enum.IntEnum, enum.StrEnum, enum.Enum))
        mixed = next((each for each in (int, str) if issubclass(cls, each)), None)
        usual = lookup(_plain_enum(base, mixed if base is enum.Enum else None), name)
        return name == "__init__" or found is usual
    if kind is Kind.EXCEPTION:
        return any(found is vars(base).get(name, MISSING) for base in _built_in_bases(cls))
    return found is lookup(tuple if kind is Kind.NAMED_TUPLE else object, name)


def _built_in_bases(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base.__flags__ & _IMMUTABLE_TYPE]


@cache
def _plain_enum(base: Any, mixed: type | None) -> Any:
    return base("Plain", "MEMBER", type=mixed)


@cache
def _repr_wrapper() -> object:
    """The code that `dataclass` puts around a generated `__repr__`."""
    return vars(dataclasses.make_dataclass("Plain", [], init=False, eq=False))["__repr__"].__code__
