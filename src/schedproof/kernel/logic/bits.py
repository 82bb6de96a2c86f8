"""Python's bit operations in integer arithmetic. Each returns (result, where that is exact)."""

from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Expr
from schedproof.kernel.logic.values import first_of

_ASSUMED_BITS = 8
_MOST_BITS = 128


def bit_and(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    if isinstance(a, int) and isinstance(b, int):
        return a & b, True
    if _width(a) < _width(b):
        a, b = b, a
    width = _width(b) if _width(b) <= _MOST_BITS else _ASSUMED_BITS
    size = 1 << width
    low = (t.ite(t.and_(_bit(a, i), _bit(b, i)), 1 << i, 0) for i in range(width))
    # Above `width`, the bits of b are all ones or all zeros.
    high = t.ite(t.lt(b, 0), t.sub(a, t.mod(a, size)), 0)
    return t.add(*low, high), t.and_(t.le(-size, b), t.lt(b, size))


def bit_or(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    both, exact = bit_and(a, b)
    return t.sub(t.add(a, b), both), exact


def bit_xor(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    both, exact = bit_and(a, b)
    return t.sub(t.add(a, b), t.mul(2, both)), exact


def shift_left(a: Expr, count: Expr) -> tuple[Expr, Expr]:
    counts = _counts(count)
    return first_of([(t.eq(count, k), t.mul(a, 1 << k)) for k in counts]), t.le(count, counts[-1])


def shift_right(a: Expr, count: Expr) -> tuple[Expr, Expr]:
    counts = _counts(count)
    cases = [(t.eq(count, k), t.floordiv(a, 1 << k)) for k in counts]
    return first_of(cases), t.le(count, counts[-1])


def _counts(count: Expr) -> range:
    high = t.bounds(count)[1]
    most = 2 * _ASSUMED_BITS if high is None else max(0, min(high, _MOST_BITS))
    return range(most if isinstance(count, int) else 0, most + 1)


def _width(x: Expr) -> int:
    low, high = t.bounds(x)
    if low is None or high is None:
        return _MOST_BITS + 1
    return max(low.bit_length(), high.bit_length())


def _bit(x: Expr, place: int) -> Expr:
    return t.le(1 << place, t.mod(x, 2 << place))
