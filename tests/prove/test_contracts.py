"""A theorem that uses another: each call is known by it, and nothing false gets through."""

from dataclasses import replace

import pytest

from any_size.proving import prove
from schedproof.guessing.prove import theorems
from schedproof.inputs import BadInput
from schedproof.kernel.findings import Options
from schedproof.kernel.induction import functions
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.theorems import proof
from schedproof.kernel.theorems.proof import claim_of
from schedproof.project.runner.theorem_check import _batches

ROUNDS = """
def rounds(work: int, rate: int = 1, *, start: int = 0) -> int:
    left, count = work, start
    while left > 0:
        left -= rate
        count += 1
    return count

def real_work(work, rate):
    return work >= 0 and rate >= 1

def rounds_up(work, rate, result):
    return (result - 1) * rate < work <= result * rate{also}

def accounted_for(work, rate, left, count):
    return left == work - count * rate and left > -rate

loop = Loop(rounds, invariants=[accounted_for], ranking=lambda left: left)
ceiling = theorem("ceiling", about=rounds, given=[real_work], then=[rounds_up], loops=[loop])

def caller(a: int, b: int, xs: list[int]) -> int:
    {body}

def sane(a, b, xs):
    return a >= 0 and b >= 0 and all(x >= 0 for x in xs)

theorem("caller", about=caller, given=[sane], then=[lambda a, b, xs, result: {then}], uses={uses})
"""


@pytest.fixture
def calling(stated):
    def state(body, then, uses="[ceiling]", also=""):
        return stated(ROUNDS.format(body=body, then=then, uses=uses, also=also))

    return state


def finding_of(theorem):
    return theorems.check(theorem, Options()).finding


@pytest.mark.parametrize(
    ("body", "true", "false"),
    [
        (
            "return rounds(a, 4) + rounds(rate=4, work=b)",
            "4 * result >= a + b",
            "4 * result < a + b + 6",
        ),
        ("return rounds(a)", "result == a", "result > 0"),
        ("return rounds(a - 5, 2) if a > 5 else -1", "(result > 0) == (a > 5)", "a > 5"),
        (
            "n = 0\n    for x in xs:\n        n += rounds(x, 3)\n    return n",
            "result >= 0",
            "result <= 9 * len(xs)",
        ),
        (
            "try:\n        return rounds(a, 2) // (b - 1)\n"
            "    except ArithmeticError:\n        return -1",
            "b != 1 or result == -1",
            "b != 1",
        ),
    ],
)
def test_each_call_is_known_by_the_theorem_and_by_no_more(calling, body, true, false):
    assert finding_of(calling(body, true)).verdict == "proved"
    assert "the conclusion" in prove(claim_of(calling(body, false))).failed.title


def test_without_the_theorem_there_is_no_proof(calling):
    assert not prove(claim_of(calling("return rounds(a, 4)", "4 * result >= a", "[]"))).proved


def test_the_premises_are_shown_at_the_call(calling):
    failed = prove(claim_of(calling("return rounds(a, 1000 - b)", "True"))).failed
    assert failed.title == "the premise real_work holds where rounds is called"
    assert failed.values["rate"] < 1


def test_a_theorem_that_is_used_is_proved_and_never_assumed(calling):
    theorem = calling("return rounds(a, 4)", "result < 10**6", also=" and result < 10**6")
    assert prove(claim_of(theorem)).proved
    finding = finding_of(theorem)
    assert finding.verdict == "unknown" and "in the proof of ceiling" in finding.reason


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return rounds(a, start=5)", "only for the defaults"),
        ("return rounds(a > b)", "bool stands where int is declared"),
        ("return a", "`rounds` is used, but that is never called"),
    ],
)
def test_a_call_that_the_theorem_does_not_cover_is_refused(calling, body, message):
    with pytest.raises(Unsupported, match=message):
        prove(claim_of(calling(body, "True")))


SHARED = """
def same(xs: list[int]) -> list[int]:
    return xs

kept = theorem("same", about=same, then=[lambda xs, result: len(result) == len(xs)])

def changes(n: int) -> int:
    own = [n]
    alias = same(own)
    {}.append(n)
    return len(own) + len(alias)

theorem("changes", about=changes, then=[lambda result: result == 3], uses=[kept])
"""


@pytest.mark.parametrize("name", ["own", "alias"])
def test_a_list_that_a_result_shares_is_never_taken_for_a_copy(stated, name):
    with pytest.raises(Unsupported):
        prove(claim_of(stated(SHARED.format(name))))


def test_only_theorems_can_be_used(calling):
    with pytest.raises(BadInput, match="`uses` must be a list of what calls of `theorem` return"):
        calling("return a", "True", uses="['ceiling']")


def test_a_proof_that_is_shared_is_found_once_and_cross_checked_for_each(calling, monkeypatch):
    caller, shown, claims, checked = calling("return rounds(a, 4)", "4 * result >= a"), [], [], []
    monkeypatch.setattr(proof, "prove", lambda *args: claims.append(1) or functions.prove(*args))
    monkeypatch.setattr(theorems, "vouched", lambda found, code, _: checked.append(code) or found)
    for theorem in caller.with_those_used():
        assert theorems.check(theorem, Options(), shown).finding.verdict == "proved"
    assert len(claims) == 2 and set(shown[0].programs) <= set(checked[1]) and shown[0].programs


def test_theorems_share_a_task_only_if_they_share_a_proof(calling):
    caller = calling("return rounds(a, 4)", "True")
    (used,), one, other = caller.uses, *(replace(caller, name=n, uses=()) for n in "ab")
    assert _batches([used, one, caller, other]) == (("ceiling", "a", "caller"), ("b",))
    assert _batches([]) == ()
