"""A policy that keeps state on its object, compiled, against the same object in CPython."""

import heapq
import itertools
import operator
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass

import pytest

from schedproof.guessing.prove.any_size import prove_any_size
from schedproof.kernel import search
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.findings import Options, Verdict
from schedproof.kernel.python import Unsupported, lower
from schedproof.kernel.python.hints import event_type, state_type
from schedproof.project.suite.stateful import with_memory_kept, with_object_kept
from schedproof.project.suite.twins import twins_of
from schedspec import Decision, Scope, base_machine

NAMES = ["no-crash", "no-starvation"]


def build(policy):
    return base_machine(policy, gpus=1, scope=Scope(jobs=2, needs=[1], durations=[1, 3]))


def machines(policy):
    kept = with_memory_kept(with_object_kept(policy, build), build)
    return build(kept), build(twins_of(policy, kept, build(kept))[0])


def is_native(finding):
    return not any("CPython" in note for note in finding.notes)


@dataclass
class Account:
    served: float = 0.0


class LeastServed:
    """Objects in a table whose entries outlive their jobs."""

    def __init__(self):
        self.accounts = defaultdict(Account)

    def __call__(self, view):
        chosen = sorted(view.jobs, key=lambda job: (self.accounts[job.id].served, job.id))[:1]
        for job in chosen:
            self.accounts[job.id].served += 0.5
        return chosen


class Tickets:
    """Sequence numbers and ids in a heap."""

    def __init__(self):
        self.heap, self.seen, self.tickets = [], set(), itertools.count()

    def decide(self, view):
        live = {job.id: job for job in view.jobs}
        for name in live:
            if name not in self.seen:
                self.seen.add(name)
                heapq.heappush(self.heap, (next(self.tickets), name))
        while self.heap:
            _, name = heapq.heappop(self.heap)
            if name in live:
                heapq.heappush(self.heap, (next(self.tickets), name))
                return [live[name]]
        return []


class Clock:
    def __init__(self):
        self.now, self.since = 0, OrderedDict()

    def __call__(self, view):
        self.now += 1
        for job in view.jobs:
            self.since.setdefault(job.id, self.now)
        overdue = [job for job in view.jobs if self.now - self.since[job.id] >= 2]
        return (overdue or view.jobs[::-1])[:1]


class Ring:
    def __init__(self):
        self.ring = deque()

    def __call__(self, view):
        live = {job.id: job for job in view.jobs}
        self.ring = deque(name for name in self.ring if name in live)
        self.ring.extend([name for name in live if name not in self.ring])
        self.ring.rotate(-1)
        return [live[self.ring[0]]] if self.ring else []


def virtual_time(view, *, memory=(0, 0)):
    behind = memory[1] < memory[0]
    run = view.jobs[-1:] if behind else view.jobs[:1]
    return Decision(run, (memory[0], memory[1] + 1) if behind else (memory[0] + 2, memory[1]))


@pytest.mark.parametrize(
    "policy",
    [
        LeastServed(),
        Tickets().decide,
        pytest.param(Clock(), marks=pytest.mark.slow),
        pytest.param(Ring(), marks=pytest.mark.slow),
        virtual_time,
    ],
)
def test_a_twin_is_searched_natively_and_has_the_waits_of_the_object(policy):
    frozen, twin = machines(policy)
    compiled = search.check(frozen, NAMES, Options(states=50_000), twin)
    plain = search.check(frozen, NAMES, Options(states=50_000))
    assert is_native(compiled[0]) and not is_native(plain[0])
    assert compiled[0].verdict is Verdict.HOLDS
    assert [(f.verdict, f.worst_wait) for f in compiled] == [
        (f.verdict, f.worst_wait) for f in plain
    ]


class Shares:
    """A snapshot would part the two lists, and the second would never grow."""

    def __init__(self):
        self.one, self.other = [], []

    def __call__(self, view):
        if self.one:
            self.one.append(1)
        else:
            self.one = self.other = [1]
        assert len(self.other) < 3
        return view.jobs[:1]


