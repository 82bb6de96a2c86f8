"""IR types from type hints, and the types of a machine's states and events."""

import dataclasses
import typing
from collections import abc
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, EnumType
from itertools import groupby, product
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin

from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.joins import join, join_all
from schedproof.kernel.ir.records import field_hints
from schedproof.kernel.ir.types import BOOL, INT, NONE, Seq, Struct, Type, Unit
from schedproof.kernel.python import inspection, lower
from schedproof.kernel.python.understood import Kind
from schedproof.kernel.python.value_types import has_type, type_of_value
from schedspec.machine import Machine

_MAX_NESTING = 16
_MAX_WIDENINGS = 12
STAND_INS = {abc.Sequence: list, abc.Mapping: dict}
_SEQUENCES = {list: list, abc.Sequence: list, set: set, frozenset: frozenset}


def type_of_hint(
    hint: Any, memory: Type = NONE, named: Mapping[str, Type] | None = None, _depth: int = 0
) -> Type:
    """`memory` is the type of a field that is marked "memory" or "named", if `named` has none."""
    if _depth > _MAX_NESTING:
        raise Unsupported(f"the type {hint} is recursive, or nested over {_MAX_NESTING} deep")

    def inner(*hints: Any) -> tuple[Type, ...]:
        return tuple(type_of_hint(each, memory, named, _depth + 1) for each in hints)

    if _is_marked(hint, "memory") or _is_marked(hint, "named"):
        return memory
    if (plain := unaliased(hint)) is not hint:
        return inner(plain)[0]
    origin, args = get_origin(hint), get_args(hint)
    if hint is int or hint is bool:
        return INT if hint is int else BOOL
    if hint is None or hint is NoneType:
        return NONE
    if origin in (typing.Union, UnionType):
        return join_all(inner(*args))
    if origin is Literal:
        return join_all(map(type_of_value, args))
    if origin is tuple and hint is not typing.Tuple:  # noqa: UP006
        unsized = len(args) == 2 and args[1] is Ellipsis
        return Seq(tuple, *inner(args[0])) if unsized else Struct(tuple, inner(*args))
    if origin in _SEQUENCES and args:
        return Seq(_SEQUENCES[origin], *inner(args[0]))
    if origin in (dict, abc.Mapping) and args:
        return Seq(dict, Struct(tuple, inner(*args)))
    if (
        isinstance(hint, type)
        and inspection.kind_of(hint) is Kind.ENUM
        and len(vars(hint)["_member_names_"])
    ):
        return join_all(map(Unit, hint))  # type: ignore[call-overload]
    if isinstance(hint, type) and inspection.is_record_class(hint):
        types = (
            named[name] if named and name in named and _is_marked(each, "named") else inner(each)[0]
            for name, each in field_hints(hint).items()
        )
        record = Struct(hint, tuple(types))
        if inspection.has_own_creation(hint) and (hint.__dictoffset__ or issubclass(hint, tuple)):
            # No attribute can be set in the subset, so what compiles leaves only the fields.
            lower(_remade if dataclasses.is_dataclass(hint) else hint, [record])
        return record
    raise Unsupported(f"values of type {getattr(hint, '__name__', hint)} are not compiled")


def named_types(records: Iterable[Any]) -> dict[str, Type]:
    """What these records hold in their fields that are marked "named"."""
    found: dict[str, Type] = {}
    for cls, alike in groupby(records, type):
        hints = field_hints(cls) if inspection.is_record_class(cls) else {}
        names = [name for name, hint in hints.items() if _is_marked(hint, "named")]
        for record, name in product(alike, names):
            own = type_of_value(getattr(record, name))
            found[name] = join(found.get(name, own), own)
    return found


def _is_marked(hint: Any, mark: str) -> bool:
    """Only `Any` is. On another type the word is the user's own, as for the memory of a GPU."""
    args = get_args(hint)
    return get_origin(hint) is Annotated and args[0] is Any and mark in args[1:]


def _remade(record: Any) -> Any:
    return dataclasses.replace(record)


def unaliased(hint: Any) -> Any:
    """What `Annotated`, `NewType` and the `type` statement stand for."""
    for _ in range(_MAX_NESTING):
        if get_origin(hint) is Annotated:
            hint = get_args(hint)[0]
        elif isinstance(hint, typing.NewType):
            hint = hint.__supertype__
        elif type(hint) is getattr(typing, "TypeAliasType", None):
            hint = hint.__value__
    return hint


def is_record_hint(hint: Any) -> bool:
    return isinstance(hint, type) and inspection.is_record_class(hint)


def hints_in(hint: Any) -> Iterator[Any]:
    """Itself first. It must have an IR type, or this may never end."""
    yield (hint := unaliased(hint))
    if get_origin(hint) is not Literal:
        for inner in field_hints(hint).values() if is_record_hint(hint) else get_args(hint):
            yield from hints_in(inner)


def narrowing_of(hint: Any) -> str:
    """In words, how the IR type has fewer values than the hint, apart from the hints inside it."""
    if (origin := get_origin(hint)) in STAND_INS:
        return f"each {origin.__name__} is a {STAND_INS[origin].__name__}"
    if is_record_hint(hint) and hint.__subclasses__():
        return f"no {hint.__name__} is of a subclass"
    bases = hint.__mro__ if isinstance(hint, EnumType) else ()
    if any("_missing_" in vars(base) for base in bases if base is not Enum):
        return f"each {hint.__name__} is one of its declared members"
    return ""


def event_type(machine: Machine[Any, Any]) -> Type:
    """With a family, any values that the hints of the events' classes allow."""
    seen = join_all(map(type_of_value, machine.events))
    classes = dict.fromkeys(map(type, machine.events)) if machine.family else {}
    named = named_types(machine.events)
    return join_all([seen, *filter(None, (declared_type(cls, named) for cls in classes))])


def declared_type(hint: Any, named: Mapping[str, Type] | None = None) -> Type | None:
    try:
        return type_of_hint(hint, named=named)
    except Unsupported:
        return None


def state_type(machine: Machine[Any, Any]) -> Type:
    """The declared type of the state or, failing that, the least that `step` stays within."""
    state, event = type_of_value(machine.initial), event_type(machine)
    try:
        declared = type_of_hint(type(machine.initial), named=named_types(machine.events))
        if has_type(machine.initial, declared):
            return declared
        state = _with_memories(declared, state)
    except Unsupported:
        pass
    for _ in range(_MAX_WIDENINGS):
        wider = join(state, lower(machine.step, [state, event]).result.type)
        if wider == state:
            return state
        state = wider
    raise Unsupported("the type of the state keeps growing", rewrite="make it a typed dataclass")


def _with_memories(declared: Type, initial: Type) -> Type:
    """A field marked "memory" is declared as None, and has the type of whatever it starts as."""
    if not (isinstance(declared, Struct) and isinstance(initial, Struct)):
        return initial
    pairs = zip(declared.fields, initial.fields, strict=True)
    return Struct(
        declared.cls, tuple(own if hint == NONE else join(hint, own) for hint, own in pairs)
    )
