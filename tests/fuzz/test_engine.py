import random
from dataclasses import replace
from functools import partial

import pytest

from schedproof.guessing.fuzz import check
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.findings import Options, Verdict
from schedproof.kernel.replay.judge import judge
from schedspec import Always, EveryJobLeaves, Machine, NeverRaises, Preemption
from schedspec.policies import fcfs, first_fit, greedy_srpt
from specimens import everyone, hold_and_wait, large_pool, longest_wait_first, patient, pool, shop

BRIEFLY = Options(runs=20)


def findings(machine, options=BRIEFLY):
    return {f.property: f for f in check(machine, list(machine.properties), options)}


def crashes_when_full(view):
    return fcfs(view)[: 100 // (36 - len(view.jobs))]


def overfills_when_busy(view):
    return view.jobs if len(view.jobs) > 30 else fcfs(view)


def stalls_when_busy(view):
    return [] if len(view.jobs) > 30 else fcfs(view)


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize(
    ("policy", "property"),
    [
        (crashes_when_full, "no-crash"),
        (overfills_when_busy, "capacity"),
        (stalls_when_busy, "deadlock-free"),
        (first_fit, "no-starvation"),
        (greedy_srpt, "no-starvation"),
    ],
)
def test_each_default_property_is_found_broken_at_64_gpus(policy, property, seed):
    machine = large_pool(policy)
    (finding,) = check(machine, [property], Options(seed=seed))
    assert finding.verdict is Verdict.VIOLATED
    assert judge(machine, property, finding.counterexample)


def test_counters_that_grow_for_ever_still_give_a_lasso():
    machine = pool(longest_wait_first, 1, 2, (1,), (2,), preemption=Preemption.RESTART)
    (finding,) = check(machine, ["deadlock-free"], Options())
    assert judge(machine, "deadlock-free", finding.counterexample).pumped


def test_a_sound_policy_is_tested_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = findings(large_pool(fcfs), Options(runs=20, seed=7))
    assert {(f.verdict, f.warnings) for f in found.values()} == {(Verdict.TESTED, ())}
    assert "20 random runs" in found["capacity"].scope and "seed 7" in found["capacity"].scope
    assert list(tmp_path.iterdir()) == []


def test_the_seed_decides_the_runs(monkeypatch):
    machine = pool(first_fit)
    findings(machine)  # Hypothesis also draws constants from the modules that this loads
    first = findings(machine)
    monkeypatch.setenv("CI", "true")
    assert findings(machine) == first != findings(machine, replace(BRIEFLY, seed=1))


def test_a_wait_that_ends_is_no_starvation():
    assert findings(pool(partial(patient, limit=40)))["no-starvation"].verdict is Verdict.TESTED


def test_a_wait_that_may_be_endless_is_unknown():
    (finding,) = check(pool(partial(patient, limit=10**9)), ["no-starvation"], Options(runs=100))
    assert finding.verdict is Verdict.UNKNOWN
    assert "a long wait" in finding.reason


def test_a_safety_violation_leaves_liveness_unknown_and_warns_of_the_rest():
    found = findings(pool(everyone))
    assert [f.verdict for f in found.values()] == ["tested", "violated", "unknown", "unknown"]
    assert "end early in a violation of capacity" in found["no-crash"].warnings[0]


def test_nothing_checked_is_never_tested():
    def always_crashes(view):
        return [view.jobs[99]] if view.jobs else []

    assert findings(pool(always_crashes))["capacity"].verdict is Verdict.UNKNOWN
    stuck = replace(shop(False), tick=None, enabled=lambda state, event: False)
    assert {f.verdict for f in findings(stuck).values()} == {Verdict.UNKNOWN}
    jobless = replace(shop(False), live=lambda state: ())
    assert "nothing was checked" in findings(jobless)["fair"].reason


@pytest.mark.parametrize("options", [Options(seconds=0), Options(runs=0)])
def test_a_campaign_that_is_cut_off_is_never_tested(options):
    assert {f.verdict for f in findings(pool(fcfs), options).values()} == {Verdict.UNKNOWN}


def test_a_policy_that_is_not_deterministic_is_never_tested():
    found = findings(pool(lambda view: fcfs(view) if random.random() < 2 else []))
    assert all("not deterministic" in f.reason for f in found.values())


def test_a_scope_in_which_nobody_waits_gets_a_warning():
    assert "had to wait" in findings(pool(fcfs, needs=(1,)))["no-starvation"].warnings[0]


def test_machines_that_are_no_schedulers():
    assert [f.verdict for f in findings(shop(True), Options(runs=50)).values()] == [
        "tested"
    ] * 3 + ["violated"]
    assert {f.verdict for f in findings(shop(False)).values()} == {Verdict.TESTED}
    adder = Machine(
        initial=0,
        events=(3, 5),
        step=lambda total, more: total + more,
        properties={"calm": NeverRaises(), "never-22": Always(lambda total: total != 22)},
    )
    (finding,) = check(adder, ["never-22"], Options())
    assert sum(finding.counterexample.events) == 22


def test_a_tick_that_can_be_disabled_is_bad_input():
    machine = replace(shop(False), enabled=lambda state, event: len(state.queue) < 2)
    with pytest.raises(MachineFault, match="must always be enabled"):
        findings(machine)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_deadlock_that_takes_a_particular_order_of_arrivals(seed):
    machine = pool(hold_and_wait, 4, 3, (1, 3), (1, 2), (0, 1), partial_grants=True)
    (finding,) = check(machine, ["deadlock-free"], Options(seed=seed))
    assert judge(machine, "deadlock-free", finding.counterexample)


def test_a_job_that_leaves_and_comes_again_is_not_taken_to_have_stayed():
    doorbell = Machine(
        initial=(),
        events=("answer", "ring"),
        # Each answer ends the present call, and lets in the one that rang meanwhile.
        step=lambda calls, event: calls[1:] if event == "answer" else (*calls, 1 - sum(calls)),
        enabled=lambda calls, event: event == "answer" or len(calls) < 2,
        tick="answer",
        live=lambda calls: calls,
        properties={"answered": EveryJobLeaves()},
    )
    assert findings(doorbell, Options(runs=60))["answered"].verdict is Verdict.TESTED
