"""The quantities of a state, and their values in sample states as tables of integers."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import combinations
from typing import Literal, NamedTuple

from schedproof.kernel.induction.machines.invariants import Column, Field, Quantity, Total
from schedproof.kernel.ir.leaves import part_mask
from schedproof.kernel.ir.records import field_names, is_record, role_of
from schedproof.kernel.ir.types import BOOL, INT, Seq, Struct, Type, Union
from schedproof.kernel.logic import slots
from schedproof.kernel.logic.terms import Term


def fields_of(type_: Type, read: int = -1) -> dict[Field, list[Field]]:
    """Each with the fields of its items, if it is a list. `read` is the mask of those wanted."""
    return dict(_fields(type_, read, "number", ()))


def _fields(
    type_: Type, read: int, kind: str, path: tuple[tuple[int, bool], ...]
) -> Iterator[tuple[Field, list[Field]]]:
    if not read:
        return
    if type_ in (INT, BOOL):
        yield Field(kind if type_ is INT else "flag", path), []
    elif isinstance(type_, Struct):
        for n, field in enumerate(type_.fields):
            if type_.cls is not tuple:
                role = is_record(type_.cls) and role_of(type_.cls, field_names(type_.cls)[n])
                kind = role or "number"
            yield from _fields(field, part_mask(type_, n, read), kind, (*path, (n, False)))
    elif isinstance(type_, Union):
        for n, member in enumerate(type_.members):
            yield Field("flag", (*path, (n, True)), is_test=True), []
            yield from _fields(member, part_mask(type_, n, read), kind, (*path, (n, True)))
    elif isinstance(type_, Seq):
        yield Field("length", path), list(fields_of(type_.item, part_mask(type_, 0, read)))


class Table(NamedTuple):
    """It has a row for each state, for each of its `items`, or for each pair of those in order."""

    columns: list[Column]
    rows: list[tuple[int, ...]]
    items: Field | None = None
    of_pairs: bool = False


def tables(type_: Type, states: Sequence[Term], read: int) -> list[Table]:
    """The first is that of the states: their numbers, and the lengths and sums of their lists."""
    fields, found = fields_of(type_, read), []
    states = list(dict.fromkeys(states))
    own = [_row(list(fields), state) for state in states]
    whole = Table(_columns(list(fields), "state"), list(own))
    for items, inner in fields.items():
        if items.kind != "length":
            continue
        row_of = cache(partial(_row, inner))
        lists = [[row_of(x) for _, x in slots.of(items.part(state)[1])] for state in states]
        flags = [n for n, field in enumerate(inner) if field.kind == "flag"]
        weights = [n for n, field in enumerate(inner) if field.kind in ("number", "length")]
        sums = [(w, f) for f in (None, *flags) for w in (None, *weights) if (w, f) != (None, None)]
        totals = [Total(items, *(None if n is None else inner[n] for n in pair)) for pair in sums]
        whole.columns.extend(_columns(totals, "state"))
        for place, rows in enumerate(lists):
            whole.rows[place] += tuple(
                sum(1 if w is None else row[w] for row in rows if f is None or row[f])
                for w, f in sums
            )
        each = [state + row for state, rows in zip(own, lists, strict=True) for row in rows]
        pairs = [a + b for rows in lists for a, b in combinations(rows, 2)]
        found += [
            Table(_columns(list(fields), "state") + _columns(inner, "item"), each, items),
            Table(_columns(inner, "earlier") + _columns(inner, "later"), pairs, items, True),
        ]
    return [whole, *found]


def _row(fields: Sequence[Field], value: Term) -> tuple[int, ...]:
    return tuple(field.of(value).data for field in fields)


def _columns(
    quantities: Sequence[Quantity], source: Literal["state", "item", "earlier", "later"]
) -> list[Column]:
    return [Column(quantity, source) for quantity in quantities]
