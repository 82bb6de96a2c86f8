from dataclasses import replace

import pytest

from schedproof.tools.simulate.simulator import AT_EVENTS, Simulator
from schedproof.tools.simulate.synthetic import Mix, theta_needs
from schedproof.tools.stability.arrivals import DrawnArrivals
from schedproof.tools.stability.theory import by_theory, fcfs_capacity
from schedproof.tools.stability.verdicts import Stability
from schedspec import Decision
from schedspec.policies import fcfs, first_fit, server_filling

MIX = Mix(gpus=8, needs={1: 0.9, 8: 0.1}, load=0.55)


def exact(policy, mix=MIX, rules=AT_EVENTS):
    return by_theory(policy, Simulator(policy, mix.gpus, rules), DrawnArrivals(mix), "need")


@pytest.mark.parametrize(
    ("gpus", "needs", "capacity"),
    [
        (64, theta_needs(64, 0.4), 0.7988),
        (64, theta_needs(64, 1), 0.6048),
        (8, {1: 50, 8: 50}, 0.6644),
        (8, {1: 90, 8: 10}, 0.6028),
        (8, {1: 99, 8: 1}, 0.8882),
        (8, {3: 1}, 0.75),
        (8, {1: 0, 4: 1}, 1),
    ],
)
def test_known_capacities(gpus, needs, capacity):
    assert fcfs_capacity(gpus, needs) == pytest.approx(capacity, abs=5e-5)


def test_the_verdict_turns_at_the_capacity():
    assert exact(fcfs, replace(MIX, load=0.602)).verdict is Stability.STABLE
    assert exact(fcfs, replace(MIX, load=0.603)).verdict is Stability.OVERLOADED
    assert exact(fcfs, replace(MIX, needs={1: 1}, load=1)).verdict is Stability.OVERLOADED


def in_order(view):
    run, free = [], view.gpus
    for job in view.jobs:
        free -= job.need
        if free < 0:
            break
        run.append(job)
    return run


def backfills_when_deep(view):
    return fcfs(view) if len(view.jobs) < 2000 else first_fit(view)


def backfills_in_the_end(view):
    return first_fit(view) if any(job.waited > 10**14 for job in view.jobs) else fcfs(view)


def tires_of_jobs(view):
    return [job for at, job in enumerate(fcfs(view)) if at == 0 or job.id < 100_000]


def remembers(view, memory=0):
    return Decision(fcfs(view) if memory < 10**9 else view.jobs[:1], memory + 1)


def test_a_policy_is_recognised_by_what_it_does():
    found = exact(in_order)
    assert found.capacity == pytest.approx(0.6028, abs=5e-5)
    assert found.method == "conditional"
    assert "observed, not proved" in found.rests_on


@pytest.mark.parametrize(
    "policy", [backfills_when_deep, backfills_in_the_end, tires_of_jobs, remembers]
)
def test_a_lookalike_gets_no_exact_answer(policy):
    assert exact(policy) is None


def bans_a_tenant(view):
    return [job for job in view.jobs if job.tenant == 0][: view.gpus]


def bans_a_priority(view):
    return [job for job in view.jobs if job.priority == 0][: view.gpus]


@pytest.mark.parametrize(
    ("policy", "field"), [(bans_a_tenant, "tenants"), (bans_a_priority, "priorities")]
)
def test_a_rare_class_is_probed_too(policy, field):
    assert exact(policy, replace(MIX, needs={1: 1}, **{field: {1: 1, 0: 10**9}})) is None


def test_no_theorem_where_rounding_to_ticks_can_tip_the_load():
    mix = Mix(gpus=4, needs={1: 1}, load=0.9999, durations="weibull", shape=0.2)
    assert by_theory(fcfs, Simulator(fcfs, 4), DrawnArrivals(mix, 1000), "need") is None
    assert exact(fcfs, mix).verdict is Stability.STABLE


def test_nor_does_a_policy_in_cpython():
    assert (
        by_theory(in_order, Simulator(in_order, 8, native=False), DrawnArrivals(MIX), "need")
        is None
    )


def test_the_formula_is_kept_to_exponential_durations():
    assert exact(fcfs, replace(MIX, durations="constant")) is None


def test_a_policy_that_wastes_nothing_has_the_whole_pool():
    assert exact(server_filling, replace(MIX, load=0.99)).capacity == 1
    assert exact(server_filling, replace(MIX, needs={3: 1, 8: 1})) is None
    assert exact(server_filling, rules=replace(AT_EVENTS, preemption_cost=100)) is None
