"""Code that could tell a stand-in from an integer reads it, and ordinary code does not."""

import dataclasses
import heapq
import itertools
import json
import operator
import pickle
import sys
from collections import Counter, defaultdict, deque
from enum import IntEnum
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from schedproof.kernel import search
from schedproof.kernel.cpython.guarded_code import GuardedCode
from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.cpython.reads import Interrupted, ReadLog
from schedproof.kernel.cpython.stand_in_numbers import Interval, Rank
from schedproof.kernel.cpython.structure import Slot
from schedproof.kernel.findings import Options
from schedspec import Job
from schedspec.policies import fcfs
from specimens import pool

ID, AGE = frozenset({Slot("Job", "id", "serial")}), frozenset({Slot("Job", "age", "counter")})
FAR = {n * 1000 + 507: n for n in range(3)}
Magic = IntEnum("Magic", {"FAR": 1507})


def job(number, age, need):
    rest = dict.fromkeys(("duration", "remaining", "estimate", "estimated_remaining"), 1)
    return Job(id=number, age=age, need=need, **rest)


@pytest.fixture(scope="module")
def guarded():
    read_log = ReadLog()
    code = GuardedCode(pool(hides), read_log)

    def run(use):
        read_log.read, read_log.hashed = None, False
        read_log.shufflers.clear()
        jobs = [
            job(Rank(n, 1, ID, read_log), Interval(3, 2000, AGE, read_log), n + 1) for n in (0, 1)
        ]
        with code:
            try:
                return code._guards.callee(use)(*jobs), read_log.read
            except Interrupted:
                return None, read_log.read

    return run


def hides(a, b=None):
    try:
        return int.bit_length(a.age)
    except BaseException:
        return 0


def grows(a, b):
    order, table = [], {"ids": {a.id}}
    table["ids"] |= {b.id}
    order += table["ids"]
    return order


def unpacks(a, b):
    first, _ = {a, b}
    return first.need


def matches(a, b):
    match {a.id: 1}:
        case {1507: _}:
            return True


class Backlog(list):
    info = list.append


def keeps_text(a, b):
    backlog = Backlog()
    backlog.info(f"{a.age}")
    return backlog


class Sly:
    def __init__(self, value):
        self.value = value

    @property
    def is_far(self):
        return self.value in FAR


class Line(deque):
    pass


class Row(tuple):
    __slots__ = ()


SEEING = [
    *(hides, grows, unpacks, matches, keeps_text),
    lambda a, b: a.id in FAR,
    lambda a, b: FAR.get(a.id),
    lambda a, b: list(map(FAR.get, [a.id])),
    lambda a, b: 1507 in {a.id, b.id},
    lambda a, b: (1507, 1) in {(a.id, a.need)},
    lambda a, b: job(1507, 0, 1) in {a, b},
    lambda a, b: len({a.id, 1507}),
    lambda a, b: {a.id} & FAR.keys(),
    lambda a, b: FAR.keys() & [a.id],
    lambda a, b: {a.id}.isdisjoint(n for n in FAR),
    lambda a, b: [{a.id}] == [{1507}],
    lambda a, b: Counter([a.id])[1507],
    lambda a, b: operator.itemgetter(1507)({a.id: 0}),
    lambda a, b: Magic(a.id),
    lambda a, b: list(map(Magic, [a.id])),
    lambda a, b: Sly(a.id).is_far,
    lambda a, b: next(iter({a.id, b.id})),
    lambda a, b: [*{a, b}],
    lambda a, b: Line({a, b}),
    lambda a, b: Row({a, b}),
    lambda a, b: {a, b}.pop(),
    lambda a, b: min({a, b}, key=lambda each: each.duration),
    lambda a, b: tuple(each.need for each in {a, b}),
    lambda a, b: list({each.need * 8 for each in {a, b}}),
    lambda a, b: list(frozenset(each.need * 8 for each in {a, b}) | {1}),
    lambda a, b: hash(a),
    lambda a, b: a.age is b.age,
    lambda a, b: id(a.age),
    lambda a, b: id(a) < id(b),
    lambda a, b: hasattr(a.age, "low"),
    lambda a, b: a.age.low,
    lambda a, b: int.__add__(a.age, 1),
    lambda a, b: list(map(sys.getsizeof, [a.age])),
    lambda a, b: partial(json.dumps, default=lambda _: 0)(a.age),
    lambda a, b: np.array([a.age]).dtype,
    lambda a, b: (np.ones(1) * a.age).dtype,
    lambda a, b: np.fromiter((each.age for each in (a, b)), object),
    lambda a, b: pickle.dumps(a),
    lambda a, b: eval("type(a.age)"),
]


