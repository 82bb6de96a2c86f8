"""The smallest type that holds the values of several types."""

from collections.abc import Iterable

from schedproof.kernel.ir.types import NEVER, Seq, Struct, Type, Union


def members(type_: Type) -> tuple[Type, ...]:
    if isinstance(type_, Union):
        return type_.members
    return () if type_ is NEVER else (type_,)


def same_family(left: Type, right: Type) -> bool:
    """A union has at most one member of each family."""
    if isinstance(left, Struct | Seq) and isinstance(right, Struct | Seq):
        return left.cls is right.cls
    return left == right


def join(left: Type, right: Type) -> Type:
    if left == right:
        return left
    joined = list(members(left))
    for member in members(right):
        for index, other in enumerate(joined):
            if same_family(other, member):
                joined[index] = _join_family(other, member)
                break
        else:
            joined.append(member)
    return joined[0] if len(joined) == 1 else Union(tuple(joined))


def join_all(types: Iterable[Type]) -> Type:
    joined: Type = NEVER
    for type_ in types:
        joined = join(joined, type_)
    return joined


def _join_family(left: Type, right: Type) -> Type:
    if not isinstance(left, Struct | Seq) or not isinstance(right, Struct | Seq):
        return left
    if (
        isinstance(left, Struct)
        and isinstance(right, Struct)
        and len(left.fields) == len(right.fields)
    ):
        return Struct(left.cls, tuple(map(join, left.fields, right.fields)))
    return Seq(left.cls, join(item_type(left), item_type(right)))


def item_type(type_: Struct | Seq) -> Type:
    return type_.item if isinstance(type_, Seq) else join_all(type_.fields)


def parts(type_: Type) -> tuple[Type, ...]:
    match type_:
        case Struct():
            return type_.fields
        case Seq():
            return (type_.item,)
        case Union():
            return type_.members
    return ()


def has_mutable(type_: Type) -> bool:
    """Whether a value of this type is, or holds, a list, a dict or a set."""
    if isinstance(type_, Seq) and type_.cls in (list, dict, set):
        return True
    return any(map(has_mutable, parts(type_)))


def within(type_: Type) -> list[Type]:
    """The type, its parts, their parts, and so on."""
    return [type_, *(each for part in parts(type_) for each in within(part))]
