"""What Python class a meaning has. Every operation asks here, so this is the table's gate."""

from __future__ import annotations

from types import FunctionType
from typing import TypeGuard

from schedproof.kernel.ir import Atom, Const, Var
from schedproof.kernel.ir.records import NUMBERS
from schedproof.kernel.ir.types import BOOL, INT, AnyOther, Buffer, Seq, Struct, Unit
from schedproof.kernel.python import inspection, understood
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.static_values import (
    Cell,
    ClosedFunction,
    Closure,
    Instance,
    Literal,
    Opaque,
    Pack,
    Range,
    Value,
    reference_class,
)
from schedproof.kernel.python.understood import Use


class _OfNoKind(type):
    """The table lists no such metaclass, so no rule for users' plain classes applies by mistake."""


class Iterator(metaclass=_OfNoKind):
    """Stands for the classes of generators, views and other objects that the subset only uses."""


class RawMemory(metaclass=_OfNoKind):
    """Stands for the class of a search kernel's buffer."""


def is_int(value: Value) -> TypeGuard[Atom]:
    return (type(value) is Var or type(value) is Const) and value.type is INT


def class_of(b: Builder, value: Value) -> type:
    """The class, which is refused unless it is understood. A union must be split first."""
    if is_int(value):
        return int
    cls = unchecked_class_of(b, value)
    if cls is AnyOther:
        b.give_up("a value that may be of any type is used")
    if isinstance(value, Const) and cls is float and value.value != value.value:
        b.refuse("NaN is not compiled")
    if isinstance(value, Const) and cls in understood.MODELLED_CLASSES:
        b.refuse(
            f"a {cls.__name__} that outlives the call is not compiled", "use a dict or a tuple"
        )
    return cls if cls is Iterator or cls is RawMemory else understood_class(b, cls)


def understood_class(b: Builder, cls: type) -> type:
    description = inspection.describe(cls)
    if description.kind is None:
        because = f", as {description.flaw}" if description.flaw else ""
        b.refuse(f"the class {cls.__name__} is not compiled{because}")
    return cls


def unchecked_class_of(b: Builder, value: Value) -> type:
    if marker := reference_class(value):
        return marker.referent
    match value:
        case Pack() | Opaque() | Instance():
            return value.cls
        case Literal():
            return type(value.value)
        case Cell():
            return unchecked_class_of(b, b.contents(value).items)
        case Range():
            return range
        case Closure():
            return FunctionType
        case Var(type=type_) | Const(type=type_):
            if type_ is INT or type_ is BOOL:
                return int if type_ is INT else bool
            if isinstance(type_, Struct | Seq):
                return type_.cls
            if isinstance(type_, Unit):
                return FunctionType if is_local_function(value) else type(type_.value)
            assert isinstance(type_, Buffer)
            return RawMemory
    return Iterator


def is_local_function(value: Value) -> bool:
    return isinstance(value, Closure) or type(getattr(value, "value", None)) is ClosedFunction


def arity(value: Value) -> int | None:
    """How many fields a tuple of fixed length or a record has."""
    cls = (
        value.cls if isinstance(value, Pack) else getattr(getattr(value, "type", None), "cls", None)
    )
    if cls in NUMBERS or reference_class(value):
        return None
    if isinstance(value, Pack):
        return len(value.items)
    if isinstance(value, Var) and isinstance(value.type, Struct):
        return len(value.type.fields)
    return None


def require_usual(b: Builder, cls: type, use: Use, rewrite: str = "") -> None:
    if inspection.overrides(cls, use):
        name = min(inspection.describe(cls).own & use.value)
        b.refuse(f"`{cls.__name__}.{name}` is not compiled", rewrite)


def method_to_run(b: Builder, cls: type, name: str) -> FunctionType | None:
    """The special method, if the class has its own."""
    method = inspection.own_method(cls, name)
    if method is not inspection.MISSING and type(method) is not FunctionType:
        b.refuse(f"`{cls.__name__}.{name}` is not compiled")
    return None if method is inspection.MISSING else method


def is_plain_tuple(b: Builder, value: Value, use: Use = Use.ITEMS) -> bool:
    """A tuple, or a named tuple that is one for this use."""
    cls = class_of(b, value)
    is_known = not isinstance(value, Const)  # else it has more than its fields
    return is_known and issubclass(cls, tuple) and not inspection.overrides(cls, use)


def has_no_items(b: Builder, value: Value) -> bool:
    """Whether `len`, `[]` and iteration are all sure to raise TypeError."""
    cls = class_of(b, value)
    if cls in (int, bool, float, type(None)):
        return True
    is_dataclass = arity(value) is not None and not issubclass(cls, tuple)
    return is_dataclass and not inspection.overrides(cls, Use.ITEMS)