class SharesAnAccount:
    def __init__(self):
        self.pair = []

    def __call__(self, view):
        if not self.pair:
            self.pair += [Account()] * 2
        self.pair[0].served += 1
        assert self.pair[1].served < 3
        return view.jobs[:1]


class LooksBack:
    """It reads the entry of a job that has left."""

    def __init__(self):
        self.last, self.runs = None, Counter()

    def __call__(self, view):
        is_gone = self.last is not None and all(job.id != self.last for job in view.jobs)
        assert not (is_gone and self.runs[self.last] == 3)
        for job in view.jobs[:1]:
            self.last = job.id
            self.runs[job.id] += 1
        return view.jobs[:1]


class AsksForTheClass:
    def __init__(self):
        self.runs = {}

    def __call__(self, view):
        for job in view.jobs[:1]:
            self.runs[job.id] = self.runs.get(job.id, 0) + 1
        assert not (view.jobs[1:] and view.jobs[1].waited == 2 and self.is_a_dict("ru"))
        return view.jobs[:1]

    def is_a_dict(self, start):
        return isinstance(getattr(self, start + "ns"), dict)


class Expires:
    """The counter looks like a clock for as long as the trial lasts."""

    def __init__(self):
        self.now, self.began = 0, 0

    def __call__(self, view):
        self.now += 1
        if len(view.jobs) < 2 or view.jobs[0].waited < 4:
            self.began = self.now
        assert self.now - self.began < 1 or self.now < 9
        return view.jobs[-1:]


@pytest.mark.parametrize("policy", [Shares, SharesAnAccount, LooksBack, AsksForTheClass, Expires])
def test_what_a_twin_would_lose_is_found_all_the_same(policy):
    frozen, twin = machines(policy())
    [finding] = search.check(frozen, ["no-crash"], Options(states=3000), twin)
    assert finding.verdict is Verdict.VIOLATED


class GetsTheClass(AsksForTheClass):
    def is_a_dict(self, start):
        return isinstance(operator.attrgetter("runs")(self), dict)

    def __call__(self, view):
        for job in view.jobs[:1]:
            self.runs[job.id] = min(self.runs.get(job.id, 0) + 1, 3)
        assert self.is_a_dict("")
        return view.jobs[:1]


def test_a_table_by_id_never_answers_for_the_class_of_the_real_one():
    machine, twin = machines(GetsTheClass())
    with pytest.raises(Unsupported, match="isinstance"):
        lower(twin.step, (state_type(twin), event_type(twin)))
    with pytest.raises(MachineFault, match="other than by a job's id"):
        search.check(machine, ["no-crash"], Options(), twin)


class ComesToShare:
    def __init__(self):
        self.queues, self.current = [[], []], []

    def __call__(self, view):
        self.current.append(1)
        is_shared = bool(self.queues[0])
        self.current.clear()
        self.current = self.queues[0]
        return list(view.jobs if is_shared and view.gpus > 100 else view.jobs[:1])


def test_no_proof_assumes_away_an_alias_that_every_run_makes():
    policy = ComesToShare()
    kept = with_object_kept(policy, build)
    twin = build(twins_of(policy, kept, build(kept))[1])
    finding = prove_any_size(twin, ["capacity"], Options())["capacity"]
    assert finding.verdict is Verdict.UNKNOWN and "in two places" in finding.reason


class Decays:
    def __init__(self):
        self.usage = 0.0

    def __call__(self, view):
        self.usage = self.usage * 0.9 + len(view.jobs)
        return view.jobs[:1]


def test_state_that_never_repeats_is_named_after_a_native_search():
    frozen, twin = machines(Decays())
    [finding] = search.check(frozen, ["no-crash"], Options(states=5000), twin)
    assert finding.verdict is Verdict.UNKNOWN and is_native(finding)
    assert "`Decays.usage`" in finding.reason


def decays_in_memory(view, *, memory=(0.0,)):
    return Decision(view.jobs[:1], (memory[0] * 0.9 + len(view.jobs),))


def test_so_is_a_memory_of_floats():
    frozen, twin = machines(decays_in_memory)
    [finding] = search.check(frozen, ["no-crash"], Options(states=5000), twin)
    assert "`memory` keeps taking new values" in finding.reason
