"""What the names in native code stand for: sums of unknowns, and floats that are made of them."""

from __future__ import annotations

import operator
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from math import gcd, isfinite
from typing import Any, NamedTuple, TypeAlias

from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.floats import ordinal
from schedproof.kernel.native.stand_ins import LIMIT
from schedproof.kernel.native.unknowns import NAMES, Question

_MOST_ROUNDINGS, _KEPT_APART = 3, 1 << 49
"""Each rounding errs by at most one part in 2**53. So after three, ints below 2**49 in size are
still apart and in order, as long as no float is tiny or infinite."""
_SMALLEST, _LARGEST = 2.0**-300, 2.0**300
"""Of a factor. Three of them cannot make a float tiny or infinite."""
_SCALINGS = {Question.FLOAT_PRODUCT: operator.mul, Question.FLOAT_QUOTIENT: operator.truediv}


class Sum(NamedTuple):
    """Each unknown times its factor, and a constant."""

    factors: tuple[int, ...]
    constant: int

    def plus(self, other: Sum, sign: int = 1) -> Sum:
        pairs = zip(self.factors, other.factors, strict=True)
        return Sum(tuple(a + sign * b for a, b in pairs), self.constant + sign * other.constant)

    def times(self, factor: int) -> Sum:
        return Sum(tuple(factor * each for each in self.factors), factor * self.constant)

    def at(self, values: Any) -> Any:
        """`values` has a number, or a row of them, for each unknown."""
        pairs = zip(self.factors, values, strict=True)
        return sum(factor * value for factor, value in pairs if factor) + self.constant


class Scaled(NamedTuple):
    """A sum as a float, multiplied or divided by one positive float after another."""

    whole: Sum
    steps: tuple[tuple[Callable[[Any, float], Any], float], ...] = ()

    def of(self, whole: Any) -> Any:
        """It never falls as `whole` rises, since rounding keeps the order of numbers."""
        value = whole * 1.0
        for operation, number in self.steps:
            value = operation(value, number)
        return value

    def at(self, values: Any) -> Any:
        return self.of(self.whole.at(values))


Comparison: TypeAlias = Callable[[Any, Any], Any]
"""`operator.le` or `operator.eq`."""


class Test(NamedTuple):
    """A comparison of a sum with 0, or else of two floats whose rounding may decide it."""

    comparison: Comparison
    left: Sum | Scaled
    right: Scaled | None = None

    def outcomes(self, values: Any) -> Any:
        return self.comparison(self.left.at(values), self.right.at(values) if self.right else 0)


Answer: TypeAlias = bool | tuple[Test, bool]
"""What the ranges decide. Or else a test, and the outcome that means yes."""


def _float_of(bits: int) -> float:
    number: float = struct.unpack("d", struct.pack("q", bits))[0]
    return number


def _bits_of(number: float) -> int:
    if not isfinite(number):
        raise Unsupported("a float beside an unknown is not finite")
    bits: int = struct.unpack("q", struct.pack("d", number))[0]
    return bits


