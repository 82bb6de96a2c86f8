import json
from dataclasses import dataclass, replace
from functools import partial

import pytest

from schedproof.kernel import search as explore
from schedproof.kernel.findings import Options
from schedproof.kernel.replay.judge import judge
from schedspec import Always, EveryJobLeaves, Machine, Preemption, Serial
from schedspec.policies import BUILT_IN, fcfs, first_fit, greedy_srpt, preemptive_priority
from specimens import (
    crashes_at_three,
    everyone,
    idles_at_two,
    longest_wait_first,
    patient,
    pool,
    shop,
)

COUNTS = {
    3: (3_769, 4_165, 4_241),
    4: (45_945, 57_399, 58_893),
    5: (553_049, 782_051, 809_425),
    6: (6_639_705, 10_425_075, 10_826_857),
}


def search(machine, *asked, **options):
    findings = explore.check(machine, asked or list(machine.properties), Options(**options))
    for finding in findings:
        assert (finding.verdict == "violated") == (finding.counterexample is not None)
        assert not finding.counterexample or judge(
            machine, finding.property, finding.counterexample
        )
    return {finding.property: finding for finding in findings}


def verdicts(machine, **options):
    return [str(finding.verdict) for finding in search(machine, **options).values()]


def standard(policy, jobs):
    return pool(policy, jobs=jobs, needs=(1, 2, 4, 8), durations=(1, 2, 3))


@pytest.mark.parametrize(
    "jobs", [pytest.param(jobs, marks=[pytest.mark.slow] * (jobs > 5)) for jobs in COUNTS]
)
def test_state_counts_match_other_model_checkers(jobs):
    machines = [standard(BUILT_IN[name], jobs) for name in ("fcfs", "first-fit", "greedy-srpt")]
    found = [search(each, "capacity", reduce=False)["capacity"].states for each in machines]
    assert tuple(found) == COUNTS[jobs]


def test_fcfs_waits_for_all_the_jobs_ahead():
    finding = search(standard(fcfs, 8))["no-starvation"]
    assert (finding.verdict, finding.notes) == ("holds", ())
    assert finding.worst_wait == dict.fromkeys((1, 2, 4, 8), 7 * 3)


@pytest.mark.parametrize("policy", [fcfs, first_fit])
def test_classes_followed_side_by_side_give_the_same_findings(policy, monkeypatch):
    one_by_one = search(standard(policy, 4))
    monkeypatch.setattr("schedproof.kernel.search.liveness.passes_at_once", lambda *_: 3)
    assert search(standard(policy, 4)) == one_by_one


def test_first_fit_starves_only_the_large_job_and_only_from_three_jobs():
    assert search(pool(first_fit, jobs=2))["no-starvation"].worst_wait == {1: 2, 8: 2}
    finding = search(pool(first_fit))["no-starvation"]
    assert finding.worst_wait == {1: 6, 8: None}
    assert len(finding.counterexample.events) <= 8


def test_safety_violations_leave_liveness_open():
    assert verdicts(pool(everyone)) == ["holds", "violated", "unknown", "unknown"]
    found = search(pool(crashes_at_three))
    assert len(found["no-crash"].counterexample.events) == 4
    assert "end early" in found["capacity"].warnings[0]


