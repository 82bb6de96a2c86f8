"""The facts about a sort are true only of keys that have an order."""

import heapq
from dataclasses import dataclass

import pytest

from schedproof.kernel.ir.interpreter import GaveUp, Interpreter
from schedproof.kernel.ir.types import INT
from schedproof.kernel.python import lower


@dataclass(frozen=True, order=True)
class Ranked:
    priority: int


@dataclass(frozen=True)
class Task(Ranked):
    need: int


def before_a_number(a, b):
    return sorted([(Task(0, a), 2), (Task(0, b), 1)])[0][1]


def in_an_inner_tuple(a, b):
    return sorted([(0, (Task(0, a), 2)), (0, (Task(0, b), 1))])[0][1][1]


def in_a_list(a, b):
    return sorted([a, b], key=lambda need: [Task(0, need), Task(need, 0)])[0]


def smallest(a, b):
    return heapq.nsmallest(2, [Task(0, a), Task(0, b), Task(1, 0)])[0].need


def largest(a, b):
    return heapq.nlargest(2, (x for x in (a, b)), key=lambda need: Task(0, need))[0]


def only_the_smallest(a, b):
    return heapq.nsmallest(1, [Task(0, a), Task(0, b)])[0].need


def alone(a, b):
    return sorted([Task(0, a), Task(0, b)])[0].need


def after_a_number(a, b):
    return sorted([(1, Task(0, a)), (1, Task(0, b))])[0][1].need


@pytest.mark.parametrize(
    "function", [before_a_number, in_an_inner_tuple, in_a_list, smallest, largest]
)
def test_a_sort_gives_up_where_records_differ_and_tie(function):
    run = Interpreter(lower(function, [INT, INT]))
    assert run([5, 5]) == function(5, 5)
    with pytest.raises(GaveUp):
        run([5, 4])


@pytest.mark.parametrize("function", [alone, after_a_number, only_the_smallest])
def test_such_records_have_an_order_if_nothing_follows_them(function):
    assert Interpreter(lower(function, [INT, INT]))([5, 4]) == function(5, 4)
