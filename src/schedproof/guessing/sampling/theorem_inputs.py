"""Seeded inputs of given types, and smaller versions of an input."""

from collections.abc import Iterator, Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import partial
from itertools import chain, islice
from random import Random
from typing import Any

from schedproof.kernel.ir.interpreter import from_plain
from schedproof.kernel.ir.random_values import RandomValues
from schedproof.kernel.ir.records import build, field_values, items_of, map_parts, within
from schedproof.kernel.ir.types import BOOL, INT, AnyOther, Seq, Struct, Type, Union, Unit
from schedproof.kernel.python.value_types import member_index
from schedproof.kernel.theorems.trial import Counterexample, Inputs, Trial

_SAMPLES = 400
_MOST_BY_SIZE = 20_000
_LARGEST_SIZE = 20
_MOST_ITEMS = 4
_MOST_SHRINKS = 5_000
_NO_REAL_VALUE = Unit(AnyOther.VALUE)


def samples(types: Mapping[str, Type], seed: int) -> Iterator[Inputs]:
    """Small ones first. Most are all positive, since that is what premises tend to ask for."""
    random = Random(seed)
    for number in range(_SAMPLES):
        high = 3 + number // 20
        low = random.choice((1, 1, 0, -high))
        longest = 3 + number // 40
        draw = RandomValues(random, partial(random.randint, low, high), _NO_REAL_VALUE).draw
        yield {name: from_plain(type_, draw(type_, longest)) for name, type_ in types.items()}


def by_size(types: Mapping[str, Type], most: int = _LARGEST_SIZE) -> Iterator[Inputs]:
    """The least inputs with no negative number. Size is the sum of all numbers and lengths."""
    sized = (_tuples(tuple(types.values()), size) for size in range(min(most, _LARGEST_SIZE) + 1))
    for values in islice(chain.from_iterable(sized), _MOST_BY_SIZE):
        yield dict(zip(types, values, strict=True))


def _tuples(types: tuple[Type, ...], size: int) -> Iterator[tuple[Any, ...]]:
    if not types:
        yield from [()] if size == 0 else []
        return
    for own in range(size, -1, -1) if types[1:] else (size,):
        for first in _of_size(types[0], own):
            yield from ((first, *rest) for rest in _tuples(types[1:], size - own))


def _of_size(type_: Type, size: int) -> Iterator[Any]:
    match type_:
        case Union():
            real = (member for member in type_.members if member != _NO_REAL_VALUE)
            yield from chain.from_iterable(_of_size(member, size) for member in real)
        case Struct():
            yield from (build(type_.cls, parts) for parts in _tuples(type_.fields, size))
        case Seq():
            for length in range(min(size, _MOST_ITEMS) + 1):
                yield from map(type_.cls, _tuples((type_.item,) * length, size - length))
        case Unit() if size == 0:
            yield type_.value
        case _ if type_ is INT or (type_ is BOOL and size < 2):
            yield size if type_ is INT else bool(size)


def size_of(type_: Type, value: Any) -> int:
    match type_:
        case Union():
            return size_of(type_.members[member_index(type_, value)], value)
        case Struct():
            return sum(map(size_of, type_.fields, field_values(value)))
        case Seq():
            return sum(1 + size_of(type_.item, item) for item in items_of(value))
    return abs(value) if type_ in (INT, BOOL) else 0


def shrink(trial: Trial, types: Mapping[str, Type], found: Counterexample) -> Counterexample:
    """Drops items and lowers numbers, one at a time, for as long as the theorem still fails."""
    names, whole = list(types), Struct(tuple, tuple(types.values()))
    options = _smaller(whole, tuple(found.inputs[name] for name in names))
    for _ in range(_MOST_SHRINKS):
        if (values := next(options, None)) is None:
            break
        if better := trial.counterexample(dict(zip(names, values, strict=True))):
            found, options = better, _smaller(whole, values)
    return found


def plainest(trial: Trial, inputs: Inputs) -> Inputs:
    """With each field at its default, if the premises are met without it."""
    classes = dict.fromkeys(filter(is_dataclass, map(type, within(list(inputs.values())))))
    for cls, field in ((c, f) for c in classes for f in fields(c) if f.default is not MISSING):
        plainer = {name: _reset(value, cls, field) for name, value in inputs.items()}
        inputs = plainer if trial.meets_premises(plainer) else inputs
    return inputs


def _reset(value: Any, cls: type, field: Field[Any]) -> Any:
    copy = map_parts(value, lambda part: _reset(part, cls, field))
    # A default of another type may lie outside the hint, as in `limit: int = None`.
    if type(copy) is cls and type(getattr(copy, field.name)) is type(field.default):
        object.__setattr__(copy, field.name, field.default)
    return copy


def _smaller(type_: Type, value: Any) -> Iterator[Any]:
    if type_ is INT and value != 0:
        size = abs(value)
        steps = [size - (size >> shift) for shift in range(size.bit_length())]
        yield from (step if value > 0 else -step for step in steps)
    elif type_ is BOOL and value:
        yield False
    elif isinstance(type_, Union):
        yield from _smaller(type_.members[member_index(type_, value)], value)
    elif isinstance(type_, Struct):
        parts = field_values(value)
        for i, field in enumerate(type_.fields):
            for other in _smaller(field, parts[i]):
                yield build(type_.cls, [*parts[:i], other, *parts[i + 1 :]])
    elif isinstance(type_, Seq):
        items = list(items_of(value))
        yield from (type_.cls(items[:i] + items[i + 1 :]) for i in range(len(items)))
        for i, item in enumerate(items):
            for other in _smaller(type_.item, item):
                yield type_.cls([*items[:i], other, *items[i + 1 :]])
