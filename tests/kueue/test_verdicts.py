"""Configurations whose verdicts are known, from YAML to what `verify` prints."""

import json
import shutil
from pathlib import Path

import pytest

from kueue.objects import CASES, GPU, check_at, groups, kueue, queue, written
from schedproof.cli import main
from schedproof.explain.story.telling import sentence
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.judge import judge
from schedproof.project.kueue.machine import machine_of
from schedproof.project.kueue.scope import Choice, Kind
from schedproof.project.kueue.sizes import request_of
from schedspec.kueue.records import Cycle, Release, Tie, Wake

CYCLE = Cycle()


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def told(path, name, opening, lap):
    """The sentence for a violation, or None. An arrival is (queue, requests, priority)."""
    layout = check_at(path).layout
    kinds = {
        id(each): Kind(q := layout.queues.index(each[0]), request_of(layout, q, each[1]), each[2])
        for each in (*opening, *lap)
        if isinstance(each, tuple)
    }
    machine, _, (part,) = machine_of(layout, [Choice(4, tuple(kinds.values()))], True)
    arrivals = dict(zip(kinds, part.kinds, strict=True))
    events = tuple(arrivals.get(id(each), each) for each in (*opening, *lap))
    violation = judge(machine, name, Run(machine.initial, events, len(opening)))
    return violation and sentence(machine, violation)


def test_a_loop_that_takes_a_late_wake_up():
    arrivals = [("small", {GPU: 6}, 0), CYCLE, ("small", {GPU: 2}, 1), ("big", {GPU: 8}, 0)]
    opening, path = [*arrivals, CYCLE, Release(0, True)], CASES / "late-wake.yaml"
    lap = [CYCLE, CYCLE, Wake(), CYCLE, Release(0), Release(0, True)]
    said = told(path, "no-livelock", opening, lap)
    assert "Cause: fair sharing with reclaimWithinCohort: Any, in big." in said
    prompt = [CYCLE, CYCLE, CYCLE, Release(0), Release(0)]
    assert told(path, "no-livelock", [*arrivals, CYCLE, Release(0)], prompt) is None


@pytest.mark.parametrize("tie", [[Tie(1)], []])
def test_a_loop_that_takes_two_admissions_in_one_second(tie):
    blue = [("blue", {GPU: 3}, 0), CYCLE, ("blue", {GPU: 5}, 0), CYCLE]
    opening = [*blue, *tie, ("red", {GPU: 8}, 1)]
    lap = [CYCLE, Release(0), Release(0, True), CYCLE, CYCLE, *tie, Wake()]
    assert bool(told(CASES / "same-second.yaml", "no-livelock", opening, lap)) == bool(tie)


def test_quota_that_a_blocked_head_holds_back_lies_idle():
    opening = [
        ("scavenger", {"cpu": 100}, 0),
        CYCLE,
        ("owner", {"cpu": 200}, 0),
        ("scavenger", {"cpu": 60}, 0),
    ]
    said = told(CASES / "idle-quota.yaml", "work-conserving", opening, [CYCLE])
    assert "Cause: StrictFIFO with reclaimWithinCohort: LowerPriority, in owner." in said


def test_a_workload_that_must_borrow_cpu_cannot_reclaim_its_gpus():
    cards = "example.com/vcuda-ratio"
    opening = [("west", {cards: 1600}, 0), CYCLE, ("east", {cards: 800, "cpu": 680_000}, 0), CYCLE]
    said = told(CASES / "borrowed-cpu-blocks-reclaim.yaml", "reclaim", opening, [CYCLE])
    assert "Cause: it must also borrow cpu, which is free" in said


@pytest.mark.parametrize(("within", "is_inverted"), [("Never", True), ("LowerPriority", False)])
def test_an_urgent_workload_waits_behind_its_own_queue_unless_it_may_preempt(within, is_inverted):
    urgent = kueue("WorkloadPriorityClass", "urgent", value=9)
    path = written([queue("a", preemption={"withinClusterQueue": within}), urgent])
    opening = [("a", {GPU: 4}, 0), CYCLE, ("a", {GPU: 1}, 9), CYCLE]
    said = told(path, "no-inversion", opening, [CYCLE])
    assert ("Cause: withinClusterQueue: Never, in a." in said) if is_inverted else said is None


@pytest.mark.parametrize(
    ("when", "is_needless"), [("MayStopSearch", True), ("TryNextFlavor", False)]
)
def test_an_eviction_is_needless_while_another_flavor_has_room(when, is_needless):
    flavors = [{"name": name, "resources": [{"name": GPU, "nominalQuota": 4}]} for name in "xy"]
    own = queue(
        "a",
        resourceGroups=[{"flavors": flavors}],
        preemption={"withinClusterQueue": "LowerPriority"},
        flavorFungibility={"whenCanPreempt": when},
    )
    opening = [
        ("a", {GPU: 4}, 0),
        CYCLE,
        ("a", {GPU: 4}, 1),
        CYCLE,
        Release(0),
        CYCLE,
        CYCLE,
        CYCLE,
    ]
    said = told(written([own]), "minimal-eviction", opening, [CYCLE])
    assert ("Cause: whenCanPreempt stops the search" in said) if is_needless else said is None


