"""Keeps stand-ins from every use that could tell them from integers.

A stand-in answers for its own special methods. It never hears of `is`, `type`, a table that does
not compare it, the order of a set, or what a library does with it. So users' code is rewritten to
ask here first, and each such use becomes a read unless `understood` lists it as safe.
"""

import math
import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Number
from traceback import walk_stack
from types import GeneratorType
from typing import Any
from weakref import WeakKeyDictionary

from schedproof.kernel.cpython.failure import is_reference, nearest_user_line, place
from schedproof.kernel.cpython.holdings import (
    ATOMS,
    TABLES,
    confusable,
    is_hashed_by_chance,
    is_listed,
    keys_that_meet,
    members_of,
    reached,
    shows_an_address,
    stand_ins_in,
    unordered,
)
from schedproof.kernel.cpython.identity import is_identity_lost
from schedproof.kernel.cpython.lasting import Lasting
from schedproof.kernel.cpython.objects.forgetful import Forgetful
from schedproof.kernel.cpython.objects.serials import Count, Tagged
from schedproof.kernel.cpython.reads import ReadLog, is_printing
from schedproof.kernel.cpython.safe_uses import keeps_sets_whole
from schedproof.kernel.cpython.stand_in_numbers import Interval, StandIn

BY_ORDER = "goes through a set, whose order depends on"
BY_LIBRARY = "gives to code that is not followed"
_BY_KEY = "has plain numbers as keys beside"
_BY_IDENTITY = "looks at the object that holds"
_SMALLEST_TABLE = 8
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.items()))


def read(stand_ins: Sequence[StandIn], how: str) -> None:
    if stand_ins:
        sources = frozenset().union(*(each.sources for each in stand_ins))
        stand_ins[0].read_log.signal(sources, how=how)


def is_stand_in(value: Any) -> bool:
    return issubclass(type(value), StandIn)


def _has_a_clash(value: Any) -> bool:
    """Members of a set that want one place in its table, as 8 and 16 do, lie as they came.

    Without such a pair, its order is the same in whatever order it was filled.
    """
    if not isinstance(value, set | frozenset):
        return False
    return len({hash(member) % _SMALLEST_TABLE for member in value}) < len(value)


def _sets_among(values: Iterable[Any]) -> Iterator[Any]:
    """And within collections. An object may hold many that a call has no concern with."""
    seen: dict[int, Any] = {}
    pending = list(values)
    while pending:
        value = pending.pop()
        if type(value) in ATOMS or id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, set | frozenset):
            yield value
        else:
            pending += members_of(value)


def _here() -> str:
    return place(*nearest_user_line(walk_stack(sys._getframe())))


class Unordered:
    """The members of a set. Going through them is a read, until a fold takes `members`."""

    def __init__(self, members: Iterable[Any], guards: "Guards", is_allowed: bool = False) -> None:
        self._guards = guards
        self.members, self.is_allowed = members, is_allowed
        self._items, self._was_folding = iter(members), guards.is_folding

    def __iter__(self) -> "Unordered":
        return self

    def __next__(self) -> Any:
        if not self.is_allowed:
            self._guards.walked(self.members)
        self._guards.is_folding |= self.is_allowed
        try:
            return next(self._items)
        except StopIteration:
            self._guards.is_folding = self._was_folding
            self._guards.just_folded = self.members if self.is_allowed else None
            raise


