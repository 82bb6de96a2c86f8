"""Policies get proofs for any size with no annotation, and faulty ones never do."""

from dataclasses import replace
from functools import partial

import pytest

from any_size import faults, styles
from schedproof.guessing import prove
from schedproof.guessing.prove.any_size import prove_any_size
from schedproof.kernel.findings import Options, Verdict
from schedspec import Preemption, Rules, Scope, State, Submit, Tick, base_machine, step
from schedspec.policies import BUILT_IN, fcfs, first_fit, preemptive_priority

SCOPE = Scope(jobs=4, needs=[1, 2, 8], durations=[1, 2], priorities=[0, 1])
SAFETY = {"capacity", "no-crash"}
ALL = {*SAFETY, "deadlock-free"}
PATIENT = Options(seconds=600)


def findings_of(policy, **settings):
    machine = base_machine(policy, **{"gpus": 8, "scope": SCOPE, **settings})
    return prove_any_size(machine, sorted(ALL), PATIENT)


def proved(policy, **settings):
    findings = findings_of(policy, **settings)
    return {name for name in findings if findings[name].verdict is Verdict.PROVED}


def cases(names, quick):
    return [name if name in quick else pytest.param(name, marks=pytest.mark.slow) for name in names]


def policies_in(module):
    own = {k: v for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__}
    return [name for name in own if not name.startswith("_")]


# The first can keep a wide job out for ever, the second idles between turns, and for the third it
# is not inferred that inheritance keeps every job in the order.
NOT_SHOWN_TO_DRAIN = {"fixed-reservation", "periodic-windows", "pinned-priority"}


@pytest.mark.parametrize("name", cases(BUILT_IN, {"easy", "min-share", "node-drain", "reference"}))
def test_built_in_policies(name):
    assert proved(BUILT_IN[name]) == (SAFETY if name in NOT_SHOWN_TO_DRAIN else ALL)


QUICK_STYLES = {"first_fit_as_documented", "with_helpers", "while_with_index", "picks_the_best"}
SAFE_ONLY = {"sheds_the_last"}


@pytest.mark.parametrize("name", cases(policies_in(styles), QUICK_STYLES))
def test_other_styles(name):
    assert proved(getattr(styles, name)) >= (SAFETY if name in SAFE_ONLY else ALL)


def test_the_verdict_names_the_family_and_its_premises():
    machine = base_machine(fcfs, gpus=8, scope=SCOPE, rules=Rules(preemption=Preemption.RESTART))
    for finding in prove.check(machine, sorted(ALL), PATIENT):
        assert finding.verdict is Verdict.PROVED
        assert finding.scope.startswith("any number of jobs, any number of GPUs")
        assert "priorities {0, 1}" in finding.scope and "restart" in finding.scope


def test_a_scope_in_which_no_job_is_seen_running_is_proved_too():
    assert proved(fcfs, scope=replace(SCOPE, durations=[1])) == ALL


def crowd(count, need=1, duration=3, gpus=8):
    return State(gpus), [*[Submit(need, duration)] * count, Tick()]


# For each fault: the obligation that fails, and a run that shows that it is false.
FAULTS = {
    "tenth_job_rides_free": ("OverCapacity", crowd(10)),
    "forgets_to_count_after_ten": ("OverCapacity", crowd(13, gpus=12)),
    "panics_in_a_crowd": ("OverCapacity", crowd(1001)),
    "oversubscribes_large_pools": ("OverCapacity", crowd(7, need=143, gpus=1000)),
    "rounds_large_needs_down": ("OverCapacity", crowd(2, need=70, gpus=135)),
    "forges_large_needs": ("OverCapacity", crowd(2, need=70, gpus=100)),
    "rewards_a_long_wait": ("OverCapacity", (State(1), [*crowd(2, 1, 999)[1], *[Tick()] * 501])),
    "sheds_only_ten": ("OverCapacity", crowd(19)),
    "indexes_a_short_table": ("IndexError", crowd(10)),
    "divides_by_the_room_left": ("ZeroDivisionError", crowd(12)),
    "invents_a_job": ("NotLive", crowd(1, duration=101)),
    "reads_past_the_tenth": ("IndexError", crowd(11)),
}


