"""What the table lists has a lowering, and corners of Python are exact or refused."""

from textwrap import indent

import pytest

import programs
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.interpreter import NoAnswer, Raised, interpret
from schedproof.kernel.ir.types import INT
from schedproof.kernel.python import lower, understood
from schedproof.kernel.python.lowering import builtin_calls, methods

HEADER = """\
import sys
from collections import deque
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from functools import partial
from typing import NamedTuple

@dataclass(frozen=True)
class Ratio:
    n: int

    def __repr__(self):
        return f"{6 // self.n}"

    @property
    def half(self):
        if self.n % 2:
            raise AttributeError
        return self.n // 2

@dataclass
class Holder:
    shown: Ratio
    hidden: Ratio = field(default_factory=lambda: Ratio(0), repr=False)

@dataclass
class NoText:
    def __str__(self):
        return 5

@dataclass
class Config:
    size: int = 8
    burst = 0

    def __post_init__(self):
        self.burst = 1

class Tier(IntEnum):
    LOW = 0

    def __gt__(self, other):
        return True

class Pair(NamedTuple):
    a: tuple
    b: tuple

    def keys(self):
        return []

CONFIG, QUEUE, SENTINEL = Config(), deque([1]), object()

def f(n):
"""
EXACT = [
    "print(Ratio(n), [Ratio(n - 1)], sep='', file=sys.stderr)",
    "repr({1: Holder(Ratio(n))})",
    "f'{Ratio(n)!r} {Ratio(n + 1)}'",
    "str(NoText())",
    "return CONFIG.burst + n",
    "return Tier.LOW == n, Tier.LOW + n",
    "match Ratio(n):\n    case Ratio(half=h):\n        return h\nreturn -1",
    "match n:\n    case int(m):\n        return m",
    "return (SENTINEL if n else None) is SENTINEL, QUEUE is None",
    "return __debug__",
    "key = abs if n > 0 else None\nreturn sorted([n, -3], key=key), min(n, -3, key=key)",
    "g = [[1]]\ntry:\n    g[0].remove(n)\nexcept ValueError:\n    pass\nreturn g",
    "def g(x: Missing):\n    pass",
    "g = lambda a=(y := n): a\nreturn g() + y",
    "def g(x: list[int] | None) -> 'later':\n    return x\nreturn g(n)",
]
REFUSED = [
    "return Tier.LOW > n",
    "return replace(CONFIG, size=n).size",
    "match QUEUE:\n    case [x]:\n        return x",
    "raise OSError(n, 'gone')",
    "raise UnicodeDecodeError()",
    "print(n, sep=n)",
    "print(n, file=SENTINEL)",
    "return sum([], '')",
    "return dict(Pair((1, 2), (3, n)))",
    "return [n] in {1: 2}.keys()",
    "partial(n)",
    "return {1}.intersection(1 // x for x in [1, n])",
    "try:\n    pass\nexcept Missing:\n    pass",
    "return float('nan') in [n]",
]


def function(body):
    return programs.compiled(HEADER + indent(body, "    ") + "\n", f"table {hash(body)}")["f"]


def outcome(call):
    try:
        return call()
    except Raised as raised:
        return raised.error
    except NoAnswer:
        raise
    except Exception as error:
        return type(error)


def test_all_that_is_listed_has_a_lowering():
    assert all(callable(builtin_calls.lowering_of(each)) for each in understood.FUNCTIONS)
    for table in (understood.READING_METHODS, understood.CHANGING_METHODS):
        for cls, names in table.items():
            for name in names:
                assert hasattr(cls, name)
                assert callable(methods.lowering_of(cls, name))


@pytest.mark.parametrize("body", EXACT)
def test_it_does_what_cpython_does(body):
    python = function(body)
    program = lower(python, [INT])
    for n in range(-2, 3):
        assert outcome(lambda n=n: interpret(program, [n])) == outcome(lambda n=n: python(n))


@pytest.mark.parametrize("body", REFUSED)
def test_it_is_refused(body):
    with pytest.raises(Unsupported):
        lower(function(body), [INT])


def test_code_that_is_not_its_source_is_refused():
    python = function("return n + 4")
    python.__code__ = python.__code__.replace(co_consts=(None, 5))
    with pytest.raises(Unsupported, match="not what its source says"):
        lower(python, [INT])
