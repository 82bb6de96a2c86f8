"""A machine whose events are answers that a policy must not give, and settings that misfit."""

from dataclasses import replace
from functools import partial
from typing import Any

from schedspec import (
    Admission,
    Always,
    Cancel,
    Decision,
    Event,
    EvictedPinned,
    Fail,
    GpuKind,
    Grant,
    Layout,
    Lease,
    Leases,
    Machine,
    NotLive,
    OverCapacity,
    Policy,
    Queue,
    Resources,
    Rules,
    Scope,
    State,
    Submit,
    Tenant,
    Tick,
    base_machine,
    initial_state,
    step,
)
from schedspec.allocation import allocate
from schedspec.features.open_ended import UNKNOWN
from schedspec.policies import aging, fcfs, min_share, periodic_windows
from schedspec.rules import PLAIN

WHOLE = Rules(pinning=True, nodes=(2, 2), resources=Resources(cpu=2))
PARTS = Rules(pinning=True, partial_grants=True, resources=Resources(cpu=2))
ELASTIC = replace(PARTS, partial_grants=False, elastic=True)

# Job A is pinned, and runs on 1 of the 4 GPUs. B needs 2, C needs 2, and D needs too many cores.
ANSWERS = [
    (WHOLE, lambda a, b, c, d: [a, b], None),
    (WHOLE, lambda a, b, c, d: None, NotLive),
    (WHOLE, lambda a, b, c, d: a, NotLive),
    (WHOLE, lambda a, b, c, d: [a, b.id], NotLive),
    (WHOLE, lambda a, b, c, d: [a, replace(b, id=9)], NotLive),
    (WHOLE, lambda a, b, c, d: [a, b, c], OverCapacity),
    (WHOLE, lambda a, b, c, d: [a, d], OverCapacity),
    (WHOLE, lambda a, b, c, d: [b], EvictedPinned),
    (WHOLE, lambda a, b, c, d: Decision([a], wake_after=-1), ValueError),
    (WHOLE, lambda a, b, c, d: Decision([a], memory=1), TypeError),
    (WHOLE, lambda a, b, c, d: Decision([a, b], leases=[Lease(b.id, 1, 2)]), None),
    (WHOLE, lambda a, b, c, d: Decision([a, b], leases=[Lease(b.id, 1, 1)]), ValueError),
    (WHOLE, lambda a, b, c, d: Decision([a, b], leases=[Lease(b.id, 2, 2)]), ValueError),
    (WHOLE, lambda a, b, c, d: Decision([a, b], leases=[Lease(b.id, -1, 2)]), ValueError),
    (PARTS, lambda a, b, c, d: [a, b, Grant(c, 1), Grant(d, 0)], None),
    (PARTS, lambda a, b, c, d: None, NotLive),
    (PARTS, lambda a, b, c, d: [a, Grant(replace(b, id=9), 1)], NotLive),
    (PARTS, lambda a, b, c, d: [a, b, c], OverCapacity),
    (PARTS, lambda a, b, c, d: [a, d], OverCapacity),
    (PARTS, lambda a, b, c, d: [Grant(a, 0)], EvictedPinned),
    (PARTS, lambda a, b, c, d: [a, Grant(b, 3)], ValueError),
    (PARTS, lambda a, b, c, d: [a, Grant(b, -1)], ValueError),
    (ELASTIC, lambda a, b, c, d: [a, Grant(b, 0)], None),
    (ELASTIC, lambda a, b, c, d: [a, Grant(b, 1)], ValueError),
]


def one_tick(*events: Event, policy: Policy = fcfs, gpus: int = 2, **rules: Any) -> State:
    state = initial_state(gpus, policy=policy, rules=Rules(**rules))
    for event in (*events, Tick()):
        state = step(state, event, policy=policy, rules=Rules(**rules))
    return state


def model(*also: str, rules: Rules = PLAIN, by: str = "need", **scope: Any) -> object:
    whole = Scope(**{"jobs": 1, "needs": [1], "durations": [1], **scope})
    return base_machine(fcfs, gpus=2, scope=whole, rules=rules, also=also, by=by)


KIND, QUEUE, CORE = GpuKind("a", 1), Queue(priority=0, limit=1), Resources(cpu=1)
LIMITED = Admission(longest=1, queues=(QUEUE,))
TREE = (Tenant(), Tenant(parent=0))

