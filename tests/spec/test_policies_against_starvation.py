"""The policies against starvation, each on runs that show its rule."""

import random
from functools import partial
from pathlib import Path

import pytest

from schedspec import (
    Decisions,
    Layout,
    Rules,
    Submit,
    Tenant,
    Tick,
    View,
    initial_state,
    policies,
    step,
)
from schedspec.policies import BUILT_IN

HIGH, LOW = Submit(1, 1, priority=1), Submit(1, 1)


def play(policy, gpus, arrivals, ticks, rules=None, **params):
    """By tick, the jobs that ran, as letters in arrival order. `arrivals` is by tick."""
    policy, rules = partial(policy, **params), rules or Rules()
    state, ran = initial_state(gpus, policy=policy, rules=rules), []
    for tick in range(ticks):
        for request in arrivals.get(tick, ()):
            state = step(state, request, policy=policy, rules=rules)
        before, state = state, step(state, Tick(), policy=policy, rules=rules)
        waiting = [job for job in state.jobs if job.stalled or not job.running]
        ran.append("".join(chr(65 + job.id) for job in before.jobs if job not in waiting) or ".")
    return " ".join(ran)


def test_overflow_serves_a_low_job_at_its_threshold():
    arrivals = {0: [LOW, HIGH, HIGH, HIGH]}
    assert play(policies.overflow, 1, arrivals, 4, threshold=2) == "B C A D"
    assert play(policies.overflow, 1, arrivals, 4, threshold=3) == "B C D A"


def test_min_share_gives_the_low_tier_the_start_of_each_window():
    arrivals = {0: [LOW] * 3 + [HIGH] * 5}
    assert play(policies.min_share, 1, arrivals, 7, window=3, share=1) == "A D E B F G C"


@pytest.mark.parametrize(("carry", "ticks_of_low"), [(True, 60), (False, 51)])
def test_what_a_reset_loses_grows_without_bound(carry, ticks_of_low):
    arrivals = {0: [LOW] * 70 + [Submit(1, 3, priority=1)] * 20}
    ran = play(policies.min_share, 1, arrivals, 80, window=4, share=3, carry=carry).split(" ")
    assert sum(ord(name) - 65 < 70 for name in ran) == pytest.approx(ticks_of_low, abs=1)


def test_an_idle_tier_saves_up_no_claim():
    late_low = {0: [Submit(1, 8, priority=1), HIGH], 8: [LOW] * 3}
    assert play(policies.min_share, 1, late_low, 12, window=4, share=1).endswith("A C D B E")
    late_high = {0: [Submit(1, 8), LOW], 8: [HIGH] * 2}
    assert play(policies.min_share, 1, late_high, 11, window=4, share=1).endswith("A B C D")


def test_a_fixed_reservation_idles_what_a_dynamic_one_lends():
    assert play(policies.fixed_reservation, 3, {0: [HIGH] * 3}, 2) == "AB C"
    assert play(policies.dynamic_reservation, 3, {0: [HIGH] * 3}, 2) == "ABC ."
    for policy in policies.fixed_reservation, policies.dynamic_reservation:
        assert play(policy, 3, {0: [HIGH] * 3 + [LOW] * 4}, 3) == "ABD CEF G"


def test_edf_gives_a_job_without_a_deadline_the_default():
    arrivals = {0: [LOW, Submit(1, 1, deadline=3), Submit(1, 1, deadline=2)]}
    assert play(policies.edf, 1, arrivals, 3, default=4) == "C B A"
    assert play(policies.edf, 1, arrivals, 3, default=1) == "A C B"


def test_edf_misses_a_deadline_that_least_laxity_meets():
    batch = {0: [Submit(1, 1, deadline=2)] * 2 + [Submit(1, 3, deadline=3)]}
    assert play(policies.edf, 2, batch, 4) == "AB C C C"
    assert play(policies.least_laxity, 2, batch, 4) == "AC BC C ."


def test_drain_all_small_holds_back_an_older_small_job_too():
    arrivals = {0: [Submit(2, 2), LOW, Submit(2, 1)]}
    assert play(policies.drain_all_small, 2, arrivals, 4, threshold=2) == "A A C B"
    assert play(policies.drain, 2, arrivals, 4, threshold=2) == "A A B C"


