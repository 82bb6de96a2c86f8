"""Whole runs of the model against runs of Kueue's own scheduler. See recorded/README.md."""

import gzip
import json
import os
from pathlib import Path

import pytest

from schedspec.kueue.cycle import Outcome, decide
from schedspec.kueue.records import Cycle, Phase, Release, Rule, State, Submit
from schedspec.kueue.settings import RELEASES, policy_of
from schedspec.kueue.transition import changed
from schedspec.kueue.tree import Group, Node, Quota, layout_of

RECORDED = Path(os.environ.get("KUEUE_RUNS") or Path(__file__).with_name("recorded") / "runs")
OUTCOMES = {
    Outcome.ADMITTED: "admitted",
    Outcome.PREEMPTS: "preempting",
    Outcome.DEFERRED: "deferred",
    Outcome.SKIPPED: "skipped",
    Outcome.NO_VICTIMS: "noCandidates",
    Outcome.NO_FIT: "noFit",
}


def runs_in(path):
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in data.decode("utf-8-sig").splitlines() if line.strip()]


def node_of(spec, is_queue):
    preemption = spec.get("preemption", {})
    borrowing = preemption.get("borrowWithinCohort", {})
    settings = {**spec, **spec.get("flavorFungibility", {}), **preemption, **borrowing}
    settings["borrowWithinCohort"] = borrowing.get("policy", "Never")
    groups = spec.get("resourceGroups", ())
    return Node(
        name=spec["name"],
        parent=spec.get("cohortName") or spec.get("parentName", ""),
        groups=tuple(
            Group(tuple(each["coveredResources"]), tuple(f["name"] for f in each["flavors"]))
            for each in groups
        ),
        quotas={
            (each["name"], flavor["name"]): Quota(
                each["nominalQuota"], each.get("borrowingLimit"), each.get("lendingLimit")
            )
            for group in groups
            for flavor in group["flavors"]
            for each in flavor["resources"]
        },
        weight=float(spec.get("fairSharing", {}).get("weight", 1)),
        policy=policy_of(settings) if is_queue else None,
    )


def layout_for(run, release):
    queues = [node_of(each, True) for each in run["clusterQueues"]]
    cohorts = {each["name"]: node_of(each, False) for each in run.get("cohorts", ())}
    for name in {node.parent for node in (*queues, *cohorts.values())} - {"", *cohorts}:
        cohorts[name] = Node(name=name)
    rules = map(Rule, run.get("fairSharing", {}).get("preemptionStrategies", ()))
    return layout_of([*queues, *cohorts.values()], tuple(rules), RELEASES[release])


def as_recorded(layout, names, decisions):
    heads, admitted, evicted = [], {}, []
    for each in decisions:
        name = names[each.head.id]
        heads.append({"name": name, "outcome": OUTCOMES[each.outcome]})
        if each.outcome is Outcome.ADMITTED:
            admitted[name] = dict(layout.slots[p.slot] for p in each.assignment.portions)
        if each.outcome is Outcome.PREEMPTS:
            heads[-1]["targets"] = sorted(names[victim.id] for victim in each.victims)
            running = [t for t in each.targets if t.holding.holder.phase is Phase.RUNNING]
            evicted += [(names[t.holding.holder.id], name, t.reason.value) for t in running]
    return heads, admitted, sorted(evicted)


def first_difference(run, release="ff69552"):
    """The number of the first event on which the model and the record disagree, and what on."""
    layout = layout_for(run, release)
    arrivals = [each for each in run["events"] if each["event"] == "arrive"]
    asks = [tuple(each["requests"].get(name, 0) for name in layout.resources) for each in arrivals]
    tree, names = layout.with_shapes(asks).tree, [each["name"] for each in arrivals]
    state = State()
    for number, recorded in enumerate(run["events"]):
        if recorded["event"] == "arrive":
            shape = asks.index(asks[state.next_id])
            event = Submit(layout.queues.index(recorded["queue"]), 1, recorded["priority"], shape)
        elif recorded["event"] == "cycle":
            event = Cycle()
            found = as_recorded(layout, names, decide(tree, state.workloads))
            heads = [
                each | ({"targets": sorted(each["targets"])} if "targets" in each else {})
                for each in recorded.get("heads", ())
            ]
            evicted = sorted((e["name"], e["by"], e["reason"]) for e in recorded.get("evicted", ()))
            if found != (expected := (heads, recorded.get("admitted", {}), evicted)):
                return number, found, expected
        else:
            (leaving,) = (each for each in state.workloads if names[each.id] == recorded["name"])
            assert leaving.phase is (
                Phase.EXITING if recorded["event"] == "exit" else Phase.RUNNING
            )
            event = Release(leaving.turn)
        state = changed(state, event, tree=tree)
        for phase, key in ((Phase.WAITING, "active"), (Phase.PARKED, "parked")):
            found = [names[each.id] for each in state.workloads if each.phase is phase]
            if found != recorded.get(key, []):
                return number, key, found, recorded.get(key)
    return None


def test_all_kueue_runs_agree_at_every_event():
    """KUEUE_RUNS may name a folder of other runs, to be tried in their place."""
    runs = [run for path in sorted(RECORDED.glob("*.jsonl*")) for run in runs_in(path)]
    assert len(runs) == 1500 or (runs and os.environ.get("KUEUE_RUNS"))
    wrong = {run["id"]: found for run in runs if (found := first_difference(run))}
    assert not wrong, f"{len(wrong)} of {len(runs)} differ: {list(wrong.items())[:3]}"


@pytest.mark.slow
def test_the_records_tell_the_two_releases_apart():
    """Only the later one searches again when two heads want one victim."""
    runs = runs_in(Path(__file__).with_name("recorded") / "runs/flat.jsonl.gz")
    assert 0 < sum(first_difference(run, "0.19") is not None for run in runs) < len(runs) / 2
