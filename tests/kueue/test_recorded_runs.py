"""Whole runs of the model against runs of Kueue's own scheduler. See recorded/README.md."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

from schedspec.kueue.cycle import decide
from schedspec.kueue.records import Cycle, Phase, Release, State, Submit
from schedspec.kueue.settings import cohort_of
from schedspec.kueue.transition import step

RECORDED = Path(__file__).with_name("recorded") / "runs/flat.jsonl.gz"


def quota_of(spec):
    if "resourceGroups" not in spec:
        return {"nominalQuota": 0}
    (resource,) = spec["resourceGroups"][0]["flavors"][0]["resources"]
    return {key: value for key, value in resource.items() if key != "name"}


def settings_of(queue):
    preemption = dict(queue.get("preemption", {}))
    borrowing = dict(preemption.pop("borrowWithinCohort", {}))
    return {
        "queueingStrategy": queue["queueingStrategy"],
        "borrowWithinCohort": borrowing.pop("policy", "Never"),
        **quota_of(queue),
        **preemption,
        **borrowing,
        **queue.get("fairSharing", {}),
    }


def with_equals_parked(state, parked):
    """The model parks a workload when it is tried. Kueue may park its equals along with it."""

    def follows(one):
        return (one.id in parked and one.phase is Phase.WAITING) and any(
            (other.queue, other.need, other.priority, other.phase)
            == (one.queue, one.need, one.priority, Phase.PARKED)
            for other in state.workloads
        )

    after = [
        replace(each, phase=Phase.PARKED) if follows(each) else each for each in state.workloads
    ]
    return replace(state, workloads=tuple(after))


def first_difference(run):
    """The model's decisions at the first event that leaves a workload in another phase."""
    queues = {queue["name"]: settings_of(queue) for queue in run["clusterQueues"]}
    strategies = run["fairSharing"]["preemptionStrategies"] if "fairSharing" in run else ()
    cohort = cohort_of(
        queues,
        cohort_quota=sum(quota_of(each)["nominalQuota"] for each in run.get("cohorts", ())),
        fair_sharing=strategies,
        usages=range(100),
    )
    state, names, holders = State(), [], {}
    for recorded in run["events"]:
        if recorded["event"] == "arrive":
            names.append(recorded["name"])
            (need,) = recorded["requests"].values()
            event = Submit(list(queues).index(recorded["queue"]), need, recorded["priority"])
        elif recorded["event"] == "cycle":
            holders |= dict.fromkeys(recorded.get("admitted", ()), Phase.RUNNING)
            holders |= {each["name"]: Phase.EXITING for each in recorded.get("evicted", ())}
            event = Cycle()
        else:
            del holders[recorded["name"]]
            (leaving,) = (each for each in state.workloads if names[each.id] == recorded["name"])
            event = Release(leaving.turn)
        parked = {names.index(name) for name in recorded.get("parked", ())}
        before, state = state, with_equals_parked(step(state, event, cohort=cohort), parked)
        expected = (
            holders
            | dict.fromkeys(recorded.get("active", ()), Phase.WAITING)
            | dict.fromkeys(recorded.get("parked", ()), Phase.PARKED)
        )
        if {names[each.id]: each.phase for each in state.workloads} != expected:
            return decide(cohort, before.workloads) if event == Cycle() else []
    return None


def test_the_model_follows_kueue_until_two_heads_want_one_victim():
    """Kueue then searches for victims again, while the model skips the later head."""
    runs = [json.loads(line) for line in gzip.decompress(RECORDED.read_bytes()).splitlines()]
    differences = {run["id"]: found for run in runs if (found := first_difference(run)) is not None}
    for name, decisions in differences.items():
        wanted = [victim for decision in decisions for victim in decision.victims]
        assert len(set(wanted)) < len(wanted), name
    assert (len(runs), len(differences)) == (300, 14)
