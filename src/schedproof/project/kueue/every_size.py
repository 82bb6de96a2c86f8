"""Covers every size that could fit, for as many workloads as a budget allows.

It climbs a ladder. A *rung* is every run, or every calm run, of so many workloads that ask for one
resource. It counts only when all its seatings have been searched to the end.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations_with_replacement
from math import inf
from typing import Any, NamedTuple, cast

from schedproof.kernel.findings import Later, Options
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.search.budget import Budget
from schedproof.kernel.search.unknowns import SearchOfUnknowns, Survey
from schedproof.project.kueue import sizes
from schedproof.project.kueue.scope import Choice, SizePlan
from schedproof.project.kueue.seats import Bindings, Seating, Seats
from schedspec.kueue.properties import NAMES
from schedspec.kueue.records import Tree
from schedspec.machine import Machine, Property

_GROWTH, _GROWTH_IF_CALM, _GROWTH_IF_CALM_AND_FAIR = 45, 3, 11
"""About how many times more a seating costs than one of every run with a workload less."""
_COST_TO_BEGIN, _MOST_QUEUES = 3_000, 16
_WORTH_OPTIMISING, _WORTH_A_CORE = 150_000, 50_000
_TOO_LARGE = "that is past the budget"
_TOO_MANY = f"more than {_MOST_QUEUES} queues would need workloads"


class Rung(NamedTuple):
    workloads: int
    is_calm: bool
    resource: str


@dataclass
class Coverage:
    rungs: list[Rung] = field(default_factory=list)
    """Those on which no property is violated but as listed."""
    violations: dict[str, Choice] = field(default_factory=dict)
    """By property, a part that has a run which violates it."""
    shortfalls: list[str] = field(default_factory=list)
    """Why the other rungs are missing. The cache must learn of it if the clock had a say in any."""
    is_blocked: bool = False
    """As a `Survey` is."""


def covered(
    plan: SizePlan, names: Sequence[str], options: Options, steps: float
) -> dict[str, Coverage]:
    """By property. All are searched together, until an invariant stands in the others' way."""
    if sum(map(len, plan.groups)) > _MOST_QUEUES:
        return dict.fromkeys(names, Coverage(shortfalls=[_TOO_MANY]))
    found: dict[str, Coverage] = {}
    pending, budget = [list(names)], Budget(options)
    while pending:
        together = pending.pop()
        try:
            coverage = _Climb(plan, together, budget, steps).run()
        except Unsupported as error:
            coverage = Coverage(shortfalls=[str(error)], is_blocked=True)
        found |= dict.fromkeys(together, coverage)
        if coverage.is_blocked:
            pending += _apart(together, coverage)
    return found


