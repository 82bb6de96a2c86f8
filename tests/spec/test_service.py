"""The call that a service makes: what it refuses, what it orders, and how it is saved."""

import random
from dataclasses import dataclass

import pytest

from schedspec import (
    Admission,
    Cancel,
    Crash,
    Decision,
    EvictedPinned,
    Fail,
    Finish,
    GpuKind,
    Grant,
    Lease,
    Leases,
    Rejection,
    Resources,
    Return,
    Rules,
    Submit,
    step,
)
from schedspec.policies import fcfs, greedy_srpt, preemptive_priority
from schedspec.service import (
    Accept,
    Evict,
    InvalidEvent,
    Reject,
    Resize,
    Scheduler,
    Start,
    Stop,
)
from specimens import T


def played(events, policy=fcfs, gpus=8, **rules):
    scheduler = Scheduler(policy, gpus=gpus, rules=Rules(**rules))
    state, log = scheduler.initial, []
    for event in events:
        state, actions = scheduler.handle(state, event)
        log.append(actions)
    return log


def test_a_job_runs_until_it_finishes():
    events = [Submit(8), Submit(8), T, T, T, Finish(job=0), T]
    assert played(events) == [[Accept(0)], [Accept(1)], [Start(0, 8)], [], [], [], [Start(1, 8)]]


def test_a_victim_is_evicted_before_its_preemptor_starts():
    events = [Submit(8), T, Submit(8, priority=1), T, Cancel(job=1), T]
    log = played(events, preemptive_priority)
    assert log[3:] == [[Evict(0), Start(1, 8)], [Stop(1)], [Start(0, 8)]]


def test_a_job_is_stopped_only_when_its_last_tick_is_over():
    log = played([Submit(8), Submit(8), T, T, T], admission=Admission(longest=2))
    assert log[2:] == [[Start(0, 8)], [], [Stop(0), Start(1, 8)]]
    assert played([Submit(8, 1), T, Finish(job=0), T])[2:] == [[], []]


def test_a_rejection_has_its_reason():
    assert played([Submit(9)], reject_oversized=True) == [[Reject(Rejection.OVERSIZED)]]


def test_a_pinned_job_is_never_evicted_in_silence():
    with pytest.raises(EvictedPinned):
        played([Submit(8, 5, pinned=True), T, Submit(8, 1), T], greedy_srpt)


def test_a_job_whose_lease_expires_is_started_afresh():
    log = played([Submit(1), T, Fail(0), T, T], gpus=2, nodes=(1, 1), leases=Leases())
    assert log[1:] == [[Start(0, 1, (1, 0))], [], [], [Evict(0), Start(0, 1, (0, 1))]]


def test_jobs_that_swap_nodes_both_leave_before_either_moves_in():
    def swapping(view):
        places = [Lease(job.id, (job.id + job.age) % 2, 1) for job in view.jobs]
        return Decision(view.jobs, leases=places)

    kinds = (GpuKind("a", 1), GpuKind("b", 1))
    moves = played([Submit(1), Submit(1), T, T], swapping, gpus=2, gpu_kinds=kinds)[-1]
    assert [move.nodes for move in moves] == [(0, 0), (0, 0), (0, 1), (1, 0)]


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (Submit(-8, 5), "need must be a whole number from 1 up, not -8"),
        (Submit(0), "need must be"),
        (Submit(True), "need must be"),
        (Submit(1.0), "need must be"),
        (Submit(1, 0), "duration must be"),
        (Submit(1, pinned=1), "pinned must be a bool"),
        (Submit(1, layout="one-node"), "layout must be a Layout"),
        (Submit(1, resources=(1,)), "resources must be Resources"),
        (Submit(1, resources=Resources(cpu=1)), "so set resources"),
        (Submit(1, slots=1), "so set slots"),
        (Submit(1, most=2), "so set elastic=True"),
        (Submit(9), "could never fit"),
        (Cancel(0), "by its id alone"),
        (Cancel(job=5), "no live job 5"),
        (Finish(job=0), "not running"),
        (Crash(), "only under rules with leases"),
        ("tick", "not an event"),
    ],
)
def test_invalid_input_is_refused(event, words):
    with pytest.raises(InvalidEvent, match=words):
        played([Submit(1), event])


@dataclass(frozen=True)
class Turn:
    count: int = 0


FIRST = Turn()


def rotating(view, memory=FIRST):
    free, grants = view.gpus, []
    for job in sorted(view.jobs, key=lambda job: (job.id + memory.count) % 3):
        if job.need <= free:
            grants.append(Grant(job, min(job.most, free)))
            free -= grants[-1].gpus
    return Decision(grants, Turn(memory.count + 1))


@pytest.mark.parametrize("seed", range(4))
def test_actions_keep_within_the_pool_and_a_saved_state_goes_on_alike(seed):
    kinds = (GpuKind("old", 2), GpuKind("new", 3, speed=2))
    rules = Rules(elastic=True, gpu_kinds=kinds, leases=Leases(), resources=Resources(cpu=99))
    scheduler, draw = Scheduler(rotating, gpus=5, rules=rules), random.Random(seed)
    state, plain, on_gpus, seen = scheduler.initial, scheduler.initial.state, {}, set()
    for _ in range(150):
        job = draw.choice([0, *(job.id for job in plain.jobs)])
        submit = Submit(draw.randint(1, 2), most=draw.randint(2, 4), resources=Resources(cpu=1))
        event = draw.choice([T, T, T, submit, Finish(job=job), Cancel(job=job), Fail(0), Return(0)])
        try:
            state, actions = scheduler.handle(state, event)
        except InvalidEvent:
            continue
        plain = step(plain, event, policy=rotating, rules=scheduler.rules)
        on_gpus.pop(event.job if isinstance(event, Finish) else None, None)
        for action in actions:
            seen.add(type(action))
            if isinstance(action, Start | Resize):
                assert (action.job in on_gpus) == isinstance(action, Resize)
                on_gpus[action.job] = action.nodes
            elif isinstance(action, Evict | Stop):
                del on_gpus[action.job]
            assert all(sum(nodes[n] for nodes in on_gpus.values()) <= (2, 3)[n] for n in (0, 1))
        assert on_gpus == {each.job: each.nodes for each in state.placed}
        state = scheduler.restore(scheduler.save(state), types=[Turn])
        assert repr(state.state) == repr(plain)
    assert {Start, Evict} <= seen


def test_a_state_is_restored_only_under_its_own_rules_and_classes():
    saved = Scheduler(rotating, gpus=4).save(Scheduler(rotating, gpus=4).initial)
    with pytest.raises(ValueError, match="name that class"):
        Scheduler(rotating, gpus=4).restore(saved)
    with pytest.raises(ValueError, match="other rules"):
        Scheduler(rotating, gpus=4, rules=Rules(eviction_delay=1)).restore(saved, [Turn])
    for broken in (saved[:-5], "[]", '{"Job": {"id": 1}}', '{"a": 1, "b": 2}'):
        with pytest.raises(ValueError, match=r"."):
            Scheduler(rotating, gpus=4).restore(broken, [Turn])
