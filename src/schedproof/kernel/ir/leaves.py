"""Values as flat rows of ints, and how operations move those ints about.

A value's leaves are its ints and bools, the tag of each union and the length of each sequence, in
order. The items of a sequence share one set of leaves. A set of leaves is a bit mask.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, get_args

from schedproof.kernel.ir import Atom, Let, Op
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.records import field_hints, field_names, is_record, role_of
from schedproof.kernel.ir.types import NEVER, Seq, Struct, Type, Union, Unit


def width(type_: Type) -> int:
    if isinstance(type_, Struct | Seq | Union):
        # Types are compared by structure, which makes a dict of them slower than this.
        known: int | None = type_.__dict__.get("_width")
        if known is None:
            known = (not isinstance(type_, Struct)) + sum(map(width, parts(type_)))
            type_.__dict__["_width"] = known
        return known
    return 0 if isinstance(type_, Unit) or type_ is NEVER else 1


def everything(type_: Type) -> int:
    return (1 << width(type_)) - 1


def offset(type_: Type, index: int) -> int:
    """Where the leaves of field or member `index`, or of the items, begin."""
    return (not isinstance(type_, Struct)) + sum(map(width, parts(type_)[:index]))


def part_mask(type_: Type, index: int, mask: int) -> int:
    return mask >> offset(type_, index) & everything(parts(type_)[index])


@dataclass(frozen=True)
class Leaf:
    type: Type
    """Of the int or bool itself, or of the union or sequence whose tag or length this is."""
    field: str
    role: str | None
    holders: int
    """The tags and lengths that say whether this leaf exists."""
    is_repeated: bool
    is_in_memory: bool
    """It is in a field that holds whatever a user's code wants to remember."""


def leaves_of(type_: Type) -> list[Leaf]:
    found: list[Leaf] = []

    def visit(leaf: Leaf) -> None:
        type_ = leaf.type
        if isinstance(type_, Struct):
            for index, inner in enumerate(type_.fields):
                visit(replace(_in_field(leaf, type_.cls, index), type=inner))
        elif width(type_):
            holders = leaf.holders | 1 << len(found)
            found.append(leaf)
            is_repeated = leaf.is_repeated or isinstance(type_, Seq)
            for inner in parts(type_):
                visit(replace(leaf, type=inner, holders=holders, is_repeated=is_repeated))

    visit(Leaf(type_, "", None, 0, is_repeated=False, is_in_memory=False))
    return found


def _in_field(leaf: Leaf, cls: type, index: int) -> Leaf:
    if not is_record(cls):
        return leaf
    field = field_names(cls)[index]
    is_in_memory = leaf.is_in_memory or "memory" in get_args(field_hints(cls)[field])[1:]
    return replace(leaf, field=field, role=role_of(cls, field), is_in_memory=is_in_memory)


class Move(NamedTuple):
    """`size` leaves of `source`, from `start` on, become the target's from `to` on."""

    source: Atom
    start: int
    to: int
    size: int


def moves(let: Let) -> Iterator[Move]:
    """The leaves that an operation copies as they are."""
    type_, args = let.target.type, let.args
    size = width(type_)
    match let.op:
        case Op.SELECT:
            yield from (Move(arg, 0, 0, size) for arg in args[1:])
        case Op.FLAG | Op.CARRY:
            yield Move(args[0], 0, 0, size)
        case Op.MAKE:
            to = 0
            for arg in args:
                yield Move(arg, 0, to, width(arg.type))
                to += width(arg.type)
        case Op.FIELD | Op.UNWRAP | Op.ITEM:
            yield Move(args[0], offset(args[0].type, let.index), 0, size)
        case Op.WRAP:
            yield Move(args[0], 0, offset(type_, let.index), width(args[0].type))
        case Op.APPEND | Op.STORE:
            yield Move(args[0], 1, 1, size - 1)
            yield Move(args[-1], 0, 1, size - 1)
        case Op.SLICE | Op.COPY | Op.CONCAT:
            yield from (Move(arg, 1, 1, size - 1) for arg in args if isinstance(arg.type, Seq))


def operands(let: Let) -> tuple[Atom, ...]:
    """The arguments whose first leaf an operation looks at: an int, a tag or a length."""
    match let.op:
        case Op.MAKE | Op.FIELD | Op.WRAP | Op.UNWRAP | Op.FLAG | Op.CARRY:
            return ()
        case Op.SELECT:
            return let.args[:1]
        case Op.APPEND | Op.STORE:
            return let.args[:-1]
    return let.args
