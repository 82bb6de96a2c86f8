"""`step` on any state of any size, once for each class of event.

A field that no event of the family ever changes is written as its constant. So a feature that is
off costs no term and no guess, and code that tests for it drops out.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from schedproof.kernel.induction.conditions.evaluator import Evaluator
from schedproof.kernel.induction.conditions.shapes import typical_items
from schedproof.kernel.induction.machines.induction import Move
from schedproof.kernel.ir import Program
from schedproof.kernel.ir.types import Type, Union
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import substitute
from schedproof.kernel.logic.terms import Term
from schedproof.kernel.logic.values import Place, from_python, same, wrap


class Constant(NamedTuple):
    """Each item of the list `items` has the Python value `python` in `field`."""

    items: Place
    field: Place
    python: object

    @property
    def value(self) -> Term:
        return from_python(self.field.type, self.python)

    def holds(self, state: Term) -> Term:
        return lists.every(self.items(state), lambda item, _: same(self.field(item), self.value))

    def is_written_in(self, state: Term) -> bool:
        items = self.items(state)
        return items != t.VOID and all(
            same(self.field(item), self.value) == t.TRUE for item in typical_items(items)
        )


def kinds_of(type_: Type, event: Term, allowed: Callable[[Term], Term]) -> list[tuple[Term, Term]]:
    """For each class: that the event is of it, and the event with the values that it must have."""
    kinds = [(t.TRUE, event)]
    if isinstance(type_, Union):
        tag, *members = event.args
        kinds = [(t.eq(tag, t.number(n)), wrap(type_, n, m)) for n, m in enumerate(members)]
    return [(when, substitute(each, _fixed_by(allowed(each)))) for when, each in kinds]


def _fixed_by(formula: Term) -> dict[Term, Term]:
    fixed = {}
    for part in t.conjuncts(formula):
        atom = part.args[0] if part.op == "not" else part
        if atom.op == "symbol":
            fixed[atom] = t.truth(atom == part)
        elif part.op == "zero":
            for _, unknown in t.monomials(part.args[0]):
                if unknown.op == "symbol" and (unknown - part.args[0]).op == "int":
                    fixed[unknown] = unknown - part.args[0]
    return fixed


def moves_from(
    state: Term,
    step: Program,
    kinds: Sequence[tuple[Term, Term]],
    constants: Sequence[Constant],
    evaluator: Callable[[], Evaluator],
) -> tuple[Term, list[Constant], list[Move]]:
    """The state with the constants that every move visibly keeps, those, and the moves.

    The simplest moves come first, as they weed out guesses best.
    """
    while True:
        fixed, moves = _with(state, constants), []
        # A submission is quick to run, and shows most of the fields that only seemed constant.
        for when, event in sorted(kinds, key=lambda kind: -len(kind[1].free)):
            running = evaluator()
            after = running.call(step, [fixed, event], when)
            kept = [each for each in constants if each.is_written_in(after)]
            if len(kept) < len(constants):
                constants = kept
                break
            moves.append(Move(when, running.steps, after))
        else:
            return fixed, list(constants), sorted(moves, key=lambda move: len(move.steps))


def _with(state: Term, constants: Sequence[Constant]) -> Term:
    for items in dict.fromkeys(each.items for each in constants):

        def fixed(item: Term, _: Term, items: Place = items) -> Term:
            for each in constants:
                item = each.field.replaced(item, each.value) if each.items == items else item
            return item

        state = items.replaced(state, lists.mapped(items(state), fixed))
    return state
