"""What a Python expression can stand for while it is being lowered."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from types import FunctionType
from typing import Any, TypeAlias, cast

from schedproof.kernel.ir import Atom, Const, Var
from schedproof.kernel.ir.records import COLLECTIONS, field_values
from schedproof.kernel.ir.types import BOOL, INT, NONE, Unit
from schedproof.kernel.python.inspection import is_only_its_fields, is_packed_number
from schedproof.kernel.python.source import Definition


@dataclass(frozen=True, eq=False)
class Pack:
    """A tuple or record whose fields are known one by one."""

    cls: type
    items: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Literal:
    """A list, dict or set that exists at compile time, and may only be read."""

    value: Any


@dataclass(frozen=True, eq=False)
class Cell:
    """The identity of a list, dict or set. Its `Contents` are in the environment."""

    origin: Hashable


class Access(IntEnum):
    """How far a cell can be changed while every alias of it is known to see the change."""

    FROZEN = 0
    SHALLOW = 1
    DEEP = 2  # the lists in it too


@dataclass(frozen=True)
class Contents:
    items: Var
    access: Access


@dataclass(eq=False)
class Frame:
    """One inlined call, or one comprehension. Its variables are in the environment."""

    names: frozenset[str]
    parent: Frame | None
    function: FunctionType
    number: int
    origin: Hashable
    returns: Any = None
    loops: list[tuple[Any, Any]] = field(default_factory=list)
    emit: Any = None
    """In a generator, what takes each item."""


@dataclass(eq=False)
class Instance:
    """An object whose attributes change. They are the variables of `frame`."""

    cls: type
    frame: Frame
    site: Hashable
    names: set[str] = field(default_factory=set)
    open_in: int | None = None
    """While its constructor runs, how many loops are around that."""
    has_moved: bool = False


class Reference:
    """The base of the classes that mark a struct as the index of an object in an arena."""

    site: Hashable
    referent: type
    names: tuple[str, ...]


def reference_class(value: object) -> type[Reference] | None:
    cls = (
        value.cls if isinstance(value, Pack) else getattr(getattr(value, "type", None), "cls", None)
    )
    return cls if cls is not None and issubclass(cls, Reference) else None


@dataclass(frozen=True, eq=False)
class Closure:
    node: Definition
    function: FunctionType
    """Where globals and outer constants are looked up."""
    parent: Frame | None
    defaults: dict[str, Value]


@dataclass(frozen=True, eq=False)
class ClosedFunction:
    """A local function that uses no local variable. As a constant, it can be stored."""

    closure: Closure

    def __call__(self) -> None:
        raise NotImplementedError("it is only compiled")


@dataclass(frozen=True, eq=False)
class Partial:
    """A bound method, or the result of `functools.partial`."""

    callee: Value
    args: tuple[Value, ...]
    keywords: dict[str, Value]


@dataclass(frozen=True, eq=False)
class Primitive:
    """A callable that the front end carries out itself."""

    run: Callable[[list[Value], dict[str, Value]], Value]
    holds: tuple[Value, ...] = ()


@dataclass(frozen=True, eq=False)
class Keywords:
    """A `**kwargs` parameter, which can only be passed on."""

    values: dict[str, Value]


@dataclass(frozen=True, eq=False)
class Range:
    start: Atom
    count: Atom
    step: Atom


class Once:
    """An iterator's key in the environment, which says whether it has been used."""


@dataclass(frozen=True, eq=False)
class Indexed:
    """An iterable whose length and items can be read at any time."""

    count: Callable[[], Atom]
    item: Callable[[Atom], Value]
    holds: tuple[Value, ...] = ()
    over: Callable[[], Atom] | None = None
    follows_changes: bool = True
    """Whether the iterator sees changes: any to a list, and those to the values of a dict."""
    once: Once | None = None
    lets_out: bool = True
    """Whether lists inside the source get aliases."""
    check: Callable[[], object] = lambda: None
    """Refuses if the source has changed since the iterator was made, where that matters."""


class Keys(Indexed):
    """What a dict's `keys` gives, which also has the operators of a set."""


@dataclass(frozen=True, eq=False)
class Stream:
    """A generator: `each` lowers a loop that hands every item to its argument."""

    each: Callable[[Callable[[Value], None]], None]
    once: Once
    holds: tuple[Value, ...] = ()
    in_any_order: Callable[[], Value] | None = None
    """If it goes through a set, `each` refuses, and this gives a list of its items."""


@dataclass(frozen=True, eq=False)
class Opaque:
    """A message or an exception object. It can be raised or printed, but not looked into."""

    cls: type


@dataclass(frozen=True)
class Poison:
    """Stands in the environment where reading would not be exact."""

    cause: str
    is_aliased: bool = False
    """An arena would mend it: that of `site`, or of some list if there is none."""
    site: Hashable = None


Value: TypeAlias = (
    Var
    | Const
    | Pack
    | Literal
    | Cell
    | Closure
    | Partial
    | Primitive
    | Keywords
    | Range
    | Indexed
    | Stream
    | Opaque
    | Instance
)
Slot: TypeAlias = tuple[Frame, str] | Cell | Once
Environment: TypeAlias = dict[Slot, Value | Contents | Poison]

TRUE, FALSE, NOTHING = Const(True, BOOL), Const(False, BOOL), Const(None, NONE)
ZERO, ONE = Const(0, INT), Const(1, INT)


def integer(value: int) -> Const:
    return Const(value, INT)


def lift(value: Any) -> Value:
    """The meaning of an object that exists at compile time."""
    cls = type(value)
    if cls is int or cls is bool:
        return Const(value, INT if cls is int else BOOL)
    if cls is ClosedFunction:
        return Const(value, Unit(value))
    if cls is tuple or is_packed_number(value) or is_only_its_fields(value):
        return Pack(cls, tuple(map(lift, field_values(value))))
    if cls in COLLECTIONS:
        return Literal(value)
    if cls is range:
        count = max(0, -((value.start - value.stop) // value.step))
        return Range(integer(value.start), integer(count), integer(value.step))
    return Const(value, Unit(value))


def unnamed_frame(number: int, origin: Hashable = None) -> Frame:
    return Frame(frozenset(), None, cast(FunctionType, unnamed_frame), number, origin)


def unnamed_slot(number: int) -> Slot:
    """A place in the environment for a value that no variable holds."""
    return unnamed_frame(number), ""


def is_unit(value: Value) -> bool:
    return isinstance(value, Const) and isinstance(value.type, Unit)


def reachable(value: object) -> Iterator[object]:
    """The value, and all that it holds."""
    yield value
    held: tuple[Value, ...] = ()
    if isinstance(value, Pack):
        held = value.items
    elif isinstance(value, Primitive | Indexed | Stream):
        held = value.holds
    elif isinstance(value, Partial):
        held = (value.callee, *value.args, *value.keywords.values())
    elif isinstance(value, Closure):
        held = tuple(value.defaults.values())
    elif isinstance(value, Keywords):
        held = tuple(value.values.values())
    for each in held:
        yield from reachable(each)
