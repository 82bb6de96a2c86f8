"""Python values to and from the words that native code uses."""

import ctypes
from collections.abc import Iterator
from typing import Any

from schedproof.kernel.ir.records import build, field_values, items_of
from schedproof.kernel.ir.types import BOOL, Seq, Struct, Type, Union, Unit
from schedproof.kernel.native.layout import word_count, word_span
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.python.value_types import member_index


def to_words(value: Any, type_: Type, owner: list[Cells]) -> list[int]:
    """The words point into memory that lives as long as `owner`."""
    match type_:
        case Unit():
            return []
        case Struct():
            pairs = zip(field_values(value), type_.fields, strict=True)
            return [word for field, part in pairs for word in to_words(field, part, owner)]
        case Union():
            index = member_index(type_, value)
            words = [index] + [0] * (word_count(type_) - 1)
            words[word_span(type_, index)] = to_words(value, type_.members[index], owner)
            return words
        case Seq():
            rows = [word for item in items_of(value) for word in to_words(item, type_.item, owner)]
            owner.append(cells := Cells.holding(rows))
            return [len(value), cells.address, len(value)]
    return [int(value)]


def from_words(words: Iterator[int], type_: Type) -> Any:
    match type_:
        case Unit():
            return type_.value
        case Struct():
            return build(type_.cls, [from_words(words, part) for part in type_.fields])
        case Union():
            own = [next(words) for _ in range(word_count(type_))]
            return from_words(iter(own[word_span(type_, own[0])]), type_.members[own[0]])
        case Seq():
            length, address, _ = next(words), next(words), next(words)
            rows = iter((ctypes.c_int64 * (length * word_count(type_.item))).from_address(address))
            return type_.cls(from_words(rows, type_.item) for _ in range(length))
    return bool(next(words)) if type_ is BOOL else next(words)
