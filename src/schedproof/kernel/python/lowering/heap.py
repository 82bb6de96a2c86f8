"""Objects whose aliases cannot be followed at compile time live in an arena, and go by their index.

Most lists and objects need none: the front end knows every name for them. It assumes so, and where
that fails it notes the place that made the object, and lowers the function again. From then on each
object of that place is an item of one list, its arena, and a reference to it is a struct of its
index. A reference is an ordinary value, so it can be stored anywhere and all copies see each
change.

Sound because: an arena only grows, and references are made only here, so each index is in range
and stands for one object for ever. No reference gets into a result; see `detached`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, cast

from schedproof.kernel.ir import Atom, Const, Op, Var
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.records import field_names
from schedproof.kernel.ir.types import NEVER, Seq, Struct, Type, Unit
from schedproof.kernel.python import inspection
from schedproof.kernel.python.lowering import control, iteration, lists, merging, objects, storage
from schedproof.kernel.python.lowering.builder import Builder, class_of_seq, item_type_of
from schedproof.kernel.python.lowering.static_values import (
    Access,
    Cell,
    ClosedFunction,
    Contents,
    Instance,
    Pack,
    Poison,
    Reference,
    Value,
    reachable,
    reference_class,
)
from schedproof.kernel.python.understood import Kind

_MAX_NESTING = 8


def arena_of(b: Builder, reference: Value) -> Cell:
    return b.arenas[_marker(reference).site]


def class_held_by(b: Builder, cell: Cell) -> type:
    """Of the collection itself, or for an arena of those in it."""
    origin: Any = cell.origin
    return (
        cast(type, origin[1])
        if b.arenas.get(origin) is cell
        else class_of_seq(storage.peek(b, cell))
    )


def allocate(b: Builder, marker: type[Reference], item: Atom) -> Value:
    arena = b.arenas[marker.site]
    index = b.length(storage.peek(b, arena))
    lists.append_stored(b, arena, item)
    return Pack(marker, (index,))


def load(b: Builder, reference: Value) -> Atom:
    items = storage.peek(b, arena_of(b, reference))
    return b.extract(Op.ITEM, item_type_of(items), items, index_of(b, reference))


def store(b: Builder, reference: Value, item: Atom) -> None:
    lists.store(b, arena_of(b, reference), index_of(b, reference), item)


def change(b: Builder, reference: Value, update: Callable[[Var], Var]) -> None:
    # The copy is for the rule that a variable is appended to only once.
    items = load(b, reference)
    store(b, reference, update(b.emit(Op.COPY, items.type, items)))


def index_of(b: Builder, reference: Value) -> Atom:
    return storage.atom(b, storage.field(b, reference, 0))


def placed(b: Builder, cell: Cell, site: Hashable) -> Value:
    """A list, dict or set that an expression has just made, in its arena if its place has one."""
    held = b.environment.get(cell)
    if not isinstance(held, Contents):
        return cell
    b.sites[cell] = site = (site, class_of_seq(held.items))
    if (
        site not in b.arenas
        or held.access is Access.FROZEN
        or merging.references(b.environment, cell)
    ):
        return cell
    b.environment[cell] = Poison("is a list that has moved")
    return allocate(b, b.lessons.marker(site, site[1]), held.items)


def open_arenas(b: Builder) -> None:
    for site in b.lessons.on_heap:
        b.arenas[site] = storage.empty(b, list, origin=site)
    b.no_objects = b.emit(Op.EMPTY, Seq(list, NEVER))


def clear_arenas(b: Builder) -> None:
    """For a search or a simulation, which frees all lists after each step."""
    arenas = set(b.arenas.values())
    for slot, held in b.environment.items():
        value = held.items if isinstance(held, Contents) else held
        values = () if slot in arenas else reachable(value)
        if any(
            reference_class(x) or (isinstance(x, Var) and has_reference(x.type)) for x in values
        ):
            b.refuse("an object that changes is kept from one step to the next")
    for arena in b.arenas.values():
        empty = b.emit(Op.COPY, b.no_objects.type, b.no_objects)
        b.environment[arena] = Contents(empty, Access.DEEP)


def detached(b: Builder, value: Value, depth: int = 0) -> Value:
    """The value with no reference or mutable object in it, to be a result or a state."""
    if not any(_needs_detaching(b, each) for each in reachable(value)):
        return value
    if depth > _MAX_NESTING:
        b.refuse("the result holds objects that are nested too deeply")

    def inner(part: Value) -> Value:
        return detached(b, part, depth + 1)

    def one(value: Value) -> Value:
        if not any(_needs_detaching(b, each) for each in reachable(value)):
            return value
        if isinstance(value, Const):
            b.refuse("a local function cannot be a result")
        if (cls := objects.mutable_class(value)) is not None:
            is_dataclass = inspection.kind_of(cls) is Kind.DATACLASS
            if not is_dataclass or objects.attribute_names(b, value) != set(field_names(cls)):
                b.refuse(f"a {cls.__name__} as a result is not compiled", "use tuples or records")
            return Pack(cls, tuple(inner(objects.held(b, value, n)) for n in field_names(cls)))
        type_ = None if isinstance(value, Pack | Cell) else storage.checked_type(b, value)
        if not reference_class(value) and (isinstance(value, Pack) or isinstance(type_, Struct)):
            cls = value.cls if isinstance(value, Pack) else getattr(type_, "cls")  # noqa: B009
            return Pack(cls, tuple(map(inner, storage.fields(b, value))))
        items, copy = storage.peek(b, value), storage.empty(b, list)
        iteration.each(b, iteration.view(b, items), lambda x: lists.append(b, copy, inner(x)))
        return storage.atom(b, lists.copy(b, copy, class_of_seq(items)))

    return control.split(b, value, one)


def _needs_detaching(b: Builder, value: Any) -> bool:
    if isinstance(value, Cell):
        value = storage.peek(b, value)
    is_object = isinstance(value, Instance) or reference_class(value) is not None
    return is_object or (isinstance(value, Var | Const) and has_reference(value.type))


def has_reference(type_: Type) -> bool:
    is_one = isinstance(type_, Struct | Seq) and issubclass(type_.cls, Reference)
    is_one |= isinstance(type_, Unit) and type(type_.value) is ClosedFunction
    return is_one or any(map(has_reference, parts(type_)))


def _marker(reference: Value) -> type[Reference]:
    marker = reference_class(reference)
    assert marker is not None
    return marker
