"""Truth, equality, identity, order and membership."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from types import MethodType, UnionType
from typing import Any

from schedproof.kernel.ir import Atom, Const, Op, Var
from schedproof.kernel.ir.joins import members
from schedproof.kernel.ir.types import BOOL, INT, AnyOther, Union, Unit
from schedproof.kernel.python import inspection
from schedproof.kernel.python.library import builtins
from schedproof.kernel.python.lowering import (
    attributes,
    calls,
    control,
    dicts_and_sets,
    floats,
    iteration,
    objects,
    special_methods,
    storage,
)
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import (
    Iterator,
    RawMemory,
    arity,
    class_of,
    has_no_items,
    is_local_function,
    is_plain_tuple,
    require_usual,
    unchecked_class_of,
)
from schedproof.kernel.python.lowering.lessons import Aliased
from schedproof.kernel.python.lowering.static_values import (
    FALSE,
    NOTHING,
    ONE,
    TRUE,
    ZERO,
    Cell,
    Closure,
    Indexed,
    Instance,
    Keywords,
    Literal,
    Opaque,
    Partial,
    Primitive,
    Range,
    Stream,
    Value,
    integer,
    is_unit,
    lift,
    reference_class,
)
from schedproof.kernel.python.understood import Kind, Use

_SETS = (set, frozenset)
_NONE = type(None)
_MADE_ANEW = (int, str, float, MethodType, UnionType)


def boolean(value: object) -> Const:
    return TRUE if value else FALSE


def number(b: Builder, value: Value, use: Use = Use.NUMBER) -> Atom | None:
    """The int that a value counts as in this use, if it does. A union must be split first."""
    if isinstance(value, Var | Const) and value.type in (INT, BOOL):
        return value if value.type is INT else b.select(value, ONE, ZERO)
    if isinstance(value, Const) and _is_simple(value, use) and isinstance(value.value, int):
        return integer(int.__int__(value.value))
    return None


def _both(b: Builder, left: Value, right: Value, use: Callable[[Value, Value], Atom]) -> Atom:
    return control.as_bool(
        control.split(b, left, lambda x: control.split(b, right, lambda y: use(x, y)))
    )


def _is_simple(value: Value, use: Use) -> bool:
    """A constant for which this use runs no code of the user's, so that it can be done now."""
    if not isinstance(value, Const):
        return False
    if is_local_function(value):
        return use is Use.TRUTH
    cls = type(value.value)
    is_plain = inspection.kind_of(cls) in (Kind.BUILT_IN, Kind.ENUM, Kind.OBJECT)
    is_nan = cls is float and math.isnan(value.value)
    return is_plain and cls is not AnyOther and not is_nan and not inspection.overrides(cls, use)


def truth(b: Builder, value: Value) -> Atom:
    if control.is_union(value):
        return control.as_bool(control.split(b, value, lambda member: truth(b, member)))
    if isinstance(value, Const) and _is_simple(value, Use.TRUTH):
        return boolean(value.value)
    if isinstance(value, Var) and value.type in (INT, BOOL):
        return value if value.type is BOOL else b.compute(Op.NOT, b.compute(Op.EQ, value, ZERO))
    if isinstance(value, Range):
        return b.compute(Op.LT, ZERO, value.count)
    cls = class_of(b, value)
    if cls is float:
        return floats.is_true(b, value)
    if (answer := special_methods.run(b, value, "__bool__")) is not None:
        if storage.checked_type(b, answer) is BOOL:
            return control.as_bool(answer)
    elif (length := special_methods.length(b, value)) is not None:
        return b.compute(Op.LT, ZERO, length)
    elif (size := arity(value)) is not None:
        return boolean(size or not issubclass(cls, tuple))
    elif inspection.kind_of(cls) in (Kind.DATACLASS, Kind.OBJECT, Kind.MODEL):
        return TRUE
    elif cls in (list, tuple, dict, *_SETS):
        return b.compute(Op.LT, ZERO, b.length(storage.peek(b, value)))
    elif isinstance(value, Indexed) and value.once is None:  # a view of a dict
        return b.compute(Op.LT, ZERO, value.count())
    elif isinstance(value, Keywords):
        return boolean(value.values)
    elif isinstance(value, Closure | Partial | Primitive | Indexed | Stream):
        return TRUE
    b.refuse(f"the truth of a {cls.__name__} is not compiled")


