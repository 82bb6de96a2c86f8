"""A state as tables of integers, which is what candidate invariants speak of.

The table "" has one row: the state's numbers, and the lengths and sums of its sequences. Each
sequence has a table of its items, and one of its pairs of items in order. Booleans count as 0 or 1.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple, TypeAlias

from schedproof.kernel.ir.leaves import part_mask
from schedproof.kernel.ir.records import field_names, role_of
from schedproof.kernel.ir.types import BOOL, INT, Seq, Struct, Type, Union
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Expr
from schedproof.kernel.logic.values import Items, Value, blank


class Column(NamedTuple):
    name: str
    kind: str
    """One of number, serial, counter, flag, length and sum."""
    source: str = "state"
    """Or "item", or in a pair "earlier" and "later"."""


Row: TypeAlias = dict[Column, Expr]
Tables: TypeAlias = dict[str, list[tuple[Expr, Row]]]
"""Each row comes with the condition under which it is there."""
_Found: TypeAlias = list[tuple[str, Seq, Expr, Items, int]]


def tables(type_: Type, state: Value, read: int) -> Tables:
    """`read` is the mask of the leaves that get columns."""
    sequences: _Found = []
    scalars = dict(_cells(type_, state, "state", "number", True, sequences, read))
    whole = dict(scalars)
    result: Tables = {"": [(True, whole)]}
    for name, seq, present, items, mask in sequences:
        columns = [column for column, _ in _cells(seq.item, None, "item", "number", True, [], mask)]
        rows = [
            (t.and_(present, guard), dict(_cells(seq.item, item, "item", "number", True, [], mask)))
            for guard, item in items.slots
        ]
        whole.update(_sums(name, columns, rows))
        result[name] = [(guard, scalars | _as("item", row)) for guard, row in rows]
        result[f"pairs of {name}"] = [
            (t.and_(g, h), _as("earlier", a) | _as("later", b))
            for (g, a), (h, b) in combinations(rows, 2)
        ]
    return result


def _as(source: str, row: Row) -> Row:
    return {Column(column.name, column.kind, source): cell for column, cell in row.items()}


def _cells(
    type_: Type, value: Value, name: str, kind: str, present: Expr, sequences: _Found, read: int
) -> Iterator[tuple[Column, Expr]]:
    """What is not `present` counts as 0."""
    if not read:
        return
    value = blank(type_) if value is None else value
    if type_ is INT:
        yield Column(name, kind), t.ite(present, value, 0)
    elif type_ is BOOL:
        yield Column(name, "flag"), t.ite(t.and_(present, value), 1, 0)
    elif isinstance(type_, Struct):
        plain = type_.cls is tuple
        labels = map(str, range(len(value))) if plain else field_names(type_.cls)
        for n, (label, field, part) in enumerate(zip(labels, type_.fields, value, strict=True)):
            role = kind if plain else role_of(type_.cls, label) or "number"
            yield from _cells(
                field, part, f"{name}.{label}", role, present, sequences, part_mask(type_, n, read)
            )
    elif isinstance(type_, Union):
        for tag, (member, part) in enumerate(zip(type_.members, value.members, strict=True)):
            held = t.and_(present, t.eq(value.tag, tag))
            yield Column(f"{name} is #{tag}", "flag"), t.ite(held, 1, 0)
            yield from _cells(
                member, part, f"{name}#{tag}", kind, held, sequences, part_mask(type_, tag, read)
            )
    elif isinstance(type_, Seq):
        yield Column(f"len({name})", "length"), t.ite(present, value.length, 0)
        sequences.append((name, type_, present, value, part_mask(type_, 0, read)))


def _sums(
    name: str, columns: list[Column], rows: list[tuple[Expr, Row]]
) -> Iterator[tuple[Column, Expr]]:
    flags = [column for column in columns if column.kind == "flag"]
    for flag in (None, *flags):
        counted = [(t.and_(g, flag is None or t.eq(row[flag], 1)), row) for g, row in rows]
        which = name if flag is None else f"{name} if {flag.name}"
        if flag is not None:
            yield Column(f"count({which})", "sum"), t.add(*(t.ite(g, 1, 0) for g, _ in counted))
        for column in columns:
            if column.kind in ("number", "length"):
                total = t.add(*(t.ite(g, row[column], 0) for g, row in counted))
                yield Column(f"sum({column.name} in {which})", "sum"), total
