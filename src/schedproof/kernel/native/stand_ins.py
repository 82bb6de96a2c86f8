"""Ints that stand for more than one value: interval arithmetic, compiled into the program.

Assumes: ordinary ints stay below LIMIT in size, which native code checks, so the range beyond is
free for two kinds of stand-in. An *open* int is "at least n" (OPEN_BASE + n) or "at most n"
(-OPEN_BASE + n); it is what a counter becomes at the threshold. An *unchosen* int (UNCHOSEN_BASE
and up) is a choice that is still to be made; see `choices`.

Sound because: a function here answers only what is true of every int that its arguments stand for,
and otherwise UNDECIDED. `guards` stops the program at any other use of a stand-in. So all the
states that one stored state stands for take the same steps.

Example: with a wait of "at least 8", `waited > 4` is true and `waited + 1` is "at least 9", but
`waited > 20` is undecided, and the search starts again with a higher threshold.
"""

from schedproof.kernel.ir import Op

OPEN, UNCHOSEN, TIED = 1, 2, 4
"""The kinds that `intrinsics.flag` takes. TIED goes with OPEN, for those of `gap_arithmetic`."""

LIMIT = 1 << 59
OPEN_BASE = 1 << 60
UNCHOSEN_BASE = 1 << 61
UNDECIDED = -(1 << 62)
MUTUAL = UNDECIDED - 1
"""Undecided between two open ints, which a higher threshold seldom cures."""
_FACTOR_LIMIT = 1 << 29


def _side(value: int) -> int:
    return 1 if value >= LIMIT else -1 if value <= -LIMIT else 0


def _bound(value: int) -> int:
    return value - _side(value) * OPEN_BASE


def _made(side: int, bound: int) -> int:
    return bound + side * OPEN_BASE if -LIMIT < bound < LIMIT else UNDECIDED


def _undecided(left: int, right: int) -> int:
    return MUTUAL if _side(left) and _side(right) else UNDECIDED


def add(left: int, right: int) -> int:
    if _side(left) * _side(right) < 0:
        return MUTUAL
    return _made(_side(left) or _side(right), _bound(left) + _bound(right))


def subtract(left: int, right: int) -> int:
    return add(left, -right)


def multiply(left: int, right: int) -> int:
    open_int, factor = (left, right) if _side(left) else (right, left)
    if max(abs(factor), abs(_bound(open_int))) >= _FACTOR_LIMIT:
        return _undecided(left, right)
    return _made(_side(open_int) * ((factor > 0) - (factor < 0)), _bound(open_int) * factor)


def divide(left: int, right: int) -> int:
    if _side(right):
        return _undecided(left, right)
    return _made(_side(left) if right > 0 else -_side(left), _bound(left) // right)


def less(left: int, right: int) -> int:
    if _side(left) <= 0 <= _side(right) and _bound(left) < _bound(right):
        return 1
    if _side(right) <= 0 <= _side(left) and _bound(right) <= _bound(left):
        return 0
    return _undecided(left, right)


def at_most(left: int, right: int) -> int:
    greater = less(right, left)
    return greater if greater < 0 else 1 - greater


def equal(left: int, right: int) -> int:
    return 0 if less(left, right) == 1 or less(right, left) == 1 else _undecided(left, right)


OF_OPEN = {
    Op.ADD: add,
    Op.SUB: subtract,
    Op.MUL: multiply,
    Op.FLOORDIV: divide,
    Op.LT: less,
    Op.LE: at_most,
    Op.EQ: equal,
}
