"""Calling a class: records, enum members and exceptions."""

from __future__ import annotations

import dataclasses
import dis
import enum
import inspect
from fractions import Fraction
from typing import Any

from schedproof.kernel.ir.records import field_names
from schedproof.kernel.python import inspection, understood
from schedproof.kernel.python.library import numbers
from schedproof.kernel.python.lowering import (
    attributes,
    calls,
    comparisons,
    control,
    formatting,
    heap,
    objects,
)
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import (
    arity,
    class_of,
    method_to_run,
    require_usual,
    understood_class,
)
from schedproof.kernel.python.lowering.static_values import NOTHING, Cell, Opaque, Pack, Value, lift
from schedproof.kernel.python.understood import Kind, Use

_USE_THE_FACTORY = getattr(dataclasses, "_HAS_DEFAULT_FACTORY")  # noqa: B009


def instantiate(b: Builder, cls: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    kind = inspection.kind_of(understood_class(b, cls))
    if cls is Fraction:
        return calls.call(b, lift(numbers.FractionModel.__new__), [lift(cls), *args], keywords)
    is_generated = inspection.generated_fields(cls, "__init__") is not None
    if kind is Kind.MODEL or (_is_made_plainly(cls) and not is_generated):
        return _object(b, cls, args, keywords)
    require_usual(b, cls, Use.CREATION)
    if inspection.is_record_class(cls) and not inspect.isabstract(cls):
        return _record(b, cls, args, keywords)
    if kind is Kind.ENUM and len(args) == 1 and not keywords:
        return _enum_member(b, cls, args[0])
    if kind is Kind.EXCEPTION and not keywords and (len(args) < 2 or not issubclass(cls, OSError)):
        return Opaque(cls)
    b.refuse(f"the constructor of {cls.__name__} is not compiled")


def _is_made_plainly(cls: Any) -> bool:
    is_plain = inspection.lookup(cls, "__new__") is vars(object)["__new__"]
    return is_plain and inspection.is_changeable(cls) and not inspect.isabstract(cls)


def _object(b: Builder, cls: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    def initialise(made: Value) -> None:
        if (method := method_to_run(b, cls, "__init__")) is None:
            if args or keywords:
                b.throw(TypeError)
        elif calls.call(b, lift(method), [made, *args], keywords) != NOTHING:
            b.refuse(f"`{cls.__name__}.__init__` may return a value")

    return objects.create(b, cls, initialise)


def _record(b: Builder, cls: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    """Does what the generated constructor does, whose own defaults are the ones that count."""
    maker = cls.__new__ if issubclass(cls, tuple) else cls.__init__
    names, code = field_names(cls), getattr(maker, "__code__", None)
    params = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount] if code else ()
    is_object = cls in b.lessons.mutable or set(params) != set(names)
    if code is None or not set(params) <= set(names) or (is_object and not _is_made_plainly(cls)):
        b.refuse(f"the constructor of {cls.__name__} is not compiled")
    positional = params[: code.co_argcount - 1]
    given = dict(zip(positional, args, strict=False))
    defaults = dict(zip(reversed(positional), reversed(maker.__defaults__ or ()), strict=False))
    defaults |= maker.__kwdefaults__ or {}
    if len(args) > len(positional) or given.keys() & keywords or keywords.keys() - set(params):
        b.throw(TypeError)
    given |= keywords
    if set(params) - given.keys() - defaults.keys():
        b.throw(TypeError)

    def value_of(name: str) -> Value:
        default = defaults.get(name, _USE_THE_FACTORY)
        return given[name] if name in given else _default(b, maker, name, default)

    def finish(record: Value) -> Value:
        if "__post_init__" in code.co_names:
            check = inspection.lookup(cls, "__post_init__")
            if not inspect.isfunction(check):
                b.refuse(f"`{cls.__name__}.__post_init__` is not compiled")
            calls.call_python(b, check, record)
        return record

    def initialise(made: Value) -> None:
        for name in inspection.generated_fields(cls, "__init__") or ():
            objects.assign(b, made, name, value_of(name))
        finish(made)

    if is_object:
        return objects.create(b, cls, initialise)
    return finish(Pack(cls, tuple(map(value_of, names))))


def _calls_a_factory(maker: Any, name: str) -> bool:
    """Of a field that is no parameter. With slots, a plain default is kept under the same name."""
    steps = [step for step in dis.get_instructions(maker) if step.opname != "PUSH_NULL"]
    loads = (at for at, step in enumerate(steps) if f"dflt_{name}" in str(step.argval))
    return all("CALL" in steps[at + 1].opname for at in loads)


def _default(b: Builder, maker: Any, name: str, default: object) -> Value:
    if default is not _USE_THE_FACTORY:
        return lift(default)
    cells = dict(zip(maker.__code__.co_freevars, maker.__closure__ or (), strict=True))
    factory = cells.get(f"_dflt_{name}") or cells.get(f"__dataclass_dflt_{name}__")
    if factory is None:
        b.refuse(f"the default of `{name}` is not compiled")
    if name not in maker.__code__.co_varnames and not _calls_a_factory(maker, name):
        return lift(factory.cell_contents)
    made = calls.call_python(b, factory.cell_contents)
    return (
        heap.placed(b, made, (b.owner or b.where, name))
        if isinstance(made, Cell) and made not in b.sites
        else made
    )


def replaced(b: Builder, record: Value, changes: dict[str, Value]) -> Value:
    """`dataclasses.replace`."""

    def one(record: Value) -> Value:
        cls = class_of(b, record)
        if not dataclasses.is_dataclass(cls):
            b.throw(TypeError)
        is_whole = arity(record) is not None or objects.mutable_class(record) is not None
        if not is_whole or not all(field.init for field in dataclasses.fields(cls)):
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
    return {
        name: attributes.attribute(b, record, name) for name in field_names(class_of(b, record))
    }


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
            formatting.not_found(b, value)
        found = comparisons.equal(b, value, lift(rest[0]._value_))
        return control.branch(b, found, lambda: lift(rest[0]), lambda: among(value, rest[1:]))

    def one(value: Value) -> Value:
        own = class_of(b, value)
        require_usual(b, own, Use.HASH)
        return value if own is cls else among(value, members)

    return control.split(b, value, one)
