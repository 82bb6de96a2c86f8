"""How a guess about a loop becomes an invariant or a variant that the kernel can check.

A guess is one term over *stand-ins* for the loop's measures. Only this file writes it out on entry,
before a lap and after it, so whoever guesses cannot make those three say different things.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from schedproof.kernel.findings import InternalFault
from schedproof.kernel.induction.conditions.cuts import Cut, Invariant, Moments, Variant
from schedproof.kernel.induction.conditions.measures import leaves, measure, origin_of_items
from schedproof.kernel.induction.conditions.shapes import in_any_lap
from schedproof.kernel.induction.conditions.steps import Guess
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.types import INT, Seq, Struct
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import substitute
from schedproof.kernel.logic.terms import FALSE, TRUE, VOID, ZERO, Sort, Term
from schedproof.kernel.logic.values import Place, is_older

_MAX_GUESSES = 500


class StandIns:
    """`prefixes` adds sums over the part of a list that the loop has read."""

    def __init__(self, cut: Cut, *, prefixes: bool) -> None:
        self.cut = cut
        self._moments: dict[Term, Moments] = {}
        found = measure(cut, prefixes=prefixes)
        self.lap = self._new(cut.index)
        self.integers, self.lengths = self._all(found.integers), self._all(found.lengths)
        self.sums, self.switches = self._all(found.sums), self._all(found.switches)
        self.origins = self._all(dict(_origins(cut)))
        """Formulas that say where a value was drawn from."""

    def _new(self, moments: Moments) -> Term:
        symbol = t.symbol(f"@{len(self._moments)}", moments.now.sort)
        self._moments[symbol] = moments
        return symbol

    def _all(self, measures: Mapping[str, Moments]) -> list[Term]:
        return list(map(self._new, measures.values()))

    def selections(self) -> Iterator[tuple[Term, list[Term]]]:
        """For each selection: that it is empty, and that it passed nothing that it could take."""
        cut, lap = self.cut, self.cut.index.now
        if not cut.selections or (carried := cut.afresh().carried) is None:
            return
        growth = _growth(cut)
        for place in cut.selections:
            is_empty = growth.each(place).each(lambda x: t.not_(lists.some(x, lambda *_: TRUE)))
            entry = place(t.record(*(each.entry for each in cut.variables)))
            appends = lists.appended(place(t.record(*carried)))[1][len(lists.appended(entry)[1]) :]
            selects, passed = t.or_(*(guard for guard, _ in appends)), []
            if is_older(selects, cut.serial):
                not_first = t.not_(substitute(selects, {lap: ZERO}))
                passed.append(Moments(*(_none_before(cut, at, selects) for at in cut.index)))
                passed.append(Moments(*(t.or_(t.eq(at, ZERO), not_first) for at in cut.index)))
            yield self._new(is_empty), list(map(self._new, passed))

    def is_about_the_item(self, term: Term) -> bool:
        """Whether it depends on which lap this is, and on nothing else that laps change."""
        at_first = substitute(term, {self.cut.index.now: ZERO})
        return at_first != term and is_older(at_first, self.cut.shapes.serial)

    def took_all(self, such_that: Term) -> Iterator[Term]:
        """For each selection: that it has every item so far of whose lap `such_that` was true."""
        cut, over = self.cut, self.cut.over
        if over is None or not (such_that == TRUE or self.is_about_the_item(such_that)):
            return
        was_true = in_any_lap(over, cut.index.now, such_that)

        def has_all(items: Term, end: Term) -> Term:
            def is_missing(item: Term, at: Term) -> Term:
                return t.and_(t.lt(at, end), was_true(item, at), t.not_(_has(cut, items, item)))

            return t.not_(lists.some(over, is_missing))

        growth = _growth(cut)
        for place in cut.selections:
            yield self._new(Moments(*map(has_all, growth.each(place), cut.index)))

    def kept_out(self, weight: Place, key: Place, sign: int, limit: Term) -> Iterator[Term]:
        """For each selection: that no item which it passed fits within `limit` beside those that it
        took whose `sign * key` is as high.
        """
        cut, over = self.cut, self.cut.over
        if over is None or not is_older(limit, cut.shapes.serial):
            return

        def is_right(taken: Term, end: Term) -> Term:
            def would_fit(item: Term, at: Term) -> Term:
                def ahead(other: Term, _: Term) -> Term:
                    return t.ite(t.le(key(item) * sign, key(other) * sign), weight(other), ZERO)

                fits = t.le(weight(item) + lists.total(taken, ahead), limit)
                return t.and_(t.lt(at, end), t.not_(_has(cut, taken, item)), fits)

            return t.not_(lists.some(over, would_fit))

        growth = _growth(cut)
        for place in cut.selections:
            if cut.loop.over is not None and parts(place.type) == parts(cut.loop.over.type):
                yield self._new(Moments(*map(is_right, growth.each(place), cut.index)))

    def written_out(self, term: Term) -> Moments:
        """Apart from stand-ins, it may name only what is the same in every lap."""
        if not is_older(term, self.cut.shapes.serial):
            raise InternalFault("a guess about a loop names a value of one lap")
        used = [symbol for symbol in self._moments if symbol.free <= term.free]
        return Moments(
            *(substitute(term, {x: self._moments[x][n] for x in used}) for n in range(3))
        )


@dataclass(frozen=True)
class LoopTemplates:
    """`fill` gives formulas that may be invariant, and numbers that may fall."""

    fill: Callable[[StandIns], tuple[Iterable[tuple[Term, Guess]], Iterable[Term]]]
    prefixes: bool = False

    def __call__(self, cut: Cut) -> tuple[list[Invariant], list[Variant]]:
        stand_ins = StandIns(cut, prefixes=self.prefixes)
        return advice_from(stand_ins, *self.fill(stand_ins))


def advice_from(
    stand_ins: StandIns, formulas: Iterable[tuple[Term, Guess]], numbers: Iterable[Term]
) -> tuple[list[Invariant], list[Variant]]:
    found: dict[Moments, Guess] = {}
    for formula, guess in formulas:
        holds = stand_ins.written_out(formula)
        if holds.now != TRUE and FALSE not in (holds.entry, holds.now):
            found.setdefault(holds, guess)
    # Any fixed floor will do. This one allows for strict and weak comparisons alike.
    falls = (
        t.and_(t.le(-t.ONE, each.now), t.lt(each.next, each.now))
        for each in map(stand_ins.written_out, numbers)
    )
    invariants = [Invariant(*each) for each in found.items()][:_MAX_GUESSES]
    return invariants, [Variant(each, Guess()) for each in falls]


def _growth(cut: Cut) -> Moments:
    return Moments(*(t.record(*(each[n] for each in cut.growth)) for n in range(3)))


def _has(cut: Cut, items: Term, value: Term) -> Term:
    """That one of the items was drawn from the same index as the value."""

    def same(other: Term, _: Term) -> Term:
        ours, theirs = cut.shapes.origin(value), cut.shapes.origin(other)
        return t.eq(ours.at, theirs.at) if ours and theirs else FALSE

    return lists.some(items, same)


def _none_before(cut: Cut, end: Term, holds: Term) -> Term:
    visited = lists.table(end, lambda at: at) if cut.over is None else cut.over
    there = in_any_lap(visited, cut.index.now, holds)
    return t.not_(lists.some(visited, lambda item, at: t.and_(t.lt(at, end), there(item, at))))


def _origins(cut: Cut) -> Iterator[tuple[str, Moments]]:
    """What is drawn from a list is drawn from inside it, and from the list that is visited."""
    tables, over = cut.shapes.tables, cut.over

    def is_inside(value: Term, _: Term = ZERO) -> Term:
        origin = cut.shapes.origin(value)
        return FALSE if origin is None else t.within(ZERO, origin.at, tables[origin.table])

    def is_visited(value: Term) -> Term:
        return FALSE if over is None else _has(cut, over, value)

    for leaf in leaves(cut):
        if isinstance(leaf.type, Seq) and VOID not in leaf.value:
            if origin_of_items(cut, leaf.value.now):
                yield f"{leaf.name} is drawn", leaf.value.each(lambda x: lists.every(x, is_inside))
            elif leaf.type.item is INT and cut.loop.count is not None:
                yield f"{leaf.name} holds laps", Moments(*map(_are_below, leaf.value, cut.index))
        elif isinstance(leaf.type, Struct) and cut.shapes.origin(leaf.value.now):
            for text, test in (("is drawn", is_inside), ("was visited", is_visited)):
                holds = (
                    t.implies(present, FALSE if value == VOID else test(value))
                    for value, present in zip(leaf.value, leaf.present, strict=True)
                )
                yield f"{leaf.name} {text}", Moments(*holds)
        elif leaf.value.now.sort is Sort.INT and leaf.present.now != TRUE:
            holds = (
                t.implies(present, FALSE if value == VOID else t.within(ZERO, value, index))
                for value, present, index in zip(leaf.value, leaf.present, cut.index, strict=True)
            )
            yield f"{leaf.name} is a lap", Moments(*holds)
            for floor in (ZERO, t.ONE):
                holds = (
                    t.implies(present, FALSE if value == VOID else t.le(floor, value))
                    for value, present in zip(leaf.value, leaf.present, strict=True)
                )
                yield f"{leaf.name} >= {floor}", Moments(*holds)


def _are_below(items: Term, limit: Term) -> Term:
    return lists.every(items, lambda item, _: t.within(ZERO, item, limit))
