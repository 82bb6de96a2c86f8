from fractions import Fraction
from itertools import product
from math import floor

import pytest

from schedspec.allocation import (
    ROOT,
    all_to_heaviest,
    allocate,
    allocate_tree,
    by_weight,
    largest_remainder,
)

RULES = allocate, by_weight, all_to_heaviest, largest_remainder
CASES = [
    (gpus, weights)
    for tenants in range(1, 5)
    for weights in product(range(4), repeat=tenants)
    for gpus in range(9)
    if any(weights)
]


def quotas(gpus, weights):
    return [Fraction(gpus * weight, sum(weights)) for weight in weights]


def worst_error(rule):
    return max(
        abs(share - quota)
        for case in CASES
        for share, quota in zip(rule(*case), quotas(*case), strict=True)
    )


@pytest.mark.parametrize(
    ("rule", "precedence"),
    [
        (by_weight, lambda quota, weight: weight),
        (allocate, lambda quota, weight: (quota % 1 != 0, weight)),
        (largest_remainder, lambda quota, weight: quota % 1),
    ],
)
def test_the_leftovers_go_one_each_in_the_order_of_the_rule(rule, precedence):
    for gpus, weights in CASES:
        exact = quotas(gpus, weights)
        ranks = list(map(precedence, exact, weights))
        order = sorted(range(len(weights)), key=ranks.__getitem__, reverse=True)
        lucky = order[: gpus - sum(map(floor, exact))]
        assert rule(gpus, weights) == [floor(q) + (i in lucky) for i, q in enumerate(exact)]


def test_all_leftovers_to_the_heaviest():
    for gpus, weights in CASES:
        expected = [floor(quota) for quota in quotas(gpus, weights)]
        expected[weights.index(max(weights))] += gpus - sum(expected)
        assert all_to_heaviest(gpus, weights) == expected


def test_how_far_each_rule_strays_from_the_quota():
    assert worst_error(allocate) < 1 and worst_error(largest_remainder) < 1
    assert worst_error(by_weight) == 1
    assert worst_error(all_to_heaviest) > 1


@pytest.mark.parametrize("rule", RULES)
def test_the_edges(rule):
    assert (rule(5, []), rule(5, [0, 0]), rule(0, [1, 2])) == ([], [0, 0], [0, 0])
    for gpus, weights in [(-1, [1]), (1, [2, -1])]:
        with pytest.raises(ValueError, match="negative"):
            rule(gpus, weights)


def test_a_tree_is_divided_level_by_level():
    parents = [ROOT, ROOT, 0, 0]
    assert allocate_tree(2, parents, [2, 1, 1, 2], [0] * 4) == [2, 0, 0, 2]
    assert allocate_tree(9, parents, [2, 1, 1, 2], [0] * 4) == [6, 3, 2, 4]
    assert allocate_tree(9, parents, [0, 1, 0, 0], [0] * 4) == [0, 9, 0, 0]


def test_guarantees_come_first_at_each_level_as_far_as_the_pool_goes():
    parents = [ROOT, ROOT, 0, 0]
    assert allocate_tree(8, parents, [1, 1, 1, 1], [4, 0, 0, 2]) == [6, 2, 2, 4]
    assert allocate_tree(6, parents, [1, 1, 1, 1], [0, 0, 2, 2]) == [3, 3, 2, 1]


def test_a_flat_tree_is_the_reference_rule():
    for gpus, weights in CASES[::7]:
        flat, nothing = [ROOT] * len(weights), [0] * len(weights)
        assert allocate_tree(gpus, flat, weights, nothing) == allocate(gpus, weights)
