"""Each named property catches the run that it is for, and lets its nearest good twin pass."""

from functools import partial, reduce

import pytest

from schedspec import (
    Admission,
    Breach,
    Crash,
    Decision,
    Fail,
    GpuKind,
    Grant,
    Kind,
    Layout,
    Lease,
    Leases,
    Monitor,
    Queue,
    Recover,
    Return,
    Rules,
    Scope,
    Submit,
    Tenant,
    base_machine,
)
from schedspec.policies import (
    fcfs,
    first_fit,
    pinned_priority,
    preemptive_priority,
    reference,
    strict_priority,
)
from schedspec.properties import NAMED_PROPERTIES
from specimens import T


def victim(name, events, *, policy=fcfs, terms=None, gpus=2, **rules):
    """The id of the job that the property names on this run, or None."""
    asks = [event for event in events if isinstance(event, Submit)]
    fields = list(zip(Kind().columns, Submit.__match_args__, strict=True))
    kinds = [Kind(**{many: [getattr(ask, one)] for many, one in fields}) for ask in asks]
    scope = Scope(jobs=9, kinds=kinds)
    machine = base_machine(
        policy, gpus=gpus, scope=scope, rules=Rules(**rules), also={name: terms or {}}
    )
    try:
        reduce(machine.step, events, machine.initial)
    except machine.properties[name].error as breach:
        return breach.jobs[0]
    return None


def evicts_everyone(view):
    return preemptive_priority(view)[:1]


def least_urgent_alone(view):
    return sorted(view.jobs, key=lambda job: job.priority)[:1]


def takes_one_back(view):
    return [Grant(job, job.need - job.running) for job in view.jobs]


def urgent_alone(view):
    return [job for job in view.jobs if job.priority > 0] or list(view.jobs)


def newest_alone(view):
    return view.jobs[-1:]


def never_twice(view):
    return [job for job in view.jobs if not job.running]


def on_first_node(view):
    return Decision(view.jobs, leases=[Lease(job.id, 0, job.need) for job in view.jobs])


TWO = (Tenant(1, 1), Tenant(1, 1))
BORROWED = (Submit(1, 9), Submit(1, 9), T, Submit(1, 9, tenant=1), T, T)
PINNED = (Submit(1, 9, pinned=True, slots=1), T, Submit(1, 9, 1, slots=1), Submit(2, 1, 2), T)
PROMISING = Admission(longest=2, queues=(Queue(priority=0, promise=9),))
NO_INHERITANCE = partial(pinned_priority, inherit=False)


def on_nodes(**switches):
    return {"nodes": (1, 1), "leases": Leases(**switches)}


CASES = [
    (
        "bounded-wait",
        (Submit(2, 3), Submit(1, 1), T, T, T),
        {"terms": {"ticks": {1: 2}}},
        {"terms": {"ticks": {1: 3, 2: 0}}},
        1,
    ),
    (
        "deadlines",
        (Submit(2, 1), Submit(2, 1, 1, deadline=1), T),
        {},
        {"policy": strict_priority},
        1,
    ),
    (
        "keeps-promise",
        (Submit(1, 2), T, Submit(2, 1), Submit(1, 2), T, T),
        {"policy": first_fit, "admission": PROMISING},
        {"admission": PROMISING},
        1,
    ),
    (
        "no-inversion",
        (Submit(2, 3), T, Submit(1, 1, 1), T),
        {"policy": strict_priority},
        {"policy": preemptive_priority},
        1,
    ),
    (
        "no-inversion",
        PINNED,
        {"policy": NO_INHERITANCE, "slots": 1},
        {"policy": pinned_priority, "slots": 1},
        2,
    ),
    (
        "no-inversion",
        (Submit(1, 3, slots=1), Submit(1, 3, 1, slots=1), T),
        {"slots": 1},
        {"policy": preemptive_priority, "slots": 1},
        1,
    ),
    (
        "work-conserving",
        (Submit(1, 3), Submit(2, 1), Submit(1, 1), T),
        {},
        {"policy": first_fit},
        2,
    ),
    (
        "minimal-eviction",
        (Submit(1, 3), T, Submit(1, 1, 1), T),
        {"policy": evicts_everyone},
        {"policy": preemptive_priority},
        0,
    ),
    (
        "minimal-eviction",
        (Submit(2, 3), T, T),
        {"policy": takes_one_back, "partial_grants": True},
        {"partial_grants": True},
        0,
    ),
    *(
        (
            "minimal-eviction",
            (*[Submit(1, 3)] * running, T, Submit(1, 1, 1), T),
            {"policy": urgent_alone, "nodes": (1, 1), "eviction_delay": delay},
            {"policy": preemptive_priority, "nodes": (1, 1), "eviction_delay": delay},
            0,
        )
        for running, delay in [(2, 1), (2, 0), (1, 0)]
    ),
    (
        "no-inversion",
        (Submit(1, 1), Submit(1, 1, 1), T),
        {"policy": least_urgent_alone},
        {"policy": strict_priority},
        1,
    ),
    (
        "fair-share",
        BORROWED,
        {"tenants": TWO, "terms": {"lag": 1}},
        {"tenants": TWO, "terms": {"lag": 2}},
        2,
    ),
    ("fair-share", BORROWED, {"tenants": TWO}, {"tenants": TWO, "terms": {"deviation": 1}}, 2),
    (
        "reclaim",
        BORROWED,
        {"policy": reference, "tenants": TWO, "eviction_delay": 1},
        {"policy": reference, "tenants": TWO, "eviction_delay": 1, "terms": {"ticks": 1}},
        2,
    ),
    (
        "fastest-free",
        (Submit(1, 4), T),
        {"gpu_kinds": (GpuKind("slow", 1), GpuKind("fast", 1, speed=2))},
        {"gpu_kinds": (GpuKind("fast", 1, speed=2), GpuKind("slow", 1))},
        0,
    ),
    (
        "work-conserving",
        (Submit(1, 4, most=2), T),
        {},
        {"policy": lambda view: [Grant(job, job.most) for job in view.jobs]},
        0,
    ),
    (
        "no-inversion",
        (Submit(2, 3, 1), T, Submit(1, 1), T),
        {"policy": newest_alone, "eviction_delay": 1},
        {"policy": preemptive_priority, "eviction_delay": 1},
        0,
    ),
    (
        "work-conserving",
        (Submit(1, 3), T, T),
        {"policy": never_twice, "eviction_delay": 1},
        {"eviction_delay": 1},
        0,
    ),
    (
        "work-conserving",
        (Submit(1, 3), Submit(1, 3), T),
        {"policy": on_first_node, "nodes": (1, 1)},
        {"nodes": (1, 1)},
        1,
    ),
    ("gang-atomic", (Submit(2, 3), T), on_nodes(transactional=False), on_nodes(), 0),
    (
        "gang-atomic",
        (Submit(1, 9), T, Fail(0), T, T, Return(0), Submit(1, 1), T),
        on_nodes(fencing=False),
        on_nodes(),
        1,
    ),
    ("no-leak", (Submit(2, 3), T, Crash(), Recover(), T), on_nodes(reconcile=False), on_nodes(), 0),
]


