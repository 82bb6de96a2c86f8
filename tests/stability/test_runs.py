from dataclasses import replace

import pytest

from schedproof.tools.simulate.simulator import Simulator
from schedproof.tools.simulate.synthetic import Mix
from schedproof.tools.stability.arrivals import DrawnArrivals
from schedproof.tools.stability.assessment import judge
from schedproof.tools.stability.criteria import grows
from schedproof.tools.stability.verdicts import ClassVerdict, Course, Observation, Rate, Stability
from schedspec.policies import fcfs, first_fit

MIX = Mix(gpus=8, needs={1: 0.9, 8: 0.1}, load=0.6028)


def judged(policy, mix, **settings):
    return judge(
        policy, Simulator(policy, mix.gpus), DrawnArrivals(mix), **{"exact": False, **settings}
    )


@pytest.mark.parametrize(("share", "verdict"), [(0.9, "stable"), (1.1, "overloaded")])
def test_either_side_of_a_known_capacity(share, verdict):
    found = judged(fcfs, replace(MIX, load=share * MIX.load))
    assert (found.verdict, found.method) == (verdict, "statistical")
    if share > 1:
        shortfall = found.runs[-1].overall.shortfall
        assert shortfall.value == pytest.approx(0.1 * MIX.load, abs=3 * shortfall.error)


def test_too_little_effort_decides_nothing():
    found = judged(fcfs, replace(MIX, load=0.3), effort=100_000)
    assert found.verdict is Stability.UNDETERMINED
    assert "250,000" in found.reason


def test_a_class_that_never_came_is_not_called_stable():
    found = judged(fcfs, replace(MIX, needs={1: 1, 8: 1e-9}, load=0.3), effort=400_000)
    assert found.verdict is Stability.UNDETERMINED
    assert found.classes == {1: ClassVerdict.STABLE, 8: ClassVerdict.UNDETERMINED}


def test_a_rare_class_in_a_growing_queue_is_not_spared():
    found = judged(fcfs, Mix(gpus=8, needs={1: 1, 2: 0.002}, load=1.1))
    assert found.verdict is Stability.OVERLOADED


def forgets_the_longest(view):
    return first_fit(replace(view, jobs=tuple(j for j in view.jobs if j.duration < 10_500_000)))


def test_a_leak_of_a_few_jobs_is_not_called_stable():
    found = judged(forgets_the_longest, Mix(gpus=4, needs={1: 1}, load=0.5), effort=400_000)
    assert found.classes == {1: ClassVerdict.UNDETERMINED}


def thrashes(view):
    return fcfs(view) if len(view.jobs) < 300 else list(view.jobs[:2])


def test_a_policy_that_a_burst_tips_over():
    found = judged(thrashes, Mix(gpus=4, needs={1: 1}, load=0.7))
    assert found.verdict is Stability.OVERLOADED
    assert "after a burst" in found.reason


def test_no_policy_keeps_up_with_more_work_than_the_pool_can_do():
    found = judged(first_fit, replace(MIX, load=1.0), exact=True, effort=20_000)
    assert (found.verdict, found.method) == ("overloaded", "exact")


def rising(drift, time, longest_duration=10):
    course = Course(
        arrivals=10**5,
        rejected=0,
        backlog=1000,
        mean_backlog=500,
        returns=1,
        longest_delay=100,
        rises=True,
        drift=Rate(drift, 0.001),
        shortfall=None,
    )
    return Observation(
        jobs=10**5,
        burst=0,
        time=time,
        longest_duration=longest_duration,
        peak=1000,
        overflowed=False,
        effort=0,
        overall=course,
        classes={},
    )


def test_growth_must_last_and_owe_nothing_to_one_job():
    early = [rising(0.1, 1000), rising(0.1, 4000)]
    assert grows([*early, rising(0.1, 16000)], None)
    assert not grows(early, None)
    assert not grows([*early, rising(0.05, 16000)], None)
    assert not grows([*early, rising(0.1, 16000, longest_duration=8000)], None)


@pytest.mark.parametrize(("load", "verdict"), [(0.8, "undetermined"), (0.1, "stable")])
def test_a_run_that_lacks_the_work_of_a_heavy_tail_shows_no_stability(load, verdict):
    """The capacity is at most 0.75: a wide job, and each row of narrow ones, has the pool alone."""
    mix = Mix(gpus=8, needs={1: 1, 8: 1}, load=load, durations="lognormal", shape=8)
    found = judged(fcfs, mix)
    assert found.verdict == verdict
    assert ("came to a load of only" in found.reason) == (verdict != "stable")
