"""Reading `value.name`, in the order in which CPython looks for it."""

from __future__ import annotations

import enum
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from schedproof.kernel.ir import Const
from schedproof.kernel.ir.records import field_names
from schedproof.kernel.python import inspection, understood
from schedproof.kernel.python.inspection import MISSING, is_descriptor, lookup
from schedproof.kernel.python.lowering import calls, construction, control, methods, storage
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import Iterator, arity, class_of, understood_class
from schedproof.kernel.python.lowering.static_values import (
    Closure,
    Opaque,
    Partial,
    Primitive,
    Value,
    lift,
)
from schedproof.kernel.python.understood import Kind


def attribute(b: Builder, value: Value, name: str) -> Value:
    if name.startswith("__"):
        b.refuse(f"`.{name}` is not compiled")
    return control.split(b, value, lambda one: _attribute(b, one, name))


def _attribute(b: Builder, value: Value, name: str) -> Value:
    cls = class_of(b, value)
    kind = inspection.kind_of(cls)
    if arity(value) is not None and cls is not tuple:
        if name in field_names(cls):
            return storage.field(b, value, field_names(cls).index(name))
        if name == "_replace" and kind is Kind.NAMED_TUPLE:
            return Primitive(
                lambda args, changes: construction.tuple_with(b, value, args, changes), (value,)
            )
    if (method := methods.method_of(b, value, name)) is not None:
        return method
    if cls is Iterator or (isinstance(value, Opaque | Closure) and cls is not str):
        b.refuse(f"`.{name}` of this value is not compiled")
    found = lookup(cls, name)
    if isinstance(value, Const):
        target = value.value
        if isinstance(target, type):
            return _of_class(b, understood_class(b, target), name)
        if kind is Kind.ENUM and name in ("name", "value") and found is vars(enum.Enum)[name]:
            return attribute(b, value, f"_{name}_")
        if type(found) is MemberDescriptorType and kind is not Kind.EXCEPTION:
            return lift(getattr(target, name)) if hasattr(target, name) else b.throw(AttributeError)
        held = inspection.instance_dict(target)
        comes_first = is_descriptor(found, "__set__") or is_descriptor(found, "__delete__")
        if name in held and not comes_first:
            return lift(held[name])
        if cls is ModuleType and "__getattr__" in held:
            b.refuse(f"`{name}` comes from a module's `__getattr__`, which is not compiled")
    return _bound(b, found, cls, name, value)


def _of_class(b: Builder, cls: Any, name: str) -> Value:
    if lookup(type(cls), name) is not MISSING:
        b.refuse(f"`{cls.__name__}.{name}` is not compiled")
    if inspection.kind_of(cls) is Kind.ENUM and name in cls.__members__:
        return lift(getattr(cls, name))
    return _bound(b, lookup(cls, name), cls, name, None)


def _bound(b: Builder, found: Any, cls: type, name: str, instance: Value | None) -> Value:
    """What a class's attribute becomes when it is read from an instance, or from the class."""
    if found is MISSING:
        b.throw(AttributeError)
    if not is_descriptor(found):
        return lift(found)
    if type(found) in understood.METHOD_WRAPPERS:
        if type(found) is FunctionType:
            return lift(found) if instance is None else Partial(lift(found), (instance,), {})
        if type(found) is staticmethod:
            return lift(found.__func__)
        if type(found) is classmethod and type(found.__func__) is FunctionType:
            return lift(found.__get__(None, cls))
        if type(found) is property and found.fget is not None and instance is not None:
            return calls.call_python(b, found.fget, instance)
    b.refuse(f"`{cls.__name__}.{name}` is not compiled")
