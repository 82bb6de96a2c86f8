"""What is checked is the objects that were given, and not others that are equal or look alike."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, StrEnum
from typing import NamedTuple

import pytest

from schedproof import InvalidArgument, check
from schedproof.project.runner.warming import preload
from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.given import given_subject
from schedspec import Always, Rules, Scope, Tenant, base_machine
from schedspec.named import Attributes
from schedspec.policies import fcfs

SCOPE = Scope(jobs=2, needs=[1], durations=[1])


class Tier(Enum):
    BRONZE = "bronze"
    GOLD = "gold"


class Priority(IntEnum):
    LOW = 0
    HIGH = 1


class Wish(NamedTuple):
    want: int
    have: int


@dataclass(frozen=True)
class Team(Tenant):
    weight: int = 3


class Metrics:
    def __init__(self):
        self.has_queued = False


class Service:
    def __init__(self, gpus, metrics, queue):
        self.metrics, self.queue = metrics, queue

    def submit(self, job):
        if self.queue:
            self.metrics.has_queued = True
        self.queue.append(job.id)

    def schedule(self):
        return self.queue[:1]

    def finish(self, job):
        self.queue.remove(job.id)


class Alternating:
    def __init__(self):
        self.is_odd = False

    def __call__(self, view, *, limits, stats):
        self.is_odd = not self.is_odd
        stats["has_queued"] = len(view.jobs) > 1
        return view.jobs[: limits["running"]]


def searched(subject, scope=SCOPE, **arguments):
    preload(None)
    return check(subject, gpus=1, scope=scope, engines=["explore"], **arguments)


def test_a_policy_meets_the_members_of_an_enum():
    def gold_always_runs(view):
        return [job for job in view.jobs if job.attributes.tier is Tier.GOLD] or view.jobs[:1]

    scope = replace(SCOPE, attributes=[Attributes(tier=tier) for tier in Tier])
    result = searched(gold_always_runs, scope, properties=["capacity"])["capacity"]
    assert result.verdict == "violated" and "GOLD" in result.story


@pytest.mark.parametrize("record", [Attributes(want=2, have=1), Wish(2, 1)])
def test_attributes_keep_their_class_and_their_order(record):
    model = given_subject("fcfs", gpus=1, scope=replace(SCOPE, attributes=[record])).model
    assert [repr(request.attributes) for request in model.pool.requests] == [repr(record)]


def test_a_tenant_keeps_the_member_that_names_it():
    name = StrEnum("Name", "vision").vision
    model = given_subject("fcfs", gpus=1, scope=SCOPE, rules=Rules(tenants=(Tenant(name=name),)))
    assert model.model.rules.tenants[0].name is name


def test_params_are_the_objects_that_were_given():
    params = {"packs": [[2, 2]], "bonus": defaultdict(int)}
    subject = given_subject(lambda view, packs, bonus: [], gpus=1, scope=SCOPE, params=params)
    with assemble(subject.model) as assembly:
        assert all(assembly.policy.keywords[name] is given for name, given in params.items())


def test_no_property_holds_of_an_original_whose_copy_changes():
    metrics, stats = Metrics(), {"has_queued": False}
    for subject, params, name, invariant in [
        (Service, {"metrics": metrics, "queue": []}, "metrics", lambda _: not metrics.has_queued),
        (
            Alternating(),
            {"limits": {"running": 1}, "stats": stats},
            "stats",
            lambda _: not stats["has_queued"],
        ),
    ]:
        result = searched(subject, params=params, properties={"idle": Always(invariant)})["idle"]
        assert result.verdict == "unknown" and f"changes `{name}`" in result.reason


def test_a_property_may_share_what_does_not_change():
    limits = {"running": 1}
    few = Always(lambda state: sum(job.running for job in state.jobs) <= limits["running"])
    assert searched(Alternating(), params={"limits": limits, "stats": {}}, properties={"few": few})


class Greedy(Service):
    def __init__(self, gpus, spare):
        super().__init__(gpus, Metrics(), spare.pop())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scope": replace(SCOPE, priorities=list(Priority))}, "whole number, not <Priority.LOW"),
        ({"scope": replace(SCOPE, priorities=[Priority.LOW])}, "Write int(Priority.LOW)"),
        ({"scope": replace(SCOPE, attributes=[Attributes(zones=("a", "b"))])}, "zones takes"),
        ({"scope": replace(SCOPE, attributes=[{"spot": True}, {"urgent": True}])}, "same names"),
        ({"rules": Rules(tenants=(Team(),))}, "tenants takes a table, not Team("),
        ({"subject": Greedy, "params": {"spare": [[]]}}, "making a Greedy changes its params"),
        (
            {"properties": {f"at-{n}": Always(lambda s: len(s.jobs) <= n) for n in (1, 5)}},  # noqa: B023
            "'at-1' and 'at-5', which say the same",
        ),
    ],
)
def test_what_would_be_checked_as_something_else_is_refused(arguments, message):
    with pytest.raises(InvalidArgument, match=re.escape(message)):
        searched(**{"subject": "fcfs", **arguments})


@pytest.mark.parametrize("other", [Attributes(urgent=True), Attributes(spot=1)])
def test_a_machine_loses_no_attributes_for_being_equal_to_others(other):
    with pytest.raises(ValueError, match="attribute"):
        base_machine(fcfs, gpus=1, scope=replace(SCOPE, attributes=[Attributes(spot=True), other]))
