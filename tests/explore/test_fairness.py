"""Liveness under assumptions, on generated machines, against a search with networkx."""

from collections import Counter
from random import Random

import networkx as nx
import pytest

import programs
import schedproof
import schedspec
from cpython_search import check_in_cpython
from schedproof.guessing import fuzz
from schedproof.guessing.shrinking.shrinker import shrink
from schedproof.kernel import search as explore
from schedproof.kernel.findings import Options
from schedproof.kernel.replay.judge import judge
from schedspec import AgainAndAgain, Drains, Eventually, EveryJobLeaves, FinitelyOften

SOURCE = """
from dataclasses import dataclass, replace
from schedspec import *

@dataclass(frozen=True)
class Task:
    id: int
    size: int
    left: int

@dataclass(frozen=True)
class Shop:
    tasks: tuple[Task, ...] = ()
    fault: int = 0
    phase: int = 0

@dataclass(frozen=True)
class Put:
    size: int
    left: int

def step(shop, event):
    tasks = list(shop.tasks)
    if isinstance(event, Put):
        free = 1 if any(task.id == 0 for task in tasks) else 0
        return replace(shop, tasks=(*tasks, Task(free, event.size, event.left)))
    if event == "fail":
        return replace(shop, fault={fail}, tasks={hurt})
    if event == "mend":
        return replace(shop, fault=max(shop.fault - 1, 0))
    if event == "flip":
        return replace(shop, phase=1 - shop.phase)
    if tasks and {works}:
        at = {pick}
        if tasks[at].left > 1:
            tasks[at] = replace(tasks[at], left=tasks[at].left - 1)
        else:
            del tasks[at]
    return replace(shop, tasks=tuple(tasks), phase={phase}, fault={wear})

def enabled(shop, event):
    if isinstance(event, Put):
        return len(shop.tasks) < 2 and {admits}
    return {mendable} if event == "mend" else True

machine = Machine(
    initial=Shop(),
    events=("tick", "fail", "mend", "flip", Put(1, 1), Put(1, 2), Put(2, 1), Put(2, 2)),
    step=step,
    enabled=enabled,
    tick="tick",
    live=lambda shop: shop.tasks,
    identity=lambda task: task.id,
    waits=lambda task: {waits},
    job_class=lambda task: task.size,
    repairs={repairs},
    assumptions={{{up}{calm}{extra}}},
    properties={{
        "empties": Drains(),
        "all": EveryJobLeaves(),
        "some": EveryJobLeaves(lambda task: {among}),
        "comes": Eventually(lambda shop: {goal}),
        "answers": Eventually(lambda shop: {goal}, after=lambda shop: {after}),
        "moves": NeverSpins(lambda a, b: {churn}, lambda a, b: len(b.tasks) < len(a.tasks)),
    }},
)
"""
OPTIONS = {
    "fail": ["1", "1", "min(shop.fault + 1, 2)"],
    "hurt": ["shop.tasks", "tuple(replace(task, left=2) for task in tasks)", "()"],
    "works": ["shop.fault == 0"] * 3 + ["True", "shop.fault == 0 and shop.phase == 0"],
    "pick": ["0", "0", "len(tasks) - 1", "0 if tasks[0].size == 1 else len(tasks) - 1"],
    "phase": ["shop.phase", "0", "1 - shop.phase"],
    "wear": ["shop.fault"] * 4 + ["max(shop.fault, shop.phase)"],
    "admits": ["True", "True", "shop.fault == 0"],
    "mendable": ["shop.fault > 0"] * 5 + ["shop.fault == 1", "shop.fault == 1", "True"],
    "waits": ["True", "task.left == 2"],
    "repairs": ["lambda event: event == 'mend'"] * 3 + ["None"],
    "up": ["'it is mended': AgainAndAgain(lambda shop: shop.fault == 0),"] * 4 + [""],
    "calm": ["'failures stop': FinitelyOften(lambda event: event == 'fail'),"] * 2 + [""],
    "extra": [
        *[""] * 4,
        "'flips stop': FinitelyOften(lambda event: event == 'flip'),",
        "'small ones stop': FinitelyOften(lambda e: isinstance(e, Put) and e.size == 1),",
        "'it rests': AgainAndAgain(lambda shop: shop.phase == 1),",
        "'a big one leads': AgainAndAgain(lambda s: len(s.tasks) > 0 and s.tasks[0].size == 2),",
        "'pigs fly': AgainAndAgain(lambda shop: shop.phase == 2),",
    ],
    "among": ["task.size == 1"] * 3 + ["task.size == 2", "task.size == 3"],
    "goal": ["shop.fault == 0", "len(shop.tasks) < 2", "all(t.size == 1 for t in shop.tasks)"],
    "after": ["shop.fault == 2", "len(shop.tasks) == 2", "shop.phase == 1", "shop.fault > 0"],
    "churn": ["a.fault < b.fault", "a.phase != b.phase and len(a.tasks) > 0"],
}


