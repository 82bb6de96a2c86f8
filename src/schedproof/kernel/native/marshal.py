"""Python values as the words that native code uses."""

from typing import Any

from schedproof.kernel.ir.records import field_values, items_of
from schedproof.kernel.ir.types import Seq, Struct, Type, Union, Unit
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
