import os
import signal
import threading
from itertools import combinations, product
from operator import add, floordiv, mod, mul, sub
from random import Random

import pytest

from any_size.meaning import Meaning
from schedproof.kernel.findings import InternalFault, Options
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.certificate import ask_cvc5, certify
from schedproof.kernel.logic.slots import merge
from schedproof.kernel.logic.smtlib import script
from schedproof.kernel.logic.solver import Answer, OutOfTime, clock, solve

ARITHMETIC = [(add, add), (sub, sub), (mul, mul), (t.times, mul)]
ARITHMETIC += [(t.quotient, floordiv), (t.remainder, mod)]
RLIMIT = 1_000_000
RANGES = [(-3, 2), (1, 4), (-4, -1)]


def random_term(random, variables, depth):
    """A term, and what it means as a Python function of the variables' values."""
    if depth == 0:
        i, constant = random.randrange(len(variables) + 1), random.randint(-3, 3)
        return [*variables, t.number(constant)][i], lambda values: [*values, constant][i]
    (a, f), (b, g), (c, h) = (random_term(random, variables, depth - 1) for _ in range(3))
    match random.randrange(4):
        case 0:
            return merge(t.le(a, b), c, a), lambda v: h(v) if f(v) <= g(v) else f(v)
        case 1:
            test = t.or_(t.eq(a, b), t.both(t.lt(a, c), t.not_(t.lt(b, c))))
            return t.ite(
                test, t.number(2), -t.ONE
            ), lambda v: 2 if f(v) == g(v) or f(v) < h(v) <= g(v) else -1
    build, compute = random.choice(ARITHMETIC)
    return build(a, b), lambda v: compute(f(v), g(v))


def test_simplification_and_bounds_keep_the_meaning():
    random, compared = Random(0), 0
    for _ in range(150):
        variables = [t.variable(f"x{n}", *limits) for n, limits in enumerate(RANGES)]
        term, meaning = random_term(random, variables, 3)
        low, high = term.low, term.high
        for values in random.sample([*product(*(range(a, b + 1) for a, b in RANGES))], 12):
            try:
                expected = meaning(values)
            except ZeroDivisionError:
                continue
            compared += 1
            computed = Meaning()
            computed.given.update({(f"x{n}",): value for n, value in enumerate(values)})
            assert computed.of(term) == expected
            assert (low is None or low <= expected) and (high is None or expected <= high)
    assert compared > 800


def test_a_term_has_no_truth_value():
    with pytest.raises(TypeError):
        bool(t.variable("p", sort=t.Sort.BOOL))


def test_equal_terms_are_one_object_and_print_once():
    x, y = t.variable("x"), t.variable("y")
    assert x + y + 1 is y + 3 + x - 2
    for _ in range(3000):
        x = merge(t.le(x, y), t.times(x, x), x)
    assert len(script([t.le(x, t.ZERO)])) < 800_000


def test_models_cover_functions_and_variables_left_out():
    def f(argument):
        return t.Term("symbol", t.Sort.INT, (argument,), t.Symbol("f"))

    x, unused, seven, divisor = t.variable("x"), t.variable("unused", 0, 9), *map(t.number, (7, -2))
    query = [t.eq(f(x), seven), t.eq(t.quotient(x, divisor), t.number(-4))]
    query.append(t.eq(t.remainder(x, divisor), -t.ONE))
    answer, model = solve(query, RLIMIT)
    assert (answer, model(x), model(f(seven)), model(unused)) == (Answer.SAT, 7, 7, 0)
    query.append(t.eq(f(seven), seven + 1))
    assert solve(query, RLIMIT)[0] is Answer.UNSAT
    assert ask_cvc5(script(query)) == "unsat"


def pigeons():
    holes = [t.variable(f"hole{n}", 1, 14) for n in range(15)]
    return [t.not_(t.eq(a, b)) for a, b in combinations(holes, 2)]


def test_limits_give_no_answer():
    assert solve(pigeons(), rlimit=10_000)[0] is Answer.UNKNOWN
    with pytest.raises(OutOfTime):
        solve(pigeons(), rlimit=2**31, deadline=clock() + 0.1)


def test_ctrl_c_is_not_taken_for_unknown(request):
    # A process that a shell starts in the background ignores Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    solve(pigeons(), rlimit=1)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        solve(pigeons(), rlimit=2**31)


def test_a_second_solver_that_disagrees_is_a_fault():
    x = t.variable("x")
    with pytest.raises(InternalFault):
        certify("proof", [("not really unsat", script([t.le(x, t.ZERO)]))], Options(recheck=True))
