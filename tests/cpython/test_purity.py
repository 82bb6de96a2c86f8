import datetime
import functools
import os
import random
import time
from dataclasses import replace
from random import shuffle

import pytest

from schedproof.kernel.cpython.purity import impurity
from schedspec import Preemption, Submit, initial_state, step
from schedspec.policies import BUILT_IN, fcfs
from specimens import crashes_at_three, hold_and_wait, pool, shop

SEEN = {}
LOG = []
SHARED_RANDOM = random.Random(1)
WEIGHTS = {1: 3, 8: 1}
TIERS = {"a", "eight..."}
calls = 0


def rarely(view):
    """No short run gets here, so only the scan can tell."""
    return len(view.jobs) > 99


def draws(view):
    return [] if rarely(view) and random.random() < 0.5 else fcfs(view)


def shuffles_in_a_helper(view):
    return _shuffled(view.jobs) if rarely(view) else fcfs(view)


def _shuffled(jobs):
    return [shuffle(list(jobs)) for _ in jobs]


def imports_late(view):
    import secrets

    return [] if rarely(view) and secrets.randbelow(2) else fcfs(view)


def shares_a_generator(view):
    return [] if rarely(view) and SHARED_RANDOM.random() else fcfs(view)


def forgets_the_seed(view):
    return [] if rarely(view) and random.Random().random() else fcfs(view)


def reads_the_clock(view):
    return fcfs(view) if time.time() > 0 else []


def reads_the_date(view):
    return fcfs(view) if datetime.datetime.now().year else []


def reads_the_environment(view):
    return [] if os.environ.get("PAUSED") else fcfs(view)


def walks_a_set_of_strings(view):
    return fcfs(view) if next(iter({"wide", "narrow"})) == "wide" else []


def loops_over_shared_strings(view):
    return [job for tier in TIERS for job in view.jobs if len(tier) == job.need][:1]


def counts_calls(view):
    global calls
    calls += rarely(view)
    return fcfs(view)


def remembers(view):
    if rarely(view):
        SEEN[view.gpus] = True
    return fcfs(view)


def keeps_a_default(view, history=[]):  # noqa: B006
    if rarely(view):
        history.append(view)
    return fcfs(view)


def changes_through_a_call(view):
    list.append(LOG, view.gpus)
    return fcfs(view)


def with_a_closure():
    turn = 0

    def policy(view):
        nonlocal turn
        turn += rarely(view)
        return fcfs(view)

    return policy


class RoundRobin:
    def __init__(self):
        self.turn = 0

    def __call__(self, view):
        self.advance(view)
        return fcfs(view)

    def advance(self, view):
        self.turn += rarely(view)


def edits_a_job(view):
    for job in view.jobs:
        object.__setattr__(job, "priority", job.priority + 1)
    return fcfs(view)


def takes_from_a_set(view):
    return list(set(view.jobs))[:1]


@functools.cache
def _work(job):
    return job.remaining


def caches_a_job(view):
    return sorted(view.jobs, key=_work)[:1]


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (draws, "draws uses `random.random`, which is random"),
        (shuffles_in_a_helper, "uses `shuffle`"),
        (imports_late, "`secrets.randbelow`"),
        (shares_a_generator, "`SHARED_RANDOM"),
        (forgets_the_seed, "with no seed"),
        (reads_the_clock, "`time.time`, which reads the clock"),
        (reads_the_date, "reads the clock"),
        (reads_the_environment, "reads the environment"),
        (walks_a_set_of_strings, "a set of strings"),
        (loops_over_shared_strings, "a set of strings"),
        (counts_calls, "assigns to `calls`"),
        (remembers, "changes `SEEN`"),
        (keeps_a_default, "changes `history`"),
        (changes_through_a_call, "changes `LOG`"),
        (with_a_closure(), "assigns to `turn`"),
        (RoundRobin(), "changes `self`"),
        (edits_a_job, "changes the state that it is given"),
        (takes_from_a_set, "order of a set"),
        (caches_a_job, "the cache of _work"),
    ],
)
def test_hidden_inputs_are_reported(policy, cause):
    assert cause in impurity(pool(policy))


@pytest.mark.parametrize("holder", [type, lambda job: job.layout])
def test_a_count_on_the_reference_schedulers_own_objects_is_hidden_state(holder, monkeypatch):
    def counts(view):
        for job in view.jobs:
            holder(job).seen += 1
        return fcfs(view)

    monkeypatch.setattr(
        holder(step(initial_state(1), Submit(1, 1)).jobs[0]), "seen", 0, raising=False
    )
    assert "outlives the call" in impurity(pool(counts))


def test_a_count_in_a_shared_exception_is_hidden_state():
    held = [ValueError(0)]

    def count(error):
        error.args = (error.args[0] + 1,)

    assert "outlives the call" in impurity(pool(lambda view: count(held[0]) or fcfs(view)))


def test_the_report_names_the_line():
    line = draws.__code__.co_firstlineno + 1
    assert f"test_purity.py:{line}: " in impurity(pool(functools.partial(draws)))


def seeds_its_own(view):
    jobs = list(view.jobs)
    random.Random(len(jobs)).shuffle(jobs)
    return jobs[:1]


@functools.lru_cache(maxsize=8)
def _weight(need):
    return WEIGHTS.get(need, 0)


def caches_numbers(view):
    return sorted(view.jobs, key=lambda job: _weight(job.need))[:1]


def changes_only_its_own(view):
    weights, free, run = dict(WEIGHTS), view.gpus, []

    def take(job):
        nonlocal free
        free -= job.need
        weights[job.need] = 0
        run.append(job)

    for job in view.jobs:
        if job.need <= free:
            take(job)
    print(weights)
    return run


def sorts_its_set(view):
    count = sum(tier in TIERS for tier in sorted(TIERS)) - 1
    return sorted(set(view.jobs), key=lambda job: job.id)[:count]


def uses_id_values(view):
    return [job for job in view.jobs if job.id % 2][:1]


class Tunable:
    limit = 1

    def tune(self, limit):
        self.limit, self.tuned_at = limit, time.time()

    def decide(self, view):
        return view.jobs[: self.limit]


PURE = seeds_its_own, caches_numbers, changes_only_its_own, sorts_its_set, uses_id_values


@pytest.mark.parametrize("policy", [*BUILT_IN.values(), *PURE, Tunable().decide, crashes_at_three])
def test_pure_policies_pass(policy):
    assert impurity(pool(policy, preemption=Preemption.RESTART, reject_oversized=True)) is None


def test_other_machines_are_judged_alike():
    assert impurity(pool(hold_and_wait, partial_grants=True, also=["no-circular-wait"])) is None
    assert impurity(shop(True)) is None
    assert "is random" in impurity(replace(shop(True), enabled=lambda *_: random.random() < 2))
