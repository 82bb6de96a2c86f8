"""Native code must give what CPython gives, values and exceptions alike, or give up."""

from itertools import product
from random import Random

import pytest

import programs
from native_calls import GAVE_UP, natively
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.types import INT, Seq
from schedproof.kernel.native import stand_ins


def compare(seeds, optimise):
    refused = exact = gave_up = 0
    for seed in seeds:
        generated = programs.generate(seed)
        try:
            native = natively(generated.function, programs.PARAMS, optimise)
        except Unsupported:
            refused += 1
            continue
        for case in range(20):
            found = native(*programs.inputs(Random(case)))
            if found is GAVE_UP:
                gave_up += 1
                continue
            expected = programs.outcome(generated.function, programs.inputs(Random(case)))
            assert found == expected, f"seed {seed}, case {case}\n{generated.source}"
            exact += 1
    assert refused <= len(seeds) // 5
    assert gave_up <= exact // 50


def test_generated_programs():
    compare(range(80), optimise=False)


@pytest.mark.slow
def test_generated_programs_when_optimised():
    compare(range(150, 180), optimise=True)


@pytest.mark.slow
def test_many_generated_programs():
    compare(range(1000, 2500), optimise=True)


OPERATORS = ["+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>", "<", "<=", "==", "!=", ">", ">="]
EDGES = [sign * size for size in (2**31, 2**62, 2**63 - 1) for sign in (1, -1)] + [-(2**63)]


@pytest.mark.parametrize("operator", OPERATORS)
def test_operators_are_exact_or_give_up(operator):
    function = programs.compiled(f"def f(a, b):\n    return a {operator} b\n", operator)["f"]
    native = natively(function, [INT, INT])
    small = range(-4, 5)
    for args in product(small, small):
        assert native(*args) == programs.outcome(function, args)
    rights = [*small, 62, 63, 64, 200] if operator in ("<<", ">>") else [*small, *EDGES]
    for args in product([*small, *EDGES], rights):
        assert native(*args) in (GAVE_UP, programs.outcome(function, args)), args


@pytest.mark.parametrize("reverse", [False, True])
def test_long_sorts_are_stable(reverse):
    def by_last_digit(numbers):
        return sorted(numbers, key=lambda number: number % 10, reverse=reverse)

    numbers = Random(0).sample(range(1000), 200)
    assert natively(by_last_digit, [Seq(list, INT)])(numbers) == by_last_digit(numbers)


def test_endless_loops_and_lists_give_up():
    def spins(limit):
        while limit > 0:
            limit = 1
        return limit

    def doubles(limit):
        items = [limit]
        while limit > 0:
            items = items + items
        return items

    assert [natively(spins, [INT])(limit) for limit in (0, 1)] == [0, GAVE_UP]
    assert [natively(doubles, [INT])(limit) for limit in (0, 1)] == [[0], GAVE_UP]


def members(value):
    """Some of the ints that a stand-in stands for."""
    if abs(value) < stand_ins.LIMIT:
        return [value]
    side = 1 if value > 0 else -1
    return [value - side * stand_ins.OPEN_BASE + side * step for step in (0, 1, 2, 3, 50)]


MEANINGS = {
    "ADD": int.__add__,
    "SUB": int.__sub__,
    "MUL": int.__mul__,
    "FLOORDIV": int.__floordiv__,
    "LT": int.__lt__,
    "LE": int.__le__,
    "EQ": int.__eq__,
}


@pytest.mark.parametrize("op", stand_ins.OF_OPEN)
def test_open_ints_answer_only_what_is_true_of_all_their_members(op):
    values = [side * stand_ins.OPEN_BASE + bound for side in (-1, 0, 1) for bound in range(-4, 5)]
    decided = 0
    for left, right in product(values, values):
        if max(abs(left), abs(right)) < stand_ins.LIMIT or (op.name == "FLOORDIV" and not right):
            continue
        answer = stand_ins.OF_OPEN[op](left, right)
        if answer > stand_ins.UNDECIDED:
            decided += 1
            low, high = min(members(answer)), max(members(answer))
            for pair in product(members(left), members(right)):
                value = MEANINGS[op.name](*pair)
                assert value >= low or answer <= -stand_ins.LIMIT
                assert value <= high or answer >= stand_ins.LIMIT
    assert decided > 100
