"""Hand-picked corners of Python, which the generated programs seldom reach."""

from itertools import product
from textwrap import indent

import pytest

import programs
from native_calls import GAVE_UP, natively
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.types import INT, Seq
from schedproof.kernel.python import lower

HEADER = """\
import math
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from functools import partial
from operator import attrgetter, itemgetter
from typing import NamedTuple

RATE = 0.25
TABLE = {"low": 1, "high": [2, 3]}
SHARED = [1]

class Level(IntEnum):
    LOW = 0
    HIGH = 1

class Mode(Enum):
    ON = 1
    OFF = 2

    def flipped(self):
        return Mode.OFF if self is Mode.ON else Mode.ON

@dataclass(frozen=True, order=True)
class Box:
    size: int
    note: int = field(default=0, compare=False)

    def __post_init__(self):
        if self.size == 3:
            raise ValueError(f"{self.size} is unlucky")

class Point(NamedTuple):
    x: int
    y: int = 5

def push(items, item):
    items.append(item)

def f(xs, n):
"""
TYPES = [Seq(tuple, INT), INT]
INPUTS = list(product([(), (1,), (2, 0), (3, 1, 2, 1), (1, 1, 2, 2, 0)], range(-2, 4)))

COMPILED = [
    "return sum(reversed({n, 1}))",
    "return sorted(reversed(frozenset(xs) if n else xs))",
    "g = [[]]\ntry:\n    g[0].extend(6 // x for x in (1, n))\nexcept Exception:\n    return g",
    "a = [1]\nb = [a]\na.append(n)\nreturn b",
    "a, b = [1], [2]\nc = a if n else b\nc.append(3)\nreturn a",
    "g = [[]] * 2\ng[0].append(n)\nreturn g",
    "g = {0: [1]}\nheld = g[0]\ng[0].append(n)\nreturn held",
    "g = {}\ng[0] = a = []\ng[0].append(n)\nreturn a",
    "seen = []\nsorted(xs, key=lambda x: seen.append(x) or x)\nreturn seen",
    "return n + len(xs) / 10, -(n + RATE * len(xs)), math.ceil(n / 4)",
    "return n / xs[0] > 0.5",
    "a = list(xs)\nb = a\nb.append(n)\npush(a, 7)\nreturn a, b",
    "a = list(xs)\nb = a[:]\nb.append(n)\na.append(9)\nreturn a, b",
    "a = list(xs)\nb = a[:1]\na.pop() if a else None\na.append(n)\nb.append(8)\nreturn a, b",
    "a = list(xs)\nfor x in a:\n    if x == n:\n        a.remove(x)\nreturn a",
    "a = list(xs)\nfor x in a:\n    if x > 1:\n        a.append(x - 1)\nreturn a",
    "a = list(xs)\nfor i, x in enumerate(a):\n    a[i] = x + a[i - 1]\nreturn a",
    "a = list(xs)\nout = []\nwhile a:\n    out.append(a.pop(0))\n"
    "    a = [x for x in a if x != n]\nreturn out",
    "a = list(xs)\nb = a\na += xs\na.insert(n, 5)\na.sort(reverse=n > 0)\nreturn b",
    "g = {}\nfor x in xs:\n    g.setdefault(x % 2, []).append(x)\nreturn g",
    "g = [[] for _ in range(3)]\nfor x in xs:\n    g[x].append(n)\nreturn g",
    "g = [[0, 0], [0, 0]]\nfor x in xs:\n    g[x % 2][n] += x\nreturn g",
    "d = dict(enumerate(xs))\nfor k, v in d.items():\n    d[len(d) - 1 - k] += v\nreturn d",
    "a = list(xs)\nb = a\na[n:2] = a\ndel a[3:n]\na[:1] = (x + 1 for x in xs)\nreturn b",
    "total = 0\ndef add(x):\n    nonlocal total\n    total += x\n    return total\n"
    "return [total + add(x) for x in xs], total",
    "late = (x + n for x in xs)\nn = 10\nreturn list(late)",
    "return any(6 // x > n for x in xs)",
    "a, b = (6 // x for x in xs)\nreturn a - b",
    "a, *b, c = xs\nb.append(n)\nreturn a, b, c",
    "try:\n    return xs[n] // n\nexcept IndexError:\n    return -1\n"
    "except LookupError:\n    return -2",
    "best = math.inf\nfor x in xs:\n    if x < best:\n        best = x\n"
    "return None if best == float('inf') else best",
    "for x in xs:\n    if x == n:\n        break\nelse:\n    return None\nreturn x",
    "return sorted((Box(x, i) for i, x in enumerate(xs)), reverse=True)[0].note",
    "return Box(1, n) == Box(1), replace(Box(0), size=n).size",
    "return Point(n)._replace(y=1) < Point(1, n), Point(n) == (1, 5)",
    "return Mode(n).flipped().value, Level(n > 1) + 1, Mode(n).name",
    "mode = 'a' if n else 'b'\nreturn mode == 'a', mode in ('b', 'c')",
    "return TABLE['high'][n] + TABLE['low']",
    "match xs:\n    case []:\n        return 0\n    case [x] | [x, 0]:\n        return x\n"
    "    case [1, *rest] if n:\n        return len(rest)\nreturn -1",
    "match Point(n) if n else Box(n):\n    case Point(1, y) | Box(size=y):\n        return y\n"
    "    case _:\n        return None",
    "return max(enumerate(xs), key=itemgetter(1)), min(map(Point, xs), key=attrgetter('x'))",
    "return list(zip(xs, xs[n:], strict=True)), xs[::2], xs[::-1], list(range(3, n, -2))",
    "return partial(divmod, 7)(n), [y for x in xs if (y := x - n)], 2 ** abs(n)",
    "return sorted(set(xs) - {n} | {9}), {1, 2} <= set(xs), n in range(1, 3)",
    "return sorted(xs, key=lambda x: 6 // x)",
]

