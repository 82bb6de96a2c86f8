"""Decides, for one load of users' code, what Python would have left to chance."""

import random
import sys
import tempfile
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from types import BuiltinMethodType, MethodDescriptorType, MethodType, MethodWrapperType
from typing import Any

from schedproof.kernel.cpython.holdings import is_hashed_by_chance
from schedproof.kernel.cpython.outside import (
    READS_CLOCK,
    known_use,
    name_of,
    outside_input,
    owner_of,
    shared_generators,
)
from schedproof.kernel.cpython.reach.walk import Reach
from schedproof.project.luck.steered_source import SteeredSource

_PYTHONS = 0
"""The place of `random` among the `shared_generators`."""
_GIVE_A_SEED = "give the generator a seed"
_SETS = (set, frozenset)
_NEVER_WALK = {"type", "id", "len", "isinstance", "getattr", "setattr", "__setattr__"}
_NEVER_WALK |= {"add", "append", "appendleft", "insert", "get", "setdefault", "__setitem__"}
_IN_C = (type, BuiltinMethodType, MethodDescriptorType, MethodWrapperType)


class Steering:
    def __init__(self, source: SteeredSource) -> None:
        self._source = source
        self.walks: dict[str, str] = {}
        """In words, each place that goes through a set whose order may change, with its cure."""
        self.draws: dict[str, str] = {}
        """The same for each that takes a number by chance."""
        self.largest = 0
        """The size of the largest such set."""
        self._readings: dict[str, list[Any]] = defaultdict(list)
        self._kinds: dict[tuple[str, type], type] = {}

    def begin(self, number: int) -> None:
        self._number = number
        self._tables: list[tuple[str, dict[Any, Any]]] = []
        self._earlier = {where: iter(list(each)) for where, each in self._readings.items()}
        for seed in _shared_seeds():
            seed(number)
        self._unseeded = dict(enumerate(shared_generators()))
        """The first state of each shared generator to which the code has not given a seed."""

    def walked(self, where: str, value: Any, depth: int = 1) -> Any:
        """`depth` is 2 in `for a, b in pairs`, which goes through each pair too."""
        if depth > 1:
            return map(partial(self.walked, where, depth=depth - 1), self.walked(where, value))
        kind = type(value)
        if not _is_loose(value):
            return value
        if kind not in _SETS:
            kind.__iter__ = self._in_order(where, set if issubclass(kind, set) else frozenset)
            return value
        if (where, kind) not in self._kinds:
            members = {"__iter__": self._in_order(where, kind), "__module__": "builtins"}
            members["__reduce__"] = lambda copy: (kind, (list(kind.__iter__(copy)),))
            members["__repr__"] = lambda copy: f"{{{repr(list(copy))[1:-1]}}}"
            self._kinds[where, kind] = type(kind.__name__, (kind,), members)
        return self._kinds[where, kind](value)

    def call(self, where: str, function: Any, /, *args: Any, **named: Any) -> Callable[[], Any]:
        """The caller makes the call, and `partial` has no frame for `super` or `Enum` to see."""
        if _is_plain(function, args, named) or self._is_steered(function):
            return partial(function, *args, **named)
        name, owner = name_of(function), getattr(function, "__self__", None)
        if name in ("pop", "__iter__") and type(function) in _IN_C and _is_loose(owner):
            members = iter(self.walked(where, owner))
            return partial(_popped, owner, members) if name == "pop" else lambda: members
        if function is hash and all(map(is_hashed_by_chance, args)):
            if sys._getframe(1).f_code.co_name != "__hash__":  # That one only places a key.
                return partial(self._hash, where, *args)
        elif named.get("key") is hash:
            named["key"] = partial(self._hash, where)
        elif function is map and args and args[0] is hash:
            args = (partial(self._hash, where), *args[1:])
        elif _is_taken_as_it_came(function):
            return partial(self._read, where, partial(function, *args, **named))
        elif name == "seed" and function in _shared_seeds():
            self._note_seed(where, function, args)
        elif owner is owner_of(random.seed) and _PYTHONS not in self._unseeded:
            pass  # It gives the same numbers in each run.
        elif use := _draw_in(function, args, named):
            self.draws[f"{where} {use}"] = "use a fixed id" if "`uuid" in use else _GIVE_A_SEED
        # A copy would not do where the set is kept or changed.
        is_of_sets = getattr(function, "__objclass__", None) in _SETS
        if not (is_of_sets or (name in _NEVER_WALK and type(function) in _IN_C)):
            args = tuple(self.walked(where, each) for each in args)
            named = {key: self.walked(where, each) for key, each in named.items()}
        return partial(function, *args, **named)

    def made(self, where: str, table: Any, name: str, unshared: object) -> Any:
        """If nothing else refers to a dict, then it can be reached only under this name."""
        is_dict = type(table) in (dict, defaultdict, OrderedDict, Counter)
        is_new = is_dict and sys.getrefcount(table) == sys.getrefcount(unshared)
        if is_new and name not in self._source.walked_names:
            self._tables.append((name, table))
        return table

    def end(self) -> None:
        self._note_unseen_draws()
        # A dict that is used only for lookups is the same in any order, so it is given one.
        for name, table in self._tables if self.walks else ():
            is_exact = all(type(each) is int for each in table.values())
            is_rounded = name in self._source.summed_names and not is_exact
            if name not in self._source.walked_names and not is_rounded:
                for key in sorted(table, key=_rank):
                    table[key] = table.pop(key)

    def _note_seed(self, where: str, seed: Any, args: tuple[Any, ...]) -> None:
        """What is drawn after `seed(7)` is no chance, and what was drawn before it still is."""
        self._note_unseen_draws()
        if list(map(type, args)) == [int]:
            self._unseeded.pop(_shared_seeds().index(seed), None)
        else:
            self.draws[f"{where} calls `seed` with no whole number"] = _GIVE_A_SEED

    def _note_unseen_draws(self) -> None:
        now = shared_generators()
        if not self.draws and any(now[at] != first for at, first in self._unseeded.items()):
            self.draws["a library draws from a shared random generator"] = _GIVE_A_SEED

    def _in_order(self, where: str, base: Any) -> Callable[[Any], Iterator[Any]]:
        def in_order(whole: Any) -> Iterator[Any]:
            self.walks[f"{where} goes through a set"] = "sort the set"
            members = sorted(base.__iter__(whole), key=_rank)
            self.largest = max(self.largest, len(members))
            # Later loads move the members round, so that each comes to each place.
            turn = max(self._number - 1, 0) % max(len(members), 1)
            return iter(members[::-1] if self._number == 1 else members[turn:] + members[:turn])

        return in_order

    def _hash(self, where: str, value: Any) -> int:
        if not is_hashed_by_chance(value):
            return hash(value)
        self.draws[f"{where} uses `hash`, which differs in each process"] = "use `zlib.crc32`"
        return hash(str((self._number, hash(value))))

    def _read(self, where: str, read: Callable[[], Any]) -> Any:
        """Each load gets the same answers, so that a time of starting is no difference."""
        for reading in self._earlier.get(where, ()):
            return reading
        self._readings[where].append(read())
        return self._readings[where][-1]

    def _is_steered(self, function: Any) -> bool:
        """A function of the user's needs no help, as it is rewritten too."""
        if isinstance(function, type):
            function = getattr(function, "__init__", None)
        called = function.__func__ if type(function) is MethodType else function
        code = getattr(called, "__code__", None)
        return code is not None and self._source.has_rewritten(code.co_filename)


