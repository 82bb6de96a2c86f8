"""Stand-ins with which a guess can speak of single items, as a loop moves them from list to list.

Each is one function of the loop's variables at all three `Moments`. What a guess asks of an item is
taken once, as a term, so it cannot differ between them either.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from schedproof.kernel.induction.conditions.cuts import Cut, Invariant, Moments, Variant
from schedproof.kernel.induction.conditions.guessed_loops import StandIns, advice_from
from schedproof.kernel.induction.conditions.measures import Leaf, leaves
from schedproof.kernel.induction.conditions.shapes import typical_items
from schedproof.kernel.induction.conditions.steps import Guess
from schedproof.kernel.ir.types import BOOL, INT, Seq, Struct, Type, Union
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import substitute
from schedproof.kernel.logic.terms import FALSE, TRUE, VOID, ZERO, Term
from schedproof.kernel.logic.values import Symbols


class ItemStandIns(StandIns):
    def __init__(self, cut: Cut) -> None:
        super().__init__(cut, prefixes=False)
        self.lists = [leaf for leaf in leaves(cut) if _is_plain_list(leaf)]
        """Of one that is only appended to, this is what the loop has added."""
        self.scalars: dict[Term, Term] = {}
        """For each number or flag in the variables, at the start of a lap: its stand-in."""
        self.following: dict[Term, Term] = {}
        """For the same: what it is at the start of the next lap."""
        for leaf in leaves(cut):
            parts = (
                _scalars(leaf.type, *each) for each in zip(leaf.value, leaf.present, strict=True)
            )
            raw = (_scalars(leaf.type, value, None) for value in leaf.value[1:])
            for now, following, *values in zip(*raw, *parts, strict=True):
                if now.free and now not in self.scalars and VOID not in values:
                    self.scalars[now], self.following[now] = self._new(Moments(*values)), following

    def length(self, leaf: Leaf) -> Term:
        return self._new(leaf.value.each(lists.length))

    def some(self, leaf: Leaf, holds: lists.Visitor) -> Term:
        return self._over(leaf, holds, lists.some)

    def total(self, leaf: Leaf, addend: lists.Visitor) -> Term:
        return self._over(leaf, addend, lists.total)

    def _over(
        self, leaf: Leaf, visit: lists.Visitor, gather: Callable[[Term, lists.Visitor], Term]
    ) -> Term:
        assert isinstance(leaf.type, Seq) and any(leaf is each for each in self.lists)
        type_, name = leaf.type.item, f"@item{len(self._moments)}"
        item, position = Symbols().unknown(type_, name), t.symbol(f"{name}_at")
        unknowns = [position, *_scalars(type_, item, None)]

        def at(body: Term) -> lists.Visitor:
            return lambda value, place: substitute(
                body, dict(zip(unknowns, [place, *_scalars(type_, value, TRUE)], strict=True))
            )

        bodies = self.written_out(visit(item, position))
        return self._new(Moments(*map(gather, leaf.value, map(at, bodies))))


def _is_plain_list(leaf: Leaf) -> bool:
    if not isinstance(leaf.type, Seq) or VOID in leaf.value or set(leaf.present) != {TRUE}:
        return False
    items = [item for value in leaf.value for item in typical_items(value)]
    return bool(items) and all(VOID not in _scalars(leaf.type.item, x, TRUE) for x in items)


def _scalars(type_: Type, value: Term, present: Term | None) -> Iterator[Term]:
    """Each is 0 or false where its union holds another member, and void if nothing is known of it.

    With no `present`, they are as they are written. Lists are left out.
    """

    def part(place: int) -> Term:
        return VOID if value == VOID else value.args[place]

    if isinstance(type_, Struct):
        for n, field in enumerate(type_.fields):
            yield from _scalars(field, part(n), present)
    elif isinstance(type_, Union):
        yield from _scalars(INT, part(0), present)
        for n, member in enumerate(type_.members):
            is_held = TRUE if value == VOID else t.eq(part(0), t.number(n))
            inner = None if present is None else t.and_(present, is_held)
            yield from _scalars(member, part(n + 1), inner)
    elif type_ in (INT, BOOL):
        absent = ZERO if type_ is INT else FALSE
        if present == FALSE:
            yield absent
        else:
            yield value if present is None or value == VOID else t.ite(present, value, absent)


@dataclass(frozen=True)
class ItemTemplates:
    """Only invariants are guessed. That the loops end must be shown elsewhere."""

    fill: Callable[[ItemStandIns], Iterable[tuple[Term, Guess]]]

    def __call__(self, cut: Cut) -> tuple[list[Invariant], list[Variant]]:
        stand_ins = ItemStandIns(cut)
        return advice_from(stand_ins, self.fill(stand_ins), [])
