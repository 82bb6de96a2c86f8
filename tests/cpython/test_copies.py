"""Policies that overcommit in CPython, and only through state that is easy to lose sight of."""

import argparse
import array
import contextvars
import copy
import decimal
import enum
import functools
import io
import itertools
import logging
import os
import queue
import sys
import threading
import time
from collections import ChainMap, Counter, OrderedDict, UserDict
from dataclasses import dataclass
from types import MethodType, ModuleType, SimpleNamespace

import pytest

from schedproof.kernel import search
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.findings import Options, Verdict
from schedproof.project.suite.stateful import with_object_kept
from schedproof.project.suite.twins import twins_of
from schedspec import (
    Decision,
    OverCapacity,
    Rules,
    Scope,
    Submit,
    Tick,
    base_machine,
    initial_state,
    step,
)

LATE = 10**6


def build(policy, duration=1):
    return base_machine(policy, gpus=1, scope=Scope(jobs=2, needs=[1], durations=[duration]))


def outcome(policy, duration=1):
    """As `verify` would search it: the verdict on `capacity`, or why there is none."""
    try:
        kept = with_object_kept(policy, build)
        machine = build(kept, duration)
        if cause := impurity(machine):
            return cause
        twins = [] if kept is policy else twins_of(policy, kept, machine)
        twin = build(twins[0], duration) if twins else None
        (finding,) = search.check(machine, ["capacity"], Options(states=2000), twin)
    except MachineFault as fault:
        return str(fault)
    return finding.reason if finding.verdict is Verdict.UNKNOWN else finding.verdict.value


class Flips:
    """Its object changes, so it is kept. It overcommits whenever `is_bad` says so."""

    flip = False

    def __call__(self, view):
        self.flip = not self.flip
        return list(view.jobs if self.is_bad(view) else view.jobs[:1])


class CountsFromBelowZero(Flips):
    def __init__(self):
        self.calls = -120

    def is_bad(self, view):
        self.calls += 1
        return self.calls == -7


class CountsOnAClosure(Flips):
    def __init__(self):
        self.held = self.made()
        self.held.calls = 0

    def made(self):
        size = 1
        return lambda: size

    def is_bad(self, view):
        held = self.held
        held.calls = min(getattr(held, "calls", 0) + 1, 3)
        return held.calls == 3


class CountsOnAPartial(CountsOnAClosure):
    def made(self):
        return functools.partial(max, 1)


class NamesAClosure(CountsOnAClosure):
    def made(self):
        return functools.wraps(build)(super().made())

    def is_bad(self, view):
        return self.held.__name__ == "build"


class Tier:
    pass


BY_TIER = {Tier(): True}
BEHIND_A_NAMESPACE = SimpleNamespace(inner=SimpleNamespace(tiers=[Tier()]))
OF_THE_MODULE = Tier()


class HoldsAKeyOfAGlobal(Flips):
    def __init__(self, tier):
        self.tier = tier

    def is_bad(self, view):
        return self.tier in BY_TIER


class HoldsAPartOfAGlobal(HoldsAKeyOfAGlobal):
    def is_bad(self, view):
        return any(self.tier in each.tiers for each in vars(BEHIND_A_NAMESPACE).values())


class HoldsAModule(Flips):
    def __init__(self, tier, module):
        self.tier, self.module = tier, module

    def is_bad(self, view):
        return self.tier is self.module.OF_THE_MODULE


@dataclass(unsafe_hash=True)
class Slot:
    is_used: bool


class ChangesAKey(Flips):
    def __init__(self, table):
        self.slot = Slot(False)
        self.table = table([(self.slot, 1)])

    def is_bad(self, view):
        is_lost = self.slot not in self.table
        self.slot.is_used = True
        return is_lost


class AsksForTheClass(Flips):
    def __init__(self):
        self.books, self.calls = {"seen": set()}, 0

    def is_bad(self, view):
        seen, self.calls = self.books["seen"], min(self.calls + bool(view.jobs), 4)
        for job in view.jobs:
            seen.add(job.id)
        return self.calls == 4 and isinstance(seen, set)


class HasASlot:
    __slots__ = ("limit",)


class HidesAnAttribute(HasASlot, Flips):
    def __init__(self):
        self.limit, vars(self)["limit"] = 2, 1

    def is_bad(self, view):
        return self.limit == 2


class PatchesACounter(Flips):
    def __init__(self):
        self.counts = Counter()
        self.counts.total = lambda: 2

    def is_bad(self, view):
        return self.counts.total() == 2


@functools.cache
def _first_flip(policy):
    return policy.flip


class IsAKeyOfACache(Flips):
    def is_bad(self, view):
        return _first_flip(self) != self.flip


class Attributes(dict):
    def __init__(self):
        self.__dict__ = self


class Borg:
    shared = {}  # noqa: RUF012

    def __init__(self):
        self.__dict__ = self.shared


class WritesHereAndReadsThere(Flips):
    """`make` gives a dict, and a second way to what it holds."""

    def __init__(self, make):
        self.here, self.there = make()
        self.here["calls"] = 0

    def is_bad(self, view):
        self.here["calls"] = min(self.here["calls"] + 1, 100)
        return self.read() == 100

    def read(self):
        return self.there.calls


