"""The scheduling cycle, on runs whose outcome was read from Kueue's scheduler."""

import pytest

from schedspec.kueue import cohort_machine
from schedspec.kueue.records import Cycle, Release, Submit, Tie, Wake

ANY = {"reclaimWithinCohort": "Any"}
WITHIN = {"withinClusterQueue": "LowerPriority"}


class Cluster:
    def __init__(self, *queues, **cohort):
        named = {f"q{index}": {**each, "needs": [1]} for index, each in enumerate(queues)}
        self.machine = cohort_machine(queues=named, workloads=9, **cohort)
        self.state = self.machine.initial

    def do(self, event):
        self.state = self.machine.step(self.state, event)
        return " ".join(each.phase.value for each in self.state.workloads)

    def cycle(self, *arrivals):
        for ask in arrivals:
            self.do(Submit(*ask))
        return self.do(Cycle())

    def release(self, place):
        return self.do(Release(self.state.workloads[place].turn))


def test_a_cycle_tries_one_head_of_each_queue():
    cluster = Cluster({"nominalQuota": 4}, {"nominalQuota": 4})
    assert cluster.cycle((0, 1), (0, 1, 5), (1, 1)) == "waiting running running"


def test_strict_fifo_blocks_on_its_head():
    cluster = Cluster({"nominalQuota": 3, "queueingStrategy": "StrictFIFO"})
    cluster.cycle((0, 2), (0, 2), (0, 1))
    cluster.cycle()
    assert cluster.cycle() == "running waiting waiting"


def test_best_effort_fifo_parks_its_head_until_quota_is_released():
    cluster = Cluster({"nominalQuota": 3})
    cluster.cycle((0, 2), (0, 2), (0, 1))
    assert cluster.cycle() == "running parked waiting"
    assert cluster.cycle() == "running parked running"
    assert cluster.release(2) == "running waiting"


@pytest.mark.parametrize(
    ("borrower", "lender", "cohort_quota", "most"),
    [
        ({}, {}, 0, 5),
        ({"borrowingLimit": 1}, {}, 0, 3),
        ({}, {"lendingLimit": 2}, 0, 4),
        ({"lendingLimit": 0}, {"lendingLimit": 0}, 4, 6),
    ],
)
def test_limits_bound_what_a_queue_gets(borrower, lender, cohort_quota, most):
    queues = {"nominalQuota": 2, **borrower}, {"nominalQuota": 3, **lender}
    cluster = Cluster(*queues, cohort_quota=cohort_quota)
    assert cluster.cycle((0, most + 1)) == "parked"
    assert cluster.cycle((0, most)) == "parked running"


def test_a_victim_holds_its_quota_until_it_exits_and_no_second_one_is_taken():
    cluster = Cluster({"nominalQuota": 2, **WITHIN})
    cluster.cycle((0, 1), (0, 1))
    cluster.cycle()
    assert cluster.cycle((0, 1, 5)) == "running exiting waiting"
    assert cluster.cycle() == "running exiting waiting"
    assert cluster.release(1) == "running waiting waiting"
    assert cluster.cycle() == "running waiting running"


def test_a_preemptor_stays_ahead_of_a_parked_workload_that_wakes():
    cluster = Cluster({"nominalQuota": 2, **ANY}, {"nominalQuota": 2})
    cluster.cycle((1, 4))
    cluster.cycle((0, 3, 5), (0, 2, 0))
    assert cluster.cycle() == "exiting parked waiting"
    cluster.release(0)
    assert cluster.cycle() == "waiting waiting running"


def test_heads_within_nominal_quota_go_before_borrowers_of_higher_priority():
    cluster = Cluster({"nominalQuota": 2}, {"nominalQuota": 2})
    assert cluster.cycle((0, 3, 5), (1, 2, 0)) == "waiting running"


def test_under_fair_sharing_the_lower_share_goes_first():
    queues = {"nominalQuota": 0}, {"nominalQuota": 0, "weight": 2}
    cluster = Cluster(*queues, cohort_quota=4, fair_sharing=["LessThanInitialShare"])
    assert cluster.cycle((0, 2, 5), (1, 3, 0)) == "waiting running"


@pytest.mark.parametrize(
    ("policy", "expected"), [({}, "running parked waiting"), (ANY, "running parked running")]
)
def test_a_head_that_cannot_count_on_reclaiming_holds_later_heads_back(policy, expected):
    cluster = Cluster({"nominalQuota": 3, **policy}, {"nominalQuota": 0}, cohort_quota=2)
    cluster.cycle((0, 3))
    assert cluster.cycle((0, 3, 5), (1, 1)) == expected


