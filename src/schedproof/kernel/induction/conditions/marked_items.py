"""Stand-ins that say where a few marked items are, as a loop moves items from list to list.

With them a guess can say "if the loop has passed this job, it has taken it", which needs no
quantifier over jobs and no sum. Each is one function of the loop's variables at all three
`Moments`, and a mark is a term from before the loop.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from schedproof.kernel.induction.conditions.cuts import Cut, Invariant, Moments, Variant
from schedproof.kernel.induction.conditions.guessed_loops import StandIns, advice_from
from schedproof.kernel.induction.conditions.measures import Leaf, leaves, origin_of_items
from schedproof.kernel.induction.conditions.steps import Guess
from schedproof.kernel.ir.types import INT, Seq, Struct, Type
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import FALSE, VOID, Sort, Term
from schedproof.kernel.logic.values import is_older


class Marks(NamedTuple):
    type: Type
    identity: Callable[[Term], Term]
    items: Sequence[Term]

    def names(self, mark: Term, type_: Type, value: Term) -> Term:
        """That `value` is the marked item, or its identity, or a tuple with the item in it."""
        if value == VOID:
            return FALSE
        if type_ == self.type:
            return t.eq(self.identity(value), self.identity(mark))
        if isinstance(type_, Struct):
            fields = zip(type_.fields, value.args, strict=True)
            return t.or_(*(self.names(mark, *each) for each in fields if each[0] is not INT))
        return t.eq(value, self.identity(mark)) if type_ is INT else FALSE


class MarkedStandIns(StandIns):
    """Each entry of `within`, `held` and `passed` has one formula for each mark."""

    def __init__(self, cut: Cut, marks: Marks) -> None:
        super().__init__(cut, prefixes=False)
        self.marks = marks
        known = [leaf for leaf in leaves(cut) if leaf.value.now != VOID]
        self.within = [self._of_each(self._is_in, x) for x in known if isinstance(x.type, Seq)]
        """For each list among the variables: that the mark is in what the loop added or left."""
        self.held = [self._of_each(self._is_held, x) for x in known if x.type == marks.type]
        """For each variable that holds one item: that it is the mark."""
        self.suffixes: list[Term] = []
        """That a list is still the end of the one that it was on entry."""
        walks = list(self._walks())
        for leaf in known:
            if isinstance(leaf.type, Seq) and leaf.type.item == marks.type:
                walks += self._shrinking(leaf)
        self.passed = [self._of_each(self._is_passed, walk) for walk in dict.fromkeys(walks)]
        """For each list that is read from its front: that the mark has been read."""

    def _of_each(self, test: Callable[..., Iterable[Term]], subject: object) -> list[Term]:
        return [self._new(Moments(*test(subject, mark))) for mark in self.marks.items]

    def _is_in(self, leaf: Leaf, mark: Term) -> Iterator[Term]:
        assert isinstance(leaf.type, Seq)
        is_mark = partial(self.marks.names, mark, leaf.type.item)
        for items in leaf.value:
            yield FALSE if items == VOID else lists.some(items, lambda item, _: is_mark(item))

    def _is_held(self, leaf: Leaf, mark: Term) -> Iterator[Term]:
        for value, present in zip(leaf.value, leaf.present, strict=True):
            yield t.and_(present, self.marks.names(mark, leaf.type, value))

    def _is_passed(self, walk: tuple[Term, Type, Moments], mark: Term) -> Iterator[Term]:
        items, type_, counter = walk

        def is_before(end: Term, item: Term, at: Term) -> Term:
            return t.and_(t.lt(at, end), self.marks.names(mark, type_, item))

        return (lists.some(items, partial(is_before, end)) for end in counter)

    def _walks(self) -> Iterator[tuple[Term, Type, Moments]]:
        cut = self.cut
        types = {value: var.type for var, value in cut.scope.items()}
        counters = [each for each in [cut.index, *cut.variables] if each.now.sort is Sort.INT]
        for items, at in [(cut.over, cut.index.now), *cut.lap.reads]:
            if items is not None and items in types and is_older(items, cut.shapes.serial):
                for counter in counters:
                    if isinstance(type_ := types[items], Seq) and counter.now.free <= at.free:
                        yield items, type_.item, counter

    def _shrinking(self, leaf: Leaf) -> Iterator[tuple[Term, Type, Moments]]:
        entry, identity = leaf.value.entry, self.marks.identity
        if VOID in leaf.value or not origin_of_items(self.cut, entry):
            return

        def gone(items: Term) -> Term:
            return lists.length(entry) - lists.length(items)

        def is_suffix(items: Term) -> Term:
            def was_there(item: Term, at: Term) -> Term:
                return t.eq(identity(item), identity(lists.item(entry, at + gone(items))))

            return t.and_(t.le(t.ZERO, gone(items)), lists.every(items, was_there))

        self.suffixes.append(self._new(leaf.value.each(is_suffix)))
        yield entry, self.marks.type, leaf.value.each(gone)


@dataclass(frozen=True)
class MarkedTemplates:
    """Only invariants are guessed. That the loops end must be shown elsewhere."""

    fill: Callable[[MarkedStandIns], Iterable[Term]]
    marks: Marks

    def __call__(self, cut: Cut) -> tuple[list[Invariant], list[Variant]]:
        stand_ins = MarkedStandIns(cut, self.marks)
        return advice_from(stand_ins, [(each, Guess()) for each in self.fill(stand_ins)], [])
