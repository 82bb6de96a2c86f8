"""Operations on dicts and sets, which are sequences without repeated keys."""

from __future__ import annotations

from collections.abc import Callable

from schedproof.kernel.ir import Atom, Op, Var
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.types import BOOL, INT, AnyOther, Seq, Struct, Type, Unit
from schedproof.kernel.python import inspection
from schedproof.kernel.python.library import builtins
from schedproof.kernel.python.lowering import attributes, calls, control, iteration, lists, storage
from schedproof.kernel.python.lowering.builder import Builder, item_type_of
from schedproof.kernel.python.lowering.classes import class_of
from schedproof.kernel.python.lowering.static_values import (
    FALSE,
    NOTHING,
    TRUE,
    ZERO,
    Cell,
    ClosedFunction,
    Pack,
    Reference,
    Value,
)
from schedproof.kernel.python.understood import Kind, Use


def require_hashable(b: Builder, type_: Type) -> None:
    """Keys are found by `==` alone, which is exact if equal keys are sure to hash alike."""
    if not _is_hashable(type_):
        b.refuse(f"a {storage.describe(type_)} as a key is not compiled", "use an int")


def _is_hashable(type_: Type) -> bool:
    if isinstance(type_, Struct) and issubclass(type_.cls, Reference):
        found = (inspection.lookup(type_.cls.referent, name) for name in ("__hash__", "__eq__"))
        return tuple(found) == (vars(object)["__hash__"], vars(object)["__eq__"])
    if isinstance(type_, Unit) and type(type_.value) in (ClosedFunction, AnyOther):
        return False
    if isinstance(type_, Struct | Seq | Unit):
        cls = type(type_.value) if isinstance(type_, Unit) else type_.cls
        if inspection.kind_of(cls) is None or cls.__hash__ is None:
            return False
        if inspection.overrides(cls, Use.HASH) or inspection.overrides(cls, Use.EQUALITY):
            return False
        if inspection.kind_of(cls) is Kind.DATACLASS:
            hashed, compared = (inspection.generated_fields(cls, m) for m in ("__hash__", "__eq__"))
            if isinstance(type_, Unit) or None in (hashed, compared):
                return False
            if not set(hashed or ()) <= set(compared or ()):
                return False
    return all(map(_is_hashable, parts(type_)))


def position(b: Builder, table: Value, key: Value) -> Atom:
    """Where `key` is stored, or -1."""
    require_hashable(b, storage.checked_type(b, key))
    stored = item_type_of(storage.peek(b, table))
    require_hashable(
        b, parts(stored)[0] if class_of(b, table) is dict and parts(stored) else stored
    )
    keys = iteration.view(b, table, 0 if class_of(b, table) is dict else None, lets_out=False)
    return storage.atom(b, calls.call_python(b, builtins.position, keys, key))


def find(
    b: Builder,
    table: Value,
    key: Value,
    found: Callable[[Atom], Value],
    missing: Callable[[], Value],
) -> Value:
    index = position(b, table, key)
    return control.branch(b, b.compute(Op.LE, ZERO, index), lambda: found(index), missing)


def has(b: Builder, table: Value, key: Value) -> Atom:
    return b.compute(Op.LE, ZERO, position(b, table, key))


def value_at(b: Builder, table: Value, index: Atom) -> Value:
    return iteration.view(b, table, 1).item(index)


def get(b: Builder, table: Value, key: Value, default: Value | None) -> Value:
    def missing() -> Value:
        return b.throw(KeyError) if default is None else default

    return find(b, table, key, lambda index: value_at(b, table, index), missing)


def replace_at(b: Builder, table: Value, index: Atom, value: Atom) -> Value:
    # An equal key may be another object, and a dict keeps the first.
    key = iteration.view(b, table, 0, lets_out=False).item(index)
    lists.store(b, table, index, storage.atom(b, Pack(tuple, (key, value))))
    return NOTHING


def _add_entry(b: Builder, table: Value, key: Value, value: Atom) -> Value:
    lists.append_stored(b, table, storage.atom(b, Pack(tuple, (key, value))))
    return NOTHING


