"""Keeps stand-ins from every use that could tell them from integers.

A stand-in answers for its own special methods. It never hears of `is`, `type`, a table that does
not compare it, the order of a set, or what a library does with it. So users' code is rewritten to
ask here first, and each such use becomes a read unless `understood` lists it as safe.
"""

import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Number
from traceback import walk_stack
from typing import Any

from schedproof.kernel.cpython.failure import is_reference, nearest_user_line, place
from schedproof.kernel.cpython.holdings import (
    ATOMS,
    TABLES,
    confusable,
    is_hashed_by_chance,
    keys_within,
    stand_ins_in,
    unordered,
)
from schedproof.kernel.cpython.reads import Ledger
from schedproof.kernel.cpython.stand_in_numbers import Vague

BY_ORDER = "goes through a set, whose order depends on"
BY_LIBRARY = "gives to code that is not followed"
_BY_KEY = "has plain numbers as keys beside"
_BY_IDENTITY = "looks at the object that holds"
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.items()))


def read(stand_ins: Sequence[Vague], how: str) -> None:
    if stand_ins:
        sources = frozenset().union(*(each.sources for each in stand_ins))
        stand_ins[0].ledger.signal(sources, how=how)


def is_vague(value: Any) -> bool:
    return issubclass(type(value), Vague)


def has_chance_order(value: Any) -> bool:
    is_set = isinstance(value, set | frozenset)
    return is_set and len(value) > 1 and any(map(is_hashed_by_chance, value))


class Unordered:
    """The members of a set. Going through them is a read, until a fold takes `members`."""

    def __init__(self, members: Iterable[Any], guards: "Guards") -> None:
        self._guards = guards
        self.members, self.is_allowed = members, False
        self._items = iter(members)

    def __iter__(self) -> "Unordered":
        return self

    def __next__(self) -> Any:
        if not self.is_allowed:
            self._guards.walked(self.members)
        return next(self._items)


class Guards:
    """The operations other than calls. Each does what Python does, or signals a read."""

    def __init__(self, ledger: Ledger, is_understood: Callable[[type], bool]) -> None:
        self.ledger, self.is_understood = ledger, is_understood
        self.doubt = ""
        """Why what the code was seen to do is only a sample of what it may do."""

    def revealed(self, value: Any) -> Any:
        if type(value) not in ATOMS:
            read(stand_ins_in([value]), BY_LIBRARY)
        return value

    def itself(self, value: Any) -> Any:
        if is_vague(value):
            read([value], _BY_IDENTITY)
        return value

    def same(self, left: Any, right: Any) -> bool:
        if all(issubclass(type(x), Vague | Number) and type(x) is not bool for x in (left, right)):
            read([each for each in (left, right) if is_vague(each)], _BY_IDENTITY)
        return left is right

    def meet(self, *operands: Any) -> None:
        """An operand of a library's class decides what the operator does with the others."""
        if not all(map(self.is_understood, map(type, operands))):
            read(stand_ins_in(operands), BY_LIBRARY)

    def binary(self, name: str, left: Any, right: Any) -> Any:
        if type(left) not in ATOMS or type(right) not in ATOMS:
            self.meet(left, right)
            if isinstance(left, _VIEWS) or isinstance(right, _VIEWS):
                self._beside_view(left, right)
            if self.ledger.hashed:
                if name == "iadd":
                    self.walked(right)
                self.together(keys_within(left), keys_within(right))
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
        elif self.ledger.hashed and isinstance(item, TABLES):
            self.together(item, keys_within(container))
        if isinstance(container, Iterator):
            return any(each is item or self.binary("eq", each, item) for each in container)
        self.meet(item, container)
        return item in container

    def indexed(self, container: Any) -> Any:
        return container if type(container) in (tuple, str) else _Indexed(self, container)

    def look_up(self, table: Any, key: Any) -> None:
        if type(key) not in ATOMS or self.ledger.hashed:
            self.together(table, [key])

    def together(self, *keys: Iterable[Any]) -> None:
        read(confusable(key for each in keys for key in each), _BY_KEY)

    def keyed(self, value: Any) -> Any:
        """A table never takes a stand-in for a number unasked, so it may be checked once built."""
        if self.ledger.hashed and isinstance(value, TABLES):
            self.together(value)
        return value

    def walked(self, value: Any) -> Any:
        if self.ledger.hashed:
            read(unordered(value), BY_ORDER)
        if has_chance_order(value):
            self.note_chance_order()
        return value

    def note_chance_order(self) -> None:
        self.doubt = self.doubt or (
            f"{place(*nearest_user_line(walk_stack(sys._getframe())))} goes through a set whose "
            "order changes from run to run, and only one order was searched; sort it"
        )

    def unpacked(self, value: Any) -> Any:
        return map(self.taken_apart, self.walked(value))

    def taken_apart(self, value: Any) -> Any:
        if self.ledger.hashed and isinstance(value, tuple | list):
            # A set among the items may only be given a name, but that is rare enough to read.
            for item in value:
                self.walked(item)
        return self.walked(value)

    def returned(self, value: Any) -> Any:
        """The reference scheduler has no guards, and goes through what a policy gives it."""
        if self.ledger.hashed and is_reference(sys._getframe(2).f_code.co_filename):
            self.walked(value)
        return value

    def in_any_order(self, value: Any) -> Any:
        return Unordered(value, self) if self.is_loose(value) else value

    def is_loose(self, value: Any) -> bool:
        return bool(self.ledger.hashed and unordered(value)) or has_chance_order(value)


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


class _Link:
    """An operand in a chain such as `a < b <= c`."""

    def __init__(self, guards: Guards, value: Any) -> None:
        self.guards, self.value = guards, value


def _linked(name: str) -> Callable[[_Link, _Link], Any]:
    return lambda left, right: left.guards.binary(name, left.value, right.value)


for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(_Link, f"__{_name}__", _linked(_name))