REFUSED = {
    "SHARED.append(n)": "shared",
    "return list(set(xs))": "order of a set",
    "g = (x for x in xs)\nreturn sum(g), sum(g)": "more than once",
    "g = (x for x in xs)\nreturn [sum(g) for _ in xs]": "more than once",
    "if n:\n    a = 1\nreturn a": "may not have a value",
    "d = {1: 2}\nkeys = (k for k in d)\nd[n] = 1\nreturn list(keys)": "changes while",
    "a = list(xs)\nfor x in reversed(a):\n    a.pop()": "changes",
    "return f(xs, n - 1) if n else 0": "recursion",
    "return Box(n) is Box(n)": "use ==",
    "a = list(xs)\na.sort(key=lambda x: x * len(a))\nreturn a": "looks empty",
    "global RATE\nRATE = n": "global",
}


def function(body):
    return programs.compiled(HEADER + indent(body, "    ") + "\n", f"corner {hash(body)}")["f"]


@pytest.mark.parametrize("body", COMPILED)
def test_compiled_code_agrees_with_cpython(body):
    python = function(body)
    native = natively(python, TYPES)
    for args in INPUTS:
        assert native(*args) == programs.outcome(python, args), args


@pytest.mark.parametrize("body", REFUSED)
def test_what_cannot_be_exact_is_refused_with_its_place(body):
    with pytest.raises(Unsupported, match=REFUSED[body]) as caught:
        lower(function(body), TYPES)
    assert caught.value.where.line > HEADER.count("\n")


def test_a_sort_gives_up_only_where_it_compares_what_has_no_order():
    native = natively(
        function("return sorted((x, Mode(i % 2 + 1)) for i, x in enumerate(xs))[0][0]"), TYPES
    )
    assert native((2, 1), 0) == 1
    assert native((1, 1), 0) is GAVE_UP


def test_stop_iteration_in_a_generator_is_left_to_cpython():
    native = natively(function("return list(next(y for y in xs if y > x) for x in xs)"), TYPES)
    assert [native(xs, 0) for xs in ((), (1,))] == [[], GAVE_UP]


def test_adding_to_a_dict_in_a_loop_over_it_is_left_to_cpython():
    native = natively(function("d = {1: 2}\nfor k in d:\n    d[n] = 0\nreturn d"), TYPES)
    assert [native((), n) for n in (1, 2)] == [{1: 0}, GAVE_UP]


def test_lambdas_on_one_line_are_told_apart():
    first, second, nested = lambda n: n + 1, lambda n: n * 5, (lambda a: lambda n: n - a)(2)
    assert [natively(each, [INT])(3) for each in (first, second, nested)] == [4, 15, 1]
