"""Lowers `Snapshot` and `Restore`, by which an object outlives a call.

Sound because: `restored` makes a new object for each part of a snapshot, so it gives back the same
shape if no part was held twice. That is decided here for the objects whose names are all known. For
those in an arena it is checked at run time, and any other list is first moved to an arena.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import count

from schedproof.kernel.ir import Const
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.records import field_names
from schedproof.kernel.ir.types import Seq, Struct, Type, Unit
from schedproof.kernel.python import inspection
from schedproof.kernel.python.lowering import (
    calls,
    comparisons,
    control,
    heap,
    iteration,
    lists,
    objects,
    storage,
)
from schedproof.kernel.python.lowering.builder import Builder, class_of_seq, item_type_of
from schedproof.kernel.python.lowering.classes import class_of
from schedproof.kernel.python.lowering.lessons import Aliased
from schedproof.kernel.python.lowering.static_values import (
    NOTHING,
    ONE,
    ZERO,
    Access,
    Cell,
    Instance,
    Literal,
    Pack,
    Reference,
    Value,
    integer,
    reference_class,
)
from schedproof.kernel.python.snapshots import MODELS, ORIGINS, is_constant, record_class
from schedproof.kernel.python.tables_by_id import TableById

_NOTHING_TWICE = "the policy keeps no list or object in two places"
_RESTORED_AS = {"_changes": ZERO, "step": ONE}
"""The attributes of the library's models that a snapshot leaves out."""
_CHANGING = (list, dict, set)
_MAX_NESTING = 8


def _never_changes(type_: Type) -> bool:
    if isinstance(type_, Unit):
        return is_constant(type_.value)
    if isinstance(type_, Struct | Seq):
        cls = type_.cls
        if cls in (*_CHANGING, *ORIGINS) or issubclass(cls, Reference):
            return False
        if inspection.is_changeable(cls):
            return False
    return all(map(_never_changes, parts(type_)))


def _is_plain(b: Builder, value: Value) -> bool:
    is_typed = not isinstance(value, Instance | Cell | Pack)
    return is_typed and _never_changes(storage.checked_type(b, value))


def _is_sequence(b: Builder, value: Value) -> bool:
    return not isinstance(value, Pack) and isinstance(storage.checked_type(b, value), Seq)


def _each_item(b: Builder, source: Value, change: Callable[[Value], Value]) -> Value:
    """A new collection of the same class."""
    items = storage.peek(b, source)
    cls, item = class_of_seq(items), item_type_of(items)
    if _never_changes(item):
        return lists.copy(b, items, cls)
    if cls in (set, frozenset) or (cls is dict and not _never_changes(parts(item)[0])):
        b.refuse("an object that changes is not compiled as a key in the state")
    changed = storage.empty(b, list)
    as_list = storage.peek(b, lists.copy(b, items, tuple))
    iteration.each(b, iteration.view(b, as_list), lambda x: lists.append(b, changed, change(x)))
    return lists.copy(b, changed, cls)


def snapshot(b: Builder, value: Value, tables: frozenset[str]) -> Value:
    return _Snapshot(b, tables, storage.empty(b, list)).of(value, 0)