def verified(capsys, *arguments):
    status = main(["verify", *map(str, arguments), "--json", "--workers", "1", "--seconds", "600"])
    report = json.loads(capsys.readouterr().out)
    assert not any("CPython" in note for each in report["results"] for note in each["notes"])
    return status, report, {each["property"]: each for each in report["results"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "name", "words"),
    [
        ("late-wake", "no-livelock", "fair sharing"),
        ("same-second", "no-livelock", "borrowWithinCohort"),
        ("default-slice-hides-loop", "no-livelock", "urgent"),
        ("borrowed-cpu-blocks-reclaim", "reclaim", "must also borrow"),
        ("idle-quota", "work-conserving", "StrictFIFO"),
        ("openshift-fairsharing", "no-livelock", "evicts"),
        ("needs-decide-verdict", "reclaim", "another queue goes first"),
    ],
)
def test_the_chosen_sizes_find_the_fault(case, name, words, capsys):
    status, _, results = verified(capsys, CASES / f"{case}.yaml", "--property", name)
    assert (status, results[name]["verdict"]) == (1, "violated")
    assert words in " ".join([results[name]["reason"], *results[name]["notes"]])
    assert main(["replay", results[name]["trace"]]) == 0


@pytest.mark.slow
def test_a_sound_queue_passes_without_a_warning_and_starves_only_on_demand(capsys):
    status, _, results = verified(capsys, CASES / "false-never-waited.yaml")
    assert (status, len(results)) == (0, 10)
    assert not any(each["warnings"] for each in results.values())
    path = written([queue("a", 2)])
    status, _, results = verified(capsys, path, "--save")
    assert not Path("counterexamples").exists()
    assert (status, results["no-starvation"]["verdict"]) == (0, "violated")
    assert verified(capsys, path, "--property", "no-starvation")[0] == 1


def test_the_id_of_a_claim_demands_its_property(capsys):
    written([queue("a", 2)], "q.yaml")
    written('kueue = "q.yaml"\nparams.workloads = 3\nclaim.no-starvation = "SLA"\n', "m.toml")
    assert verified(capsys, "m.toml", "--property", "SLA")[0] == 1


@pytest.mark.slow
def test_a_changed_quota_passes_the_baseline_and_a_lost_guarantee_does_not(capsys):
    shutil.copy(CASES / "merge-gate/before.yaml", "q.yaml")
    written('kueue = "q.yaml"\nparams.states = 20000\n', "m.toml")
    Path("base.json").write_text(json.dumps(verified(capsys, "m.toml")[1]))
    shutil.copy(CASES / "merge-gate/after.yaml", "q.yaml")
    status, report, _ = verified(capsys, "m.toml", "--baseline", "base.json")
    assert (status, report["weakened"]) == (0, [])
    written(Path("q.yaml").read_text().replace("Cohort: Any", "Cohort: Never", 1), "q.yaml")
    status, report, _ = verified(capsys, "m.toml", "--baseline", "base.json")
    assert (status, [each["property"] for each in report["weakened"]][-1]) == (1, "reclaim")


@pytest.mark.slow
def test_yaml_is_matched_by_its_cohort_and_a_loop_that_arrivals_feed_does_not_fail(capsys):
    Path("base.json").write_text(json.dumps(verified(capsys, CASES / "merge-gate/before.yaml")[1]))
    after = CASES / "merge-gate/after.yaml"
    status, report, results = verified(capsys, after, "--baseline", "base.json")
    assert (status, report["weakened"]) == (0, [])
    assert "It ends when the arrivals pause" in results["no-livelock-with-arrivals"]["reason"]


@pytest.mark.slow
def test_an_invariant_of_a_queue_or_a_resource_that_is_not_tried_gets_a_warning(capsys):
    both = groups((GPU, "h100", 1, {}), ("cpu", "any", 10**6, {}))
    written([queue("a", resourceGroups=both), queue("b", resourceGroups=both)])
    written('def few(cluster):\n    return cluster.usage("b", "cpu") <= 8000\n', "checks.py")
    model = 'kueue = "in.yaml"\nproperties = ["few"]\ninvariants.few = "checks.py:few"\n'
    model += 'params = {workloads = 1, every_size = 0, queues = ["a"]}\n'
    _, _, results = verified(capsys, written(model, "m.toml"))
    named = [each.partition(",")[0] for each in results["few"]["warnings"]]
    assert named == ["it names b", "it names cpu"]


@pytest.mark.slow
def test_an_operator_adds_invariants_in_the_names_of_the_yaml(capsys):
    written([queue("a", 2, limits={"borrowingLimit": 1}), queue("b", 2)])
    checks = f"""
def a_is_capped(cluster):
    return cluster.usage("a", "{GPU}") <= 3

def b_is_capped(cluster):
    return cluster.usage("b", "{GPU}") <= 3
"""
    written(checks, "checks.py")
    invariants = "".join(f'{n} = "checks.py:{n}_is_capped"\n' for n in "ab")
    head = 'kueue = "in.yaml"\nproperties = ["a", "b"]\nparams = {workloads = 2, needs = [1, 3]}\n'
    _, _, results = verified(capsys, written(f"{head}[invariants]\n{invariants}", "m.toml"))
    assert [results[name]["verdict"] for name in "ab"] == ["holds", "violated"]
