"""A theorem with its loops unrolled, which settles it for short sequences."""

from collections.abc import Mapping
from functools import cached_property

from schedproof.kernel.induction.conditions.unrolling import Call, unrolled
from schedproof.kernel.ir import Program, Raise
from schedproof.kernel.ir.types import BOOL, Type
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.bounded_values import unknown, well_formed
from schedproof.kernel.logic.solver import Answer, Valuation, solve
from schedproof.kernel.logic.terms import TRUE, Term
from schedproof.kernel.logic.values import Symbols
from schedproof.kernel.python import lower
from schedproof.kernel.theorems.statement import Predicate, Theorem, names_of

_RLIMIT = 5_000_000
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
        symbols, theorem, types = Symbols(), lowered.theorem, lowered.types
        self.theorem, self.longest, self._deadline = theorem, longest, deadline
        self.inputs = {name: unknown(of, symbols.name(name), longest) for name, of in types.items()}
        values = dict(self.inputs)

        def run(program: Program, names: tuple[str, ...]) -> Call:
            args = [values[name] for name in names]
            return unrolled(program, args, _DEPTH, deadline)

        unsure: list[Term] = []
        self.premises = t.and_(*map(well_formed, types.values(), values.values()))
        for premise in theorem.premises:
            outcome = run(lowered.predicates[premise], names_of(premise))
            unsure.append(t.and_(self.premises, outcome.inexact))
            self.premises = t.and_(self.premises, outcome.true)
        call = run(lowered.about, tuple(types))
        values["result"] = call.value
        failures: list[Term] = []
        reached = self.premises
        conclusions = (run(lowered.predicates[each], names_of(each)) for each in theorem.then)
        for outcome in (call._replace(value=TRUE), *conclusions):
            for guard, stop in outcome.stops:
                (failures if isinstance(stop, Raise) else unsure).append(t.and_(reached, guard))
            failures.append(t.and_(reached, outcome.returns, t.not_(outcome.value)))
            reached = t.and_(reached, outcome.true)
        self.fails, self.unsure = t.or_(*failures), t.or_(*unsure)

    def ask(self, *formulas: Term) -> tuple[Answer, Valuation]:
        return solve(formulas, _RLIMIT, self._deadline)

    @cached_property
    def can_fail(self) -> Answer:
        return self.ask(self.fails)[0]

    @cached_property
    def holds(self) -> bool:
        """No input fails, and the unrolling leaves none out."""
        return self.can_fail is Answer.UNSAT and self.ask(self.unsure)[0] is Answer.UNSAT
