"""What a script may say in a step, and what it is told when one is not proved."""

from dataclasses import replace

import pytest

from any_size.proving import prove
from schedproof.guessing.prove import theorems
from schedproof.guessing.templates.loops import STATED_ALONE
from schedproof.kernel.findings import Options
from schedproof.kernel.theorems.proof import claim_of
from schedproof.kernel.theorems.statement import names_of


def finding_of(theorem):
    return theorems.check(theorem, Options()).finding


SUMS = """
def nothing(w: list[int], s: list[int], t: int) -> int:
    return 0

def given(w, s, t):
    return len(s) == len(w) and 0 <= t < len(w) and all(x >= 1 for x in w) and all({})

def claimed(w, s, t):
    return {}

witness = dict(w=[1], s=[0], t=0)
theorem("sums", about=nothing, given=[given], then=[claimed], witness=witness)
"""
BALANCED = "s[j] * w[t] <= (s[t] + 1) * w[j] for j in range(len(w))"
GAPS = "sum((s[t] + 1) * w[j] - s[j] * w[t] for j in range(len(w)))"
BELOW = "0 <= s[j] <= w[j] for j in range(len(w))"


@pytest.mark.parametrize(
    ("premise", "true", "false"),
    [
        (BALANCED, f"{GAPS} >= 0", f"{GAPS} <= 0"),
        (BALANCED, f"{GAPS} >= w[t]", f"{GAPS} > w[t]"),
        (BALANCED, "(s[t] + 1) * sum(w) >= sum(s) * w[t]", "s[t] * sum(w) >= sum(s) * w[t]"),
        (BALANCED, "(s[t] + 1) * sum(w) > sum(s) * w[t]", "(s[t] + 1) * sum(w) > sum(s) * w[0]"),
        (BELOW, "sum(s) <= sum(w)", "sum(s) < sum(w)"),
        (BELOW, "t * sum(s) <= t * sum(w)", "(t - 1) * sum(s) <= (t - 1) * sum(w)"),
        (BELOW, "sum(a * b for a, b in zip(s, w)) >= 0", "sum(a * b for a, b in zip(s, w)) > 0"),
        (BELOW, "sum((a - t) * (a - t) for a in s) >= 0", "sum((a - t) * a for a in s) >= 0"),
    ],
)
def test_signs_and_factors_of_sums_of_products(stated, premise, true, false):
    assert finding_of(stated(SUMS.format(premise, true))).verdict == "proved"
    claim = claim_of(stated(SUMS.format(premise, false)))
    failed = prove(claim).failed
    [given], [claimed] = claim.premises, claim.conclusions
    values = [failed.values[name] for name in "wst"]
    assert given(*values) and not claimed(*values)


DHONDT = """
def dhondt(gpus: int, w: list[int]) -> list[int]:
    seats = [0] * len(w)
    for _ in range(gpus):
        best = 0
        for i in range(len(w)):
            if w[i] * (seats[best] + 1) > w[best] * (seats[i] + 1):
                best = i
        seats[best] += 1
    return seats

def share(gpus: int, w: list[int], t: int) -> int:
    return dhondt(gpus, w)[t]

def share_with_ghosts(gpus: int, w: list[int], t: int) -> int:
    seats = dhondt(gpus, w)
    given = weight = 0
    for j in range(len(w)):
        given += seats[j]
        weight += w[j]
    return seats[t]

def sane(gpus, w, t):
    return gpus >= 0 and 0 <= t < len(w) and all(x >= 1 for x in w)

def quota(gpus, w, t, result):
    return (result + 1) * sum(w) > gpus * w[t]

def counted(w, seats, lap):
    return len(seats) == len(w) and sum(seats) == lap and all(s >= 0 for s in seats)

def balanced(w, seats, t):
    return all(seats[j] * w[t] <= (seats[t] + 1) * w[j] for j in range(len(w)))

def summed(w, seats, t):
    return sum((seats[t] + 1) * w[j] - seats[j] * w[t] for j in range(len(w))) >= w[t]

def quota_so_far(w, seats, t, lap):
    return (seats[t] + 1) * sum(w) > lap * w[t]

def best_so_far(w, seats, best, lap):
    beaten = (w[i] * (seats[best] + 1) <= w[best] * (seats[i] + 1) for i in range(lap))
    return 0 <= best < len(w) and all(beaten)

def partial_sums(w, seats, given, weight, lap):
    return given == sum(seats[:lap]) and weight == sum(w[:lap])

def partial_quota(w, seats, t, given, weight, lap):
    return given * w[t] + (w[t] if lap > t else 0) <= (seats[t] + 1) * weight

inner = Loop(dhondt, 2, invariants=[best_so_far])
theorem("lower-quota", given=[sane], then=[quota], about={}, loops=[inner, {}])
"""


