"""Calling a program through the evaluator that unrolls."""

from any_size.meaning import Meaning
from schedproof.kernel.induction.conditions.unrolling import unrolled
from schedproof.kernel.ir import Raise
from schedproof.kernel.ir.types import Struct
from schedproof.kernel.logic import slots
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.bounded_values import equal, unknown
from schedproof.kernel.logic.solver import Answer, solve
from schedproof.kernel.logic.values import from_python, to_python

INEXACT = object()
RLIMIT = 20_000_000


class Symbolic:
    def __init__(self, program, longest=3):
        self.program = program
        self.type = Struct(tuple, tuple(param.type for param in program.params))
        self.args = unknown(self.type, "input", longest)
        self.call = unrolled(program, self.args.args, 8)

    def under(self, valuation):
        reached = [stop for guard, stop in self.call.stops if valuation(guard)]
        assert len(reached) + valuation(self.call.returns) == 1
        if reached:
            return reached[0].error if isinstance(reached[0], Raise) else INEXACT
        return to_python(self.program.result.type, self.call.value, valuation)

    def by_substitution(self, args):
        meaning = Meaning()
        meaning.given.update(bindings(self.args, from_python(self.type, tuple(args))))
        return self.under(meaning.bottom_up)

    def by_z3(self, args):
        """Z3 itself computes which exit is taken, so the printed terms are tested too."""
        pinned = equal(self.type, self.args, from_python(self.type, tuple(args)))
        answer, model = solve([pinned], RLIMIT)
        assert answer is Answer.SAT
        result, type_ = self.under(model), self.program.result.type
        if not model(self.call.returns):
            guard = next(guard for guard, _ in self.call.stops if model(guard))
        else:
            expected = from_python(type_, result)
            guard = t.and_(self.call.returns, equal(type_, self.call.value, expected))
        assert solve([pinned, t.not_(guard)], RLIMIT)[0] is Answer.UNSAT
        return result


def bindings(symbolic, concrete):
    if symbolic.op == "record":
        for pair in zip(symbolic.args, concrete.args, strict=False):
            yield from bindings(*pair)
    elif symbolic.op == concrete.op == "slots":
        yield from bindings(slots.length(symbolic), slots.length(concrete))
        for (_, slot), (_, item) in zip(slots.of(symbolic), slots.of(concrete), strict=False):
            yield from bindings(slot, item)
    elif symbolic.op == "variable" and concrete is not t.VOID:
        yield (symbolic.data.name,), concrete.data
