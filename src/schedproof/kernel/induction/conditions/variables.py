"""One variable of a loop, or one field of it, while its shape is widened lap by lap."""

from typing import NamedTuple

from schedproof.kernel.induction.conditions.shapes import Shapes
from schedproof.kernel.ir.types import Seq, Struct, Type
from schedproof.kernel.logic import lists
from schedproof.kernel.logic.lists import EMPTY
from schedproof.kernel.logic.terms import VOID, Term
from schedproof.kernel.logic.values import Place, places


def parts_of(type_: Type, value: Term, path: tuple[int, ...] = ()) -> list[Place]:
    """A record that holds a list is taken apart, so that the list can be seen to grow."""
    holds_list = any(isinstance(place.type, Seq) for place in places(type_))
    if not isinstance(type_, Struct) or value == VOID or (path and not holds_list):
        return [Place("".join(f".{step}" for step in path[1:]), path, type_)]
    fields = enumerate(zip(type_.fields, value.args, strict=True))
    return [place for n, field in fields for place in parts_of(*field, (*path, n))]


class Shape(NamedTuple):
    whole: Term
    added: Term | None = None
    """If the list is only appended to: what earlier laps have appended."""
    is_selection: bool = False


class Variable:
    def __init__(self, shapes: Shapes, place: Place, name: str, entry: Term, keyed: bool) -> None:
        self.place = place
        self._shapes, self._name, self._keyed = shapes, name + place.name, keyed
        self._entry, self._seen = entry, [entry]
        self._grows = isinstance(place.type, Seq) and entry != VOID
        self._appends: list[list[tuple[Term, Term]]] = []

    def shape(self, over: Term | None, lap: Term) -> Shape:
        """One that covers all that has been seen."""
        shapes, type_ = self._shapes, self.place.type
        if not self._grows:
            return Shape(shapes.covering(type_, self._name, self._seen, keyed=self._keyed))
        added = shapes.selection(self._name, over, lap, self._appends)
        if added is not None:
            return Shape(lists.concat(self._entry, added), added, is_selection=True)
        items = [lists.append(EMPTY, *each) for appends in self._appends for each in appends]
        added = shapes.covering(type_, self._name, [EMPTY, *items])
        return Shape(lists.concat(self._entry, added), added)

    def saw(self, shape: Shape, following: Term) -> tuple[Term, Term, Term]:
        """A lap led from `shape` to `following`. Gives what changes: on entry, before and after."""
        self._seen.append(following)
        root, appends = lists.appended(following)
        self._grows = self._grows and root == shape.whole
        if not self._grows or shape.added is None:
            return self._entry, shape.whole, following
        self._appends.append(appends)
        longer = shape.added
        for guard, value in appends:
            longer = lists.append(longer, guard, value)
        return EMPTY, shape.added, longer