class Guards:
    """The operations other than calls. Each does what Python does, or signals a read."""

    def __init__(self, read_log: ReadLog, is_understood: Callable[[type], bool]) -> None:
        self.read_log, self.is_understood = read_log, is_understood
        self.just_folded: object = None
        """The set that was last let through, until what was made of it comes to `keyed`."""
        self.is_folding = False
        """The code that runs now is for one member of a set whose order is taken not to show."""
        self.drained: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        """For each generator that a guard ran past where `any` or `all` stops, its set."""
        self.lasting: Lasting | None = None
        """Is told of the objects that calls give, since a cache may keep them."""
        self._chance_hashes = 0

    def revealed(self, value: Any) -> Any:
        if type(value) not in ATOMS:
            read(stand_ins_in([value]), BY_LIBRARY)
            self.given_away([value])
        return value

    def given_away(self, values: Sequence[Any]) -> None:
        """Code without guards may go through any set that it can reach."""
        if self.read_log.rebuilt_sets:
            for each in reached(values, lambda _: False):
                self.walked(each)
        elif not keeps_sets_whole(values[0]):
            for each in filter(self.is_loose, _sets_among(values)):
                self.walked(each)

    def shown(self, value: Any) -> Any:
        """The text of a value gives away the order of every set in it."""
        if type(value) not in ATOMS:
            loose = list(filter(self._has_unknown_order, reached([value], lambda _: False)))
            if loose and not is_printing():
                self.walked(loose[0])
            if shows_an_address(value) and not is_printing():
                self.sampled("makes text of an address, which changes from run to run")
        return value

    def itself(self, value: Any) -> Any:
        if is_stand_in(value):
            read([value], _BY_IDENTITY)
        return self.classified(value)

    def classified(self, value: Any) -> Any:
        """The code asks for its class. A stand-in has an answer, but a `Forgetful` has none."""
        return value.misused() if type(value) is Forgetful else value

    def class_of(self, value: Any) -> Any:
        if is_stand_in(self.classified(value)):
            return value.__class__
        self._tell_apart(value)
        return type(value)

    def _tell_apart(self, *values: Any) -> None:
        if any(issubclass(type(each), Tagged | Count) for each in values):
            self.read_log.lose(
                f"{_here()} asks for the very class or object of an id or a counter, and an object "
                "that is kept has a copy of another class; use `isinstance` or `==`"
            )

    def same(self, left: Any, right: Any) -> bool:
        if all(
            issubclass(type(x), StandIn | Number) and type(x) is not bool for x in (left, right)
        ):
            read([each for each in (left, right) if is_stand_in(each)], _BY_IDENTITY)
            self._tell_apart(left, right)
        self._compare_identity(left, right)
        return left is right

    def identified(self, value: Any) -> Any:
        """Its identity may be compared with that of any other value that comes here."""
        if type(value) is not Count:
            self._tell_apart(value)
        if self.read_log.rebuilt is not None:
            for other in self.read_log.identified:
                self._compare_identity(value, other)
            if not any(other is value for other in self.read_log.identified):
                self.read_log.identified.append(value)
        return self.itself(value)

    def _compare_identity(self, left: Any, right: Any) -> None:
        if is_identity_lost(left, right, self.read_log.rebuilt):
            # A field that was dropped may yet tell the two apart.
            stand_ins = stand_ins_in([left, right])
            read([s for s in stand_ins if type(s) is Interval and s.low == -math.inf], _BY_IDENTITY)
            self.read_log.lose(
                f"{_here()} asks which object a {type(left).__name__} in a state is, and the "
                "search stores only its value; compare with `==`, or use an enum"
            )

    def meet(self, *operands: Any) -> None:
        """An operand of a library's class decides what the operator does with the others."""
        if not all(map(self.is_understood, map(type, operands))):
            read(stand_ins_in(operands), BY_LIBRARY)

    def binary(self, name: str, left: Any, right: Any) -> Any:
        if type(left) not in ATOMS or type(right) not in ATOMS:
            self.meet(left, right)
            if isinstance(left, _VIEWS) or isinstance(right, _VIEWS):
                self._beside_view(left, right)
            if name == "iadd":
                self.walked(right)
            if name == "ior" and isinstance(left, dict):
                right = self.pairs(right)
            if name in ("mod", "imod") and isinstance(left, str | bytes):
                self.shown(right)
            if self.read_log.hashed:
                self.compared(left, right)
        result = getattr(operator, f"__{name}__")(left, right)
        return result if type(result) in ATOMS else self.keyed(result)

    def _beside_view(self, *operands: Any) -> None:
        """A view of a dict takes any iterable for a set."""
        if any(isinstance(each, Iterator) for each in operands):
            read(stand_ins_in(operands), _BY_KEY)
        else:
            self.together(*(each for each in operands if isinstance(each, Iterable)))

    def link(self, value: Any) -> "_Link":
        return _Link(self, value)

    def member(self, item: Any, container: Any) -> bool:
        if isinstance(container, TABLES):
            self.look_up(container, item)
        if not isinstance(container, set | frozenset | dict):
            self.sought(item, container)
        if isinstance(container, Iterator):
            return any(
                each is item or self.binary("eq", each, item) for each in self.walked(container)
            )
        self.meet(item, container)
        return item in container

    def compared(self, *values: Any) -> None:
        """Python compares the tables that these hold, and never asks keys of different hashes."""
        for keys in keys_that_meet(values):
            self.together(keys)

    def sought(self, item: Any, container: Any) -> None:
        if self.read_log.hashed and keys_that_meet([item]):
            self.compared(item, *members_of(container))

    def indexed(self, container: Any, hides_keys: bool = False) -> Any:
        """With `hides_keys`, it is a `defaultdict` whose keys the code never looks at."""
        if type(container) in (tuple, str):
            return container
        is_watched = self.is_folding and not hides_keys and isinstance(container, dict)
        return (_MayFill if is_watched else _Indexed)(self, container)

    def look_up(self, table: Any, key: Any) -> None:
        if type(key) not in ATOMS or self.read_log.hashed:
            self.together(table, [key])

    def together(self, *keys: Iterable[Any]) -> None:
        read(confusable(key for each in keys for key in each), _BY_KEY)

    def keyed(self, value: Any) -> Any:
        """A table never takes a stand-in for a number unasked, so it may be checked once built."""
        if self.read_log.hashed and isinstance(value, TABLES):
            self.together(value)
        source, self.just_folded = self.just_folded, None
        if source is not None and _has_a_clash(value):
            self.read_log.shufflers.append(source)
        return value

    def walked(self, value: Any) -> Any:
        self._used_again(value)
        self._go_through(value)
        if self._may_be_shuffled(value):
            for source in self.read_log.shufflers:
                self._go_through(source)
        return value

    def _used_again(self, value: Any) -> None:
        if type(value) is GeneratorType and value in self.drained:
            self.walked(self.drained[value])

    def pairs(self, value: Any) -> Any:
        """For code that takes each item apart, as `dict` does."""
        has_pairs = is_listed(value) and not hasattr(value, "keys")
        return self.unpacked(value, 1) if has_pairs or isinstance(value, Iterator) else value

    def _go_through(self, value: Any) -> None:
        if self.read_log.hashed:
            read(unordered(value), BY_ORDER)
        if self._has_open_order(value):
            if self.read_log.rebuilt_sets:
                self.read_log.lose(
                    f"{_here()} goes through a set whose order may depend on how a set in the "
                    "state was built, and the search stores only its members; sort it"
                )
                return
            self.sampled(
                "goes through a set whose order changes from run to run, and only one order was "
                "searched; sort it"
            )

    def hash_of(self, value: Any) -> None:
        """Within a `__hash__` it goes to a table, whose order is watched."""
        if any(frame.f_code.co_name == "__hash__" for frame, _ in walk_stack(sys._getframe())):
            self._chance_hashes += is_hashed_by_chance(value)
        elif self._is_hashed_by_chance(value):
            self.sampled("takes a hash that changes from run to run, and only one was searched")

    def _is_hashed_by_chance(self, key: Any) -> bool:
        """A record of numbers may have a `__hash__` that hashes text, so that is run to see."""
        if is_hashed_by_chance(key):
            return True
        before = self._chance_hashes
        if type(key) not in ATOMS and not is_stand_in(key):
            hash(key)
        return self._chance_hashes != before

    def sampled(self, how: str) -> None:
        self.read_log.doubt = self.read_log.doubt or f"{_here()} {how}"

    def _has_open_order(self, value: Any) -> bool:
        """A set hands its layout on to those made from it, so one rebuilt set puts all in doubt."""
        if not isinstance(value, set | frozenset) or len(value) < 2:
            return False
        return self.read_log.rebuilt_sets or any(map(self._is_hashed_by_chance, value))

    def _may_be_shuffled(self, value: Any) -> bool:
        return bool(self.read_log.shufflers) and _has_a_clash(value)

    def _has_unknown_order(self, value: Any) -> bool:
        return self._has_open_order(value) or self._may_be_shuffled(value)

    def unpacked(self, value: Any, depth: int) -> Any:
        return (self.taken_apart(item, depth) for item in self.walked(value))

    def taken_apart(self, value: Any, depth: int) -> Any:
        """`depth` is that of the targets: 1 for `a, b`, and 2 for `a, (b, c)`."""
        if depth > 1 and isinstance(value, Iterator):
            return self.unpacked(value, depth - 1)
        if depth > 1 and is_listed(value):
            for item in value:
                self.taken_apart(item, depth - 1)
        return self.walked(value)

    def returned(self, value: Any) -> Any:
        """The reference scheduler has no guards, and goes through what a policy gives it."""
        if isinstance(value, set | frozenset) and is_reference(sys._getframe(2).f_code.co_filename):
            self.walked(value)
        if self.lasting and type(value) not in ATOMS:
            self.lasting.note_result(sys._getframe(1), value)
        return value

    def in_any_order(self, value: Any) -> Any:
        return Unordered(value, self) if self.is_loose(value) else value

    def into_a_set(self, value: Any) -> Any:
        return Unordered(value, self, is_allowed=True) if self.is_loose(value) else value

    def is_loose(self, value: Any) -> bool:
        self._used_again(value)
        return bool(self.read_log.hashed and unordered(value)) or self._has_unknown_order(value)


