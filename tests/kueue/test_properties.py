"""The liveness properties, against their meanings spelled out on a graph of states.

The machine says each in one pair of predicates, by way of the oldest workload and the earliest
holder. Here every workload is followed on its own, and so is every holder's duty to let go.
"""

from dataclasses import fields, replace
from operator import attrgetter

import networkx as nx
import pytest

from schedproof.explain.story.telling import sentence
from schedproof.kernel.findings import Options, Verdict
from schedproof.kernel.replay.judge import judge
from schedproof.kernel.search import check
from schedspec.kueue import cohort_machine
from schedspec.kueue.records import Cycle, Phase, Release, State, Submit, Workload
from schedspec.kueue.telling import remarks

BOTH = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")
PREEMPTS = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
STRICT = {"queueingStrategy": "StrictFIFO"}


def two(a, b, **cohort):
    return cohort_machine(queues={"alpha": a, "beta": b}, **{"workloads": 3, **cohort})


# Each with the liveness properties that it violates.
CASES = {
    "one strict queue": (
        lambda: cohort_machine(
            queues={"alpha": {"nominalQuota": 2, "needs": [1, 2], **STRICT}}, workloads=3
        ),
        set(),
    ),
    "no reclaiming": (
        lambda: two({"nominalQuota": 1, "needs": [1]}, {"nominalQuota": 1, "needs": [2]}),
        {"no-starvation", "reclaim"},
    ),
    "a loop that arrivals feed": (
        lambda: two(
            {"nominalQuota": 0, "needs": [1, 3], **PREEMPTS},
            {"nominalQuota": 1, "needs": [1], **PREEMPTS},
            cohort_quota=2,
            fair_sharing=BOTH[:1],
            priorities=[0, 1],
        ),
        {"no-starvation", "no-livelock-with-arrivals"},
    ),
    "a loop beside a workload that never ends": (
        lambda: two(
            {"nominalQuota": 0, "needs": [1, 3], **PREEMPTS},
            {"nominalQuota": 0, "needs": [4], **PREEMPTS},
            cohort_quota=6,
            fair_sharing=BOTH,
            priorities=[0, 1],
        ),
        {"no-starvation", "no-livelock-with-arrivals", "no-livelock"},
    ),
    "a closed loop": (
        lambda: two(
            {"nominalQuota": 0, "needs": [3, 4], **PREEMPTS},
            {"nominalQuota": 0, "needs": [4], **PREEMPTS},
            cohort_quota=6,
            fair_sharing=BOTH,
            priorities=[0, 1],
        ),
        {
            "no-starvation",
            "no-livelock-with-arrivals",
            "no-livelock",
            "no-starvation-once-arrivals-stop",
        },
    ),
}


FIELDS = attrgetter(*(each.name for each in fields(Workload)[1:]))


def key_of(state):
    return tuple(map(FIELDS, state.workloads)), state.wake_is_due


def graph_of(machine):
    """Nodes are states with ids as places. An edge has its event and the place that it frees."""
    graph, states = nx.MultiDiGraph(), {key_of(machine.initial): machine.initial}
    todo = list(states.items())
    for key, state in todo:
        for event in filter(lambda event: machine.enabled(state, event), machine.events):
            after = machine.step(state, event)
            if (target := key_of(after)) not in states:
                kept = tuple(replace(w, id=place) for place, w in enumerate(after.workloads))
                renumbered = State(kept, len(kept), wake_is_due=after.wake_is_due)
                states[target] = renumbered
                todo.append((target, renumbered))
            turn = event.turn if isinstance(event, Release) else None
            freed = [w for w in state.workloads if w.holds and w.turn == turn]
            evicts = any(
                old.phase is Phase.RUNNING and new.phase is Phase.EXITING and old == new
                for old, new in zip(state.workloads, after.workloads, strict=False)
            )
            edge = {"event": event, "freed": next(iter(freed), None), "evicts": evicts}
            graph.add_edge(key, target, is_awake=not after.wake_is_due, **edge)
    return graph, states


