"""States and events as trees: records and collections, with integers among the leaves."""

import dataclasses
import sys
import typing
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import Any, NamedTuple


class Slot(NamedTuple):
    """A record field, with all that lies in it short of other records."""

    owner: str
    name: str
    role: str | None = None
    """The mark `serial` or `counter`; or `exact`, for members of sets and keys of dicts."""
    cls: type | None = None

    def __str__(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    def as_key(self) -> "Slot":
        return self if self.role == "serial" else self._replace(role="exact")


ROOT = Slot("", "the state")


def _slots_of(cls: type) -> tuple[Slot, ...] | None:
    """None unless `cls` is a dataclass or a named tuple."""
    if dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)]
    elif issubclass(cls, tuple) and hasattr(cls, "_fields"):
        names = list(cls._fields)
    else:
        return None
    return tuple(Slot(cls.__name__, name, _role(_hint(cls, name)), cls) for name in names)


slots_of: Callable[[type], tuple[Slot, ...] | None] = cache(_slots_of)


def assemble(cls: type, values: Iterable[Any]) -> Any:
    """A record with exactly these fields. Its constructor might check or change them."""
    if issubclass(cls, tuple):
        return tuple.__new__(cls, values)
    record: Any = object.__new__(cls)
    for slot, value in zip(slots_of(cls) or (), values, strict=True):
        object.__setattr__(record, slot.name, value)
    return record


def map_leaves(value: Any, change: Callable[[Any, Slot], Any], slot: Slot = ROOT) -> Any:
    """A copy of `value` with each leaf changed, in the order in which `outline` meets them."""
    cls = type(value)
    if cls is tuple or cls is list:
        return cls([map_leaves(item, change, slot) for item in value])
    if cls is frozenset or cls is set:
        return cls([map_leaves(item, change, slot.as_key()) for item in in_order(value)])
    if cls is dict:
        return {
            map_leaves(key, change, slot.as_key()): map_leaves(item, change, slot)
            for key, item in value.items()
        }
    slots = slots_of(cls)
    if slots is None:
        return change(value, slot)
    return assemble(cls, [map_leaves(getattr(value, s.name), change, s) for s in slots])


def outline(value: Any, leaf: Callable[[Any, Slot], Hashable], slot: Slot = ROOT) -> Hashable:
    """Nested tuples that mirror `value`, with `leaf` applied to the leaves."""
    cls = type(value)
    if cls is int or cls is bool:
        return leaf(value, slot)
    if cls is tuple or cls is list:
        return (cls, *[outline(item, leaf, slot) for item in value])
    if cls is frozenset or cls is set:
        return (cls, *[outline(item, leaf, slot.as_key()) for item in in_order(value)])
    if cls is dict:
        pairs = value.items()
        return (cls, *[(outline(k, leaf, slot.as_key()), outline(v, leaf, slot)) for k, v in pairs])
    slots = slots_of(cls)
    if slots is None:
        return leaf(value, slot)
    return (cls, *[outline(getattr(value, s.name), leaf, s) for s in slots])


def exact(value: Any) -> Hashable:
    """Equal only for values that are alike in every field, whatever their `__eq__` says."""
    return outline(value, lambda leaf, slot: leaf)


def briefly(value: Any) -> str:
    """As `repr`, less the fields of a dataclass that have their defaults."""
    if not dataclasses.is_dataclass(value):
        return repr(value)
    fields = [(f, getattr(value, f.name)) for f in dataclasses.fields(value) if f.repr]
    given = ", ".join(f"{f.name}={held!r}" for f, held in fields if held != f.default)
    return f"{type(value).__name__}({given})"


def in_order(members: Iterable[Any]) -> list[Any]:
    """The members of a set, in an order that renumbering its serials does not change."""
    return sorted(members, key=_sort_key)


def _sort_key(member: Any) -> list[tuple[int, str]]:
    leaves: list[tuple[int, str]] = []

    def note(leaf: Any, slot: Slot) -> None:
        if type(leaf) is int:
            leaves.append((leaf, ""))
        elif isinstance(leaf, int):  # a bool, an enum member, or what stands in for an integer
            leaves.append((getattr(type(leaf), "order", int)(leaf), ""))
        else:
            leaves.append((0, repr(leaf)))

    form = outline(member, note)
    return [*leaves, (0, repr(form))]


def _hint(cls: type, name: str) -> Any:
    for owner in cls.__mro__:
        hint = getattr(owner, "__annotations__", {}).get(name)
        if isinstance(hint, typing.ForwardRef):
            hint = hint.__forward_arg__
        if isinstance(hint, str):
            module = sys.modules.get(owner.__module__)
            try:
                return eval(hint, dict(vars(module)) if module else {})
            except Exception:
                # The marks are only hints, and they are checked where they are used.
                return next((_MARKED[mark] for mark in _MARKED if mark in hint), None)
        if hint is not None:
            return hint
    return None


_MARKED = {"Serial": typing.Annotated[int, "serial"], "Counter": typing.Annotated[int, "counter"]}


def _role(hint: Any) -> str | None:
    """The mark that all integers in a field have, as in `Serial | None` or `tuple[Serial, ...]`."""
    roles = _roles(hint)
    return roles.pop() if len(roles) == 1 else None


def _roles(hint: Any) -> set[str | None]:
    for mark in getattr(hint, "__metadata__", ()):
        if mark in ("serial", "counter"):
            return {mark}
    if hint is int:
        return {None}
    return set().union(*map(_roles, typing.get_args(hint)))
