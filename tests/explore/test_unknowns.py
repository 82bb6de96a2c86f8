"""One search for all values of some unknowns, against a plain search for each."""

import operator
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import inf
from random import Random

import numpy as np
import pytest

from schedproof.kernel.findings import Options, Verdict
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.floats import ordinal
from schedproof.kernel.native.unknowns import Bound, Question
from schedproof.kernel.search import findings_of, in_cpython
from schedproof.kernel.search.budget import Budget
from schedproof.kernel.search.unknowns import SearchOfUnknowns, missing_cells, partition
from schedproof.kernel.search.unknowns.expressions import Expressions, Sum, Test, _bits_of
from schedspec.machine import AgainAndAgain, Always, EveryJobLeaves, Machine, NeverSpins

Test.__test__ = False
OPTIONS = Options(cache=False)
SIZES, QUOTA, RESERVE, WEIGHT, LIMIT = range(3), 3, 4, 5, 6
ABSENT, WAITING, RUNNING = range(3)
LIVENESS = ["leaves", "calm"]


@dataclass(frozen=True)
class Toggle:
    job: int


@dataclass(frozen=True)
class Tick:
    pass


def pool(values):
    """Three jobs share a quota. One that does not fit may evict another, as floats decide."""

    def used(state):
        return sum(values[job] for job in SIZES if state[job] == RUNNING)

    def put(state, job, phase):
        return tuple([phase if each == job else state[each] for each in SIZES])

    def step(state, event):
        if isinstance(event, Toggle):
            return put(state, event.job, WAITING if state[event.job] == ABSENT else ABSENT)
        for job in (each for each in SIZES if state[each] == WAITING):
            if used(state) + values[job] <= values[QUOTA]:
                return put(state, job, RUNNING)
            for other in (each for each in SIZES if state[each] == RUNNING):
                claim = (values[job] - values[RESERVE]) * 0.1 / (3.0 if values[WEIGHT] else 1.0)
                if values[other] != values[job] + 1 and claim <= values[other] * 0.1 / 1.0:
                    return put(state, other, WAITING)
        return state

    return Machine(
        initial=tuple([ABSENT] * 3),
        events=(Tick(), *map(Toggle, SIZES)),
        step=step,
        enabled=lambda state, event: isinstance(event, Tick) or state[event.job] != WAITING,
        tick=Tick(),
        live=lambda state: [job for job in SIZES if job == 0 and state[job] == WAITING],
        identity=lambda job: job,
        assumptions={"the last job stops": AgainAndAgain(lambda state: state[2] != RUNNING)},
        properties={
            "leaves": EveryJobLeaves(),
            "calm": NeverSpins(
                churn=lambda a, b: used(b) < used(a),
                progress=lambda a, b: a.count(ABSENT) != b.count(ABSENT),
            ),
            "light": Always(lambda state: used(state) != values[LIMIT]),
        },
    )


@cache
def search():
    return SearchOfUnknowns(pool(Bound(range(7))), Budget(OPTIONS))


@cache
def plainly_violated(values):
    machine = pool(values)
    names = list(machine.properties)

    def conclude(result, notes):
        found = findings_of(machine, names, result, notes)
        return {each.property for each in found if each.verdict is Verdict.VIOLATED}

    return in_cpython(machine, names, Budget(OPTIONS), "", conclude, False)


def bound(ranges, *rest):
    return dict(enumerate([*ranges, *rest]))


