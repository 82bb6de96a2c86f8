"""Checks that ids can be stored as their ranks: a symmetry reduction, by order-preserving renaming.

Assumes: nothing of the user's. A field that is marked `Serial` is only a candidate, and a taint
analysis of the whole step decides. A serial may be copied, negated, and compared with another or
with a negative constant. Adding 1 is allowed to a field outside any sequence, and `packing` checks
in each state that this field is the largest serial.

Sound because: each of those uses commutes with any renaming that keeps the order, and so does the
step. Two states that differ only by such a renaming have the same futures, up to renaming.

Example: jobs 17 and 40 with `next_id` 41 are stored as jobs 0 and 1 with `next_id` 2. A policy
that asks `job.id % 2` could tell these apart, so it is refused here, and searched in CPython.
"""

from __future__ import annotations

from schedproof.kernel.ir import Const, Let, Location, Loop, Op, Program, Unsupported, walk
from schedproof.kernel.ir.cone_of_influence import ConeOfInfluence
from schedproof.kernel.ir.leaves import Leaf, everything, operands, width
from schedproof.kernel.ir.taint import Taint
from schedproof.kernel.ir.types import INT

# Ranks are never negative, so they order against a negative constant as the serials do.
_PLAIN, _NEGATIVE, _POSITIVE, _NEGATED, _FIRST_LEAF = (1 << bit for bit in range(5))
_SERIAL = -_FIRST_LEAF
_ZERO, _ONE = 0, 1


def check_serials(program: Program, leaves: list[Leaf], kept: int, serials: int) -> int:
    """The serial leaves that are counted up. Raises `Unsupported` on any use but of their order."""
    if not serials:
        return 0
    before, event, is_tick = program.params
    inputs = {
        before: [_FIRST_LEAF << i if serials >> i & 1 else _PLAIN for i in range(len(leaves))],
        event: [_PLAIN] * width(event.type),
        is_tick: [_PLAIN],
    }
    tags = Taint(program, inputs, _computed, _of_constant)
    demand = ConeOfInfluence(program)
    demand.ask(everything(program.result.type) >> len(leaves) << len(leaves) | kept)
    repeated = sum(_FIRST_LEAF << i for i, leaf in enumerate(leaves) if leaf.is_repeated)
    issuers = 0
    for each in filter(demand.needs, walk([program.body])):
        if isinstance(each, Loop) and each.count and _is_serial(tags.of(each.count)[0]):
            raise _misuse(each.where)
        if not isinstance(each, Let):
            continue
        found = [tags.of(arg)[0] for arg in operands(each)]
        if not any(map(_is_serial, found)):
            continue
        if (
            each.op is Op.ADD
            and _is_constant(each, 1, _ONE)
            and not found[0] & (repeated | ~_SERIAL)
        ):
            issuers |= found[0] // _FIRST_LEAF
        elif each.op in (Op.LT, Op.LE, Op.EQ):
            if not _is_ordered(found[0] | found[1]):
                raise _misuse(each.where)
        elif not (each.op is Op.SUB and _is_constant(each, 0, _ZERO)):
            raise _misuse(each.where)
    for index, tag in enumerate(tags.of(program.result)):
        if serials >> index & 1:
            if tag & ~(_SERIAL | _NEGATIVE):
                raise Unsupported(f"`{leaves[index].field}` is set to a number that is no serial")
        elif _is_serial(tag) and (index >= len(leaves) or kept >> index & 1):
            raise Unsupported("an id is stored in a field that is not marked `Serial`")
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
