"""Between Python values and symbolic ones."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

from schedproof.kernel.ir import records
from schedproof.kernel.ir.records import items_of
from schedproof.kernel.ir.types import BOOL, INT, Seq, Struct, Type, Union, Unit
from schedproof.kernel.logic import sequences
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Expr
from schedproof.kernel.logic.values import Choice, Items, Value
from schedproof.kernel.python.value_types import member_index


class WrongType(TypeError):
    """A Python value is not what its type hint says."""


def from_python(type_: Type, value: Any) -> Value:
    match type_:
        case Unit() if Unit(value) == type_:
            return None
        case Union():
            tag = member_index(type_, value)
            members = (
                from_python(member, value) if i == tag else None
                for i, member in enumerate(type_.members)
            )
            return Choice(tag, tuple(members))
        case Struct() if type(value) is type_.cls:
            fields = records.field_values(value)
            if len(fields) == len(type_.fields):
                return tuple(map(from_python, type_.fields, fields))
        case Seq() if type(value) is type_.cls:
            slots = tuple((True, from_python(type_.item, item)) for item in items_of(value))
            return Items(slots, len(slots), dense=True)
        case _ if (type_, type(value)) in ((INT, int), (BOOL, bool)):
            return value
    raise WrongType(f"{value!r} does not fit its type hint")


def to_python(type_: Type, value: Value, valuation: Callable[[Expr], int]) -> Any:
    """What `value` is when each term has the value that `valuation` gives it."""
    match type_:
        case Unit():
            return type_.value
        case Union():
            tag = valuation(value.tag)
            return to_python(type_.members[tag], value.members[tag], valuation)
        case Struct():
            fields = [to_python(*pair, valuation) for pair in zip(type_.fields, value, strict=True)]
            return records.build(type_.cls, fields)
        case Seq():
            present = (item for guard, item in value.slots if valuation(guard))
            return type_.cls(to_python(type_.item, item, valuation) for item in present)
    return valuation(value)


def equal(a: Value, b: Value) -> Expr:
    """Whether two values of one type agree in every part."""
    if a is None or b is None:
        return True
    if isinstance(a, tuple):
        return t.and_(*map(equal, a, b))
    if isinstance(a, Choice):
        members = map(equal, a.members, b.members)
        held = (t.implies(t.eq(a.tag, tag), agree) for tag, agree in enumerate(members))
        return t.and_(t.eq(a.tag, b.tag), *held)
    if isinstance(a, Items):
        agree = (
            t.implies(t.lt(i, a.length), equal(sequences.item(a, i), sequences.item(b, i)))
            for i in range(min(len(a.slots), len(b.slots)))
        )
        return t.and_(t.eq(a.length, b.length), *agree)
    return t.eq(a, b)


def well_formed(type_: Type, value: Value) -> Expr:
    """Whether a fresh value stands for a Python one: no set or dict holds a key twice."""
    match type_:
        case Struct():
            return t.and_(*map(well_formed, type_.fields, value))
        case Union():
            return t.and_(*map(well_formed, type_.members, value.members))
        case Seq():
            facts = [well_formed(type_.item, item) for _, item in value.slots]
            if type_.cls in (set, frozenset, dict):
                keys = [(g, item[0] if type_.cls is dict else item) for g, item in value.slots]
                for (_, a), (guard, b) in combinations(keys, 2):
                    facts.append(t.implies(guard, t.not_(equal(a, b))))
            return t.and_(*facts)
    return True