def test_a_policy_that_always_raises_passes_nothing():
    assert verdicts(pool(lambda view: 1 // 0)) == ["violated", "unknown", "unknown", "unknown"]


def test_deadlock():
    assert verdicts(pool(idles_at_two)) == ["holds", "holds", "violated", "violated"]
    assert verdicts(pool(fcfs, needs=(1, 9))) == ["holds", "holds", "violated", "violated"]


def test_a_scope_without_contention_is_warned_of():
    assert "no job ever had to wait" in search(pool(fcfs, needs=(1,)))["capacity"].warnings[0]


@pytest.mark.parametrize("limit", [1, 7, 40])
def test_waits_compared_with_a_constant_are_exact(limit):
    finding = search(pool(partial(patient, limit=limit), jobs=3), "no-starvation")["no-starvation"]
    assert (finding.verdict, finding.notes) == ("holds", ())
    assert finding.worst_wait[8] == max(limit + 1, 4)


def test_a_capped_boost_starves_with_every_other_verdict_definite():
    def capped(view):
        return sorted(view.jobs, key=lambda job: -job.priority - min(job.waited // 2, 2))[:1]

    machine = pool(capped, jobs=3, needs=(1,), priorities=(0, 5))
    assert verdicts(machine) == ["holds", "holds", "holds", "violated"]


def test_bounded_waits_may_be_used_freely():
    assert verdicts(pool(longest_wait_first, jobs=3, durations=(1,))) == ["holds"] * 4


def test_endless_waits_that_are_squared_give_a_lasso_and_no_false_green():
    def newest_first(view):
        return sorted(view.jobs, key=lambda job: job.waited * job.waited)[:1]

    found = search(pool(newest_first, jobs=3, needs=(1,), durations=(1,)))
    assert found["no-starvation"].verdict == "violated"
    assert found["capacity"].verdict == "unknown"
    assert "grows without bound" in found["capacity"].reason


def test_ids_may_be_compared_and_negated_in_native_code():
    finding = search(pool(lambda view: sorted(view.jobs, key=lambda job: -job.id)[:1]))
    assert (finding["no-starvation"].verdict, finding["no-starvation"].notes) == ("violated", ())


@pytest.mark.parametrize("is_odd", [lambda job: job.id == 30, lambda job: job.id % 31 == 30])
def test_a_fault_at_a_late_id_is_never_green(is_odd):
    def policy(view):
        return view.jobs if any(is_odd(job) for job in view.jobs) else fcfs(view)

    machine = pool(policy, jobs=2, needs=(8,), durations=(1,))
    assert search(machine, "capacity")["capacity"].verdict == "violated"


def test_a_float_of_a_wait_is_searched_exactly():
    def aging(view):
        return sorted(view.jobs, key=lambda job: job.priority + job.waited / 2, reverse=True)[:1]

    machine = pool(aging, jobs=2, needs=(1,), durations=(1,), priorities=(0, 1))
    finding = search(machine)["no-starvation"]
    assert (finding.verdict, finding.worst_wait) == ("holds", {1: 2})


def test_overflow_falls_back_to_cpython():
    def huge(view):
        return [job for job in view.jobs if (job.need << 61) * 4 // (1 << 62) < 0] or fcfs(view)

    found = search(pool(huge, jobs=2))
    assert [each.verdict for each in found.values()] == ["holds"] * 4
    assert "too large" in found["capacity"].notes[0]


def test_restart_loses_work():
    machine = pool(preemptive_priority, jobs=2, priorities=(0, 1), preemption=Preemption.RESTART)
    assert verdicts(machine) == ["holds", "holds", "holds", "violated"]


@pytest.mark.parametrize("budget", [{"states": 1000}, {"seconds": 1e-9}, {"memory_bytes": 1 << 20}])
def test_a_search_that_is_cut_short_is_unknown(budget):
    for finding in search(standard(fcfs, 5), reduce=False, **budget).values():
        assert (finding.verdict, finding.worst_wait) == ("unknown", None)
        assert "budget" in finding.reason


def test_a_search_that_is_cut_short_still_gives_its_lasso():
    finding = search(standard(greedy_srpt, 5), states=100_000)["no-starvation"]
    assert (finding.verdict, finding.worst_wait) == ("violated", None)


def test_counterexamples_are_the_same_from_run_to_run():
    runs = {search(standard(first_fit, 5))["no-starvation"].counterexample for _ in range(3)}
    assert len(runs) == 1


def test_machines_that_are_no_schedulers():
    assert verdicts(shop(newest_first=False)) == ["holds"] * 4
    assert verdicts(shop(newest_first=True)) == ["holds", "holds", "holds", "violated"]
    assert verdicts(shop(newest_first=False, most=2))[1] == "violated"
    assert verdicts(shop(newest_first=False, most=-1)) == ["unknown", "violated", *["unknown"] * 2]


@dataclass(frozen=True)
class Line:
    people: tuple[Serial, ...] = (1, 0)
    served: Serial | None = None
    marks: frozenset[int] = frozenset()


def test_jobs_that_change_places_and_cycles_without_ticks():
    def step(state, event):
        if event == "swap":
            return replace(state, people=state.people[::-1], marks=state.marks ^ {4})
        return replace(state, people=state.people[1:], served=min(state.people, default=None))

    machine = Machine(
        initial=Line(),
        events=("swap", "serve"),
        step=step,
        tick="serve",
        live=lambda state: state.people,
        properties={"fair": EveryJobLeaves(), "few": Always(lambda state: len(state.marks) < 2)},
    )
    finding = search(machine)["fair"]
    assert (finding.verdict, finding.worst_wait, finding.notes) == ("holds", {0: 1}, ())


URGENT = 1


def by_identity(job):
    return job.priority is URGENT and job.waited > 2


def by_a_handled_error(job):
    try:
        return json.dumps(job.waited) == "3"
    except TypeError:
        return False


def by_computed_ids(job):
    return job.id in {n * 10 for n in (3, 4)} and job.need / 2 > 0


@pytest.mark.parametrize("is_odd", [by_identity, by_a_handled_error, by_computed_ids])
def test_reads_that_a_stand_in_cannot_notice_give_no_false_green(is_odd):
    def policy(view):
        return view.jobs if any(is_odd(job) for job in view.jobs) else fcfs(view)

    machine = pool(policy, jobs=3, needs=(8,), durations=(2,), priorities=(0, 1))
    assert search(machine, "capacity")["capacity"].verdict != "holds"
