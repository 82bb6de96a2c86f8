"""Arithmetic on counters of which only the gaps between them are known: a counter abstraction.

Assumes: each int stands for `bound + side * scale * slack`, where the slack is an unknown number, 0
or more. Counters of one *chain*, which is one field of all jobs, share their slacks: the slack is
the same at the same *level*, and no smaller at a higher one. `search.counter_gaps` stores them so.

Sound because: each function gives a result that covers every value of the slacks, or else UNDECIDED
or MUTUAL, which ends the step with no successor and bars `holds`.

Example: waits of 500, 502 and 900 under a threshold of 4 are 4 + s, 6 + s and 10 + t, with s <= t.
The first two differ by exactly 2, as the slack cancels. The third exceeds the second by at least 4.
Whether it is more than twice the second depends on the slacks, and is MUTUAL.

These functions are compiled into the program, so all of this is packed into one int:

    bound + side * (OPEN_BASE + (tag << _BOUND_BITS)),  where tag holds chain, level and scale

An ordinary int has side 0. A tag of 0 means a slack that is shared with nothing.
"""

from schedproof.kernel.ir import Op
from schedproof.kernel.native.stand_ins import LIMIT, MUTUAL, OPEN_BASE, UNDECIDED

_BOUND_BITS, _SCALE_BITS, _LEVEL_BITS = 28, 12, 9
BOUNDS, SCALES, LEVELS, CHAINS = 1 << _BOUND_BITS - 1, 1 << _SCALE_BITS, 1 << _LEVEL_BITS, 1 << 10
_EITHER_SIDE = 2
"""The side of a sum whose slacks pull both ways, so that it has no bound at all."""


def tag_of(chain: int, level: int, scale: int) -> int:
    return ((chain << _LEVEL_BITS) + level << _SCALE_BITS) + scale


def made(side: int, bound: int, tag: int) -> int:
    """At least `bound` on side 1, at most that on side -1, and just that on side 0."""
    if side == 0:
        return bound if -LIMIT < bound < LIMIT else UNDECIDED
    return bound + side * (OPEN_BASE + (tag << _BOUND_BITS)) if abs(bound) < BOUNDS else UNDECIDED


def side_of(value: int) -> int:
    return 1 if value >= LIMIT else -1 if value <= -LIMIT else 0


def tag(value: int) -> int:
    # Adding BOUNDS first keeps a negative bound from borrowing from the tag.
    return abs(value) - OPEN_BASE + BOUNDS >> _BOUND_BITS if side_of(value) else 0


def bound_of(value: int) -> int:
    return value - side_of(value) * (OPEN_BASE + (tag(value) << _BOUND_BITS))


def level_of(tag: int) -> int:
    return tag >> _SCALE_BITS & LEVELS - 1


def _rescaled(tag: int, scale: int) -> int:
    """A scale that has no room gives the tag 0. Forgetting that a slack is shared is safe."""
    return tag - tag % SCALES + scale if 0 < scale < SCALES else 0


def _side_of_sum(left: int, right: int) -> int:
    """Opposite slacks cancel only in one chain and at one scale. Then the higher level wins."""
    if side_of(left) * side_of(right) >= 0:
        return side_of(left) or side_of(right)
    one, other = tag(left), tag(right)
    rise = level_of(one) - level_of(other)
    if one == 0 or other == 0 or one - other != rise << _SCALE_BITS:
        return _EITHER_SIDE
    return side_of(left) * ((rise > 0) - (rise < 0))


def add(left: int, right: int) -> int:
    side = _side_of_sum(left, right)
    # Two slacks leave one of a new kind. With one, the other tag is 0 and the sum is its tag.
    kept = 0 if side_of(left) and side_of(right) else tag(left) + tag(right)
    return MUTUAL if side == _EITHER_SIDE else made(side, bound_of(left) + bound_of(right), kept)


def subtract(left: int, right: int) -> int:
    return add(left, -right)


def multiply(left: int, right: int) -> int:
    open_int, factor = (left, right) if side_of(left) else (right, left)
    if abs(factor) >= BOUNDS:
        return MUTUAL if side_of(factor) else UNDECIDED
    kept = _rescaled(tag(open_int), tag(open_int) % SCALES * abs(factor))
    return made(
        side_of(open_int) * ((factor > 0) - (factor < 0)), bound_of(open_int) * factor, kept
    )


def divide(left: int, right: int) -> int:
    if side_of(right):
        return MUTUAL if side_of(left) else UNDECIDED
    scale = tag(left) % SCALES
    # (bound + scale * slack) // right is bound // right + (scale // right) * slack if right divides
    # the scale. Otherwise it is still beyond bound // right, by a slack of its own.
    kept = 0 if scale % right else _rescaled(tag(left), scale // abs(right))
    return made(side_of(left) if right > 0 else -side_of(left), bound_of(left) // right, kept)


def remainder(left: int, right: int) -> int:
    """Known only where the slack comes in multiples of the divisor."""
    if side_of(right) or tag(left) == 0 or tag(left) % SCALES % right:
        return MUTUAL
    return bound_of(left) % right


def _is_positive(side: int, bound: int, left: int, right: int) -> int:
    """Of a difference. Its bound decides if the slack can only take it further from 0."""
    if side != _EITHER_SIDE and (side >= 0 if bound > 0 else side <= 0):
        return 1 if bound > 0 else 0
    return MUTUAL if side_of(left) and side_of(right) else UNDECIDED


def less(left: int, right: int) -> int:
    return _is_positive(_side_of_sum(right, -left), bound_of(right) - bound_of(left), left, right)


def at_most(left: int, right: int) -> int:
    bound = bound_of(right) - bound_of(left) + 1
    return _is_positive(_side_of_sum(right, -left), bound, left, right)


def equal(left: int, right: int) -> int:
    side, bound = _side_of_sum(right, -left), bound_of(right) - bound_of(left)
    if side == 0 or (side != _EITHER_SIDE and side * bound > 0):
        return 1 if bound == 0 else 0
    return MUTUAL if side_of(left) and side_of(right) else UNDECIDED


OF_TIED = {
    Op.ADD: add,
    Op.SUB: subtract,
    Op.MUL: multiply,
    Op.FLOORDIV: divide,
    Op.MOD: remainder,
    Op.LT: less,
    Op.LE: at_most,
    Op.EQ: equal,
}