class _Indexed:
    def __init__(self, guards: Guards, container: Any) -> None:
        self._guards, self._container = guards, container

    def _checked(self, key: Any, *value: Any) -> Any:
        guards, container = self._guards, self._container
        if type(container) is list:
            return container
        if not guards.is_understood(type(container)):
            read(stand_ins_in([container, key, *value]), BY_LIBRARY)
        elif isinstance(container, TABLES):
            guards.look_up(container, key)
        return container

    def __getitem__(self, key: Any) -> Any:
        return self._checked(key)[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        stored = self._guards.walked(value) if type(key) is slice else value
        self._checked(key, value)[key] = stored

    def __delitem__(self, key: Any) -> None:
        del self._checked(key)[key]


class _MayFill(_Indexed):
    """A lookup adds its key to a `defaultdict`, which then has the order of the set."""

    def __getitem__(self, key: Any) -> Any:
        size = len(self._container)
        found = super().__getitem__(key)
        if len(self._container) != size:
            self._guards.sampled(
                "adds keys to a dict in the order of a set, and only one order was searched; sort "
                "the set, or use `get`"
            )
        return found


class _Link:
    """An operand in a chain such as `a < b <= c`."""

    def __init__(self, guards: Guards, value: Any) -> None:
        self.guards, self.value = guards, value


def _linked(name: str) -> Callable[[_Link, _Link], Any]:
    return lambda left, right: left.guards.binary(name, left.value, right.value)


for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(_Link, f"__{_name}__", _linked(_name))