class ReadsAnAdapter(WritesHereAndReadsThere):
    def read(self):
        return self.there.extra["calls"]


class ReadsByACall(WritesHereAndReadsThere):
    def read(self):
        return self.there()


class ReadsABorg(WritesHereAndReadsThere):
    def __init__(self):
        self.borg = Borg()
        self.borg.calls = 0

    def is_bad(self, view):
        borg = self.borg
        borg.calls = min(borg.calls + 1, 100)
        return Borg().calls == 100


def _own_attributes(holder):
    return vars(holder), holder


def _keywords():
    return (bound := functools.partial(lambda calls: calls)).keywords, bound


def _bound_by_hand():
    books = {}
    return books, MethodType(lambda _: books["calls"], Tier())


def _adapted():
    books = {}
    return books, logging.LoggerAdapter(logging.getLogger("books"), books)


class Singleton(type):
    made = {}  # noqa: RUF012

    def __call__(cls):
        return cls.made[cls] if cls in cls.made else cls.made.setdefault(cls, super().__call__())


class Books(metaclass=Singleton):
    calls = 0


class ReadsASingleton(WritesHereAndReadsThere):
    def __init__(self):
        self.ledger = Books()
        self.ledger.calls = 0

    def is_bad(self, view):
        books = self.ledger
        books.calls = min(books.calls + 1, 100)
        return Books().calls == 100


@functools.cache
def _tier(number):
    return Tier()


class HoldsACachedResult(Flips):
    def __init__(self):
        self.calls, self.last = 0, None
        _tier.cache_clear()

    def is_bad(self, view):
        self.calls = min(self.calls + 1, 100)
        before, self.last = self.last, _tier(1) if self.calls == 100 else None
        return before is not None and before == self.last


class AsksForTheType(Flips):
    def __init__(self):
        self.tickets = itertools.count()

    def is_bad(self, view):
        return type(self.tickets) is itertools.count and next(self.tickets) > 60


OUTLIVES = "outlives the call"
CHANGED_KEY = "with a key that has changed since it was put in"
KEPT = {
    "below zero": (CountsFromBelowZero, "violated"),
    "closure": (CountsOnAClosure, "violated"),
    "partial": (CountsOnAPartial, "violated"),
    "name": (NamesAClosure, "violated"),
    "key": (functools.partial(HoldsAKeyOfAGlobal, *BY_TIER), "violated"),
    "part": (functools.partial(HoldsAPartOfAGlobal, *BEHIND_A_NAMESPACE.inner.tiers), "violated"),
    "module": (lambda: HoldsAModule(OF_THE_MODULE, sys.modules[__name__]), "violated"),
    "counter": (PatchesACounter, "violated"),
    "dict": (lambda: ChangesAKey(dict), CHANGED_KEY),
    "set": (lambda: ChangesAKey(lambda pairs: {pairs[0][0]}), CHANGED_KEY),
    "ordered": (lambda: ChangesAKey(OrderedDict), CHANGED_KEY),
    "class": (AsksForTheClass, "is used other than by a job's id"),
    "slot": (HidesAnAttribute, "not deterministic"),
    "own dict": (lambda: WritesHereAndReadsThere(lambda: _own_attributes(Attributes())), OUTLIVES),
    "vars": (lambda: WritesHereAndReadsThere(lambda: _own_attributes(Tier())), OUTLIVES),
    "keywords": (lambda: ReadsByACall(_keywords), OUTLIVES),
    "bound": (lambda: ReadsByACall(_bound_by_hand), "violated"),
    "adapter": (lambda: ReadsAnAdapter(_adapted), OUTLIVES),
    "borg": (ReadsABorg, OUTLIVES),
    "singleton": (ReadsASingleton, OUTLIVES),
    "flyweight": (HoldsACachedResult, "a Tier that a cache holds too"),
    "type": (AsksForTheType, "asks for the very class"),
    "cache": (IsAKeyOfACache, "the cache of _first_flip takes a changed IsAKeyOfACache"),
}


@pytest.mark.parametrize("name", KEPT)
def test_a_copy_does_as_the_object_does_or_is_refused(name):
    make, expected = KEPT[name]
    assert expected in outcome(make())
    policy, state = make(), initial_state(1)
    with pytest.raises((OverCapacity, KeyError) if name == "ordered" else OverCapacity):
        for _ in range(400):
            event = Tick() if len(state.jobs) == 2 else Submit(1, 1)
            state = step(state, event, policy=policy)


@dataclass
class Record:
    calls: int = 0


class Slotted:
    __slots__ = ("calls",)

    def __init__(self):
        self.calls = 0


class Mode(enum.Enum):
    ONLY = 1

    def __init__(self, value):
        self.calls = 0


def a_function():
    pass


a_function.calls = 0
CALLS = 0


@functools.cache
def _record():
    return Record()


def _counted(holder):
    if isinstance(holder, dict | list | array.array | UserDict | ChainMap):
        key = "CALLS" if isinstance(holder, dict) else 0
        holder[key] += 1
        return holder[key]
    holder.calls += 1
    return holder.calls


