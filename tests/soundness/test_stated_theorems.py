"""A theorem is proved as its script states it."""

import pytest

from schedproof.guessing.prove.theorems import check
from schedproof.inputs import BadInput
from schedproof.kernel.findings import Options
from schedproof.project.runner.scripts import theorems_in

START = """
from functools import wraps
from typing import Literal

import _limits
from schedproof.proofs import theorem

TABLE, SIZES = {"gpus": 8, "other": 0}, [8]

class Pool:
    gpus = 8

POOL = Pool()
POOL.size = 8

def logged(function):
    @wraps(function)
    def wrapper(*args, **named):
        return function(*args, **named)
    return wrapper
"""


def finding(folder, text):
    (folder / "_limits.py").write_text("GPUS = 8\ndef gpus(): return GPUS\n")
    (folder / "script.py").write_text(START + text)
    with theorems_in(folder / "script.py", {}) as stated:
        return check(stated["t"], Options()).finding


def stated_and_then(limit, change):
    return f"""
def grant(need: int) -> int:
    return min(need, {limit})
theorem("t", about=grant, then=[lambda result: result <= 4])
{change}
"""


@pytest.mark.parametrize(
    ("limit", "change"),
    [
        ('TABLE["gpus"]', 'TABLE["gpus"] = 4'),
        ('TABLE.get("late", 8)', 'TABLE["late"] = 4'),
        ("SIZES[-1]", "SIZES.append(4)"),
        ("Pool.gpus", "Pool.gpus = 4"),
        ("POOL.size", "POOL.size = 4"),
        ("_limits.GPUS", "_limits.GPUS = 4"),
        ("_limits.gpus()", "_limits.GPUS = 4"),
    ],
)
def test_data_may_not_change_after_a_theorem_that_reads_it(tmp_path, limit, change):
    with pytest.raises(BadInput, match="changed afterwards"):
        finding(tmp_path, stated_and_then(limit, change))


def test_a_part_that_the_theorem_does_not_read_may_change(tmp_path):
    text = stated_and_then('TABLE["gpus"] // 2', 'TABLE["other"] = 1')
    assert finding(tmp_path, text).verdict == "proved"


@pytest.mark.parametrize(("gpus", "verdict"), [(4, "proved"), (5, "violated")])
def test_an_entry_that_the_theorem_needs_may_be_filled_in_later(tmp_path, gpus, verdict):
    text = stated_and_then('TABLE["late"]', f'TABLE["late"] = {gpus}')
    assert finding(tmp_path, text).verdict == verdict


def test_a_wrapped_predicate_gets_its_values_by_its_own_names(tmp_path):
    text = """
def at_least(a, b):
    return a >= b
@wraps(at_least)
def swapped(b, a):
    return at_least(b, a)
def gap(a: int, b: int) -> int:
    return a - b
theorem("t", about=gap, given=[swapped], then=[lambda result: result > -987654321])
"""
    assert finding(tmp_path, text).verdict == "violated"


@pytest.mark.parametrize(("call", "is_used"), [("more(x)", True), ("more(x=x)", False)])
def test_a_theorem_about_a_decorated_function_can_be_used(tmp_path, call, is_used):
    text = f"""
@logged
def more(x: int) -> int:
    return x + 1
def caller(x: int, unread: list[int]) -> int:
    return {call}
grows = [lambda x, result: result > x]
theorem("t", about=caller, then=grows, uses=[theorem("more", about=more, then=grows)])
"""
    found = finding(tmp_path, text)
    assert found.verdict == "proved" if is_used else "by position" in found.reason


def test_a_float_in_a_hint_is_refused(tmp_path):
    text = 'def f(x: Literal[1.5]): pass\ntheorem("t", about=f)'
    assert "cannot take a float" in finding(tmp_path, text).reason
