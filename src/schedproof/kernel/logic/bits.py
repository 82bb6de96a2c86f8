"""Python's bit operations in integer arithmetic. Each returns (result, where that is exact)."""

from collections.abc import Callable

from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.slots import first_of
from schedproof.kernel.logic.terms import TRUE, ZERO, Term

_ASSUMED_BITS = 8
_MOST_BITS = 128


def bit_and(a: Term, b: Term) -> tuple[Term, Term]:
    if a.op == b.op == "int":
        return t.number(a.data & b.data), TRUE
    if _width(a) < _width(b):
        a, b = b, a
    width = _width(b) if _width(b) <= _MOST_BITS else _ASSUMED_BITS
    size = t.number(1 << width)
    low = ((1, t.ite(t.and_(_bit(a, i), _bit(b, i)), t.number(1 << i), ZERO)) for i in range(width))
    # Above `width`, the bits of b are all ones or all zeros.
    high = t.ite(t.lt(b, ZERO), a - t.remainder(a, size), ZERO)
    return t.combine(low) + high, t.within(-size, b, size)


def bit_or(a: Term, b: Term) -> tuple[Term, Term]:
    both, exact = bit_and(a, b)
    return a + b - both, exact


def bit_xor(a: Term, b: Term) -> tuple[Term, Term]:
    both, exact = bit_and(a, b)
    return a + b - both - both, exact


def shifted(scale: Callable[[Term, Term], Term], a: Term, count: Term) -> tuple[Term, Term]:
    """`scale` multiplies or divides by a power of two."""
    most = 2 * _ASSUMED_BITS if count.high is None else max(0, min(count.high, _MOST_BITS))
    counts = range(most if count.op == "int" else 0, most + 1)
    cases = [(t.eq(count, t.number(k)), scale(a, t.number(1 << k))) for k in counts]
    return first_of(cases), t.le(count, t.number(most))


def _width(x: Term) -> int:
    if x.low is None or x.high is None:
        return _MOST_BITS + 1
    return max(x.low.bit_length(), x.high.bit_length())


def _bit(x: Term, place: int) -> Term:
    return t.le(t.number(1 << place), t.remainder(x, t.number(2 << place)))
