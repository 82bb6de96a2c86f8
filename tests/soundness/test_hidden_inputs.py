"""A property that fails only for a rare answer from outside the step, or after many calls."""

import collections
import contextvars
import datetime
import functools
import hashlib
import importlib
import itertools
import json
import logging
import math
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
from packaging.version import Version
from sortedcontainers import SortedList, SortedSet

import schedproof
from schedproof.kernel import search
from schedproof.kernel.cpython.finite_system import FiniteSystem
from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.findings import Options
from schedspec import Always, Machine
from schedspec.machine import Family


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
    "draws random numbers": lambda: nx.gnp_random_graph(3, 0.5).size(),
    "reads /dev/null": lambda: Path("/dev/null").read_bytes(),
}
PURE = {
    "a clock that is never called": lambda: Harmless(),
    "a seed": lambda: (random.Random(0).random(), Dice(x=0).random(), LoadedDice().random()),
    "a seed for NumPy": lambda: np.random.default_rng(0).random(),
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


@pytest.mark.parametrize(
    "lines",
    [
        "import {0}.log; {0}.log.note()",
        "import {0}.log as log; log.note()",
        "from . import log; log.LOG.append(1)",
        "from .log import LOG as _, note; note()",
        "from . import log as chosen, quiet; first = chosen; chosen = quiet; first.note()",
    ],
)
def test_a_module_that_a_rare_step_imports_is_watched(lines, tmp_path, monkeypatch):
    package = tmp_path / f"late_{len(lines)}"
    package.mkdir()
    for name in ("log", "quiet"):
        (package / f"{name}.py").write_text("LOG = []\ndef note():\n    list.append(LOG, 1)\n")
    rare = f"if state == 50:\n        {lines.format(package.name)}"
    (package / "__init__.py").write_text(
        f"def step(state, event):\n    {rare}\n    return min(state + 1, 50)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    step, properties = importlib.import_module(package.name).step, {"any": Always(lambda _: True)}
    machine = Machine(initial=0, events=(0,), step=step, properties=properties, scope="all")
    cause = impurity(machine) or search.check(machine, ["any"], Options())[0].reason
    assert "outlives the call" in cause


def test_no_proof_reads_data_that_its_own_sample_runs_changed():
    settings = types.SimpleNamespace(warned=False)

    def step(state, event):
        if state == 27 and not settings.warned:  # later than the runs that look for hidden inputs
            object.__setattr__(settings, "warned", True)
            return 200 if event == 77 else state
        return min(state + 1, 28)

    machine = Machine(
        initial=0,
        events=(0,),
        step=step,
        properties={"small": Always(lambda state: state < 100)},
        family=Family(starts=lambda state: state == 0, enabled=lambda *_: True, scope="any events"),
    )
    assert impurity(machine) is None
    finding = schedproof.check(machine, engines=["prove"])["small"]
    assert finding.verdict == "unknown"
    assert "changes `settings`, which outlives the call" in finding.reason


def counts_to_fifty(last_step):
    """Only a search gets as far as `last_step`."""

    def step(state, event):
        last_step(state == 50)
        return min(state + 1, 50)

    properties = {"small": Always(lambda state: state < 100)}
    machine = Machine(initial=0, events=(0,), step=step, properties=properties, scope="all")
    finding = schedproof.check(machine, engines=["explore"])["small"]
    return finding.verdict, " ".join(finding.notes)


def test_state_in_a_file_makes_the_search_a_sample(tmp_path):
    flag = tmp_path / "flag"
    verdict, said = counts_to_fifty(lambda is_last: flag.touch() if is_last else flag.exists())
    assert verdict == "tested"
    assert f"reads {flag}, which changes" in said


def test_a_file_that_stays_open_makes_the_search_a_sample():
    with Path(__file__).open() as lines:
        verdict, said = counts_to_fifty(lambda is_last: is_last and lines.readline())
    assert verdict == "tested"
    assert "`lines` is an open file" in said


def test_a_policy_may_read_settings_and_keep_a_log(tmp_path):
    (tmp_path / "settings").write_text("1")

    def logged(is_last):
        (tmp_path / "logs").mkdir(exist_ok=True)
        with (tmp_path / "logs" / "log").open("a") as log:
            log.write((tmp_path / "settings").read_text())

    assert counts_to_fifty(logged)[0] == "holds"


def test_state_on_a_module_of_a_library_makes_the_search_a_sample():
    try:
        verdict, said = counts_to_fifty(lambda is_last: is_last and setattr(math, "seen", True))
    finally:
        vars(math).pop("seen", None)
    assert verdict == "tested"
    assert "changes `seen`" in said


def test_a_change_to_another_packages_object_counts_though_the_search_does_not_repeat_it():
    seen = SortedSet()
    verdict, said = counts_to_fifty(lambda is_last: SortedSet.add(seen, 1))
    assert verdict == "tested"
    assert "changes `seen`" in said


def test_what_a_library_notes_on_first_use_is_no_state():
    oldest = Version("12.1")

    def late(is_last):
        return is_last and nx.is_eulerian(nx.cycle_graph(3)) and Version("12.2") > oldest

    assert counts_to_fifty(late)[0] == "holds"


@functools.cache
def spare_gpus(count):
    return list(range(count))


@functools.cache
def spare_nodes(count):
    yield from range(count)


class Spares:
    @functools.cached_property
    def gpus(self):
        return [0, 1]


SPARES = Spares()
the_tally = functools.cache(collections.Counter)
SEEN = contextvars.ContextVar("seen", default=[])  # noqa: B039


class Registered:
    __registry__ = []  # noqa: RUF012


@pytest.mark.parametrize(
    ("use", "verdict"),
    [
        (lambda: spare_gpus(2).clear(), "unknown"),
        (lambda: list(spare_nodes(2)), "unknown"),
        (lambda: SPARES.gpus.clear(), "unknown"),
        (lambda: setattr(counts_to_fifty, "seen", True), "unknown"),
        (lambda: the_tally().update("a"), "unknown"),
        (lambda: SEEN.get().append(1), "unknown"),
        (lambda: Registered().__registry__.append(1), "unknown"),
        (lambda: list(spare_gpus(2)).clear(), "holds"),
        (lambda: Spares().gpus.clear(), "holds"),
    ],
)
def test_shared_data_that_only_the_search_reaches_must_not_change(use, verdict):
    assert counts_to_fifty(lambda is_last: is_last and use())[0] == verdict


def test_a_change_to_a_cached_result_counts_though_the_first_step_makes_it():
    assert counts_to_fifty(lambda is_last: spare_gpus(2).clear())[0] == "unknown"


def test_draws_by_another_thread_leave_plain_code_its_verdict():
    machine = Machine(
        initial=0, events=(0,), step=lambda *_: 0, properties={"any": Always(bool)}, scope="all"
    )
    with FiniteSystem(machine) as system:
        random.random()
        assert not system.doubt
