"""Sums and means have CPython's bits, on numbers that are chosen to land on or beside a tie."""

import math
import statistics
import sys
from enum import IntEnum
from fractions import Fraction
from random import Random

import pytest

from native_calls import native_call
from schedproof.kernel.ir.floats import FLOAT
from schedproof.kernel.ir.types import Seq
from schedproof.kernel.python import lower
from schedproof.kernel.python.library.numbers import compensated_sum

Tier = IntEnum("Tier", "PAID")
COMPENSATED, PLAIN = 1.8, 1.8000000000000003


def near_a_tie(random):
    """They add up to `count` times a point half way between two floats, and perhaps a crumb."""
    count = random.randint(4, 9)
    base = random.choice([1.0, 2.0 - 2.0**-52, 1.0 + random.randrange(99) * 2.0**-52])
    scale = random.choice([1, count])
    half = random.choice([1, -1, -0.5, 3]) * 2.0**-53
    crumb = random.choice([0, 1, -1]) * 2.0 ** -random.randint(54, 200)
    numbers = [*[base] * (count - 3), 3 * base, scale * half, crumb]
    random.shuffle(numbers)
    return numbers


def of_any_size(random):
    sizes = random.choice([0, 3, 60, 400])
    return [
        random.uniform(-1, 1) * 2.0 ** random.randint(-sizes, sizes)
        for _ in range(random.randint(1, 8))
    ]


@pytest.mark.parametrize("function", [sum, math.fsum, statistics.mean, statistics.fmean])
def test_it_has_the_bits_of_cpython(function):
    native, random = native_call(lower(function, [Seq(list, FLOAT)])), Random(0)
    for _ in range(1500):
        for numbers in (near_a_tie(random), of_any_size(random)):
            assert native(numbers).hex() == function(numbers).hex(), numbers


@pytest.mark.parametrize(
    ("start", "first", "expected"),
    [
        (0, 1, COMPENSATED),
        (0, True, COMPENSATED),
        (0.0, 1.0, COMPENSATED),
        (0, Tier.PAID, PLAIN),
        (0, Fraction(1), PLAIN),
        (False, 1, PLAIN),
        (Tier.PAID, 0.0, PLAIN),
        (Fraction(1), 0.0, PLAIN),
    ],
)
def test_sum_compensates_only_where_cpython_does(start, first, expected):
    def total(rest):
        return compensated_sum([first, *rest], start)

    rest = [0.1, 0.2, 0.1, 0.4]
    assert native_call(lower(total, [Seq(list, FLOAT)]))(rest) == expected
    assert sum([first, *rest], start) == (expected if sys.version_info >= (3, 12) else PLAIN)


def test_the_numbers_tell_a_mean_that_is_rounded_twice():
    random = Random(0)
    drawn = [near_a_tie(random) for _ in range(300)]
    assert sum(statistics.mean(each) != statistics.fmean(each) for each in drawn) > 30
