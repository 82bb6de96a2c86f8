"""`capacity` is proved without knowing what heaps and tables hold, and only where it is true."""

import heapq
import math
from collections import defaultdict, deque
from dataclasses import replace

import pytest

from schedproof.guessing import prove
from schedproof.guessing.prove.any_size import prove_any_size
from schedproof.kernel.findings import Options, Verdict
from schedspec import Decision, Rules, Scope, Submit, Tick, base_machine, initial_state, step
from schedspec.grants import OverCapacity

SCOPE = Scope(jobs=3, needs=[1, 4], durations=[1, 2])
LARGE = 100


def capacity_of(policy):
    machine = base_machine(policy, gpus=4, scope=SCOPE)
    return prove_any_size(machine, ["capacity"], Options(seconds=600))["capacity"]


def by_queues(view, store=lambda job, view: job):
    queues = defaultdict(deque)
    for job in view.jobs:
        queues[job.need].append(store(job, view))
    free, run = view.gpus, []
    for queue in queues.values():
        while queue and queue[0].need <= free:
            job = queue.popleft()
            free -= job.need
            run.append(job)
    return run


def by_heap(view):
    heap = []
    for job in view.jobs:
        heapq.heappush(heap, (job.remaining, job.id, job))
    free, run = view.gpus, []
    while heap:
        job = heapq.heappop(heap)[2]
        if job.need <= free:
            free -= job.need
            run.append(job)
    return run


def by_levels(view):
    free, run = view.gpus, []
    for level in range(view.gpus):
        for job in view.jobs:
            if job.need == level + 1 and job.need <= free:
                free -= job.need
                run.append(job)
    return run


def may_crash(view):
    return view.jobs[:1] if 1 // (view.gpus - LARGE) < 5 else []


@pytest.mark.parametrize(
    "policy", [by_queues, may_crash, pytest.param(by_heap, marks=pytest.mark.slow)]
)
def test_capacity_is_proved_apart_from_crashes(policy):
    finding = capacity_of(policy)
    assert finding.verdict is Verdict.PROVED and "up to any other exception" in finding.scope


def test_a_budget_is_followed_through_nested_loops():
    finding = capacity_of(by_levels)
    assert finding.verdict is Verdict.PROVED and "other exception" not in finding.scope


def stores_a_smaller_copy(view):
    return by_queues(view, lambda job, view: replace(job, need=1) if view.gpus == LARGE else job)


def budgets_in_a_table(view):
    needs = {job.id: job.need - (view.gpus == LARGE) * 50 for job in view.jobs}
    free, run = view.gpus, []
    for job in view.jobs:
        if needs[job.id] <= free:
            free -= needs[job.id]
            run.append(job)
    return run


def reads_a_table_that_has_changed(view):
    queues = {0: list(view.jobs)}
    free, run = view.gpus, []
    while queues[0]:
        fits = queues[0][0].need <= free
        free -= queues[0][0].need * fits
        if view.gpus == LARGE and len(queues[0]) == 2:
            queues[0].reverse()
        job = queues[0].pop(0)
        if fits:
            run.append(job)
    return run


def remembers_old_jobs(view, *, memory=()):
    """What a state holds from earlier ticks was not shown to be live."""
    held = [[replace(job, need=1)] for job in view.jobs] if view.gpus == LARGE else []
    free, run = view.gpus, []
    for job in [job for row in memory for job in row] or view.jobs:
        if job.need <= free:
            free -= job.need
            run.append(job)
    return Decision(run, memory=tuple(map(tuple, held)))


@pytest.mark.parametrize(
    "policy",
    [
        stores_a_smaller_copy,
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in (budgets_in_a_table, reads_a_table_that_has_changed, remembers_old_jobs)
        ),
    ],
)
def test_a_fault_that_a_forgotten_list_hides_is_not_proved(policy):
    state = initial_state(LARGE, policy=policy)
    with pytest.raises(OverCapacity):
        for event in [Submit(60, 3), Submit(10, 3), Submit(60, 3), Tick(), Tick()]:
            state = step(state, event, policy=policy)
    finding = capacity_of(policy)
    assert finding.verdict is Verdict.UNKNOWN and "could not show" in finding.reason


def first_fit(view, order):
    free, run = view.gpus, []
    for job in order:
        if job.need <= free:
            free -= job.need
            run.append(job)
    return run