def _by_tag(b: Builder, left: Value, right: Value, same: Callable[[Any, Any], bool]) -> Atom | None:
    """Compares a union with a constant by its tag alone, which lets later code rely on it."""
    for union, constant in ((left, right), (right, left)):
        if isinstance(union, Var) and isinstance(union.type, Union) and is_unit(constant):
            assert isinstance(constant, Const)
            indexes = frozenset(
                index
                for index, member in enumerate(union.type.members)
                if isinstance(member, Unit) and same(member.value, constant.value)
            )
            return control.holds_member(b, union, indexes)
    return None


def identical(b: Builder, left: Value, right: Value) -> Atom:
    def is_singleton(value: Value) -> bool:
        """Whether CPython has one object for this constant, however often it is evaluated."""
        if not isinstance(value, Const):
            return False
        cls = type(value.value)
        return (
            not is_local_function(value)
            and cls not in _MADE_ANEW
            and cls is not AnyOther
            and inspection.kind_of(cls) is not None
        )

    def one(left: Value, right: Value) -> Atom:
        classes = unchecked_class_of(b, left), unchecked_class_of(b, right)
        if AnyOther in classes and _NONE not in classes:
            b.give_up("a value that may be of any type is used")
        if Iterator not in classes and classes[0] is not classes[1]:
            return FALSE
        if classes == (bool, bool):
            return equal(b, left, right)
        if is_singleton(left) or is_singleton(right):
            return boolean(left == right)
        if all(isinstance(each, Instance) or reference_class(each) for each in (left, right)):
            return objects.same_object(b, left, right)
        if all(isinstance(each, Cell) or reference_class(each) for each in (left, right)):
            return boolean(left is right)
        if classes[0] in (list, dict, set):
            raise Aliased("`is` on a stored list is not compiled", b.where, "use == or !=", None)
        for each in (left, right):
            if arity(each) is not None and inspection.is_changeable(classes[0]):
                objects.need_identity(b, each, "`is`")
        b.refuse(f"`is` on {classes[0].__name__} objects is not compiled", "use == or !=")

    is_open = any(
        Unit(AnyOther.VALUE) in members(each.type)
        for each in (left, right)
        if isinstance(each, Var)
    )
    has_tag = NOTHING in (left, right) if is_open else is_singleton(left) or is_singleton(right)
    by_tag = has_tag and _by_tag(b, left, right, operator.is_)
    return by_tag or _both(b, left, right, one)


def equal(b: Builder, left: Value, right: Value, *, directly: bool = False) -> Atom:
    """A container first asks whether two objects are one, and so does not ask `directly`."""
    for union, constant in ((left, right), (right, left)):
        if isinstance(union, Var) and isinstance(union.type, Union):
            units = [Const(m.value, m) for m in union.type.members if isinstance(m, Unit)]
            is_enum = len(units) == len(union.type.members) and all(
                _is_simple(each, Use.EQUALITY) for each in (constant, *units)
            )
            if is_enum and (found := _by_tag(b, left, right, operator.eq)):
                return found
    return _both(b, left, right, lambda x, y: _equal(b, x, y, directly))


def _equal(b: Builder, left: Value, right: Value, directly: bool) -> Atom:
    if _is_simple(left, Use.EQUALITY) and _is_simple(right, Use.EQUALITY):
        assert isinstance(left, Const) and isinstance(right, Const)
        return boolean(left.value == right.value)
    x, y = number(b, left, Use.EQUALITY), number(b, right, Use.EQUALITY)
    if x is not None and y is not None:
        return b.compute(Op.EQ, x, y)
    classes = class_of(b, left), class_of(b, right)
    if (ordinals := _ordinals(b, left, right, Use.EQUALITY)) is not None:
        return b.compute(Op.EQ, *ordinals)
    users = [cls for cls in classes if inspection.kind_of(cls) is not Kind.MODEL]
    has_ne = any(inspection.own_method(cls, "__ne__") is not inspection.MISSING for cls in classes)
    may_run = directly or not any(inspection.overrides(cls, Use.EQUALITY) for cls in users)
    if (
        may_run
        and not has_ne
        and (own := special_methods.comparison(b, left, right, ("__eq__", "__eq__")))
    ):
        return own
    for value, cls in zip((left, right), classes, strict=True):
        require_usual(b, cls, Use.EQUALITY)
        if (
            cls in (Iterator, range, RawMemory)
            or isinstance(value, Opaque | Closure)
            or (is_unit(value) and not _is_simple(value, Use.EQUALITY))
        ):
            b.refuse(f"== on {cls.__name__} objects is not compiled")
    if all(issubclass(cls, tuple) for cls in classes) or classes == (list, list):
        if arity(left) is None or arity(right) is None:
            return truth(b, calls.call_python(b, builtins.same_items, left, right))
        if arity(left) != arity(right):
            return FALSE
        return _all_equal(b, storage.fields(b, left), storage.fields(b, right))
    if all(cls in _SETS for cls in classes):
        sizes = [b.length(storage.peek(b, each)) for each in (left, right)]
        return _and(b, b.compute(Op.EQ, *sizes), lambda: _is_subset(b, left, right))
    if classes[0] is not classes[1]:
        return FALSE
    if classes[0] is dict:
        return truth(b, calls.call_python(b, builtins.same_entries, left, right))
    if inspection.generated_fields(classes[0], "__eq__") is None:
        return identical(b, left, right)
    same = _all_equal(b, _compared(b, left, "__eq__"), _compared(b, right, "__eq__"))
    if b.unordered and not directly:
        _require_order_to_agree(b, left, right, same)
    return same