@pytest.mark.parametrize("name", cases(FAULTS, {"tenth_job_rides_free", "forges_large_needs"}))
def test_a_fault_beyond_small_scopes_is_never_proved(name):
    policy, (error, (state, events)) = getattr(faults, name), FAULTS[name]
    with pytest.raises(Exception) as raised:
        for event in events:
            state = step(state, event, policy=policy)
    assert raised.typename == error
    findings = findings_of(policy)
    if error != "OverCapacity" and findings["capacity"].verdict is Verdict.PROVED:
        assert "up to any other exception" in findings.pop("capacity").scope
    for finding in findings.values():
        assert finding.verdict is Verdict.UNKNOWN
        assert f"could not show that {error} is never raised" in finding.reason


def test_a_loop_that_may_not_end_leaves_only_capacity_and_its_scope_says_so():
    findings = findings_of(faults.spins_in_a_crowd)
    assert "or endless loop" in findings.pop("capacity").scope
    for finding in findings.values():
        assert finding.verdict is Verdict.UNKNOWN
        assert "the loop ends" in finding.reason and "faults.py" in finding.reason


STALLS = ["idles_in_a_crowd", "passes_over_long_jobs", "passes_over_wide_jobs"]


@pytest.mark.parametrize("name", cases(STALLS, {"passes_over_wide_jobs"}))
def test_a_stall_beyond_small_scopes_is_safe_but_does_not_drain(name):
    assert proved(getattr(faults, name)) == SAFETY


@pytest.mark.slow
def test_spare_gpus_and_lost_work_keep_safety_only():
    assert proved(partial(first_fit, spare=1), gpus=9) == SAFETY
    assert proved(preemptive_priority, rules=Rules(preemption=Preemption.RESTART)) == SAFETY


def test_a_need_larger_than_the_pool_is_outside_the_family():
    for finding in findings_of(fcfs, gpus=4).values():
        assert finding.verdict is Verdict.UNKNOWN and "outside its family" in finding.reason


def test_a_model_that_leaves_its_family_late_is_not_proved():
    machine = base_machine(styles.head_only, gpus=8, scope=SCOPE)
    huge = Submit(9, 1)
    late = replace(
        machine,
        events=(*machine.events, huge),
        enabled=lambda state, event: event != huge or state.next_id > 1000,
    )
    finding = prove_any_size(late, ["capacity"], PATIENT)["capacity"]
    assert finding.verdict is Verdict.UNKNOWN and "own events" in finding.reason
    elsewhere = replace(machine, initial=State(8, next_id=5))
    assert "starts outside" in prove_any_size(elsewhere, ["capacity"], PATIENT)["capacity"].reason


@pytest.mark.slow
def test_rejection_brings_any_need_into_the_family():
    assert proved(preemptive_priority, gpus=4, rules=Rules(reject_oversized=True)) == ALL


def test_no_time_is_no_proof():
    machine = base_machine(fcfs, gpus=8, scope=SCOPE)
    finding = prove_any_size(machine, ["capacity"], Options(seconds=0))["capacity"]
    assert finding.verdict is Verdict.UNKNOWN and "time ran out" in finding.reason


def test_code_outside_the_subset_is_named():
    def aging(view):
        return sorted(view.jobs, key=lambda job: str(job.waited))[:1]

    finding = findings_of(aging)["capacity"]
    assert finding.verdict is Verdict.UNKNOWN and "test_policies.py" in finding.reason


def test_further_guesses_are_rationed_only_where_no_proof_is_expected(monkeypatch):
    monkeypatch.setattr("schedproof.guessing.prove.any_size._QUESTIONS_IF_SETTLED", 3)
    machine, names = base_machine(styles.longest_prefix, gpus=8, scope=SCOPE), ["no-crash"]
    settled = Options(settled=names)
    (spared,) = prove_any_size(machine, names, settled).values()
    assert spared.verdict == "unknown" and "if the model expects `proved`" in spared.reason
    insisted = prove_any_size(machine, names, replace(settled, expects_proof=True))
    assert insisted["no-crash"].verdict == "proved"