def test_the_parked_sleep_on_until_the_wake_up_comes():
    cluster = Cluster({"nominalQuota": 2})
    cluster.cycle((0, 2), (0, 1))
    assert cluster.cycle() == "running parked"
    assert not cluster.machine.enabled(cluster.state, Wake())
    assert cluster.do(Release(0, wakes_later=True)) == "parked"
    assert cluster.cycle((0, 2)) == "parked running"
    assert cluster.do(Wake()) == "waiting running"


@pytest.mark.parametrize(("gate", "expected"), [(True, "parked"), (False, "waiting")])
def test_a_workload_like_a_parked_one_is_parked_untried(gate, expected):
    cluster = Cluster({"nominalQuota": 2}, feature_gates={"SchedulingEquivalenceHashing": gate})
    cluster.cycle((0, 2), (0, 1), (0, 1))
    assert cluster.cycle() == f"running parked {expected}"
    assert cluster.do(Submit(0, 1)) == f"running parked {expected} {expected}"


def test_of_two_admitted_in_one_second_either_may_be_the_victim():
    def after(*events):
        cluster = Cluster({"nominalQuota": 2, **WITHIN})
        cluster.cycle((0, 1), (0, 1))
        cluster.cycle()
        for event in events:
            assert cluster.machine.enabled(cluster.state, event)
            cluster.do(event)
        phases = cluster.cycle((0, 1, 5))
        assert not cluster.machine.enabled(cluster.state, Tie(1))
        return phases

    assert (after(), after(Tie(1))) == ("running exiting waiting", "exiting running waiting")


@pytest.mark.parametrize(("release", "last"), [("0.19", "running"), ("ff69552", "exiting")])
def test_only_the_later_release_searches_again_when_victims_overlap(release, last):
    owner = {"nominalQuota": 1, **ANY}
    cluster = Cluster(owner, owner, {"nominalQuota": 0}, release=release)
    cluster.cycle((2, 1), (2, 1))
    cluster.cycle()
    assert cluster.cycle((0, 1), (1, 1)) == f"{last} exiting waiting waiting"
    assert f"Kueue {release} (default feature gates)" in cluster.machine.scope


def test_a_scope_that_cannot_fill_its_cohort_says_so():
    def scope(needs):
        queues = {name: {"nominalQuota": 20, "needs": needs} for name in "abcdef"}
        return cohort_machine(queues=queues, workloads=3).scope

    assert "cannot fill" in scope([1, 5, 20])
    assert "cannot fill" not in scope([20, 100])


def test_two_heads_never_share_a_victim():
    cluster = Cluster({"nominalQuota": 1, **ANY}, {"nominalQuota": 1, **ANY}, {"nominalQuota": 0})
    cluster.cycle((2, 2))
    cluster.cycle((0, 1), (1, 1))
    assert [each.preempted_others for each in cluster.state.workloads] == [False, True, False]


def test_later_heads_count_on_the_room_of_workloads_evicted_in_the_same_cycle():
    idle = {"nominalQuota": 0}
    cluster = Cluster({"nominalQuota": 2, **ANY}, idle, idle, idle, cohort_quota=3)
    cluster.cycle((1, 4))
    assert cluster.cycle((0, 2), (2, 1), (3, 1)) == "exiting waiting running running"
    assert cluster.machine.properties["capacity"].predicate(cluster.state)


@pytest.mark.parametrize(
    ("borrower", "lender"), [({"borrowingLimit": 0}, {}), ({}, {"lendingLimit": 0})]
)
def test_capacity_is_false_past_either_limit(borrower, lender):
    lenient = Cluster({"nominalQuota": 1}, {"nominalQuota": 1})
    limited = Cluster({"nominalQuota": 1, **borrower}, {"nominalQuota": 1, **lender})
    assert lenient.cycle((0, 2)) == "running"
    assert not limited.machine.properties["capacity"].predicate(lenient.state)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nominalquota": 2}, "nominalquota of a is an unknown key. Try nominalQuota"),
        ({"nominalQuota": 1.5}, "nominalQuota of a takes whole numbers"),
        ({"withinClusterQueue": "Any"}, "withinClusterQueue of a must be Never or"),
        ({"lendingLimit": 3}, "above its nominalQuota"),
        ({"borrowWithinCohort": "LowerPriority"}, "needs a reclaimWithinCohort"),
        ({"weight": -1}, "weight of a"),
        ({"needs": [3]}, "can never have more than 2"),
        ({"needs": []}, "kinds of workload"),
        ({"needs": 1}, "needs of a must be a list"),
    ],
)
def test_a_mistake_in_an_edited_model_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        cohort_machine(queues={"a": {"nominalQuota": 2, "needs": [1], **settings}}, workloads=2)
