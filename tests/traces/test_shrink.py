import pytest

from schedproof.guessing.shrinking.shrinker import shrink
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.judge import judge
from schedspec import Preemption, State, Submit
from schedspec.policies import fcfs, first_fit, greedy_srpt
from specimens import T, everyone, idles_at_two, large_pool, longest_wait_first, pool, run_of

NOISE = [(4, 3), (2, 2), T, (16, 1), T, T, T, T]


def shrunk(machine, property, run, **options):
    violation = shrink(machine, judge(machine, property, run, **options))
    assert judge(machine, property, violation.run, **options) == violation
    return violation.run


def test_a_safety_violation_shrinks_to_its_simplest_events():
    machine = large_pool(everyone)
    run = run_of(machine, [*NOISE, (32, 5), T, (32, 3), (8, 2), T])
    assert shrunk(machine, "capacity", run) == run_of(machine, [(1, 1), (64, 1), T])


def test_a_lasso_gets_a_short_way_in_and_a_short_loop():
    machine = large_pool(first_fit)
    loop = [(2, 5), T, T, (4, 3), T]
    run = run_of(machine, [*NOISE, (8, 5), T, (64, 5), *loop * 6], loop * 2)
    best = shrunk(machine, "no-starvation", run)
    assert best == run_of(machine, [(1, 1), (64, 1), (1, 2), T], [(1, 2), T])
    assert shrunk(machine, "no-starvation", run) == shrunk(machine, "no-starvation", best) == best


def test_durations_shrink_together_with_the_ticks_that_they_take():
    machine = large_pool(greedy_srpt)
    run = run_of(machine, [(64, 5)], [(32, 3), T, T, T])
    assert len(shrunk(machine, "no-starvation", run).events) == 3


def test_a_deadlock_keeps_a_loop_of_ticks():
    machine = pool(idles_at_two)
    run = run_of(machine, [(8, 2), T, (8, 2), (1, 2), T, T, T])
    assert shrunk(machine, "deadlock-free", run) == run_of(machine, [(1, 1), (1, 1)], [T])


def test_a_pumped_lasso_shrinks():
    machine = pool(longest_wait_first, 1, 3, (1,), (1, 2, 3), preemption=Preemption.RESTART)
    best = shrunk(machine, "deadlock-free", run_of(machine, [(1, 3)] * 3 + [T] * 9))
    assert best == run_of(machine, [(1, 2), (1, 2), T], [T, T])


def test_shrinking_does_not_slip_to_another_fault():
    def two_faults(view):
        if len(view.jobs) == 1:
            raise KeyError
        if len(view.jobs) == 3:
            raise ValueError
        return fcfs(view)

    machine = pool(two_faults)
    best = shrunk(machine, "no-crash", run_of(machine, [(8, 2)] * 3 + [T]))
    assert best == run_of(machine, [(1, 1)] * 3 + [T])


def test_beyond_the_scope_the_numbers_themselves_shrink():
    run = Run(State(1000), (Submit(700, 41), Submit(3, 9), Submit(900, 17), T))
    best = shrunk(pool(everyone), "capacity", run, beyond_scope=True)
    assert best == Run(State(1), (Submit(1, 1), Submit(1, 1), T))


@pytest.mark.slow
def test_a_hang_shrinks():
    def spins(view):
        while len(view.jobs) > 1:
            pass
        return fcfs(view)

    machine = pool(spins)
    violation = shrink(machine, judge(machine, "no-crash", run_of(machine, [(8, 2)] * 4 + [T])))
    assert violation.failure.hung
    assert violation.run == run_of(machine, [(1, 1), (1, 1), T])
