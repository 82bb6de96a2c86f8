"""A proof for a family says which of the values that the family accepts it leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass

import pytest

from schedproof.kernel.python.family_limits import limits_of_family
from schedspec import Family, Machine, NeverRaises


@dataclass(frozen=True, slots=True)
class Event:
    gpus: int


@dataclass(frozen=True, slots=True)
class Take(Event):
    pass


@dataclass(frozen=True, slots=True)
class Fail(Event):
    pass


@dataclass(frozen=True)
class Job:
    need: int


class Elastic(Job):
    pass


@dataclass(frozen=True)
class Submit:
    job: Job


@dataclass(frozen=True)
class Batch:
    needs: Sequence[int]


def limits(events, hint, enabled=lambda state, event: True, initial=0):
    def step(state, event):
        return state

    step.__annotations__ = {"event": hint}
    family = Family(starts=lambda state: True, enabled=enabled, scope="all")
    properties = {"no-crash": NeverRaises()}
    return limits_of_family(
        Machine(initial=initial, events=events, step=step, properties=properties, family=family)
    )


def test_a_base_class_stands_for_the_events_that_the_model_lacks():
    def is_known(state, event):
        return isinstance(event, Take | Fail)

    assert limits([Take(1)], Event, is_known) == "; each event is Take"
    assert limits([Take(1), Fail(1)], Event, is_known) == ""
    assert limits([Take(1)], Event, lambda state, event: isinstance(event, Take)) == ""


@pytest.mark.parametrize(
    ("event", "initial", "words"),
    [
        (Submit(Job(1)), 0, "no Job is of a subclass"),
        (Job(1), 0, "no Job is of a subclass"),
        (1, Submit(Job(1)), "no Job is of a subclass"),
        (Batch((1, 2)), 0, "each Sequence is a list"),
    ],
)
def test_the_scope_says_where_a_hint_allows_more(event, initial, words):
    found = limits([event], type(event), initial=initial)
    assert found == f"; apart from the model's own runs, {words}"