def has_fair_loop(graph, states, *, allowed, wanted=lambda edge: True, lets_go):
    """Whether allowed edges make a loop with a cycle and a wanted edge, on which no holder in a
    phase of `lets_go` stays put. On a loop, the turn of one that stays put never changes."""
    edges = [(u, v, e) for u, v, e in graph.edges(data=True) if allowed(states[u], e)]
    components = nx.strongly_connected_components(nx.DiGraph((u, v) for u, v, _ in edges))
    home = {node: index for index, nodes in enumerate(components) for node in nodes}
    loops = {}
    for u, v, edge in edges:
        if home[u] == home[v]:
            loops.setdefault(home[u], (states[u], []))[1].append(edge)
    return any(
        any(edge["event"] == Cycle() for edge in loop)
        and any(map(wanted, loop))
        and any(edge["is_awake"] for edge in loop)
        and all(
            any(edge["freed"] and edge["freed"].turn <= holder.turn for edge in loop)
            for holder in state.workloads
            if holder.phase in lets_go
        )
        for state, loop in loops.values()
    )


def violated_by_meaning(machine):
    graph, states = graph_of(machine)
    exits, ends = [Phase.EXITING], [Phase.EXITING, Phase.RUNNING]

    def finished(edge):
        return edge["freed"] if edge["freed"] and edge["freed"].phase is Phase.RUNNING else None

    def stays(place):
        """A workload that stays for ever comes to rest at some place."""
        return lambda s, e: len(s.workloads) > place and (not finished(e) or finished(e).id > place)

    def loop(allowed, lets_go, **wanted):
        return has_fair_loop(graph, states, allowed=allowed, lets_go=lets_go, **wanted)

    def evicts(edge):
        return edge["evicts"]

    def closed(edge):
        return not isinstance(edge["event"], Submit)

    places = range(machine.max_live)
    found = {
        "no-livelock": loop(lambda s, e: not finished(e), exits, wanted=evicts),
        "no-livelock-with-arrivals": loop(
            lambda s, e: not (finished(e) and finished(e).preempted_others), exits, wanted=evicts
        ),
        "no-starvation": any(loop(stays(place), ends) for place in places),
        "no-starvation-once-arrivals-stop": loop(lambda s, e: s.workloads and closed(e), ends),
        "reclaim": any(
            loop(lambda s, e, p=p: stays(p)(s, e) and s.workloads[p] in machine.live(s), exits)
            for p in places
        ),
    }
    return {name for name, is_violated in found.items() if is_violated}


@pytest.mark.parametrize(
    "case", [pytest.param(name, marks=[pytest.mark.slow] * ("loop" in name)) for name in CASES]
)
def test_the_cases_violate_what_they_are_meant_to(case):
    build, expected = CASES[case]
    assert violated_by_meaning(build()) == expected


@pytest.mark.parametrize(
    "case",
    [pytest.param(name, marks=[pytest.mark.slow] * (name != "no reclaiming")) for name in CASES],
)
def test_explore_agrees_natively_and_tells_it_in_the_queues_names(case):
    build, expected = CASES[case]
    machine = build()
    for finding in check(machine, list(machine.properties), Options()):
        name = finding.property
        assert finding.verdict is (Verdict.VIOLATED if name in expected else Verdict.HOLDS), name
        assert not any("CPython" in note for note in finding.notes)
        if finding.counterexample:
            violation = judge(machine, name, finding.counterexample)
            told, run = sentence(machine, violation), violation.run
            is_fed = any(isinstance(event, Submit) for event in run.events[run.loop :])
            assert "alpha" in told or "beta" in told
            assert ("fed by fresh arrivals" if is_fed else "needs no fresh arrivals") in told


def test_only_a_verdict_of_holds_shows_that_a_loop_needs_arrivals():
    def said(closed):
        found = remarks({"no-livelock-with-arrivals": "violated", "no-livelock": closed})
        return found.get("no-livelock-with-arrivals", "")

    assert "needs fresh arrivals" in said("holds")
    assert "needs no fresh arrivals" in said("violated")
    assert said("unknown") == ""
