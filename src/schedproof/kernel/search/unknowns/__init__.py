"""One search for all the values of some ints that a machine reads and never stores.

The values fall into *cells* that no comparison in the code tells apart. Each state is stored once,
with the set of cells that reach it. A step is taken for one of these, and holds for all the values
that pass the same tests on the way. The properties are then worked out for all cells at once.

Sound because: the search ends only when each cell that reaches a state lies in the region of a step
for each enabled event, and `missing_cells` has shown that every value is in a cell. So for any
values, the steps whose regions hold them are exactly those of the machine with these values.

Example: two workloads share a quota of 9,000. The code asks whether `a + b <= 9000`, so there are
two cells, and 81 million pairs of sizes cost about as much as two.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.liveness_marks import Marks, ViolatingLoops
from schedproof.kernel.cpython.strict_predicates import strict
from schedproof.kernel.crosscheck import difference_in, examples_of
from schedproof.kernel.findings import Later
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.python import recording
from schedproof.kernel.search.budget import Budget, OutOfBudget
from schedproof.kernel.search.late_choice import LateChoices
from schedproof.kernel.search.observations import following_jobs, lowered_step
from schedproof.kernel.search.reductions import plan_for
from schedproof.kernel.search.unknowns.graph import CellGraph
from schedproof.kernel.search.unknowns.partition import Partition
from schedproof.kernel.search.unknowns.reach import Reach
from schedproof.kernel.search.unknowns.regions import Regions
from schedproof.kernel.search.unknowns.witness_space import WitnessSpace
from schedspec.machine import Eventually, EveryJobLeaves, NeverSpins

_CELLS_A_STEP, _BYTES_A_STEP = 5_000, 400


@dataclass(frozen=True)
class Survey:
    """Of all the values that some bindings allow."""

    violations: dict[str, dict[int, int]]
    """By property, the unknowns' values in one violation. They have not been replayed."""
    doubt: str
    """Why the other properties may not hold for all values. Empty if they do."""
    is_whole: bool
    """The search was not cut short, though its cells may lack some values."""
    is_blocked: bool
    """It was cut short by a step that ends its run or is not followed. No budget would help."""
    cost: float
    """In steps, each weighed by the time that its sets of cells take."""


class SearchOfUnknowns:
    """The machine is compiled once. It reads its unknowns from a `native.unknowns.Bound`.

    This says only that no run violates a property. That anything was checked at all is for a plain
    search to show.
    """

    def __init__(self, machine: AnyMachine, budget: Budget) -> None:
        machine, self._budget, options = strict(machine), budget, budget.options
        marks, rules = Marks(machine, machine.properties), machine.properties
        self._finders = {name: _finder(name, rules[name], at) for name, at in marks.loops.items()}
        with recording() as programs:
            step = following_jobs(machine, lowered_step(machine), marks)
            plan = plan_for(machine, step, reduce=options.reduce)
        if plan.counters or machine.tick is None:
            raise Unsupported("unknowns need a machine with a tick and no counters")
        self._difference: Later[str | None] = options.aside(
            partial(difference_in, programs, examples_of(machine))
        )
        choices = LateChoices(tuple(machine.events))
        plan = replace(plan, choices=choices, deferrable=0, oblivions=(), has_unknowns=True)
        self._space = WitnessSpace(machine, plan, options)

    def difference(self) -> str | None:
        """Between the compiled code and CPython. If there is one, no survey can be trusted."""
        return self._difference.result()

    def optimise(self) -> None:
        self._space.optimise()

    def survey(
        self, bindings: Mapping[int, int | range], names: Sequence[str], most_cost: float
    ) -> Survey:
        regions, doubt, is_whole, is_refused = Regions(bindings), "", False, False
        reach, cells = Reach(self._space, regions), regions.cells
        points: dict[str, Sequence[int]] = {}
        try:
            doubt = self._explore(reach, regions, most_cost)
            points = {
                name: cells.point(at) for name, at in reach.ended.items() if name and name in names
            }
            # Every step that was found is real, so a loop counts even if some values are missing.
            graph = reach.graph(self._budget)
            found = {name: find(graph) for name, find in self._finders.items() if name in names}
            points |= {name: cells.point_in(each) for name, each in found.items() if each}
            is_whole = not reach.ended
        except (OutOfBudget, Unsupported) as error:
            doubt, is_refused = str(error), isinstance(error, Unsupported)
        violations = {
            n: dict(zip(regions.expressions.keys, p, strict=True)) for n, p in points.items()
        }
        is_blocked = is_refused or bool(reach.ended)
        return Survey(violations, doubt, is_whole, is_blocked, _cost(reach, cells))

    def _explore(self, reach: Reach, regions: Regions, most_cost: float) -> str:
        """Gives the doubt."""
        budget, cells = self._budget, regions.cells
        while not reach.ended:
            budget.need_time(f"{len(self._space):,} states")
            budget.need_memory(reach.steps * (_BYTES_A_STEP + len(cells) // 2))
            if _cost(reach, cells) > most_cost:
                raise OutOfBudget("that is past the budget")
            if reach.advance():
                continue
            if cells.doubt or not cells.add_missing(budget):
                return cells.doubt
            reach.start_over()
        return "some runs end early"


def _cost(reach: Reach, cells: Partition) -> float:
    return reach.steps * (1 + len(cells) / _CELLS_A_STEP)


def _finder(name: str, rule: object, loops: ViolatingLoops) -> Callable[[CellGraph], int]:
    """It gives the cells in which the property is violated."""
    if isinstance(rule, EveryJobLeaves):
        return partial(CellGraph.with_staying_job, loops=loops)
    if isinstance(rule, NeverSpins) or (isinstance(rule, Eventually) and rule.after is None):
        return partial(CellGraph.with_loop, loops=loops)
    raise Unsupported(f"{name} is of a kind that is not searched with unknowns")
