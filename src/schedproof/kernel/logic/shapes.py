"""The lengths of the sequences inside a symbolic value."""

from collections.abc import Iterator

from schedproof.kernel.logic import sequences
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Expr
from schedproof.kernel.logic.values import Choice, Items, Value


def parts(value: Value, present: Expr = True) -> Iterator[tuple[Expr, Value]]:
    """`value` and everything inside it, each with the condition under which it is there."""
    yield present, value
    if isinstance(value, tuple):
        for field in value:
            yield from parts(field, present)
    elif isinstance(value, Choice):
        for tag, member in enumerate(value.members):
            yield from parts(member, t.and_(present, t.eq(value.tag, tag)))
    elif isinstance(value, Items):
        for guard, item in value.slots:
            yield from parts(item, t.and_(present, guard))


def longest_in(value: Value) -> int:
    return max((len(part.slots) for _, part in parts(value) if isinstance(part, Items)), default=0)


def fits(value: Value, longest: int) -> Expr:
    """Whether no sequence has more than `longest` items."""
    found = ((there, part) for there, part in parts(value) if isinstance(part, Items))
    return t.and_(*(t.implies(there, t.le(items.length, longest)) for there, items in found))


def trimmed(value: Value, longest: int) -> Value:
    """The same value in at most `longest` slots a sequence, provided that it `fits`."""
    if isinstance(value, tuple):
        return tuple(trimmed(field, longest) for field in value)
    if isinstance(value, Choice):
        return Choice(value.tag, trimmed(value.members, longest))
    if isinstance(value, Items):
        items = sequences.packed(value, longest)
        slots = tuple((guard, trimmed(item, longest)) for guard, item in items.slots)
        return Items(slots, items.length, dense=True)
    return value
