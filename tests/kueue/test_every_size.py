"""The search of every size: what it finds, and what a verdict then says that it covers."""

import json
from dataclasses import replace
from itertools import combinations_with_replacement
from math import inf
from pathlib import Path
from random import Random

import pytest

from kueue.objects import BOTH, CASES, GPU, check_at, configuration, queue, written
from schedproof.cli import main
from schedproof.inputs import BadInput
from schedproof.kernel import search
from schedproof.kernel.findings import Options, Verdict
from schedproof.project.kueue.every_size import Coverage, Rung, _seatings, covered
from schedproof.project.kueue.machine import check_of, machine_of
from schedproof.project.kueue.scope import Choice, Kind
from schedproof.project.kueue.size_verdicts import in_words
from schedproof.project.kueue.sizes import largest
from schedproof.project.suite.model import read_model
from schedproof.project.suite.variants import with_params

RECLAIMING = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model(params, source="in.yaml"):
    return written(f"kueue = '{source}'\n[params]\n{params}\n", "m.toml")


def verified(capsys, path, name, *flags):
    status = main(["verify", str(path), "--property", name, "--json", "--seconds", "600", *flags])
    (result,) = json.loads(capsys.readouterr().out)["results"]
    return status, result


@pytest.mark.slow
def test_a_loop_that_the_chosen_sizes_miss_is_found_told_and_replayed(capsys):
    text = (CASES / "late-wake.yaml").read_text()
    written(text)
    assert verified(capsys, model("states = 1000\nevery_size = 0"), "no-livelock")[0] == 0
    path = model("states = 1000\nevery_size = 3")
    status, result = verified(capsys, path, "no-livelock", "--save")
    assert (status, result["verdict"]) == (1, "violated")
    assert "Preemption can loop for ever" in result["reason"]
    assert len(json.loads(Path(result["trace"]).read_text())["#meta"]["params"]["kinds"]) == 3
    assert main(["replay", result["trace"]]) == 0
    assert "It really repeats" in capsys.readouterr().out


@pytest.mark.slow
def test_an_invariant_that_one_size_of_thousands_breaks(capsys):
    written([queue("a", 9, resource="cpu")])
    written("def odd(cluster):\n    return cluster.usage('a', 'cpu') != 4_321\n", "checks.py")
    path = written("kueue = 'in.yaml'\n[invariants]\nodd = 'checks.py:odd'\n", "m.toml")
    status, result = verified(capsys, path, "odd")
    assert (status, result["verdict"]) == (1, "violated")
    assert main(["replay", result["trace"]]) == 0


def test_a_verdict_names_the_sizes_that_it_covers(capsys):
    written([queue("a", 9, resource="cpu")])
    _, result = verified(capsys, model("workloads = 2"), "capacity")
    assert result["verdict"] == "holds"
    assert (
        "; every size of cpu in every run of 2 workloads in all; chosen sizes in" in result["scope"]
    )


@pytest.mark.slow
def test_a_budget_that_falls_short_is_told_and_a_demand_that_does_gives_no_verdict(capsys):
    heavy = queue("b", 9, resource="cpu", preemption=RECLAIMING, fairSharing={"weight": 3})
    fair = configuration(fairSharing={"preemptionStrategies": BOTH})
    written([queue("a", 9, resource="cpu", preemption=RECLAIMING), heavy, fair])
    _, result = verified(capsys, model("states = 1000"), "capacity")
    assert result["verdict"] == "holds" and "every size" not in result["scope"]
    assert any("not every size was covered" in note for note in result["notes"])
    _, result = verified(capsys, model("states = 1000\nevery_size = 3"), "capacity")
    assert result["verdict"] == "unknown" and "rounding" in result["reason"]


def test_only_the_highest_rungs_are_named():
    plan = check_at(CASES / "default-slice-hides-loop.yaml").plan
    rungs = [Rung(count, False, resource) for count in (2, 3) for resource in (GPU, "cpu")]
    assert in_words(plan, Coverage([*rungs, Rung(4, True, GPU)])) == (
        f"every size of {GPU} or cpu alone in every run of 3 workloads in all, "
        f"and of {GPU} alone in calm runs of 4"
    )
    assert in_words(plan, Coverage()) == ""


def test_the_words_say_where_sizes_stop():
    plan = check_at(written([queue("a", "1Pi", resource="memory")])).plan
    assert in_words(plan, Coverage([Rung(1, False, "memory")])) == (
        "every size of memory in every run of 1 workload in all, "
        "up to 2^47 units where there is no limit"
    )
    assert largest(plan.layout, 0, "memory") == 2**47