def _shared_seeds() -> list[Callable[[int], None]]:
    """The `seed` of each of the `shared_generators`, in their order."""
    return [module.seed for module in (random, sys.modules.get("numpy.random")) if module]


def _is_plain(function: Any, args: tuple[Any, ...], named: dict[str, Any]) -> bool:
    """Most calls are of a built-in on numbers, and a long loop should not wait for more tests."""
    is_built_in = type(function) is BuiltinMethodType and function.__module__ == "builtins"
    return is_built_in and not named and {int, float}.issuperset(map(type, args))


def _draw_in(function: Any, args: tuple[Any, ...], named: dict[str, Any]) -> str | None:
    """An argument may be called with none of its own, as a `default_factory` is."""
    factories = (each for each in (*args, *named.values()) if callable(each))
    uses = (known_use(function, args, named), *(known_use(each, (), {}) for each in factories))
    return next((use for use in uses if use and ("random" in use or "seed" in use)), None)


def _is_taken_as_it_came(function: Any) -> bool:
    return function is tempfile.mkdtemp or outside_input(function) == READS_CLOCK


def _popped(whole: Any, members: Iterator[Any]) -> Any:
    whole.remove(member := next(members))
    return member


def _is_loose(value: Any) -> bool:
    kind = type(value)
    is_set = issubclass(kind, _SETS) and kind.__iter__ in (set.__iter__, frozenset.__iter__)
    return is_set and len(value) > 1 and any(map(is_hashed_by_chance, value))


def _rank(member: Any) -> str:
    return repr(member) if type(member) in (str, int) else Reach(member).digest