def generated(seed):
    random = Random(seed)
    source = SOURCE.format(**{name: random.choice(forms) for name, forms in OPTIONS.items()})
    return programs.compiled(source, f"shop {seed}")["machine"], source


class Oracle:
    """Each verdict from its definition. An edge is (source, target, event, before, after)."""

    def __init__(self, machine):
        self.machine, self.edges, states = machine, [], [machine.initial]
        seen = set(states)
        for state in states:
            for event in (e for e in machine.events if machine.enabled(state, e)):
                after = machine.step(state, event)
                self.edges.append((state, after, event, state, after))
                states += [after] * (after not in seen)
                seen.add(after)
        self.viable = self.leading_to(self.edges, self.on_fair_loops(self.edges))

    def graph(self, edges):
        return nx.DiGraph((source, target) for source, target, *_ in edges)

    def components(self, edges):
        for nodes in nx.strongly_connected_components(self.graph(edges)):
            if inside := [edge for edge in edges if edge[0] in nodes and edge[1] in nodes]:
                yield inside

    def on_fair_loops(self, edges, also=lambda before, after: True):
        assumed = self.machine.assumptions.values()
        stops = [a.matches for a in assumed if isinstance(a, FinitelyOften)]
        recur = [a.predicate for a in assumed if isinstance(a, AgainAndAgain)]
        return {
            edge[0]
            for inside in self.components([e for e in edges if not any(s(e[2]) for s in stops)])
            if any(e[2] == "tick" for e in inside)
            and any(also(*e[3:]) for e in inside)
            and all(any(predicate(e[4]) for e in inside) for predicate in recur)
            for edge in inside
        }

    def leading_to(self, edges, nodes):
        return set(
            nx.descendants(
                self.graph(
                    [(e[1], e[0]) for e in edges] + [("_", n) for n in nodes] + [("_", "_")]
                ),
                "_",
            )
        )

    def job_edges(self, among):
        return [
            ((before, job.id), (after, job.id), event, before, after)
            for before, after, event, *_ in self.edges
            for job in before.tasks
            if among(job) and any(other.id == job.id for other in after.tasks)
        ]

    def verdict(self, rule):
        is_violated, is_vacuous = self.facts(rule)
        return (
            "violated" if is_violated else "unknown" if is_vacuous or not self.viable else "holds"
        )

    def facts(self, rule):
        machine = self.machine
        if isinstance(rule, Drains):
            repairs = [e for e in machine.events if machine.repairs and machine.repairs(e)]
            edges = [
                edge
                for edge in self.edges
                if edge[0].tasks
                and edge[2] in ([e for e in repairs if machine.enabled(edge[0], e)] or ["tick"])
            ]
            return self.on_fair_loops(edges), any(self.components(edges))
        if isinstance(rule, EveryJobLeaves):
            return self.on_fair_loops(self.job_edges(rule.among or bool)), not self.waits(rule)
        if isinstance(rule, Eventually):
            edges = [e for e in self.edges if not rule.goal(e[3]) and not rule.goal(e[4])]
            after = rule.after or bool
            doomed = self.leading_to(edges, self.on_fair_loops(edges))
            return any(map(after, doomed)), not any(map(after, self.viable))
        edges = [edge for edge in self.edges if not rule.progress(*edge[3:])]
        return self.on_fair_loops(edges, rule.churn), False

    def waits(self, rule):
        among, waits = rule.among or bool, self.machine.waits
        edges = [edge for edge in self.job_edges(among) if edge[4] in self.viable]
        jobs = [
            job
            for before, after, event, *_ in self.edges
            for job in before.tasks
            if event == "tick" and after in self.viable and among(job)
        ]
        worst = {}
        for size in {job.size for job in jobs}:
            own = [e for e in edges if any((t.id, t.size) == (e[0][1], size) for t in e[3].tasks)]
            counted = [
                edge
                for edge in own
                if edge[2] == "tick" and any(t.id == edge[1][1] and waits(t) for t in edge[4].tasks)
            ]
            condensed = nx.condensation(self.graph(own))
            part = condensed.graph["mapping"]
            nx.set_edge_attributes(condensed, 0, "weight")
            if any(part[edge[0]] == part[edge[1]] for edge in counted):
                worst[size] = None
                continue
            for edge in counted:
                condensed.edges[part[edge[0]], part[edge[1]]]["weight"] = 1
            worst[size] = nx.dag_longest_path_length(condensed) if own else 0
        return worst


