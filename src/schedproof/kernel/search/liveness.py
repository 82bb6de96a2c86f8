"""Lassos and worst waits, from the graph of states."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import repeat

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.liveness_marks import (
    ASIDE,
    FINITE,
    TICK,
    UNFAIR_STALL,
    Marks,
    ViolatingLoops,
    for_each,
    in_fixed_order,
)
from schedproof.kernel.findings import Run
from schedproof.kernel.search import strong_components as kernel
from schedproof.kernel.search.budget import Budget
from schedproof.kernel.search.graph import ComponentSearch, Node, passes_at_once
from schedproof.kernel.search.space import Space
from schedproof.kernel.search.store import Store
from schedspec.machine import Drains, Eventually, EveryJobLeaves

_NO_LOOP = -1
"""Marks that no loop has."""
_DOOMED = "from some states no run meets the assumptions, and what follows them is not checked"


@dataclass(frozen=True)
class LivenessAnswer:
    """What the graph says of one property. All but the lasso take the whole graph for granted."""

    lasso: Run | None = None
    doubt: str = ""
    worst_wait: dict[int, int | None] | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class JobGraph:
    def __init__(
        self, machine: AnyMachine, marks: Marks, store: Store, space: Space, budget: Budget
    ) -> None:
        self._machine, self._marks = machine, marks
        self._store, self._space, self._budget = store, space, budget
        first_jobs = in_fixed_order(machine.live(machine.initial), machine.identity)
        self._first_classes = for_each(machine.job_class, first_jobs)
        self._positions = max(store.most_live, len(self._first_classes), 1)
        self._assumes = marks.fair != ViolatingLoops(0, TICK)
        self.keeps_a_job: bool | None = None
        """Whether some loop with a tick does, be it fair or not. None until that is looked into."""

    def answer(self, name: str) -> LivenessAnswer:
        rule, loops = self._machine.properties[name], self._marks.loops[name]
        if isinstance(rule, Drains):
            answer = self._drains(loops)
        elif isinstance(rule, EveryJobLeaves):
            answer = self._leaves(name, loops)
        elif isinstance(rule, Eventually):
            answer = self._eventually(loops)
        else:
            answer = self._spins(loops)
        if answer.lasso or not self._assumes:
            return answer
        if not self._viable.value(Node(0)):
            return LivenessAnswer(doubt="no run meets the assumptions, so nothing was checked")
        return replace(answer, warnings=(_DOOMED,)) if self.has_doomed_states else answer

    def look_for_kept_job(self) -> bool:
        if self.keeps_a_job is None:
            self.keeps_a_job = bool(self._pass(ViolatingLoops(0, TICK), self._positions).stuck)
        return self.keeps_a_job

    @property
    def has_doomed_states(self) -> bool:
        return self._assumes and bool(self._viable.control[kernel.SEEN_AT_ZERO] & TICK)

    def _pass(
        self, loops: ViolatingLoops, positions: int = 0, known: ComponentSearch | None = None
    ) -> ComponentSearch:
        return ComponentSearch(
            self._store, self._budget, loops, positions=positions, known=known
        ).everywhere()

    def _leading_to(self, loops: ViolatingLoops) -> tuple[ComponentSearch, ComponentSearch]:
        """The loops; and the states that lead to one, by events too that must stop in the end."""
        closed = self._pass(loops)
        if not loops.barred & FINITE:
            return closed, closed
        return closed, self._pass(
            ViolatingLoops(loops.barred ^ FINITE, _NO_LOOP, loops.asked), known=closed
        )

    @cached_property
    def _viable(self) -> ComponentSearch:
        """Above 0 for the states that some fair run goes through."""
        return self._leading_to(self._marks.fair)[1]

    def _lasso(self, found: ComponentSearch) -> Run | None:
        start = found.stuck
        return start and self._space.run(self._store, start.state, found.loop(start), loop=0)

    def _drains(self, loops: ViolatingLoops) -> LivenessAnswer:
        if lasso := self._lasso(self._pass(loops)):
            self.keeps_a_job = True
            return LivenessAnswer(lasso)
        if self._machine.repairs and self._pass(ViolatingLoops(ASIDE | TICK, 0)).stuck:
            return LivenessAnswer(
                doubt="repairs can follow each other for ever, so no tick need come; "
                "enable a repair only while there is harm to undo"
            )
        if self._assumes and self._pass(ViolatingLoops(ASIDE, TICK)).stuck:
            return LivenessAnswer(doubt=UNFAIR_STALL)
        return LivenessAnswer()

    def _eventually(self, loops: ViolatingLoops) -> LivenessAnswer:
        if not loops.asked:
            return LivenessAnswer(self._lasso(self._pass(loops)))
        closed, leading = self._leading_to(loops)
        if (first := leading.control[kernel.FIRST_ASKED]) != kernel.NO_NODE:
            asking = next(
                edge
                for edge in leading.edges(Node(first))
                if edge.marks & loops.asked and leading.value(edge.target)
            )
            onward, start = leading.path(
                asking.target, lambda node: closed.value(node) == kernel.ON_LOOP, bool
            )
            steps = [asking.step, *onward]
            lasso = [*steps, *closed.loop(start)]
            return LivenessAnswer(self._space.run(self._store, first, lasso, loop=len(steps)))
        if not self._viable.control[kernel.SEEN_ABOVE_ZERO] & loops.asked:
            return LivenessAnswer(
                doubt=f"`after` holds in no state{self._fairly}, so nothing was checked"
            )
        return LivenessAnswer()

    def _spins(self, loops: ViolatingLoops) -> LivenessAnswer:
        if lasso := self._lasso(self._pass(loops)):
            return LivenessAnswer(lasso)
        churn = loops.wanted & ~self._marks.fair.wanted
        has_churn = self._viable.control[kernel.SEEN_ABOVE_ZERO] & churn
        return LivenessAnswer(notes=() if has_churn else ("it holds because no step ever churns",))

    def _leaves(self, name: str, loops: ViolatingLoops) -> LivenessAnswer:
        worst: dict[int, int | None] = {}
        lasso, is_kept = None, False
        # The passes that measure waits know nothing of fairness, nor of jobs that are served.
        is_choosy = self._assumes or loops.outsiders & ~self._marks.lasting
        for job_class, waits in self.waits_by_class(name):
            wait = waits.control[kernel.WORST]
            worst[job_class] = None if wait == kernel.ENDLESS else wait
            is_kept = is_kept or waits.stuck is not None
            found = None if is_choosy else self._lasso(waits)
            if found and (lasso is None or len(found.events) <= len(lasso.events)):
                lasso = found
        if is_kept or not (loops.outsiders or self.has_doomed_states):
            self.keeps_a_job = is_kept
        if is_kept and is_choosy:
            lasso = self._lasso(self._pass(loops, self._positions))
        if not worst:
            which = "that `among` accepts " if loops.outsiders & self._marks.lasting else ""
            doubt = f"no job {which}is ever live in a tick{self._fairly}, so nothing was checked"
            return LivenessAnswer(lasso, doubt)
        note = "a wait with no bound ends in every fair run, but the assumptions do not say when"
        has_no_bound = lasso is None and None in worst.values()
        return LivenessAnswer(lasso, worst_wait=worst, notes=(note,) if has_no_bound else ())

    def waits_by_class(
        self, name: str, *, by_cost: bool = False
    ) -> Iterator[tuple[int, ComponentSearch]]:
        """Each class that has a job to follow, with a pass that has just followed them."""
        store, space = self._store, self._space
        outsiders = self._marks.loops[name].outsiders & self._marks.lasting
        arriving = {each: space.values_of(each) for each in store.arriving_classes()}
        arriving |= {each: [each] for each in self._first_classes}
        known = self._viable if self.has_doomed_states else None
        is_picky = bool(outsiders or known)
        loops = ViolatingLoops(0, TICK, outsiders=outsiders)

        def new_pass() -> ComponentSearch:
            places = self._positions
            return ComponentSearch(
                store, self._budget, loops, positions=places, measures_waits=True, known=known
            )

        def follow(waits: ComponentSearch, job_class: int) -> tuple[int, ComponentSearch]:
            control = waits.control
            control[kernel.JOB_CLASS], control[kernel.WORST] = job_class, 0
            control[kernel.STUCK], control[kernel.WEIGHS_BY_COST] = kernel.NO_NODE, by_cost
            for each in (each for each, values in arriving.items() if job_class in values):
                control[kernel.ARRIVING] = each
                waits.follow(store.sources, kernel.ARRIVALS)
                for position, first in enumerate(self._first_classes):
                    if first == each:
                        waits.follow(1, position)
            return job_class, waits

        classes = sorted({value for values in arriving.values() for value in values})
        # A job whose class is still open is followed once as each class.
        shares_nodes = any([each] != list(values) for each, values in arriving.items())
        if not (shares_nodes or is_picky):
            yield from map(follow, repeat(new_pass()), classes)
            return
        width = passes_at_once(store, self._budget, self._positions)
        with ThreadPoolExecutor(width) as threads:
            apply = threads.map if width > 1 else map
            for start in range(0, len(classes), width):
                some = classes[start : start + width]
                for job_class, waits in apply(follow, [new_pass() for _ in some], some):
                    seen = (
                        waits.control[kernel.SEEN_AT_ZERO] | waits.control[kernel.SEEN_ABOVE_ZERO]
                    )
                    if seen & TICK or not is_picky:
                        yield job_class, waits

    def long_wait(self, waits: ComponentSearch, job_class: int, ticks: int) -> tuple[Run, int]:
        """A run in which a job waits so long, and the index of the event that brings it, or -1."""
        store, space, source = self._store, self._space, waits.control[kernel.WORST_FROM]
        for position, first in enumerate(self._first_classes):
            if first == job_class and waits.value(Node(0, position)) >= ticks:
                return space.run(store, 0, waits.waiting(Node(0, position), ticks)), -1
        step, node = next(
            (step, node)
            for step, node, arriving in waits.arrivals(source)
            if job_class in space.values_of(arriving) and waits.value(node) >= ticks
        )
        arrival = len(space.run(store, source, [step]).events) - 1
        return space.run(store, source, [step, *waits.waiting(node, ticks)]), arrival

    def worst_cost(self, name: str) -> int | None:
        """Of the ticks in which one job waits."""
        passes = self.waits_by_class(name, by_cost=True)
        worst = max((waits.control[kernel.WORST] for _, waits in passes), default=0)
        return None if worst == kernel.ENDLESS else worst

    def worst_mean_cost(self) -> Fraction:
        return self._pass(self._marks.fair).worst_mean_cost()

    @property
    def _fairly(self) -> str:
        return " of a run that meets the assumptions" if self._assumes else ""
