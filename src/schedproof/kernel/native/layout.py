"""How values lie in registers and memory: as rows of 64-bit words."""

from functools import cache

from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.leaves import everything, width
from schedproof.kernel.ir.types import Seq, Struct, Type

# The frame is how a caller and a compiled program talk. The arguments follow, then the result.
SCRATCH_START, SCRATCH_END, STOP_SITE, STOP_VALUE, CHOICES, ARGUMENTS = range(6)


class Layout:
    """A sequence is its length, the address of its items, and the room that they have.

    A value of the type `by_reference` is one word, the address of its fields.
    """

    def __init__(self, by_reference: Struct | None = None) -> None:
        self.by_reference = by_reference
        self.leaves = cache(self._leaves)
        self.span = cache(self._span)

    def count(self, type_: Type) -> int:
        return len(self.leaves(type_))

    def _leaves(self, type_: Type) -> tuple[int, ...]:
        """For each word, the mask of the leaves that cannot be read without it."""
        if isinstance(type_, Seq):
            return (1, 1, 1)
        if type_ == self.by_reference:
            return (everything(type_),)
        masks = [1] if not isinstance(type_, Struct) and width(type_) else []
        start = len(masks)
        for part in parts(type_):
            masks += [mask << start for mask in self.leaves(part)]
            start += width(part)
        return tuple(masks)

    def _span(self, type_: Type, index: int) -> slice:
        """The words of a field of a struct, or of a member of a union."""
        start = (not isinstance(type_, Struct)) + sum(map(self.count, parts(type_)[:index]))
        return slice(start, start + self.count(parts(type_)[index]))


BY_VALUE = Layout()
word_count, word_span = BY_VALUE.count, BY_VALUE.span
