"""Arithmetic: what CPython adds to C's floats, the module `math`, and `Fraction`."""
# mypy: ignore-errors

import math
import sys
from enum import Enum
from fractions import Fraction

from schedproof.kernel.ir.records import build
from schedproof.kernel.python.intrinsics import c_float, give_up

INTS_ARE_ADDED_PLAINLY = sys.version_info < (3, 14)


def divided(x, y):
    if y == 0:
        raise ZeroDivisionError
    return c_float("fdiv", x, y)


def remainder(x, y):
    if y == 0:
        raise ZeroDivisionError
    rest = c_float("fmod", x, y)
    if rest == 0:
        return c_float("copysign", 0.0, y)
    return rest + y if (y < 0) != (rest < 0) else rest


def floor_divided(x, y):
    if y == 0:
        raise ZeroDivisionError
    rest = c_float("fmod", x, y)
    nearly = (x - rest) / y
    if rest != 0 and (y < 0) != (rest < 0):
        nearly -= 1.0
    if nearly == 0:
        return c_float("copysign", 0.0, x / y)
    whole = c_float("floor", nearly)
    return whole + 1.0 if nearly - whole > 0.5 else whole


def power(x, y):
    if x == 0 and y < 0 and y != -math.inf:
        raise ZeroDivisionError
    return c_float("pow", x, y)


def _to_int(x, rounding):
    if not isinstance(x, int | float | Fraction):
        give_up("this is no number")
    if not isinstance(x, float):
        return x // 1 if rounding != "ceil" else -(-x // 1)
    if abs(x) == math.inf:
        raise OverflowError
    return c_float("to_int", x if rounding is None else c_float(rounding, x))


def trunc(x, /):
    if isinstance(x, Fraction):
        return _to_int(x, "ceil" if x < 0 else "floor")
    return _to_int(x, None)


def floor(x, /):
    return _to_int(x, "floor")


def ceil(x, /):
    return _to_int(x, "ceil")


def rounded(number, ndigits=None):
    if ndigits is not None:
        if not isinstance(number, int) or _index(ndigits) < 0:
            give_up("`round` is compiled only to a whole number")
        return number + 0
    if isinstance(number, Fraction):
        whole, rest = divmod(number.numerator, number.denominator)
        twice = 2 * rest
        is_up = twice > number.denominator or (twice == number.denominator and whole % 2 == 1)
        return whole + is_up
    return _to_int(number, "rint")


def _real(x):
    if not isinstance(x, int | float | Fraction):
        give_up("this is no number")
    return float(x)


def _index(n):
    if n is None or isinstance(n, float | Fraction):
        raise TypeError
    if not isinstance(n, int):
        give_up("this is no int, but may have `__index__`")
    return int(n)


def _logarithm(name, x):
    if _real(x) <= 0:
        raise ValueError
    return c_float(name, _real(x))


def log(x, /, *base):
    if len(base) > 1:
        raise TypeError
    return _logarithm("log", x) / _logarithm("log", base[0]) if base else _logarithm("log", x)


def log2(x, /):
    return _logarithm("log2", x)


def log10(x, /):
    return _logarithm("log10", x)


def log1p(x, /):
    if _real(x) <= -1:
        raise ValueError
    return c_float("log1p", _real(x))


def sqrt(x, /):
    if _real(x) < 0:
        raise ValueError
    return c_float("sqrt", _real(x))


def exp(x, /):
    return c_float("exp", _real(x))


def expm1(x, /):
    return c_float("expm1", _real(x))


def tanh(x, /):
    return c_float("tanh", _real(x))


def fabs(x, /):
    return c_float("fabs", _real(x))


def copysign(x, y, /):
    return c_float("copysign", _real(x), _real(y))


def pow(x, y, /):
    return c_float("pow", _real(x), _real(y))


def isinf(x, /):
    return abs(_real(x)) == math.inf


def isfinite(x, /):
    return not isinf(x)


def isnan(x, /):
    return _real(x) != _real(x)


def isclose(a, b, *, rel_tol=1e-09, abs_tol=0.0):
    a, b, rel_tol, abs_tol = _real(a), _real(b), _real(rel_tol), _real(abs_tol)
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError
    if a == b or isinf(a) or isinf(b):
        return a == b
    gap = abs(b - a)
    return gap <= abs(rel_tol * b) or gap <= abs(rel_tol * a) or gap <= abs_tol


def gcd(*numbers):
    found = 0
    for number in numbers:
        rest = abs(_index(number))
        while rest:
            found, rest = rest, found % rest
    return found


def lcm(*numbers):
    found = 1
    for number in numbers:
        size = abs(_index(number))
        found = found // gcd(found, size) * size if found and size else 0
    return found


