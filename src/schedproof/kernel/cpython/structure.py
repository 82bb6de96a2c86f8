"""States and events as trees: records and collections, with integers among the leaves."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from schedproof.kernel.ir.records import build, field_names, is_record, marks_of


class Series(NamedTuple):
    """Serials that may be compared with each other, such as the ids of jobs."""

    name: str = ""
    keeps_gaps: bool = False
    """Their differences matter, and not only their order. So they are shifted, and not ranked."""


IDS = Series()


def places(serials: Sequence[tuple[Series, int]]) -> tuple[tuple[int, int], ...]:
    """For each serial, its place in its own series, and the last place in that series."""
    place: dict[tuple[Series, int], tuple[int, int]] = {}
    for series in {series for series, _ in serials}:
        numbers = sorted({number for other, number in serials if other == series})
        own = [n - numbers[0] for n in numbers] if series.keeps_gaps else range(len(numbers))
        place |= {(series, n): (at, own[-1]) for n, at in zip(numbers, own, strict=True)}
    return tuple(map(place.__getitem__, serials))


class Slot(NamedTuple):
    """A record field, with all that lies in it short of other records."""

    owner: str
    name: str
    role: str | None = None
    """The mark `serial` or `counter`; or `exact`, for members of sets and keys of dicts."""
    cls: type | None = None

    def __str__(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @property
    def series(self) -> Series:
        """That of the serials in this field."""
        return getattr(self.cls, "__series__", IDS)

    def as_key(self) -> "Slot":
        return self if self.role == "serial" else self._replace(role="exact")


ROOT = Slot("", "the state")


def _slots_of(cls: type) -> tuple[Slot, ...] | None:
    """None unless `cls` is a dataclass or a named tuple."""
    if not is_record(cls):
        return None
    return tuple(Slot(cls.__name__, name, _role(cls, name), cls) for name in field_names(cls))


def _role(cls: type, name: str) -> str | None:
    """The mark that all integers in a field have, as in `Serial | None` or `tuple[Serial, ...]`."""
    marks = set(marks_of(cls, name))
    return marks.pop() if len(marks) == 1 else None


slots_of: Callable[[type], tuple[Slot, ...] | None] = cache(_slots_of)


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
    return build(cls, [map_leaves(getattr(value, s.name), change, s) for s in slots])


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
    cls = type(value)
    if cls is tuple or cls is list:
        parts = value
    elif slots := slots_of(cls):
        parts = [getattr(value, slot.name) for slot in slots]
    else:
        return outline(value, _with_type)
    return (cls, *[part if type(part) is int else exact(part) for part in parts])


def _with_type(leaf: Any, slot: Slot) -> tuple[Any, Any]:
    """`1 == True == 1.0` and `0.0 == -0.0`, but code can tell them apart."""
    return type(leaf), repr(leaf) if isinstance(leaf, float | complex | Decimal) else leaf


def leaves(value: Any) -> list[tuple[Any, Slot]]:
    found: list[tuple[Any, Slot]] = []
    outline(value, lambda leaf, slot: found.append((leaf, slot)))
    return found


def integers(value: Any) -> list[tuple[int, Slot]]:
    return [(leaf, slot) for leaf, slot in leaves(value) if type(leaf) is int]


def briefly(value: Any) -> str:
    """As `repr`, less the fields of dataclasses that have their defaults."""
    if type(value) is list:
        return f"[{', '.join(map(briefly, value))}]"
    if type(value) is tuple:
        return f"({', '.join(map(briefly, value))}{',' * (len(value) == 1)})"
    if not dataclasses.is_dataclass(type(value)):
        return repr(value)
    fields = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
    given = (f"{field.name}={briefly(held)}" for field, held in fields if held != field.default)
    return f"{type(value).__name__}({', '.join(given)})"


def in_order(members: Iterable[Any], by: Callable[[Any], Any] | None = None) -> list[Any]:
    """The members of a set, in an order that renumbering its serials does not change."""
    return sorted(members, key=_sort_key if by is None else lambda each: _sort_key(by(each)))


def _sort_key(member: Any) -> list[tuple[int, str]]:
    key: list[tuple[int, str]] = []

    def note(leaf: Any, slot: Slot) -> None:
        if type(leaf) is int:
            key.append((leaf, ""))
        elif isinstance(leaf, int):  # a bool, an enum member, or what stands in for an integer
            key.append((getattr(type(leaf), "order", int)(leaf), ""))
        else:
            key.append((0, repr(leaf)))

    form = outline(member, note)
    return [*key, (0, repr(form))]
