"""Every generated module is refused, or each back end and the prover agree with CPython."""

import pytest

from programs.comparison import BACK_ENDS, QUICK_SEEDS, compare
from programs.modules import SUBJECTS


def check(seeds, proofs):
    seen = compare(seeds, proofs=proofs)
    # Refusing everything, or giving up on every run, would satisfy the rule too.
    assert seen["accepted"] >= 0.4 * len(seeds)
    for subject in SUBJECTS:
        assert seen[subject] >= 0.1 * len(seeds) * SUBJECTS.count(subject) / len(SUBJECTS), subject
    for back_end in BACK_ENDS:
        assert seen[back_end] >= 5 * seen["accepted"], back_end
    if proofs:
        assert seen["not proved"] >= 0.6 * seen["accepted"]
        assert seen["rechecked"] >= 0.25 * seen["accepted"]


def test_back_ends_and_prover():
    check(QUICK_SEEDS[:200], proofs=True)


@pytest.mark.slow
def test_back_ends():
    check(QUICK_SEEDS[200:], proofs=False)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 20_000, 500))
def test_many_modules(first):
    check(range(first, first + 500), proofs=True)


@pytest.mark.slow
def test_collections():
    seen = compare(range(-80, 0), ("interpreter", "native"), proofs=False)
    assert seen["accepted"] >= 48 and seen["native"] >= 8 * seen["accepted"]


@pytest.mark.slow
@pytest.mark.parametrize("first", range(-2000, 0, 250))
def test_many_collections(first):
    seen = compare(range(first, first + 250), ("interpreter", "native", "summary"), proofs=False)
    assert seen["accepted"] >= 150 and seen["native"] >= 8 * seen["accepted"]


@pytest.mark.slow
def test_collections_in_a_bounded_proof():
    assert compare(range(-20, 0), ("bounded",), proofs=False)["bounded"] >= 60
