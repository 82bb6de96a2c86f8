"""A proof reads a script's data as constants, and the trials before it run the real code."""

import pytest

import schedproof

LAZY = """
from schedproof.proofs import theorem

class Config:
    ready = False

def share(x: int) -> int:
    if not Config.ready:
        Config.ready = True
        return x + (x == 4096)
    return x

theorem(name="lazy", about=share, then=[lambda result, x: result == x])
"""
SORTED_MEANWHILE = """
from schedproof.proofs import theorem

WEIGHTS = [3, 1, 2]

def double(x: int) -> int:
    return 2 * x

def lightest(x: int) -> int:
    WEIGHTS.sort()
    return WEIGHTS[0]

def first(x: int) -> int:
    return double(x) - 2 * x + WEIGHTS[0]

twice = theorem(name="twice", about=double, then=[lambda result, x: result == 2 * x])
theorem(name="sorts", about=lightest, then=[lambda result, x: result < x], expect="violated")
theorem(name="one", about=first, then=[lambda result: result == 1], uses=[twice])
theorem(name="three", about=first, then=[lambda result: result == 3], uses=[twice])
"""


@pytest.fixture
def verified(tmp_path, monkeypatch):
    def verify(text):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "proof.py").write_text(text)
        return schedproof.verify("proof.py")

    return verify


def test_a_function_that_differs_on_its_first_call_is_not_proved(verified):
    result = verified(LAZY)["lazy"]
    assert result.verdict == "unknown"
    assert "changes `Config`, which outlives the call" in result.reason


def test_a_theorem_does_not_see_what_the_one_before_it_changed(verified):
    report = verified(SORTED_MEANWHILE)
    verdicts = [report[name].verdict for name in ("twice", "sorts", "one", "three")]
    assert verdicts == ["proved", "violated", "violated", "proved"]
