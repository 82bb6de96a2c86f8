"""Finds the series of numbers that a stored state may renumber: symmetry reductions.

Assumes: nothing of the user's. A field that is marked `Serial`, or a number in the memory that is
counted up, is only a candidate. A taint analysis of the whole step decides, and adds each field of
the memory into which the series is copied.

A *ranked* serial may be copied, negated, and compared with another or with a negative constant.
Adding 1 is allowed to a field outside any sequence, and `packing` checks in each state that this
field is the largest of its series. A *shifted* serial may be copied, moved by a plain number, and
compared with or subtracted from another.

Sound because: the first uses commute with any renaming that keeps the order, the second with adding
one number to the whole series, and so does the step. Two states that differ only so have the same
futures, up to renaming.

Example: jobs 17 and 40 with `next_id` 41 are stored as jobs 0 and 1 with `next_id` 2, and virtual
times of 90 and 94 as 0 and 4. A policy that asks `job.id % 2` could tell such states apart, so it
is refused here, and searched in CPython.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from schedproof.kernel.ir import (
    Const,
    Let,
    Location,
    Loop,
    Op,
    Program,
    Statement,
    Unsupported,
    walk,
)
from schedproof.kernel.ir.cone_of_influence import ConeOfInfluence
from schedproof.kernel.ir.leaves import Leaf, everything, operands, width
from schedproof.kernel.ir.taint import Taint
from schedproof.kernel.ir.types import INT

# Ranks are never negative, so they order against a negative constant as the serials do.
_PLAIN, _NEGATIVE, _POSITIVE, _NEGATED, _FIRST_LEAF = (1 << bit for bit in range(5))
_SERIAL = -_FIRST_LEAF
_ZERO, _ONE = 0, 1
_ONLY_SERIAL, _ONLY_PLAIN = (True, False), (False, True)
_SHIFTS = {
    (Op.ADD, (_ONLY_SERIAL, _ONLY_PLAIN)),
    (Op.ADD, (_ONLY_PLAIN, _ONLY_SERIAL)),
    (Op.SUB, (_ONLY_SERIAL, _ONLY_PLAIN)),
    (Op.SUB, (_ONLY_SERIAL, _ONLY_SERIAL)),
}


class Series(NamedTuple):
    leaves: int
    issuers: int
    """Those that are counted up by 1, which is sound only while they are the largest."""
    is_shifted: bool


def series_in(program: Program, leaves: list[Leaf], kept: int, ids: int) -> tuple[Series, ...]:
    """The ids come first. Raises `Unsupported` on any use of one but of its order."""
    step = _Step(program, leaves, kept)
    found, taken = [step.series(ids, is_shifted=False)], 0
    counted = step.counted_up()
    # Counters that are compared with each other make a series only together.
    for seed in (*counted, sum(counted)):
        for is_shifted in (False, True):
            taken |= found[-1].leaves
            with suppress(Unsupported):
                if seed & ~taken:
                    series = step.series(seed & ~taken, is_shifted)
                    found += [] if series.leaves & taken else [series]
    return tuple(found)


class _Step:
    def __init__(self, program: Program, leaves: list[Leaf], kept: int) -> None:
        self._program, self._leaves, self._kept = program, leaves, kept
        self._unmarked = [
            index
            for index, leaf in enumerate(leaves)
            if leaf.is_in_memory and leaf.type is INT and not leaf.role and kept >> index & 1
        ]

    @cached_property
    def _needed(self) -> list[Statement]:
        program, count = self._program, len(self._leaves)
        demand = ConeOfInfluence(program)
        demand.ask(everything(program.result.type) >> count << count | self._kept)
        return list(filter(demand.needs, walk([program.body])))

    def counted_up(self) -> list[int]:
        """A guess: the leaves of the memory whose next value is a sum with their last."""
        if not self._unmarked:
            return []
        count = len(self._leaves)

        def summed(let: Let, tags: list[int]) -> int:
            both = tags[0] | tags[1] if let.op is Op.ADD else 0
            return (both | both >> count) % (1 << count) << count

        inputs = {self._program.params[0]: [1 << index for index in range(count)]}
        after = Taint(self._program, inputs, summed).of(self._program.result)
        return [1 << index for index in self._unmarked if after[index] >> count + index & 1]

    def series(self, serials: int, is_shifted: bool) -> Series:
        if not serials:
            return Series(0, 0, is_shifted)
        tags = self._tags(serials, is_shifted)
        after = tags.of(self._program.result)
        if more := sum(1 << i for i in self._unmarked if after[i] & _SERIAL) & ~serials:
            return self.series(serials | more, is_shifted)
        issuers = self._check_uses(tags, is_shifted)
        for index, tag in enumerate(after):
            if serials >> index & 1:
                if tag & ~(_SERIAL | _NEGATIVE):
                    field = self._leaves[index].field
                    raise Unsupported(f"`{field}` is set to a number that is no serial")
            elif _is_serial(tag) and (index >= len(self._leaves) or self._kept >> index & 1):
                raise Unsupported("an id is stored in a field that is not marked `Serial`")
        return Series(serials, issuers, is_shifted)

    def _tags(self, serials: int, is_shifted: bool) -> Taint:
        before, event, is_tick = self._program.params
        own = [_FIRST_LEAF << i if serials >> i & 1 else _PLAIN for i in range(len(self._leaves))]
        inputs = {before: own, event: [_PLAIN] * width(event.type), is_tick: [_PLAIN]}
        if is_shifted:
            return Taint(self._program, inputs, _moved, lambda constant: _PLAIN)
        return Taint(self._program, inputs, _computed, _of_constant)

    def _check_uses(self, tags: Taint, is_shifted: bool) -> int:
        repeated = sum(_FIRST_LEAF << i for i, leaf in enumerate(self._leaves) if leaf.is_repeated)
        issuers = 0
        for each in self._needed:
            if isinstance(each, Loop) and each.count and _is_serial(tags.of(each.count)[0]):
                raise _misuse(each.where)
            if not isinstance(each, Let):
                continue
            found = [tags.of(arg)[0] for arg in operands(each)]
            if not any(map(_is_serial, found)):
                continue
            if each.op in (Op.LT, Op.LE, Op.EQ):
                is_allowed = _is_ordered(found[0] | found[1])
            elif is_shifted:
                kinds = tuple((_is_serial(tag), bool(tag & _PLAIN)) for tag in found)
                is_allowed = (each.op, kinds) in _SHIFTS
            elif each.op is Op.ADD and _is_constant(each, 1, _ONE):
                is_allowed = not found[0] & (repeated | ~_SERIAL)
                issuers |= found[0] // _FIRST_LEAF
            else:
                is_allowed = each.op is Op.SUB and _is_constant(each, 0, _ZERO)
            if not is_allowed:
                raise _misuse(each.where)
        return issuers


def _misuse(where: Location | None) -> Unsupported:
    return Unsupported(
        "this uses the value of an id", where, "compare ids only with ids or math.inf"
    )


def _is_serial(tag: int) -> bool:
    return bool(tag & (_SERIAL | _NEGATED))


def _is_ordered(tag: int) -> bool:
    return not tag & ~(_SERIAL | _NEGATIVE) or not tag & ~(_NEGATED | _POSITIVE)


def _is_constant(let: Let, position: int, value: int) -> bool:
    arg = let.args[position]
    return isinstance(arg, Const) and arg.value == value


def _of_constant(constant: Const) -> int:
    # A loop's index is announced as the constant 0, so 0 must stand for any number.
    if constant.type is not INT or constant.value == 0:
        return _PLAIN
    return _NEGATIVE if constant.value < 0 else _POSITIVE


def _computed(let: Let, tags: list[int]) -> int:
    if let.op is Op.ADD and _is_constant(let, 1, _ONE):
        return tags[0] & _SERIAL | (_PLAIN if tags[0] & ~_SERIAL else 0)
    if let.op is Op.SUB and _is_constant(let, 0, _ZERO):
        opposites = {_SERIAL: _NEGATED, _NEGATIVE: _POSITIVE, _POSITIVE: _NEGATIVE, _PLAIN: _PLAIN}
        # Negated twice, a serial no longer says which leaf it came from.
        opposites[_NEGATED] = _NEGATED | _PLAIN
        result = 0
        for kind, opposite in opposites.items():
            result |= opposite if tags[1] & kind else 0
        return result
    return _PLAIN


def _moved(let: Let, tags: list[int]) -> int:
    """Of a shifted series. A use that this does not foresee is refused by the check."""
    if let.op not in (Op.ADD, Op.SUB):
        return _PLAIN
    left, right = tags
    serials = left & _SERIAL if right & _PLAIN else 0
    serials |= right & _SERIAL if left & _PLAIN else 0
    is_plain = left & right & _PLAIN or (left & _SERIAL and right & _SERIAL)
    return serials | (_PLAIN if is_plain else 0)
