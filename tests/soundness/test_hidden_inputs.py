"""A property that fails only for a rare answer from outside the step, or after many calls."""

import collections
import datetime
import functools
import hashlib
import importlib
import itertools
import json
import logging
import operator
import os
import random
import sqlite3
import statistics
import sys
import threading
import time
import types
import uuid
from dataclasses import dataclass, field
from decimal import Context, Decimal
from pathlib import Path

import attrs
import networkx as nx
import numpy as np
import psutil
import pytest
from sortedcontainers import SortedList

from schedproof.kernel import search
from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.findings import Options
from schedspec import Always, Machine


@dataclass
class Drawn:
    value: float = field(default_factory=random.random)


@dataclass
class Stamped:
    value: float = field(default_factory=time.time)


@dataclass
class Named:
    value: uuid.UUID = field(default_factory=uuid.uuid4)


@dataclass
class Configured:
    value: str | None = field(default_factory=functools.partial(os.getenv, "GREEDY"))


@dataclass
class Unseeded:
    value: random.Random = field(default_factory=random.Random)


@dataclass
class Numbered:
    value: int = field(default_factory=itertools.count().__next__)


@dataclass
class Harmless:
    clock: object = time.monotonic
    lock: object = field(default_factory=threading.Lock)
    items: list = field(default_factory=list)


@attrs.define
class Ticket:
    value: float = attrs.field(factory=int)


@attrs.define
class Raffled:
    value: float = attrs.field(factory=random.random)


class Dice(random.Random):
    pass


class LoadedDice(random.Random):
    def __init__(self):
        super().__init__(7)


class Clock:
    __call__ = staticmethod(time.time)


class Handlers:
    def on_tick(self):
        return HEARD.append(1)

    last = property(None, lambda self, value: list.append(WRITTEN, value))

    def never_run(self):
        return time.time()

    def on_nothing(self):
        return None


def dispatched(event):
    return getattr(Handlers(), f"on_{event}")()


def written():
    Handlers().last = 1


def second_import():
    from time import sleep, time

    return sleep and time()


def counting():
    yield from itertools.count()


def methods_of(items):
    return items.append, items.__len__


def reseeded():
    draws = random.Random(1)
    draws.seed()
    return draws.random()


def counted_on(holder):
    holder.calls = getattr(holder, "calls", 0) + 1
    return holder.calls


@functools.cache
def square(n):
    return n * n


TABLE = {"draw": random.random, "settings": os.environ}
DRAWS = {"draw": random.random}
STAMPS = collections.defaultdict(time.time)
GENERATORS = [random.Random(1)]
DIGESTS = [hashlib.sha256()]
CONSTANTS = (Decimal(1), datetime.date(2020, 1, 1), types.MappingProxyType({1: 2}).get)
draw_below = functools.partial(random.randrange, 10**6)
next_number, next_yield = itertools.count().__next__, counting().__next__
note, noted = methods_of([])
HEARD, WRITTEN, CONTEXT = [], [], Context()
RANKED, TIERS, LINKS = SortedList(), SortedList([1, 8]), nx.path_graph(3)
NOISE, UNUSED = {"a": np.random.default_rng(0)}, {"a": np.random.default_rng(0), "b": 1}
LISTS, TIMES = np.array([[], None], object), np.zeros(1, "timedelta64[s]")
LARGE = [(n,) for n in range(60_000)]

