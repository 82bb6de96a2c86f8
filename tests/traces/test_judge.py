from dataclasses import replace
from functools import partial

import pytest

from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.judge import judge
from schedproof.kernel.replay.lasso_hunt import hunt
from schedspec import OverCapacity, Preemption, State, Submit
from schedspec.policies import fcfs, first_fit
from specimens import (
    Door,
    T,
    crashes_at_three,
    everyone,
    idles_at_two,
    longest_wait_first,
    patient,
    pool,
    run_of,
    shop,
    starving_run,
)


def test_a_crash_comes_with_the_line_and_the_run_stops_there():
    machine = pool(crashes_at_three)
    violation = judge(machine, "no-crash", run_of(machine, [(1, 1)] * 3 + [T, T, T]))
    assert (len(violation.run.events), len(violation.states)) == (4, 5)
    assert violation.failure.error is ZeroDivisionError
    assert violation.failure.source.startswith("return fcfs(view)[: 9 //")


def test_an_exception_counts_against_the_closest_property_only():
    machine = pool(everyone)
    run = run_of(machine, [(1, 1), (8, 1), T])
    assert judge(machine, "capacity", run).failure.error is OverCapacity
    assert judge(machine, "no-crash", run) is None
    assert judge(machine, "deadlock-free", run) is None


def test_runs_that_the_machine_cannot_make_are_refused():
    machine = pool(everyone, jobs=2)
    outside = run_of(machine, [(5, 1), (5, 1), T])
    other_start = Run(State(1), (Submit(1, 1), Submit(1, 1), T))
    disabled = run_of(machine, [(1, 1), (1, 1), (8, 1), T])
    for run in (outside, other_start, disabled):
        assert judge(machine, "capacity", run) is None
        assert judge(machine, "capacity", run, beyond_scope=True).beyond_scope
    oversized = run_of(machine, [(9, 1), T])
    assert judge(machine, "capacity", oversized, beyond_scope=True) is None


def test_a_lasso_names_its_victim():
    machine = pool(first_fit)
    run = starving_run(machine)
    violation = judge(machine, "no-starvation", run)
    assert (violation.run, violation.victim, violation.pumped) == (run, 1, False)
    assert judge(pool(fcfs), "no-starvation", run) is None
    assert judge(machine, "deadlock-free", run) is None


@pytest.mark.parametrize("limit", [5, 60, 10**9])
def test_a_long_wait_is_no_lasso(limit):
    machine = pool(partial(patient, limit=limit))
    assert judge(machine, "no-starvation", starving_run(machine)) is None


def test_a_long_job_is_no_deadlock():
    machine = pool(fcfs, durations=(10**6,))
    assert judge(machine, "deadlock-free", run_of(machine, [(1, 10**6), T], [T])) is None


def test_a_loop_without_a_tick_shows_nothing():
    machine = pool(fcfs, needs=(1, 9), reject_oversized=True)
    assert judge(machine, "no-starvation", run_of(machine, [(1, 1)], [(9, 1)])) is None


def test_a_loop_is_unrolled_until_its_counter_is_past_the_last_threshold():
    def capped(view):
        return sorted(view.jobs, key=lambda job: -20 * job.priority - min(job.waited, 9))[:1]

    machine = pool(capped, needs=(1,), priorities=(0, 1))
    violation = judge(machine, "no-starvation", run_of(machine, [(1, 1, 0)], [(1, 1, 1), T]))
    assert violation.victim == 0


def test_a_comparison_that_changes_no_decision_does_not_spoil_a_lasso():
    def keeps_statistics(view):
        _longest = max(1 + job.waited / 10 for job in view.jobs)
        _overdue = [job for job in view.jobs if job.waited > 10**6]
        return first_fit(view)

    machine = pool(keeps_statistics)
    violation = judge(machine, "no-starvation", starving_run(machine))
    assert (violation.victim, violation.pumped) == (1, False)


def test_a_stuck_state_is_enough_for_a_deadlock():
    machine = pool(idles_at_two)
    violation = judge(machine, "deadlock-free", run_of(machine, [(1, 1), (1, 1)]))
    assert violation.run.events[violation.run.loop :] == (T,)
    assert judge(machine, "deadlock-free", run_of(machine, [(1, 1)])) is None


def test_a_machine_that_is_no_scheduler():
    run = Run(shop(True).initial, (Door.ENTER, Door.ENTER, Door.SERVE), 1)
    assert judge(shop(True), "fair", run).victim == 0
    assert judge(shop(False), "fair", run) is None
    assert len(judge(shop(True, most=1), "roomy", run).states) == 3
    assert judge(shop(True, most=1), "fair", run) is None
    assert judge(shop(True, most=-1), "roomy", replace(run, loop=None)).run.events == ()


def restarting(policy):
    return pool(policy, 1, 2, (1,), (2,), preemption=Preemption.RESTART)


def test_counters_that_grow_together_are_pumped():
    machine = restarting(longest_wait_first)
    run = run_of(machine, [(1, 2), (1, 2), T], [T, T])
    violation = judge(machine, "deadlock-free", run)
    assert (violation.run, violation.pumped) == (run, True)
    assert "`waited` by 1" in violation.repeats


def test_a_loop_that_breaks_on_one_far_lap_is_not_pumped():
    def relents_once(view):
        if any(job.waited == 77_777 for job in view.jobs):
            return [job for job in view.jobs if job.running]
        return longest_wait_first(view)

    machine = restarting(relents_once)
    assert judge(machine, "deadlock-free", run_of(machine, [(1, 2), (1, 2), T], [T, T])) is None


def test_a_counter_that_catches_up_is_not_pumped():
    def by_score(view):
        return sorted(view.jobs, key=lambda job: -(job.priority * 5000 + job.waited))[:1]

    machine = pool(by_score, 1, 2, (1,), (1,), (0, 1))
    assert judge(machine, "no-starvation", run_of(machine, [(1, 1, 0)], [(1, 1, 1), T])) is None


@pytest.mark.parametrize("property", ["deadlock-free", "no-starvation"])
def test_hunting_from_an_undecided_state(property):
    machine = restarting(longest_wait_first)
    lasso = hunt(machine, property, run_of(machine, [(1, 2), (1, 2), T, T]))
    assert judge(machine, property, lasso).pumped
    resuming = pool(longest_wait_first, 1, 2, (1,), (2,))
    assert hunt(resuming, property, run_of(machine, [(1, 2), (1, 2), T, T])) is None


def test_hunting_finds_a_stream_of_arrivals():
    machine = pool(first_fit)
    run = starving_run(machine)
    lasso = hunt(machine, "no-starvation", Run(run.initial, run.events + run.events[-2:]))
    assert judge(machine, "no-starvation", lasso).victim == 1


def test_a_machine_that_breaks_the_rules_is_not_judged():
    run = Run(shop(True).initial, (Door.ENTER, Door.ENTER, Door.SERVE), 1)
    with pytest.raises(MachineFault, match="same identity"):
        judge(replace(shop(True), identity=lambda ticket: 0), "fair", run)
    with pytest.raises(MachineFault, match="must always be enabled"):
        judge(replace(shop(True), enabled=lambda state, event: event is Door.ENTER), "fair", run)
