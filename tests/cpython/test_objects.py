"""Kept objects against a plain search, which calls a real object that is never frozen."""

import heapq
import itertools
import queue
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, NamedTuple

import pytest

from schedproof.kernel import search
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.finite_system import DroppedFieldRead, FiniteSystem, Moved
from schedproof.kernel.cpython.objects.keeper import Keeper
from schedproof.kernel.cpython.objects.kinds import CannotKeep
from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.findings import Options, Verdict
from schedproof.project.suite.stateful import with_memory_kept, with_object_kept
from schedspec import Decision, Scope, Submit, Tick, base_machine, initial_state, step

SCOPE = Scope(jobs=2, needs=[1], durations=[1, 3])
DEPTH = 6


def build(policy):
    return base_machine(policy, gpus=1, scope=SCOPE)


def kept(policy):
    return build(with_memory_kept(with_object_kept(policy, build), build))


def explored(policy, name="no-starvation", states=1500):
    machine = kept(policy)
    assert impurity(machine) is None
    return search.check(machine, [name], Options(states=states))[0]


class LeastServed:
    """Entries of jobs that have left."""

    def __init__(self):
        self.served = Counter()

    def __call__(self, view):
        chosen = sorted(view.jobs, key=lambda job: (self.served[job], -job.id))[:1]
        for job in chosen:
            self.served[job] += 1
        return chosen


class RoundRobin:
    """Sequence numbers from a count, in a heap; a set of ids; a statistic that nothing reads."""

    def __init__(self):
        self.heap, self.seen, self.tickets, self.calls = [], set(), itertools.count(), 0

    def decide(self, view):
        self.calls += 1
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


class Slices:
    """A clock, of which only differences matter, behind a closure."""

    def __init__(self):
        self.now, self.since = 0, {}
        self.clock = lambda: self.now

    def __call__(self, view):
        self.now += 1
        for job in view.jobs:
            self.since.setdefault(job.id, self.clock())
        overdue = [job for job in view.jobs if self.now - self.since[job.id] >= 2]
        return (overdue or view.jobs[::-1])[:1]


class Remembers:
    """The id of a job that has left is still held, so its entry can still be read."""

    def __init__(self):
        self.last, self.runs = None, defaultdict(int)

    def __call__(self, view):
        was_long = self.last is not None and self.runs[self.last] > 1
        chosen = view.jobs[-1:] if was_long else view.jobs[:1]
        for job in chosen:
            self.last = job.id
            self.runs[job.id] += 1
        return chosen


def least_served(view, *, memory=()):
    served = dict(memory)
    run = sorted(view.jobs, key=lambda job: served.get(job.id, 0.0))[:1]
    return Decision(run, tuple((j.id, served.get(j.id, 0.0) + (j in run)) for j in view.jobs))


def virtual_time(view, *, memory=(0, 0)):
    behind = memory[1] < memory[0]
    run = view.jobs[-1:] if behind else view.jobs[:1]
    return Decision(run, (memory[0], memory[1] + 1) if behind else (memory[0] + 2, memory[1]))


POLICIES = {
    "entries": (LeastServed, Verdict.VIOLATED),
    "count": (lambda: RoundRobin().decide, Verdict.HOLDS),
    "clock": (Slices, Verdict.HOLDS),
    "held id": (Remembers, Verdict.HOLDS),
    "ids in memory": (lambda: least_served, Verdict.VIOLATED),
    "virtual time": (lambda: virtual_time, Verdict.HOLDS),
}


def plainly(policy, events):
    """For each job that was live before the last event: where it is after, and if it waited."""
    state = before = initial_state(1, policy=policy)
    for event in events:
        before, state = state, step(state, event, policy=policy)
    stay = [state.jobs.index(job) if job in state.jobs else -1 for job in before.jobs]
    return [(at, at >= 0 and event == Tick() and not state.jobs[at].running) for at in stay]


def follow(system, make, key, events, known):
    if key not in known:
        known[key] = system.outcomes(key)
    assert len(known[key]) in (1, 3)
    runs = 0
    for moved in known[key]:
        assert type(moved) is Moved
        longer = [*events, system.machine.events[moved.event]]
        assert list(zip(moved.positions, moved.waited, strict=True)) == plainly(make(), longer)
        runs += follow(system, make, moved.key, longer, known) if len(longer) < DEPTH else 1
    return runs


@pytest.mark.parametrize("name", POLICIES)
def test_the_reduced_states_have_the_runs_of_the_real_object(name):
    make, verdict = POLICIES[name]
    with FiniteSystem(kept(make())) as system:
        runs = 0
        while not runs:
            try:
                runs = follow(system, make, system.start().key, [], {})
            except DroppedFieldRead:
                continue
    assert runs > 100 and not system.notes
    assert explored(make()).verdict is verdict
    assert explored(make(), "no-crash").verdict is Verdict.HOLDS


class Tires:
    """It counts the entries of jobs that have left, so they must stay."""

    def __init__(self):
        self.ran = {}

    def __call__(self, view):
        for job in view.jobs:
            self.ran[job.id] = True
        assert len(self.ran) < 4
        return view.jobs[:1]


