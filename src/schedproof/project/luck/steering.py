"""Decides, for one load of users' code, what Python would have left to chance."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import BuiltinMethodType
from typing import Any

from schedproof.kernel.cpython.holdings import is_hashed_by_chance
from schedproof.kernel.cpython.outside import READS_CLOCK, known_use, outside_input
from schedproof.kernel.cpython.reach.walk import Reach
from schedproof.project.luck.steered_source import SteeredSource


class Steering:
    def __init__(self, source: SteeredSource) -> None:
        self._source = source
        self.walks: list[str] = []
        """In words, each place that goes through a set whose order changes from run to run."""
        self.draws: list[str] = []
        """The same for each that draws a random number."""
        self._readings: dict[str, list[Any]] = {}
        self.begin(backwards=False)

    def begin(self, *, backwards: bool) -> None:
        self._backwards = backwards
        self._tables: list[tuple[str, dict[Any, Any]]] = []
        self._earlier = {where: iter(list(each)) for where, each in self._readings.items()}

    def walked(self, where: str, value: Any, receiver: Any = None) -> Any:
        """A function of the user's gets the set itself, since it may change it."""
        if not _is_loose(value) or self._is_steered(receiver):
            return value
        note = f"{where} goes through a set"
        base: Any = type(value)

        def in_order(copy: Any) -> Iterator[Any]:
            self.walks.append(note)
            return iter(sorted(base.__iter__(copy), key=_rank, reverse=self._backwards))

        return type(base.__name__, (base,), {"__iter__": in_order, "__module__": "builtins"})(value)

    def callee(self, where: str, function: Any, has_arguments: bool) -> Any:
        if outside_input(function) == READS_CLOCK:
            return partial(self._read_clock, where, function)
        if type(function) is BuiltinMethodType and function.__name__ == "pop":
            return partial(self._pop, where, function) if _is_loose(function.__self__) else function
        if use := known_use(function, (0,) * has_arguments, {}):
            self.draws += [f"{where} {use}"] if "random" in use or "seed" in use else []
        return function

    def made(self, where: str, table: Any, name: str) -> Any:
        if isinstance(table, dict):
            self._tables.append((name, table))
        return table

    def end(self) -> None:
        """A dict that is only looked up in is the same in any order, so it is given one."""
        for name, table in self._tables:
            if name not in self._source.walked_names:
                for key in sorted(table, key=_rank):
                    table[key] = table.pop(key)

    def _pop(self, where: str, pop: Any) -> Any:
        member = next(iter(self.walked(where, pop.__self__)))
        pop.__self__.remove(member)
        return member

    def _read_clock(self, where: str, clock: Any, /, *args: Any, **named: Any) -> Any:
        """Each load gets the same times, so that a time of starting is no difference."""
        for reading in self._earlier.get(where, ()):
            return reading
        self._readings.setdefault(where, []).append(clock(*args, **named))
        return self._readings[where][-1]

    def _is_steered(self, function: Any) -> bool:
        called = vars(function).get("__init__") if isinstance(function, type) else function
        code = getattr(called, "__code__", None)
        return code is not None and Path(code.co_filename).resolve() in set(self._source)


def _is_loose(value: Any) -> bool:
    is_set = type(value) in (set, frozenset)
    return is_set and len(value) > 1 and any(map(is_hashed_by_chance, value))


def _rank(member: Any) -> str:
    return Reach(member).digest
