"""Templates for the invariants and variants of a loop."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import TypeAlias

from schedproof.guessing.templates.measures import (
    Measures,
    decisions,
    leaves,
    measure,
    origin_of_items,
)
from schedproof.kernel.induction.conditions.cuts import Cut, Invariant, Moments, Variant
from schedproof.kernel.induction.conditions.shapes import in_any_lap
from schedproof.kernel.induction.conditions.steps import Guess
from schedproof.kernel.induction.functions import LoopGuesses
from schedproof.kernel.ir.types import INT, Seq, Struct
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import substitute
from schedproof.kernel.logic.terms import FALSE, TRUE, VOID, ZERO, Sort, Term
from schedproof.kernel.logic.values import is_older

Guesses: TypeAlias = Iterator[tuple[str, Moments]]
_MAX_GUESSES = 500
_MAX_NEIGHBOURS = 8


def guess(cut: Cut, *, thorough: bool = False) -> tuple[list[Invariant], list[Variant]]:
    """`thorough` adds sums over the part of a list that the loop has read."""
    measures = measure(cut, prefixes=thorough)
    numbers = {"lap": cut.index} | measures.integers | measures.lengths | measures.sums
    compared = dict(_compared(cut, numbers))
    watched = compared | measures.integers | measures.lengths
    invariants = _invariants(
        *_origins(cut),
        *_bounds(watched),
        *_budgets(cut, measures),
        *_first_lap(cut, measures),
        *_selections(cut, measures),
        *_conserved(measures, cut.index),
    )
    if not cut.selections:
        invariants += _invariants(*_progress(cut, measures), by_example=True)
    return invariants, _variants(watched)


def guess_little(cut: Cut) -> tuple[list[Invariant], list[Variant]]:
    """For a loop with stated invariants: only what nobody would think of stating."""
    measures = measure(cut, prefixes=False)
    numbers = measures.integers | measures.lengths
    kept = [
        (f"{name} stays", Moments(*(t.eq(each, size.entry) for each in size)))
        for name, size in numbers.items()
    ]
    compared = dict(_compared(cut, {"lap": cut.index} | numbers))
    return _invariants(*_origins(cut), *kept), _variants(compared | numbers)


STATED_ALONE, WITH_INFERENCE = LoopGuesses(guess), LoopGuesses(guess, guess_little)
"""Whether a loop with stated invariants gets guesses too."""


def _invariants(*guesses: tuple[str, Moments], by_example: bool = False) -> list[Invariant]:
    found: dict[Moments, str] = {}
    for text, holds in guesses:
        if holds.now != TRUE and FALSE not in (holds.entry, holds.now):
            found.setdefault(holds, text)
    kept = list(found.items())[:_MAX_GUESSES]
    return [Invariant(holds, Guess(text, by_example)) for holds, text in kept]


def _variants(numbers: Mapping[str, Moments]) -> list[Variant]:
    return [
        Variant(_falls(each.now * sign, each.next * sign), Guess(f"{sign} * {name} falls"))
        for name, each in numbers.items()
        for sign in (1, -1)
    ]


def _falls(now: Term, following: Term) -> Term:
    # Any fixed floor will do. This one allows for strict and weak comparisons alike.
    return t.and_(t.le(t.number(-1), now), t.lt(following, now))


def _compared(cut: Cut, numbers: Mapping[str, Moments]) -> Guesses:
    """What the loop compares, less whatever belongs to one lap alone."""
    known = {each.now: each for each in numbers.values()}
    for atom in t.subterms(decisions(cut)):
        if atom.op in ("nonpositive", "zero"):
            parts = [
                (scale, known.get(monomial) or Moments(monomial, monomial, monomial))
                for scale, monomial in t.monomials(atom.args[0])
                if monomial in known or is_older(monomial, cut.shapes.serial)
            ]
            if any(each.now in known for _, each in parts):
                gap = Moments(*(t.combine((c, each[n]) for c, each in parts) for n in range(3)))
                yield f"compared#{gap.now.digest.hex()[:6]}", gap


def _bounds(numbers: Mapping[str, Moments]) -> Guesses:
    """A number stays on its side of zero or, if it starts on the other, gets no further from it."""
    for name, number in numbers.items():
        for sign in (1, -1):
            signed = Moments(*(each * sign for each in number))
            for floor in (-1, 0, 1):
                least = t.minimum(signed.entry, t.number(floor))
                yield f"{sign} * {name} >= {floor}", Moments(*(t.le(least, x) for x in signed))
            yield f"{sign} * {name} rises", Moments(*(t.le(signed.entry, x) for x in signed))


def _budgets(cut: Cut, measures: Measures) -> Guesses:
    """A sum stays within what a number was on entry, or within one that sums are compared with."""
    limits = {name: number.entry for name, number in measures.integers.items()}
    for atom in t.subterms(decisions(cut)):
        if atom.op == "nonpositive" and any(each.op == "sum" for each in t.subterms([atom])):
            for _, each in t.monomials(atom.args[0]):
                if each.op == "symbol" and is_older(each, cut.shapes.serial):
                    limits[each.data.name] = each
    for (name, total), (limit, number) in product(measures.sums.items(), limits.items()):
        most = t.maximum(total.entry, number)
        yield f"{name} <= {limit} on entry", Moments(*(t.le(each, most) for each in total))


def _conserved(measures: Measures, lap: Moments) -> Guesses:
    """The sum or the difference of two numbers never rises, or never falls."""
    counts = {"lap": lap} | measures.integers | measures.lengths
    pairs = [
        *product(measures.integers.items(), measures.sums.items()),
        *combinations(counts.items(), 2),
    ]
    for (name, one), (other_name, other) in pairs:
        for sign in (1, -1):
            both = Moments(*(a + b * sign for a, b in zip(one, other, strict=True)))
            text = f"{name} + {sign} * {other_name}"
            yield f"{text} never rises", Moments(*(t.le(x, both.entry) for x in both))
            yield f"{text} never falls", Moments(*(t.le(both.entry, x) for x in both))


def _first_lap(cut: Cut, measures: Measures) -> Guesses:
    """Before the first lap nothing has changed; after it, a flag or a tag may have."""
    starts = cut.index.each(lambda index: t.eq(index, ZERO))
    for name, value in (measures.integers | measures.lengths | measures.switches).items():
        same = Moments(*(t.eq(each, value.entry) for each in value))
        yield f"{name} starts as it enters", Moments(*map(t.implies, starts, same))
        if name in measures.switches:
            yield f"{name} changes at once", Moments(*map(t.implies, same, starts))


def _selections(cut: Cut, measures: Measures) -> Guesses:
    """Until an item is selected nothing changes, and no item was seen that would have been."""
    lap = cut.index.now
    carried = cut.afresh().carried if cut.selections else None
    growth = Moments(*(t.record(*(each[n] for each in cut.growth)) for n in range(3)))
    for place in cut.selections if carried is not None else []:
        is_empty = growth.each(place).each(lambda items: t.not_(lists.some(items, lambda *_: TRUE)))
        for name, value in (measures.integers | measures.sums).items():
            same = (t.eq(each, value.entry) for each in value)
            yield f"{name} changes with {place.path}", Moments(*map(t.implies, is_empty, same))
        assert carried is not None
        entry = place(t.record(*(each.entry for each in cut.variables)))
        appends = lists.appended(place(t.record(*carried)))[1][len(lists.appended(entry)[1]) :]
        selects = t.or_(*(guard for guard, _ in appends))
        if not is_older(selects, cut.serial):
            continue
        passed = (_none_before(cut, index, selects) for index in cut.index)
        yield f"{place.path} passes nothing", Moments(*map(t.implies, is_empty, passed))
        not_first = t.not_(substitute(selects, {lap: ZERO}))
        passed = (t.or_(t.eq(index, ZERO), not_first) for index in cut.index)
        yield f"{place.path} does not pass the first", Moments(*map(t.implies, is_empty, passed))


def _none_before(cut: Cut, end: Term, holds: Term) -> Term:
    visited = lists.table(end, lambda at: at) if cut.over is None else cut.over
    there = in_any_lap(visited, cut.index.now, holds)
    return t.not_(lists.some(visited, lambda item, at: t.and_(t.lt(at, end), there(item, at))))


def _progress(cut: Cut, measures: Measures) -> Guesses:
    """After a lap a list holds something, unless something from before the loop was in the way."""
    earlier = [
        lists.length(value) if value.op in ("list", "append") else value
        for value in reversed(list(cut.scope.values()))
        if value.op in ("list", "append", "sum") and is_older(value, cut.shapes.serial)
    ]
    earlier += [term for term in t.subterms(v.entry for v in cut.variables) if term.op == "sum"]
    for name, size in measures.lengths.items():
        for n, other in enumerate([ZERO, *list(dict.fromkeys(earlier))[:_MAX_NEIGHBOURS]]):
            holds = (
                t.or_(t.eq(index, ZERO), t.lt(ZERO, each), t.lt(ZERO, other))
                for index, each in zip(cut.index, size, strict=True)
            )
            yield f"{name} > 0 after a lap, unless #{n}", Moments(*holds)


def _origins(cut: Cut) -> Guesses:
    """What is drawn from a list is drawn from inside it, and from the list that is visited."""
    tables, over = cut.shapes.tables, cut.over

    def is_inside(value: Term, _: Term = ZERO) -> Term:
        origin = cut.shapes.origin(value)
        return FALSE if origin is None else t.within(ZERO, origin.at, tables[origin.table])

    def is_visited(value: Term) -> Term:
        def same(other: Term, _: Term) -> Term:
            ours, theirs = cut.shapes.origin(value), cut.shapes.origin(other)
            return t.eq(ours.at, theirs.at) if ours and theirs else FALSE

        return FALSE if over is None else lists.some(over, same)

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
