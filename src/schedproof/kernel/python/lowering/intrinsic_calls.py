"""The lowering of what only the search kernels, the twins and the library's models call."""

from __future__ import annotations

import typing
from typing import Any

from schedproof.kernel.ir import Atom, Const, Op, Var
from schedproof.kernel.ir.joins import members, same_family
from schedproof.kernel.ir.records import NUMBERS
from schedproof.kernel.ir.types import INT, NONE, Type
from schedproof.kernel.python import intrinsics
from schedproof.kernel.python.lowering import (
    control,
    floats,
    heap,
    lists,
    parts,
    snapshots,
    storage,
)
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import (
    class_of,
    is_plain_tuple,
)
from schedproof.kernel.python.lowering.static_values import (
    FALSE,
    NOTHING,
    TRUE,
    Pack,
    Primitive,
    Value,
)
from schedproof.kernel.python.snapshots import Restore, Snapshot
from schedproof.kernel.python.value_types import IsMember

if typing.TYPE_CHECKING:
    from schedproof.kernel.python.lowering.methods import Lowering


def known_object(b: Builder, target: Any) -> Value | None:
    """The meaning of a callable object of one of this tool's own classes."""
    if type(target) is intrinsics.Conform:
        return Primitive(lambda args, _: storage.coerce(b, heap.detached(b, args[0]), target.type))
    if type(target) is intrinsics.Part:
        return Primitive(lambda args, _: parts.call(b, target.program, args))
    if type(target) is IsMember:
        return Primitive(lambda args, _: _is_member(b, args[0], target.member))
    if type(target) is Snapshot:
        return Primitive(lambda args, _: snapshots.snapshot(b, args[0], target.tables))
    if type(target) is Restore:
        return Primitive(lambda args, _: snapshots.restored(b, args[0], args[1]))
    return None


def _is_member(b: Builder, value: Value, member: Type) -> Value:
    held = members(storage.checked_type(b, value))
    matching = frozenset(at for at, each in enumerate(held) if same_family(each, member))
    if isinstance(value, Var) and control.is_union(value):
        return control.holds_member(b, value, matching)
    (_,) = held
    return TRUE if matching else FALSE


def c_float_(b: Builder, name: Const, /, *values: Value) -> Value:
    return floats.compute(b, name.value, *values)


def give_up_(b: Builder, cause: Const, premise: Const | None = None, /) -> Value:
    b.give_up(cause.value, premise.value if premise else "")


def by_position_(b: Builder, items: Value, /) -> Value:
    def check(one: Value) -> Value:
        if not (class_of(b, one) in (list, range) or is_plain_tuple(b, one)):
            b.refuse("this is compiled only of lists, tuples and ranges", "make it a list")
        return NOTHING

    control.split(b, items, check)
    return items


def _native(op: Op, result: Type) -> Lowering:
    return lambda b, *args: b.emit(op, result, *(storage.atom(b, arg) for arg in args))


mix_, mark_, bound_ = _native(Op.MIX, INT), _native(Op.MARK, INT), _native(Op.BOUND, INT)
prefetch_, overwrite_ = _native(Op.PREFETCH, NONE), _native(Op.OVERWRITE, NONE)


def release_(b: Builder, used: Value, /) -> Value:
    heap.clear_arenas(b)
    return b.emit(Op.RELEASE, NONE, storage.atom(b, used))


def flag_(b: Builder, value: Value, kinds: Atom, /) -> Value:
    return b.emit(Op.FLAG, storage.checked_type(b, value), storage.atom(b, value), kinds)


def carry_(b: Builder, value: Value, /) -> Value:
    value = heap.detached(b, value)
    return b.emit(Op.CARRY, storage.checked_type(b, value), storage.atom(b, value))


def unshared_(b: Builder, value: Value, /) -> Value:
    """Only a cell or a reference can be changed, and an atom that is detached holds neither."""
    return storage.atom(b, heap.detached(b, value))


def stored_items_(b: Builder, collection: Value, /) -> Value:
    def of(one: Value) -> Value:
        is_number = class_of(b, one) in NUMBERS
        return Pack(tuple, storage.fields(b, one)) if is_number else lists.copy(b, one, tuple)

    return control.split(b, collection, of)


def collect_(b: Builder, cls: Const, items: Value, /) -> Value:
    return lists.copy(b, items, cls.value)


def build_(b: Builder, cls: Const, values: Pack, /) -> Value:
    return Pack(cls.value, values.items)