def isqrt(n, /):
    root = n = _index(n)
    if n < 0:
        raise ValueError
    while root * root > n:
        root = (root + n // root) // 2
    return root


def prod(items, /, *, start=1):
    for item in items:
        start = start * item
    return start


def _is_bare_int(number):
    return isinstance(number, int) and not isinstance(number, Enum)


def compensated_sum(items, total):
    """From Python 3.12 on, `sum` adds floats by Neumaier's method.

    It does so only if the total turns from an int into a float at the first item that is no bare
    int, or starts as a float. After a Fraction, say, it adds plainly to the end. So it does after a
    total past 64 bits, at which native code stops.
    """
    is_bare = _is_bare_int(total) and not isinstance(total, bool)
    lost, compensates = 0.0, is_bare or isinstance(total, float)
    for item in items:
        if not (isinstance(total, float) and compensates):
            total = total + item
            compensates = compensates and (isinstance(total, float) or _is_bare_int(item))
        elif isinstance(item, float):
            rounded = total + item
            lost += (
                (total - rounded) + item if abs(total) >= abs(item) else (item - rounded) + total
            )
            total = rounded
        elif isinstance(item, int) and INTS_ARE_ADDED_PLAINLY:
            total = total + item
        else:
            give_up("how `sum` adds this to a float depends on the version of Python")
    return total + lost if isinstance(total, float) and lost else total


def _ratio(numerator, denominator):
    if denominator == 0:
        raise ZeroDivisionError
    common = gcd(numerator, denominator) * (1 if denominator > 0 else -1)
    return build(Fraction, (numerator // common, denominator // common))


def _terms(number):
    if isinstance(number, Fraction):
        return number._numerator, number._denominator
    if not isinstance(number, int):
        give_up("a Fraction is compiled only with ints, floats and other Fractions")
    return int(number), 1


def _in_both_orders(exactly, in_floats):
    def forward(a, b):
        if isinstance(a, float) or isinstance(b, float):
            return in_floats(float(a), float(b))
        return exactly(*_terms(a), *_terms(b))

    return forward, lambda b, a: forward(a, b)


def _gap(a, b):
    """Has the sign of `a - b`."""
    if isinstance(b, float):
        if b == 0 or abs(b) == math.inf:
            return a._numerator if b == 0 else -1 if b > 0 else 1
        if float(a) == b:
            give_up("a Fraction is compared with the float that is nearest to it")
        return -1 if float(a) < b else 1
    (n, d), (m, e) = _terms(a), _terms(b)
    return n * e - m * d


class FractionModel:
    def __new__(cls, numerator=0, denominator=None):
        (n, d), (m, e) = _terms(numerator), _terms(1 if denominator is None else denominator)
        return _ratio(n * e, d * m)

    numerator = property(lambda self: self._numerator)
    denominator = property(lambda self: self._denominator)

    __add__, __radd__ = _in_both_orders(
        lambda n, d, m, e: _ratio(n * e + m * d, d * e),
        lambda x, y: x + y,
    )
    __sub__, __rsub__ = _in_both_orders(
        lambda n, d, m, e: _ratio(n * e - m * d, d * e),
        lambda x, y: x - y,
    )
    __mul__, __rmul__ = _in_both_orders(
        lambda n, d, m, e: _ratio(n * m, d * e),
        lambda x, y: x * y,
    )
    __truediv__, __rtruediv__ = _in_both_orders(
        lambda n, d, m, e: _ratio(n * e, d * m),
        lambda x, y: x / y,
    )
    __floordiv__, __rfloordiv__ = _in_both_orders(
        lambda n, d, m, e: n * e // (d * m),
        lambda x, y: x // y,
    )
    __mod__, __rmod__ = _in_both_orders(
        lambda n, d, m, e: _ratio(n * e % (m * d), d * e),
        lambda x, y: x % y,
    )

    def __neg__(self):
        return build(Fraction, (-self._numerator, self._denominator))

    def __abs__(self):
        return build(Fraction, (abs(self._numerator), self._denominator))

    def __bool__(self):
        return self._numerator != 0

    def __int__(self):
        return trunc(self)

    def __float__(self):
        return self._numerator / self._denominator

    def __eq__(self, other):
        return other is not None and _gap(self, other) == 0

    def __lt__(self, other):
        return _gap(self, other) < 0

    def __le__(self, other):
        return _gap(self, other) <= 0

    def __gt__(self, other):
        return _gap(self, other) > 0

    def __ge__(self, other):
        return _gap(self, other) >= 0

    def __repr__(self):
        return f"{self._numerator}{self._denominator}"

    __str__ = __repr__

    def __format__(self, spec):
        return repr(self)
