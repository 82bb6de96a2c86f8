"""A printed scope reads as just what was searched: no wider and no narrower."""

import random
import re
from itertools import product

import pytest

from schedspec import Kind, Layout, Rules, Scope, Submit, Tenant, base_machine
from schedspec.policies import fcfs

CHOICES = {
    "needs": range(1, 7),
    "durations": (1, 2, 3),
    "priorities": (0, 1),
    "estimates": (0, 1, 2),
    "tenants": (0, 1, 2),
    "deadlines": (0, 2, 3),
    "pinned": (False, True),
    "slots": (0, 1),
    "layouts": tuple(Layout),
    "graces": (0, 1),
}
NOUNS = ["need", "duration", "priorit", "estimate", "tenant", "deadline", "pinned", "host slot"]
COLUMNS = dict(zip([*NOUNS, "layout", "grace"], CHOICES, strict=True))
RULES = Rules(tenants=(Tenant(),) * 3, nodes=(3, 3), slots=1, eviction_delay=1)


def read_kind(words):
    """The values that the words name, by column."""
    named = {}
    for clause in re.split(r", (?![^{]*})", words):
        column = COLUMNS[next(noun for noun in COLUMNS if noun in clause)]
        numbers = [int(number) for number in re.findall(r"\d+", clause)]
        values = [*range(numbers[0], numbers[1] + 1)] if " to " in clause else numbers
        values += [0] * bool(re.search("exact|none|no deadline", clause))
        values += [layout for layout in Layout if layout.value in clause]
        values += {"pinned": [True], "not pinned": [False]}.get(clause, [])
        named[column] = [False, True] if clause == "pinned or not" else values
    return named


@pytest.mark.parametrize("seed", range(40))
def test_the_words_give_back_the_arrivals(seed):
    chance = random.Random(seed)

    def some_kind():
        names = ["needs", "durations", *chance.sample(list(CHOICES), 3)]
        return {n: chance.sample(CHOICES[n], chance.randint(1, len(CHOICES[n]))) for n in names}

    scope = Scope(jobs=2, kinds=[Kind(**some_kind()) for _ in range(chance.randint(1, 3))])
    machine = base_machine(fcfs, gpus=6, scope=scope, rules=RULES)
    kinds = [read_kind(words) for words in re.findall(r"\((needs.*?)\)", machine.scope)]
    # What the machine offers, or one kind names, is named by all. The rest no job asks for.
    assert all(kind.keys() == kinds[0].keys() >= {"tenants", "layouts", "slots"} for kind in kinds)
    read = {Submit(*ask) for kind in kinds for ask in product(*Kind(**kind).columns.values())}
    assert read == {event for event in machine.events if isinstance(event, Submit)}


def machine_of(among=None, **rules):
    scope = Scope(jobs=2, needs=(1, 2, 3, 5, 9), durations=(1,), priorities=(0, 1))
    return base_machine(fcfs, gpus=9, scope=scope, rules=Rules(**rules), among=among)


def test_a_proof_names_its_one_tenant_and_its_smallest_pool():
    machine = machine_of(tenants=(Tenant(guarantee=2), Tenant(guarantee=1)))
    assert "tenant 0" in machine.scope and "tenant 0" in machine.family.scope
    assert machine.family.scope.startswith("any number of GPUs from 3 up,")


def test_the_jobs_that_waits_are_asked_of_are_no_range_and_no_union():
    machine = machine_of({"need": [1, 9, 2, 3, 5], "priority": [1], "tenant": []})
    assert machine.scope.endswith("; waits asked of needs {1, 2, 3, 5, 9} with priority 1")
