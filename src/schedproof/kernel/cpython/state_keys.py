"""States to hashable keys and back, forgetting what need not be known.

A key has the shape of the state, the ranks of its ids in the order met, and the places of the
serials of other series. Two states with one key differ only in what `guards` watches: the integers
that were dropped, which object holds a value, and the order of sets. Any other kind of value puts
the search in doubt.
"""

import math
from collections.abc import Callable, Hashable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from types import CodeType, MemberDescriptorType
from typing import Any

from schedproof.kernel.any_machine import State
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.holdings import stand_ins_in
from schedproof.kernel.cpython.identity import is_unique
from schedproof.kernel.cpython.reads import ReadLog
from schedproof.kernel.cpython.stand_in_numbers import (
    Address,
    Interval,
    Rank,
    RealInterval,
    StandIn,
)
from schedproof.kernel.cpython.structure import (
    IDS,
    ROOT,
    Series,
    Slot,
    exact,
    in_order,
    map_leaves,
    places,
    slots_of,
)

Key = tuple[Hashable, tuple[int, ...], tuple[tuple[int, int], ...]]
_Freeze = Callable[[Any, list[Any]], Hashable]
_Thaw = Callable[[Any, Iterator[int], int], Any]
_PLAIN = frozenset({int, str, type(None)})
"""These stand for themselves. All else is wrapped, or `True` and 1.0 would be 1."""
_TOLD_BY_REPR = frozenset({float, complex, bytes, range, Fraction, Decimal, date, timedelta})
_TRUTHS = (object, False, "bool"), (object, True, "bool")
_HEAP_TYPE = 1 << 9


class _Mark:
    """Takes the place of an integer in a shape."""


_UNREAD, _SATURATED, _SERIAL, _PLACED = _Mark(), _Mark(), _Mark(), _Mark()


