"""Guesses for a proof for any size about a machine's state, sifted by states that it reaches.

Each costs quantifiers, so only what a step reads and compares gets any.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations, product

from schedproof.guessing.templates import loops
from schedproof.guessing.templates.tables import fields_of
from schedproof.kernel.induction.conditions.guessed_loops import LoopTemplates
from schedproof.kernel.induction.conditions.measures import comparisons
from schedproof.kernel.induction.conditions.shapes import typical_items
from schedproof.kernel.induction.machines.any_size import Guesses
from schedproof.kernel.induction.machines.any_size_moves import Constant
from schedproof.kernel.induction.machines.invariants import (
    Candidate,
    Column,
    Distinct,
    Field,
    Linear,
    Rule,
    Total,
)
from schedproof.kernel.ir.types import BOOL, INT, Seq, Type, Union, Unit
from schedproof.kernel.logic import distinct_ids, lists
from schedproof.kernel.logic.terms import ONE, TRUE, ZERO, Term
from schedproof.kernel.logic.values import places, to_python


def guesses(
    type_: Type, reached: Sequence[Term], *, thorough: bool, optimistic: bool, indexes: bool
) -> Guesses:
    """`thorough` adds relations between two numbers, and the bounds that were seen.

    `optimistic` builds in that ids differ and that fields stay, where `reached` suggests it.
    `indexes` adds the bounds of what may be an index, which can cost a proof that needs none.
    """

    def candidates(state: Term, following: Term, about: Sequence[Term]) -> list[Candidate]:
        found = _Templates(type_, state, following, about, reached).filled(thorough, indexes)
        return [each for each in found if all(each.holds(sample) == TRUE for sample in reached)]

    keyed = [
        place
        for place in distinct_ids.lists_in(type_)
        if optimistic and all(distinct_ids.differ(place(sample)) == TRUE for sample in reached)
    ]
    constants = list(_constants(type_, reached)) if optimistic else []
    return Guesses(
        keyed,
        constants,
        LoopTemplates(loops.for_monitors if thorough else loops.everything, thorough),
        candidates,
    )


def _constants(type_: Type, reached: Sequence[Term]) -> Iterator[Constant]:
    for items in places(type_):
        if isinstance(items.type, Seq):
            seen = [item for state in reached for item in typical_items(items(state))]
            for field in places(items.type.item):
                values = {field(item) for item in seen}
                if field.path and _is_plain(field.type) and len(values) == 1:
                    yield Constant(items, field, to_python(field.type, values.pop()))


def _is_plain(type_: Type) -> bool:
    is_enum = isinstance(type_, Union) and all(isinstance(each, Unit) for each in type_.members)
    return type_ in (INT, BOOL) or is_enum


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


def _at_least(least: int, plus: Column | None, minus: Column | None = None) -> Linear:
    """`plus - minus >= least`."""
    weights = tuple((column, sign) for column, sign in ((plus, 1), (minus, -1)) if column)
    return Linear(weights, ">=", (least,))


def _as_seen(column: Column, seen: Sequence[int]) -> list[Linear]:
    return [_at_least(min(seen), column), _at_least(-max(seen), None, column)] if seen else []


def _is_number(field: Field) -> bool:
    return field.kind not in ("flag", "length")


def _is_always_there(field: Field) -> bool:
    return not any(is_member for _, is_member in field.path)


class _Templates:
    def __init__(
        self,
        type_: Type,
        state: Term,
        following: Term,
        about: Sequence[Term],
        reached: Sequence[Term],
    ) -> None:
        self._state, self._reached = state, reached
        self._read, self._compared = relevant(type_, state, following, about), comparisons(about)
        self._fields = {f: inner for f, inner in fields_of(type_).items() if _is_always_there(f)}
        self._numbers = [f for f in self._fields if _is_number(f) and f.of(state).free & self._read]

    def filled(self, thorough: bool, indexes: bool) -> Iterator[Candidate]:
        yield from (Rule(_at_least(n, Column(number))) for number in self._numbers for n in (0, 1))
        if thorough:
            yield from map(Rule, self._about_sizes())
        for items, inner in self._fields.items():
            if items.kind == "length" and items.of(self._state).free & self._read:
                first = lists.item(items.part(self._state)[1], ZERO)
                read = [f for f in inner if _is_always_there(f) and f.of(first).free & self._read]
                seen = [x for state in self._reached for x in typical_items(items.part(state)[1])]
                numbers = list(filter(_is_number, read))
                flags = [f for f in read if f.kind == "flag"]
                yield from self._about_items(items, numbers, first, thorough)
                for field in numbers:
                    # What is compared with constants alone may be an index.
                    if indexes and field.of(first).free in self._compared:
                        values = [field.of(item).data for item in seen]
                        yield from (Rule(x, items) for x in _as_seen(Column(field, "item"), values))
                yield from map(Rule, self._about_sums(items, numbers, flags, first))
                if thorough:
                    yield from (Rule(claim, items) for claim in _between_fields(numbers, seen))

    def _compares(self, one: Term, number: Field) -> bool:
        return any(one.free | number.of(self._state).free <= names for names in self._compared)

    def _about_sizes(self) -> Iterator[Linear]:
        sizes = [
            *filter(_is_number, self._fields),
            *(f for f in self._fields if f.kind == "length"),
        ]
        for size in sizes:
            yield from _as_seen(Column(size), [size.of(state).data for state in self._reached])
        for size, other in permutations(sizes, 2):
            if self._compares(size.of(self._state), other):
                yield _at_least(0, Column(other), Column(size))

    def _about_items(
        self, items: Field, fields: Sequence[Field], first: Term, thorough: bool
    ) -> Iterator[Candidate]:
        for field in fields:
            column = Column(field, "item")
            yield from (Rule(_at_least(least, column), items) for least in (0, 1))
            if not field.of(first).data.is_key:
                yield Distinct(items, field)
            for limit, gap in product(self._numbers, (0, 1)):
                if thorough or self._compares(field.of(first), limit):
                    yield Rule(_at_least(gap, Column(limit), column), items)

    def _about_sums(
        self, items: Field, fields: Sequence[Field], flags: Sequence[Field], first: Term
    ) -> Iterator[Linear]:
        """A sum is only set against numbers that a step compares its field with."""
        for flag, weight in product((None, *flags), (*fields,) or (None,)):
            total = Column(Total(items, weight, flag))
            for limit in self._numbers:
                if self._compares(weight.of(first) if weight else ONE, limit):
                    yield _at_least(0, Column(limit), total)
                    yield _at_least(0, total, Column(limit))
            for rest, whole in permutations(map(Column, self._numbers), 2):
                yield Linear(((total, 1), (rest, 1), (whole, -1)), "in", (0,))


def _between_fields(fields: Sequence[Field], seen: Sequence[Term]) -> Iterator[Linear]:
    for field in fields:
        yield from _as_seen(Column(field, "item"), [field.of(item).data for item in seen])
    for one, other in permutations(fields, 2):
        yield _at_least(0, Column(other, "item"), Column(one, "item"))
