"""The evaluator runs once on symbolic inputs, and must then agree with CPython on concrete ones."""

from itertools import product
from random import Random

import pytest

import programs
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.types import INT
from schedproof.kernel.python import lower
from symbolic_calls import INEXACT, Symbolic


def compare(seeds):
    refused = exact = inexact = 0
    for seed in seeds:
        generated = programs.generate(seed)
        try:
            symbolic = Symbolic(lower(generated.function, programs.PARAMS))
        except Unsupported:
            refused += 1
            continue
        random = Random(seed)
        for number in range(12):
            args = programs.inputs(random)
            found = symbolic.by_substitution(args) if number else symbolic.by_z3(args)
            if found is INEXACT:
                inexact += 1
                continue
            exact += 1
            expected = programs.outcome(generated.function, args)
            assert repr(found) == repr(expected), f"seed {seed}, {args}\n{generated.source}"
    assert refused <= len(seeds) // 4
    assert inexact <= exact // 10


@pytest.mark.parametrize("first", range(0, 120, 40))
def test_generated_programs(first):
    compare(range(first, first + 40))


@pytest.mark.slow
@pytest.mark.parametrize("first", range(1000, 3000, 100))
def test_many_generated_programs(first):
    compare(range(first, first + 100))


BINARY = ["+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>", "<", "<=", ">", ">=", "==", "!="]
FORMS = [f"a {op} b" for op in (*BINARY, "and", "or")] + [
    *(f"(a {op} 3, a {op} -3, 3 {op} b)" for op in ("//", "%", "&", "|", "^", "*")),
    "(-a, ~a, not a, abs(a), a ** 2, min(a, b), max(a, b))",
    "divmod(a, b)",
    "[10, 20, 30][a]",
    "[10, 20, 30][a:b]",
    "list(range(a, b))",
]


@pytest.mark.parametrize("form", FORMS)
def test_every_operator_on_small_numbers(form):
    function = programs.compiled(f"def f(a, b):\n    return {form}\n", form)["f"]
    symbolic = Symbolic(lower(function, [INT, INT]))
    for number, args in enumerate(product(range(-4, 5), repeat=2)):
        run = symbolic.by_substitution if number % 7 else symbolic.by_z3
        assert repr(run(args)) == repr(programs.outcome(function, args)), args


@pytest.mark.parametrize(
    ("body", "within", "beyond"),
    [
        ("while a > 0:\n        a -= 1\n    return a", (8, 0), (10, 0)),
        ("return sum(i for i in range(a))", (8, 0), (9, 0)),
        ("return a & b", (100, -100), (1000, 1000)),
        ("return a << b", (1, 16), (1, 17)),
    ],
)
def test_what_is_not_unrolled_is_a_cutoff_and_never_a_value(body, within, beyond):
    function = programs.compiled(f"def f(a, b):\n    {body}\n", body)["f"]
    symbolic = Symbolic(lower(function, [INT, INT]))
    assert symbolic.by_substitution(within) == function(*within)
    assert symbolic.by_substitution(beyond) is INEXACT