@pytest.mark.parametrize(
    "seeds", [range(8), pytest.param(range(8, 150), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_it_finds_a_violation_just_where_some_values_have_one(seeds):
    outcomes = set()
    for random in map(Random, seeds):
        ranges = [range(low := random.randint(1, 5), low + random.randint(1, 3)) for _ in SIZES]
        rest = random.randint(5, 11), random.randint(-3, 1), random.randint(0, 1), -1
        survey = search().survey(bound(ranges, *rest), LIVENESS, inf)
        assert survey.is_whole and not survey.doubt
        expected = set().union(*(plainly_violated((*each, *rest)) for each in product(*ranges)))
        assert set(survey.violations) == expected
        for name, values in survey.violations.items():
            assert name in plainly_violated((*values.values(), *rest))
        outcomes |= {(name, name in expected) for name in LIVENESS}
    assert len(outcomes) == 4
    assert search().difference() is None


def test_one_value_in_billions_is_found():
    ranges = [range(1, 10**9), range(5, 6), range(7, 8)]
    survey = search().survey(bound(ranges, 10**9, 0, 0, 777_777_777), ["light"], inf)
    assert survey.violations["light"][0] in (777_777_777 - extra for extra in (0, 5, 7, 12))
    assert survey.doubt == "some runs end early"


def test_rounding_leaves_a_doubt_only_where_the_values_are_too_many_to_try():
    def doubt(top, weight):
        return search().survey(bound([range(1, top)] * 3, top, 0, weight, -1), [], inf).doubt

    assert (doubt(20, 1), doubt(10**6, 0)) == ("", "")
    assert "rounding" in doubt(10**6, 1)


def test_a_survey_that_is_cut_short_says_so():
    survey = search().survey(bound([range(1, 9)] * 3, 9, 0, 0, -1), LIVENESS, 10)
    assert not survey.is_whole and "budget" in survey.doubt


@pytest.mark.parametrize("spreads", [True, False])
def test_z3_finds_the_cells_that_a_sample_misses(spreads, monkeypatch):
    random, ranges = Random(1), [range(1, 13)] * 3
    tests = [
        Test(
            random.choice([operator.le, operator.le, operator.eq]),
            Sum((1, *random.choices([-1, 0, 1, 2], k=2)), random.randint(-14, 4)),
        )
        for _ in range(7)
    ]
    listed = partition.Partition(ranges)
    listed.refine(tests)
    monkeypatch.setattr(partition, "MOST_POINTS", 0)
    monkeypatch.setattr(partition, "_SAMPLE", 1)
    if not spreads:
        monkeypatch.setattr(missing_cells._Hunt, "_beyond", lambda self, points: [points])
    sampled = partition.Partition(ranges)
    sampled.refine(tests)
    while sampled.add_missing(Budget(OPTIONS)):
        pass
    assert len(sampled) == len(listed) > 20


@pytest.mark.parametrize("comparison", [operator.le, operator.eq])
def test_a_test_says_what_its_comparison_says(comparison):
    random, ranges = Random(2), [range(-2, 5), range(1, 7)]
    terms, points = Expressions(dict(enumerate(ranges))), np.array(list(product(*ranges))).T

    def some_int():
        word = value = random.randint(-6, 6)
        for key in (0, 1):
            factor, unknown = random.choice([-2, -1, 0, 0, 1, 4]), terms.computed(1, key, 0)
            part = terms.computed(Question.PRODUCT, factor, unknown)
            word, value = terms.computed(Question.SUM, word, part), value + factor * points[key]
        return word, value

    def some_float():
        if random.random() < 0.3:
            number = random.randint(-9, 9) * 0.1 / 3.0
            return ordinal(number), number
        (word, value), divisor = some_int(), random.choice([3.0, 3.0, 1.0])
        word = terms.computed(Question.AS_FLOAT, word, 0)
        word = terms.computed(Question.FLOAT_PRODUCT, *random.sample([word, _bits_of(0.1)], 2))
        word = terms.computed(Question.FLOAT_QUOTIENT, word, _bits_of(divisor))
        return terms.computed(Question.ORDINAL, word, 0), value * 0.1 / divisor

    for some in [some_int, some_float] * 1500:
        (left, a), (right, b) = some(), some()
        answer = terms.compared(comparison, left, right)
        said = answer if isinstance(answer, bool) else answer[0].outcomes(points) == answer[1]
        assert np.all(said == comparison(a, b))


def using(step, enabled=lambda state, event: True):
    return Machine(
        initial=0,
        events=(Tick(), Toggle(0)),
        step=step,
        enabled=enabled,
        tick=Tick(),
        properties={"small": Always(lambda state: state < 99)},
    )


VALUES = Bound([0])


@pytest.mark.parametrize(
    "step",
    [
        lambda state, event: state + VALUES[0],
        lambda state, event: int(VALUES[0] // 2 > 1),
        lambda state, event: len([0 for _ in range(VALUES[0])]),
    ],
    ids=["stored", "divided", "counted"],
)
def test_a_use_that_is_not_followed_is_refused(step):
    with pytest.raises(Unsupported, match="an unknown"):
        SearchOfUnknowns(using(step), Budget(OPTIONS))


@pytest.mark.parametrize(
    "machine",
    [
        using(lambda state, event: int(VALUES[0] * VALUES[0] > 9)),
        using(lambda state, event: 99 * isinstance(event, Toggle), lambda _, e: VALUES[0] > 3),
    ],
    ids=["squared", "enabling"],
)
def test_what_shows_only_in_a_step_leaves_a_doubt(machine):
    survey = SearchOfUnknowns(machine, Budget(OPTIONS)).survey({0: range(1, 9)}, ["small"], inf)
    assert survey.doubt and not survey.is_whole
