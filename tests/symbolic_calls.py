"""Calling a program through the bounded SMT back end."""

from schedproof.kernel.ir import Raise
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.conversion import equal, from_python, to_python
from schedproof.kernel.logic.evaluator import evaluate
from schedproof.kernel.logic.rewriting import Rewriter
from schedproof.kernel.logic.solver import Sat, Unsat, solve
from schedproof.kernel.logic.values import Choice, Items, fresh

INEXACT = object()


class Symbolic:
    def __init__(self, program, longest=3):
        self.program, self.types = program, [param.type for param in program.params]
        terms = t.Terms()
        self.args = tuple(fresh(terms, type_, "input", longest) for type_ in self.types)
        self.outcome = evaluate(self.program, self.args, depth=8)

    def under(self, valuation):
        reached = [stop for guard, stop in self.outcome.stops if valuation(guard)]
        assert len(reached) + valuation(self.outcome.returns) == 1
        if reached:
            return reached[0].error if isinstance(reached[0], Raise) else INEXACT
        return to_python(self.program.result.type, self.outcome.value, valuation)

    def concrete(self, args):
        return tuple(map(from_python, self.types, args))

    def by_substitution(self, args):
        def unused(term, _):
            return False if term.sort is t.Sort.BOOL else 0

        return self.under(Rewriter(dict(bindings(self.args, self.concrete(args))), unused))

    def by_z3(self, args):
        """Z3 itself computes which exit is taken, so the printed terms are tested too."""
        pinned = equal(self.args, self.concrete(args))
        model = solve([pinned])
        assert isinstance(model, Sat)
        result = self.under(model.value)
        if not model.value(self.outcome.returns):
            guard = next(guard for guard, _ in self.outcome.stops if model.value(guard))
        else:
            expected = from_python(self.program.result.type, result)
            guard = t.and_(self.outcome.returns, equal(self.outcome.value, expected))
        assert isinstance(solve([pinned, t.not_(guard)]), Unsat)
        return result


def bindings(symbolic, concrete):
    if concrete is None:
        return
    if isinstance(symbolic, tuple):
        for pair in zip(symbolic, concrete, strict=True):
            yield from bindings(*pair)
    elif isinstance(symbolic, Choice):
        yield from bindings((symbolic.tag, symbolic.members), (concrete.tag, concrete.members))
    elif isinstance(symbolic, Items):
        yield symbolic.length, concrete.length
        for (_, slot), (_, item) in zip(symbolic.slots, concrete.slots, strict=False):
            yield from bindings(slot, item)
    else:
        yield symbolic, concrete
