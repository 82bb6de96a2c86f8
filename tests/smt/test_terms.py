import os
import signal
import threading
import time
from itertools import combinations, product
from operator import add, floordiv, mod, mul, sub
from random import Random

import pytest

from schedproof.kernel.findings import InternalFault, Options
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.certificate import ask_cvc5, certify
from schedproof.kernel.logic.rewriting import substitute
from schedproof.kernel.logic.smtlib import script
from schedproof.kernel.logic.solver import OutOfTime, Sat, Unknown, Unsat, solve

ARITHMETIC = [(t.add, add), (t.sub, sub), (t.mul, mul), (t.floordiv, floordiv), (t.mod, mod)]
RANGES = [(-3, 2), (1, 4), (-4, -1)]


def random_term(random, variables, depth):
    """A term, and what it means as a Python function of the variables' values."""
    if depth == 0:
        i, constant = random.randrange(len(variables) + 1), random.randint(-3, 3)
        return [*variables, constant][i], lambda values: [*values, constant][i]
    (a, f), (b, g), (c, h) = (random_term(random, variables, depth - 1) for _ in range(3))
    match random.randrange(4):
        case 0:
            return t.ite(t.le(a, b), c, a), lambda v: h(v) if f(v) <= g(v) else f(v)
        case 1:
            test = t.or_(t.eq(a, b), t.and_(t.lt(a, c), t.not_(t.lt(b, c))))
            return t.ite(test, 2, -1), lambda v: 2 if f(v) == g(v) or f(v) < h(v) <= g(v) else -1
    build, compute = random.choice(ARITHMETIC)
    return build(a, b), lambda v: compute(f(v), g(v))


def test_simplification_and_bounds_keep_the_meaning():
    random, compared = Random(0), 0
    for _ in range(150):
        terms = t.Terms()
        variables = [terms.integer("x", low, high) for low, high in RANGES]
        term, meaning = random_term(random, variables, 3)
        low, high = t.bounds(term)
        for values in random.sample([*product(*(range(a, b + 1) for a, b in RANGES))], 12):
            try:
                expected = meaning(values)
            except ZeroDivisionError:
                continue
            compared += 1
            assert substitute(term, dict(zip(variables, values, strict=True))) == expected
            assert (low is None or low <= expected) and (high is None or expected <= high)
    assert compared > 800


def test_a_term_has_no_truth_value():
    with pytest.raises(TypeError):
        bool(t.Terms().boolean("p"))


def test_equal_terms_are_one_object_and_print_once():
    terms = t.Terms()
    x, y = terms.integer("x"), terms.integer("y")
    assert t.add(x, y, 1) is t.sub(t.add(y, 3, x), 2)
    for _ in range(3000):
        x = t.ite(t.le(x, y), t.mul(x, x), x)
    assert len(script([t.le(x, 0)])) < 500_000


def test_models_cover_functions_and_variables_left_out():
    terms = t.Terms()
    x, unused = terms.integer("odd |name;"), terms.integer("unused", 5, 9)
    f = terms.function("div", [t.Sort.INT], t.Sort.INT)
    query = [t.eq(f(x), 7), t.eq(t.floordiv(x, -2), -4), t.eq(t.mod(x, -2), -1)]
    model = solve(query)
    assert isinstance(model, Sat)
    assert (model.value(x), model.value(f(7))) == (7, 7)
    assert 5 <= model.value(unused) <= 9
    assert isinstance(solve([*query, t.eq(f(7), 8)]), Unsat)
    assert ask_cvc5(script([*query, t.eq(f(7), 8)])) == "unsat"


def pigeons():
    terms = t.Terms()
    holes = [terms.integer("hole", 1, 14) for _ in range(15)]
    return [t.not_(t.eq(a, b)) for a, b in combinations(holes, 2)]


def test_limits_give_no_answer():
    assert isinstance(solve(pigeons(), rlimit=10_000), Unknown)
    with pytest.raises(OutOfTime):
        solve(pigeons(), rlimit=2**31, deadline=time.monotonic() + 0.1)


def test_ctrl_c_is_not_taken_for_unknown():
    solve(pigeons(), rlimit=1)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        solve(pigeons(), rlimit=2**31)


def test_a_second_solver_that_disagrees_is_a_fault():
    x = t.Terms().integer("x")
    with pytest.raises(InternalFault):
        certify("proof", [("not really unsat", script([t.le(x, 0)]))], Options(recheck=True))
