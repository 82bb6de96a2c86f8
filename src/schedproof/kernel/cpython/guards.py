"""Keeps stand-ins from every use that could tell them from integers.

A stand-in answers for its own special methods. It never hears of `is`, `type`, a table that does
not compare it, the order of a set, or what a library does with it. So users' code is rewritten to
ask here first, and each such use becomes a read unless `understood` lists it as safe.
"""

import math
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from numbers import Number
from typing import Any

from schedproof.kernel.cpython.failure import is_reference
from schedproof.kernel.cpython.holdings import (
    ATOMS,
    TABLES,
    confusable,
    is_listed,
    keys_that_meet,
    members_of,
    stand_ins_in,
)
from schedproof.kernel.cpython.identity import is_identity_lost
from schedproof.kernel.cpython.lasting import Lasting
from schedproof.kernel.cpython.objects.forgetful import Forgetful
from schedproof.kernel.cpython.objects.serials import Count, Tagged
from schedproof.kernel.cpython.order_guards import OrderGuards
from schedproof.kernel.cpython.reads import ReadLog, here
from schedproof.kernel.cpython.stand_in_numbers import Interval, StandIn, is_stand_in, read

BY_LIBRARY = "gives to code that is not followed"
_BY_KEY = "has plain numbers as keys beside"
_BY_IDENTITY = "looks at the object that holds"
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.items()))


class Guards(OrderGuards):
    """The operations other than calls. Each does what Python does, or signals a read."""

    def __init__(self, read_log: ReadLog, is_understood: Callable[[type], bool]) -> None:
        super().__init__(read_log)
        self.is_understood = is_understood
        self.lasting: Lasting | None = None
        """Is told of the objects that calls give, since a cache may keep them."""

    def revealed(self, value: Any) -> Any:
        if type(value) not in ATOMS:
            read(stand_ins_in([value]), BY_LIBRARY)
            self.given_away([value])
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
                f"{here()} asks for the very class or object of an id or a counter, and an object "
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
                f"{here()} asks which object a {type(left).__name__} in a state is, and the "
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
        self.note_built(value)
        return value

    def pairs(self, value: Any) -> Any:
        """For code that takes each item apart, as `dict` does."""
        has_pairs = is_listed(value) and not hasattr(value, "keys")
        return self.unpacked(value, 1) if has_pairs or isinstance(value, Iterator) else value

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
