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
import bisect, collections.abc, dataclasses, enum, itertools, math
Level = enum.IntEnum("Level", "LOW")
class Quotas(collections.abc.Mapping):
    __getitem__, __iter__, __len__ = lambda self, key: 5, lambda self: iter([1]), lambda self: 1
class HasKeys:
    def __init__(self):
        self.keys = lambda: [1]
    def __getitem__(self, key):
        return 5
    def __iter__(self):
        return iter([(7, 8)])
class Four:
    def __index__(self):
        return 4
class Demand:
    def __init__(self, gpus):
        self.gpus = gpus
    def __iter__(self):
        return iter([self.gpus])
    def __radd__(self, other):
        return other[:1] if self.gpus > 1 else NotImplemented
@dataclasses.dataclass(frozen=True)
class Shares:
    parts: tuple
    def __iter__(self):
        return (6 // part for part in self.parts)
class Oldest(Shares):
    def __reversed__(self):
        return iter(self.parts[:1])
class Draining:
    def __init__(self, items):
        self.items = items
    def __iter__(self):
        while self.items:
            yield self.items.pop()
class AllButOne:
    def __init__(self, items):
        self.items = items
    def __iter__(self):
        return (item for item in (1, 2, 3) if len(self.items) > 1)
def has_options(**options):
    return bool(options)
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
        ("d = dict.fromkeys(given)\n    return not d.keys(), not d.values(), not d.items()", True),
        ("return has_options(), has_options(a=a), bool(iter([])), bool(given.count)", True),
        ("return collections.Counter(Quotas())[1]", False),
        ("return dict(HasKeys())", False),
        ("return next(itertools.count(Level.LOW if flag else a))", True),
        ("return round(a, Four() if flag else 1)", True),
        ("return math.gcd(Four(), 2) if flag else math.isqrt(a / 2 if a else None)", True),
        ("return bisect.bisect(given, a, 2**70 * flag)", True),
        ("for _ in given: flag = {*given, a} == {a}\n    return flag", True),
        ("xs = old = [b, 1]\n    xs += Demand(a)\n    return xs, old", True),
        ("xs = [b, 1]\n    xs += Demand(a) if flag else given\n    return xs", True),
        ("return list(reversed(Shares((1, 2)) if flag else given))", False),
        ("return list(reversed(Oldest((a, 99)) if flag else given))", True),
        ("for share in Shares((1, 0)) if flag else (a,): return share", True),
        ("return any(share for share in (Shares((1, 0)) if flag else given))", True),
        ("return {6}.isdisjoint(Shares((1, 0) if flag else (2,)))", True),
        ("queue = Draining([a, 1])\n    return {2}.issuperset(queue), queue.items", False),
        ("s = {1, 2, 3}\n    s.difference_update(AllButOne(s))\n    return sorted(s)", True),
    ],
)
def test_it_is_refused_or_agrees_with_cpython(body, is_accepted):
    source = f"{DEFINITIONS}\ndef generated({', '.join(HINTS)}):\n    {body}\n"
    seen = compare_module(Generated(compiled(source, body)["generated"], source), Random(0))
    assert seen["accepted"] == is_accepted
