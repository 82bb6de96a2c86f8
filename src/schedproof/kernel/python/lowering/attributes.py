"""Reading `value.name`, in the order in which CPython looks for it."""

from __future__ import annotations

import enum
from fractions import Fraction
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from schedproof.kernel.ir import Const
from schedproof.kernel.ir.records import field_names
from schedproof.kernel.python import inspection, understood
from schedproof.kernel.python.inspection import MISSING, is_descriptor, lookup
from schedproof.kernel.python.lowering import (
    calls,
    construction,
    control,
    effects,
    methods,
    names,
    objects,
    storage,
)
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import (
    Iterator,
    arity,
    class_of,
    is_local_function,
    understood_class,
)
from schedproof.kernel.python.lowering.static_values import (
    Frame,
    Opaque,
    Partial,
    Primitive,
    Value,
    lift,
)
from schedproof.kernel.python.understood import Kind


def attribute(b: Builder, value: Value, name: str, *, in_library: bool = False) -> Value:
    if name.startswith("__"):
        b.refuse(f"`.{name}` is not compiled")
    return control.split(b, value, lambda one: _attribute(b, one, name, in_library))


def of_super(b: Builder, frame: Frame, name: str) -> Value:
    """`super().name`."""
    code = frame.function.__code__
    if frame.parent is not None or "__class__" not in code.co_freevars or not code.co_argcount:
        b.refuse("`super()` is compiled only in the body of a method")
    own, home = names.load(b, frame, code.co_varnames[0]), names.load(b, frame, "__class__")
    order = () if control.is_union(own) else class_of(b, own).__mro__
    later = (
        order[order.index(home.value) + 1 :]
        if isinstance(home, Const) and home.value in order
        else ()
    )
    found = next((vars(base)[name] for base in later if name in vars(base)), None)
    if found is vars(object)["__init__"]:
        return Primitive(lambda args, named: b.throw(TypeError) if args or named else lift(None))
    if type(found) is not FunctionType:
        b.refuse(f"`super().{name}` is not compiled")
    return Partial(lift(found), (own,), {})


def _of_model(b: Builder, value: Value, cls: type, name: str, in_library: bool) -> Value:
    """A model's own attributes are not those of the class that it stands for."""
    if in_library and cls is Fraction and name in ("_numerator", "_denominator"):
        return storage.field(b, value, int(name == "_denominator"))
    if in_library and name in objects.attribute_names(b, value):
        return objects.held(b, value, name)
    found = lookup(cls, name)
    if type(found) not in (FunctionType, property) or (name.startswith("_") and not in_library):
        b.refuse(f"`{cls.__name__}.{name}` is not compiled")
    return _bound(b, found, cls, name, value)


def _attribute(b: Builder, value: Value, name: str, in_library: bool) -> Value:
    if isinstance(value, Const):
        if type(value.value) in understood.LOGGERS:
            return effects.logging_method(b, value.value, name)
        for (owner, method), model in understood.MODELLED_CLASS_METHODS.items():
            if value.value is owner and name == method:
                return lift(model)
    cls = class_of(b, value)
    kind = inspection.kind_of(cls)
    if kind is Kind.MODEL:
        return _of_model(b, value, cls, name, in_library)
    if objects.mutable_class(value) is not None:
        if name in objects.attribute_names(b, value):
            return objects.held(b, value, name)
        found = lookup(cls, name)
        return _bound(
            b, MISSING if type(found) is MemberDescriptorType else found, cls, name, value
        )
    if arity(value) is not None and cls is not tuple:
        if name in field_names(cls):
            return storage.field(b, value, field_names(cls).index(name))
        if name == "_replace" and kind is Kind.NAMED_TUPLE:
            return Primitive(
                lambda args, changes: construction.tuple_with(b, value, args, changes), (value,)
            )
    if (built_in := methods.method_of(b, value, name)) is not None:
        return built_in
    if (
        cls is Iterator
        or is_local_function(value)
        or (isinstance(value, Opaque) and cls is not str)
    ):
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
    if lookup(type(cls), name) is not MISSING or inspection.kind_of(cls) is Kind.MODEL:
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
