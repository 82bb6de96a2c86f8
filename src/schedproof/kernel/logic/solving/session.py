"""One Z3 context that is asked several related questions."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Any

from schedproof.kernel.logic.solver import run_check
from schedproof.kernel.logic.solving.smtlib import Writer
from schedproof.kernel.logic.unbounded.terms import Sort, Term


class Answer(Enum):
    POSSIBLE = auto()
    IMPOSSIBLE = auto()
    UNDECIDED = auto()


class Session:
    def __init__(self, deadline: float, rlimit: int, *, multiplies: bool = True) -> None:
        import z3

        self._z3: Any = z3
        self._solver = z3.SimpleSolver(ctx=z3.Context())
        self._solver.set("rlimit", rlimit)
        self._parser = z3.ParserContext(self._solver.ctx)
        self._deadline = deadline
        self._writer = Writer(multiplies=multiplies)
        self._handles: dict[Term, Any] = {}
        self._model: Any = None

    def state(self, formulas: Iterable[Term]) -> None:
        for formula in formulas:
            self._writer.state(formula)

    def ask(self, *assumptions: Term) -> Answer:
        """Can what was stated be true together with `assumptions`?"""
        self._name(assumptions)
        self._flush()
        switches = []
        for assumption in assumptions:
            switch = self._z3.Bool(f"if{assumption.digest.hex()}", self._solver.ctx)
            self._solver.add(self._z3.Implies(switch, self._handles[assumption]))
            switches.append(switch)
        answer = self._answer(*switches)
        self._model = self._solver.model() if answer is Answer.POSSIBLE else None
        return answer

    def run(self, script: str) -> Answer:
        self._solver.from_string(script)
        return self._answer()

    def values(self, terms: Sequence[Term]) -> list[int]:
        """In the model that the last question found."""
        self._name(terms)
        found = []
        for term in terms:
            value = self._model.eval(self._handles[term], model_completion=True)
            found.append(self._z3.is_true(value) if term.sort is Sort.BOOL else value.as_long())
        return found

    def _name(self, terms: Sequence[Term]) -> None:
        """Z3's parser gives back only assertions, so each term goes through one that is dropped."""
        new = [term for term in dict.fromkeys(terms) if term not in self._handles]
        if not new:
            return
        names = [self._writer.name(term) for term in new]
        self._flush()
        parsed = self._parser.from_string("".join(f"(assert (= {name} {name}))" for name in names))
        for term, equation in zip(new, parsed, strict=True):
            self._handles[term] = equation.arg(0)

    def _flush(self) -> None:
        context, solver = self._solver.ctx.ref(), self._solver.solver
        parsed = self._parser.from_string(self._writer.take())
        for place in range(len(parsed)):
            formula = self._z3.Z3_ast_vector_get(context, parsed.vector, place)
            self._z3.Z3_solver_assert(context, solver, formula)

    def _answer(self, *switches: Any) -> Answer:
        found = run_check(self._solver, self._deadline, *switches)
        if found == self._z3.unknown:
            return Answer.UNDECIDED
        return Answer.POSSIBLE if found == self._z3.sat else Answer.IMPOSSIBLE