def test_drain_evicting_takes_only_as_many_small_jobs_as_it_needs():
    arrivals = {0: [Submit(1, 4)] * 3 + [Submit(2, 1)]}
    assert play(policies.drain_evicting, 3, arrivals, 5, threshold=2) == "ABC ABC AD ABC BC"


def test_drain_evicting_evicts_nobody_if_a_pinned_job_is_in_the_way():
    arrivals = {0: [Submit(1, 3, pinned=True), Submit(1, 4), Submit(2, 1)]}
    ran = play(policies.drain_evicting, 2, arrivals, 5, Rules(pinning=True), threshold=1)
    assert ran == "AB AB AB C B"


def test_periodic_windows_start_only_what_ends_within_its_turn():
    arrivals = {0: [Submit(2, 1), Submit(2, 2), Submit(1, 2), Submit(1, 1)]}
    ran = play(policies.periodic_windows, 2, arrivals, 6, period=4, length=2)
    assert ran == "A . CD C B B"


def test_a_job_longer_than_its_turn_starts_as_the_turn_begins():
    arrivals = {0: [Submit(2, 3), Submit(1, 3)]}
    assert play(policies.periodic_windows, 2, arrivals, 6, period=2, length=1) == "A A A B B B"


@pytest.mark.parametrize(("by_node", "ran"), [(True, "A AC BC"), (False, "A AC C")])
def test_node_drain_sends_later_jobs_to_other_nodes(by_node, ran):
    arrivals = {0: [Submit(1, 2), Submit(2, 1, layout=Layout.ONE_NODE)], 1: [Submit(1, 2)]}
    rules = Rules(nodes=(2, 1, 1))
    assert play(policies.node_drain, 4, arrivals, 3, rules, threshold=1, by_node=by_node) == ran


@pytest.mark.parametrize(("reclaim", "ran"), [(True, "ABC ABD ABC"), (False, "ABC ABC ABC")])
def test_fair_share_lends_and_takes_back(reclaim, ran):
    arrivals = {0: [Submit(1, 3)] * 3, 1: [Submit(1, 1, tenant=1)]}
    rules = Rules(tenants=(Tenant(weight=2), Tenant(weight=1)))
    assert play(policies.fair_share, 3, arrivals, 3, rules, reclaim=reclaim) == ran


@pytest.mark.parametrize(
    ("policy", "params"),
    [
        (policies.min_share, {"window": 0}),
        (policies.min_share, {"share": -1}),
        (policies.periodic_windows, {"length": 0}),
        (policies.periodic_windows, {"period": 4, "length": 4}),
    ],
)
def test_senseless_parameters_are_refused(policy, params):
    with pytest.raises(ValueError, match="must"):
        policy(View(1, ()), **params)


@pytest.mark.parametrize(
    "name",
    [
        *("overflow", "min-share", "fixed-reservation", "dynamic-reservation", "edf"),
        *("least-laxity", "drain-all-small", "drain-evicting", "periodic-windows", "node-drain"),
        "fair-share",
    ],
)
def test_asking_only_at_events_changes_no_decision(name):
    draw = random.Random(0)
    for _ in range(25):
        arrivals = {
            draw.randrange(25): [
                Submit(
                    need=draw.choice((1, 1, 2, 3)),
                    duration=draw.randint(1, 9),
                    priority=draw.randrange(2),
                    deadline=draw.randrange(12),
                    tenant=draw.randrange(2),
                )
                for _ in range(draw.randint(1, 3))
            ]
            for _ in range(6)
        }
        runs = {
            play(BUILT_IN[name], 4, arrivals, 45, Rules(decisions=when, tenants=(Tenant(),) * 2))
            for when in Decisions
        }
        assert len(runs) == 1


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_docs_list_each_built_in_with_its_defaults(name):
    page = (Path(__file__).parents[2] / "docs/reference/built-in-policies.md").read_text()
    defaults = BUILT_IN[name].__kwdefaults__ or {}
    listed = ", ".join(f"`{key}={value}`" for key, value in defaults.items() if key != "memory")
    assert f"| `{name}` | {listed} |".replace("  ", " ") in page
