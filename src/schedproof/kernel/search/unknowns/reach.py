"""Which cells reach which states. A step is taken once for each way that those cells take it."""

from functools import reduce
from operator import and_

import numpy as np

from schedproof.kernel.native.unknowns import EVERYWHERE, MOST_AT_ONCE, bit_of
from schedproof.kernel.search.budget import Budget
from schedproof.kernel.search.space import EndingSteps
from schedproof.kernel.search.unknowns.graph import CellGraph, Edges, spread
from schedproof.kernel.search.unknowns.regions import Regions
from schedproof.kernel.search.unknowns.witness_space import Errand, Steps, WitnessSpace

_EVERY_EVENT = -1


class Reach:
    def __init__(self, space: WitnessSpace, regions: Regions) -> None:
        self._space, self._regions = space, regions
        space.begin(regions)
        self._found: list[Steps] = []
        self.steps = 0
        self.ended: dict[str | None, int] = {}
        """By the property that it breaks, the witness of a step that ends its run."""
        self.start_over()

    def start_over(self) -> None:
        """With cells that have new numbers. The steps still stand, as regions are exact."""
        self._regions.renumber()
        self._reached = [self._regions.cells_of(EVERYWHERE)]
        self._taken: list[dict[int, int]] = [{}]
        """By state and event: the cells whose step is known."""
        self._onward: list[dict[int, int]] = [{}]
        """By state and target: the cells that go there."""
        for steps in self._found:
            self._enter(steps)
        self._open = spread(self._reached, self._onward, [0])

    def advance(self) -> bool:
        """Takes steps. False if each cell has all its steps from each state that it reaches."""
        if not (errands := self._errands()):
            return False
        steps = self._space.steps(errands, endings := EndingSteps())
        self.ended |= {name: errands[step.state].witness for name, step in endings.broken.items()}
        self._found.append(steps)
        self.steps += len(steps.sources)
        if self._regions.refine():
            self.start_over()
        else:
            self._enter(steps)
            self._open |= spread(self._reached, self._onward, (each.state for each in errands))
        return True

    def graph(self, budget: Budget) -> CellGraph:
        steps = Steps.joined(self._found)
        cells = np.array(list(map(self._regions.cells_of, steps.regions.tolist())), object)
        cells &= np.array(self._reached, object)[steps.sources]
        edges = Edges(steps.sources, steps.targets, steps.marks, cells)
        return CellGraph(len(self._reached), edges, steps.fates, budget)

    def _errands(self) -> list[Errand]:
        """The first from a state tries every event, and so shows which are enabled for any cell."""
        errands, witness = [], self._regions.cells.witness
        for state in sorted(self._open):
            taken, lacking, events = self._taken[state], self._reached[state], _EVERY_EVENT
            if taken:
                lacking &= ~reduce(and_, taken.values())
                lacking &= -lacking
            if not lacking:
                self._open.remove(state)
                continue
            if taken:
                events = sum({bit_of(each) for each, cells in taken.items() if not cells & lacking})
            errands.append(Errand(state, witness(lacking), events))
            if len(errands) == MOST_AT_ONCE:
                break
        return errands

    def _enter(self, steps: Steps) -> None:
        for _ in range(len(self._reached), len(self._space)):
            self._reached.append(0)
            self._taken.append({})
            self._onward.append({})
        cells_of = self._regions.cells_of
        for state, event, region, target in zip(
            *(each.tolist() for each in steps[:4]), strict=True
        ):
            cells, taken, onward = cells_of(region), self._taken[state], self._onward[state]
            taken[event] = taken[event] | cells if event in taken else cells
            onward[target] = onward[target] | cells if target in onward else cells
