from dataclasses import dataclass, replace
from functools import partial

import pytest

from schedproof.guessing import prove
from schedproof.guessing.prove import bounded
from schedproof.kernel.findings import Options
from schedproof.kernel.induction.machines import can_settle
from schedproof.kernel.replay.judge import judge
from schedspec import (
    Always,
    Drains,
    Machine,
    NeverRaises,
    Preemption,
    Rules,
    Scope,
    base_machine,
)
from schedspec.policies import BUILT_IN, fcfs, first_fit


def pool(policy, *, gpus=8, jobs=3, needs=(1, 2, 8), durations=(1, 2), priorities=(0,), **rest):
    scope = Scope(jobs=jobs, needs=needs, durations=durations, priorities=priorities)
    return base_machine(policy, gpus=gpus, scope=scope, **rest)


def check(machine, names=None, **options):
    findings = bounded.check(machine, names or list(machine.properties)[:3], Options(**options))
    for finding in findings:
        if finding.counterexample:
            assert judge(machine, finding.property, finding.counterexample)
        if finding.beyond_scope:
            assert judge(machine, finding.property, finding.beyond_scope, beyond_scope=True)
    return {finding.property: finding for finding in findings}


def verdicts(findings):
    return [str(finding.verdict) for finding in findings.values()]


QUICK = ("fcfs", "first-fit", "easy", "greedy-srpt", "preemptive-priority", "server-filling")
# The first keeps a wide urgent job out for ever, and the second is too hard for every pool.
NOT_FOR_ANY_POOL = ("fixed-reservation", "periodic-windows")


@pytest.mark.parametrize(
    "name",
    [
        name if name in QUICK else pytest.param(name, marks=pytest.mark.slow)
        for name in BUILT_IN
        if name not in NOT_FOR_ANY_POOL
    ],
)
def test_built_in_policies_hold_for_any_pool(name):
    findings = check(pool(BUILT_IN[name], priorities=(0, 1)))
    assert verdicts(findings) == ["holds"] * 3
    assert all(f.scope.startswith("at most 3 live jobs, any number") for f in findings.values())


def test_lost_work_needs_a_settling_tick():
    policy = BUILT_IN["preemptive-priority"]
    machine = pool(policy, priorities=(0, 1), rules=Rules(preemption=Preemption.RESTART))
    assert verdicts(check(machine)) == ["holds"] * 3


def forgets_what_runs(view):
    return [job for job in view.jobs if job.running] + first_fit(
        replace(view, jobs=tuple(job for job in view.jobs if not job.running))
    )


def test_a_violation_is_a_run_and_cuts_the_others_short():
    findings = check(pool(forgets_what_runs))
    assert verdicts(findings) == ["holds", "violated", "unknown"]
    assert "end early" in findings["no-crash"].warnings[0]


def fails_on_a_huge_pool(view):
    return list(view.jobs) if view.gpus == 5000 else fcfs(view)


def test_a_violation_only_in_the_family_is_beyond_the_scope():
    machine = pool(fails_on_a_huge_pool, jobs=2)
    capacity = check(machine)["capacity"]
    assert (capacity.verdict, capacity.scope) == ("holds", machine.scope)
    assert capacity.beyond_scope.initial.gpus == 5000


def fails_on_one_queue(view):
    assert [job.need for job in view.jobs] != [17, 3, 29]
    return fcfs(view)


def test_unrolling_finds_what_random_walks_miss():
    findings = check(pool(fails_on_one_queue, gpus=64, needs=range(1, 65)), ["no-crash"])
    assert len(findings["no-crash"].counterexample.events) == 4


def test_the_family_does_not_speak_for_needs_that_it_leaves_out():
    machine = pool(fcfs, jobs=2, needs=(1, 9))
    findings = check(machine)
    assert verdicts(findings) == ["holds", "holds", "violated"]
    assert findings["capacity"].scope == machine.scope


def test_spare_gpus_stall_a_whole_pool_job():
    assert check(pool(partial(first_fit, spare=1), jobs=2))["deadlock-free"].verdict == "violated"
    small = check(pool(partial(first_fit, spare=1), jobs=2, needs=(1, 2)))["deadlock-free"]
    assert small.verdict == "holds"
    assert small.beyond_scope is not None


