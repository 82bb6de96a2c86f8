"""Sums and means that are rounded only once: `math.fsum`, `statistics.mean` and `fmean`.

An exact sum is kept as a list of floats that share no binary place, the smallest first.
"""
# mypy: ignore-errors

from enum import Enum
from fractions import Fraction
from statistics import StatisticsError

from schedproof.kernel.python.intrinsics import give_up

MODERATE = "each number in an `fsum` or a mean is 0, or has a size between 1e-150 and 1e150"


def _moderate(number):
    """Such that nothing below overflows, or loses bits by underflow."""
    if not isinstance(number, int | float | Fraction):
        give_up("this is no number")
    x = float(number)
    if x != 0 and not 1e-150 <= abs(x) <= 1e150:
        give_up("a number in an exact sum is very large or very small", MODERATE)
    return x


def _plus(parts, x):
    """Knuth's two-sum gives what each addition loses."""
    kept = []
    for part in parts:
        total = x + part
        added = total - x
        lost = (x - (total - added)) + (part - added)
        if lost != 0:
            kept.append(lost)
        x = total
    if x != 0:
        kept.append(x)
    return kept


def _nearest(parts):
    total, lost, below = 0.0, 0.0, 0.0
    for part in reversed(parts):
        if lost != 0:
            below = part
            break
        rounded = total + part
        total, lost = rounded, part - (rounded - total)
    # What looked like a tie is none if more of the same sign follows.
    is_past_it = below != 0 and (below < 0) == (lost < 0)
    return total + 2 * lost if is_past_it and (total + 2 * lost) - total == 2 * lost else total


def _exact_sum(items):
    parts, count = [], 0
    for item in items:
        parts, count = _plus(parts, _moderate(item)), count + 1
    return parts, count


def fsum(items, /):
    return _nearest(_exact_sum(items)[0])


def fmean(data):
    parts, count = _exact_sum(data)
    if count == 0:
        raise StatisticsError
    return _nearest(parts) / count


def _nearest_quotient(parts, count):
    """Long division, in which each digit is a float.

    The first digit is within two units in the last place, so the ties near it are at offsets of a
    few bits. Rounding keeps order, so the second digit is on the true side of each such offset, or
    on it. In that case the third has the sign that breaks the tie.
    """
    quotient = []
    for _ in range(3):
        digit = _nearest(parts) / count
        quotient = _plus(quotient, digit)
        for _ in range(count):
            parts = _plus(parts, -digit)
    return _nearest(quotient)


def mean(data):
    exact, count, parts, has_float = 0, 0, [], False
    for item in data:
        if isinstance(item, Enum) or not isinstance(item, int | float | Fraction):
            give_up("`mean` is compiled only of ints, floats and Fractions")
        count += 1
        if isinstance(item, float):
            parts, has_float = _plus(parts, _moderate(item)), True
        else:
            exact += item
    if count == 0:
        raise StatisticsError
    if not has_float:
        return exact // count if isinstance(exact, int) and exact % count == 0 else exact / count
    if isinstance(exact, Fraction):
        give_up("`mean` is not compiled of floats and Fractions together")
    return _nearest_quotient(_plus(parts, float(exact)), count)
