"""Counts and lists read as English."""

from schedspec.words import counted, listed, plural


def test_only_one_is_singular():
    assert [counted(n, "tick") for n in (0, 1, 1200)] == ["0 ticks", "1 tick", "1,200 ticks"]
    assert [plural(n, "is", "are") for n in (0.5, 1.0, 2)] == ["are", "is", "are"]


def test_a_list_counts_the_words_that_it_leaves_out():
    said = [listed("ABCD"[:size], most=3) for size in range(5)]
    assert said == ["", "A", "A and B", "A, B and C", "A, B and 2 more"]
    assert [listed(words, 3, last=", ") for words in ("ABC", "ABCD")] == ["A, B, C", said[-1]]
