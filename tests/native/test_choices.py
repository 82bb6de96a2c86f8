"""The outcomes of code on unchosen ints partition the ways to fill them in, and each is exact."""

from itertools import product
from random import Random
from typing import NamedTuple

import pytest

from schedproof.kernel.native import choices
from schedproof.kernel.search.late_choice import LateChoices, Parameter

VALUES = [(-2, 0, 1, 4), (1, 2, 3)]
NAMES = [(choices.FRESH_SLOT << choices.PARAMETER_BITS) + number for number in range(2)]


class Term(NamedTuple):
    parameter: int | None
    constant: int

    def word(self, table):
        if self.parameter is None:
            return self.constant
        return choices.plus(table, choices.unchosen(NAMES[self.parameter], 0), self.constant)

    def value(self, filling):
        return self.constant + (0 if self.parameter is None else filling[self.parameter])


def new_table():
    return LateChoices((), tuple(Parameter(tuple, 0, each) for each in VALUES)).new_table().view


def left_of(table, name):
    cell = choices.range_of(name)
    return table[table[cell + choices.LOW] : table[cell + choices.HIGH] + 1].tolist()


@pytest.mark.parametrize("seed", range(4))
def test_outcomes_partition_the_fillings(seed):
    random, table = Random(seed), new_table()
    for _ in range(100):
        terms = [Term(random.choice([0, 1, None]), random.randint(-3, 3)) for _ in range(6)]
        pairs, read = list(zip(terms[:3], terms[3:], strict=True)), random.choice([0, 1, None])
        covered, is_more = [], True
        while is_more:
            answers = [choices.less(table, a.word(table), b.word(table)) for a, b in pairs]
            value = None if read is None else choices.value_of(table, Term(read, 1).word(table))
            for filling in product(*(left_of(table, name) for name in NAMES)):
                assert answers == [a.value(filling) < b.value(filling) for a, b in pairs]
                assert read is None or value == filling[read] + 1
                covered.append(filling)
            is_more = choices.next_outcome(table)
        assert sorted(covered) == list(product(*VALUES))


def test_a_comparison_splits_no_further_than_it_must():
    table, need = new_table(), choices.unchosen(NAMES[0], 0)
    assert choices.less(table, need, 5) and not table[choices.DEPTH]
    assert choices.less(table, need, 1) and left_of(table, NAMES[0]) == [-2, 0]


def test_a_large_offset_makes_the_choice():
    table, step = new_table(), choices.MAX_OFFSET - 1
    once = choices.plus(table, choices.unchosen(NAMES[1], 0), step)
    assert choices.plus(table, once, step) == 1 + 2 * step


def test_any_look_at_a_forgotten_int_is_noted():
    word = choices.unchosen(choices.FORGOTTEN + 3, 0)
    for left, right in [(word, 1), (1, word), (word, word), (choices.unchosen(NAMES[0], 0), word)]:
        table = new_table()
        choices.plus(table, word, 1)
        assert not table[choices.MISSED]
        choices.less(table, left, right)
        assert table[choices.MISSED] == 1 << 3