def compare(seed, natively):
    machine, source = generated(seed)
    oracle, names = Oracle(machine), list(machine.properties)
    searches = [check_in_cpython(machine, names)]
    if natively:
        searches.append(explore.check(machine, names, Options()))
        assert not any("CPython" in note for note in searches[1][0].notes), searches[1][0].notes
    for finding in (finding for search in searches for finding in search):
        name, rule = finding.property, machine.properties[finding.property]
        assert finding.verdict == oracle.verdict(rule), (name, finding.reason, source)
        assert all(words in finding.scope for words in machine.assumptions)
        if isinstance(rule, EveryJobLeaves) and finding.verdict != "unknown":
            assert finding.worst_wait == oracle.waits(rule), (name, source)
        if run := finding.counterexample:
            assert judge(machine, name, run), (name, run, source)
    return [(finding.property, str(finding.verdict)) for finding in searches[0]]


def test_verdicts_and_waits_match_networkx():
    seen = Counter(pair for seed in range(24) for pair in compare(seed, natively=seed < 6))
    assert all(seen[name, v] for name in generated(0)[0].properties for v in ("holds", "violated"))


@pytest.mark.slow
def test_many_more_match_networkx():
    seen = Counter(pair for seed in range(24, 200) for pair in compare(seed, natively=True))
    assert len(seen) == 3 * len(generated(0)[0].properties)


def fuzzed(seed):
    """Of the true violations, how many were found and how many there are."""
    machine, source = generated(seed)
    oracle, found, there = Oracle(machine), 0, 0
    for finding in fuzz.check(machine, list(machine.properties), Options(runs=12)):
        name, run = finding.property, finding.counterexample
        truth = oracle.verdict(machine.properties[name])
        there += truth == "violated"
        assert not run or truth == "violated", (name, run, source)
        is_doubted = finding.reason and "nothing was checked" not in finding.reason
        assert truth != "holds" or not is_doubted, (name, finding.reason, source)
        assert oracle.viable or finding.verdict == "unknown", (name, source)
        if run:
            found += 1
            assert judge(machine, name, shrink(machine, judge(machine, name, run)).run)
    return found, there


@pytest.mark.parametrize("seeds", [range(5), pytest.param(range(5, 60), marks=pytest.mark.slow)])
def test_fuzz_shows_only_fair_lassos_and_most_of_them(seeds):
    found, there = map(sum, zip(*map(fuzzed, seeds), strict=True))
    assert found >= 0.7 * there > 0


@pytest.mark.parametrize(("policy", "verdict"), [("fcfs", "holds"), ("first-fit", "violated")])
def test_after_may_read_what_is_chosen_late(policy, verdict):
    def large(running):
        return lambda state: any(job.need == 8 and job.running == running for job in state.jobs)

    report = schedproof.check(
        policy,
        gpus=8,
        scope=schedspec.Scope(jobs=3, needs=[1, 8], durations=[2]),
        properties={"served": Eventually(large(True), after=large(False))},
        engines=["explore"],
    )
    assert report["served"].verdict == verdict