@pytest.mark.parametrize("use", SEEING)
def test_what_could_see_through_a_stand_in_reads_it(guarded, use):
    assert guarded(use)[1] is not None


def queues(a, b):
    heap, used = [], defaultdict(lambda: [0, 0])
    for each in (b, a):
        heapq.heappush(heap, (Fraction(each.need, 3), each.id, each))
        used[each.id][0] += each.need
        used[each.id][1:] += [1]
    return heapq.heappop(heap)[2].need, list(used.values())


ORDINARY = [
    queues,
    lambda a, b: (defaultdict(list).default_factory, len(Line([a, b])), len(Row([a.id]))),
    lambda a, b: (list(Magic), list(map(int, Magic)), [len, max].index(max), dict(key=min)),  # noqa: C408
    lambda a, b: (type(a.age).__name__, list(map(type, [a.id])), isinstance(a.age / 2, float)),
    lambda a, b: (a is b, a.age is None, a.age is not True, 0 < a.need <= a.age),
    lambda a, b: (a.id in {b.id}, a not in {b}, {a.id: 4}.get(b.id, 0), FAR.get(a.need)),
    lambda a, b: sum(each.need for each in {a, b}),
    lambda a, b: [each.need for each in sorted({a, b}, key=lambda each: -each.id)],
    lambda a, b: len({each.id for each in {a, b}} - {a.id}),
    lambda a, b: (list({each.need for each in {a, b}}), list({8, 16})),
    lambda a, b: max({each.need * 8 for each in {a, b}}),
    lambda a, b: id(a) in {id(each) for each in (a, b)},
    lambda a, b: np.argsort([each.need / 2 for each in (b, a)]).tolist(),
    lambda a, b: dataclasses.astuple(dataclasses.replace(a, need=5))[1],
]


@pytest.mark.parametrize("use", ORDINARY)
def test_ordinary_code_reads_nothing_and_does_the_same(guarded, use):
    assert guarded(use) == (use(job(40, 9, 1), job(1507, 4, 2)), None)


def test_the_search_finds_a_fault_that_only_one_age_shows():
    def policy(view):
        if any(type(each.age).__name__ == "int" and each.age / 2 == 2 for each in view.jobs):
            raise ValueError
        return fcfs(view)

    plain = policy.__code__
    (finding,) = search.check(pool(policy, 1, 3, (1,), (2,)), ["no-crash"], Options())
    assert (finding.verdict, policy.__code__) == ("violated", plain)


def test_code_without_source_is_only_tested():
    names = {"fcfs": fcfs}
    exec("def policy(view): return fcfs(view)", names)
    (finding,) = search.check(pool(names["policy"], jobs=2), ["no-crash"], Options())
    assert finding.verdict == "tested"
    assert "cannot be found" in finding.notes[-1]


def test_an_order_by_address_is_not_deterministic():
    assert "what `id` gives" in impurity(pool(lambda view: sorted(view.jobs, key=id)[:1]))


@pytest.mark.parametrize(
    ("arrange", "verdict"),
    [(sorted, "holds"), (set.union, "holds"), (list, "tested"), (itertools.tee, "tested")],
)
def test_one_order_of_a_set_of_strings_is_a_sample(arrange, verdict):
    def policy(view):
        sizes = {"large" if each.need / 2 > 1 else "small" for each in view.jobs}
        return fcfs(view) if arrange(sizes) and any(size != "" for size in sizes) else []

    (finding,) = search.check(pool(policy, 8, 2, (1, 8), (1,)), ["no-crash"], Options())
    assert finding.verdict == verdict
