"""The induction over `step` behind a proof for any size."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from schedproof.guessing.templates import loops, states
from schedproof.guessing.templates.measures import comparisons
from schedproof.kernel.induction.claims import Obligation
from schedproof.kernel.induction.conditions.cuts import KEYS, cut
from schedproof.kernel.induction.conditions.evaluator import Evaluator, LoopRule
from schedproof.kernel.induction.conditions.steps import Assume, Part, Show, Step, formulas
from schedproof.kernel.induction.conditions.summaries import (
    evaluate,
    may_be_true,
    summarise,
    unroll,
)
from schedproof.kernel.induction.discharge import Discharge, usual
from schedproof.kernel.induction.machines.any_size_moves import (
    Constant,
    Move,
    constants_in,
    kinds_of,
    moves_from,
)
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir.types import BOOL, INT, Type, Union
from schedproof.kernel.logic.unbounded import keys
from schedproof.kernel.logic.unbounded import terms as t
from schedproof.kernel.logic.unbounded.lists import choose
from schedproof.kernel.logic.unbounded.terms import Term
from schedproof.kernel.logic.unbounded.values import Symbols, from_python, places, same
from schedspec.machine import Always, Drains, Machine

_CONSTANTS = "the fields that no step changes have their values at the start"


class Induction:
    """Shows, on creation, that the inferred invariant is one and that `step` never raises."""

    def __init__(
        self,
        machine: Machine[Any, Any],
        reached: Sequence[Any],
        deadline: float,
        *,
        thorough: bool,
        optimistic: bool,
    ) -> None:
        """`optimistic` builds in that ids differ and fields stay, if `reached` suggests it."""
        assert machine.family is not None
        self._machine, self._family = machine, machine.family
        self._deadline, self._thorough, self._is_optimistic = deadline, thorough, optimistic
        self._symbols = Symbols()
        self._programs = Programs(machine)
        self._types = self._programs.state, self._programs.event
        self._start, self._state, self._event = (
            self._symbols.unknown(self._types[name == "event"], self._symbols.name(name))
            for name in ("start", "state", "event")
        )
        samples = [from_python(self._types[0], each) for each in reached]
        self._keyed = [
            place
            for place in keys.lists_in(self._types[0])
            if optimistic and all(keys.differ(place(sample)) == t.TRUE for sample in samples)
        ]
        for place in self._keyed:
            self._state = place.replaced(self._state, keys.marked(place(self._state)))
        self._stated = {
            name: states.stated(name, partial(self._holds, each.predicate))
            for name, each in machine.properties.items()
            if isinstance(each, Always)
        }
        self._state, constants, moves = self._moves(samples)
        self._after = {move.when: move.state for move in moves}
        self._next = moves[0].state
        for move in moves[1:]:
            self._next = choose(move.when, move.state, self._next)
        self._guesses = self._guess([step for move in moves for step in move.steps], samples)
        self._invariant = Assume([Part(g.assumed(self._state), g.guess) for g in self._guesses])
        starts = self._assumed(self._family.starts, self._start)
        steps: list[Step] = [
            self._invariant_in("holds at the start", self._start, starts),
            self._keys_differ("holds at the start", self._start, starts),
            Show(_CONSTANTS, [Part(t.implies(starts, c.holds(self._start))) for c in constants]),
            self._invariant,
            Assume([Part(self._assumed(self._family.enabled, self._state, self._event))]),
        ]
        for move in moves:
            steps += [*move.steps, self._invariant_in("is kept by a step", move.state, move.when)]
            steps.append(self._keys_differ("is kept by a step", move.state, move.when))
        self._discharge = Discharge(steps, {}, deadline, usual, thorough=thorough)
        outcome = self._discharge.outcome()
        self._safety = list(outcome.obligations)
        if outcome.proved:
            self._safety.append(self._covers_model())

    @property
    def is_safe(self) -> bool:
        """Whether nothing can end a run: neither an exception nor a false invariant."""
        kept = [self._discharge.is_kept(each.guess) for each in self._stated.values()]
        return all(kept) and all(each.proved for each in self._safety)

    @property
    def was_too_optimistic(self) -> bool:
        failed = [each.title for each in self._safety if not each.proved]
        return any(title.startswith((KEYS, _CONSTANTS)) for title in failed)

    def proof_of(self, name: str) -> list[Obligation]:
        """If one obligation is not proved, nor is the property."""
        asked = self._machine.properties[name]
        if not all(each.proved for each in self._safety):
            return self._safety
        for other, each in self._stated.items():
            # A state that breaks an invariant ends its run, and a run that ends does not drain.
            is_needed = other == name or isinstance(asked, Drains)
            if is_needed and not self._discharge.is_kept(each.guess):
                return [Obligation(f"{other} holds at the start and is kept by a step", False)]
        if isinstance(asked, Drains):
            assert asked.work is not None
            return self._safety + self._drains(asked.work)
        return self._safety

    def _moves(self, samples: Sequence[Term]) -> tuple[Term, list[Constant], list[Move]]:
        advice = partial(loops.guess, thorough=self._thorough)
        rules: list[LoopRule] = [unroll, summarise, partial(cut, [advice])]
        allowed = partial(self._assumed, self._family.enabled, self._state)
        return moves_from(
            self._state,
            self._programs.of(self._machine.step, 2, self._types[0]),
            kinds_of(self._types[1], self._event, allowed),
            constants_in(self._types[0], samples) if self._is_optimistic else [],
            lambda: Evaluator(self._symbols, rules, self._deadline),
        )

    def _guess(self, steps: Sequence[Step], samples: Sequence[Term]) -> list[states.StateGuess]:
        type_, state, properties = self._types[0], self._state, self._machine.properties
        stated = list(self._stated.values())
        terms = [each.holds(state) for each in stated] + [*formulas(steps)]
        terms += [keys.differ(place(self._next)) for place in self._keyed]
        for each in properties.values():
            if isinstance(each, Drains) and each.work is not None:
                terms.append(self._evaluate(each.work, INT, state)[0])
        read = states.relevant(type_, state, self._next, terms)
        clues = states.Clues(state, read, comparisons(terms), samples)
        return states.guess(type_, clues, thorough=self._thorough) + stated

    def _invariant_in(self, title: str, state: Term, premise: Term) -> Show:
        parts = [Part(t.implies(premise, each.holds(state)), each.guess) for each in self._guesses]
        return Show(f"the inferred invariant {title}", parts)

    def _keys_differ(self, title: str, state: Term, premise: Term) -> Show:
        return Show(
            f"{KEYS} {title}",
            [Part(t.implies(premise, keys.differ(p(state)))) for p in self._keyed],
        )

    def _evaluate(
        self, function: Callable[..., Any], result: Type, *args: Term
    ) -> tuple[Term, Term]:
        program = self._programs.of(function, len(args), result)
        return evaluate(program, args, self._symbols, self._deadline)

    def _holds(self, predicate: Callable[..., Any], *args: Term) -> Term:
        return t.and_(*self._evaluate(predicate, BOOL, *args))

    def _assumed(self, predicate: Callable[..., Any], *args: Term) -> Term:
        program = self._programs.of(predicate, len(args), BOOL)
        return may_be_true(program, args, self._symbols, self._deadline)

    def _from_invariant(self, title: str, goal: Term) -> Obligation:
        """For any event, whether the family allows it or not."""
        return self._discharge.also(Show(title, [Part(goal)]), [self._invariant])

    def _covers_model(self) -> Obligation:
        """A scope may hold events that the family lacks, such as a need larger than the pool."""
        machine, (state_type, event_type) = self._machine, self._types
        initial = from_python(state_type, machine.initial)
        fixed = [
            t.eq(place(self._state), place(initial))
            for place in places(state_type)
            if place.type in (INT, BOOL) and place(self._next) == place(self._state)
        ]
        own = t.or_(*(same(self._event, from_python(event_type, e)) for e in machine.events))
        enabled, is_defined = self._evaluate(machine.enabled, BOOL, self._state, self._event)
        allowed = self._assumed(self._family.enabled, self._state, self._event)
        goal = t.implies(t.and_(*fixed, own), t.and_(is_defined, t.implies(enabled, allowed)))
        return self._from_invariant("the model's own events are in its family", goal)

    def _drains(self, work: Callable[[Any], int]) -> list[Obligation]:
        live = self._machine.live
        tick = from_python(self._types[1], self._machine.tick)
        is_tick, following = same(self._event, tick), self._next
        if isinstance(self._types[1], Union):
            following = self._after[t.eq(self._event.args[0], tick.args[0])]
        allowed = self._assumed(self._family.enabled, self._state, self._event)
        (now, is_defined), (then, _) = (
            self._evaluate(work, INT, state) for state in (self._state, following)
        )
        is_empty = self._holds(lambda state: len(live(state)) == 0, self._state)
        falls = t.implies(is_tick, t.or_(is_empty, t.lt(then, now)))
        bounded = t.and_(is_defined, t.le(t.ZERO, now))
        return [
            self._from_invariant("a tick is always allowed", t.implies(is_tick, allowed)),
            self._from_invariant("the work is never negative", bounded),
            self._discharge.also(Show("a tick lowers the work while a job is live", [Part(falls)])),
        ]
