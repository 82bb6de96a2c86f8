"""The guards on the order of sets, which may depend on true ids, on chance or on their past."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from traceback import walk_stack
from types import GeneratorType
from typing import Any
from weakref import WeakKeyDictionary

from schedproof.kernel.cpython.holdings import (
    ATOMS,
    is_hashed_by_chance,
    members_of,
    reached,
    shows_an_address,
    unordered,
)
from schedproof.kernel.cpython.reads import ReadLog, here, is_printing
from schedproof.kernel.cpython.safe_uses import keeps_sets_whole
from schedproof.kernel.cpython.stand_in_numbers import is_stand_in, read

_BY_ORDER = "goes through a set, whose order depends on"
_SMALLEST_TABLE = 8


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


class Unordered:
    """The members of a set. Going through them is a read, until a fold takes `members`."""

    def __init__(
        self, members: Iterable[Any], guards: "OrderGuards", is_allowed: bool = False
    ) -> None:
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


class OrderGuards:
    def __init__(self, read_log: ReadLog) -> None:
        self.read_log = read_log
        self.just_folded: object = None
        """The set that was last let through, until what was made of it comes to `note_built`."""
        self.is_folding = False
        """The code that runs now is for one member of a set whose order is taken not to show."""
        self.drained: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        """For each generator that a guard ran past where `any` or `all` stops, its set."""
        self._chance_hashes = 0

    def walked(self, value: Any) -> Any:
        self._used_again(value)
        self._go_through(value)
        if self._may_be_shuffled(value):
            for source in self.read_log.shufflers:
                self._go_through(source)
        return value

    def is_loose(self, value: Any) -> bool:
        self._used_again(value)
        return bool(self.read_log.hashed and unordered(value)) or self._has_unknown_order(value)

    def in_any_order(self, value: Any) -> Any:
        return Unordered(value, self) if self.is_loose(value) else value

    def into_a_set(self, value: Any) -> Any:
        return Unordered(value, self, is_allowed=True) if self.is_loose(value) else value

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

    def hash_of(self, value: Any) -> None:
        """Within a `__hash__` it goes to a table, whose order is watched."""
        if any(frame.f_code.co_name == "__hash__" for frame, _ in walk_stack(sys._getframe())):
            self._chance_hashes += is_hashed_by_chance(value)
        elif self._is_hashed_by_chance(value):
            self.sampled("takes a hash that changes from run to run, and only one was searched")

    def sampled(self, how: str) -> None:
        self.read_log.doubt = self.read_log.doubt or f"{here()} {how}"

    def _used_again(self, value: Any) -> None:
        if type(value) is GeneratorType and value in self.drained:
            self.walked(self.drained[value])

    def _go_through(self, value: Any) -> None:
        if self.read_log.hashed:
            read(unordered(value), _BY_ORDER)
        if self._has_open_order(value):
            if self.read_log.rebuilt_sets:
                self.read_log.lose(
                    f"{here()} goes through a set whose order may depend on how a set in the "
                    "state was built, and the search stores only its members; sort it"
                )
                return
            self.sampled(
                "goes through a set whose order changes from run to run, and only one order was "
                "searched; sort it"
            )

    def _is_hashed_by_chance(self, key: Any) -> bool:
        """A record of numbers may have a `__hash__` that hashes text, so that is run to see."""
        if is_hashed_by_chance(key):
            return True
        before = self._chance_hashes
        if type(key) not in ATOMS and not is_stand_in(key):
            hash(key)
        return self._chance_hashes != before

    def _has_open_order(self, value: Any) -> bool:
        """A set hands its layout on to those made from it, so one rebuilt set puts all in doubt."""
        if not isinstance(value, set | frozenset) or len(value) < 2:
            return False
        return self.read_log.rebuilt_sets or any(map(self._is_hashed_by_chance, value))

    def _may_be_shuffled(self, value: Any) -> bool:
        return bool(self.read_log.shufflers) and _has_a_clash(value)

    def _has_unknown_order(self, value: Any) -> bool:
        return self._has_open_order(value) or self._may_be_shuffled(value)

    def note_built(self, value: Any) -> None:
        """A set that was made from another may have taken on its order."""
        source, self.just_folded = self.just_folded, None
        if source is not None and _has_a_clash(value):
            self.read_log.shufflers.append(source)
