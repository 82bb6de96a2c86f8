"""Runs the IR with each float operation as an unknown function of its arguments.

What holds for every such function holds for IEEE arithmetic. But nothing then shows that a float
stays in range or is not zero, so this cannot settle whether code raises. It leaves out the failures
that are excused. As values are right on every run that does not fail, and nothing is assumed in
place of a failure that is left out, what is shown holds of each run up to its first such failure.
"""

from collections.abc import Sequence

from schedproof.kernel import ir
from schedproof.kernel.induction.conditions.evaluator import Evaluator, LoopRule
from schedproof.kernel.ir.floats import FUNCTIONS
from schedproof.kernel.ir.types import INT
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Sort, Symbol, Term
from schedproof.kernel.logic.values import Symbols


def premises_of(program: ir.Program) -> list[str]:
    """What keeps the program's floats where the IR follows them. Empty if it computes none."""
    stops = (each for each in ir.walk([program.body]) if isinstance(each, ir.GiveUp))
    return sorted({stop.premise for stop in stops if stop.premise})


class UnknownFloats(Evaluator):
    """Excuses each failure that has a premise, and each exception but the `watched` ones."""

    def __init__(
        self,
        symbols: Symbols,
        rules: Sequence[LoopRule],
        deadline: float,
        watched: tuple[type[Exception], ...],
    ) -> None:
        super().__init__(symbols, rules, deadline)
        self._watched = watched

    def counts(self, stop: ir.Raise | ir.GiveUp) -> bool:
        if isinstance(stop, ir.GiveUp):
            return not (stop.premise or stop.is_repeat)
        return issubclass(stop.error, self._watched)

    def _let(self, let: ir.Let, reached: Term) -> Term:
        if let.op is not ir.Op.FLOAT:
            return super()._let(let, reached)
        function, args = FUNCTIONS[let.index], tuple(map(self.value, let.args))
        high, low = (
            Term("symbol", Sort.INT, args, Symbol(f"float_{function.name}_{half}"))
            for half in ("high", "low")
        )
        return high if function.result is INT else t.record(high, low)