class StateKeys:
    """Integers are dropped unless their field is in `kept`. Counters stop at `limit`.

    Serials become ranks if `ranked`. Where a stand-in would have to be stored exactly, that is
    a read of its sources.
    """

    def __init__(
        self,
        read_log: ReadLog,
        kept: Callable[[Slot], bool],
        limit: int,
        ranked: bool,
    ) -> None:
        self._read_log, self._kept, self._limit, self._ranked = read_log, kept, limit, ranked
        self._freezers: dict[type, _Freeze] = {}
        self._thawers: dict[type, _Thaw] = {}
        self._shared: dict[Hashable, Any] = {}
        self._mutables: set[int] = set()
        self.has_mutables = False
        """Whether some state has held an object that a step could change."""
        self._placed: list[tuple[Series, Any]] = []
        self._places: Iterator[tuple[int, int]] = iter(())

    def freeze(self, state: State) -> Key:
        serials: list[Any] = []
        self._mutables.clear()
        self._placed.clear()
        shape = self._freeze(state, ROOT, serials)
        numbers = [serial.rank for serial in serials if type(serial) is Rank]
        if not numbers:
            numbers = serials
        elif len(numbers) < len(serials):  # a constant, whose place among the ranks is not known
            next(serial for serial in serials if type(serial) is Rank).read()
        ranks = tuple(map(sorted(set(numbers)).index, numbers))
        return shape, self._shared.setdefault(ranks, ranks), self._places_met()

    def _places_met(self) -> tuple[tuple[int, int], ...]:
        plain = {series for series, serial in self._placed if type(serial) is int}
        for series, serial in self._placed:
            if type(serial) is Rank and series in plain:
                serial.read()
        return places([(s, n.rank if type(n) is Rank else n) for s, n in self._placed])

    def thaw(self, key: Key) -> Any:
        shape, ranks, placed = key
        self._places = iter(placed)
        return self._thaw(shape, ROOT, iter(ranks), max(ranks, default=0))

    def example(self, key: Key, serial: Callable[[int], int]) -> Any:
        """One of the ordinary states that have this key."""

        def pick(leaf: Any, slot: Slot) -> Any:
            if type(leaf) is Rank:
                return serial(0) + leaf.rank if leaf.series.keeps_gaps else serial(leaf.rank)
            return max(leaf.low, 1) if type(leaf) is Interval else leaf

        return map_leaves(self.thaw(key), pick)

    def _treatment(self, slot: Slot) -> str:
        if slot.role == "serial":
            return ("rank" if slot.series == IDS else "place") if self._ranked else "keep"
        if slot.role == "exact":
            return "keep"
        if not self._kept(slot):
            return "drop"
        return "saturate" if slot.role == "counter" else "keep"

    def _freeze(self, value: Any, slot: Slot, serials: list[Any]) -> Hashable:
        cls = type(value)
        freezers = self._freezers
        if cls in freezers:
            return freezers[cls](value, serials)
        if cls is list or cls is dict or cls is set:
            self._held_once(value)
        if cls is tuple or cls is list:
            items: list[Hashable] = [cls]
            for item in value:
                if type(item) in freezers:
                    shape = freezers[type(item)](item, serials)
                    items.append(self._shared.setdefault(shape, shape))  # most recur in many keys
                else:
                    items.append(self._freeze(item, slot, serials))
            return tuple(items)
        if cls is int or issubclass(cls, StandIn):
            return self._freeze_number(value, slot, serials)
        if cls is frozenset or cls is set:
            return (cls, *[self._freeze(item, slot.as_key(), serials) for item in in_order(value)])
        if cls is dict:
            items = [dict]
            for key, item in value.items():
                items += (
                    self._freeze(key, slot.as_key(), serials),
                    self._freeze(item, slot, serials),
                )
            return tuple(items)
        if cls in _PLAIN:
            return value  # type: ignore[no-any-return]
        if cls is bool:
            return _TRUTHS[bool(value)]
        if is_unique(value):
            return (object, value, id(value))
        if cls in _TOLD_BY_REPR and value == value:  # not a NaN, which equals only its own object
            return (object, value, repr(value))
        if slots_of(cls) is None:
            return self._freeze_opaque(value, slot)
        self._generate(cls)
        return freezers[cls](value, serials)

    def _freeze_number(self, value: Any, slot: Slot, serials: list[Any]) -> Hashable:
        cls, treatment = type(value), self._treatment(slot)
        if treatment == "drop" and cls not in (RealInterval, Address):
            return _UNREAD
        if treatment == "rank" and (value >= 0 if cls is int else cls is Rank and value.sign > 0):
            serials.append(value)
            return _SERIAL
        # A rank is taken to be above every negative number, but a shifted serial is not.
        has_place = (value >= 0 or slot.series.keeps_gaps) if cls is int else cls is Rank
        if treatment == "place" and has_place and (cls is int or value.sign > 0):
            self._placed.append((slot.series, value))
            return _PLACED
        least = value if cls is int else value.low if cls is Interval else -math.inf
        if treatment == "saturate" and least >= self._limit:
            return _SATURATED
        return value if cls is int else value.read()  # type: ignore[no-any-return]

    def _held_once(self, value: Any) -> None:
        if id(value) in self._mutables:
            self._read_log.lose(
                f"a state holds one {type(value).__name__} in two places, and the search stores "
                "only its value; make it immutable, or copy it"
            )
        self._mutables.add(id(value))
        self.has_mutables = True

    def _freeze_opaque(self, value: Hashable, slot: Slot) -> Hashable:
        for stand_in in stand_ins_in([value]):
            stand_in.read()
        try:
            hash(value)
        except TypeError:
            raise MachineFault(
                f"{slot} holds a {type(value).__name__}, which is not hashable; "
                "build states from frozen dataclasses, tuples and frozensets"
            ) from None
        self._read_log.doubt = self._read_log.doubt or (
            f"{slot} holds a {type(value).__name__}, and states that its `==` calls equal were "
            "taken for one; make it a frozen dataclass or a named tuple"
        )
        return (object, value, type(value))

    def _thaw(self, shape: Any, slot: Slot, ranks: Iterator[int], top: int) -> Any:
        if type(shape) is _Mark:
            if shape is _SERIAL:
                return Rank(next(ranks), top, frozenset({slot}), self._read_log)
            if shape is _PLACED:
                return Rank(*next(self._places), frozenset({slot}), self._read_log, 1, slot.series)
            low = -math.inf if shape is _UNREAD else self._limit
            return Interval(low, math.inf, frozenset({slot}), self._read_log)
        if type(shape) is not tuple:
            return shape
        cls = shape[0]
        if cls in self._thawers:
            return self._thawers[cls](shape, ranks, top)
        if cls is object:
            return shape[1]
        if cls is dict:
            return {
                self._thaw(key, slot.as_key(), ranks, top): self._thaw(item, slot, ranks, top)
                for key, item in zip(shape[1::2], shape[2::2], strict=True)
            }
        if cls is frozenset or cls is set:
            self._read_log.rebuilt_sets, slot = True, slot.as_key()
        return cls([self._thaw(item, slot, ranks, top) for item in shape[1:]])

    def _generate(self, cls: type) -> None:
        """Write both converters for a record class, with each field's usual case in line."""
        slots = slots_of(cls) or ()
        if cause := _beyond_fields(cls):
            self._read_log.lose(f"a {cls.__name__} in a state {cause}, and only fields are stored")
        names: dict[str, Any] = {
            **{"cls": cls, "freeze": self._freeze, "thaw": self._thaw, "read_log": self._read_log},
            **{"UNREAD": _UNREAD, "SERIAL": _SERIAL, "PLAIN": _PLAIN, "inf": math.inf},
            **{"Interval": Interval, "Rank": Rank, "put": object.__setattr__},
            **{"WHOLE": frozenset({int, Interval}), "NO": _TRUTHS[0], "YES": _TRUTHS[1]},
        }
        frozen, thawed = [], []
        for i, slot in enumerate(slots, 1):
            names[f"slot{i}"], names[f"sources{i}"] = slot, frozenset({slot})
            freeze, thaw = _USUAL_CASE[self._treatment(slot)]
            frozen.append(f"{freeze} freeze(v, slot{i}, serials)".format(f"record.{slot.name}"))
            thawed.append(f"{thaw} thaw(v, slot{i}, ranks, top)".format(f"shape[{i}]", i))
        if issubclass(cls, tuple):
            build = [f"record = tuple.__new__(cls, [{', '.join(thawed)}])"]
        else:
            build = ["record = object.__new__(cls)"]
            build += [f"put(record, {s.name!r}, {v})" for s, v in zip(slots, thawed, strict=True)]
        source = (
            f"def to_shape(record, serials): return (cls, {', '.join(frozen)})\n"
            f"def to_record(shape, ranks, top): {'; '.join(build)}; return record\n"
        )
        exec(_compiled(source), names)
        self._freezers[cls], self._thawers[cls] = names["to_shape"], names["to_record"]
        if cls.__dictoffset__:
            self._freezers[cls] = _with_fields_only(cls, names["to_shape"], self._read_log)
        if not issubclass(cls, tuple) and not cls.__dataclass_params__.frozen:  # type: ignore[attr-defined]
            to_shape = self._freezers[cls]

            def once(record: Any, serials: list[Any]) -> Hashable:
                self._held_once(record)
                return to_shape(record, serials)

            self._freezers[cls] = once


@lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    return compile(source, "<schedproof converters>", "exec")


def _beyond_fields(cls: Any) -> str:
    if cls.__eq__ is object.__eq__ or cls.__hash__ is object.__hash__:
        return "is equal only to its own object"
    fields = {slot.name for slot in slots_of(cls) or ()}
    for base in cls.__mro__:
        if not base.__flags__ & _HEAP_TYPE and base not in (object, tuple):
            return f"is also a {base.__name__}"
        for name, member in vars(base).items():
            if type(member) is MemberDescriptorType and name not in fields:
                return f"has a slot '{name}' that is no field"
    return ""


def _is_stale(record: Any, name: str) -> bool:
    """A cached property is worked out afresh in a state that is rebuilt, and may have changed."""
    try:
        return exact(getattr(type(record), name).func(record)) != exact(vars(record)[name])
    except Exception:
        return True


def _with_fields_only(cls: type, freeze: _Freeze, read_log: ReadLog) -> _Freeze:
    """A key holds only the fields, so states that differ in another attribute would be one."""
    known = {slot.name for slot in slots_of(cls) or ()}
    cached = {name for name in dir(cls) if isinstance(getattr(cls, name, None), cached_property)}
    cached, known = cached - known, cached | known

    def checked(record: Any, serials: list[Any]) -> Hashable:
        if not known.issuperset(vars(record)):
            extra = min(vars(record).keys() - known)
            raise MachineFault(
                f"a {cls.__name__} in a state has an attribute '{extra}' that is no field; "
                "declare it as one"
            )
        for name in sorted(cached & vars(record).keys()) if cached else ():
            if _is_stale(record, name):
                read_log.lose(
                    f"the cached `{name}` of a {cls.__name__} in a state is not what its fields "
                    "give, and only fields are stored"
                )
        return freeze(record, serials)

    return checked


_USUAL_CASE = {
    "keep": (
        "v if type(v := {0}) in PLAIN else NO if v is False else YES if v is True else",
        "v if type(v := {0}) in PLAIN else False if v is NO else True if v is YES else",
    ),
    "saturate": ("v if (v := {0}) is None else", "v if type(v := {0}) in PLAIN else"),
    "place": ("v if (v := {0}) is None else", "v if type(v := {0}) in PLAIN else"),
    "drop": (
        "UNREAD if type(v := {0}) in WHOLE else v if type(v) is bool else",
        "Interval(-inf, inf, sources{1}, read_log) if (v := {0}) is UNREAD else "
        "v if type(v) is bool else",
    ),
    "rank": (
        "serials.append(v) or SERIAL if type(v := {0}) is Rank and v.sign > 0 else",
        "Rank(next(ranks), top, sources{1}, read_log) if (v := {0}) is SERIAL else",
    ),
}