def put(b: Builder, table: Value, key: Value, value: Value) -> None:
    stored = lists.absorb(b, table, value)
    find(
        b,
        table,
        key,
        lambda index: replace_at(b, table, index, stored),
        lambda: _add_entry(b, table, key, stored),
    )


def ensure(b: Builder, table: Value, key: Value, default: Value) -> Atom:
    """`setdefault`, giving the position and not the value."""

    def added() -> Value:
        index = b.length(storage.peek(b, table))
        _add_entry(b, table, key, lists.absorb(b, table, default))
        return index

    return storage.atom(b, find(b, table, key, lambda index: index, added))


def remove(b: Builder, table: Value, key: Value, default: Value | None) -> Value:
    """`dict.pop`; and `remove` or `discard` of a set."""

    def found(index: Atom) -> Value:
        entry = lists.pop(b, table, index)
        return storage.field(b, entry, 1) if class_of(b, table) is dict else NOTHING

    storage.writable(b, table)
    return find(b, table, key, found, lambda: b.throw(KeyError) if default is None else default)


def add(b: Builder, target: Value, item: Value) -> None:
    storage.writable(b, target)
    absent = b.compute(Op.NOT, has(b, target, item))
    control.when(b, absent, lambda: lists.append(b, target, item))


def add_all(b: Builder, target: Value, source: Value) -> None:
    iteration.each(b, iteration.members(b, source), lambda item: add(b, target, item))


def put_all(b: Builder, target: Value, source: Value) -> None:
    def entries(source: Value) -> Value:
        cls = class_of(b, source)
        if inspection.kind_of(cls) is Kind.MODEL and issubclass(cls, dict):
            source, cls = attributes.attribute(b, source, "_entries", in_library=True), dict
        # An object is taken for a mapping if it has `keys`, which may be an attribute of its own.
        is_users = inspection.kind_of(cls) not in (None, Kind.BUILT_IN, Kind.MODEL)
        if is_users and (cls.__dictoffset__ or hasattr(cls, "keys")):
            b.refuse(f"a {cls.__name__} may have `keys`, and is not compiled as a mapping")
        pairs = iteration.view(b, source) if cls is dict else source
        iteration.each(b, pairs, lambda pair: put(b, target, *iteration.unpack(b, pair, 2, None)))
        return NOTHING

    control.split(b, source, entries)


def to_set(b: Builder, source: Value, cls: type = set) -> Value:
    result: Cell = storage.empty(b, set)
    add_all(b, result, source)
    return result if cls is set else lists.copy(b, result, cls)


def combine(b: Builder, operator: str, left: Value, right: Value) -> Value:
    """`|`, `&`, `-` or `^` of two sets."""

    def kept(items: Value, others: Value, keep: bool) -> Value:
        if keep and _may_differ_if_equal([storage.peek(b, each) for each in (items, others)]):
            b.refuse("which of two equal items an intersection keeps is up to CPython")
        flag = TRUE if keep else FALSE
        return calls.call_python(b, builtins.kept, iteration.members(b, items), others, flag)

    result = storage.empty(b, set)
    add_all(b, result, left if operator == "|" else kept(left, right, operator == "&"))
    if operator in "|^":
        add_all(b, result, right if operator == "|" else kept(right, left, False))
    return result if class_of(b, left) is set else lists.copy(b, result, frozenset)


def _may_differ_if_equal(collections: list[Var]) -> bool:
    """As two records can, or 1 and True, or a string and a member of a StrEnum."""
    inside = [part for each in collections for part in _within(each)]
    classes = {type(part.value) for part in inside if isinstance(part, Unit)}
    classes |= {int if part is INT else bool for part in inside if part in (INT, BOOL)}
    return any(isinstance(part, Struct) for part in inside) or any(
        sum(issubclass(cls, family) for cls in classes) > 1 for family in ((int, float), str)
    )


def _within(items: Atom) -> list[Type]:
    """The types inside a collection, other than plain tuples."""
    found, pending = [], [item_type_of(items)]
    while pending:
        type_ = pending.pop()
        if not (isinstance(type_, Struct) and type_.cls is tuple):
            found.append(type_)
        pending.extend(parts(type_))
    return found
