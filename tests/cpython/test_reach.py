"""Which edits change the digest of a statement."""

import pytest

from schedproof.kernel.cpython.reach.walk import Reach
from schedproof.project.suite.imports import UserCode

MAIN = '''\
import argparse
import functools
from dataclasses import dataclass
from enum import Enum
from math import floor as rounded
from operator import attrgetter
from types import SimpleNamespace
from typing import Annotated, NamedTuple

import other

LIMIT = 3
UNUSED = 1
__SLACK = 40
PLAIN = SimpleNamespace(f=lambda: 0, k=41)
FLAGS = argparse.Namespace(f=lambda: 0, k=42)
RULES = {"a": lambda n: n + 10, "b": min}
KEY = attrgetter("need")
Count = Annotated[int, "counter"]


class Mode(Enum):
    FAST = 20


class Pair(NamedTuple):
    left: Count = 21


@dataclass(frozen=True, slots=True)
class Box:
    size: int

    @property
    def twice(self):
        return self.size * 22


BOX = Box(23)


def unrelated():
    return UNUSED + 24


@functools.cache
def cached(n):
    return n + 25


def adder(step):
    return lambda n: n + step


add = adder(26)


def helper(n, extra=27):
    """Words."""
    return n + extra if n < LIMIT else helper(n - 1)  # why


def top(n):
    from late import last

    parts = helper(n), cached(n), add(n), other.used(n), last(), BOX.twice, rounded(n)
    parts += __SLACK, PLAIN.k, FLAGS.k
    return parts, RULES["a"](n), KEY, Mode.FAST, Pair(), f"{n:>{LIMIT}} and {n!r}"
'''
FILES = {
    "main.py": MAIN,
    "other.py": "def used(n):\n    return n + 30\n\ndef spare():\n    return 31\n",
    "late.py": "def last():\n    return 32\n",
}


def reach(folder, monkeypatch, old="", new=""):
    folder.mkdir()
    monkeypatch.chdir(folder)
    assert not old or sum(text.count(old) for text in FILES.values()) == 1
    for name, text in FILES.items():
        (folder / name).write_text(text.replace(old, new))
    with UserCode([folder]) as code:
        return Reach(code.load_file(folder / "main.py").top)


@pytest.mark.parametrize(
    ("old", "new", "blamed"),
    [
        ("LIMIT = 3", "LIMIT = 4", "main.py:LIMIT"),
        ("= 40", "= 4", "main.py:__SLACK"),
        ("k=41", "k=4", "main.py:PLAIN"),
        ("k=42", "k=4", "main.py:FLAGS"),
        ("n + 10", "n + 11", "main.py:RULES"),
        (": min}", ": max}", "main.py:RULES"),
        ('"need"', '"priority"', "main.py:KEY"),
        ('"counter"', '"serial"', "main.py:Count"),
        ("floor as", "ceil as", "main.py:rounded"),
        ("= 20", "= 0", "main.py:Mode"),
        ("= 21", "= 0", "main.py:Pair"),
        ("* 22", "* 2", "main.py:Box"),
        ("Box(23)", "Box(2)", "main.py:BOX"),
        ("+ 25", "- 25", "main.py:cached"),
        ("adder(26)", "adder(2)", "main.py:top"),
        ("extra=27", "extra=2", "main.py:helper"),
        ("+ 30", "+ 3", "other.py:used"),
        ("return 32", "return 3", "late.py:last"),
        ("} and {", "} or {", "main.py:top"),
    ],
)
def test_an_edit_to_what_is_reached_is_seen_and_named(tmp_path, monkeypatch, old, new, blamed):
    before = reach(tmp_path / "a", monkeypatch)
    after = reach(tmp_path / "b", monkeypatch, old, new)
    assert after.digest != before.digest
    assert {name for name, _ in after.definitions - before.definitions} == {blamed}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("UNUSED = 1", "UNUSED = 2"),
        ("+ 24", "+ 2"),
        ("return 31", "return 3"),
        ("# why", "# because\n\n\n"),
        ("Words.", "Other words."),
        ("n + extra if", "(n +\n extra) if"),
        ("import functools\n", "# a heading\nimport functools, json\n"),
    ],
)
def test_other_edits_and_another_folder_change_nothing(tmp_path, monkeypatch, old, new):
    before = reach(tmp_path / "a", monkeypatch)
    assert reach(tmp_path / "b", monkeypatch, old, new).digest == before.digest


def test_the_digest_is_the_same_on_every_version_of_python(tmp_path, monkeypatch):
    assert reach(tmp_path / "a", monkeypatch).digest == "0eb9ae86e1f93ec2"


def reach_of(folder, monkeypatch, source):
    folder.mkdir()
    monkeypatch.chdir(folder)
    (folder / "main.py").write_text(source.replace("; ", "\n"))
    with UserCode([folder]) as code:
        return Reach(code.load_file(folder / "main.py").top)


