"""Calling a class: records, enum members and exceptions."""

from __future__ import annotations

import dataclasses
import enum
import inspect
from typing import Any

from schedproof.kernel.ir.records import field_names
from schedproof.kernel.python import inspection, understood
from schedproof.kernel.python.lowering import calls, comparisons, control, storage
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import (
    arity,
    class_of,
    require_usual,
    understood_class,
)
from schedproof.kernel.python.lowering.static_values import Opaque, Pack, Value, lift
from schedproof.kernel.python.understood import Kind, Use

_USE_THE_FACTORY = getattr(dataclasses, "_HAS_DEFAULT_FACTORY")  # noqa: B009


def instantiate(b: Builder, cls: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    kind = inspection.kind_of(understood_class(b, cls))
    require_usual(b, cls, Use.CREATION)
    if inspection.is_record_class(cls) and not inspect.isabstract(cls):
        return _record(b, cls, args, keywords)
    if kind is Kind.ENUM and len(args) == 1 and not keywords:
        return _enum_member(b, cls, args[0])
    if kind is Kind.EXCEPTION and not keywords and (len(args) < 2 or not issubclass(cls, OSError)):
        return Opaque(cls)
    b.refuse(f"the constructor of {cls.__name__} is not compiled")


def _record(b: Builder, cls: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    """Does what the generated constructor does, whose own defaults are the ones that count."""
    maker = cls.__new__ if issubclass(cls, tuple) else cls.__init__
    names, code = field_names(cls), getattr(maker, "__code__", None)
    params = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount] if code else ()
    if code is None or set(params) != set(names):
        b.refuse(f"the constructor of {cls.__name__} is not compiled")
    positional = params[: code.co_argcount - 1]
    given = dict(zip(positional, args, strict=False))
    defaults = dict(zip(reversed(positional), reversed(maker.__defaults__ or ()), strict=False))
    defaults |= maker.__kwdefaults__ or {}
    if len(args) > len(positional) or given.keys() & keywords or keywords.keys() - set(names):
        b.throw(TypeError)
    given |= keywords
    if set(names) - given.keys() - defaults.keys():
        b.throw(TypeError)
    values = (given[n] if n in given else _default(b, maker, n, defaults[n]) for n in names)
    record = Pack(cls, tuple(values))
    if "__post_init__" in code.co_names:
        check = inspection.lookup(cls, "__post_init__")
        if not inspect.isfunction(check):
            b.refuse(f"`{cls.__name__}.__post_init__` is not compiled")
        calls.call_python(b, check, record)
    return record


def _default(b: Builder, maker: Any, name: str, default: object) -> Value:
    if default is not _USE_THE_FACTORY:
        return lift(default)
    cells = dict(zip(maker.__code__.co_freevars, maker.__closure__ or (), strict=True))
    factory = cells.get(f"_dflt_{name}") or cells.get(f"__dataclass_dflt_{name}__")
    if factory is None:
        b.refuse(f"the default of `{name}` is not compiled")
    return calls.call_python(b, factory.cell_contents)


def replaced(b: Builder, record: Value, changes: dict[str, Value]) -> Value:
    """`dataclasses.replace`."""

    def one(record: Value) -> Value:
        cls = class_of(b, record)
        if not dataclasses.is_dataclass(cls):
            b.throw(TypeError)
        if arity(record) is None or not all(field.init for field in dataclasses.fields(cls)):
            b.refuse(f"this {cls.__name__} holds more than what its constructor is given")
        return instantiate(b, cls, [], _fields(b, record) | changes)

    return control.split(b, record, one)


def tuple_with(b: Builder, record: Value, args: list[Value], changes: dict[str, Value]) -> Value:
    """A named tuple's `_replace`."""
    cls, fields = class_of(b, record), _fields(b, record)
    require_usual(b, cls, Use.ITEMS)
    is_usual = all(inspection.has_usual_tuple_method(cls, name) for name in ("_replace", "_make"))
    if args or changes.keys() - fields.keys() or not is_usual:
        b.refuse(f"this `_replace` of a {cls.__name__} is not compiled")
    return instantiate(b, cls, [], fields | changes)


def _fields(b: Builder, record: Value) -> dict[str, Value]:
    return dict(zip(field_names(class_of(b, record)), storage.fields(b, record), strict=True))


def _enum_member(b: Builder, cls: Any, value: Value) -> Value:
    members = list(cls)
    has_plain_values = all(type(each._value_) in understood.BUILT_IN_CLASSES for each in members)
    if (
        not (members and has_plain_values)
        or inspection.lookup(cls, "_missing_") is not vars(enum.Enum)["_missing_"]
        or list(cls._value2member_map_.items()) != [(each._value_, each) for each in members]
    ):
        b.refuse(f"the constructor of {cls.__name__} is not compiled")

    def among(value: Value, rest: list[Any]) -> Value:
        if not rest:
            b.throw(ValueError)
        found = comparisons.equal(b, value, lift(rest[0]._value_))
        return control.branch(b, found, lambda: lift(rest[0]), lambda: among(value, rest[1:]))

    def one(value: Value) -> Value:
        own = class_of(b, value)
        require_usual(b, own, Use.HASH)
        return value if own is cls else among(value, members)

    return control.split(b, value, one)
