"""Faulty policies on machines with a random choice of features, and runs that show them up."""

import random
from dataclasses import dataclass, replace
from functools import partial

from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.growing_run import Walk
from schedproof.kernel.replay.judge import judge
from schedspec import (
    Admission,
    Always,
    Breach,
    Decision,
    Decisions,
    Grant,
    Layout,
    Lease,
    Leases,
    Monitor,
    Preemption,
    Queue,
    Rules,
    Scope,
    Submit,
    Tenant,
    Tick,
    base_machine,
)
from schedspec.environment import is_repair
from schedspec.placement import free_gpus, less, place
from schedspec.properties.setting import Vacuous

ORDERS = [
    lambda job: job.id,
    lambda job: -job.id,
    lambda job: -job.priority,
    lambda job: job.priority,
    lambda job: job.running,
    lambda job: job.need,
    lambda job: -job.need,
    lambda job: job.remaining,
    lambda job: job.tenant,
    lambda job: -job.deadline,
    lambda job: job.held,
]
SHARES = [lambda job: 0, lambda job: job.need // 2, lambda job: job.held or 1]
"""What a job is granted before any job is given the rest of its need."""
FAULTS = ["raises", "invents", "unpins", "unpins", "overcommits", "hoards", "idles"]


@dataclass(frozen=True)
class Faulty:
    order: object
    preempts: bool
    skips: bool
    spreads: bool
    first_share: object
    fault: str

    def __call__(self, view):
        if len(view.jobs) == 3 and self.fault in ("raises", "invents", "idles"):
            if self.fault == "raises":
                raise KeyError("three")
            return [None] if self.fault == "invents" else [j for j in view.jobs if j.running]
        jobs = sorted(view.jobs, key=lambda job: (not self._stays(job), self.order(job)))
        free = view.gpus + {"overcommits": 1, "hoards": -1}.get(self.fault, 0)
        if self.first_share:
            return self._grants(jobs, free)
        run, leases = [], []
        for job in jobs:
            places = self._places(view, job, run, leases)
            if self._stays(job) or (job.need <= free and places is not None):
                run.append(job)
                leases += places or []
                free -= job.need
            elif not self.skips:
                break
        return Decision(run, leases=leases)

    def _stays(self, job):
        pins = job.pinned and self.fault != "unpins" and (job.running or job.held > 0)
        return pins or (job.running and not self.preempts)

    def _places(self, view, job, run, leases):
        """On the emptiest node, so that idle GPUs scatter. None if there is no room."""
        if not (view.nodes and self.spreads) or job.running:
            return []
        free = free_gpus(view, run)
        for lease in leases:
            free = less(free, [lease.gpus * (lease.node == n) for n in range(len(free))])
        if job.need <= max(free) and job.layout is not Layout.WHOLE_NODES:
            return [Lease(job.id, free.index(max(free)), job.need)]
        return [] if place(view, job, free) else None

    def _grants(self, jobs, free):
        shares = {job: (job.held or job.need) * self._stays(job) for job in jobs}
        free -= sum(shares.values())
        for wanted in (self.first_share, lambda job: job.need):
            for job in jobs:
                more = max(wanted(job) - shares[job], 0)
                more = 0 if more > free and self.skips else max(min(more, free), 0)
                shares[job] += more
                free -= more
        return [Grant(job, gpus) for job, gpus in shares.items()]


ODDS = {
    **{"nodes": 0.35, "layouts": 0.7, "partial": 0.3, "failures": 0.1, "cancel": 0.1},
    **{"loses": 0.3, "cost": 0.1, "delay": 0.25, "slots": 0.15, "pinned": 0.2, "tenants": 0.3},
    **{"events": 0.1, "deadlines": 0.1, "estimates": 0.1, "priorities": 0.5, "admission": 0.1},
    **{"large": 0.25, "crowd": 0.04, "oversized": 0.05, "fault": 0.15},
    **{"preempts": 0.5, "skips": 0.75, "spreads": 0.5},
}
"""How often a machine and its policy have each feature."""
THEMES = [
    ({}, []),
    ({}, ["bounded-wait", "work-conserving", "few-waits", "patient"]),
    ({"partial": 1, "nodes": 0}, []),
    ({"partial": 1, "nodes": 0}, ["no-circular-wait", "work-conserving", "bounded-wait"]),
    ({"nodes": 1, "layouts": 1, "preempts": 0.2, "spreads": 0.8}, []),
    ({"failures": 1, "partial": 0}, ["gang-atomic", "no-leak", "bounded-wait"]),
    ({"failures": 1, "partial": 0, "nodes": 1}, ["gang-atomic", "no-leak"]),
    ({"loses": 1, "preempts": 1, "cost": 0.3, "delay": 0.4}, []),
    ({"slots": 1, "pinned": 1, "priorities": 1, "tenants": 0}, ["no-inversion", "no-livelock"]),
    ({"tenants": 1}, ["fair-share", "reclaim"]),
    ({"preempts": 1, "skips": 0.2, "delay": 0.5, "priorities": 1}, ["minimal-eviction"]),
    ({"deadlines": 1, "admission": 1}, ["deadlines", "keeps-promise", "no-livelock"]),
    ({"fault": 1, "pinned": 0.7, "preempts": 0.8, "crowd": 0.2}, []),
]
"""Seeds take these in turn, so that few of them reach the rarer faults: odds, and what is asked."""


def setting(chance, has):
    """The GPUs, the scope and the rules."""
    unit = 409 if has["large"] else 1
    shapes = [(2, 2), (2, 2), (3, 1), (2, 2, 2), *[(1,) * 16, (2,) * 40] * (not has["failures"])]
    nodes = tuple(size * unit for size in chance.choice(shapes)) * has["nodes"]
    gpus = sum(nodes) or chance.choice([2, 4, 5]) * unit
    sizes = [1, unit, unit, 2 * unit, gpus // 2 + 1, gpus, *[gpus + 1] * has["oversized"]]
    switches = {name: chance.random() < 0.5 for name in ("transactional", "fencing", "reconcile")}
    queues = (Queue(priority=0, promise=2), Queue(priority=1, limit=1))
    loss = chance.choice([Preemption.RESTART, Preemption.CHECKPOINT])
    layouts = [Layout.ONE_NODE, Layout.WHOLE_NODES, Layout.ANYWHERE]
    features = {
        "nodes": ({"nodes": nodes}, {"layouts": layouts[has["layouts"] ^ 1 :]}),
        "partial": ({"partial_grants": not nodes and not has["failures"]}, {}),
        "cancel": ({}, {"events": ["cancel"]}),
        "failures": ({"leases": Leases(**switches)}, {"events": ["fail", "crash", "cancel"]}),
        "loses": ({"preemption": loss, "checkpoint_every": 2}, {}),
        "cost": ({"preemption_cost": 1}, {}),
        "delay": ({"eviction_delay": 1}, {"graces": (0, 1)}),
        "slots": ({"slots": 1}, {"slots": chance.choice([(0, 1), (1,), (1,), (1, 2)])}),
        "pinned": ({}, {"pinned": (False, True)}),
        "tenants": ({"tenants": (Tenant(), Tenant(2, unit))}, {"tenants": (0, 1)}),
        "events": ({"decisions": Decisions.EVENTS}, {}),
        "deadlines": ({}, {"deadlines": (0, 2)}),
        "estimates": ({}, {"estimates": (0, 1)}),
        "priorities": ({}, {"priorities": (0, 1, 2)}),
        "admission": ({"admission": Admission(longest=2, queues=queues)}, {}),
    }
    rules, asks = {}, {"jobs": 30 if has["crowd"] else chance.randint(3, 5)}
    for name, (its_rules, its_asks) in features.items():
        rules |= its_rules if has[name] else {}
        asks |= its_asks if has[name] else {}
    return gpus, Scope(needs=chance.sample(sizes, 3), durations=(1, 2, 3), **asks), Rules(**rules)


class Impatient(Breach):
    pass


def _mind_waits(moment, memory):
    for job in moment.waiting:
        if job.waited > 0:
            raise Impatient("{} waits again", job.id)


def machine_of(chance, odds, asked):
    has = {name: chance.random() < each for name, each in (ODDS | odds).items()}
    gpus, scope, rules = setting(chance, has)
    policy = Faulty(
        order=chance.choice(ORDERS),
        **{name: has[name] for name in ("preempts", "skips", "spreads")},
        first_share=rules.partial_grants and chance.choice(SHARES),
        fault=chance.choice(FAULTS) * has["fault"],
    )
    build = partial(base_machine, policy, gpus=gpus, scope=scope, rules=rules)
    name = chance.choice(asked or ["no-livelock"])
    if name == "few-waits":
        return build(own={name: Always(lambda state: all(j.waited < 3 for j in state.jobs))})
    if name == "patient":
        return build(own={name: Monitor(Impatient, _mind_waits)})
    terms = {"bounded-wait": {"ticks": chance.randint(0, 5)}, "fair-share": {"lag": 1}}
    try:
        return build(also={name: terms.get(name, {})})
    except Vacuous:
        return build()


def counterexamples(seed):
    """The first that a few random runs find, with their machine. A seed may have none."""
    chance = random.Random(seed)
    machine = machine_of(chance, *THEMES[seed % len(THEMES)])
    loops = "no-livelock" in machine.properties and not machine.step.keywords["policy"].fault
    for tries_left in reversed(range(3 if loops else 8)):
        if violations := _violations(machine, chance, loops or not tries_left):
            return [(machine, violation) for violation in violations]
    return []


def _violations(machine, chance, loops):
    submits = [event for event in machine.events if isinstance(event, Submit)]
    submits = [
        each for each in submits if each.layout is not Layout.ONE_NODE or _is_small(machine, each)
    ]
    submits = chance.choices(submits, k=4)
    mishaps = [event for event in machine.events if not isinstance(event, Submit | Tick)]
    kinds = [submits, submits, [Tick()], [Tick()], *[mishaps] * (2 if len(mishaps) > 6 else 0)]
    kinds += [mishaps or [Tick()]]
    events = chance.choices(submits, k=29 if machine.max_live == 30 else 1)
    events += [
        chance.choice(chance.choice(kinds)) for _ in range(chance.randint(1, 4 * len(kinds) - 6))
    ]
    with Stepper(machine) as stepper:
        walk = Walk(stepper, machine.initial)
        walk.follow(events)
        walk.follow([*filter(is_repair, mishaps), *[Tick()] * chance.randint(0, 2)])
    if broken := walk.broken():
        return [broken]
    if not loops:
        return []
    lap = [*chance.choices(submits, k=chance.randint(0, 2)), *[Tick()] * chance.randint(1, 3)]
    chance.shuffle(lap)
    run = Run(machine.initial, (*walk.events, *lap), len(walk.events))
    runs = {"no-starvation": run, "no-livelock": run}
    runs["deadlock-free"] = replace(run, events=tuple(walk.events), loop=None)
    asked = (name for name in runs if name in machine.properties)
    return list(filter(None, (judge(machine, name, runs[name]) for name in asked)))


def _is_small(machine, request):
    """Jobs that no node can hold would crowd out every other fault, so few are let through."""
    return request.need <= max(node.gpus for node in machine.initial.nodes) or request.priority == 2
