"""A model file's word means the same in `base_machine` as the member of its enum."""

import pytest

from schedspec import Preemption, Rules, Scope, base_machine
from schedspec.features.nodes import Layout
from schedspec.features.wake_ups import Decisions
from schedspec.policies import fcfs


def machine(layout=Layout.ONE_NODE, **rules):
    scope = Scope(jobs=2, needs=[1], durations=[2], layouts=[layout])
    return base_machine(fcfs, gpus=2, scope=scope, rules=Rules(nodes=(1, 1), **rules))


@pytest.mark.parametrize(
    ("key", "member"),
    [
        ("layout", Layout.ONE_NODE),
        ("preemption", Preemption.RESTART),
        ("decisions", Decisions.TICKS),
        ("decisions", Decisions.EVENTS),
    ],
)
def test_a_word_gives_the_machine_of_its_member(key, member):
    worded, exact = machine(**{key: member.value}), machine(**{key: member})
    assert (worded.events, worded.scope) == (exact.events, exact.scope)
    assert worded.step.keywords["rules"] == exact.step.keywords["rules"]


@pytest.mark.parametrize("key", ["layout", "preemption", "decisions"])
def test_any_other_word_is_refused(key):
    with pytest.raises(ValueError, match="'sometimes' is not a valid"):
        machine(**{key: "sometimes"})
