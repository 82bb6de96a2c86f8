"""Fields of an item that nothing reads once one of its flags is set: dead variables, by trial.

Assumes: nothing. Each pair of a flag and a field in one record is a guess. Where the flag is set,
the field is stored as *forgotten*. It can be copied and counted up, but if any step looks at it, or
would store it with the flag clear, the guess is dropped and the search starts again.

Sound because: a search that ends has taken every step without the forgotten values, so states that
differ only in them have the same futures.

Example: `drain` reads `waited` only of jobs that do not run, and it never preempts. So running jobs
that have waited 0 and 3 ticks are stored alike. Under a policy that preempts, the guess fails.
"""

from collections.abc import Iterator
from typing import NamedTuple

from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.leaves import offset
from schedproof.kernel.ir.types import BOOL, INT, Seq, Struct, Type


class Oblivion(NamedTuple):
    """The guess that the leaf `field` is dead while the leaf `flag` is true."""

    field: int
    flag: int


def guesses_in(
    type_: Type, fields: int, flags: int, leaf: int = 0, *, is_item: bool = False
) -> Iterator[Oblivion]:
    """`fields` and `flags` are masks of the leaves that may be paired."""
    inner = [(leaf + offset(type_, index), part) for index, part in enumerate(parts(type_))]
    if is_item and isinstance(type_, Struct):
        ints = [at for at, part in inner if part is INT and fields >> at & 1]
        bools = [at for at, part in inner if part is BOOL and flags >> at & 1]
        yield from (Oblivion(field, flag) for flag in bools for field in ints)
    for at, part in inner:
        yield from guesses_in(part, fields, flags, at, is_item=is_item or isinstance(type_, Seq))