def fails_late(view):
    assert all(job.duration - job.remaining < 500 for job in view.jobs)
    return fcfs(view)


def test_a_fault_too_deep_to_find_is_unknown():
    finding = check(pool(fails_late, jobs=1, durations=(600,)), ["no-crash"])["no-crash"]
    assert finding.verdict == "unknown"
    assert "use explore" in finding.reason


def counts_gpus(view):
    free = 0
    while free < view.gpus:
        free += 1
    return fcfs(replace(view, gpus=free))


def spins_on_a_rare_need(view):
    while any(job.need == 41 and job.duration == 37 for job in view.jobs):
        pass
    return fcfs(view)


@pytest.mark.slow
def test_loops_must_be_shown_to_end():
    machine = pool(counts_gpus, jobs=2)
    assert check(machine)["capacity"].scope == machine.scope
    wide = pool(spins_on_a_rare_need, gpus=64, jobs=1, needs=range(1, 65), durations=range(1, 40))
    assert check(wide, ["no-crash"])["no-crash"].verdict != "holds"


def always_raises(view):
    raise KeyError


def test_nothing_holds_where_nothing_was_checked():
    assert verdicts(check(pool(always_raises))) == ["violated", "unknown", "unknown"]


def uses_floats(view):
    return sorted(view.jobs, key=lambda job: job.priority + job.waited / 10)[:1]


def test_unsupported_source_is_unknown_with_its_place():
    for finding in check(pool(uses_floats)).values():
        assert finding.verdict == "unknown"
        assert f"test_bounded.py:{uses_floats.__code__.co_firstlineno + 1}:" in finding.reason


def test_budgets_end_in_unknown():
    assert "8 live jobs" in check(pool(fcfs, jobs=40))["capacity"].reason
    assert "time budget" in check(pool(fcfs), seconds=0)["capacity"].reason


def test_starvation_is_left_to_explore():
    machine = replace(pool(fcfs), family=None)
    [finding] = prove.check(machine, ["no-starvation"], Options())
    assert (finding.verdict, "use explore" in finding.reason) == ("unknown", True)
    assert not can_settle(machine, "no-starvation")


def test_obligations_are_exported_and_rechecked(tmp_path):
    finding = check(pool(fcfs, jobs=2), ["capacity"], export=tmp_path, recheck=True)["capacity"]
    count = len(list(tmp_path.rglob("*.smt2")))
    assert count >= 4
    assert f"cvc5 confirmed {count} of {count} obligations" in finding.notes


@dataclass(frozen=True)
class Till:
    drawer: int = 10
    safe: int = 0
    receipts: tuple[int, ...] = ()


def till_step(till, coins):
    if coins == 0:
        back = sum(till.receipts[:1])
        return Till(till.drawer + back, till.safe - back, till.receipts[1:])
    return Till(till.drawer - coins, till.safe + coins, (*till.receipts, coins))


def till(room, most=10):
    return Machine(
        initial=Till(),
        events=(0, 1, 3),
        step=till_step,
        enabled=lambda till, coins: coins == 0 or (coins <= till.drawer and room(till)),
        tick=0,
        live=lambda till: till.receipts,
        properties={
            "no-crash": NeverRaises(),
            "no-windfall": Always(lambda till: till.drawer <= most),
            "settles": Drains(),
        },
    )


def test_a_machine_that_is_no_scheduler():
    assert verdicts(check(till(lambda till: len(till.receipts) < 3))) == ["holds"] * 3


def test_an_invariant_that_fails_at_the_start():
    finding = check(till(lambda till: len(till.receipts) < 3, most=9))["no-windfall"]
    assert finding.counterexample.events == ()


def test_a_sequence_without_a_bound_is_never_cut_off_silently():
    def step(log, event):
        assert len(log.receipts) < 100
        late = (event,) if log.safe > 50 else ()
        return Till(safe=log.safe + 1, receipts=(*log.receipts, *late))

    machine = Machine(
        initial=Till(), events=(1,), step=step, properties={"no-crash": NeverRaises()}
    )
    finding = check(machine)["no-crash"]
    assert finding.verdict == "unknown"
    assert "may grow past" in finding.reason
