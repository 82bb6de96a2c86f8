"""Idle cost and long waits, against definitions that share no code with the engine."""

from dataclasses import replace
from fractions import Fraction

import networkx as nx
import pytest

from schedproof.kernel.findings import Options
from schedproof.kernel.replay.wait_limits import WaitLimits, judge_wait
from schedproof.kernel.search.worst_costs import measure
from schedspec import Scope, Tick, base_machine
from schedspec.policies import easy, fcfs, first_fit
from specimens import pool


def graph_of(machine):
    """Jobs are known by their place, and what none of these policies reads is forgotten."""

    def key(state):
        return tuple((job.need, job.remaining, job.running) for job in state.jobs)

    graph, states = nx.MultiDiGraph(), [machine.initial]
    graph.add_node(())
    for state in states:
        for event in (event for event in machine.events if machine.enabled(state, event)):
            after, is_tick = machine.step(state, event), event == Tick()
            states += [after] * (key(after) not in graph)
            waiting = [job for job in after.jobs if not job.running] if is_tick else []
            idle = state.gpus - sum(job.need for job in state.jobs if job not in waiting)
            stays = {
                place: (after.jobs.index(job), job in waiting)
                for place, job in enumerate(state.jobs)
                if job in after.jobs
            }
            cost = idle if waiting else 0
            graph.add_edge(key(state), key(after), cost=cost, ticks=int(is_tick), stays=stays)
    return graph


def has_loop_above(graph, mean):
    losses = nx.MultiDiGraph()
    for source, target, edge in graph.edges(data=True):
        losses.add_edge(source, target, weight=mean * edge["ticks"] - edge["cost"])
    return nx.negative_edge_cycle(losses)


def worst_total(graph):
    jobs = nx.MultiDiGraph()
    for source, target, edge in graph.edges(data=True):
        for place, (later, waited) in edge["stays"].items():
            jobs.add_edge((source, place), (target, later), weight=edge["cost"] * waited)
    return nx.dag_longest_path_length(jobs) if nx.is_directed_acyclic_graph(jobs) else None


@pytest.mark.parametrize(
    ("policy", "needs"),
    [(fcfs, (1, 4)), (first_fit, (1, 2, 4)), pytest.param(easy, (1, 3), marks=pytest.mark.slow)],
)
def test_idle_matches_networkx(policy, needs):
    machine = pool(policy, 4, 3, needs, (1, 2))
    idle, graph = measure(machine, Options()).idle, graph_of(machine)
    assert not has_loop_above(graph, idle.per_tick)
    assert has_loop_above(graph, idle.per_tick - Fraction(1, 10**6))
    assert idle.per_wait == worst_total(graph)


def test_the_search_in_cpython_measures_the_same():
    def outside_the_subset(view):
        complex(1)
        return fcfs(view)

    slow, fast = (measure(pool(p, 4, 3, (1, 4)), Options()) for p in (outside_the_subset, fcfs))
    assert "CPython" in slow.leaving.notes[0]
    assert (slow.idle, slow.leaving.worst_wait) == (fast.idle, fast.leaving.worst_wait)


@pytest.mark.parametrize("need", [1, 4])
def test_the_worst_wait_has_a_witness_and_one_tick_more_has_none(need):
    machine = pool(fcfs, 4, 3, (1, 4))
    worst = measure(machine, Options()).leaving.worst_wait[need]
    assert measure(machine, Options(), WaitLimits(None, {need: worst})).overdue is None
    limits = WaitLimits(None, {need: worst - 1})
    violation = judge_wait(machine, limits, measure(machine, Options(), limits).overdue)
    (victim,) = (job for job in violation.states[-1].jobs if job.id == violation.victim)
    assert (victim.need, victim.waited) == (need, worst)


@pytest.mark.slow
def test_only_fair_runs_count_towards_the_mean():
    scope = Scope(jobs=1, needs=[1], durations=[1], events=["crash"])
    machine = base_machine(fcfs, gpus=2, scope=scope)
    assert measure(machine, Options()).idle.per_tick == 0
    assert measure(replace(machine, assumptions={}), Options()).idle.per_tick == 2
