"""Induction over one step of a machine: the one driver, for bounded and for any size.

The invariant is the largest set of candidates that holds at the start and that every move keeps,
which Houdini finds. What follows from it is then true of every reachable state.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from schedproof.kernel.induction.claims import Obligation
from schedproof.kernel.induction.conditions.steps import Assume, Guess, Named, Part, Show, Step
from schedproof.kernel.induction.houdini import Houdini, Strategy
from schedproof.kernel.induction.machines.invariants import Candidate
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import TRUE, Term


class Move(NamedTuple):
    """Where `when` is true, a step leads to `state`, provided that its own `steps` are shown."""

    when: Term
    steps: Sequence[Step]
    state: Term


@dataclass(frozen=True, eq=False)
class Stated:
    """A candidate that is a predicate of the machine's own."""

    holds: Callable[[Term], Term]

    def assumed(self, state: Term) -> Term:
        return self.holds(state)


class System(NamedTuple):
    """A machine as terms. The `moves` lead from `state`, which stands for any with `given`."""

    start: Term
    starts: Term
    """That `start` is an initial state."""
    state: Term
    moves: Sequence[Move]
    given: Term = TRUE
    built_in: Mapping[str, Callable[[Term], Term]] = {}
    """Invariants that `state` has by the way that it is written, and that so must be shown."""


class Induction:
    """Nothing that it shows counts unless all its `obligations` are proved."""

    def __init__(
        self,
        system: System,
        candidates: Sequence[Candidate | Stated],
        strategy: Strategy,
        deadline: float,
    ) -> None:
        guesses = self._guesses = {each: Guess() for each in candidates}
        assumed = {each: each.assumed(system.state) for each in guesses}
        self._invariant = Assume(
            [Part(system.given), *map(Part, assumed.values(), guesses.values())]
        )

        def shown(title: str, state: Term, premise: Term) -> list[Show]:
            case, premise = (premise, TRUE) if strategy.is_unrolled else (TRUE, premise)
            goals = ((each, each.holds(state)) for each in guesses)
            # What a move leaves as it was needs no solver.
            parts = [
                Part(t.implies(premise, goal), guesses[each])
                for each, goal in goals
                if state is system.start or goal is not assumed[each]
            ]
            return [
                Show(f"the inferred invariant {title}", parts, case=case),
                *(
                    Show(f"{name} {title}", [Part(t.implies(premise, holds(state)))], case=case)
                    for name, holds in system.built_in.items()
                ),
            ]

        steps: list[Step] = [*shown("holds at the start", system.start, system.starts)]
        steps.append(self._invariant)
        for move in system.moves:
            steps += [*move.steps, *shown("is kept by a step", move.state, move.when)]
        self._houdini = Houdini(steps, {}, deadline, strategy)
        self.obligations = list(self._houdini.outcome().obligations)

    @property
    def invariant(self) -> list[Term]:
        """What is true of the system's `state`, if that is reachable."""
        parts = self._invariant.parts
        return [p.formula for p in parts if p.guess is None or self._houdini.is_kept(p.guess)]

    def has(self, candidate: Candidate | Stated) -> bool:
        """Whether it is part of the invariant."""
        return self._houdini.is_kept(self._guesses[candidate])

    def implies(self, title: str, goal: Term, named: Named | None = None) -> Obligation:
        """From the invariant alone. If it fails, it has values for `named`."""
        show = Show(title, [Part(goal)], named=lambda: named or {})
        return self._houdini.also(show, [self._invariant])

    def valid(self, title: str, goal: Term) -> Obligation:
        """From nothing."""
        return self._houdini.also(Show(title, [Part(goal)]), [])

    def after_moves(self, title: str, goal: Term) -> Obligation:
        """From the invariant and all that the steps of the moves let one assume."""
        return self._houdini.also(Show(title, [Part(goal)]))