def _require_order_to_agree(b: Builder, left: Value, right: Value, same: Atom) -> None:
    """A subclass may compare more fields than the order that it inherits does.

    Tuples stop at the first items that differ. If neither of those is less, the tuples tie while
    others with equal items do not, which is no order, and what a sort gives is up to CPython.
    """
    cls = class_of(b, left)
    compared, ordered = (inspection.generated_fields(cls, name) for name in ("__eq__", "__lt__"))
    if ordered is None or compared is None or set(ordered) == set(compared):
        return
    if not set(ordered) < set(compared):
        b.refuse(f"the order of {cls.__name__} objects is not compiled", "compare a key")
    if b.breaks_ties:
        tie = _all_equal(b, _compared(b, left, "__lt__"), _compared(b, right, "__lt__"))
        cause = f"a sort meets two {cls.__name__} objects that differ, though neither is less"
        is_loose = b.compute(Op.AND, tie, b.compute(Op.NOT, same))
        control.when(b, is_loose, lambda: b.give_up(cause, f"it never happens that {cause}"))


def _ordinals(b: Builder, left: Value, right: Value, use: Use) -> tuple[Atom, Atom] | None:
    """Two ints that compare as these do, if one is a float and the other a float or an int."""
    pair = (left, right)
    are_floats = [class_of(b, each) is float for each in pair]
    are_real = (
        is_float or number(b, each, use) for each, is_float in zip(pair, are_floats, strict=True)
    )
    if not (any(are_floats) and all(are_real)):
        return None
    if not all(are_floats) and isinstance(pair[are_floats.index(True)], Const):
        # An infinity is a common stand-in for "none yet", and any int will do against it.
        left, right = (
            each if is_float else ZERO for each, is_float in zip(pair, are_floats, strict=True)
        )
    return floats.ordinals(b, left, right)


def _compared(b: Builder, record: Value, method: str) -> list[Value]:
    """The fields that a dataclass's generated method looks at."""
    cls = class_of(b, record)
    names = inspection.generated_fields(cls, method)
    if names is None:
        b.refuse(f"{cls.__name__} objects are compared by identity or by their own method")
    return [attributes.attribute(b, record, name) for name in names]


def _and(b: Builder, first: Atom, second: Callable[[], Atom]) -> Atom:
    return control.as_bool(control.branch(b, first, second, lambda: FALSE))


def _all_equal(b: Builder, lefts: Sequence[Value], rights: Sequence[Value]) -> Atom:
    if len(lefts) <= 1:
        return equal(b, lefts[0], rights[0]) if lefts else TRUE
    return _and(b, equal(b, lefts[0], rights[0]), lambda: _all_equal(b, lefts[1:], rights[1:]))


def _is_subset(b: Builder, left: Value, right: Value) -> Atom:
    return truth(b, calls.call_python(b, builtins.is_subset, iteration.members(b, left), right))


def less(b: Builder, left: Value, right: Value, *, or_equal: bool, swapped: bool = False) -> Atom:
    """With `swapped`, the code says `right > left`, which asks the other object first."""
    return _both(b, left, right, lambda x, y: _less(b, x, y, or_equal, swapped))


