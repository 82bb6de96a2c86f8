"""Values of the IR's types as terms: unknown ones, Python's own, and back."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from schedproof.kernel.ir import Const
from schedproof.kernel.ir.records import build, field_names, field_values, is_record, items_of
from schedproof.kernel.ir.types import BOOL, INT, NEVER, Seq, Struct, Type, Union, Unit
from schedproof.kernel.logic import lists, slots
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import VOID, Sort, Symbol, Term, record
from schedproof.kernel.python.value_types import member_index

SHOWN_ITEMS = 6


class _More:
    def __repr__(self) -> str:
        return "..."


MORE = _More()
"""Stands for the items of a list that are left out, or for a value that nothing reads."""


class Symbols:
    """Hands out names. Each starts with a serial number, which tells which came first."""

    def __init__(self) -> None:
        self.serial = 0
        self.tables: dict[str, Term] = {}
        """The length of each list of which nothing is known."""

    def name(self, hint: str) -> str:
        self.serial += 1
        return f"v{self.serial}_{_plain(hint)}"

    def unknown(self, type_: Type, name: str, at: tuple[Term, ...] = (), table: str = "") -> Term:
        """Any value of the type; inside lists, the one at the positions `at`."""
        match type_:
            case Struct():
                labels = zip(type_.fields, labels_of(type_), strict=True)
                return record(*(self.unknown(f, f"{name}.{n}", at, table) for f, n in labels))
            case Union():
                tag = Symbol(f"{name}.tag", table, 0, len(type_.members) - 1)
                members = (
                    self.unknown(member, f"{name}.{place}", at, table)
                    for place, member in enumerate(type_.members)
                )
                return record(Term("symbol", Sort.INT, at, tag), *members)
            case Seq(item=item) if item is not NEVER:
                size = Term("symbol", Sort.INT, at, Symbol(f"{name}.len", table, 0))
                if not at:
                    self.tables[name] = size
                return lists.table(size, lambda k: self.unknown(item, f"{name}.at", (*at, k), name))
        if type_ in (INT, BOOL):
            return Term("symbol", Sort.INT if type_ is INT else Sort.BOOL, at, Symbol(name, table))
        return arbitrary(type_)


def _plain(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", text)


def labels_of(struct: Struct) -> list[str]:
    """Names for the fields that SMT-LIB takes, and no two the same."""
    names = field_names(struct.cls) if is_record(struct.cls) else ("",) * len(struct.fields)
    return [name if name and name == _plain(name) else str(n) for n, name in enumerate(names)]


@dataclass(frozen=True)
class Place:
    """A field of a record, or of a record in one."""

    name: str
    path: tuple[int, ...]
    type: Type

    def __call__(self, value: Term) -> Term:
        for step in self.path:
            value = VOID if value == VOID else value.args[step]
        return value

    def replaced(self, value: Term, new: Term) -> Term:
        if not self.path:
            return new
        step, fields = self.path[0], list(value.args)
        fields[step] = Place(self.name, self.path[1:], self.type).replaced(fields[step], new)
        return record(*fields)


def places(type_: Type, name: str = "state", path: tuple[int, ...] = ()) -> list[Place]:
    if not isinstance(type_, Struct):
        return [Place(name, path, type_)]
    fields = enumerate(zip(type_.fields, labels_of(type_), strict=True))
    return [p for n, (field, label) in fields for p in places(field, f"{name}.{label}", (*path, n))]


def is_older(term: Term, serial: int) -> bool:
    """Whether all its symbols were named by the time that `Symbols.serial` was `serial`."""
    return all(name[0] != "v" or int(name[1 : name.index("_")]) <= serial for name in term.free)


def arbitrary(type_: Type) -> Term:
    """Some value of the type, for a place that no run reaches."""
    match type_:
        case Struct():
            return record(*map(arbitrary, type_.fields))
        case Union():
            return record(t.ZERO, *map(arbitrary, type_.members))
        case Seq():
            return lists.EMPTY
    return t.ZERO if type_ is INT else t.FALSE if type_ is BOOL else record()


def filled(type_: Type, value: Term) -> Term:
    """With nothing void in it, but for the members of unions."""
    if value == VOID:
        return arbitrary(type_)
    return record(*map(filled, type_.fields, value.args)) if isinstance(type_, Struct) else value


def wrap(union: Union, index: int, member: Term) -> Term:
    members = (member if place == index else VOID for place in range(len(union.members)))
    return record(t.number(index), *members)


class WrongType(TypeError):
    """A Python value is not what its type hint says."""


def from_python(type_: Type, value: Any) -> Term:
    if type_ is INT and type(value) is int:
        return t.number(value)
    if type_ is BOOL and type(value) is bool:
        return t.truth(value)
    match type_:
        case Unit() if Unit(value) == type_:
            return record()
        case Struct() if type(value) is type_.cls:
            if len(fields := field_values(value)) == len(type_.fields):
                return record(*map(from_python, type_.fields, fields))
        case Union():
            index = member_index(type_, value)
            return wrap(type_, index, from_python(type_.members[index], value))
        case Seq() if type(value) is type_.cls:
            return slots.literal([from_python(type_.item, each) for each in items_of(value)])
    raise WrongType(f"{value!r} does not fit its type hint")


def of_constant(atom: Const) -> Term:
    return t.number(atom.value) if atom.type is INT else from_python(atom.type, atom.value)


def same(left: Term, right: Term) -> Term:
    """That two values are alike in every part that can be read."""
    if VOID in (left, right):
        return t.TRUE
    if left.sort is not Sort.OTHER:
        return t.eq(left, right)
    if left.op == "record":
        return t.and_(*map(same, left.args, right.args))
    alike = lists.every(right, lambda item, at: same(lists.item(left, at), item))
    return t.and_(t.eq(lists.length(left), lists.length(right)), alike)


def scalars(value: Term) -> Iterator[Term]:
    """All that `to_python` may ask about."""
    if value.sort is not Sort.OTHER:
        yield value
    elif value.op == "record":
        for field in value.args:
            yield from scalars(field)
    elif value != VOID:
        yield lists.length(value)
        for position in range(SHOWN_ITEMS):
            yield from scalars(lists.item(value, t.number(position)))


def to_python(type_: Type, value: Term, valuation: Callable[[Term], int] = t.constant) -> Any:
    """A list of any length is cut short and ends in `MORE`, and a set or dict then comes as one."""
    if value == VOID:
        return MORE
    match type_:
        case Unit():
            return type_.value
        case Struct():
            fields = zip(type_.fields, value.args, strict=True)
            return build(type_.cls, [to_python(*field, valuation) for field in fields])
        case Union():
            index = valuation(value.args[0]) % len(type_.members)
            return to_python(type_.members[index], value.args[1 + index], valuation)
        case Seq() if value.op == "slots" or value == lists.EMPTY:
            present = (item for guard, item in slots.of(value) if valuation(guard))
            return type_.cls(to_python(type_.item, item, valuation) for item in present)
        case Seq():
            size = valuation(lists.length(value))
            items = [
                to_python(type_.item, lists.item(value, t.number(position)), valuation)
                for position in range(min(size, SHOWN_ITEMS))
            ] + [MORE] * (size > SHOWN_ITEMS)
            return tuple(items) if type_.cls is tuple else items
    return bool(valuation(value)) if type_ is BOOL else valuation(value)
