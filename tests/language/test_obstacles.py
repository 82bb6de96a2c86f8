"""The note on code outside the subset has every obstacle, and the rewrites that it gives work."""

from textwrap import indent

import pytest

import programs
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.interpreter import interpret
from schedproof.kernel.ir.types import INT, Seq
from schedproof.kernel.python import lower
from schedproof.kernel.python.rewrites import REWRITES

HEADER = """\
import copy, functools, heapq, itertools, math, operator, os, statistics

@functools.cache
def cached(n):
    return n + 1

def plain(n):
    return n + 1

def far(n):
    yield os.getppid()  # behind

def down(n):
    return n and down(n - 1) + 2

TABLE = [1]

def f(xs, n):
"""
SPREAD = "m = sum(xs) / len(xs)\nreturn {}(sum((x - m) ** 2 for x in xs) / (len(xs) - {}))"
CALLS = {
    "builtins.getattr": (
        "return getattr(programs.library.Span(n), 'low')",
        "return operator.attrgetter('low')(programs.library.Span(n))",
    ),
    "builtins.type": ("return type(n) is int", "return isinstance(n, int)"),
    "copy.copy": ("return copy.copy([n])", "return list([n])"),
    "copy.deepcopy": ("return copy.deepcopy([[n]])", "return [list(row) for row in [[n]]]"),
    "functools._lru_cache_wrapper": ("return cached(n)", "return plain(n)"),
    "functools.cmp_to_key": (
        "return sorted(xs, key=functools.cmp_to_key(lambda x, y: x % 2 - y % 2 or y - x))",
        "return sorted(xs, key=lambda x: (x % 2, -x))",
    ),
    "heapq.merge": (
        "return list(heapq.merge(sorted(xs), [n]))",
        "return sorted(itertools.chain(sorted(xs), [n]))",
    ),
    "itertools.combinations_with_replacement": (
        "return list(itertools.combinations_with_replacement(xs, 2))",
        "return [(x, y) for at, x in enumerate(xs) for y in xs[at:]]",
    ),
    "itertools.cycle": (
        "return list(itertools.islice(itertools.cycle(xs), 6))",
        "return [xs[count % len(xs)] for count in range(6)]",
    ),
    "itertools.tee": (
        "one, two = itertools.tee(iter(xs))\nreturn sum(one), max(two)",
        "both = list(iter(xs))\nreturn sum(both), max(both)",
    ),
    "statistics.pstdev": ("return statistics.pstdev(xs)", SPREAD.format("math.sqrt", 0)),
    "statistics.pvariance": ("return statistics.pvariance(xs)", SPREAD.format("", 0)),
    "statistics.stdev": ("return statistics.stdev(xs)", SPREAD.format("math.sqrt", 1)),
    "statistics.variance": ("return statistics.variance(xs)", SPREAD.format("", 1)),
}
OTHERS = {
    "go through sorted(...) of it": (
        "return [x for x in set(xs)]",
        "return [x for x in sorted(set(xs))]",
    ),
    "make it a list": (
        "return [k for k, _ in itertools.groupby(x // 2 for x in xs)]",
        "return [k for k, _ in itertools.groupby([x // 2 for x in xs])]",
    ),
    "use a loop": ("return down(n)", "t = 0\nfor _ in range(n):\n    t += 2\nreturn t"),
    "change a copy": ("TABLE[0] = n\nreturn TABLE", "own = list(TABLE)\nown[0] = n\nreturn own"),
    "name each argument": ("return divmod(*xs[:2])", "return divmod(xs[0], xs[1])"),
    "move it to the top": ("import math\nreturn math.gcd(n, 4)", "return math.gcd(n, 4)"),
}
TYPES, ARGS = [Seq(tuple, INT), INT], [(1, 2, 3, 6), 2]


def function(body):
    source = f"import programs.library\n{HEADER}{indent(body, '    ')}\n"
    return programs.compiled(source, f"obstacles {hash(body)}")["f"], source.splitlines()


def obstacles(body):
    python, lines = function(body)
    with pytest.raises(Unsupported) as caught:
        lower(python, TYPES)
    found = (caught.value, *caught.value.others)
    return [(lines[each.where.line - 1], each) for each in found]


def test_each_rewrite_of_a_call_is_tried():
    assert CALLS.keys() == REWRITES.keys()


@pytest.mark.parametrize("name", [*CALLS, *OTHERS])
def test_the_rewrite_is_given_and_works(name):
    outside, inside = (CALLS | OTHERS)[name]
    assert REWRITES.get(name, name) in obstacles(outside)[0][1].rewrite
    found, wanted = interpret(lower(function(inside)[0], TYPES), ARGS), function(outside)[0](*ARGS)
    assert found == (pytest.approx(wanted) if type(found) is float else wanted)


def test_obstacles_are_found_behind_others():
    body = """\
for x in itertools.cycle(xs):  # first
    if x > hash(n):  # under a condition that cannot be read
        break
    y = heapq.merge(x, copy.copy(x))  # two in one line
    z = list(far(y))
    return statistics.stdev(z)  # in a statement that jumps
return list(set(xs))  # last"""
    assert sorted(line.partition("# ")[2] for line, _ in obstacles(body)) == [
        "behind",
        "first",
        "in a statement that jumps",
        "last",
        "two in one line",
        "two in one line",
        "under a condition that cannot be read",
    ]


def test_what_is_understood_or_hidden_by_a_local_name_is_not_listed():
    body = "hash = abs\nfor x in os.listdir():\n    print(hash(x), math.log(x), plain(x), int(x))"
    assert [each.cause for _, each in obstacles(body)] == ["`listdir` is not compiled"]