DATACLASS = "from dataclasses import dataclass; @dataclass; class A:;  n: int = 0; "
SINGLE = "from functools import singledispatch; @singledispatch; def f(x): return 0; "
HOLDERS = {
    "private": "class X: _n = 0; X._n = 77",
    "special method": "class X: pass; X.__len__ = lambda self: 77",
    "metaclass": "class M(type): n = 77; class X(metaclass=M): pass",
    "setter": "class X: pass; X.p = property(len, lambda self, value: 77)",
    "beside the fields": DATACLASS + "X = A(); X.more = 77",
    "behind a property": "class A: n = property(len); X = A(); vars(X)['n'] = 77",
    "private slot": "class A: __slots__ = ('__n',); X = A(); X._A__n = 77",
    "on a member": "import enum; class X(enum.Enum): A = 1; X.A.most = 77",
    "on an enum": "import enum; class X(enum.Enum): A = 1; X.most = 77",
    "on a list": "class A(list): pass; X = A(); X.most = 77",
    "an int's subclass": "class A(int): pass; X = A(77)",
    "an exception": "class A(Exception): pass; X = A(77)",
    "default factory": "import collections; X = collections.defaultdict(lambda: 77)",
    "maxlen": "import collections; X = collections.deque(maxlen=77)",
    "chain": "import collections; X = collections.ChainMap({}, {1: 77})",
    "long pattern": "import re; X = re.compile('a' * 300 + '77')",
    "generator's seed": "import random; X = random.Random(77)",
    "iterator": "X = iter([77])",
    "fraction": "import fractions; X = fractions.Fraction(1, 77)",
    "dispatch": SINGLE + "f.register(int, lambda x: 77); X = f",
    "cached": "import functools as f; class X: pass; X.p = f.cached_property(lambda s: 77)",
    "made by a call": "import dataclasses; X = dataclasses.make_dataclass('X', [('n', int, 77)])",
    "no source": "exec('def X(): return lambda: (1, 77)')",
    "coroutine": "async def X(): return [n for n in (1, 77)]",
    "dunder": "__most__ = 77; def X(): return __most__",
    "globals": "MOST = 77; def X(): return globals()['MO' + 'ST']",
    "array": "import numpy; X = numpy.arange(5000); X[2500] = 77",
    "dtype": "import numpy; X = numpy.zeros(1, 'int8' if 77 % 2 else 'int16')",
    "vectorized": "import numpy; X = numpy.vectorize(lambda n: 77)",
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_value_counts_wherever_it_is_kept(tmp_path, monkeypatch, holder):
    source = HOLDERS[holder] + "; def top(): return X"
    first, again, other = (
        reach_of(tmp_path / name, monkeypatch, source.replace("77", number))
        for name, number in (("a", "77"), ("b", "77"), ("c", "78"))
    )
    assert first.unfollowed == set()
    assert first.digest == again.digest != other.digest


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("def top(): return open('n').read()", "open"),
        ("def top(read=open): return read('n')", "open"),
        ("def top(): return eval('MOST')", "eval"),
        ("def top(): return __import__('limits').MOST", "__import__"),
        ("import os; def top(): return os.environ['MOST']", "os.environ"),
        ("from os import environ; def top(): return environ['MOST']", "os._Environ"),
        ("import os; def top(): return getattr(os, 'getcwd')()", "os"),
        ("import sys; def top(): return sys.modules['limits']", "sys.modules"),
        ("from importlib import import_module as top", "importlib.import_module"),
        ("from pathlib import Path; P = Path('n'); def top(): return P.read_text()", "read_text"),
        ("import numpy as np; def top(): return np.loadtxt('n')", "numpy.loadtxt"),
        ("def top():;  import sqlite3;  return sqlite3.connect('n')", "sqlite3.connect"),
        ("class A: pass; def top(): return A.__subclasses__()", "__subclasses__"),
        ("X = (n for n in [1]); def top(): return X", "generator"),
        ("import threading; X = threading.Lock(); def top(): return X", "lock"),
    ],
)
def test_what_cannot_be_followed_is_named(tmp_path, monkeypatch, source, named):
    assert named in " ".join(reach_of(tmp_path / "a", monkeypatch, source).unfollowed)


def test_ordinary_code_is_followed_whole(tmp_path, monkeypatch):
    assert reach(tmp_path / "a", monkeypatch).unfollowed == set()
    source = (
        "import abc, heapq, logging, math, numpy, sys, typing; from bisect import insort; "
        "from numpy import minimum; from pathlib import Path; from itertools import chain; "
        "LOG, HERE, T, NONE = logging.getLogger('a'), Path('a'), typing.TypeVar('T'), object(); "
        "class A(abc.ABC, typing.Generic[T]):;  def f(self, input): return input; "
        "class P(typing.Protocol):;  def f(self): ...; Id = typing.NewType('Id', int); "
        "def top(xs: typing.Optional[list[Id]]):;  LOG.debug(HERE.name, A(), P, NONE, chain); "
        " print(heapq.nsmallest, insort, minimum, math.inf, numpy.argsort, file=sys.stderr)"
    )
    assert reach_of(tmp_path / "b", monkeypatch, source).unfollowed == set()
