"""What a loop's variables look like at the start of any lap.

Mostly they are unknown. But a list that is only appended to keeps its first items, and may be a
*selection* from the list that the loop visits. And a value that is always an item of some earlier
list is written as that list's item at an unknown *origin*.
A shape is used only once one more lap is seen to keep it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from schedproof.kernel.ir.types import INT, Seq, Struct, Type, Union
from schedproof.kernel.logic import distinct_ids, lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import call, function, substitute
from schedproof.kernel.logic.lists import EMPTY
from schedproof.kernel.logic.terms import VOID, Sort, Symbol, Term
from schedproof.kernel.logic.values import Symbols, is_older

_MAX_FIXED = 4


class Origin(NamedTuple):
    """A value is `pattern` at the index `at`, and the pattern reads the list `table`."""

    table: str
    pattern: Term
    at: Term


class Shapes:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self.tables = symbols.tables
        self.serial = symbols.serial
        """Symbols up to this one are the same in every lap."""

    def origin(self, value: Term) -> Origin | None:
        reads = [
            term
            for term in _outermost_symbols(value)
            if len(term.args) == 1
            and term.data.table in self._symbols.tables
            and is_older(self._symbols.tables[term.data.table], self.serial)
        ]
        if len({(read.data.table, read.args) for read in reads}) != 1:
            return None
        index = reads[0].args[0]

        def at(other: Term) -> Term:
            moved = {read: Term("symbol", read.sort, (other,), read.data) for read in reads}
            is_variable = index.op == "symbol" and not is_older(index, self.serial)
            return substitute(value, {index: other, **moved} if is_variable else moved)

        pattern = function(at)
        return (
            Origin(reads[0].data.table, pattern, index) if is_older(pattern, self.serial) else None
        )

    def common_origin(self, values: Sequence[Term]) -> Origin | None:
        origins = [self.origin(value) for value in values]
        alike = len({origin and origin[:2] for origin in origins}) == 1
        return origins[0] if alike else None

    def covering(
        self, type_: Type, name: str, values: Sequence[Term], *, keyed: bool = False
    ) -> Term:
        """An unknown value that can be each of `values`; with `keyed`, if their keys differ."""
        values = [value for value in values if value != VOID]
        if not values:
            return VOID
        if isinstance(type_, Seq):
            return self._list(type_, name, values, keyed)
        if isinstance(type_, Struct):
            if type_.cls is not tuple and (origin := self.common_origin(values)):
                return call(origin.pattern, t.symbol(f"{name}$origin"))
            parts, skipped = type_.fields, []
        elif isinstance(type_, Union):
            parts, skipped = type_.members, [self._symbols.unknown(type_, name).args[0]]
            keyed = False
        else:
            return self._symbols.unknown(type_, name)
        fields = (
            self.covering(
                part, f"{name}.{n}", [v.args[len(skipped) + n] for v in values], keyed=keyed
            )
            for n, part in enumerate(parts)
        )
        return t.record(*skipped, *fields)

    def selection(
        self, name: str, over: Term | None, lap: Term, laps: Sequence[list[tuple[Term, Term]]]
    ) -> Term | None:
        """What earlier laps appended, if each may append one value that depends on the lap alone.

        That is those values for an unknown choice of laps, so it ranges over the indexes of `over`.
        """
        values = {value for appends in laps for _, value in appends}
        if len(values) != 1 or any(len(appends) > 1 for appends in laps):
            return None
        value = values.pop()
        if not all(is_older(t.symbol(each), self.serial) for each in value.free - lap.free):
            return None
        visited = lists.table(lap, lambda at: at) if over is None else over
        chosen = Symbol(f"{name}$chosen", f"{name}$chosen")

        def keeps(_: Term, at: Term) -> Term:
            return t.and_(t.lt(at, lap), Term("symbol", Sort.BOOL, (at,), chosen))

        return lists.comprehension(visited, keeps, in_any_lap(visited, lap, value))

    def _list(self, type_: Seq, name: str, values: Sequence[Term], keyed: bool) -> Term:
        items = [item for value in values for item in typical_items(value)]
        if not items:
            return EMPTY
        size = lists.length(values[0])
        is_fixed = size.op == "int" and all(lists.length(value) == size for value in values)
        if is_fixed and size.data <= _MAX_FIXED and type_.item is INT:
            return lists.literal(t.symbol(f"{name}.{n}") for n in range(size.data))
        origin = self.common_origin(items)
        if origin is None:
            unknown = self._symbols.unknown(type_, name)
            return (
                distinct_ids.marked(unknown) if keyed and distinct_ids.lists_in(type_) else unknown
            )
        size = Term("symbol", Sort.INT, data=Symbol(f"{name}.len", low=0))
        source = Symbol(f"{name}$source", name)
        return lists.table(
            size, lambda at: call(origin.pattern, Term("symbol", Sort.INT, (at,), source))
        )


def typical_items(items: Term) -> list[Term]:
    """One item from each piece, at an index that counts as made in the loop."""
    index = t.symbol(f"v{10**9}_any")
    return [
        (call(piece, index) if piece.op == "lambda" else piece).args[2]
        for piece in lists.pieces(items)
    ]


def in_any_lap(visited: Term, lap: Term, term: Term) -> lists.Visitor:
    """A term about the item of `lap`, for another item of the same list."""
    return lambda item, at: substitute(term, {**_alike(lists.item(visited, lap), item), lap: at})


def _alike(one: Term, other: Term) -> dict[Term, Term]:
    """For two ways to write one value: the parts of the first, each with its part of the second."""
    if one.op == other.op == "record":
        return {
            k: v
            for pair in zip(one.args, other.args, strict=True)
            for k, v in _alike(*pair).items()
        }
    return {one: other} if one.free and VOID not in (one, other) else {}


def _outermost_symbols(value: Term) -> list[Term]:
    if value.op == "symbol":
        return [value]
    if value.op in ("record", "add", "mul", "quotient", "not"):
        return [term for arg in value.args for term in _outermost_symbols(arg)]
    return []
