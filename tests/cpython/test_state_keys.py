"""States that code can tell apart never share a key unnoticed."""

import copy
import operator
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum, StrEnum
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest

from schedproof.kernel import search
from schedproof.kernel.cpython.reads import ReadLog
from schedproof.kernel.cpython.state_keys import StateKeys
from schedproof.kernel.cpython.structure import exact
from schedproof.kernel.findings import Options
from schedspec import Always, Decision, Machine
from schedspec.policies import fcfs
from specimens import pool

Level, Mode = IntEnum("Level", {"ONE": 1}), StrEnum("Mode", {"FAST": "fast"})


class Box(NamedTuple):
    held: object


@dataclass(frozen=True)
class Tier:
    name: str
    gpus: int


SPOT, GOLD = Tier("spot", 1), Tier("gold", 4)


def searched(initial, step, is_fine=lambda state: True, events=(0,)):
    def in_cpython(state, event):
        complex(1)  # outside the compiled subset
        return step(state, event)

    machine = Machine(
        initial=initial, events=events, step=in_cpython, properties={"fine": Always(is_fine)}
    )
    (finding,) = search.check(machine, ["fine"], Options())
    assert "searched in CPython" in finding.notes[0]
    return finding


@pytest.mark.parametrize("wrap", [lambda v: v, Box, lambda v: Box((v,))])
def test_values_that_are_equal_but_differ_have_keys_of_their_own(wrap):
    values = [1, True, 1.0, Level.ONE, Fraction(1), Decimal("1"), Decimal("1.0"), 0, False, 0.0]
    values += [-0.0, "fast", Mode.FAST, range(0), range(1, 1), frozenset({1}), frozenset({True})]
    values += [{1: 0, 2: 0}, {2: 0, 1: 0}, {True: 0, 2: 0}]
    read_log = ReadLog()
    keys = StateKeys(read_log, lambda slot: True, 9, ranked=True)
    frozen = [keys.freeze(wrap(value)) for value in values]
    assert (len(set(frozen)), read_log.doubt, read_log.lost) == (len(values), "", "")
    assert [repr(keys.thaw(key)) for key in frozen] == [repr(wrap(value)) for value in values]


@pytest.mark.parametrize(
    "is_gold",
    [
        lambda tier: tier is GOLD,
        lambda tier: GOLD is tier is not None,
        lambda tier: operator.is_(tier, GOLD),
        lambda tier: id(tier) in {id(GOLD)},
    ],
)
def test_which_object_a_record_is_cannot_be_searched(is_gold):
    def step(state, event):
        return (GOLD, False) if event else (state[0], is_gold(state[0]))

    finding = searched((SPOT, False), step, lambda state: not state[1], (0, 1))
    assert finding.verdict == "unknown" and "which object a Tier" in finding.reason


def test_jobs_may_be_told_apart_by_identity():
    def policy(view):
        chosen = fcfs(view)[: int(Fraction(9))]
        return [j for j in view.jobs if any(j is k for k in chosen) and id(j) in map(id, chosen)]

    (finding,) = search.check(pool(policy, jobs=2), ["capacity"], Options())
    assert finding.verdict == "holds"


def unpacked(members):
    _, (first, _) = 0, members
    return first


def printed(members):
    print(f"{members} wait")
    return min(members)


def extended(members):
    order = []
    order += members
    return order[0]


@pytest.mark.parametrize(
    ("first", "verdict"),
    [
        (min, "holds"),
        (lambda members: sorted(members)[0], "holds"),
        (lambda members: next(iter(members)), "unknown"),
        (lambda members: set(members).pop(), "unknown"),
        (lambda members: int(np.fromiter(members, int)[0]), "unknown"),
        (extended, "unknown"),
        (unpacked, "unknown"),
        (lambda members: 16 * ("{16" in str(members)), "unknown"),
        (lambda members: 16 * ("{16" in repr([members])), "unknown"),
        (lambda members: 16 * ("{16" in f"{members}"), "unknown"),
        (lambda members: 16 * ("{16" in "%s" % (members,)), "unknown"),  # noqa: UP031
        (lambda members: 16 * ("{16" in "{}".format([members])), "unknown"),  # noqa: UP032
        (printed, "holds"),
    ],
)
def test_the_order_of_a_set_in_a_state_cannot_be_searched(first, verdict):
    def step(state, event):
        waiting, _ = state
        if event or len(waiting) < 2:
            return waiting | {event} - {0}, False
        return frozenset(), first(waiting) == 16

    finding = searched((frozenset(), False), step, lambda state: not state[1], (0, 8, 16))
    assert finding.verdict == verdict


def test_exact_tells_equal_values_apart():
    values = [1, True, 1.0, Level.ONE, 0.0, -0.0, Decimal("1"), Decimal("1.0")]
    assert len({exact(Box((value,))) for value in values}) == len(values)


def test_a_set_in_a_policys_memory_has_no_known_order():
    def policy(view, *, memory=frozenset()):
        run = view.jobs[: int(Fraction(next(iter(memory), 1))) // 8]
        return Decision(run, memory=memory | {job.need for job in view.jobs})

    (finding,) = search.check(pool(policy, 32, 2, (8, 16), (1,)), ["capacity"], Options())
    assert finding.verdict == "unknown" and "sort it" in finding.reason


class Named:
    def __init__(self, gpus):
        self.gpus = gpus

    def __eq__(self, other):
        return True

    def __hash__(self):
        return 0


def test_a_class_with_its_own_equality_is_only_tested():
    finding = searched(Named(1), lambda s, _: Named(s.gpus + 1), lambda s: s.gpus < 9)
    assert finding.verdict == "tested" and "holds a Named" in finding.notes[-1]


@dataclass(frozen=True, eq=False)
class Token:
    name: str


@dataclass
class Backlog(list):
    name: str


class Spare:
    __slots__ = ("spare",)


@dataclass(frozen=True, slots=True)
class Slotted(Spare):
    name: str


@dataclass
class Cell:
    name: str


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (Token(""), "only to its own object"),
        (Backlog(""), "also a list"),
        (Slotted(""), "'spare'"),
        ([[0]] * 2, "one list in two places"),
        ([Cell("")] * 2, "one Cell in two places"),
    ],
)
def test_a_state_that_is_more_than_its_fields_cannot_be_searched(state, cause):
    finding = searched(state, lambda s, _: copy.copy(s))
    assert finding.verdict == "unknown" and cause in finding.reason


def bad_spec(age):
    print(f"{age / 2:d}")


def character(age):
    print(f"{5 - age:c}")


def measured(age):
    print(1 / (len(str(age)) - 2))


@pytest.mark.parametrize("show", [bad_spec, character, measured])
def test_text_that_is_only_printed_still_raises(show):
    def policy(view):
        for job in view.jobs[int(Fraction(0)) :]:
            show(job.age)
        return fcfs(view)

    (finding,) = search.check(pool(policy, 1, 1, (1,), (12,)), ["no-crash"], Options())
    assert finding.verdict == "violated"


def test_records_that_differ_in_a_dropped_field_are_two_objects():
    state = (Tier("gold", 1), Tier("gold", 2))
    assert searched(state, lambda s, _: s[::-1], lambda s: s[0] is not s[1]).verdict == "holds"