@pytest.mark.parametrize(
    ("about", "loops"),
    [
        (
            "share",
            "Loop(dhondt, invariants=[counted, balanced, quota_so_far], lemmas=[balanced, summed])",
        ),
        (
            "share_with_ghosts",
            "Loop(dhondt, invariants=[counted, balanced]), "
            "Loop(share_with_ghosts, invariants=[partial_sums, partial_quota])",
        ),
    ],
    ids=["by factoring", "by variables that only the proof reads"],
)
def test_d_hondt_meets_the_lower_quota(stated, about, loops):
    finding = finding_of(stated(DHONDT.format(about, loops)))
    assert finding.verdict == "proved", finding.reason


def test_the_values_of_a_failed_step_meet_the_premises_and_the_invariants(stated):
    loops = "Loop(dhondt, invariants=[counted, quota_so_far])"
    theorem = stated(DHONDT.format("share", loops))
    failed = prove(claim_of(theorem), guesses=STATED_ALONE).failed
    assert failed.title == "the invariant quota_so_far is kept by a lap"
    for assumed in (*theorem.given, *theorem.loops[1].invariants):
        assert assumed(*(failed.values[name] for name in names_of(assumed)))


SORTED = """
def ordered(xs: list[int]) -> list[int]:
    return sorted(x for x in xs if x % 3)

def given(xs):
    return len(xs) == 3 and sum(xs) == 7 and xs.index(3) == 1

theorem("sorted", about=ordered, given=[given], then=[lambda xs, result: result[0] == xs[0]])
"""


def test_the_values_of_a_failed_step_follow_filters_and_sorts(stated):
    theorem = stated(SORTED)
    values = prove(claim_of(theorem)).failed.values
    assert theorem.given[0](values["xs"])
    assert values["result"] == theorem.about(values["xs"])
    assert values["result"][:1] != values["xs"][:1]


def test_no_values_are_shown_for_a_step_that_is_true(stated):
    true = "sum(s) * sum(s) >= sum(x * x for x in s)"
    finding = finding_of(stated(SUMS.format(BELOW, true)))
    assert finding.verdict == "unknown" and "rule out" not in finding.reason
    assert finding.reason.endswith("so a lemma is probably missing.")


PREFIX = """
def prefix(xs: list[int]) -> int:
    n = 0
    for x in xs:
        if x < 0:
            break
        n += 1
    return n

def all_good(xs, result):
    return all(x >= 0 for x in xs[:result])

theorem("prefix", about=prefix, then=[all_good], loops=[Loop(prefix, invariants=[{}])])
"""


@pytest.mark.parametrize(
    ("invariant", "start"),
    [
        ("lambda n, lap: n == lap", "Not shown that the conclusion all_good holds"),
        ("lambda visited: len(visited) < 2", "A step of the proof is false on a real run"),
    ],
)
def test_an_invariant_is_not_asked_after_a_break(stated, invariant, start):
    assert finding_of(stated(PREFIX.format(invariant))).reason.startswith(start)


SPENDING = """
def spend(budget: int, prices: list[int], points: int) -> tuple[int, int, int]:
    left, bought, earned = budget, 0, 0
    for price in prices:
        if price <= left:
            left, bought, earned = left - price, bought + 1, earned + points
    return left, bought, earned

def fair(prices, points, result):
    left, bought, earned = result
    return left >= 0 and bought <= len(prices) and earned == bought * points

def counted(points, bought, earned):
    return earned == bought * points

loops = [Loop(spend, invariants=[counted])]
theorem("spend", about=spend, given=[lambda budget: budget >= 0], then=[fair], loops=loops)
"""


def test_stated_and_inferred_invariants_prove_what_neither_does_alone(stated):
    theorem = stated(SPENDING)
    assert finding_of(theorem).verdict == "proved"
    assert not prove(claim_of(theorem), guesses=STATED_ALONE).proved
    assert not prove(claim_of(replace(theorem, loops=()))).proved