def with_pods(name, **flavors):
    """Each flavor has its GPUs and its pods."""
    listing = [
        {"name": f, "resources": [{"name": GPU, "nominalQuota": gpus},
                                  {"name": "pods", "nominalQuota": pods}]}
        for f, (gpus, pods) in flavors.items()
    ]  # fmt: skip
    return queue(name, resourceGroups=[{"flavors": listing}])


def test_a_flavor_without_pods_gives_no_size():
    written([with_pods("a", off=(8, 0), on=(4, 5)), with_pods("b", off=(8, 0))])
    check = check_at(Path("in.yaml"))
    assert [largest(check.layout, each, GPU) for each in (0, 1)] == [4, 0]
    assert check.plan.groups == ((0,),) and any("b admits nothing" in n for n in check.notices)
    with pytest.raises(BadInput, match=r"m\.toml:3: no queue can admit anything in the flavor"):
        check_of(read_model(model("flavor = 'off'")), {})
    assert check_at(written([with_pods("a", off=(8, 0), on=(0, 5))])).plan.resources == ("pods",)
    with pytest.raises(BadInput, match="no queue can admit anything"):
        check_at(written([with_pods("a", off=(8, 0))]))


INVARIANTS = """
def odd(cluster):
    return cluster.usage('a', 'cpu') != 4_321
def late(cluster):
    jobs = cluster.workloads
    return len(jobs) < 2 or not jobs[0].is_running or jobs[0].request('cpu') != 4_321
def divided(cluster):
    return cluster.usage('a', 'cpu') // 1000 <= 9
"""


def with_invariants(params, *names):
    written([queue("a", 9, resource="cpu")])
    written(INVARIANTS, "checks.py")
    lines = "".join(f"{name} = 'checks.py:{name}'\n" for name in names)
    return model(f"states = 1000\n{params}\n[invariants]\n{lines}")


@pytest.mark.slow
def test_an_invariant_that_was_not_asked_hides_no_violation(capsys):
    status, result = verified(capsys, with_invariants("every_size = 2", "odd", "late"), "late")
    assert (status, result["verdict"]) == (1, "violated")
    assert main(["replay", result["trace"]]) == 0


@pytest.mark.slow
def test_an_invariant_costs_the_other_properties_nothing(capsys):
    path = with_invariants("every_size = 2", "divided", "odd", "late")
    main(["verify", str(path), "--json", "--seconds", "600"])
    verdicts = {r["property"]: r["verdict"] for r in json.loads(capsys.readouterr().out)["results"]}
    names = ("divided", "odd", "late", "no-livelock")
    assert [verdicts[name] for name in names] == ["unknown", "violated", "violated", "holds"]


@pytest.mark.slow
def test_a_saved_trace_keeps_its_workloads_and_is_named_once_they_cannot_fit(capsys):
    trace = verified(capsys, with_invariants("workloads = 1", "odd"), "odd", "--save")[1]["trace"]
    with_invariants("needs = [1]", "odd")
    assert main(["verify", trace]) == 1
    written([queue("a", 4, resource="cpu")])
    assert main(["verify", trace]) == 2
    assert "odd.itf.json: a could never admit" in "".join(capsys.readouterr())


def test_every_seating_is_searched_under_some_names():
    plan = check_at(written([queue("a"), queue("b", 5), queue("c"), queue("d")])).plan

    def pattern(seats):
        return seats.count(1), *sorted(seats.count(twin) for twin in (0, 2, 3))

    searched = [pattern(each.queues) for each in _seatings(plan, Rung(4, False, GPU))]
    assert sorted(searched) == sorted({*map(pattern, combinations_with_replacement(range(4), 4))})


