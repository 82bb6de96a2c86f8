"""Houdini: drops guesses until those left prove each other, and then shows what must be shown.

The search for lemmas about sums is not trusted: an obligation that uses one is proved only when a
fresh solver refutes its script.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from schedproof.kernel.findings import InternalFault
from schedproof.kernel.induction.claims import ClaimProof, Obligation
from schedproof.kernel.induction.conditions.steps import (
    Aside,
    Assume,
    Failure,
    Guess,
    Named,
    Part,
    Show,
    Step,
)
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import assuming
from schedproof.kernel.logic.solver import Answer, Solver
from schedproof.kernel.logic.solving.instantiation import Effort
from schedproof.kernel.logic.solving.query import Query
from schedproof.kernel.logic.solving.small_models import breaking
from schedproof.kernel.logic.terms import TRUE, Term

_RECHECK_RLIMIT = 60_000_000
_CHEAP = Effort(generations=1)
_WITH_SUMS = Effort(generations=1, sums=True)
_WITH_POINTS = Effort(generations=1, sums=True, points=True)
_MULTIPLYING = Effort(generations=1, multiplies=True, rlimit=1_000_000)
_IN_ORDER = Effort(generations=1, order=True, examples=False)
_IN_ORDER_WITH_SUMS = Effort(generations=1, order=True, sums=True, branches=True, examples=False)
_IN_ORDER_FROM_THE_FIRST = Effort(generations=1, order=True)
_UNROLLED = Effort(generations=0, multiplies=True, is_unrolled=True, rlimit=30_000_000)


class Undecided(Exception):
    """Z3 gave no answer about unrolled code, where there is no other effort to make."""


class Strategy(NamedTuple):
    efforts: Callable[[Term], Sequence[Effort]]
    """Those that are made, in turn, to show a goal."""
    is_thorough: bool = False
    """A guess about sums gets more effort before it is dropped."""
    is_unrolled: bool = False
    for_guesses: Effort | None = None


def _usual(goal: Term) -> Sequence[Effort]:
    return replace(_WITH_SUMS, examples=False, alike=True), _WITH_POINTS, _WITH_SUMS, _MULTIPLYING


def _utmost(goal: Term) -> Sequence[Effort]:
    """A step of a written proof is mostly a small one, so look at the goal's own indexes first."""
    sums = any(term.op == "sum" for term in t.subterms([goal], under_binders=True))
    return (
        Effort(generations=1, sums=sums, points=True, order=True, examples=False),
        replace(_MULTIPLYING, generations=0, examples=False),
        _WITH_POINTS if sums else _CHEAP,
        *[Effort(generations=1, sums=True, splits=True, examples=False)] * sums,
        replace(_MULTIPLYING, generations=0),
        Effort(generations=1, order=True),
        _WITH_SUMS,
        *([] if sums else [_WITH_POINTS]),
        _MULTIPLYING,
        replace(_MULTIPLYING, sums=True, examples=False),
        Effort(generations=2, sums=True, points=True, order=True, examples=False),
    )


USUAL, THOROUGH, UTMOST = Strategy(_usual), Strategy(_usual, is_thorough=True), Strategy(_utmost)
ORDERED = Strategy(lambda _: [_IN_ORDER], for_guesses=_IN_ORDER)
"""For goals about the places of single items, which need no sum."""
ORDERED_FIRSTS = Strategy(
    lambda _: [_IN_ORDER_FROM_THE_FIRST], for_guesses=_IN_ORDER_FROM_THE_FIRST
)
ORDERED_SUMS = Strategy(lambda _: [_IN_ORDER_WITH_SUMS], for_guesses=_IN_ORDER_FROM_THE_FIRST)
UNROLLED = Strategy(lambda _: [_UNROLLED], is_unrolled=True)


def _is_plain(failure: Failure) -> bool:
    """Whether its denial is worth assuming. That follows anyway, and quantifiers are costly."""
    return all(term.op != "exists" for term in t.subterms([failure.condition]))


def _has_sum(formula: Term) -> bool:
    return any(term.op == "sum" for term in t.subterms([formula]))


def _alone(part: Part) -> bool:
    return part.guess is not None and part.guess.alone


