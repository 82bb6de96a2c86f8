"""Victim selection: against cases confirmed on Kueue's own code, and on cases read from it."""

import gzip
import json
import os
from itertools import product
from pathlib import Path

import pytest

from schedspec.kueue.preemption import is_fair, victims
from schedspec.kueue.quota import share, usage
from schedspec.kueue.records import Cohort, Phase, Queue, Rule, Workload
from schedspec.kueue.settings import cohort_of

RECORDED = Path(__file__).with_name("recorded") / "victims.jsonl.gz"
FINAL, INITIAL = "LessThanOrEqualToFinalShare", "LessThanInitialShare"


def chosen_names(case):
    """All the running workloads were admitted at one instant, so their names break ties."""
    preemption = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
    cohort = cohort_of(
        {
            f"q{index}": {"nominalQuota": nominal, "weight": case["weights"][index], **preemption}
            for index, nominal in enumerate(case["nominal"])
        },
        cohort_quota=case["cohort_quota"],
        fair_sharing=case["strategies"],
    )
    names = sorted(each["name"] for each in (*case["running"], case["incoming"]))

    def workload(name, phase, **fields):
        return Workload(id=names.index(name), phase=phase, **fields)

    running = [workload(phase=Phase.RUNNING, **each) for each in case["running"]]
    incoming = workload(phase=Phase.WAITING, **case["incoming"])
    return sorted(names[each.id] for each in victims(cohort, running, incoming))


def test_kueue_victims_match_the_recorded_cases():
    """KUEUE_VICTIMS may name a file of other cases, to be tried in their place."""
    named = os.environ.get("KUEUE_VICTIMS")
    data = Path(named).read_bytes() if named else gzip.decompress(RECORDED.read_bytes())
    lines = data.decode("utf-8-sig").splitlines()
    cases = {number: json.loads(line) for number, line in enumerate(lines, 1) if line.strip()}
    assert cases
    wrong = {
        number: (found, case["victims"])
        for number, case in cases.items()
        if (found := chosen_names(case)) != sorted(case["victims"])
    }
    assert not wrong, f"{len(wrong)} of {len(cases)} differ, by line"


def queue(nominal, within="Never", reclaim="Never", **more):
    policies = {"withinClusterQueue": within, "reclaimWithinCohort": reclaim}
    return {"nominalQuota": nominal, **policies, **more}


LOWER = "LowerPriority"
TO_BORROW = {"borrowWithinCohort": LOWER, "maxPriorityThreshold": 0, "borrowingLimit": 12}
ALONE = [queue(6, LOWER)]
PAIR = [queue(6, LOWER, LOWER, borrowingLimit=6), queue(6, "Never", "Any", borrowingLimit=6)]
LENDERS = [queue(6, LOWER, LOWER, lendingLimit=4), queue(6, LOWER, LOWER, lendingLimit=2)]
TIERS = [
    queue(1, "Never", LOWER, **TO_BORROW),
    queue(1, LOWER, "Any", **TO_BORROW),
    queue(1, "Never", LOWER, **TO_BORROW),
    queue(0, "Never", LOWER, **{**TO_BORROW, "borrowingLimit": 13}),
    queue(10),
]
# The figures and expected victims of one-resource cases in Kueue's preemption_test.go, at commit
# 00f6b2cd07. A workload is (queue, need, priority), and victims are places among the running.
CLASSIC = [
    (ALONE, [(0, 2, -1), (0, 2, 0), (0, 2, 1)], (0, 2, 1), [0]),
    (ALONE, [(0, 2, -1), (0, 2, 0), (0, 2, 1)], (0, 3, 1), [0, 1]),
    (ALONE, [(0, 3, -1), (0, 3, 0)], (0, 1, -1), []),
    (ALONE, [(0, 3, -1), (0, 3, 0)], (0, 4, 0), []),
    (ALONE, [(0, 1, -1), (0, 1, 0), (0, 3, 1)], (0, 2, 1), [0]),
    (ALONE, [(0, 1, -1), (0, 2, 0), (0, 3, 1)], (0, 2, 1), [1]),
    (ALONE, [(0, 4, 0), (0, 2, -1)], (0, 4, 1), [0]),
    (PAIR, [(0, 3, -1), (1, 3, 0), (1, 6, 1)], (0, 3, 1), [1]),
    (PAIR, [(0, 4, 1), (1, 4, -1)], (0, 4, 1), []),
    (PAIR, [(0, 4, 1), (1, 4, -1), (1, 4, -1)], (0, 4, 1), []),
    (PAIR, [(0, 4, 0), (0, 4, -1), (1, 4, -1)], (0, 4, 1), [1]),
    (PAIR, [(0, 2, 0), (1, 4, 0), (1, 4, 0)], (0, 4, 0), []),
    (PAIR, [(0, 4, 0), (0, 4, 1), (1, 2, 0)], (1, 4, 0), [0]),
    (PAIR, [(0, 3, -1), (0, 2, 0), (1, 3, -1), (1, 4, 0)], (0, 4, 0), [0, 2]),
    (PAIR, [(1, 3, -1)], (1, 4, 1), []),
    (TIERS, [(2, 10, -1), (3, 1, -1)], (0, 10, 0), [0]),
    (TIERS, [(1, 10, 1)], (0, 10, 2), []),
    (TIERS, [(1, 13, 1)], (0, 1, 2), [0]),
    (TIERS, [(0, 13, 1)], (0, 1, 2), []),
    (TIERS, [(0, 10, 1), (0, 1, 1), (1, 1, 1), (1, 1, 2)], (1, 1, 3), [2]),
    (TIERS, [(1, 10, 2), (1, 1, 1), (2, 1, -1), (2, 1, -2)], (1, 2, 2), [1, 3]),
    (LENDERS, [(0, 3, -1), (1, 3, 0), (1, 4, 1)], (0, 3, 1), [1]),
    (LENDERS, [(0, 3, -1), (0, 2, 0), (1, 3, -1), (1, 4, 0)], (0, 4, 0), [0, 2]),
    (LENDERS, [(1, 10, -1)], (0, 9, 0), []),
]