class Expressions:
    """`bindings` has a number for each key, or the range of an unknown."""

    def __init__(self, bindings: Mapping[int, int | range]) -> None:
        self._bindings = bindings
        self.keys = [key for key, bound in bindings.items() if isinstance(bound, range)]
        self.ranges = [bound for bound in bindings.values() if isinstance(bound, range)]
        self._terms: list[Sum | Scaled] = []
        self._names: dict[Sum | Scaled, int] = {}

    def computed(self, question: int, left: int, right: int) -> int:
        """The word of the result, which is a plain number wherever no unknown is left in it."""
        if question == Question.BOUND_TO:
            if left not in self.keys:
                return self._word(self._sum(int(self._bindings[left])))  # type: ignore[arg-type]
            return self._word(Sum(tuple(int(key == left) for key in self.keys), 0))
        if question in (Question.SUM, Question.DIFFERENCE):
            sign = 1 if question == Question.SUM else -1
            return self._word(self._sum(left).plus(self._sum(right), sign))
        if question == Question.PRODUCT and min(left, right) < NAMES:
            return self._word(self._sum(max(left, right)).times(min(left, right)))
        if question == Question.AS_FLOAT:
            return _bits_of(float(left)) if left < NAMES else self._name(Scaled(self._sum(left)))
        if question == Question.ORDINAL:
            return ordinal(_float_of(left)) if left < NAMES else left
        if question == Question.FLOAT_PRODUCT and left < NAMES:
            left, right = right, left
        if question in _SCALINGS and right < NAMES:
            operation, number = _SCALINGS[Question(question)], _float_of(right)
            if left < NAMES:
                return _bits_of(operation(_float_of(left), number))
            term = self._terms[left - NAMES]
            is_tame = _SMALLEST < number < _LARGEST
            if isinstance(term, Scaled) and is_tame and len(term.steps) < _MOST_ROUNDINGS:
                return self._name(Scaled(term.whole, (*term.steps, (operation, number))))
        raise Unsupported("an unknown is multiplied or divided in a way that is not followed")

    def compared(self, comparison: Comparison, left: int, right: int) -> Answer:
        if max(left, right) < NAMES:
            return bool(comparison(left, right))
        low, high = (self._terms[w - NAMES] if w >= NAMES else w for w in (left, right))
        if isinstance(low, Scaled) and isinstance(high, Scaled):
            is_small = all(self._size(each.whole) < _KEPT_APART for each in (low, high))
            if not (is_small and low.steps == high.steps):
                return Test(comparison, low, high), True
            return self._with_zero(comparison, low.whole.plus(high.whole, -1))
        if isinstance(low, Scaled):
            return self._with_float(comparison, low, right)
        if isinstance(high, Scaled) and comparison is operator.eq:
            return self._with_float(comparison, high, left)
        if isinstance(high, Scaled):
            is_below = self._with_float(comparison, high, left - 1)
            return not is_below if isinstance(is_below, bool) else (is_below[0], not is_below[1])
        return self._with_zero(comparison, self._sum(left).plus(self._sum(right), -1))

    def _with_float(self, comparison: Comparison, term: Scaled, number: int) -> Answer:
        """The plain float is given by its ordinal. It is turned into a value of the term's sum."""
        least, most = self._bounds(term.whole)
        values = range(least, most + 1)
        first, end = (
            least + find(values, number, key=lambda value: ordinal(term.of(value)))
            for find in (bisect_left, bisect_right)
        )
        if comparison is operator.eq and end > first + 1:
            raise Unsupported("several values of an unknown are rounded to one float")
        if comparison is operator.eq and end == first:
            return False
        return self._with_zero(comparison, term.whole.plus(self._sum(end - 1), -1))

    def _with_zero(self, comparison: Comparison, term: Sum) -> Answer:
        """Tests that say the same, or the opposite, get one form. Its first factor is positive."""
        least, most = self._bounds(term)
        is_order, step = comparison is operator.le, gcd(*term.factors)
        if least > 0 or most < 0 or least == most or (is_order and most == 0):
            return bool(comparison(least, 0))
        if term.constant % step and not is_order:
            return False
        is_turned = next(filter(None, term.factors)) < 0
        factors, constant = self._sum(int(is_order)).plus(term, -1) if is_turned else term
        lowest = Sum(tuple(each // step for each in factors), -(-constant // step))
        return Test(comparison, lowest), not (is_turned and is_order)

    def _bounds(self, term: Sum) -> Sequence[int]:
        pairs = zip(term.factors, self.ranges, strict=True)
        ends = [(factor * values[0], factor * values[-1]) for factor, values in pairs]
        return [term.constant + sum(map(pick, ends)) for pick in (min, max)]

    def _size(self, term: Sum) -> int:
        return max(map(abs, self._bounds(term)))

    def _sum(self, word: int) -> Sum:
        term = self._terms[word - NAMES] if word >= NAMES else Sum((0,) * len(self.keys), word)
        if not isinstance(term, Sum):
            raise Unsupported("the bits of an unknown float are used as a number")
        return term

    def _word(self, term: Sum) -> int:
        """No part of the sum may overflow a word, so that NumPy works it out exactly."""
        pairs = zip(term.factors, self.ranges, strict=True)
        parts = (abs(factor) * max(-values[0], values[-1]) for factor, values in pairs)
        if abs(term.constant) + sum(parts) >= LIMIT:
            raise Unsupported("an int is too large for native code")
        return self._name(term) if any(term.factors) else term.constant

    def _name(self, term: Sum | Scaled) -> int:
        if term not in self._names:
            self._names[term] = NAMES + len(self._terms)
            self._terms.append(term)
        return self._names[term]