NOT_DETERMINISTIC = {
    "a factory that draws": lambda: Drawn().value,
    "a factory of attrs that draws": lambda: Raffled().value,
    "a factory that reads the clock": lambda: Stamped().value,
    "a factory of uuids": lambda: Named().value,
    "a factory that reads the environment": lambda: Configured().value,
    "a factory of generators": lambda: Unseeded().value.random(),
    "a factory that counts": lambda: Numbered().value,
    "a table's factory": lambda: STAMPS.copy()[0],
    "a special method": lambda: Clock()(),
    "a function in a table": lambda: DRAWS["draw"](),
    "the environment in a table": lambda: "GREEDY" in TABLE["settings"],
    "a function by its name": lambda: getattr(random, "random")(),  # noqa: B009
    "a partial": lambda: draw_below(),
    "iter with a sentinel": lambda: next(iter(time.time, None)),
    "a seed of None": lambda seed=None: random.Random(seed).random(),
    "a seed of None for NumPy": lambda: np.random.default_rng(None).random(),
    "the time by NumPy": lambda: str(np.datetime64("now")),
    "an array of times": lambda: TIMES.fill(TIMES[0] + 1),
    "a subclass with no seed": lambda: Dice().random(),
    "seeding anew": reseeded,
    "the command line": lambda: "--greedy" in sys.argv,
    "a generator in a list": lambda: GENERATORS[0].random(),
    "a digest in a list": lambda: DIGESTS[0].update(b"1"),
    "a bound __next__": lambda: next_number(),
    "a generator's __next__": lambda: next_yield(),
    "a list's bound methods": lambda: note(1) or noted(),
    "a method by a computed name": lambda: dispatched("tick"),
    "methodcaller": lambda: operator.methodcaller("on_tick")(Handlers()),
    "a helper behind a large table": lambda: LARGE[0] and (lambda: Handlers().on_tick())(),
    "a property's setter": written,
    "a context of decimals": lambda: setattr(CONTEXT, "prec", CONTEXT.prec + 1),
    "the environment by its name": lambda: "GREEDY" in getattr(os, "environ"),  # noqa: B009
    "the second name of an import": second_import,
    "a logger that is asked for": lambda: counted_on(logging.getLogger(__name__)),
}
SAMPLED = {
    "samples": lambda: statistics.NormalDist().samples(1),
    "makeLogRecord": lambda: logging.makeLogRecord({}).created,
    "getpid": lambda: os.getpid(),
    "expandvars": lambda: os.path.expandvars("$GREEDY"),
    "fromtimestamp": lambda: datetime.datetime.fromtimestamp(0),
    "cache_info": lambda: square(1) + square.cache_info().hits,
    "current_thread": lambda: threading.current_thread().name,
    "import_module": lambda: importlib.import_module("json"),
    "passes on `time`": lambda: operator.methodcaller("time")(time),
    "takes a hash": lambda: object().__hash__(),
    "an address": lambda: repr([object()]),
    "`cpu_count` of `psutil`": lambda: psutil.cpu_count(),
    "`connect` of `sqlite3`": lambda: sqlite3.connect(":memory:").close(),
    "changes `RANKED`": lambda: RANKED.add(1),
    "changes `NOISE`": lambda: NOISE["a"].random(),
    "changes `LISTS`": lambda: LISTS[0].append(1),
    "draws random numbers": lambda: nx.gnp_random_graph(3, 0.5).size(),
    "`register` of `abc`": lambda: collections.abc.Sized.register(list),
    "`register` of `functools`": lambda: functools.singledispatch(abs).register(int, abs),
    "`__subclasses__`": lambda: Harmless.__subclasses__(),
    "reads /dev/null": lambda: Path("/dev/null").read_bytes(),
}
PURE = {
    "a clock that is never called": lambda: Harmless(),
    "a seed": lambda: (random.Random(0).random(), Dice(x=0).random(), LoadedDice().random()),
    "a seed for NumPy": lambda: np.random.default_rng(0).random(),
    "a generator that is not drawn from": lambda: UNUSED["b"],
    "a date by NumPy": lambda: str(np.datetime64("2020-01-01")),
    "a method that no computed name runs": lambda: dispatched("nothing"),
    "constants": lambda: CONSTANTS[2](1),
    "other packages' constants": lambda: (TIERS[1], nx.shortest_path(LINKS, 0, 2), LINKS.degree[1]),
    "a class of attrs": lambda: repr(Ticket()),
    "a seed for a library": lambda: nx.gnp_random_graph(3, 0.5, seed=1).size(),
    "a logger": lambda: logging.getLogger(f"{__name__}.new").debug("%s", 1),
    "a digest of its own": lambda: hashlib.sha256(b"1").hexdigest(),
    "text": lambda: (os.path.join("a", "b"), repr([Decimal(1), "a"])),  # noqa: PTH118
}


def outcome(source):
    """The verdict on a machine whose short runs all agree, and what is said of it."""

    def step(state, event):
        json.dumps(0)  # keeps it out of the compiled subset
        return source() == "rare"

    properties = {"usual": Always(lambda state: not state)}
    machine = Machine(initial=False, events=(0,), step=step, properties=properties, scope="all")
    if cause := impurity(machine):
        return "unknown", cause
    (finding,) = search.check(machine, ["usual"], Options())
    return finding.verdict.value, " ".join((finding.reason, *finding.notes))


@pytest.mark.parametrize("route", NOT_DETERMINISTIC)
def test_a_hidden_input_is_found_by_any_route(route):
    verdict, said = outcome(NOT_DETERMINISTIC[route])
    assert verdict == "unknown"
    assert "not deterministic" in said


@pytest.mark.parametrize("use", SAMPLED)
def test_a_call_that_is_not_listed_makes_the_search_a_sample(use):
    verdict, said = outcome(SAMPLED[use])
    assert verdict == "tested"
    assert use in said


@pytest.mark.parametrize("use", PURE)
def test_what_answers_by_its_arguments_still_holds(use):
    verdict, said = outcome(PURE[use])
    assert verdict == "holds", said