@dataclass
class _Snapshot:
    b: Builder
    tables: frozenset[str]
    references: Cell
    """At run time, the arena and the index of each that was met."""
    named: list[Value] = field(default_factory=list)

    def of(self, value: Value, depth: int) -> Value:
        if depth > _MAX_NESTING:
            self.b.refuse("the state holds objects that are nested too deeply")
        if _is_plain(self.b, value):
            return value
        return control.split(self.b, value, lambda one: self._of_one(one, depth + 1))

    def _of_one(self, value: Value, depth: int) -> Value:
        b, cls = self.b, class_of(self.b, value)
        if _is_plain(b, value):
            return value
        if isinstance(value, Const | Literal):
            b.refuse(f"this {cls.__name__} is not compiled as state")
        if objects.mutable_class(value) or cls in _CHANGING:
            self._meet(value)
        if objects.mutable_class(value):
            return self._of_object(value, cls, depth)
        if cls in _CHANGING or _is_sequence(b, value):
            return storage.atom(b, _each_item(b, value, lambda item: self.of(item, depth)))
        fields = [self.of(each, depth) for each in storage.fields(b, value)]
        if not inspection.is_changeable(cls):
            return Pack(cls, tuple(fields))
        # No code tells two such records apart or changes one, or else they would be objects.
        if cls in b.lessons.mutable:
            b.refuse(f"a {cls.__name__} that other code may hold is not compiled as state")
        return self._record(cls, dict(sorted(zip(field_names(cls), fields, strict=True))))

    def _of_object(self, value: Value, cls: type, depth: int) -> Value:
        b = self.b
        if late := b.lessons.late_attributes.get(objects.site_of(value)):
            b.refuse(f"`{min(late)}` is not compiled as state", "set it in `__init__`")
        if cls is count and objects.held(b, value, "step") != ONE:
            b.refuse("a `count` that does not go up by 1 is not compiled as state")
        names = MODELS[cls].names if cls in MODELS else sorted(objects.attribute_names(b, value))

        def attribute(name: str) -> Value:
            def one(held: Value) -> Value:
                is_table = f"{cls.__name__}.{name}" in self.tables
                if is_table and objects.mutable_class(held) is TableById:
                    held = objects.held(b, held, "table")
                return self.of(held, depth)

            return control.split(b, objects.held(b, value, name), one)

        return self._record(cls, {name: attribute(name) for name in names})

    def _record(self, cls: type, held: dict[str, Value]) -> Value:
        return Pack(record_class(cls, tuple(held), self.tables), tuple(held.values()))

    def _meet(self, value: Value) -> None:
        b, cause = self.b, "the policy keeps one list or object in two places"
        if reference_class(value):
            arena = list(b.arenas.values()).index(heap.arena_of(b, value))
            place = Pack(tuple, (integer(arena), heap.index_of(b, value)))
            was_met = comparisons.truth(b, calls.call_python(b, _was_met, self.references, place))
            control.branch(b, was_met, lambda: b.give_up(cause, _NOTHING_TWICE), lambda: NOTHING)
        elif isinstance(value, Instance) or (
            isinstance(value, Cell) and b.contents(value).access is not Access.FROZEN
        ):
            if value in self.named:
                b.refuse(cause)
            self.named.append(value)
        else:
            raise Aliased("a list that other data may hold is not compiled", b.where, "", None)


def _was_met(met: list[tuple[int, int]], place: tuple[int, int]) -> bool:
    if place in met:
        return True
    met.append(place)
    return False


def restored(b: Builder, value: Value, live: Value, path: tuple[Hashable, ...] = ()) -> Value:
    """`path` leads from the whole snapshot to this part, and is the place where it is made."""

    def part(name: Hashable, inner: Value) -> Value:
        return restored(b, inner, live, (*path, name))

    def one(value: Value) -> Value:
        if _is_plain(b, value):
            return value
        if _is_sequence(b, value):
            made = _each_item(b, value, lambda item: part("items", item))
            return heap.placed(b, made, path) if isinstance(made, Cell) else made
        record, fields = class_of(b, value), storage.fields(b, value)
        if record not in ORIGINS:
            return Pack(record, tuple(part(*each) for each in enumerate(fields)))
        cls, by_id = ORIGINS[record]
        held = {n: part((record, n), x) for n, x in zip(field_names(record), fields, strict=True)}
        for name in by_id:
            held[name] = _made(b, TableById, (*path, name), held[name], live)
        return _object(b, cls, (*path, record), held)

    return value if _is_plain(b, value) else control.split(b, value, one)


def _made(b: Builder, cls: type, site: Hashable, *args: Value) -> Value:
    owner, b.owner = b.owner, site
    try:
        return calls.call_python(b, cls, *args)
    finally:
        b.owner = owner


def _object(b: Builder, cls: type, site: Hashable, held: dict[str, Value]) -> Value:
    is_record = inspection.is_record_class(cls) and set(held) == set(field_names(cls))
    if is_record and cls not in b.lessons.mutable:
        return Pack(cls, tuple(held[name] for name in field_names(cls)))

    def initialise(made: Instance) -> None:
        for name, value in ((_RESTORED_AS if cls in MODELS else {}) | held).items():
            made.names.add(name)
            b.environment[made.frame, name] = value

    return objects.create(b, cls, initialise, site)
