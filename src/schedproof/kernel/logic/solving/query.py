"""Which of some goals follow from some hypotheses."""

from collections.abc import Sequence

from schedproof.kernel.logic import smtlib
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import call, renamed
from schedproof.kernel.logic.solver import Answer, Solver
from schedproof.kernel.logic.solving.instantiation import GENERIC, Effort, Instantiation
from schedproof.kernel.logic.solving.sum_lemmas import SumLemmas
from schedproof.kernel.logic.terms import TRUE, Term


class Query:
    def __init__(
        self, hypotheses: Sequence[Term], goals: Sequence[Term], effort: Effort, deadline: float
    ) -> None:
        self._goals = [x if effort.is_unrolled else _at_any_index(x, True, 0)[0] for x in goals]
        self._hypotheses, self._effort, self._deadline = hypotheses, effort, deadline
        self._instances = Instantiation(effort, deadline)
        self._lemmas: SumLemmas | None = None
        self._solver: Solver | None = None
        self._stated = 0
        self.shown = list(range(len(goals)))
        """The goals that follow."""
        self.undecided = ""
        """Why Z3 gave no answer, if it gave none."""
        if t.and_(*self._goals) != TRUE:
            self._solver = Solver(deadline, effort.rlimit, multiplies=effort.multiplies)
            if effort.is_unrolled:
                self._instances.formulas += hypotheses
            else:
                self._instances.mention(self._goals, 0, [False])
                self._instances.add(hypotheses)
            self._prune(self._solver)

    def _question(self) -> Term:
        return t.not_(t.and_(*(self._goals[place] for place in self.shown)))

    def _prune(self, solver: Solver) -> None:
        while self.shown:
            solver.state(self._instances.formulas[self._stated :])
            self._stated = len(self._instances.formulas)
            answer = solver.ask(self._question())
            if answer is Answer.UNSAT:
                return
            if answer is Answer.UNKNOWN:
                self.undecided, self.shown = solver.why_unknown(), []
                return
            truths = solver.values([self._goals[place] for place in self.shown])
            false = [place for place, holds in zip(self.shown, truths, strict=True) if not holds]
            if self._effort.sums and self._instances.sums:
                if self._lemmas is None:
                    self._lemmas = SumLemmas(
                        self._instances, self._hypotheses, self._goals, self._effort
                    )
                    continue
                if self._lemmas.refine(solver, self._question()):
                    continue
                self._lemmas.forget()
            self.shown = [place for place in self.shown if false and place not in false]

    @property
    def uses_lemmas(self) -> bool:
        """If not, what the solver refuted is the `script` itself."""
        return self._lemmas is not None and bool(self._lemmas.found)

    def close(self) -> None:
        """Frees the solver."""
        self._solver = None

    def script(self) -> str:
        """The hypotheses, facts, and the denial of the goals shown. It should be unsatisfiable."""
        formulas = self._instances.formulas
        generic = [formula for formula in formulas if formula.free >= GENERIC.free]
        stated = [formula for formula in formulas if not formula.free >= GENERIC.free]
        for number, (exception, bound) in enumerate(self._lemmas.found if self._lemmas else []):
            # The exception to this lemma, if it has one. Facts hold there as at any index.
            index = t.symbol(f"exception{number}")
            there = t.and_(t.or_(call(exception, GENERIC), bound), *generic)
            stated.extend(t.conjuncts(renamed(there, GENERIC, index)))
        return smtlib.script([*stated, self._question()], multiplies=self._effort.multiplies)


def _at_any_index(goal: Term, sign: bool, used: int) -> tuple[Term, int]:
    """Strip the goal's outer "for all". Conjuncts may share their indexes; disjuncts may not."""
    if goal.op == "not":
        inner, used = _at_any_index(goal.args[0], not sign, used)
        return t.not_(inner), used
    if goal.op == "exists" and not sign:
        return _at_any_index(call(goal.args[0], t.symbol(f"index{used}")), sign, used + 1)
    if goal.op != "and":
        return goal, used
    parts, most = [], used
    for arg in goal.args:
        part, after = _at_any_index(arg, sign, used if sign else most)
        parts.append(part)
        most = max(most, after)
    return t.and_(*parts), most
