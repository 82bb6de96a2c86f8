"""Symbolic values, and how two of them merge under a condition."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, TypeAlias

from schedproof.kernel.ir.types import BOOL, INT, NEVER, Seq, Struct, Type, Union
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Expr

Value: TypeAlias = Any
"""By type: an `Expr`, a tuple of fields, `Items`, a `Choice`, or None where there is no data."""


@dataclass(frozen=True, eq=False)
class Items:
    """A sequence: the values of those slots whose guard is true, in order.

    Filtering and appending then leave every value where it is. In a `dense` sequence the true
    guards come first, so that slot i is item i.
    """

    slots: tuple[tuple[Expr, Value], ...]
    length: Expr
    dense: bool


@dataclass(frozen=True, eq=False)
class Choice:
    """A union that holds its member number `tag`. A member that it cannot hold may be None."""

    tag: Expr
    members: tuple[Value, ...]


EMPTY = Items((), 0, dense=True)


def merge(condition: Expr, a: Value, b: Value) -> Value:
    """`a` where `condition` is true, and `b` elsewhere."""
    if a is b or b is None or condition is True:
        return a
    if a is None or condition is False:
        return b
    if isinstance(a, tuple):
        return tuple(merge(condition, x, y) for x, y in zip(a, b, strict=True))
    if isinstance(a, Choice):
        return Choice(t.ite(condition, a.tag, b.tag), merge(condition, a.members, b.members))
    if isinstance(a, Items):
        pairs = zip_longest(a.slots, b.slots, fillvalue=(False, None))
        slots = tuple(merge(condition, x, y) for x, y in pairs)
        return Items(slots, t.ite(condition, a.length, b.length), a.dense and b.dense)
    return t.ite(condition, a, b)


def first_of(cases: list[tuple[Expr, Value]]) -> Value:
    """The value of the first case whose guard is true. The last guard is taken for granted."""
    result = cases[-1][1]
    for guard, value in reversed(cases[:-1]):
        result = merge(guard, value, result)
    return result


def blank(type_: Type) -> Value:
    """Some value of the type, for a path that is never taken."""
    match type_:
        case Struct():
            return tuple(map(blank, type_.fields))
        case Union():
            return Choice(0, tuple(map(blank, type_.members)))
        case Seq():
            return EMPTY
    return 0 if type_ is INT else False if type_ is BOOL else None


def fresh(terms: t.Terms, type_: Type, name: str, longest: int) -> Value:
    """Stands for every value of the type in which no sequence has more than `longest` items."""
    match type_:
        case Struct():
            return tuple(
                fresh(terms, field, f"{name}.{i}", longest) for i, field in enumerate(type_.fields)
            )
        case Union():
            members = tuple(
                fresh(terms, member, f"{name}.{i}", longest)
                for i, member in enumerate(type_.members)
            )
            return Choice(terms.integer(f"{name}.tag", 0, len(members) - 1), members)
        case Seq():
            if type_.item is NEVER:
                return EMPTY
            length = terms.integer(f"{name}.len", 0, longest)
            slots = tuple(
                (t.lt(i, length), fresh(terms, type_.item, f"{name}[{i}]", longest))
                for i in range(longest)
            )
            return Items(slots, length, dense=True)
    return terms.integer(name) if type_ is INT else terms.boolean(name) if type_ is BOOL else None