def _apart(names: Sequence[str], coverage: Coverage) -> list[list[str]]:
    """Those to search again: without the violated ones, or else without half of the invariants."""
    rest = [name for name in names if name not in coverage.violations]
    own = [name for name in names if name not in NAMES]
    if not own or len(names) == 1:
        return []
    half = [] if coverage.violations else own[len(own) // 2 :]
    return list(filter(None, [half, [name for name in rest if name not in half]]))


def _ladder(plan: SizePlan) -> list[Rung]:
    """Each resource gets a rung before any gets the next."""
    runs = [
        (workloads, is_calm)
        for workloads in range(min(2, plan.workloads), plan.workloads + 1)
        for is_calm in ((True, False) if workloads > 3 else (False,))
    ]
    runs = runs[-1:] if plan.is_demanded else runs
    return [Rung(*each, resource) for each in runs for resource in plan.resources]


def _seatings(plan: SizePlan, rung: Rung) -> Iterator[Seating]:
    """Up to the names of twins: one has at least as many seats as the next."""
    for group in plan.groups:
        queues = [queue for queue in group if sizes.largest(plan.layout, queue, rung.resource)]
        for seats in combinations_with_replacement(queues, rung.workloads):
            earlier = ((queue, plan.twins[queue]) for queue in seats)
            if all(seats.count(twin) >= seats.count(q) for q, twin in earlier if twin in queues):
                yield Seating(seats, rung.resource, rung.is_calm)


class _Climb:
    def __init__(self, plan: SizePlan, names: Sequence[str], budget: Budget, steps: float) -> None:
        self._plan, self._options = plan, budget.options
        self._left = inf if plan.is_demanded else steps
        queues = sorted(queue for group in plan.groups for queue in group)

        def asked(tree: Tree) -> Mapping[str, Property]:
            return {name: rule for name, rule in plan.properties_of(tree).items() if name in names}

        self._seats = Seats(plan.layout, queues, plan.priorities, plan.workloads, asked)
        self._search = SearchOfUnknowns(cast("Machine[Any, Any]", self._seats.machine), budget)
        self._names, self._coverage = list(names), Coverage()
        self._costs: dict[Rung, float] = {}
        """Of one seating, on average."""

    def run(self) -> Coverage:
        coverage = self._coverage
        for rung in _ladder(self._plan):
            if coverage.is_blocked or not self._names:
                break
            if not (doubts := self._climb(rung)):
                coverage.rungs.append(rung)
            coverage.shortfalls = list(dict.fromkeys([*coverage.shortfalls, *doubts]))
        if difference := self._search.difference():
            return Coverage([], coverage.violations, [difference])
        return coverage

    def _climb(self, rung: Rung) -> list[str]:
        """Why it does not count, if it does not."""
        seatings = list(_seatings(self._plan, rung))
        if (cost := len(seatings) * (_COST_TO_BEGIN + self._guess(rung))) > self._left:
            return [_TOO_LARGE]
        assert seatings, "some queue can be given each of the plan's resources"
        if cost > _WORTH_OPTIMISING:
            self._search.optimise()
        aside = self._options.aside if cost > _WORTH_A_CORE else Later
        later = aside(partial(self._surveys, seatings[1::2]))
        surveys = self._surveys(seatings[::2]) | later.result()
        spent = sum(each.cost for each in surveys.values())
        self._left -= spent + _COST_TO_BEGIN * len(surveys)
        for seating, survey in surveys.items():
            for name in (name for name in survey.violations if name in self._names):
                self._coverage.violations[name] = self._choice(seating, name, survey)
                self._names.remove(name)
        self._coverage.is_blocked = any(each.is_blocked for each in surveys.values())
        if all(each.is_whole for each in surveys.values()):
            self._costs[rung] = spent / len(seatings)
        return [each.doubt for each in surveys.values() if each.doubt]

    def _guess(self, rung: Rung) -> float:
        """From the rung below it, or from the same rung of another resource."""
        if rung.workloads <= 2:
            return 0
        below = rung._replace(workloads=rung.workloads - 1, is_calm=False)
        if (cost := self._costs.get(below)) is None:
            return inf
        for other, known in self._costs.items():
            if other[:2] == rung[:2]:
                return known * cost / self._costs.get(below._replace(resource=other.resource), cost)
        if_calm = _GROWTH_IF_CALM_AND_FAIR if self._plan.layout.tree.rules else _GROWTH_IF_CALM
        return cost * (if_calm if rung.is_calm else _GROWTH)

    def _surveys(self, seatings: Sequence[Seating]) -> dict[Seating, Survey]:
        """Half of a rung may use most of what is left, so as not to fail for a poor guess."""
        found, left, names = {}, 0.75 * self._left, self._names
        for seating in seatings:
            survey = self._search.survey(self._seats.bindings(seating), names, left)
            found[seating], left = survey, left - survey.cost
            names = [name for name in names if name not in survey.violations]
            if not (survey.is_whole and names):
                break
        return found

    def _choice(self, seating: Seating, name: str, survey: Survey) -> Choice:
        def is_violated(bindings: Bindings) -> bool:
            return name in self._search.survey(bindings, [name], inf).violations

        bindings = self._seats.bindings(seating)
        kinds = self._seats.kinds_in(bindings, survey.violations[name], is_violated)
        return Choice(len(seating.queues), tuple(sorted(set(kinds))), seating.is_calm)
