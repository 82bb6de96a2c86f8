"""Values in which every list is a row of `slots`: unknown ones, and the lengths inside one."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from schedproof.kernel.ir.types import BOOL, INT, NEVER, Seq, Struct, Type, Union
from schedproof.kernel.logic import slots
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import FALSE, TRUE, VOID, Sort, Term
from schedproof.kernel.logic.values import arbitrary, same
from schedproof.kernel.python.inspection import key_fields


def unknown(type_: Type, name: str, longest: int) -> Term:
    """Stands for every value of the type in which no list has more than `longest` items."""
    match type_:
        case Struct(fields=inner) | Union(members=inner):
            fields = [unknown(each, f"{name}.{n}", longest) for n, each in enumerate(inner)]
            if isinstance(type_, Union):
                fields.insert(0, t.variable(f"{name}.tag", 0, len(inner) - 1))
            return t.record(*fields)
        case Seq(item=item) if item is not NEVER:
            size = t.variable(f"{name}.len", 0, longest)
            each = (
                (t.lt(t.number(n), size), unknown(item, f"{name}.{n}", longest))
                for n in range(longest)
            )
            return slots.row(each, size, dense=True)
    if type_ in (INT, BOOL):
        return t.variable(name, sort=Sort.INT if type_ is INT else Sort.BOOL)
    return arbitrary(type_)


def parts(type_: Type, value: Term, there: Term = TRUE) -> Iterator[tuple[Term, Type, Term]]:
    """`value` and everything inside it, each with the condition under which it is there."""
    if value is VOID:
        return
    yield there, type_, value
    if isinstance(type_, Struct):
        for field in zip(type_.fields, value.args, strict=True):
            yield from parts(*field, there)
    elif isinstance(type_, Union):
        for n, member in enumerate(zip(type_.members, value.args[1:], strict=True)):
            yield from parts(*member, t.and_(there, t.eq(value.args[0], t.number(n))))
    elif isinstance(type_, Seq):
        for guard, item in slots.of(value):
            yield from parts(type_.item, item, t.and_(there, guard))


def longest_in(value: Term) -> int:
    inner = (longest_in(arg) for arg in value.args if arg.sort is Sort.OTHER)
    return max([len(slots.of(value)) if value.op == "slots" else 0, *inner])


def fits(type_: Type, value: Term, longest: int) -> Term:
    """That no list has more than `longest` items."""
    found = (part for part in parts(type_, value) if isinstance(part[1], Seq))
    most = t.number(longest)
    return t.and_(*(t.implies(there, t.le(slots.length(x), most)) for there, _, x in found))


def trimmed(value: Term, longest: int) -> Term:
    """The same value in at most `longest` slots a list, provided that it `fits`."""
    if value.op == "record":
        return t.record(*(trimmed(field, longest) for field in value.args))
    if value.op != "slots":
        return value
    kept = ((guard, trimmed(x, longest)) for guard, x in slots.of(slots.packed(value, longest)))
    return slots.row(kept, slots.length(value), dense=True)


def well_formed(type_: Type, value: Term) -> Term:
    """That an `unknown` stands for a Python value: no set or dict holds a key twice."""
    facts = []
    for _, seq, items in parts(type_, value):
        if isinstance(seq, Seq) and seq.cls in (set, frozenset, dict):
            for (_, a), (guard, b) in combinations(slots.of(items), 2):
                key = seq.item
                if seq.cls is dict and isinstance(key, Struct):
                    key, a, b = key.fields[0], a.args[0], b.args[0]
                facts.append(t.implies(guard, t.not_(equal(key, a, b, as_keys=True))))
    return t.and_(*facts)


def equal(type_: Type, a: Term, b: Term, *, as_keys: bool = False) -> Term:
    """Unlike `same`, it passes over the members that a union does not hold.

    With `as_keys`, it is true only where CPython is sure to take the two for one key.
    """
    if VOID in (a, b):
        return TRUE
    inner = partial(equal, as_keys=as_keys)
    match type_:
        case Struct(fields=fields):
            places = key_fields(type_.cls, len(fields)) if as_keys else range(len(fields))
            if places is None:
                return FALSE
            return t.and_(*(inner(fields[at], a.args[at], b.args[at]) for at in places))
        case Union():
            members = enumerate(map(inner, type_.members, a.args[1:], b.args[1:]))
            held = (t.implies(t.eq(a.args[0], t.number(n)), agree) for n, agree in members)
            return t.and_(t.eq(a.args[0], b.args[0]), *held)
        case Seq():
            size, positions = slots.length(a), range(min(len(slots.of(a)), len(slots.of(b))))
            agree = (
                t.implies(t.lt(at, size), inner(type_.item, slots.item(a, at), slots.item(b, at)))
                for at in map(t.number, positions)
            )
            return t.and_(t.eq(size, slots.length(b)), *agree)
    return same(a, b)
