"""A call of a function about which a theorem is proved: its premises are shown, and then assumed
are its conclusions, that it ends, and that it raises nothing.

The body is still evaluated, but with no invariant, so its loops give unknown values of the right
shape. Sound because: a real call that meets the premises ends, so some values of those unknowns
are its own, and the conclusions are true of them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from schedproof.kernel import ir
from schedproof.kernel.induction.conditions.cuts import cut
from schedproof.kernel.induction.conditions.evaluator import Evaluator, LoopRule, taken
from schedproof.kernel.induction.conditions.steps import (
    Aside,
    Assume,
    Exit,
    Failure,
    Part,
    Show,
    Step,
)
from schedproof.kernel.induction.conditions.summaries import summarise, unroll
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Term
from schedproof.kernel.logic.values import Symbols, filled

_WITH_NO_INVARIANT: list[LoopRule] = [unroll, summarise, partial(cut, [])]


class Contracts(NamedTuple):
    premises: Callable[[ir.Call, Sequence[Term]], Iterable[Show]]
    conclusions: Callable[[ir.Call, Sequence[Term], Term], Iterable[Term]]
    """From the arguments and the result."""


class ByContract(Evaluator):
    def __init__(
        self, symbols: Symbols, rules: Sequence[LoopRule], deadline: float, contracts: Contracts
    ) -> None:
        super().__init__(symbols, rules, deadline)
        self._contracts = contracts

    def block(self, block: ir.Block, reached: Term) -> tuple[list[Exit], tuple[Term, ...] | None]:
        if not isinstance(block, ir.Call) or self._rules is _WITH_NO_INVARIANT:
            return super().block(block, reached)
        args = [filled(each.type, self.value(each)) for each in block.args]
        for show in self._contracts.premises(block, args):
            parts = [Part(t.implies(reached, part.formula)) for part in show.parts]
            self.steps.append(replace(show, parts=parts))
        rules, self._rules = self._rules, _WITH_NO_INVARIANT
        with self.aside() as steps:
            handled, result = super().block(block, reached)
        self._rules = rules
        self.steps += _unsettled(steps)
        # An exit that goes further out is an exception that the caller handles.
        known = [t.not_(taken(handled))]
        if result is not None:
            value = filled(block.label.params[0].type, result[0])
            known += self._contracts.conclusions(block, args, value)
        self.steps.append(Assume([Part(t.implies(reached, each)) for each in known]))
        return handled, result


def _unsettled(steps: Iterable[Step]) -> Iterator[Step]:
    """The theorem does not say that this copy of the code never gives up, so that is left."""
    for step in steps:
        if isinstance(step, Aside):
            yield replace(step, steps=list(_unsettled(step.steps)))
        elif isinstance(step, Assume) or (
            isinstance(step, Failure) and isinstance(step.stop, ir.GiveUp)
        ):
            yield step