def _less(b: Builder, left: Value, right: Value, or_equal: bool, swapped: bool) -> Atom:
    x, y = number(b, left, Use.ORDER), number(b, right, Use.ORDER)
    if x is not None and y is not None:
        return b.compute(Op.LE if or_equal else Op.LT, x, y)
    classes = class_of(b, left), class_of(b, right)
    if (ordinals := _ordinals(b, left, right, Use.ORDER)) is not None:
        return b.compute(Op.LE if or_equal else Op.LT, *ordinals)
    names = ("__le__", "__ge__") if or_equal else ("__lt__", "__gt__")
    # An order of the user's may be inconsistent, and then what a sort gives is up to CPython.
    users = [cls for cls in classes if inspection.kind_of(cls) is not Kind.MODEL]
    if not (b.unordered and any(inspection.overrides(cls, Use.ORDER) for cls in users)):
        asked = (right, left, names[::-1]) if swapped else (left, right, names)
        if (own := special_methods.comparison(b, *asked)) is not None:
            return own
    for value, cls in zip((left, right), classes, strict=True):
        require_usual(b, cls, Use.ORDER, "compare a key")
        if is_unit(value) and not _is_simple(value, Use.ORDER):
            b.refuse(f"the order of {cls.__name__} objects is not compiled", "compare a key")
    if all(issubclass(cls, tuple) for cls in classes) or classes == (list, list):
        if arity(left) is None or arity(right) is None:
            model, pair = (
                (builtins.follows, (right, left)) if swapped else (builtins.precedes, (left, right))
            )
            return truth(b, calls.call_python(b, model, *pair, boolean(or_equal)))
        return _lexical(b, storage.fields(b, left), storage.fields(b, right), or_equal, swapped)
    orders = [inspection.generated_fields(classes[0], name) for name in Use.ORDER.value]
    if classes[0] is classes[1] and orders != [None] * len(orders):
        if any(fields != orders[0] for fields in orders):
            b.refuse(f"the order of {classes[0].__name__} objects is not compiled", "compare a key")
        return _lexical(
            b, _compared(b, left, "__lt__"), _compared(b, right, "__lt__"), or_equal, swapped
        )
    if all(cls in _SETS for cls in classes) and not b.unordered:
        sizes = [b.length(storage.peek(b, each)) for each in (left, right)]
        fewer = b.compute(Op.LE if or_equal else Op.LT, *sizes)
        return _and(b, fewer, lambda: _is_subset(b, left, right))
    if (
        isinstance(left, Const)
        and isinstance(right, Const)
        and all(issubclass(c, str) for c in classes)
    ):
        return boolean(left.value <= right.value if or_equal else left.value < right.value)
    if all(
        cls in (int, bool, float, list, dict, tuple, _NONE)
        or arity(each) is not None
        or is_unit(each)
        or objects.mutable_class(each)
        for each, cls in zip((left, right), classes, strict=True)
    ):
        b.throw(TypeError)
    b.refuse(f"the order of {classes[0].__name__} and {classes[1].__name__} is not compiled")


def _lexical(
    b: Builder, lefts: Sequence[Value], rights: Sequence[Value], or_equal: bool, swapped: bool
) -> Atom:
    if not lefts or not rights:
        return boolean(len(lefts) <= len(rights) if or_equal else len(lefts) < len(rights))
    with b.breaking_ties(b.breaks_ties and len(lefts) + len(rights) > 2):
        same = equal(b, lefts[0], rights[0])
    return control.as_bool(
        control.branch(
            b,
            same,
            lambda: _lexical(b, lefts[1:], rights[1:], or_equal, swapped),
            lambda: less(b, lefts[0], rights[0], or_equal=or_equal, swapped=swapped),
        )
    )


def contains(b: Builder, container: Value, item: Value) -> Atom:
    def within(container: Value) -> Atom:
        cls = class_of(b, container)
        if cls in (dict, *_SETS):
            return dicts_and_sets.has(b, container, item)
        if (answer := special_methods.run(b, container, "__contains__", item)) is not None:
            return truth(b, answer)
        if isinstance(container, Range) and container.step == ONE and class_of_item is int:
            offset = b.compute(Op.SUB, storage.atom(b, item), container.start)
            low, high = b.compute(Op.LE, ZERO, offset), b.compute(Op.LT, offset, container.count)
            return b.compute(Op.AND, low, high)
        if isinstance(container, Indexed) and container.once is None:
            dicts_and_sets.require_hashable(b, storage.checked_type(b, item))  # as a dict's keys do
        elif not (cls in (list, range, Iterator) or is_plain_tuple(b, container)):
            if has_no_items(b, container):
                b.throw(TypeError)
            b.refuse(f"`in` on a {cls.__name__} is not compiled")
        if isinstance(container, Literal):
            container = lift(tuple(container.value))
        return truth(b, calls.call_python(b, builtins.contains, container, item))

    class_of_item = None if control.is_union(item) else unchecked_class_of(b, item)
    return control.as_bool(control.split(b, container, within))
