"""Induction for every member of a machine's family, with no bound on any list: `proved`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from schedproof.kernel.cpython.failure import is_reference
from schedproof.kernel.findings import Finding, Options, Verdict
from schedproof.kernel.induction.claims import Obligation
from schedproof.kernel.induction.conditions.cuts import KEYS, cut
from schedproof.kernel.induction.conditions.evaluator import Evaluator, LoopRule
from schedproof.kernel.induction.conditions.forgetting import Forgetting
from schedproof.kernel.induction.conditions.guessed_loops import LoopTemplates
from schedproof.kernel.induction.conditions.steps import Assume, Part, formulas
from schedproof.kernel.induction.conditions.summaries import (
    evaluate,
    may_be_true,
    summarise,
    unroll,
)
from schedproof.kernel.induction.houdini import Strategy
from schedproof.kernel.induction.machines.any_size_moves import Constant, kinds_of, moves_from
from schedproof.kernel.induction.machines.induction import Induction, Stated, System
from schedproof.kernel.induction.machines.invariants import Candidate
from schedproof.kernel.induction.machines.leaving import Leaving, RankingGuesses, Reachable
from schedproof.kernel.induction.machines.premises import require_plausible
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.induction.machines.queue_laws import Jobs
from schedproof.kernel.induction.machines.ranking_words import sketch_of
from schedproof.kernel.ir.types import BOOL, INT, Type, Union
from schedproof.kernel.logic import distinct_ids
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.certificate import certify
from schedproof.kernel.logic.lists import choose
from schedproof.kernel.logic.terms import Term
from schedproof.kernel.logic.values import Place, Symbols, from_python, places, same
from schedspec.machine import Always, Drains, EveryJobLeaves, Liveness, Machine, NeverRaises

_CONSTANTS = "the invariant that some fields never change"


class Less(NamedTuple):
    """A proof by `Forgetting`."""

    forgotten: frozenset[Type]
    only: Collection[str] | None = None
    """If there are any, these properties alone are proved, apart from other exceptions."""


class Guesses(NamedTuple):
    """None is taken on trust. A wrong one of the first two fails the proof; others are dropped."""

    with_distinct_ids: Sequence[Place]
    constants: Sequence[Constant]
    loops: LoopTemplates
    candidates: Callable[[Term, Term, Sequence[Term]], Sequence[Candidate]]
    """From any state, the next one, and the terms that the proof is about."""
    ranking: RankingGuesses | None = None
    less: Less | None = None


def why_unfit(machine: Machine[Any, Any], name: str) -> str:
    asked = machine.properties[name]
    if machine.family is None:
        return "the machine names no family"
    if isinstance(asked, Drains | EveryJobLeaves):
        return "the property names no `work`" if asked.work is None or machine.tick is None else ""
    return "" if isinstance(asked, Always | NeverRaises) else "there is no method for this property"


def _is_one_exception(rule: object) -> bool:
    return isinstance(rule, NeverRaises) and rule.error is not Exception


def can_be_apart(rule: object) -> bool:
    """Whether the property can hold of a run that ends in some other exception."""
    return isinstance(rule, Always) or _is_one_exception(rule)


def not_proved(name: str, why: str) -> Finding:
    reason = f"no proof for any size: {why}"
    return Finding(property=name, verdict=Verdict.UNKNOWN, engine="prove", scope="", reason=reason)


class AnySizeProof:
    """Shows, on creation, that an invariant is one and that `step` never raises under it."""

    def __init__(
        self, programs: Programs, guesses: Guesses, strategy: Strategy, deadline: float
    ) -> None:
        machine, state_type = programs.machine, programs.state
        assert machine.family is not None
        self._machine, self._family, self._programs = machine, machine.family, programs
        self._deadline, self._symbols = deadline, Symbols()
        self._jobs = cache(lambda rule: Jobs(programs, rule, self._symbols, deadline))
        start, state, self._event = (
            self._symbols.unknown(type_, self._symbols.name(name))
            for type_, name in (
                (state_type, "start"),
                (state_type, "state"),
                (programs.event, "event"),
            )
        )
        keyed = [x for x in distinct_ids.lists_in(state_type) if x in guesses.with_distinct_ids]
        for place in keyed:
            state = place.replaced(state, distinct_ids.marked(place(state)))
        rules: list[LoopRule] = [unroll, summarise, partial(cut, [guesses.loops])]
        step = programs.of(machine.step, 2, state_type)
        self._only, self._premises = guesses.less and guesses.less.only, set[str]()
        evaluator: Callable[[], Evaluator] = partial(Evaluator, self._symbols, rules, deadline)
        if guesses.less:
            apart = (machine.properties[name] for name in self._only or ())
            errors = tuple(each.error for each in apart if isinstance(each, NeverRaises))
            excuses = guesses.less.forgotten, errors if self._only else None, self._premises
            evaluator = partial(Forgetting, self._symbols, rules, deadline, *excuses)
        self._state, constants, moves = moves_from(
            state,
            step,
            kinds_of(
                programs.event, self._event, partial(self._assumed, self._family.enabled, state)
            ),
            guesses.constants,
            evaluator,
        )
        require_plausible(self._premises, machine, step)
        self._after = {move.when: move.state for move in moves}
        self._next = moves[0].state
        for move in moves[1:]:
            self._next = choose(move.when, move.state, self._next)
        self._stated = {
            name: Stated(partial(self._holds, each.predicate))
            for name, each in machine.properties.items()
            if isinstance(each, Always)
        }
        built_in: dict[str, Callable[[Term], Term]] = {
            KEYS: lambda state: t.and_(*(distinct_ids.differ(place(state)) for place in keyed)),
            _CONSTANTS: lambda state: t.and_(*(each.holds(state) for each in constants)),
        }
        about = [each.holds(self._state) for each in self._stated.values()]
        about += [*formulas(step for move in moves for step in move.steps)]
        about.append(built_in[KEYS](self._next))
        for each in machine.properties.values():
            if isinstance(each, Drains) and each.work is not None:
                about.append(self._evaluate(each.work, INT, self._state)[0])
            elif isinstance(each, EveryJobLeaves) and each.work is not None and guesses.ranking:
                about.append(self._jobs(each).total_work(self._state))
        candidates = guesses.candidates(self._state, self._next, about)
        starts = self._assumed(self._family.starts, start)
        self._allowed = self._assumed(self._family.enabled, self._state, self._event)
        moves[0] = moves[0]._replace(steps=[Assume([Part(self._allowed)]), *moves[0].steps])
        self._system = System(start, starts, self._state, moves, built_in=built_in)
        self._ranking = guesses.ranking
        self._lowering: dict[Term, Obligation] = {}
        self._induction = Induction(
            self._system, [*candidates, *self._stated.values()], strategy, deadline
        )
        self._safety = self._induction.obligations
        if all(each.proved for each in self._safety):
            self._safety += self._includes_model()

    @property
    def is_safe(self) -> bool:
        """Whether nothing can end a run: neither an exception nor a false invariant."""
        kept = map(self._induction.has, self._stated.values())
        return all(kept) and all(each.proved for each in self._safety)

    @property
    def was_too_optimistic(self) -> bool:
        """Whether it failed for a guess about ids or constants."""
        failed = [each.title for each in self._safety if not each.proved]
        return any(title.startswith((KEYS, _CONSTANTS)) for title in failed)

    def finding(self, name: str, options: Options) -> Finding:
        if unfit := why_unfit(self._machine, name):
            return not_proved(name, unfit)
        asked = self._machine.properties[name]
        if self._only and not (name in self._only and can_be_apart(asked)):
            return not_proved(name, "other exceptions were excused")
        proof, ranking = self._obligations(name), None
        if isinstance(asked, EveryJobLeaves) and all(each.proved for each in proof):
            if self._ranking is None:
                return not_proved(name, "no ranking was guessed")
            ranking, ranked = self._leaving(asked, self._ranking).proof()
            proof = proof + ranked
        for obligation in proof:
            if not obligation.proved:
                place = f" ({obligation.where})" if obligation.where else ""
                return not_proved(name, f"could not show that {obligation.title}{place}")
        notes, warnings = certify(name, ((each.title, each.script) for each in proof), options)
        limit = " that the family allows" * self._may_limit_jobs()
        scope = f"any number of jobs{limit}, {self._family.scope}"
        if self._only:
            scope = "; assuming that ".join(
                [f"{scope}, up to any other exception or endless loop", *sorted(self._premises)]
            )
        proved = Finding(property=name, verdict=Verdict.PROVED, engine="prove", scope=scope)
        if ranking is not None:
            sketch = sketch_of(ranking)
            if ranking.needs_longest_work:
                proved = replace(proved, scope=f"{scope}; assuming that durations have a bound")
            proved = replace(proved, wait_bound=ranking.wait_bound, proof_sketch=sketch)
        return replace(proved, notes=notes, warnings=warnings)

    def _may_limit_jobs(self) -> bool:
        """A family can count the jobs that are there at the start, or read what steps change.

        That of the reference scheduler does so only to say which jobs may be cancelled or finish.
        """
        machine, family = self._machine, self._family
        codes = (getattr(each, "__code__", None) for each in (family.starts, family.enabled))
        if all(code and is_reference(code.co_filename) for code in codes):
            return False
        parts = ((place(self._state), place(self._next)) for place in places(self._programs.state))
        reads_changes = any(now.free & self._allowed.free for now, then in parts if now != then)
        return reads_changes or len(machine.live(machine.initial)) > 0

    def _obligations(self, name: str) -> list[Obligation]:
        asked = self._machine.properties[name]
        if not all(each.proved for each in self._safety):
            return self._safety
        for other, each in self._stated.items():
            # A state that breaks an invariant ends its run, and a run that ends does not drain.
            if (other == name or isinstance(asked, Liveness)) and not self._induction.has(each):
                return [Obligation(f"{other} holds at the start and is kept by a step", False)]
        if isinstance(asked, Drains):
            assert asked.work is not None
            return self._safety + self._drains(asked.work)
        return self._safety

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

    def _includes_model(self) -> list[Obligation]:
        """A scope may hold events that the family lacks, such as a need larger than the pool."""
        machine, programs = self._machine, self._programs
        initial = from_python(programs.state, machine.initial)
        if self._assumed(self._family.starts, initial) != t.TRUE:
            return [Obligation("the model starts inside its family", False)]
        fixed = [
            t.eq(place(self._state), place(initial))
            for place in places(programs.state)
            if place.type in (INT, BOOL) and place(self._next) == place(self._state)
        ]
        own = t.or_(*(same(self._event, from_python(programs.event, e)) for e in machine.events))
        enabled, is_defined = self._evaluate(machine.enabled, BOOL, self._state, self._event)
        goal = t.implies(t.and_(*fixed, own), t.and_(is_defined, t.implies(enabled, self._allowed)))
        return [self._induction.implies("the model's own events are in its family", goal)]

    def _drains(self, work: Callable[[Any], int]) -> list[Obligation]:
        now, is_defined = self._evaluate(work, INT, self._state)
        is_natural = t.and_(is_defined, t.le(t.ZERO, now))
        return [
            self._induction.implies("the work is never negative", is_natural),
            self._allows_ticks,
            self._falls(lambda state: self._evaluate(work, INT, state)[0]),
        ]

    @cached_property
    def _allows_ticks(self) -> Obligation:
        is_allowed = t.implies(same(self._event, self._tick), self._allowed)
        return self._induction.implies("a tick is always allowed", is_allowed)

    @property
    def _tick(self) -> Term:
        return from_python(self._programs.event, self._machine.tick)

    def _falls(self, work: Callable[[Term], Term]) -> Obligation:
        live, following = self._machine.live, self._next
        if isinstance(self._programs.event, Union):
            following = self._after[t.eq(self._event.args[0], self._tick.args[0])]
        is_lower = t.lt(work(following), work(self._state))
        if is_lower not in self._lowering:
            is_empty = self._holds(lambda state: len(live(state)) == 0, self._state)
            self._lowering[is_lower] = self._induction.after_moves(
                "a tick lowers the work while a job is live",
                t.implies(same(self._event, self._tick), t.or_(is_empty, is_lower)),
            )
        return self._lowering[is_lower]

    def _leaving(self, rule: EveryJobLeaves, guesses: RankingGuesses) -> Leaving:
        is_other = t.and_(t.not_(same(self._event, self._tick)), self._allowed)
        moves = [(t.and_(when, is_other), after) for when, after in self._after.items()]
        reachable = Reachable(
            start=self._system.start,
            starts=self._system.starts,
            state=self._state,
            invariant=self._induction.invariant,
            other_moves=[move for move in moves if move[0] != t.FALSE],
            allows_ticks=lambda: self._allows_ticks,
            falls=self._falls,
        )
        jobs = self._jobs(rule)
        return Leaving(self._programs, jobs, reachable, guesses, self._symbols, self._deadline)
