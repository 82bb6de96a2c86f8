"""Claims with stated invariants, and what a failed one says."""

import pytest
import z3

from any_size.proving import prove
from schedproof.guessing.templates.loops import STATED_ALONE
from schedproof.kernel.induction.claims import Claim, LoopProof
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.types import INT, Seq

NUMBERS = Seq(list, INT)


def spend(budget, prices):
    bought = 0
    for price in prices:
        if bought + price <= budget:
            bought += price
    return bought


def sensible(budget, prices):
    return budget >= 0 and all(price >= 0 for price in prices)


def at_most_what_was_seen(bought, visited):
    return bought <= sum(visited)


def at_most_everything(prices, result):
    return result <= sum(prices)


def spending(*invariants, then=at_most_everything):
    params = {"budget": INT, "prices": NUMBERS}
    loops = [LoopProof(spend, invariants=invariants)]
    return prove(
        Claim(spend, params, [sensible], conclusions=[then], loops=loops), 60, STATED_ALONE
    )


def test_each_obligation_stands_alone_and_is_the_same_every_time():
    first, second = (spending(at_most_what_was_seen) for _ in range(2))
    assert first.proved and first == second and len(first.obligations) >= 2
    for obligation in first.obligations:
        solver = z3.Solver(ctx=z3.Context())
        solver.from_string(obligation.script)
        assert solver.check() == z3.unsat and "(forall" not in obligation.script


def test_an_invariant_that_a_lap_breaks_is_named_with_its_loop_and_values():
    def nothing_bought(bought):
        return bought == 0

    failed = spending(nothing_bought).failed
    assert failed.title == "the invariant nothing_bought is kept by a lap"
    assert failed.where.line == spend.__code__.co_firstlineno + 2
    assert failed.stated.line == nothing_bought.__code__.co_firstlineno
    assert failed.values["bought"] == 0 < failed.values["ahead"][0] <= failed.values["budget"]


def test_a_false_invariant_cannot_prove_itself():
    failed = spending(lambda bought: bought < bought).failed
    assert failed.title == "the invariant holds on entry"


def test_an_invariant_cannot_speak_of_items_that_are_not_there():
    failed = spending(lambda visited: visited[0] == visited[0]).failed
    assert failed.title == "the invariant holds on entry"


def test_a_weak_invariant_fails_at_the_conclusion():
    failed = spending(lambda bought: bought >= 0).failed
    assert failed.title == "the conclusion at_most_everything holds"
    assert failed.values["result"] > sum(failed.values["prices"])


def test_a_conclusion_that_raises_does_not_hold():
    outcome = spending(lambda: True, then=lambda prices: prices[0] == prices[0])
    assert outcome.failed.title == "the conclusion raises nothing"


def euclid(a, b):
    while b != 0:
        a, b = b, a % b
    return a


@pytest.mark.parametrize(("variant", "ends"), [(lambda b: b, True), (lambda a: a, False)])
def test_a_while_loop_needs_a_variant_that_falls(variant, ends):
    loop = LoopProof(euclid, invariants=[lambda b: b >= 0], variant=variant)
    outcome = prove(Claim(euclid, {"a": INT, "b": INT}, [lambda b: b >= 0], loops=[loop]))
    assert outcome.proved if ends else outcome.failed.title == "the loop ends"


def test_a_variant_must_have_a_floor():
    def count_down(n):
        while n != 0:
            n -= 1

    assert prove(Claim(count_down, {"n": INT})).failed.title == "the loop ends"
    assert prove(Claim(count_down, {"n": INT}, [lambda n: n >= 0])).proved


def test_sorting_gives_an_ordered_permutation():
    def in_order(numbers):
        return sorted(numbers)

    def holds(conclusion):
        return prove(Claim(in_order, {"numbers": NUMBERS}, conclusions=[conclusion])).proved

    assert holds(lambda numbers, result: sum(result) == sum(numbers))
    assert holds(lambda result: all(result[i] <= result[i + 1] for i in range(len(result) - 1)))
    assert not holds(lambda result: all(result[i] < result[i + 1] for i in range(len(result) - 1)))
    assert not holds(lambda numbers, result: len(numbers) < 12 or result[11] == numbers[11])


def test_counts_are_known_by_their_ranges():
    def split(total, parts):
        base, extra = divmod(total, parts)
        return [base + 1 if part < extra else base for part in range(parts)]

    def holds(conclusion):
        params = {"total": INT, "parts": INT}
        return prove(Claim(split, params, [lambda parts: parts >= 1], (), [conclusion])).proved

    assert holds(lambda total, result: sum(result) == total)
    assert holds(lambda parts, result: len([share for share in result if share % 2]) <= parts)
    assert not holds(lambda parts, result: len([share for share in result if share % 2]) < parts)


def test_two_claims_about_all_items_do_not_make_one():
    def one_sign(numbers):
        return all(n >= 0 for n in numbers) or all(n < 0 for n in numbers)

    assert not prove(Claim(lambda numbers: 0, {"numbers": NUMBERS}, conclusions=[one_sign])).proved


def test_misplaced_advice_is_refused():
    with pytest.raises(Unsupported, match=r"nothing here is called 'spent'.*bought"):
        spending(lambda spent: spent >= 0)
    with pytest.raises(Unsupported, match="'budget' has a default"):
        spending(then=lambda budget=0: budget == 0)
    with pytest.raises(Unsupported, match="no loop 1"):
        prove(Claim(spend, {"budget": INT, "prices": NUMBERS}, loops=[LoopProof(spend, 1)]))
    with pytest.raises(Unsupported, match="would need an invariant"):
        spending(lambda bought, prices: bought <= spend(9, prices))
