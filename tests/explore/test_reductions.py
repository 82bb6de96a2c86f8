"""On generated policies and scopes, no reduction changes a verdict or a worst wait.

The oracle shares nothing with the engine: it steps plain records, and asks networkx.
"""

from dataclasses import replace
from random import Random

import networkx as nx
import pytest

import programs
from cpython_search import check_in_cpython
from schedproof.kernel import search
from schedproof.kernel.findings import Options
from schedproof.kernel.replay.judge import judge
from schedspec import OverCapacity, Preemption
from specimens import pool

CAP = 3
"""No generated policy tells waits of this length or more apart."""
KEYS = ["0", "job.id", "-job.id", "job.need", "-job.need", "job.remaining", "-job.priority"]
KEYS += ["job.duration", "not job.running", "job.waited < 2", "-min(job.waited, 3)"]
KEYS += ["job.need * job.estimated_remaining", "job.waited // 3 == 0"]
TESTS = ["job.need <= free"] * 8 + ["job.need < free or not run", "job.need <= free + 1"]
TESTS += ["job.need <= free and (job.duration < 2 or not run)", "job.need in (1, free)"]
TESTS += ["job.need <= free and len(run) < 2", "job.need <= free and job.waited > 0"]
MISSES = [
    "continue",
    "continue",
    "break",
    "break",
    "free -= job.waited >= 3",
    "free -= job.priority",
]
MISSES += ["free //= len(view.jobs) - 3"]


def generated(seed, *, wide=False):
    random = Random(seed)
    pick = random.choice
    source = f"""
def policy(view):
    run = [job for job in view.jobs if {pick(["job.running", "False"])}]
    free = view.gpus - sum(job.need for job in run)
    for job in sorted(view.jobs, key=lambda job: ({pick(KEYS)}, {pick(KEYS)})):
        if job in run:
            continue
        if {pick(TESTS)}:
            run.append(job)
            free -= job.need
        else:
            {pick(MISSES)}
    return run
"""
    gpus = pick([2, 3, 4]) + 2 * wide
    machine = pool(
        programs.compiled(source, f"policy {seed}")["policy"],
        gpus=gpus,
        jobs=3 + (wide and "priority" not in source and "waited" not in source),
        needs=random.sample(range(1, gpus + 1), 2 + 2 * wide),
        durations=pick([(1, 2, 3), (4, 1, 2)] if wide else [(1, 2), (2,), (1, 3)]),
        priorities=(0, 1, 2)[: 2 + wide] if "priority" in source else (0,),
        preemption=pick([Preemption.RESUME, Preemption.RESUME, Preemption.RESTART]),
    )
    return machine, source


def oracle(machine, cap):
    def canonical(state):
        jobs = [
            replace(j, id=i, waited=min(j.waited, cap), age=0) for i, j in enumerate(state.jobs)
        ]
        return replace(state, jobs=tuple(jobs), next_id=len(jobs))

    broken, ticks, stays = set(), nx.DiGraph(), nx.DiGraph()
    pending, seen = [machine.initial], {repr(machine.initial)}
    while pending:
        state = pending.pop()
        source = repr(state)
        for event in filter(lambda event: machine.enabled(state, event), machine.events):
            try:
                after = machine.step(state, event)
            except Exception as error:
                broken.add("capacity" if isinstance(error, OverCapacity) else "no-crash")
                continue
            target = repr(stored := canonical(after))
            if event == machine.tick and state.jobs:
                ticks.add_edge(source, target)
            for position, job in enumerate(after.jobs):
                waited = event == machine.tick and not job.running
                stays.add_edge((source, job.id, job.need), (target, position, job.need), w=waited)
            if target not in seen:
                seen.add(target)
                pending.append(stored)
    worst = {}
    for need in {node[2] for node in stays}:
        own = stays.subgraph(node for node in stays if node[2] == need).copy()
        worst[need] = (
            nx.dag_longest_path_length(own, "w") if nx.is_directed_acyclic_graph(own) else None
        )
    if not nx.is_directed_acyclic_graph(ticks):
        broken.add("deadlock-free")
    if None in worst.values():
        broken.add("no-starvation")
    return broken, None if broken & {"capacity", "no-crash"} else worst


def compare(seed):
    machine, source = generated(seed)
    asked = list(machine.properties)
    broken, worst = oracle(machine, CAP if "waited" in source else 0)
    searches = {
        "reduced": search.check(machine, asked, Options()),
        "not reduced": search.check(machine, asked, Options(reduce=False)),
        "cpython": check_in_cpython(machine, asked),
    }
    for name, findings in searches.items():
        context = f"{name}, {machine.scope}{source}"
        assert name == "cpython" or not findings[0].notes, context
        assert {each.property for each in findings if each.verdict == "violated"} == broken, context
        assert findings[-1].worst_wait == worst, context
        for each in findings:
            assert each.verdict != "unknown" or worst is None, context
            assert not each.counterexample or judge(machine, each.property, each.counterexample)


@pytest.mark.parametrize("seed", range(5))
def test_generated_policies(seed):
    compare(seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5, 300))
def test_many_generated_policies(seed):
    compare(seed)


def compare_wide(seed):
    """Ranges need more values than the oracle can take, so the plain search stands in for it."""
    machine, source = generated(seed, wide=True)
    asked, context = list(machine.properties), f"{machine.scope}{source}"
    reduced, plain = (search.check(machine, asked, Options(reduce=r)) for r in (True, False))
    for one, other in zip(reduced, plain, strict=True):
        assert not one.notes and (one.verdict, one.worst_wait) == (
            other.verdict,
            other.worst_wait,
        ), context
        assert not one.counterexample or judge(machine, one.property, one.counterexample), context


@pytest.mark.parametrize("seed", range(2))
def test_generated_policies_with_many_kinds_of_job(seed):
    compare_wide(seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 120))
def test_many_generated_policies_with_many_kinds_of_job(seed):
    compare_wide(seed)
