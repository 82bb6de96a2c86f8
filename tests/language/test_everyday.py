"""Corners of objects, the library and logging, and code outside the subset that no run reaches."""

from itertools import product
from textwrap import indent

import pytest

import programs
from native_calls import GAVE_UP, native_call
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.types import INT, Seq
from schedproof.kernel.python import lower, tolerating

HEADER = """\
import bisect, heapq, itertools, logging, math, os
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field

log = logging.getLogger("corner")

@dataclass(frozen=True)
class Key:
    name: int
    note: int = field(compare=False)

class Counted:
    def __init__(self):
        self.uses = 0
    def __int__(self):
        self.uses += 1
        return 1
    def __bool__(self):
        self.uses += 1
        return False
    def __floordiv__(self, other):
        return 5

class Reflected:
    def __rmod__(self, other):
        return 6
    def __rsub__(self, other):
        return {6, 7}
    def __len__(self):
        return -1
    def __iter__(self):
        yield 1

class Exits:
    def __str__(self):
        raise SystemExit

def f(xs, n):
"""
TYPES = [Seq(tuple, INT), INT]
INPUTS = list(product([(), (2, 0), (3, 1, 2, 1)], range(-1, 3)))

EXACT = [
    "d = OrderedDict()\nd[Key(1, 5)] = 2\nd.move_to_end(Key(1, n))\nreturn [k.note for k in d]",
    "c = itertools.count()\nreturn heapq.nlargest(2, (next(c) for _ in xs), lambda _: next(c))",
    "a = list(xs)\nreturn heapq.nsmallest(1, a, key=lambda x: (a.pop(), x)[1])",
    "log.debug('%d of %s', n, Key(1, n))\nreturn n",
    # Every order of the set comes to the same.
    "d = dict.fromkeys(xs, 0.5)\nfor x in set(xs):\n    d[x] += x / 3\nreturn d",
    "d = dict.fromkeys(xs)\nfor x in d.keys() - {n}:\n    del d[x]\nreturn d",
    "for x in set(xs):\n    if x > n:\n        return True\nreturn False",
    "t = 0\nfor x in set(xs):\n    for y in {x, n}:\n        t += x * y\nreturn t",
    "return max({Key(x, n) for x in xs}, key=lambda k: k.name, default=Key(0, 0)).name",
    "return min(n, 9, *(x / 2 for x in set(xs)))",
    "s = {Key(x, n) for x in xs}\nreturn len({k for k in s if k.name > n})",
]
LEFT_TO_CPYTHON = [
    "return bisect.bisect_left({0: 1, 1: 2}, n)",
    "return math.floor(Counted())",
    "c = Counted()\nlog.warning('%d', c)\nreturn c.uses",
    "log.warning('%s', Exits())",
    "d = defaultdict(int, {'b': 1})\nlog.warning('%(a)s', d)\nreturn len(d)",
    "return 'text' % Reflected()",
    "a = {1}\nb = a\na -= Reflected()\nreturn len(b)",
    "return list(Reflected())",
    "c = Counted()\nreturn ((c and 1) or 2), c.uses",
    "a = list(xs)\na[-1:] = (a.append(1) or 2 for _ in range(2))\nreturn a",
    "try:\n    1 // 0\nexcept ZeroDivisionError as e:\n    e = 5\nreturn e",
    # Some order of the set differs, if only one of many.
    "a = []\nfor x in {n, 8}:\n    a.append(x)\nreturn a",
    "d = {}\nfor x in {n, 8}:\n    d[x] = 0\nreturn list(d)",
    "return math.prod(x / 10 for x in {1, 3, 7})",
    "return min(x * 0.0 for x in {-5, 5 + n})",
    "return sum({(8,), (n,)}, ())",
    "return max({n, 8}, key=lambda x: 0)",
    "return {Key(1, x) for x in {n, 8}}",
    "return any(list({1, 2, 3, 4}) == [3, 1, 4, 2] for _ in [n])",
    "t = 0\nfor x in {n, 8}:\n    t += 1 // (t + x - 8)\nreturn 0",
    "s = {n}\nlater = (x for x in s)\ns.add(8)\nreturn sum(later)",
    "t = 0\nfor x in set(range(8)):\n    t += x\nreturn t",
    # A statement that is never reached still decides what a name means.
    "if n > 99:\n    async def len(): pass\nreturn len(xs)",
    "if n > 99:\n    match n:\n        case {**len}: pass\nreturn len(xs)",
    "def g():\n    if n > 99:\n        class A((yield)): pass\n    return 5\nreturn g() + 1",
    "x = 1\ndef g():\n    if False:\n        global x\n    return x\nreturn g()",
]


def function(body):
    return programs.compiled(HEADER + indent(body, "    ") + "\n", f"everyday {hash(body)}")["f"]


def answers(body):
    with tolerating(lambda: True):
        native = native_call(lower(function(body), TYPES))
    return [native(*args) for args in INPUTS]


@pytest.mark.parametrize("body", EXACT)
def test_it_agrees_with_cpython(body):
    assert answers(body) == [programs.outcome(function(body), args) for args in INPUTS]


@pytest.mark.parametrize("body", LEFT_TO_CPYTHON)
def test_it_is_left_to_cpython(body):
    assert answers(body) == [GAVE_UP] * len(INPUTS)


def test_unsupported_code_stops_only_the_runs_that_reach_it():
    given = answers("if n == 2:\n    return os.getpid()\nreturn n")
    assert given == [GAVE_UP if n == 2 else n for _, n in INPUTS]


def test_one_note_lists_every_obstacle():
    body = "a = os.getpid()\nb = list(set(xs))\nreturn n"
    with pytest.raises(Unsupported) as caught:
        lower(function(body), TYPES)
    first = HEADER.count("\n") + 1
    assert f":{first}:" in str(caught.value)
    assert f":{first + 1}:" in str(caught.value)
    assert "sorted" in str(caught.value)
