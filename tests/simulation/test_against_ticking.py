"""The simulator, native and in CPython, against `step` called once for each tick."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from schedproof.tools.simulate.loop_memory import NEVER, REJECTED
from schedproof.tools.simulate.run import StopReason
from schedproof.tools.simulate.simulator import Simulator
from schedproof.tools.simulate.workload import Workload
from schedspec import GpuKind, Layout, Resources, Speeds
from schedspec.events import Submit, Tick
from schedspec.features.admission import Admission, Queue
from schedspec.features.leases import Leases
from schedspec.features.preemption import Preemption
from schedspec.features.resources import overdrawn
from schedspec.features.tenants import Tenant
from schedspec.features.wake_ups import Decisions
from schedspec.policies import BUILT_IN
from schedspec.policies.aging import aging
from schedspec.records import Decision, Grant
from schedspec.rules import Rules
from schedspec.transition import initial_state, step

GPUS, UNTIL = 8, 260
events = partial(Rules, decisions=Decisions.EVENTS)


def round_robin(view, memory=()):
    """It remembers whole jobs, which must not change when the live ones do."""
    stale = [old.id for old in memory for job in view.jobs if job == old and job.age > old.age]
    run, free = [], view.gpus
    for job in sorted(view.jobs, key=lambda job: job.id in stale):
        if job.need <= free:
            run.append(job)
            free -= job.need
    return Decision(run, memory=tuple(run), wake_after=3)


def hoarding(view):
    free, grants = view.gpus, []
    for job in view.jobs:
        grants.append(Grant(job, min(job.need, free)))
        free -= min(job.need, free)
    return grants


def twice_over(view):
    chosen = BUILT_IN["greedy-srpt"](view)
    return [replace(job, running=True, need=0) for job in chosen + chosen]


def spreading(view):
    run = []
    for job in view.jobs:
        is_within = sum(each.need for each in run) + job.need <= view.gpus
        if is_within and overdrawn(view, [*run, job]) < 0:
            run.append(job)
    spare = view.gpus - sum(job.need for job in run)
    widest = [job for job in run[:1] if view.elastic and job.most > job.need]
    return [*run, *(Grant(job, min(job.need + spare, job.most)) for job in widest)]


MIXED = [
    Submit(1, resources=Resources(cpu=1), speeds=Speeds(a=3, b=1)),
    Submit(1, resources=Resources(cpu=4), speeds=Speeds(a=0, b=2)),
]
ADMISSION = Admission(longest=9, queues=(Queue(priority=0, limit=3), Queue(priority=1, promise=25)))
CASES = {
    "fcfs": ("fcfs", events(), {}),
    "easy with wrong estimates": ("easy", events(), {"estimate": (1, 15)}),
    "server filling": ("server-filling-srpt", events(), {}),
    "every tick": ("greedy-srpt", Rules(preemption=Preemption.RESTART), {}),
    "polling": (partial(aging, period=4), events(poll=5), {"priority": (0, 3)}),
    "memory and wake-ups": (round_robin, events(), {}),
    "edited copies": (twice_over, events(), {}),
    "partial grants": (hoarding, events(partial_grants=True), {}),
    "cost and checkpoints": (
        "greedy-srpt",
        events(preemption=Preemption.CHECKPOINT, checkpoint_every=3, preemption_cost=3),
        {},
    ),
    "eviction delay and slots": (
        "preemptive-priority",
        events(eviction_delay=2, slots=3, preemption_cost=2),
        {"priority": (0, 3), "grace": (0, 4), "slots": (0, 3)},
    ),
    "nodes and leases": (
        "greedy-srpt",
        events(nodes=(4, 2, 2), leases=Leases(), eviction_delay=1),
        {"layout": (0, 3), "need": (1, 5)},
    ),
    "elastic and growing": (
        spreading,
        events(elastic=True, growth=True, reject_oversized=True, speedups=(1, 2, 2, 3)),
        {"need": (2, 7), "most": (0, 8), "growth": (0, 2), "duration": (1, 20)},
    ),
    "resources and kinds": (
        spreading,
        events(
            resources=Resources(cpu=6), nodes=(4, 4), gpu_kinds=(GpuKind("a", 4), GpuKind("b", 4))
        ),
        {"need": (1, 5), "resources": (0, 2), "speeds": (0, 2)},
    ),
    "admission": ("fcfs", events(admission=ADMISSION), {"priority": (0, 2), "need": (1, 10)}),
    "reference": (
        "reference",
        events(poll=3, pinning=True, tenants=(Tenant(1, 2), Tenant(2))),
        {"priority": (0, 2), "tenant": (0, 2), "pinned": (0, 2)},
    ),
}


def workload(seed, ranges):
    random, jobs = np.random.default_rng(seed), 40
    drawn = {"need": (1, GPUS + 1), "duration": (1, 12)} | ranges
    columns = {name: random.integers(*ends, jobs) for name, ends in drawn.items()}
    arrival = np.cumsum(random.integers(0, 9, jobs))
    return Workload(arrival, columns.pop("need"), columns.pop("duration"), columns)


def ticked(policy, rules, jobs, variety):
    state, at = initial_state(GPUS, policy=policy, rules=rules), 0
    found = {name: [NEVER] * len(jobs) for name in ("start", "end")}
    found |= {name: [0] * len(jobs) for name in ("waited", "preemptions")}
    running = waiting = 0
    busy = []

    def watch(moment):
        busy.extend(job.need + job.extra for job in moment.holding if job.id in moment.working)
        return moment.after

    for now in range(UNTIL):
        while at < len(jobs) and jobs.arrival[at] == now:
            fields = {name: int(jobs.column(name)[at]) for name in Submit.__slots__}
            fields |= {"layout": list(Layout)[fields["layout"]], "pinned": bool(fields["pinned"])}
            for name in ("resources", "speeds", "attributes"):
                fields[name] = getattr(variety[fields[name]], name) if variety else None
            state = step(replace(state, next_id=at), Submit(**fields), policy=policy, rules=rules)
            found["end"][at] = NEVER if state.next_id > at else REJECTED
            at += 1
        before, state = state, step(state, Tick(), policy=policy, rules=rules, watch=watch)
        after = {job.id: job for job in state.jobs}
        for old in before.jobs:
            new = after.get(old.id) or replace(old, running=True, stalled=False)
            if old.id not in after:
                found["end"][old.id] = now + 1
            if new.running and found["start"][old.id] == NEVER:
                found["start"][old.id] = now
            found["waited"][old.id] = new.waited
            found["preemptions"][old.id] += old.running and not new.running
            running, waiting = running + new.running, waiting + (not new.running)
    return found, [sum(busy) / GPUS, running, waiting]


def compare(case, seeds, native):
    policy, rules, ranges = CASES[case]
    policy = BUILT_IN.get(policy, policy)
    variety = MIXED if rules.resources else ()
    simulator = Simulator(policy, GPUS, rules, poll=rules.poll, native=native, requests=variety)
    for seed in seeds:
        jobs = workload(seed, ranges)
        run = simulator.run(jobs, until=UNTIL)
        assert (run.why_not_native is None) == native
        assert run.ending in (StopReason.DRAINED, StopReason.TIME)
        expected, integrals = ticked(policy, rules, jobs, variety)
        assert {name: getattr(run, name).tolist() for name in expected} == expected, seed
        spans = np.diff(run.series.edges)
        assert [each @ spans for each in run.series[1:]] == pytest.approx(integrals)
        assert run.waited.max() > 0


@pytest.mark.parametrize("case", CASES)
def test_native_code_agrees_with_ticking(case):
    compare(case, range(3), native=True)


@pytest.mark.parametrize("case", CASES)
def test_cpython_agrees_with_ticking(case):
    compare(case, [3], native=False)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_native_code_agrees_on_many_workloads(case):
    compare(case, range(4, 60), native=True)
