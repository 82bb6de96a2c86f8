"""Seeded inputs: examples and earlier results, made large or moved to the program's constants.

Values drawn from nothing mostly fail at once, as a state with more GPUs in use than there are does.
Values that are changed a little, or all in proportion, get to the code behind such checks.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from random import Random
from typing import Any, TypeAlias

from schedproof.kernel import ir
from schedproof.kernel.ir.interpreter import Misfit, Plain, to_plain
from schedproof.kernel.ir.random_values import RandomValues
from schedproof.kernel.ir.records import field_names, is_record, role_of
from schedproof.kernel.ir.types import BOOL, INT, NEVER, Seq, Struct, Type, Union
from schedproof.kernel.python.source import within

Path: TypeAlias = tuple[int, ...]
_SMALL_NUMBERS = (0, 1, 1, 2, 3, 5, 8, -1)
_LARGE_NUMBERS = (100, 1_000, 65_537, 1_000_003, (1 << 31) + 1, (1 << 64) + 3)
_LARGE_LENGTHS = (12, 20, 35)
_LONGEST = 130
_PLAIN_NUMBERS = range(-2, 4)


def constants_of(programs: Iterable[ir.Program]) -> set[int]:
    """Also from the Python code itself, which still has those that the front end dropped."""
    found: set[Any] = set()
    for program in programs:
        for statement in ir.walk([program.body]):
            if isinstance(statement, ir.Let):
                args = (arg for arg in statement.args if isinstance(arg, ir.Const))
                found.update(arg.value for arg in args if arg.type is INT)
        for function in program.sources[1:]:
            for code in within(function.__code__):
                named = map(function.__globals__.get, code.co_names)
                found.update(each for each in (*code.co_consts, *named) if type(each) is int)
    return found


def _sequences_in(type_: Type, value: Plain, path: Path = ()) -> Iterator[tuple[Path, Seq, Plain]]:
    """Of the items of a sequence, only the first is looked into."""
    if isinstance(type_, Seq) and type_.item is not NEVER:
        yield path, type_, value
    for index, inner in _parts(type_, value[:1] if isinstance(type_, Seq) else value):
        if isinstance(inner, Struct | Seq | Union):
            yield from _sequences_in(inner, value[index], (*path, index))


def _parts(type_: Type, value: Plain) -> list[tuple[int, Type]]:
    match type_:
        case Union():
            return [(1, type_.members[value[0]])]
        case Struct():
            return list(enumerate(type_.fields))
        case Seq():
            return [(index, type_.item) for index in range(len(value))]
    return []


def with_part(value: Plain, path: Path, part: Plain) -> Plain:
    if not path:
        return part
    at = path[0]
    return (*value[:at], with_part(value[at], path[1:], part), *value[at + 1 :])


def map_numbers(type_: Type, value: Plain, change: Callable[[Any], Any]) -> Plain:
    """Calls `change` on each int and bool, in order."""
    match type_:
        case Union():
            return value[0], map_numbers(type_.members[value[0]], value[1], change)
        case Struct():
            pairs = zip(type_.fields, value, strict=True)
            return tuple([change(x) if t is INT else map_numbers(t, x, change) for t, x in pairs])
        case Seq():
            return tuple([map_numbers(type_.item, item, change) for item in value])
    return change(value) if type_ is INT or type_ is BOOL else value


class Inputs:
    def __init__(self, examples: Iterable[Any], constants: Iterable[int]) -> None:
        self._random, self._examples = Random(0), list(examples)
        self._fresh = RandomValues(self._random, lambda: self._random.choice(_SMALL_NUMBERS)).draw
        self._known: dict[Type, list[Plain]] = {}
        marked = sorted(each for each in constants if each not in _PLAIN_NUMBERS)
        self._numbers = [each + step for each in marked for step in (-1, 0, 1)]
        self._lengths = [
            each + step for each in marked if 4 < each < _LONGEST for step in (0, 1, 2)
        ]

    def usual(self, params: Struct) -> Plain:
        """Arguments from the examples and results so far, which for a machine are reachable."""
        return tuple(map(self._example, params.fields))

    def unusual(self, params: Struct, args: Plain) -> Plain:
        larger = self._one_value if self._random.random() < 0.8 else self._scaled
        changes = [each for each in (self._longer, larger) if self._random.random() < 0.5]
        if self._longer not in changes:
            changes.insert(0, self._reordered)
        if self._random.random() < (0.2 if larger in changes else 0.5):
            changes.append(self._one_part)
        for change in changes:
            args = change(params, args)
        return args

    def learn(self, type_: Type, result: Plain) -> None:
        """Keeps a result, or its fields, as examples."""
        fields = zip(type_.fields, result, strict=True) if isinstance(type_, Struct) else ()
        for own, value in ((type_, result), *fields):
            known = self._known.get(own) if isinstance(own, Struct | Seq) else None
            if known is not None and value not in known:
                known.append(value)

    def _example(self, type_: Type) -> Plain:
        if type_ not in self._known:
            self._known[type_] = []
            for example in self._examples if type_ not in (INT, BOOL) else ():
                with suppress(Misfit, AttributeError):
                    self._known[type_].append(to_plain(type_, example))
        known = self._known[type_]
        if known and isinstance(type_, Union):
            # There are many arrivals and one tick, and the tick does the work.
            member = self._random.choice(sorted({each[0] for each in known}))
            known = [each for each in known if each[0] == member]
        if not known:
            return self._fresh(type_)
        # The later results come from longer runs.
        return known[max(self._random.randrange(len(known)) for _ in range(2))]

    def _number(self) -> int:
        is_marked = self._numbers and self._random.random() < 0.4
        return self._random.choice(self._numbers if is_marked else _LARGE_NUMBERS)

    def _one_part(self, type_: Type, value: Plain) -> Plain:
        parts = _parts(type_, value)
        # A list holds more than a number does, so it is picked more often.
        weights = [
            4 if isinstance(value[index], tuple) and value[index] else 1 for index, _ in parts
        ]
        if parts and self._random.random() < 0.9:
            ((index, inner),) = self._random.choices(parts, weights)
            return with_part(value, (index,), self._one_part(inner, value[index]))
        if type_ is INT and self._random.random() < 0.7:
            return self._random.choice((1, 1, 1, -1)) * self._number()
        return self._fresh(type_)

    def _one_value(self, type_: Type, value: Plain) -> Plain:
        """Each 8 becomes 100, say, so that a job still needs the whole pool."""
        seen: list[int] = [1]
        map_numbers(type_, value, seen.append)
        (old,), new = self._random.choices(seen, [each * each for each in seen]), self._number()
        return map_numbers(type_, value, lambda x: new if type(x) is int and x == old else x)

    def _scaled(self, type_: Type, value: Plain) -> Plain:
        factor = self._random.choice((3, 13, 25, 125, self._number()))
        return map_numbers(type_, value, lambda x: x * factor if type(x) is int else x)

    def _reordered(self, type_: Type, value: Plain) -> Plain:
        """States of one run share the head of their queue, which is what most policies look at."""
        for path, _, items in _sequences_in(type_, value):
            if len(items) > 1:
                return with_part(value, path, tuple(self._random.sample(items, len(items))))
        return value

    def _some_of(self, items: Plain) -> Plain:
        return self._random.sample(items, min(len(items), self._random.choice((1, 1, 2, 4))))

    def _longer(self, type_: Type, value: Plain) -> Plain:
        sequences = list(_sequences_in(type_, value))
        if not sequences:
            return value
        path, own, items = self._random.choice([s for s in sequences if s[2]] or sequences)
        is_marked = self._lengths and self._random.random() < 0.7
        length = self._random.choice(self._lengths if is_marked else _LARGE_LENGTHS)
        models = self._some_of(items) if own.cls in (list, tuple) else ()
        longer = list(self._random.choice((items, models, models)))
        while len(longer) < length:
            item = self._random.choice(models) if models else self._fresh(own.item)
            longer.append(_renumbered(own, item, longer))
        return with_part(value, path, tuple(longer))


def _renumbered(sequence: Seq, item: Plain, earlier: list[Plain]) -> Plain:
    """With an id or a key after those of the earlier items."""
    type_ = sequence.item
    if type_ is INT and sequence.cls in (set, frozenset):
        return max(earlier, default=0) + 1
    if isinstance(type_, Struct) and type_.fields[:1] == (INT,):
        is_id = is_record(type_.cls) and role_of(type_.cls, field_names(type_.cls)[0]) == "serial"
        if is_id or sequence.cls is dict:
            return (earlier[-1][0] + 1, *item[1:]) if earlier else item
    return item
