"""Seeded inputs: examples and earlier results, made large or moved to the program's constants.

Values drawn from nothing mostly fail at once, as a state with more GPUs in use than there are does.
Values that are changed a little, or all in proportion, get to the code behind such checks.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from random import Random
from typing import Any, TypeAlias

from schedproof.language import ir
from schedproof.language.hints import role_of
from schedproof.language.interpreter import Misfit, Plain, to_plain
from schedproof.language.records import field_names
from schedproof.language.source import within
from schedproof.language.types import BOOL, INT, NEVER, Seq, Struct, Type, Union

Path: TypeAlias = tuple[int, ...]
_LARGE_NUMBERS = (100, 1_000, 65_537, 1_000_003, (1 << 31) + 1, (1 << 64) + 3)
_LARGE_LENGTHS = (12, 20, 40)
_LONGEST = 130
_MOST_KEPT = 200
_SMALL_PARTS = 150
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


def parts_of(type_: Type, value: Plain, path: Path = ()) -> Iterator[tuple[Path, Type, Plain]]:
    yield path, type_, value
    if isinstance(type_, Union):
        yield from parts_of(type_.members[value[0]], value[1], (*path, 1))
    elif isinstance(type_, Struct | Seq):
        for index, part in enumerate(value):
            inner = type_.fields[index] if isinstance(type_, Struct) else type_.item
            yield from parts_of(inner, part, (*path, index))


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
            return tuple(map(map_numbers, type_.fields, value, [change] * len(value)))
        case Seq():
            return tuple([map_numbers(type_.item, item, change) for item in value])
    return change(value) if type_ is INT or type_ is BOOL else value


class Inputs:
    def __init__(self, examples: Iterable[Any], constants: Iterable[int]) -> None:
        self._random, self._examples = Random(0), list(examples)
        self._known: dict[Type, list[Plain]] = {}
        marked = sorted(each for each in constants if each not in _PLAIN_NUMBERS)
        self._numbers = [each + step for each in marked for step in (-1, 0, 1)]
        self._lengths = [
            each + step for each in marked if 0 < each < _LONGEST for step in (0, 1, 2)
        ]

    def draw(self, params: Struct, *, plainly: bool) -> Plain:
        """Arguments. Those drawn `plainly` are not changed, and so lead to reachable states."""
        args = tuple(map(self._example, params.fields))
        if plainly or self._random.random() < 0.25:
            return args
        changes = (self._one_number, self._one_value, self._scaled, self._redrawn, self._longer)
        for change in changes:
            args = change(params, args) if self._random.random() < 0.35 else args
        return args

    def learn(self, type_: Type, result: Plain) -> None:
        """Keeps a result, or its fields, as examples. Large ones would use up the fuel."""
        fields = zip(type_.fields, result, strict=True) if isinstance(type_, Struct) else ()
        for own, value in ((type_, result), *fields):
            known = self._known.get(own) if isinstance(own, Struct | Seq) else None
            is_new = known is not None and len(known) < _MOST_KEPT and value not in known
            if is_new and sum(1 for _ in parts_of(own, value)) < _SMALL_PARTS:
                self._known[own].append(value)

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

    def _fresh(self, type_: Type) -> Plain:
        match type_:
            case Union():
                member = self._random.randrange(len(type_.members))
                return member, self._fresh(type_.members[member])
            case Struct():
                return tuple(map(self._fresh, type_.fields))
            case Seq():
                count = 0 if type_.item is NEVER else self._random.randrange(4)
                return tuple(self._fresh(type_.item) for _ in range(count))
        if type_ is BOOL:
            return self._random.random() < 0.5
        return self._random.choice((0, 1, 1, 2, 3, 5, 8, -1)) if type_ is INT else None

    def _number(self) -> int:
        is_marked = self._numbers and self._random.random() < 0.5
        return self._random.choice(self._numbers if is_marked else _LARGE_NUMBERS)

    def _pick(self, type_: Type, value: Plain, wanted: Callable[[Type], bool]) -> Any:
        found = [part for part in parts_of(type_, value) if part[0] and wanted(part[1])]
        return self._random.choice(found) if found else None

    def _one_number(self, type_: Type, value: Plain) -> Plain:
        part = self._pick(type_, value, lambda each: each is INT)
        sign = self._random.choice((1, 1, 1, -1))
        return value if part is None else with_part(value, part[0], sign * self._number())

    def _one_value(self, type_: Type, value: Plain) -> Plain:
        """Each 8 becomes 100, say, so that a job still needs the whole pool."""
        numbers = sorted({part for _, own, part in parts_of(type_, value) if own is INT} - {0})
        old, new = self._random.choice([*numbers, *numbers[-1:] * 3] or [0]), self._number()
        return map_numbers(type_, value, lambda x: new if type(x) is int and x == old else x)

    def _scaled(self, type_: Type, value: Plain) -> Plain:
        factor = self._random.choice((2, 5, 13, 125, self._number()))
        return map_numbers(type_, value, lambda x: x * factor if type(x) is int else x)

    def _redrawn(self, type_: Type, value: Plain) -> Plain:
        part = self._pick(type_, value, lambda each: True)
        return value if part is None else with_part(value, part[0], self._fresh(part[1]))

    def _longer(self, type_: Type, value: Plain) -> Plain:
        sequences = [
            (path, own, items)
            for path, own, items in parts_of(type_, value)
            if isinstance(own, Seq) and own.item is not NEVER
        ]
        if not sequences:
            return value
        path, own, items = self._random.choice([s for s in sequences if s[2]] or sequences)
        is_marked = self._lengths and self._random.random() < 0.7
        length = self._random.choice(self._lengths if is_marked else _LARGE_LENGTHS)
        models = self._random.choice((items, items[-1:])) if own.cls in (list, tuple) else ()
        longer = list(items)
        while len(longer) < length:
            item = self._random.choice(models) if models else self._fresh(own.item)
            longer.append(_renumbered(own, item, longer))
        return with_part(value, path, tuple(longer))


def _renumbered(sequence: Seq, item: Plain, earlier: list[Plain]) -> Plain:
    """With an id or a key that the earlier items do not have, as far as that is easily done."""
    type_ = sequence.item
    if type_ is INT and sequence.cls in (set, frozenset):
        return max(earlier, default=0) + 1
    if isinstance(type_, Struct) and type_.fields[:1] == (INT,):
        is_record = type_.cls is not tuple
        is_id = is_record and role_of(type_.cls, field_names(type_.cls)[0]) == "serial"
        if is_id or sequence.cls is dict:
            return (max((each[0] for each in earlier), default=0) + 1, *item[1:])
    return item