# Each raises a ValueError with these words.
MISFITS = [
    (lambda: one_tick(nodes=(1, 2)), "3 GPUs in all"),
    (lambda: one_tick(leases=Leases()), "need nodes"),
    (lambda: one_tick(nodes=(2,), gpu_kinds=(KIND, GpuKind("b", 1))), "whole nodes"),
    (lambda: one_tick(nodes=(1, 1), gpu_kinds=(KIND,)), "whole nodes"),
    (lambda: one_tick(policy=lambda view, memory: []), "needs a default"),
    (lambda: one_tick(Fail(0)), "under rules with leases"),
    (lambda: one_tick(Submit(1, 1), Cancel(job=0), Cancel(job=0)), "no live job"),
    (lambda: one_tick(Submit(1, 1), Cancel(job=1)), "no live job"),
    (lambda: one_tick(policy=partial(aging, period=0)), "period"),
    (lambda: one_tick(policy=partial(aging, cap=-1)), "cap"),
    (lambda: one_tick(policy=partial(periodic_windows, length=0)), "length"),
    (lambda: one_tick(policy=partial(periodic_windows, length=8)), "length"),
    (lambda: one_tick(policy=partial(min_share, window=0)), "window"),
    (lambda: one_tick(policy=partial(min_share, share=-1)), "share"),
    (lambda: allocate(-1, [1]), "negative"),
    (lambda: allocate(1, [-1]), "negative"),
    (lambda: model(needs=[0]), "1 or more"),
    (lambda: model(by="colour"), "classes"),
    (lambda: model("capacity", "no-such"), "none of"),
    (lambda: model("queue-limit"), "could never fail"),
    (lambda: model("queue-limit", rules=Rules(admission=LIMITED, leases=Leases())), "a failure"),
    (lambda: model(rules=Rules(admission=replace(LIMITED, queues=(QUEUE,) * 2))), "two queues"),
    (lambda: model(rules=Rules(gpu_kinds=(KIND, KIND))), "same name"),
    (lambda: model(rules=Rules(tenants=(Tenant(name="a"),) * 2)), "same name"),
    (lambda: model(rules=Rules(tenants=(Tenant(parent=0),))), "listed before"),
    (lambda: model(rules=Rules(tenants=(Tenant(guarantee=3),))), "more GPUs than"),
    (lambda: model(rules=Rules(tenants=(Tenant(), Tenant(1, 1, parent=0)))), "smaller guarantee"),
    (lambda: model(rules=Rules(tenants=TREE)), "without children"),
    (lambda: model(rules=Rules(tenants=TREE), tenants=[2]), "there is not"),
    (lambda: model(rules=Rules(speedups=(0,))), "1 or more"),
    (lambda: model(rules=Rules(eviction_delay=1), mosts=[2]), "cannot go with"),
    (lambda: model(slots=[1]), "so set slots"),
    (lambda: model(rules=Rules(resources=CORE)), "how much"),
    (lambda: model(rules=Rules(resources=CORE), resources=[Resources(disk=1)]), "must name"),
    (lambda: model(rules=Rules(nodes=(2,)), mosts=[2], layouts=[Layout.WHOLE_NODES]), "whole"),
    (lambda: model(growths=[1], durations=[UNKNOWN]), "without end"),
]


def is_met_rightly(number: int) -> bool:
    rules, answer, expected = ANSWERS[number]
    state = initial_state(4, rules=rules)
    for event in (
        Submit(1, 2, pinned=True, resources=Resources(cpu=1)),
        Tick(),
        Submit(2, 1, resources=Resources(cpu=1)),
        Submit(2, 1, resources=Resources(cpu=0)),
        Submit(1, 1, resources=Resources(cpu=2)),
    ):
        state = step(state, event, rules=rules)
    try:
        step(state, Tick(), policy=lambda view: answer(*view.jobs), rules=rules)
    except Exception as error:
        return type(error) is expected
    return expected is None


def is_refused(number: int) -> bool:
    attempt, words = MISFITS[number]
    try:
        attempt()
    except ValueError as error:
        return words in error.args[0]
    return False


machine = Machine(
    initial=-1,
    events=range(len(ANSWERS) + len(MISFITS)),
    enabled=lambda state, number: state == -1,
    step=lambda state, number: number,
    properties={
        "refuses-bad-answers": Always(lambda n: not 0 <= n < len(ANSWERS) or is_met_rightly(n)),
        "refuses-misfits": Always(lambda n: n < len(ANSWERS) or is_refused(n - len(ANSWERS))),
    },
    scope=f"{len(ANSWERS)} answers to one queue of four jobs, and {len(MISFITS)} bad settings",
)