class Expires:
    """The counter looks like a clock for as long as the trial lasts."""

    def __init__(self):
        self.now, self.began = 0, None

    def __call__(self, view):
        self.now += 1
        if len(view.jobs) < 2 or view.jobs[0].waited < 4:
            self.began = self.now
        assert self.now - self.began < 1 or self.now < 9
        return view.jobs[-1:]


@pytest.mark.parametrize("policy", [Tires, Expires])
def test_what_can_be_read_is_not_reduced_away(policy):
    assert explored(policy(), "no-crash", states=3000).verdict is Verdict.VIOLATED


class Peeks(LeastServed):
    def __call__(self, view):
        try:
            size = len(vars(self)["served"])
        except Exception:
            size = 0
        return super().__call__(view) if size < 9 else []


def test_a_use_of_dropped_entries_that_the_source_hides_is_an_error():
    with pytest.raises(MachineFault, match=r"Peeks\.served is used other than by a job's id"):
        explored(Peeks())


class Decays:
    def __init__(self):
        self.usage = 0.0

    def __call__(self, view):
        self.usage = self.usage * 0.9 + len(view.jobs)
        return view.jobs[:1]


def test_state_that_never_repeats_is_named():
    finding = explored(Decays(), states=300)
    line = Decays.__call__.__code__.co_firstlineno + 1
    assert finding.verdict is Verdict.UNKNOWN
    assert "`Decays.usage`" in finding.reason and f":{line})" in finding.reason


class WalksASet:
    def __init__(self):
        self.needs = set()

    def __call__(self, view):
        self.needs.add(8 * len(view.jobs))
        return view.jobs[-1:] if next(iter(self.needs)) else view.jobs[:1]


def test_the_order_of_a_kept_set_gives_no_verdict():
    assert explored(WalksASet(), "no-crash").verdict is Verdict.UNKNOWN


@dataclass
class Tally:
    count: int = 0


TALLY = Tally()


class SharesARecord:
    def __init__(self):
        self.tally = TALLY

    def __call__(self, view):
        mine = self.tally
        mine.count += 1
        return view.jobs[:1] if TALLY.count < 1000 else []


class SharesAList:
    log: ClassVar = []

    def __call__(self, view):
        self.log.append(1)
        return view.jobs[:1]


class ChangesItsClass:
    calls = 0

    def __call__(self, view):
        type(self).calls += 1
        self.size = len(view.jobs)
        return view.jobs[:1]


@pytest.mark.parametrize("policy", [SharesARecord, SharesAList, ChangesItsClass])
def test_what_the_code_also_reaches_elsewhere_may_not_change(policy):
    assert "outlives the call" in impurity(kept(policy()))


class KnowsItsHash:
    def __init__(self):
        self.own, self.calls = hash(self), 0

    def __call__(self, view):
        self.calls = 1 - self.calls
        return view.jobs[: 2 if hash(self) == self.own else 1]


def test_an_object_that_takes_a_hash_is_not_copied():
    with pytest.raises(CannotKeep, match="takes a hash"):
        Keeper(KnowsItsHash(), [KnowsItsHash.__call__], {})


def test_an_object_that_never_changes_is_left_to_be_compiled():
    @dataclass
    class Oldest:
        most: int = 1

        def __call__(self, view):
            return view.jobs[: self.most]

    policy = Oldest()
    assert with_object_kept(policy, build) is policy


class Entry(NamedTuple):
    weight: float
    tally: Tally


@dataclass(slots=True)
class Everything:
    entry: Entry
    heap: list
    recent: deque
    order: OrderedDict
    waiting: queue.PriorityQueue = field(default_factory=queue.PriorityQueue)
    lock: object = field(default_factory=threading.RLock)
    itself: object = None
    add: object = None


def test_a_copy_has_the_shape_of_the_original():
    entry = Entry(-0.0, Tally())
    order = OrderedDict(a=True, b=1, c=frozenset({(1, 2), ()}))
    order.move_to_end("a")
    root = Everything(entry, [entry, entry.tally], deque([1, 2], maxlen=2), order)
    root.itself, root.add = root, partial(root.recent.append, 3)
    root.waiting.put(5)
    keeper = Keeper(root, [], {})
    twin, again = keeper.call(keeper.initial, lambda each: each, ())
    assert again == keeper.initial and twin is not root
    assert twin.itself is twin and twin.heap[0] is twin.entry and twin.heap[1] is twin.entry.tally
    assert repr((twin.entry, [*twin.order])) == repr((entry, [*order])) and twin.order == order
    twin.add()
    assert twin.recent == deque([2, 3]) and root.recent == deque([1, 2])
    assert twin.waiting.get_nowait() == 5 and twin.waiting.empty()


@pytest.mark.parametrize("held", [iter([1]), itertools.count(0, 2), threading.Thread(), None])
def test_what_is_not_listed_is_refused(held):
    if held is None:
        held = threading.Lock()
        held.acquire()
    with pytest.raises(CannotKeep, match=r"Tally\.count holds"):
        Keeper(Tally(held), [], {})


def test_a_run_has_the_true_numbers():
    machine = kept(Slices())
    state = machine.initial
    for event in [Submit(1, 1), Tick(), Submit(1, 3), Tick(), Tick()]:
        state = machine.step(state, event)
    assert repr(state.memory) == "Slices(now=3, since={id 1: 2})"
