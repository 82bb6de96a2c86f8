import math
import operator as op
from fractions import Fraction
from itertools import product
from math import inf

import pytest

from schedproof.kernel.cpython.reads import Interrupted, ReadLog
from schedproof.kernel.cpython.stand_in_numbers import Interval, Rank, RealInterval
from schedproof.kernel.cpython.structure import Slot

SOURCE = frozenset({Slot("Job", "waited", "counter")})
ENDS = (-inf, -3, -1, 0, 2, 5, inf)
RANGES = [(low, high) for low, high in product(ENDS, ENDS) if low < high]
CONSTANTS = (-4, -1, 0, 1, 2, True, 0.5, -2.5, inf)
ARITHMETIC = (op.add, op.sub, op.mul, op.truediv, op.floordiv, op.mod)
COMPARISONS = (op.lt, op.le, op.gt, op.ge, op.eq, op.ne)


def between(low, high, read_log=None):
    return Interval(low, high, SOURCE, read_log or ReadLog())


def members(operand):
    if not isinstance(operand, tuple):
        return [operand]
    return [n for n in (-1000, *range(-7, 8), 1000) if operand[0] <= n <= operand[1]]


def assert_covers(function, *operands):
    """Either the call on stand-ins signals a read, or it allows for every concrete one."""
    try:
        inexact = function(*(between(*o) if isinstance(o, tuple) else o for o in operands))
    except Interrupted:
        return False
    for values in product(*map(members, operands)):
        result = function(*values)
        assert inexact.__class__ is type(result), (function, operands)
        if type(inexact) in (Interval, RealInterval):
            assert inexact.low <= result <= inexact.high, (function, operands, values)
        else:
            assert inexact == result, (function, operands, values)
    return True


@pytest.mark.parametrize("operation", ARITHMETIC + COMPARISONS)
def test_operators_allow_for_every_value(operation):
    pairs = [*product(RANGES, RANGES), *product(RANGES, CONSTANTS), *product(CONSTANTS, RANGES)]
    assert sum(assert_covers(operation, *pair) for pair in pairs) > 200


@pytest.mark.parametrize(
    "function",
    [
        *(op.neg, op.pos, abs, bool, math.floor, round),
        lambda x: x**2,
        lambda x: divmod(x, 3)[1],
        lambda x: math.ceil(1 + x / 4),
        lambda x: round(-(x / 2) * 3),
        lambda x: abs(x / 2),
        lambda x: min(x, 1),
        lambda x: 1 + x / 10 > 1.1,
    ],
)
def test_other_functions_allow_for_every_value(function):
    assert sum(assert_covers(function, bounds) for bounds in RANGES) >= 3


def test_a_counter_past_a_threshold_decides_without_a_read():
    waited = between(30, inf)
    assert 1 + waited / 10 > 3.5
    assert -(2 * waited - 5) // 4 < -13
    assert min(waited, 29) == 29
    assert isinstance(waited, int) and isinstance(waited / 2, float)
    assert waited.read_log.read is None


@pytest.mark.parametrize(
    "use",
    [
        *(int, float, hash, str, range, math.sqrt, op.invert),
        lambda x: f"{x:3d}",
        lambda x: [1, 2][x],
        lambda x: [0] * x,
        lambda x: x & 1,
        lambda x: x.bit_length(),
        lambda x: x > 4,
        lambda x: x == Fraction(5),
        lambda x: 1 // (x - 4),
    ],
)
def test_any_other_use_is_a_read_even_if_it_is_caught(use):
    value = between(3, inf)
    with pytest.raises(Interrupted):
        use(value)
    assert value.read_log.read.sources == SOURCE


def test_printing_is_no_read(capsys):
    value = between(3, inf)
    print(f"waited {value}", [value])
    assert (capsys.readouterr().out, value.read_log.read) == ("waited ? [?]\n", None)


def test_a_comparison_of_two_stand_ins_says_so_and_where():
    read_log = ReadLog()
    with pytest.raises(Interrupted):
        sorted([(between(3, inf, read_log), 0), (between(3, inf, read_log), 1)])
    assert read_log.read.mutual
    assert "test_stand_in_numbers.py:" in read_log.read.where


def test_paths_take_every_way_through_open_comparisons():
    value = between(0, inf)
    ways = ["big" if value > 9 else "some" if value else "none" for _ in value.read_log.paths()]
    assert sorted(ways) == ["big", "none", "some"]


def ranks():
    read_log = ReadLog()
    return [Rank(rank, 2, SOURCE, read_log) for rank in range(3)]


def test_serials_can_be_ordered_negated_hashed_and_continued():
    a, b, c = ranks()
    assert a < b <= b < c < c + 1 < c + 1 + 1
    assert -c < -a < 1 and a > -1 and a != -1 and a < inf
    assert {a: 1, b: 2}[b] == 2
    assert (a.read_log.read, a.read_log.hashed) == (None, True)


@pytest.mark.parametrize(
    "use", [bool, lambda a: a + 1, lambda a: a % 2, lambda a: a == 0, lambda a: -a < a]
)
def test_serials_allow_nothing_else(use):
    with pytest.raises(Interrupted):
        use(ranks()[0])