class Houdini:
    def __init__(
        self, steps: Sequence[Step], inputs: Named, deadline: float, strategy: Strategy
    ) -> None:
        self._inputs, self._deadline, self._strategy = inputs, deadline, strategy
        self._known: dict[Show, list[Assume]] = {}
        """Each thing to show, in order, with what may be assumed there."""
        self._around: dict[Show, Sequence[Aside]] = {}
        self._assumed = self._add(steps, [])
        self._dropped: set[Guess | None] = set()
        self._queries: dict[Show, tuple[set[Term], Query]] = {}

    def _add(
        self, steps: Sequence[Step], known: list[Assume], around: Sequence[Aside] = ()
    ) -> list[Assume]:
        """What may be assumed after the steps."""
        for step in steps:
            if isinstance(step, Assume):
                known = [*known, step]
            elif isinstance(step, Aside):
                self._add(step.steps, known, [*around, step])
            elif isinstance(step, Failure):
                never = [Part(t.not_(step.condition))]
                show = Show(step.denial, never, step.stop.where)
                self._known[show], self._around[show] = known, around
                known = [*known, Assume(never * _is_plain(step))]
            elif not (step.one_of or self._strategy.is_unrolled) and all(
                p.guess for p in step.parts
            ):
                # Most guesses need no reasoning about sums, and are quicker to settle alone.
                for hard in (False, True):
                    parts = [p for p in step.parts if _has_sum(p.formula) == hard and not _alone(p)]
                    self._known[replace(step, parts=parts, is_hard=hard and step.is_hard)] = known
                for part in filter(_alone, step.parts):
                    self._known[replace(step, parts=[part])] = known
            else:
                self._known[step], self._around[step] = known, around
        return known

    def outcome(self) -> ClaimProof:
        while self._prune():
            pass
        for show in self._known:
            if (failure := self._require(show)) is not None:
                return ClaimProof([failure])
        return ClaimProof([self._recheck(show) for show in self._known if self._is_used(show)])

    def also(self, show: Show, given: Sequence[Assume] | None = None) -> Obligation:
        """Once `outcome` has proved the steps, show one more thing from some or all of them."""
        self._known[show] = list(self._assumed if given is None else given)
        return self._require(show) or self._recheck(show)

    @property
    def dropped(self) -> frozenset[Guess | None]:
        return frozenset(self._dropped)

    def drop(self, guesses: Iterable[Guess | None]) -> None:
        """Before the `outcome`, to save the time that they would take to fail."""
        self._dropped.update(each for each in guesses if each is not None)

    def is_kept(self, guess: Guess) -> bool:
        return guess not in self._dropped

    def _kept(self, step: Assume | Show) -> list[Part]:
        return [part for part in step.parts if part.guess not in self._dropped]

    def _is_used(self, show: Show) -> bool:
        return any(goal != TRUE for goal in self._goals(show, self._kept(show)))

    def _hypotheses(self, show: Show) -> list[Term]:
        case = t.conjuncts(show.case)
        known = [part.formula for step in self._known[show] for part in self._kept(step)]
        return [*case, *(assuming(case, each) for each in known)]

    def _goals(self, show: Show, parts: Sequence[Part]) -> list[Term]:
        return [assuming(t.conjuncts(show.case), part.formula) for part in parts]

    def _prune(self) -> bool:
        """Go through the guesses once. Were any dropped?"""
        count = len(self._dropped)
        for show in self._known:
            while parts := [part for part in self._kept(show) if part.guess]:
                hypotheses = self._hypotheses(show)
                if show in self._queries and self._queries[show][0] == set(hypotheses):
                    break
                query = self._query(hypotheses, self._goals(show, parts), self._effort(show, parts))
                query.close()
                self._queries[show] = set(hypotheses), query
                self._dropped.update(p.guess for n, p in enumerate(parts) if n not in query.shown)
        return len(self._dropped) > count

    def _effort(self, show: Show, guessed: Sequence[Part]) -> Effort:
        thorough = self._strategy.is_thorough
        if self._strategy.is_unrolled:
            return _UNROLLED
        if any(map(_alone, guessed)):
            return _IN_ORDER_WITH_SUMS
        if self._strategy.for_guesses:
            return self._strategy.for_guesses
        if thorough and _has_sum(t.and_(*(part.formula for part in guessed))):
            return _WITH_POINTS
        return replace(
            _WITH_SUMS if show.is_hard else _CHEAP,
            examples=thorough or any(part.guess and part.guess.by_example for part in guessed),
            alike=not thorough,
        )

    def _query(self, hypotheses: list[Term], goals: list[Term], effort: Effort) -> Query:
        query = Query(hypotheses, goals, effort, self._deadline)
        if query.undecided and effort.is_unrolled:
            raise Undecided(query.undecided)
        return query

    def _require(self, show: Show) -> Obligation | None:
        """The obligation, if it fails."""
        failed = Obligation(show.title, False, show.where, show.stated)
        if show.one_of and not self._kept(show):
            return replace(failed, reason="no number was found that every lap lowers")
        goals = self._goals(show, [part for part in show.parts if part.guess is None])
        if not goals:
            return None
        hypotheses = self._hypotheses(show)
        efforts = self._strategy.efforts(t.and_(*goals))
        inside = t.subterms(hypotheses + goals, under_binders=True)
        if len(efforts) > 1 and all(term.op != "mul" for term in inside):
            efforts = [effort for effort in efforts if not effort.multiplies]
        for effort in efforts:
            query = self._query(hypotheses, [t.and_(*goals)], effort)
            if query.shown:
                query.close()
                self._queries[show] = set(hypotheses), query
                return None
        return replace(
            failed,
            reason=query.undecided or "it does not follow from what is known there",
            example=lambda: breaking(hypotheses, t.and_(*goals), self._named(show), self._deadline),
        )

    def _named(self, show: Show) -> Named:
        """With the variables of the loops around it, since the inputs alone do not fix those."""
        named = dict(self._inputs)
        for names in (*(each.named for each in self._around.get(show, ())), show.named):
            named |= names()
        return named

    def _recheck(self, show: Show) -> Obligation:
        query, answer = self._queries[show][1], Answer.UNSAT
        if query.uses_lemmas:
            answer = Solver(self._deadline, _RECHECK_RLIMIT).run(query.script())
        if answer is Answer.SAT:
            raise InternalFault(f"the proof that {show.title} does not stand when checked alone")
        reason = "" if answer is Answer.UNSAT else "Z3 reached its resource limit"
        return Obligation(
            show.title, not reason, show.where, show.stated, query.script, reason=reason
        )
