"""Breadth-first search, repeated with a higher threshold until every counter is decided."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.liveness_marks import Marks, is_liveness
from schedproof.kernel.cpython.runaway import runaway
from schedproof.kernel.findings import Run
from schedproof.kernel.huge_ints import stated
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.search.budget import Budget, OutOfBudget
from schedproof.kernel.search.liveness import JobGraph, LivenessAnswer
from schedproof.kernel.search.space import EndingSteps, Space, StartAgain, UndecidedStep
from schedproof.kernel.search.store import Store
from schedspec.machine import EveryJobLeaves

_THRESHOLD_TRIED, _LAST_THRESHOLD = 16, 64
"""Where one job starves, another may still be bounded. These limit how long that is hoped for."""
_FOR_FLOATS = 16
_GRACE = 0.2
"""The share of the time budget that a search which ran out of it gets, to look for lassos."""
_UNCONFIRMED = "a loop violates it while counters grow, but no replay could show that it repeats"


@dataclass
class SearchResult:
    counterexamples: dict[str, Run] = field(default_factory=dict)
    endings: EndingSteps = field(default_factory=EndingSteps)
    states: int = 0
    shortfall: str = ""
    """Why some runs were not followed. Empty if all were."""
    sampled: str = ""
    """Why states that were taken to be alike may not be. Empty if that is known."""
    is_unreliable: bool = False
    """The machine is not deterministic, or its compiled code differs from CPython."""
    answers: dict[str, LivenessAnswer] = field(default_factory=dict)
    graph: JobGraph | None = None
    wants_gaps: bool = False
    """It stopped because counters that grow without bound are compared with each other."""
    has_doomed_states: bool = False
    """From some states, no run meets the assumptions."""
    premises: frozenset[str] = frozenset()
    unseen_endings: list[str | None] = field(default_factory=list)
    """The properties that a run violates once it has broken a premise."""


def _cause(error: Exception) -> str:
    return "the system's memory budget ran out" if isinstance(error, MemoryError) else str(error)


def _replays(machine: AnyMachine, name: str, lasso: Run) -> bool:
    """Such a loop never comes back to a state, so the judge needs Z3, which may not manage."""
    from schedproof.kernel.replay.judge import judge

    return judge(machine, name, lasso) is not None


class Search:
    def __init__(
        self,
        machine: AnyMachine,
        asked: Sequence[str],
        space: Space,
        budget: Budget,
        marks: Marks | None,
        earlier: SearchResult | None = None,
    ) -> None:
        self._machine, self._asked, self._space, self._budget = machine, asked, space, budget
        self._marks = marks
        self._result = SearchResult(earlier.counterexamples if earlier else {})
        self._has_endless_wait = bool(earlier and earlier.wants_gaps)

    def run(self) -> SearchResult:
        result = self._until_decided()
        result.premises = self._space.premises()
        known = result.endings.broken
        is_assuming = any(stated(result.premises, r) for r in self._machine.properties.values())
        if is_assuming and not result.shortfall and (found := runaway(self._machine, known)):
            name, run = found
            result.unseen_endings.append(name)
            if name and name in self._asked:
                result.counterexamples.setdefault(name, run)
        return result

    def _until_decided(self) -> SearchResult:
        result, threshold, effort, next_hunt = self._result, 0, 0, 4
        while True:
            store = self._round(threshold)
            undecided = result.endings.undecided
            if undecided is None or self._is_settled():
                return result
            if threshold >= next_hunt or result.shortfall:
                self._hunt(store, undecided)
                next_hunt *= 4
            if self._has_endless_wait and self._space.has_floats and threshold >= _FOR_FLOATS:
                # Native code has no float for "at least K", and the search in CPython has.
                raise Unsupported(f"{undecided.where}: a counter that grows for ever meets a float")
            effort += result.states
            is_hopeless = self._has_endless_wait and undecided.is_mutual
            result.wants_gaps = is_hopeless and self._space.may_use_gaps and not result.shortfall
            limit = _THRESHOLD_TRIED if effort > self._space.cheap_states else _LAST_THRESHOLD
            if result.shortfall or result.wants_gaps or (is_hopeless and threshold >= limit):
                how = "grows without bound" if self._has_endless_wait else f"passes {threshold}"
                cause = f"a counter {how}, and {undecided.where} needs its exact value"
                result.shortfall = f"{result.shortfall}; {cause}" if result.shortfall else cause
                return result
            threshold += max(1, threshold // (2 if undecided.is_mutual else 4))

    def _is_settled(self) -> bool:
        """All is violated, and no worst wait is wanted, which would take the whole graph."""
        return all(
            name in self._result.counterexamples
            and not isinstance(self._machine.properties[name], EveryJobLeaves)
            for name in self._asked
        )

    def _filled(self, threshold: int) -> Store:
        result = self._result
        result.endings, result.shortfall, result.answers = EndingSteps(), "", {}
        result.graph = None
        first_key = self._space.first_key(threshold)
        store = Store(first_key, self._budget, keeps_edges=self._marks is not None)
        try:
            self._fill(store)
        except (OutOfBudget, MemoryError) as error:
            result.shortfall = _cause(error)
            self._budget.extend(_GRACE * self._budget.options.seconds)
        return store

    def _round(self, threshold: int) -> Store:
        result, store = self._result, None
        while store is None:
            with suppress(StartAgain):
                store = self._filled(threshold)
        store.close()
        result.states = len(store)
        for name, step in result.endings.broken.items():
            if name and name in self._asked and name not in result.counterexamples:
                result.counterexamples[name] = self._space.run(store, step.state, [step])
        try:
            if self._marks:
                self._follow_jobs(store, self._marks)
        except (OutOfBudget, MemoryError) as error:
            result.shortfall = result.shortfall or _cause(error)
        return store

    def _fill(self, store: Store) -> None:
        endings, enough = self._result.endings, None
        with closing(self._space.batches(store, endings)) as batches:
            for batch in batches:
                store.add(*batch)
                self._budget.need_states(len(store))
                self._budget.need_time(f"{len(store):,} states")
                if all(name in endings.broken for name in self._asked):
                    return
                # This round cannot prove anything, but a little more of it may hold a lasso.
                if endings.undecided and len(store) > (enough := enough or 2 * len(store) + 200):
                    return

    def _follow_jobs(self, store: Store, marks: Marks) -> None:
        result = self._result
        graph = result.graph = JobGraph(self._machine, marks, store, self._space, self._budget)
        for name in marks.loops:
            answer = result.answers[name] = graph.answer(name)
            if answer.lasso is None or name in result.counterexamples:
                continue
            if self._space.by_gaps and not _replays(self._machine, name, answer.lasso):
                result.answers[name] = replace(answer, doubt=_UNCONFIRMED)
            else:
                result.counterexamples[name] = answer.lasso
        if result.endings.undecided:
            self._has_endless_wait = self._has_endless_wait or graph.look_for_kept_job()
        elif not (result.shortfall or result.endings.broken):
            result.has_doomed_states = graph.has_doomed_states

    def _hunt(self, store: Store, undecided: UndecidedStep) -> None:
        """A counter that never stops growing leaves no cycle, but its loop may be pumpable."""
        from schedproof.kernel.replay.lasso_hunt import hunt

        found = self._result.counterexamples
        run = self._space.run(store, undecided.step.state, [undecided.step])
        for name in self._machine.properties:
            is_open = is_liveness(self._machine, name) and name not in found
            if is_open and (lasso := hunt(self._machine, name, run)):
                found[name] = lasso
                self._has_endless_wait = True
