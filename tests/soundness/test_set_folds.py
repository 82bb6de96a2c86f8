"""The order of a set may show without a loop, as in what a fold changes on the way."""

import random
from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import count, starmap

import pytest

from cpython_search import check_in_cpython
from schedspec import Machine, NeverRaises


def teams():
    return set("vision speech".split())  # noqa: SIM905


def by_lot(state, event):
    draw = random.Random(7)
    return min(teams(), key=lambda team: (len(team), draw.random()))


def by_ticket(state, event):
    tickets = count()
    return sorted(teams(), key=lambda team: next(tickets))[0]


def filled_by_a_sum(state, event):
    load = defaultdict(int)
    sum(load[team] for team in teams())
    return min(load, key=load.get)


def filled_by_a_key(state, event):
    load = defaultdict(int)
    min(teams(), key=lambda team: (load[team], team))
    return next(iter(load))


def numbered(state, event):
    number = defaultdict(count().__next__)
    return max({number[team] for team in teams()}) + number["vision"]


def stopped_early(state, event):
    is_speech = (team < "t" for team in teams())
    return any(is_speech), sum(1 for _ in is_speech)


def spread(state, event):
    return next(starmap(lambda first, second: first, [teams()]))


def as_a_pair(state, event):
    return tuple(dict([teams()]))


def merged(state, event):
    shares = {}
    shares |= {(team, 1) for team in teams()}
    return tuple(shares)


def asked_once(state, event):
    is_speech = (team < "t" for team in teams())
    return any(is_speech), tuple(dict(zip("ab", (1, 2), strict=True)))


def only_looked_up(state, event):
    usage = defaultdict(int)
    usage["vision"] += 1
    usage.pop("other", None)
    return sum(usage[team] for team in teams())


def filled_afterwards(state, event):
    load = defaultdict(int, vision=1, speech=2)
    busiest = max(teams(), key=lambda team: load[team])
    return busiest, len({load[team] for team in teams()}), load["other"], tuple(load)


@dataclass
class Gpu:
    node: int
    index: int

    def __hash__(self):
        return hash(f"{self.node}:{self.index}" if self.node else (self.node, self.index))


def hashed_as_text(state, event):
    return {Gpu(1, 0), Gpu(1, 1)}.pop().index


def hashed_as_numbers(state, event):
    return {Gpu(0, 0), Gpu(0, 1)}.pop().index


def sharded(state, event):
    return hash(Gpu(1, 0)) % 2


def deep_in_a_library(state, event):
    return next(TopologicalSorter(defaultdict(set, infra=teams())).static_order())


def by_its_own_method(state, event):
    return next(teams().__iter__())


def nested_in_a_view(state, event):
    ((first, _),) = {"infra": teams()}.values()
    return first


def nested_in_an_iterator(state, event):
    ((first, _),) = map(set, [["vision", "speech"]])
    return first


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        (by_lot, "tested"),
        (by_ticket, "tested"),
        (filled_by_a_sum, "tested"),
        (filled_by_a_key, "tested"),
        (numbered, "tested"),
        (stopped_early, "tested"),
        (spread, "tested"),
        (as_a_pair, "tested"),
        (merged, "tested"),
        (hashed_as_text, "tested"),
        (sharded, "tested"),
        (deep_in_a_library, "tested"),
        (by_its_own_method, "tested"),
        (nested_in_a_view, "tested"),
        (nested_in_an_iterator, "tested"),
        (hashed_as_numbers, "holds"),
        (asked_once, "holds"),
        (only_looked_up, "holds"),
        (filled_afterwards, "holds"),
    ],
)
def test_a_search_is_a_sample_just_if_the_order_shows(step, verdict):
    machine = Machine(initial="", events=(0,), step=step, properties={"no-crash": NeverRaises()})
    (found,) = check_in_cpython(machine, ["no-crash"])
    assert found.verdict == verdict