def random_cohort(random):
    def member(name):
        reclaim = random.choice(["Never", "LowerPriority", "Any", "Any"])
        within = random.choice(["Never", "LowerPriority", "LowerOrNewerEqualPriority"])
        preemption = {"reclaimWithinCohort": reclaim, "withinClusterQueue": within}
        if reclaim != "Never" and random.random() < 0.4:
            preemption["borrowWithinCohort"] = {"policy": "LowerPriority"}
        limits = random.choice([{}, {}, {"borrowingLimit": 1}, {"lendingLimit": 1}])
        return queue(
            name,
            random.randint(1, 3),
            limits=limits,
            preemption=preemption,
            queueingStrategy=random.choice(["StrictFIFO", "BestEffortFIFO"]),
            fairSharing={"weight": random.choice([1, 3])},
        )

    fair = [configuration(fairSharing={"preemptionStrategies": BOTH})] * random.randint(0, 1)
    return [member("a"), member("b"), *fair]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_it_agrees_with_a_plain_search_that_lists_every_size(seed):
    """The plain one has more runs, but these cohorts show no fault only in those."""
    names = ["no-livelock", "work-conserving", "no-inversion", "minimal-eviction", "reclaim"]
    plan = check_at(written(random_cohort(Random(seed)))).plan
    plan, options = replace(plan, workloads=3, is_demanded=True), Options(seconds=900)
    kinds = [
        Kind(member, (size,), priority)
        for member in (0, 1)
        for size in range(1, largest(plan.layout, member, GPU) + 1)
        for priority in plan.priorities
    ]
    machine, *_ = machine_of(plan.layout, [Choice(3, tuple(kinds))], False)
    verdicts = {each.property: each.verdict for each in search.check(machine, names, options)}
    coverage = covered(plan, names, options, inf)[names[0]]
    assert not coverage.shortfalls and Verdict.UNKNOWN not in verdicts.values()
    assert set(coverage.violations) == {n for n in names if verdicts[n] is Verdict.VIOLATED}


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ("calm = true", "calm goes only with needs or kinds"),
        ("needs = [1]\nevery_size = 3", "Keep one"),
        ("queues = ['a']\nkinds = [{queue = 'a', need = 1}]", "queues would have no effect"),
        ("priorities = [1]\nkinds = [{queue = 'a', need = 1}]", "no effect beside kinds"),
        ("needs = [1]\nkinds = [{queue = 'a', need = 1}]", "Keep one"),
        ("states = 1000\nneeds = [1]", "no effect beside needs"),
        ("every_size = 7", "over the limit of 6"),
        ("kinds = [{queue = 'z', need = 1}]", "unknown queue 'z'"),
        ("kinds = [{queue = 'a', need = 5}]", "a could never admit a need of 5"),
        ("kinds = [{queue = 'a'}]", "has no 'need'"),
        ("kinds = [{queue = 'a', need = 1, prio = 1}]", "unknown key 'prio'"),
    ],
)
def test_mistaken_sizes_are_refused_with_their_line(params, words):
    written([queue("a")])
    with pytest.raises(BadInput, match=rf"m\.toml:3: .*{words}"):
        check_of(read_model(model(params)), {})


def test_a_need_keeps_to_the_only_resource():
    written([queue("a"), queue("b", resource="cpu")])
    with pytest.raises(BadInput, match="asks for cpu, but resource allows only"):
        check_of(read_model(model(f"resource = '{GPU}'\nneeds = [{{cpu = 1}}]")), {})


def test_the_priorities_of_kinds_count_as_classes_unless_a_search_made_them_up():
    written([queue("a")])
    kinds = "kinds = [{queue = 'a', need = 4}, {queue = 'a', need = 4, priority = 1}]"
    given = check_of(read_model(model(kinds)), {})
    assert given.searched.tree.ranked == (True,)
    pinned = check_of(read_model(model("every_size = 2")), {}).narrowed(given.choices[0]).pinned
    replayed = check_of(with_params(read_model(model("")), pinned), {})
    assert replayed.searched.tree.ranked == (False,)


def test_an_invariant_meets_runs_of_queues_that_cannot_borrow_from_each_other():
    written([queue(name, 40, limits={"borrowingLimit": 0}) for name in "ab"])
    assert check_of(read_model(model("")), {}).plan.groups == ((0,), (1,))
    check = check_of(read_model(model("")), {"total": lambda cluster: True})
    assert check.plan.groups == ((0, 1),)
    assert any({kind.queue for kind in choice.kinds} == {0, 1} for choice in check.choices)


def borrowers(count):
    return [queue(f"b{n}", 0, fairSharing={"weight": n + 1}) for n in range(count)]


def test_all_the_sizes_in_only_some_queues_do_not_settle_every_size():
    written([queue("owner", 1), *borrowers(4)])
    some = check_of(read_model(model("workloads = 2")), {})
    assert some.plan and "chosen sizes in" in some.machine.scope
    written([queue("owner", 1), *borrowers(3)])
    whole = check_of(read_model(model("workloads = 2")), {})
    assert not whole.plan and "every size in" in whole.machine.scope


def test_reclaim_is_asked_of_an_owner_that_comes_after_many_borrowers():
    check = check_at(written([*borrowers(8), queue("owner", 8)]))
    assert "reclaim" in check.machine.properties
    assert 8 in {kind.queue for choice in check.choices for kind in choice.kinds}


def test_a_linked_subfolder_is_read_once():
    for folder, name in (("top/own", "a"), ("shared", "b")):
        Path(folder).mkdir(parents=True)
        written([queue(name)], f"{folder}/in.yaml")
    Path("top/linked").symlink_to("../shared")
    Path("shared/back").symlink_to("../top")
    assert sorted(check_at(Path("top")).layout.queues) == ["a", "b"]
