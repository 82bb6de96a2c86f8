"""Known answers, polling, limits, failures and the way back to CPython."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from schedproof.tools.simulate.pooling import Pooled, estimate
from schedproof.tools.simulate.run import StopReason
from schedproof.tools.simulate.simulator import AT_EVENTS, PolicyFailed, Simulator
from schedproof.tools.simulate.summary import summarise
from schedproof.tools.simulate.synthetic import Mix, theta_needs
from schedproof.tools.simulate.workload import NO_JOBS, Workload
from schedspec import Decision
from schedspec.policies import BUILT_IN, fcfs, greedy_srpt
from schedspec.policies.aging import aging

THETA = Mix(gpus=64, needs=theta_needs(64, 0.4), load=0.85)
SMALL = Mix(gpus=8, needs={1: 3, 8: 1}, load=0.6).draw(150, seed=1, scale=1000)


@cache
def simulator(name, gpus=64):
    return Simulator(BUILT_IN[name], gpus)


def jobs(*rows):
    return Workload(*np.array(rows).T.copy())


def headline(name, mix):
    runs = [
        summarise(simulator(name).run(mix.draw(30_000, seed, 10**9))) for seed in range(201, 206)
    ]
    mean = Pooled.of([run.overall for run in runs]).jct["mean"]
    return mean.value, estimate(run.worst_class_jct for run in runs).value


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("greedy-srpt", (2.057, 366.1)),
        ("easy", (2.107, 7.117)),
        pytest.param("fcfs", (80.54, 83.6), marks=pytest.mark.slow),
        pytest.param("server-filling-duration", (1.436, 1.644), marks=pytest.mark.slow),
        pytest.param("server-filling-srpt", (1.279, 4.49), marks=pytest.mark.slow),
    ],
)
def test_published_figures(name, published):
    assert headline(name, THETA) == pytest.approx(published, rel=0.002)


@pytest.mark.parametrize(("noise", "published"), [("mean", 9.602), ("median", 6.525)])
def test_published_figures_under_noise(noise, published):
    found, _ = headline("easy", replace(THETA, sigma=1.0, noise=noise))
    assert found == pytest.approx(published, rel=0.001)


def test_the_mean_response_of_queueing_theory():
    """M/M/4 at load 0.8, and M/M/1 under SRPT at load 0.5."""
    for name, gpus, load, exact in (("fcfs", 4, 0.8, 1.74554), ("greedy-srpt", 1, 0.5, 1.4254)):
        run = simulator(name, gpus).run(Mix(gpus=gpus, needs={1: 1}, load=load).draw(600_000, 3))
        assert summarise(run).overall.jct.mean == pytest.approx(exact, rel=0.02)
        assert run.averages.utilisation == pytest.approx(load, rel=0.01)


def test_a_saturated_run_finds_the_capacity():
    run = simulator("fcfs").run(NO_JOBS, standby=THETA.draw(200_000, 1), depth=70)
    assert (run.ending, run.peak) == (StopReason.EXHAUSTED, 70)
    assert run.averages.utilisation == pytest.approx(0.7988, abs=0.01)


@pytest.mark.parametrize(
    ("kind", "shape"), [("constant", 0), ("lognormal", 1), ("pareto", 3), ("weibull", 0.5)]
)
def test_every_kind_of_duration_has_the_mean_1(kind, shape):
    workload = replace(THETA, durations=kind, shape=shape).draw(200_000, 1)
    assert workload.duration.mean() / workload.scale == pytest.approx(1, rel=0.02)


def test_an_overloaded_run_stops_and_counts_what_is_unfinished():
    run = simulator("fcfs").run(replace(THETA, load=2.0).draw(30_000, 1), backlog=500)
    summary = summarise(run)
    assert summary.ending is StopReason.BACKLOG
    assert 500 < summary.unfinished <= 565
    assert summary.submitted + summary.unsubmitted == 30_000
    assert sum(each.counts.jobs for each in summary.classes.values()) == summary.submitted
    assert sum(each.counts.unfinished for each in summary.classes.values()) == summary.unfinished


def test_figures_by_hand():
    run = simulator("fcfs", 4).run(jobs((0, 4, 10), (1, 2, 5), (2, 2, 100), (3, 4, 1)), until=50)
    assert (run.start.tolist(), run.end.tolist()) == ([0, 10, 10, -1], [10, 15, -1, -1])
    narrow, wide = summarise(run).classes.values()
    assert (narrow.wait, narrow.jct) == ((8.5, 8, 9, 9, 9), (31, 14, 48, 48, 48))
    assert (wide.wait.max, wide.counts.unfinished, run.ending) == (47, 1, StopReason.TIME)


def test_a_policy_that_starts_nothing_is_stuck():
    def narrow_only(view):
        return [job for job in view.jobs if job.need == 1][:1]

    run = Simulator(narrow_only, 4).run(jobs((0, 4, 10), (1, 1, 5)))
    assert (run.ending, run.end.tolist(), run.waited.tolist()) == (
        StopReason.STUCK,
        [-1, 6],
        [6, 0],
    )


def outside_the_subset(policy):
    return lambda view: eval("policy(view)", {"policy": policy, "view": view})


def waking(view):
    return Decision(aging(view, period=100), wake_after=50)


@pytest.mark.parametrize(
    ("policy", "poll"), [(greedy_srpt, 0), (partial(aging, period=100), 10), (waking, 0)]
)
def test_only_a_policy_that_reads_a_clock_and_names_no_wake_up_is_polled(policy, poll):
    native, slow = (Simulator(each, 8).run(SMALL) for each in (policy, outside_the_subset(policy)))
    assert native.why_not_native is None and "eval" in slow.why_not_native
    assert native.poll == slow.poll == poll
    assert (native.end == slow.end).all() and native.decisions == slow.decisions


@pytest.mark.slow
def test_ints_too_large_for_native_code_go_back_to_cpython():
    def by_a_power(view):
        return fcfs(replace(view, jobs=sorted(view.jobs, key=lambda job: job.duration**9)))

    run = Simulator(by_a_power, 8).run(SMALL)
    assert "too large" in run.why_not_native and run.ending is StopReason.DRAINED


def test_a_bad_decision_is_told_in_the_machines_words():
    with pytest.raises(PolicyFailed, match=r"at tick 1, after 2 arrivals: OverCapacity.*6 GPUs"):
        Simulator(lambda view: view.jobs, 4, AT_EVENTS).run(jobs((0, 4, 10), (1, 2, 5)))


def test_a_fraction_of_a_tick_wakes_the_policy_at_the_next_whole_one():
    def naps(view):
        return Decision([job for job in view.jobs if job.waited > 0], wake_after=5 / 2)

    assert Simulator(naps, 4).run(jobs((0, 4, 10))).start.tolist() == [3]
