"""What generated modules have found, kept so that it does not depend on a seed."""

from random import Random

import pytest

from programs import compiled
from programs.comparison import compare_module
from programs.generator import HINTS, Generated

DEFINITIONS = """
class Endless(Span):
    __iter__ = lambda self: True
ODD = Endless(1)
"""


@pytest.mark.parametrize(
    ("body", "is_accepted"),
    [
        ("return sorted(given, reverse=a * 2 ** 31)", True),
        ("return sorted([], reverse=None)", False),
        ("return {a} & {True}", False),
        ("return {(a, b)} & {Span(a, b)}", False),
        ("return {a, 1} & {b, 2}", True),
        ("return ODD.low", True),
        ("for _ in given: flag = {*given, a} == {a}\n    return flag", True),
    ],
)
def test_it_is_refused_or_agrees_with_cpython(body, is_accepted):
    source = f"{DEFINITIONS}\ndef generated({', '.join(HINTS)}):\n    {body}\n"
    seen = compare_module(Generated(compiled(source, body)["generated"], source), Random(0))
    assert seen["accepted"] == is_accepted
