"""A theorem with its loops unrolled, which settles it for short sequences."""

from collections.abc import Callable, Mapping
from typing import Any

from schedproof.kernel.ir import Program, Raise
from schedproof.kernel.ir.types import BOOL, Type
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.conversion import to_python, well_formed
from schedproof.kernel.logic.evaluator import Outcome, evaluate
from schedproof.kernel.logic.shapes import parts
from schedproof.kernel.logic.solver import Answer, Sat, Unsat, solve
from schedproof.kernel.logic.terms import Expr, Sort, Term
from schedproof.kernel.logic.values import Choice, Items, fresh
from schedproof.kernel.python import lower
from schedproof.kernel.theorems.statement import Predicate, Theorem, names_of
from schedproof.kernel.theorems.trial import Inputs

_RLIMIT = 5_000_000
_SMALL = 8
_DEPTH = 10


class Lowered:
    def __init__(self, theorem: Theorem, types: Mapping[str, Type]) -> None:
        self.theorem, self.types = theorem, types
        self.about = lower(theorem.about, list(types.values()))
        known = {**types, "result": self.about.result.type}
        self.predicates: dict[Predicate, Program] = {
            predicate: lower(predicate, [known[name] for name in names_of(predicate)], BOOL)
            for predicate in (*theorem.premises, *theorem.then)
        }


class Unrolled:
    """For all inputs in which no sequence has more than `longest` items."""

    def __init__(self, lowered: Lowered, longest: int, deadline: float) -> None:
        terms, theorem, self._types = t.Terms(), lowered.theorem, lowered.types
        self._deadline = deadline
        self._inputs = {name: fresh(terms, of, name, longest) for name, of in self._types.items()}
        values = dict(self._inputs)

        def run(program: Program, names: tuple[str, ...]) -> Outcome:
            args = [values[name] for name in names]
            return evaluate(program, args, depth=_DEPTH, deadline=deadline)

        unsure: list[Expr] = []
        self.premises = t.and_(*map(well_formed, self._types.values(), values.values()))
        for premise in theorem.premises:
            outcome = run(lowered.predicates[premise], names_of(premise))
            unsure += [t.and_(self.premises, guard) for guard, _ in outcome.inexact]
            self.premises = t.and_(self.premises, outcome.true)
        call = run(lowered.about, tuple(self._types))
        values["result"] = call.value
        failures: list[Expr] = []
        reached = self.premises
        conclusions = (run(lowered.predicates[each], names_of(each)) for each in theorem.then)
        for outcome in (Outcome(True, call.returns, call.stops), *conclusions):
            for guard, stop in outcome.stops:
                (failures if isinstance(stop, Raise) else unsure).append(t.and_(reached, guard))
            failures.append(t.and_(reached, outcome.returns, t.not_(outcome.value)))
            reached = t.and_(reached, outcome.true)
        self.fails, self.unsure = t.or_(*failures), t.or_(*unsure)
        self._sizes = self._magnitudes()

    def _magnitudes(self) -> list[Expr]:
        found = []
        for there, part in parts(tuple(self._inputs.values())):
            if isinstance(part, Items | Choice):
                part = part.length if isinstance(part, Items) else part.tag
            if isinstance(part, Term) and part.sort is Sort.INT:
                found.append(t.ite(there, t.ite(t.le(0, part), part, t.neg(part)), 0))
        return found

    def ask(self, *assertions: Expr) -> Answer:
        return solve(assertions, rlimit=_RLIMIT, deadline=self._deadline)

    def smallest(self, condition: Expr, *, small: bool) -> Inputs | None:
        """An input that satisfies `condition`, with the least sum of magnitudes that Z3 finds.

        With `small` numbers only, nonlinear arithmetic is decidable.
        """
        if small:
            condition = t.and_(condition, *(t.le(size, _SMALL) for size in self._sizes))
        total, best = t.add(*self._sizes), self.ask(condition)
        if not isinstance(best, Sat):
            return None
        least = 0
        while least < (most := best.value(total)):
            middle = (least + most - 1) // 2
            answer = self.ask(condition, t.le(total, middle))
            if isinstance(answer, Sat):
                best = answer
            elif isinstance(answer, Unsat):
                least = middle + 1
            else:
                break
        return self._python(best.value)

    def _python(self, valuation: Callable[[Expr], int]) -> dict[str, Any]:
        return {
            name: to_python(type_, self._inputs[name], valuation)
            for name, type_ in self._types.items()
        }
