"""Where CPython refuses an int for its size, a pass states that as a premise, or there is none."""

import json
import math
from dataclasses import dataclass

import pytest

import schedproof
from prove.scripts import load
from schedproof.guessing import prove
from schedproof.guessing.prove import theorems
from schedproof.kernel import search
from schedproof.kernel.findings import Options
from schedproof.kernel.huge_ints import FEW_REPEATS, SHORT_INTS, SMALL_COUNTERS
from schedproof.kernel.replay.judge import judge
from schedspec import Machine, NeverRaises
from schedspec.machine import Counter


@dataclass(frozen=True)
class Count:
    n: Counter


def prints(n):
    print(n)


def prints_in_cpython(n):
    json.dumps(0)
    print(n)


def divides(n):
    json.dumps(0)
    return n / 3


def scales(n):
    json.dumps(0)
    assert n * 1e303 < math.inf


def is_silent(n):
    assert n > 0, f"{n}"


def repeats(n):
    return [] * n


def growing(use, factor, error=Exception):
    def step(state, event):
        use(state.n)
        return Count(state.n * factor + 1)

    properties = {"calm": NeverRaises(error)}
    return Machine(initial=Count(1), events=(0,), step=step, properties=properties, scope="all")


@pytest.mark.parametrize(
    ("use", "premise"),
    [(prints, SHORT_INTS), (prints_in_cpython, SHORT_INTS), (divides, SMALL_COUNTERS)],
)
def test_an_int_that_counts_is_assumed_small_and_one_that_leaps_is_followed(use, premise):
    (found,) = search.check(growing(use, 1), ["calm"], Options())
    assert (found.verdict, found.scope) == ("holds", f"all; assuming that {premise}")
    (found,) = search.check(machine := growing(use, 10**8), ["calm"], Options())
    assert found.verdict == "violated"
    assert judge(machine, "calm", found.counterexample).failure.ran_out


@pytest.mark.parametrize("engine", [search, prove])
@pytest.mark.parametrize("error", [Exception, ValueError])
def test_a_message_matters_only_where_its_failure_is_told_apart(engine, error):
    (found,) = engine.check(growing(is_silent, 1, error), ["calm"], Options())
    assert (found.verdict, SHORT_INTS in found.scope) == ("holds", error is ValueError)


def test_the_search_does_not_overlook_a_count_of_repeats():
    (found,) = search.check(growing(repeats, 2**40), ["calm"], Options(states=1000, seconds=2))
    assert found.verdict != "holds"


def test_the_story_of_an_int_that_cannot_be_printed():
    result = schedproof.check(growing(prints, 10**17), engines=["explore"])["calm"]
    assert (result.verdict, "bits>" in result.story) == ("violated", True)


@pytest.mark.parametrize(
    ("body", "is_proved", "is_assumed"),
    [
        ("ys = [] * n; return True", True, True),
        ("ys = list(xs); ys *= -n; return True", True, True),
        ("ys = [0] * len(xs); return True", True, False),
        ("ys = [] * n; return n < 2**60", False, False),
    ],
)
def test_a_proof_assumes_no_more_of_a_count_than_it_says(tmp_path, body, is_proved, is_assumed):
    (path := tmp_path / "script.py").write_text(
        f"from schedproof.proofs import theorem\ndef f(n: int, xs: list[int]): {body}\n"
        "theorem('t', about=f, then=[lambda result: result])\n"
    )
    found = theorems.check(load(path)["t"], Options()).finding
    assert (found.verdict == "proved", FEW_REPEATS in found.scope) == (is_proved, is_assumed)


def test_a_small_counter_that_makes_a_float_overflow_is_outside_the_scope():
    with pytest.raises(AssertionError):
        scales(200_000)
    (finding,) = search.check(growing(scales, 1), ["calm"], Options())
    assert finding.scope == "all; assuming that no float that is made from a counter overflows"
