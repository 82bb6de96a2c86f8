"""The language in which invariants of a machine's state are guessed, for bounded and any size.

A guess is data, and only this file gives it a meaning. So whoever guesses cannot make it say one
thing where it is assumed and another where it is shown. For example, "the running jobs fit" is

    Linear(((Column(gpus), 1), (Column(Total(jobs, need, running)), -1)), ">=", (0,))
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import FALSE, ONE, TRUE, VOID, ZERO, Sort, Symbol, Term


@dataclass(frozen=True, eq=False)
class Field:
    """A part of a state or of an item, as a number: a bool is 0 or 1, and a list is its length.

    A part of a member that its union does not hold is 0.
    """

    kind: str
    """Only for choosing guesses: number, serial, counter, flag or length."""
    path: tuple[tuple[int, bool], ...]
    """The index of each field or member on the way to it, and whether that is a member."""
    is_test: bool = False
    """It is only whether the part is there."""

    def part(self, value: Term) -> tuple[Term, Term]:
        """That it is there, and what it is then."""
        there = TRUE
        for index, is_member in self.path:
            if is_member:
                there = t.and_(there, t.eq(value.args[0], t.number(index)))
            if (value := value.args[index + is_member]) is VOID:
                return FALSE, lists.EMPTY
        return there, value

    def of(self, value: Term) -> Term:
        there, part = self.part(value)
        if self.is_test:
            part = ONE
        elif part.sort is Sort.OTHER:
            part = lists.length(part)
        elif part.sort is Sort.BOOL:
            there, part = t.and_(there, part), ONE
        return part if there is TRUE else t.ite(there, part, ZERO)


@dataclass(frozen=True, eq=False)
class Total:
    """The sum of `weight` over the items that have `flag`. With no weight, their count."""

    items: Field
    weight: Field | None
    flag: Field | None
    kind = "sum"

    def of(self, state: Term) -> Term:
        def addend(item: Term, _: Term) -> Term:
            amount = ONE if self.weight is None else self.weight.of(item)
            return t.ite(t.eq(self.flag.of(item), ONE), amount, ZERO) if self.flag else amount

        there, items = self.items.part(state)
        return t.ite(there, lists.total(items, addend), ZERO)


Quantity: TypeAlias = Field | Total


@t.remembered
def _value(quantity: Quantity, value: Term) -> Term:
    return quantity.of(value)


class Column(NamedTuple):
    quantity: Quantity
    source: Literal["state", "item", "earlier", "later"] = "state"
    """What it is read from: the state, each item of a list, or one of each two items."""

    @property
    def kind(self) -> str:
        return self.quantity.kind


class Linear(NamedTuple):
    """About a weighted sum: ">=" a number, "in" or "not in" some, or "%" (modulus, remainder)."""

    weights: tuple[tuple[Column, int], ...]
    relation: Literal[">=", "in", "not in", "%"]
    numbers: tuple[int, ...]

    def of(self, **sources: Term) -> Term:
        total = t.combine((n, _value(c.quantity, sources[c.source])) for c, n in self.weights)
        numbers = list(map(t.number, self.numbers))
        if self.relation == ">=":
            return t.le(numbers[0], total)
        if self.relation == "%":
            return t.eq(t.remainder(total, numbers[0]), numbers[1])
        among = t.or_(*(t.eq(total, number) for number in numbers))
        return among if self.relation == "in" else t.not_(among)


class Rule(NamedTuple):
    """`claim` is true wherever `when` is: of the state, of each of its `items`, or of each pair."""

    claim: Linear
    items: Field | None = None
    of_pairs: bool = False
    when: Linear | None = None

    def holds(self, state: Term) -> Term:
        def of(**sources: Term) -> Term:
            when = TRUE if self.when is None else self.when.of(state=state, **sources)
            return t.implies(when, self.claim.of(state=state, **sources))

        if self.items is None:
            return of()
        there, items = self.items.part(state)
        if self.of_pairs:
            return t.implies(there, lists.every_pair(items, lambda a, b: of(earlier=a, later=b)))
        return t.implies(there, lists.every(items, lambda item, _: of(item=item)))

    def assumed(self, state: Term) -> Term:
        return self.holds(state)


class Distinct(NamedTuple):
    """No two items have one value of `field`."""

    items: Field
    field: Field

    def holds(self, state: Term) -> Term:
        there, items = self.items.part(state)
        return t.implies(there, lists.distinct(items, self.field.of))

    def assumed(self, state: Term) -> Term:
        """For one state only: some function gives each item's position from its value.

        That says the same, with one quantifier in place of two.
        """
        there, items = self.items.part(state)
        if items.op == "slots":
            return self.holds(state)
        steps = "_".join(str(index) for index, _ in (*self.items.path, *self.field.path))
        inverse = Symbol(f"inverse_{steps}_{self.field.is_test}")

        def is_inverted(item: Term, at: Term) -> Term:
            return t.eq(Term("symbol", Sort.INT, (self.field.of(item),), inverse), at)

        return t.implies(there, lists.every(items, is_inverted))


Candidate: TypeAlias = Rule | Distinct
