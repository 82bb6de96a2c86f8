"""Values as flat rows of ints, and how operations move those ints about.

A value's leaves are its ints and bools, the tag of each union and the length of each sequence, in
order. The items of a sequence share one set of leaves. A set of leaves is a bit mask.
"""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple, get_args

from schedproof.kernel.ir import Atom, Let, Op
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.records import field_hints, field_names, is_record, role_of
from schedproof.kernel.ir.types import BOOL, INT, Buffer, Seq, Struct, Type, Union


def width(type_: Type) -> int:
    if type_ is INT or type_ is BOOL:
        return 1
    if isinstance(type_, Struct | Seq | Union):
        return _offsets(type_)[-1]
    return int(isinstance(type_, Buffer))


def _offsets(type_: Type) -> tuple[int, ...]:
    # Types are compared by structure, which makes a dict of them slower than this.
    known: tuple[int, ...] | None = type_.__dict__.get("_offsets")
    if known is None:
        own = int(not isinstance(type_, Struct))
        known = type_.__dict__["_offsets"] = (*accumulate(map(width, parts(type_)), initial=own),)
    return known


def everything(type_: Type) -> int:
    return (1 << width(type_)) - 1


def offset(type_: Type, index: int) -> int:
    """Where the leaves of field or member `index`, or of the items, begin."""
    return _offsets(type_)[index]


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


_MOVING: dict[Op, int | None] = {
    **dict.fromkeys((Op.MAKE, Op.FIELD, Op.WRAP, Op.UNWRAP, Op.FLAG, Op.CARRY), 0),
    **{Op.SELECT: 1, Op.APPEND: 1, Op.STORE: 2},
    **dict.fromkeys((Op.ITEM, Op.SLICE, Op.COPY, Op.CONCAT)),
}
"""The operations that copy leaves, and how many of their arguments they look at, if not all."""


class Move(NamedTuple):
    """`size` leaves of `source`, from `start` on, become the target's from `to` on."""

    source: Atom
    start: int
    to: int
    size: int


def moves(let: Let) -> list[Move]:
    """The leaves that an operation copies as they are."""
    if let.op not in _MOVING:
        return []
    type_, args = let.target.type, let.args
    size = width(type_)
    match let.op:
        case Op.FIELD | Op.UNWRAP | Op.ITEM:
            return [Move(args[0], offset(args[0].type, let.index), 0, size)]
        case Op.MAKE:
            return [Move(arg, 0, offset(type_, n), width(arg.type)) for n, arg in enumerate(args)]
        case Op.SELECT:
            return [Move(arg, 0, 0, size) for arg in args[1:]]
        case Op.FLAG | Op.CARRY:
            return [Move(args[0], 0, 0, size)]
        case Op.WRAP:
            return [Move(args[0], 0, offset(type_, let.index), width(args[0].type))]
        case Op.APPEND | Op.STORE:
            return [Move(args[0], 1, 1, size - 1), Move(args[-1], 0, 1, size - 1)]
    return [Move(arg, 1, 1, size - 1) for arg in args if isinstance(arg.type, Seq)]


def operands(let: Let) -> tuple[Atom, ...]:
    """The arguments whose first leaf an operation looks at: an int, a tag or a length."""
    return let.args[: _MOVING.get(let.op)]