@pytest.mark.parametrize(("name", "events", "faulty", "sound", "named"), CASES)
def test_a_property_names_its_victim(name, events, faulty, sound, named):
    assert victim(name, events, **faulty) == named
    assert victim(name, events, **sound) is None


def test_every_monitor_has_a_case():
    elsewhere = {"no-livelock", "no-circular-wait", "inheritance", "queue-limit", "saved-work"}
    elsewhere |= {"bookkeeping", "well-placed"}
    assert {case[0] for case in CASES} == {*NAMED_PROPERTIES} - elsewhere


@pytest.mark.parametrize(
    "name",
    [
        "no-inversion",
        "fair-share",
        "reclaim",
        "gang-atomic",
        "no-leak",
        "deadlines",
        "keeps-promise",
        "inheritance",
        "queue-limit",
        "saved-work",
        "well-placed",
    ],
)
def test_a_property_that_could_not_fail_is_refused(name):
    with pytest.raises(ValueError, match=f"{name} could never fail"):
        victim(name, [Submit(1, 1)])


def test_a_property_yields_only_once_a_job_has_waited_that_long():
    events = (Submit(1, 9), Submit(2, 1), T, Submit(1, 1), T)
    assert victim("work-conserving", events, terms={"yields_after": 2}) == 2
    assert victim("work-conserving", events, terms={"yields_after": 1}) is None


def test_monitors_keep_their_memories_apart():
    def counting(by):
        return Monitor(type("Own", (Breach,), {}), lambda moment, count: count + by, memory=0)

    scope = Scope(jobs=2, needs=[1], durations=[1])
    own = {"ones": counting(1), "tens": counting(10)}
    machine = base_machine(fcfs, gpus=1, scope=scope, also=["work-conserving"], own=own)
    assert reduce(machine.step, [T, T], machine.initial).notes == (2, 20)


@pytest.mark.parametrize("name", ["no-inversion", "inheritance"])
def test_choosing_a_job_that_finds_no_room_excuses_no_stall_that_it_waits_on(name):
    def all_by(key):
        return lambda view: sorted(view.jobs, key=key)

    events = (*PINNED[:3], Submit(3, 1, 2, layout=Layout.ONE_NODE), T)
    cluster = {"gpus": 5, "nodes": (3, 2), "slots": 1}
    assert victim(name, events, policy=all_by(lambda job: -job.priority), **cluster) == 2
    assert victim(name, events, policy=all_by(lambda job: not job.pinned), **cluster) is None


def test_a_job_may_wait_for_a_place_that_is_being_vacated():
    def newest_on_first_node(view):
        return Decision(view.jobs[-1:], leases=[Lease(view.jobs[-1].id, 0, 2)])

    events = (Submit(2, 3), T, Submit(2, 3), T, T)
    cluster = {"gpus": 3, "nodes": (2, 1), "eviction_delay": 2}
    assert victim("work-conserving", events, policy=newest_on_first_node, **cluster) is None