def counting(find, when=lambda view: True):
    def policy(view):
        return list(view.jobs if when(view) and _counted(find()) > LATE else view.jobs[:1])

    return policy


class LazyRecord:
    @functools.cached_property
    def calls(self):
        return 0


def _with_calls(holder):
    holder.calls = 0
    return holder


@pytest.mark.parametrize(
    "holder",
    [
        *(Record(), Slotted(), SimpleNamespace(calls=0), Mode.ONLY, a_function, LazyRecord()),
        *(array.array("q", [0]), UserDict({0: 0}), ChainMap({0: 0}), argparse.Namespace(calls=0)),
        *map(_with_calls, (threading.local(), ModuleType("statistics_of_ours"))),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_change_through_an_alias_is_seen(holder):
    assert "outlives the call" in outcome(counting(lambda: holder))


class Logs:
    of_idle_ticks = []  # noqa: RUF012


UNNAMED = []


@pytest.mark.parametrize(
    ("holder", "use"),
    [
        (contextvars.ContextVar("calls", default=0), lambda held: held.set(held.get() + 1)),
        (threading.Semaphore(LATE), lambda held: held.acquire()),
        (queue.SimpleQueue(), lambda held: held.put(1)),
        (io.StringIO(), lambda held: held.write("x")),
        (logging.Logger("calls"), lambda held: held.setLevel(held.level + 1)),
        ([itertools.count()], lambda held: next(held[0])),
        ([itertools.cycle("ab")], lambda held: next(held[0])),
        (Logs, lambda held: list.append(getattr(held, f"of_{'idle'}_ticks"), 1)),
        (None, lambda held: list.append(globals()["UNNAMED"], 1)),
    ],
    ids=lambda each: type(each).__name__,
)
def test_state_in_a_library_or_under_no_name_is_seen(holder, use):
    def policy(view):
        use(holder)
        return view.jobs[:1]

    assert OUTLIVES in outcome(policy)


@pytest.mark.parametrize(
    ("is_bad", "expected"),
    [
        (lambda: time.localtime().tm_year > 9000, "reads the clock"),
        (lambda: time.strftime("%Y") > "9000", "reads the clock"),
        (lambda: os.times().user > LATE, "reads the clock"),
        (lambda: hash("vision") % LATE**2 == 0, "tested"),
        (lambda: hash((1, 2)) % LATE == 0, "holds"),
    ],
)
def test_what_differs_from_run_to_run_never_holds(is_bad, expected):
    assert expected in outcome(lambda view: view.jobs[: 1 + is_bad()])


@pytest.mark.parametrize("show", [lambda n: print(n / 1000), lambda n: print(f"{n:.1f}")])
def test_a_number_that_is_only_printed_can_overflow_a_float(show):
    def doubling(view, *, memory=1):
        show(memory)
        return Decision(view.jobs[:1], memory=1 if view.jobs else memory * 2**32)

    assert search.check(build(doubling), ["no-crash"], Options())[0].verdict is Verdict.VIOLATED


@dataclass(unsafe_hash=True)
class Phase:
    number: int = 0

    @functools.cached_property
    def width(self):
        return 1 + (self.number == 1)


def test_a_stale_cached_property_in_a_state_is_not_dropped():
    def policy(view, *, memory=Phase()):  # noqa: B008
        if memory.number != 1:
            return Decision(view.jobs[: memory.width], memory=Phase(1))
        following = copy.copy(memory)
        following.number = following.width
        return Decision(view.jobs[:1], memory=following)

    assert "the cached `width` of a Phase" in outcome(policy)


def test_a_kept_policy_may_return_a_set_only_where_order_has_no_effect():
    class Unordered(Flips):
        def __call__(self, view):
            self.flip = not self.flip
            return set(view.jobs)

    def cause(slots):
        scope = Scope(jobs=2, needs=[1], durations=[1], slots=[slots])
        made = functools.partial(base_machine, gpus=2, scope=scope, rules=Rules(slots=slots))
        return impurity(made(with_object_kept(Unordered(), made)))

    assert cause(0) is None
    assert "the order of a set" in cause(1)


def test_a_change_to_the_globals_or_to_a_cached_result_is_seen():
    assert "a step changes `CALLS`" in outcome(counting(lambda: globals()))
    assert "outlives the call" in outcome(counting(_record))


def test_a_change_that_no_short_run_makes_is_seen_by_the_search():
    calls = [0]
    policy = counting(lambda: calls, lambda view: any(job.remaining == 1 for job in view.jobs))
    assert impurity(build(policy, 40)) is None
    assert "a step changes `calls`" in outcome(policy, 40)


def test_the_context_of_decimal_is_a_hidden_input():
    assert "use `localcontext`" in outcome(
        lambda view: view.jobs[: decimal.getcontext().prec // 28]
    )


class Lazy:
    @functools.cached_property
    def limit(self):
        return [1]


def test_what_is_only_cached_is_no_change():
    lazy, sizes = Lazy(), functools.lru_cache(lambda n: [n])
    assert outcome(lambda view: view.jobs[: lazy.limit[0] * sizes(1)[0]]) == "holds"