def places(queues, running, incoming, *, turns=None, arrival=99, exiting=(), **cohort):
    def workload(identity, ask, **fields):
        return Workload(id=identity, queue=ask[0], need=ask[1], priority=ask[2], **fields)

    holders = [
        workload(
            place + 1,
            ask,
            phase=Phase.EXITING if place in exiting else Phase.RUNNING,
            turn=turns[place] if turns else 0,
        )
        for place, ask in enumerate(running)
    ]
    built = cohort_of({f"q{index}": each for index, each in enumerate(queues)}, **cohort)
    return sorted(each.id - 1 for each in victims(built, holders, workload(arrival, incoming)))


@pytest.mark.parametrize(("queues", "running", "incoming", "expected"), CLASSIC)
def test_classic_preemption_takes_what_kueues_own_tests_expect(queues, running, incoming, expected):
    assert places(queues, running, incoming) == expected


def test_an_older_workload_preempts_the_latest_admitted_of_its_priority():
    queues, running = [queue(6, "LowerOrNewerEqualPriority")], [(0, 2, 2), (0, 2, 1), (0, 2, 1)]
    assert places(queues, running, (0, 2, 1), turns=[0, 2, 1], arrival=0) == [1]
    assert places(queues, running, (0, 2, 1), turns=[0, 1, 2], arrival=0) == [2]
    assert places(queues, running, (0, 2, 1), turns=[0, 2, 1], arrival=9) == []


def test_a_workload_that_is_already_exiting_is_taken_before_a_lower_one():
    assert places(ALONE, [(0, 3, -1), (0, 3, 0)], (0, 3, 1), exiting=[1]) == [1]


def test_a_borrower_of_weight_zero_yields_to_any_other_and_compares_with_its_like():
    def taken(own, other, need):
        queues = [queue(0, reclaim="Any", weight=own), queue(0, reclaim="Any", weight=other)]
        running = [(1, 1, 0), (1, 3, 0)]
        return places(queues, running, (0, need, 0), cohort_quota=4, fair_sharing=[INITIAL])

    assert taken(0.001, 0, need=4) == [0, 1]
    assert taken(0, 0.001, need=1) == []
    assert taken(0, 0, need=1) == [0]
    assert taken(0, 0, need=4) == []


def test_shares_that_are_equal_can_come_apart_as_kueues_floats_do():
    queues = {"a": queue(0, weight=1), "b": queue(0, weight=3)}
    cohort = cohort_of(queues, cohort_quota=11, fair_sharing=[FINAL])

    def of(index, need):
        return share(cohort, usage(cohort, [Workload(id=0, queue=index, need=need)]), index)

    assert [of(0, n) for n in (1, 2, 3)] == [n * 1000.0 / 11 for n in (1, 2, 3)]
    assert any(of(0, need) != of(1, 3 * need) for need in (1, 2, 3))


@pytest.mark.parametrize("rule", Rule)
def test_the_rule_of_the_theorems_is_the_one_that_chooses_victims(rule):
    exact = Cohort(queues=(Queue(nominal=0, most=8), Queue(nominal=1, most=8)), shared=8)
    queues, seen = [queue(0, reclaim="Any"), queue(1)], set()
    for own, held in product(range(1, 9), range(2, 9)):
        if own + held > 8:
            a, b = Workload(id=0, queue=0, need=own), Workload(id=1, queue=1, need=held)
            taken = places(
                queues, [(1, held, 0)], (0, own, 0), cohort_quota=7, fair_sharing=[rule.value]
            )
            assert bool(taken) == is_fair(exact, rule, [0, held], a, b)
            seen.add(bool(taken))
    assert seen == {False, rule is Rule.INITIAL_SHARE}