def by_a_foreign_key(view):
    size = len(view.jobs)
    order = sorted(view.jobs, key=lambda job: math.atan2(job.need, size + view.gpus))
    return first_fit(view, order)


def test_a_sort_key_may_be_outside_the_subset():
    machine = base_machine(by_a_foreign_key, gpus=4, scope=SCOPE)
    capacity, no_crash = prove.check(machine, ["capacity", "no-crash"], Options(seconds=600))
    assert capacity.verdict is Verdict.PROVED and "the sort key at" in capacity.scope
    assert no_crash.verdict is Verdict.UNKNOWN


def trusts_a_foreign_order(view):
    order = sorted(view.jobs, key=lambda job: math.atan2(job.need % 50, 1))
    return order[:2] if order[1:] and 2 * order[1].need <= view.gpus else order[:1]


def hands_its_list_to_the_key(view):
    run = first_fit(view, view.jobs)

    def key(job):
        return math.atan2(1, 1), view.gpus == LARGE and run.append(job)

    sorted(view.jobs, key=key)
    return run


@pytest.mark.parametrize(
    "policy",
    [pytest.param(trusts_a_foreign_order, marks=pytest.mark.slow), hands_its_list_to_the_key],
)
def test_nothing_is_assumed_of_what_a_foreign_key_does(policy):
    assert capacity_of(policy).verdict is Verdict.UNKNOWN


def keeps_what_runs(view):
    running = [job for job in view.jobs if job.running]
    free = view.gpus - sum(job.need for job in running)
    return running + [job for job in view.jobs if not job.running and job.need <= free][:1]


def evicts_in_a_large_pool(view):
    return [] if view.gpus == LARGE and len(view.jobs) == 7 else keeps_what_runs(view)


def overcommits_a_large_pool(view):
    return list(view.jobs) if view.gpus == LARGE else keeps_what_runs(view)


@pytest.mark.parametrize(
    ("policy", "proved"),
    [
        (keeps_what_runs, {"no-crash", "capacity"}),
        pytest.param(evicts_in_a_large_pool, {"capacity"}, marks=pytest.mark.slow),
        pytest.param(overcommits_a_large_pool, set(), marks=pytest.mark.slow),
    ],
)
def test_a_policy_must_keep_its_contract_with_the_machine(policy, proved):
    scope = replace(SCOPE, pinned=[False, True])
    machine = base_machine(policy, gpus=4, scope=scope, rules=Rules(eviction_delay=1))
    findings = prove_any_size(machine, ["no-crash", "capacity"], Options(seconds=120))
    assert {name for name in findings if findings[name].verdict is Verdict.PROVED} == proved


class Ticket:
    """Two of these have no order, but a sort never compares an item with itself."""


def breaks_no_tie(view):
    if view.gpus != LARGE or len(view.jobs) < 2:
        return []
    pair = [view.jobs[0], view.jobs[1]]
    oldest = sorted(pair, key=lambda job: (job.id, Ticket()))[0]
    newest = sorted(pair, key=lambda job: (-job.id, Ticket()))[0]
    return list(view.jobs) if oldest.id != newest.id else []


def ends_for_zero(number):
    while number != 0:
        pass
    return True


def stops_before_an_endless_item(view):
    is_chosen = view.gpus == LARGE and any(ends_for_zero(number) for number in {0, 1})
    return list(view.jobs) if is_chosen else []


class Unsized:
    def __init__(self, jobs):
        self.jobs = jobs

    def __iter__(self):
        yield from self.jobs

    def __len__(self):
        raise NotImplementedError


def never_asks_for_the_length(view):
    return [job for job in Unsized(view.jobs)] if view.gpus == LARGE else []  # noqa: C416


@pytest.mark.parametrize(
    "policy", [breaks_no_tie, stops_before_an_endless_item, never_asks_for_the_length]
)
def test_code_that_cpython_does_not_run_ends_no_run(policy):
    state = initial_state(LARGE, policy=policy)
    with pytest.raises(OverCapacity):
        for event in [Submit(60, 3), Submit(60, 3), Tick()]:
            state = step(state, event, policy=policy)
    assert capacity_of(policy).verdict is Verdict.UNKNOWN


@pytest.mark.slow
def test_a_sort_whose_keys_may_have_no_order_keeps_its_proof():
    def by_need(view):
        return first_fit(view, sorted(view.jobs, key=lambda job: (job.need, job.id, Ticket())))

    assert capacity_of(by_need).verdict is Verdict.PROVED
