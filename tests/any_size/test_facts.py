"""What the prover takes for granted is true of CPython."""

import math
from collections import Counter
from random import Random

import pytest

import programs
from any_size.meaning import INDEXES, Meaning
from schedproof.kernel.induction.conditions.summaries import evaluate
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.types import INT, Seq
from schedproof.kernel.logic import facts, lists, values
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import call, function
from schedproof.kernel.logic.solving.instantiation import Effort, Instantiation
from schedproof.kernel.python import lower

EVERYTHING = Effort(generations=1, order=True)


def facts_about(terms):
    instances = Instantiation(EVERYTHING, math.inf)
    instances.mention(terms, 0)
    instances.regroup()
    return instances.formulas


def check_program(function, source, seed, seen):
    """Is the summary CPython's result, and is each fact about it true?"""
    symbols = values.Symbols()
    params = [symbols.unknown(type_, symbols.name("input")) for type_ in programs.PARAMS]
    try:
        program = lower(function, programs.PARAMS)
        result, is_defined = evaluate(program, params, symbols, math.inf)
    except Unsupported:
        return
    stated = facts_about([is_defined, *values.scalars(result)])[:150]
    seen.update({term.op for term in t.subterms(stated)})
    random = Random(seed)
    for attempt in range(4):
        args, meaning = programs.inputs(random), Meaning(attempt)
        for given in zip(programs.PARAMS, params, args, strict=True):
            meaning.give(*given)
        expected = programs.outcome(function, args)
        if meaning.of(is_defined):
            assert meaning.python(program.result.type, result) == expected, (source, args)
            seen["returned"] += 1
        else:
            seen["raised" if isinstance(expected, type) else "gave up"] += 1
        assert all(map(meaning.of, stated)), (source, args)


@pytest.mark.parametrize(
    "seeds", [range(50), pytest.param(range(50, 1500), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_generated_programs_mean_what_they_do_on_cpython(seeds):
    seen = Counter()
    for seed in seeds:
        generated = programs.generate(seed, statements=2)
        check_program(generated.function, generated.source, seed, seen)
    assert seen["returned"] > len(seeds) and seen["raised"] > 20 * seen["gave up"]
    assert {"sum", "exists", "witness", "nth", "rank", "quotient", "first"} <= set(seen)


@pytest.mark.parametrize(
    "body",
    [
        "return sorted(stock, key=lambda it: it.rank, reverse=flag)",
        "return sorted(range(len(given)), key=lambda i: -given[i])[a:]",
        "return [x * a for x in given if x % 2][:b] + list(given[a:b])",
        "return sorted({x // 2 for x in given if x != a})",
        "return sum(x * a + b for x in given if x in given[1:])",
        "return given.index(a), next((x for x in given if 6 // x < b), None)",
        "return [x for x in (given if flag else given[::-1] + (a,)) if x > b]",
        "return sum([b + 1 if i < a else b for i in range(-1, len(given))])",
        "return sorted(x for x in given if x != a)[:2], given[:1]",
        "xs = list(given); xs[a] += b; return sum(xs), xs",
        "return [(a - x) % (b or 3) for x in given][:2], (a + b if flag else a) // (a or 2)",
        "return [x + k for k in (a, b) for i, x in enumerate(given) if i == k and x > 0]",
        "return a * b, a * len(given), a * (b if flag else 2) * sum(given)",
        "return sorted(given, key=lambda x: -x % 3)[0], sum(x for x in reversed(given) if x > a)",
        "return sorted([x for x in sorted(given, key=abs)[1:] if x != a], key=lambda x: x % 2)",
        "low = [x for x in given if x < a]; high = [x for x in given if x >= a]; "
        "both = low + high if flag else high + low[1:]; return both, sum(both)",
        "return [any(i == k + a and x > b for i, x in enumerate(given)) for k in given]",
    ],
)
def test_each_way_to_make_a_list(body):
    source = f"def made(a, b, flag, given, stock, maybe, color):\n    {body}\n"
    made, seen = programs.compiled(source, body)["made"], Counter()
    for seed in range(3):
        check_program(made, source, seed, seen)
    assert seen["returned"] > 0 and not seen["gave up"]


@pytest.mark.parametrize("choice", ["i == b", "flag"])
def test_a_common_factor_comes_out_of_a_choice(choice):
    terms = f"a * (x + 1 if {choice} else x - b) for i, x in enumerate(given) if x != 2"
    source = f"def made(a, b, flag, given, stock, maybe, color):\n    return sum({terms})\n"
    made, symbols = programs.compiled(source, choice)["made"], values.Symbols()
    params = [symbols.unknown(type_, symbols.name("input")) for type_ in programs.PARAMS]
    total, _ = evaluate(lower(made, programs.PARAMS), params, symbols, math.inf)
    stated = [facts.factoring(each) for each in t.subterms([total]) if each.op == "sum"]
    assert t.and_(*stated) != t.TRUE
    assert all(Meaning(seed).of(fact) for seed in range(100) for fact in stated)


def numbers(name):
    return values.Symbols().unknown(Seq(list, INT), name)


def test_a_sum_over_drawn_items_is_a_sum_over_their_sources():
    base, picks = numbers("base"), numbers("picks")
    source = function(lambda at: lists.item(picks, at))
    drawn = lists.mapped(picks, lambda pick, _: lists.item(base, pick))
    total = lists.total(drawn, lambda item, at: t.ite(t.lt(item, t.number(3)), item, t.ZERO))
    regrouped = facts.regrouping(total, source)
    [other] = [each for each in t.subterms([regrouped]) if each.op == "sum" and each != total]
    stated = [regrouped, *facts_about([call(other.args[0], t.number(n)) for n in range(4)])]
    assert {"tally", "repeated"} <= {term.op for term in t.subterms(stated)}
    assert all(Meaning(seed).of(fact) for seed in range(60) for fact in stated)


def test_a_sum_that_depends_on_positions_is_not_regrouped():
    picks = numbers("picks")
    total = lists.total(picks, lambda pick, at: pick * at)
    assert facts.regrouping(total, function(lambda at: lists.item(picks, at))) is None


@pytest.mark.parametrize("exempt", [False, True])
def test_what_holds_term_by_term_holds_for_the_sums(exempt):
    sums = [lists.total(numbers(name), lambda item, _: item) for name in "xyz"]
    combination = list(zip([t.symbol("c"), t.ONE, -t.ONE], sums, strict=True))
    points = [t.symbol(name) for name in "pqr"]
    exception, bound = facts.monotonicity(combination, points, exempt=exempt)
    seen = Counter()
    for seed in range(600):
        meaning = Meaning(seed)
        seen[any(map(meaning.of(exception), INDEXES)), meaning.of(bound)] += 1
    assert seen[False, False] == 0 and min(seen[False, True], seen[True, False]) > 20
