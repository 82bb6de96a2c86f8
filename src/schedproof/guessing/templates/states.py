"""Templates for the invariants of a machine's state, sifted by states that it really reaches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import TypeAlias

from schedproof.kernel.induction.conditions.shapes import typical_items
from schedproof.kernel.induction.conditions.steps import Guess
from schedproof.kernel.ir.types import BOOL, INT, Seq, Type
from schedproof.kernel.logic.unbounded import lists
from schedproof.kernel.logic.unbounded import terms as t
from schedproof.kernel.logic.unbounded.terms import ONE, TRUE, ZERO, Sort, Symbol, Term
from schedproof.kernel.logic.unbounded.values import Place, places

Reader: TypeAlias = Callable[[Term], Term]


@dataclass(frozen=True)
class StateGuess:
    guess: Guess
    holds: Reader
    assumed: Reader
    """The same as `holds`, in a form that is cheaper to assume. For one state only."""


def relevant(type_: Type, state: Term, following: Term, terms: Sequence[Term]) -> frozenset[str]:
    """The symbols of the state that `terms` depend on, now or after any number of steps."""
    sources: dict[str, frozenset[str]] = {}
    for place in places(type_):
        now, then = place(state), place(following)
        pairs = [(now, then)]
        if isinstance(place.type, Seq) and lists.pieces(now) and lists.pieces(then):
            pairs = [(lists.length(now), lists.length(then))] + [
                (field(lists.item(now, ZERO)), field(piece))
                for field in places(place.type.item)
                for piece in typical_items(then)
            ]
        for old, new in pairs:
            sources |= {name: sources.get(name, new.free) | new.free for name in old.free}
    found = frozenset[str]().union(*(term.free for term in terms))
    while (more := found.union(*(sources.get(name, ()) for name in found))) != found:
        found = more
    return found


@dataclass(frozen=True)
class Clues:
    state: Term
    read: frozenset[str]
    """The symbols of `state` that matter."""
    compared: Sequence[frozenset[str]]
    """The symbols in each comparison that a step makes."""
    reached: Sequence[Term]

    def compares(self, one: Term, other: Term) -> bool:
        return any(one.free | other.free <= names for names in self.compared)


def guess(type_: Type, clues: Clues, *, thorough: bool) -> list[StateGuess]:
    """`thorough` adds relations between two numbers, and the bounds that were seen."""
    state, reached = clues.state, clues.reached
    numbers = [
        place for place in places(type_) if place.type is INT and place(state).free & clues.read
    ]
    guesses = [_at_most(f"{p.name} >= {n}", _constant(n), p) for p in numbers for n in (0, 1)]
    if thorough:
        guesses += _about_numbers(places(type_), clues)
    for place in places(type_):
        if isinstance(place.type, Seq) and lists.length(place(state)).free & clues.read:
            item = lists.item(place(state), ZERO)
            fields = [f for f in places(place.type.item, "item") if f(item).free & clues.read]
            guesses += _about_items(place, fields, numbers, clues, thorough)
            guesses += _about_sums(place, fields, numbers, clues)
            if thorough:
                guesses += _between_fields(place, fields, reached)
    return [each for each in guesses if all(each.holds(sample) == TRUE for sample in reached)]


def stated(name: str, holds: Reader) -> StateGuess:
    return _guess(name, holds)


def _guess(text: str, holds: Reader, assumed: Reader | None = None) -> StateGuess:
    return StateGuess(Guess(text), holds, assumed or holds)


def _constant(value: int) -> Reader:
    return lambda _: t.number(value)


def _at_most(text: str, left: Reader, right: Reader, gap: int = 0) -> StateGuess:
    return _guess(text, lambda state: t.le(left(state) + gap, right(state)))


def _length(items: Place) -> Reader:
    return lambda state: lists.length(items(state))


def _about_numbers(fields: Sequence[Place], clues: Clues) -> Iterator[StateGuess]:
    sizes: dict[str, Reader] = {place.name: place for place in fields if place.type is INT}
    sizes |= {f"len({p.name})": _length(p) for p in fields if isinstance(p.type, Seq)}
    for name, size in sizes.items():
        seen = [size(state).data for state in clues.reached]
        yield _at_most(f"{name} >= {min(seen)}", _constant(min(seen)), size)
        yield _at_most(f"{name} <= {max(seen)}", size, _constant(max(seen)))
    for (name, size), (other_name, other) in permutations(sizes.items(), 2):
        if clues.compares(size(clues.state), other(clues.state)):
            yield _at_most(f"{name} <= {other_name}", size, other)


def _for_all(text: str, items: Place, holds: Callable[[Term, Term], Term]) -> StateGuess:
    return _guess(
        f"{text} in {items.name}",
        lambda state: lists.every(items(state), lambda item, _: holds(item, state)),
    )


def _item_bound(text: str, items: Place, low: Reader, high: Reader) -> StateGuess:
    return _for_all(text, items, lambda item, _: t.le(low(item), high(item)))


def _about_items(
    items: Place, fields: Sequence[Place], numbers: Sequence[Place], clues: Clues, thorough: bool
) -> Iterator[StateGuess]:
    first = lists.item(items(clues.state), ZERO)

    def below(field: Place, limit: Place, gap: int) -> StateGuess:
        text = f"{field.name} {'<' if gap else '<='} {limit.name}"
        return _for_all(text, items, lambda item, state: t.le(field(item) + gap, limit(state)))

    for field in fields:
        if field.type is INT:
            yield _item_bound(f"{field.name} >= 0", items, _constant(0), field)
            yield _item_bound(f"{field.name} >= 1", items, _constant(1), field)
            if not field(first).data.is_key:
                yield _distinct(items, field)
            limits = [
                n for n in numbers if thorough or clues.compares(field(first), n(clues.state))
            ]
            yield from (below(field, limit, gap) for limit in limits for gap in (0, 1))


def _distinct(items: Place, field: Place) -> StateGuess:
    def holds(state: Term) -> Term:
        def is_alone(item: Term, position: Term) -> Term:
            return lists.every(
                items(state),
                lambda other, at: t.implies(t.eq(field(other), field(item)), t.eq(at, position)),
            )

        return lists.every(items(state), is_alone)

    def has_inverse(state: Term) -> Term:
        def position_of(item: Term) -> Term:
            inverse = Symbol(f"position_in_{items.name}_of_{field.name}")
            return Term("symbol", Sort.INT, (field(item),), inverse)

        return lists.every(items(state), lambda item, at: t.eq(position_of(item), at))

    return _guess(f"{field.name} is distinct in {items.name}", holds, has_inverse)


def _about_sums(
    items: Place, fields: Sequence[Place], numbers: Sequence[Place], clues: Clues
) -> Iterator[StateGuess]:
    """A sum is only set against numbers that a step compares its field with."""

    def is_likely(weight: Reader, limit: Place) -> bool:
        return clues.compares(weight(lists.item(items(clues.state), ZERO)), limit(clues.state))

    def total(flag: Reader, weight: Reader) -> Reader:
        return lambda s: lists.total(items(s), lambda x, _: t.ite(flag(x), weight(x), ZERO))

    flags: dict[str, Reader] = {"": lambda _: TRUE}
    seen = [item for state in clues.reached for item in typical_items(items(state))]
    flags |= {
        f" if {field.name}": field
        for field in fields
        if field.type is BOOL and (not seen or any(field(item) == TRUE for item in seen))
    }
    weights: dict[str, Reader] = {field.name: field for field in fields if field.type is INT}
    for condition, flag in flags.items():
        for name, weight in (weights or {"1": lambda _: ONE}).items():
            text, amount = f"sum({name} in {items.name}{condition})", total(flag, weight)
            for limit in (limit for limit in numbers if is_likely(weight, limit)):
                yield _at_most(f"{text} <= {limit.name}", amount, limit)
                yield _at_most(f"{text} >= {limit.name}", limit, amount)
            for one, other in permutations(numbers, 2):
                yield _balance(text, amount, one, other)


def _balance(text: str, amount: Reader, rest: Place, whole: Place) -> StateGuess:
    return _guess(
        f"{text} + {rest.name} == {whole.name}",
        lambda state: t.eq(amount(state) + rest(state), whole(state)),
    )


def _between_fields(
    items: Place, fields: Sequence[Place], reached: Sequence[Term]
) -> Iterator[StateGuess]:
    numbers = [field for field in fields if field.type is INT]
    seen = [piece.args[2] for state in reached for piece in lists.pieces(items(state))]
    for field in numbers if seen else []:
        low, high = (pick(field(item).data for item in seen) for pick in (min, max))
        yield _item_bound(f"{field.name} >= {low}", items, _constant(low), field)
        yield _item_bound(f"{field.name} <= {high}", items, field, _constant(high))
    for one, other in permutations(numbers, 2):
        yield _item_bound(f"{one.name} <= {other.name}", items, one, other)
