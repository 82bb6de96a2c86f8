from dataclasses import replace
from functools import partial, reduce
from itertools import permutations, product

import pytest

from schedspec import (
    Grant,
    NotLive,
    OverCapacity,
    Preemption,
    Rejection,
    Rules,
    State,
    Submit,
    arrival,
    refusal,
    step,
)
from schedspec.policies import fcfs, preemptive_priority
from schedspec.waiting import circular_wait
from specimens import T, everyone, hold_and_wait, pool


def after(*events, gpus=4, policy=fcfs, **rules):
    events = [Submit(*event) if type(event) is tuple else event for event in events]
    return reduce(partial(step, policy=policy, rules=Rules(**rules)), events, State(gpus))


def summary(state, *fields):
    return [tuple(getattr(job, field) for field in fields) for job in state.jobs]


def test_a_tick_works_waits_and_lets_finished_jobs_leave():
    state = after((1, 1), (3, 3), (2, 2), T)
    assert summary(state, "id", "remaining", "estimated_remaining", "waited", "running") == [
        (1, 2, 2, 0, True),
        (2, 2, 2, 1, False),
    ]


@pytest.mark.parametrize(("preemption", "left"), [(Preemption.RESUME, 1), (Preemption.RESTART, 3)])
def test_what_a_preempted_job_keeps(preemption, left):
    state = after((4, 3), T, T, (1, 1, 1), T, policy=preemptive_priority, preemption=preemption)
    assert summary(state, "remaining", "estimated_remaining", "running") == [(left, left, False)]


@pytest.mark.parametrize("partial_grants", [False, True])
@pytest.mark.parametrize(
    ("policy", "error"),
    [
        (everyone, OverCapacity),
        (lambda view: [replace(job, need=1) for job in view.jobs], OverCapacity),
        (lambda view: None, NotLive),
        (lambda view: [job.id for job in view.jobs], NotLive),
        (lambda view: [replace(view.jobs[0], id=9)], NotLive),
    ],
)
def test_a_bad_decision_is_refused(policy, error, partial_grants):
    with pytest.raises(error):
        after((3, 1), (2, 1), T, policy=policy, partial_grants=partial_grants)


@pytest.mark.parametrize("partial_grants", [False, True])
def test_a_job_named_twice_runs_once(partial_grants):
    state = after((3, 3), T, policy=lambda view: view.jobs * 2, partial_grants=partial_grants)
    assert summary(state, "remaining") == [(2,)]


def test_only_oversized_jobs_are_rejected_and_only_if_asked():
    assert summary(after((4, 1), (5, 1), reject_oversized=True), "need") == [(4,)]
    assert summary(after((4, 1), (5, 1)), "need") == [(4,), (5,)]
    assert [
        refusal(State(4), Submit(need, 1), Rules(reject_oversized=True)) for need in (4, 5)
    ] == [None, Rejection.OVERSIZED]


def test_rejecting_everything_is_no_pass(monkeypatch):
    monkeypatch.setattr(arrival, "refusal", lambda *asked: Rejection.OVERSIZED)
    rule = pool(fcfs, reject_oversized=True).properties["admits-what-fits"]
    with pytest.raises(rule.error):
        after((4, 1), reject_oversized=True)


def test_a_job_holds_a_partial_grant_and_runs_once_it_is_whole():
    holding = partial(after, (3, 1), (3, 2), T, policy=hold_and_wait, partial_grants=True)
    assert summary(holding(), "held", "remaining", "waited") == [(1, 2, 1)]
    assert summary(holding(T), "held", "remaining", "running") == [(0, 1, True)]


@pytest.mark.parametrize(
    ("gpus", "error"), [(-1, ValueError), (4, ValueError), (1.5, ValueError), (2, OverCapacity)]
)
def test_a_bad_grant_is_refused(gpus, error):
    def policy(view):
        return [Grant(view.jobs[0], gpus), view.jobs[1]]

    with pytest.raises(error):
        after((3, 1), (3, 1), T, policy=policy, partial_grants=True)


def test_grants_need_the_setting():
    with pytest.raises(NotLive):
        after((3, 1), T, policy=hold_and_wait)


def test_circular_wait_is_what_no_order_of_finishing_resolves():
    def finishers(order, free):
        for job in order:
            if job.need - job.held <= free:
                free += job.held
                yield job

    kinds = [(need, held) for need in range(1, 6) for held in range(need)]
    empty, circular = after(*[(1, 1)] * 3, gpus=5), 0
    for chosen in product(kinds, repeat=3):
        jobs = [replace(j, need=n, held=h) for j, (n, h) in zip(empty.jobs, chosen, strict=True)]
        free = 5 - sum(job.held for job in jobs)
        if free >= 0:
            able = {job for order in permutations(jobs) for job in finishers(order, free)}
            stuck = circular_wait(replace(empty, jobs=tuple(jobs)))
            assert set(stuck) == {job for job in jobs if job.held and job not in able}
            assert len(stuck) != 1
            circular += bool(stuck)
    assert circular > 100


def test_the_base_machine_checks_its_arguments():
    for arguments in ({"gpus": 0}, {"jobs": 0}, {"needs": ()}, {"also": ["no-circular-weight"]}):
        with pytest.raises(ValueError, match=r"1 or more|is none of"):
            pool(fcfs, **arguments)
