"""The lowering of each function in `understood.FUNCTIONS`: that of `f` is `f_`."""

from __future__ import annotations

import ast
import logging
import operator
import sys
import threading
import typing
from collections import deque
from contextlib import suppress
from fractions import Fraction
from functools import partial
from types import FunctionType, UnionType
from typing import Any

from schedproof.kernel.ir import Atom, Const, Op
from schedproof.kernel.ir.types import INT, AnyOther, Unit
from schedproof.kernel.python import inspection, understood
from schedproof.kernel.python.library import averages, builtins, iterators, numbers
from schedproof.kernel.python.lowering import (
    arithmetic,
    attributes,
    calls,
    comparisons,
    construction,
    control,
    dicts_and_sets,
    effects,
    floats,
    formatting,
    intrinsic_calls,
    iteration,
    lists,
    special_methods,
    storage,
    subscripts,
)
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import (
    Iterator,
    arity,
    class_of,
    has_no_items,
    is_plain_tuple,
    require_usual,
)
from schedproof.kernel.python.lowering.set_order import ahead_of_need, in_any_order
from schedproof.kernel.python.lowering.static_values import (
    FALSE,
    NOTHING,
    ONE,
    TRUE,
    ZERO,
    ClosedFunction,
    Closure,
    Indexed,
    Keywords,
    Pack,
    Partial,
    Primitive,
    Range,
    Stream,
    Value,
    integer,
    lift,
)
from schedproof.kernel.python.tables_by_id import TableById
from schedproof.kernel.python.understood import Use
from schedspec.machine import default_of

if typing.TYPE_CHECKING:
    from schedproof.kernel.python.lowering.methods import Lowering

_NO_ITERATORS = (int, bool, float, str, list, tuple, dict, set, frozenset, deque, Fraction)
_EMPTY = Pack(tuple, ())
# By identity, because a callable of the user's need not be hashable.
_NAMES = {id(function): f"{function.__name__}_" for function in understood.FUNCTIONS}


def lowering_of(function: object) -> Lowering | None:
    if id(function) not in _NAMES:
        return None
    name = _NAMES[id(function)]
    lowering: Lowering = globals().get(name) or getattr(intrinsic_calls, name)
    return lowering


def known_object(b: Builder, target: Any) -> Value | None:
    """The meaning of a callable object of a class that the subset knows."""
    if type(target) not in (operator.attrgetter, operator.itemgetter):
        return intrinsic_calls.known_object(b, target)
    return calls.call_python(b, type(target), *map(lift, target.__reduce__()[1]))


def _getter(is_attribute: bool) -> Lowering:
    def make(b: Builder, first: Value, /, *more: Value) -> Value:
        for key in (first, *more) if is_attribute else ():
            if not (isinstance(key, Const) and type(key.value) is str):
                b.refuse("attrgetter needs constant names")

        def one(source: Value, key: Any) -> Value:
            if not is_attribute:
                return subscripts.item(b, source, key)
            for name in key.value.split("."):
                source = attributes.attribute(b, source, name)
            return source

        def get(args: list[Value], keywords: dict[str, Value]) -> Value:
            if len(args) != 1 or keywords:
                b.throw(TypeError)
            found = tuple(one(args[0], key) for key in (first, *more))
            return Pack(tuple, found) if more else found[0]

        return Primitive(get, (first, *more))

    return make


attrgetter_, itemgetter_ = _getter(is_attribute=True), _getter(is_attribute=False)


def len_(b: Builder, value: Value, /) -> Value:
    def one(value: Value) -> Value:
        cls = class_of(b, value)
        if (own := special_methods.length(b, value)) is not None:
            return own
        if isinstance(value, Range):
            lists.within_machine_size(b, value.count)
            return value.count
        if isinstance(value, Indexed) and value.once is None:
            return value.count()
        if cls in (list, dict, set, frozenset) or is_plain_tuple(b, value):
            size = arity(value)
            return b.length(storage.peek(b, value)) if size is None else integer(size)
        if has_no_items(b, value):
            b.throw(TypeError)
        b.refuse(f"len of a {cls.__name__} is not compiled")

    return control.split(b, value, one)


def range_(b: Builder, first: Value, second: Value | None = None, by: Value = ONE, /) -> Value:
    bounds = (ZERO, first, by) if second is None else (first, second, by)
    start, stop, step = (arithmetic.as_int(b, bound) for bound in bounds)
    control.require(b, b.compute(Op.NOT, b.compute(Op.EQ, step, ZERO)), ValueError)
    count = b.compute(Op.SUB, stop, start)
    if step != ONE:
        floor = b.compute(Op.FLOORDIV, b.compute(Op.SUB, start, stop), step)
        count = b.compute(Op.SUB, ZERO, floor)
    count = b.select(b.compute(Op.LT, count, ZERO), ZERO, count)
    b.naturals.add(count)
    return Range(start, count, step)


def _extreme(largest: Const) -> Lowering:
    def find(
        b: Builder,
        first: Value,
        /,
        *more: Value,
        key: Value = NOTHING,
        default: Value | None = None,
    ) -> Value:
        if more and default is not None:
            b.throw(TypeError)
        given = (first, *more)
        if more and key == NOTHING and all(getattr(each, "type", None) is INT for each in given):
            best: Atom = storage.atom(b, first)
            for other in (storage.atom(b, each) for each in more):
                pair = (best, other) if largest.value else (other, best)
                best = b.select(b.compute(Op.LT, *pair), other, best)
            return best
        items = Pack(tuple, given) if more else in_any_order(b, first) if key == NOTHING else first
        fallback = () if default is None else (default,)
        return calls.call_python(b, builtins.extreme, items, key, largest, *fallback)

    return find


min_, max_ = _extreme(FALSE), _extreme(TRUE)


def sorted_(b: Builder, source: Value, /, *, key: Value = NOTHING, reverse: Value = FALSE) -> Value:
    items = iteration.to_sequence(b, in_any_order(b, source) if key == NOTHING else source, list)
    return storage.new_collection(b, lists.in_order(b, items, key, reverse))


def any_(b: Builder, items: Value, /) -> Value:
    return calls.call_python(b, builtins.any_true, ahead_of_need(b, items))


def all_(b: Builder, items: Value, /) -> Value:
    return calls.call_python(b, builtins.all_true, ahead_of_need(b, items))


def sum_(b: Builder, items: Value, /, start: Value = ZERO) -> Value:
    def one(start: Value) -> Value:
        cls = class_of(b, start)
        if issubclass(cls, str):
            b.refuse("a sum of strings is not compiled")
        # Tuples do not add up the same in any order.
        total = numbers.compensated_sum if sys.version_info >= (3, 12) else builtins.total
        return calls.call_python(b, total, in_any_order(b, items) if cls is int else items, start)

    return control.split(b, start, one)


def abs_(b: Builder, value: Value, /) -> Value:
    def one(value: Value) -> Value:
        if (own := special_methods.run(b, value, "__abs__")) is not None:
            return own
        if class_of(b, value) is float:
            return floats.compute(b, "fabs", value)
        number = arithmetic.as_int(b, value)
        return b.select(b.compute(Op.LT, number, ZERO), b.compute(Op.SUB, ZERO, number), number)

    return control.split(b, value, one)


def _without_own_arithmetic(b: Builder, value: Value) -> Value:
    require_usual(b, class_of(b, value), Use.NUMBER)
    return value


def divmod_(b: Builder, left: Value, right: Value, /) -> Value:
    for each in (left, right):
        control.split(b, each, partial(_without_own_arithmetic, b))
    results = (arithmetic.binary(b, op, left, right) for op in (ast.FloorDiv(), ast.Mod()))
    return Pack(tuple, tuple(results))


def zip_(b: Builder, first: Value, /, *more: Value, strict: Value = FALSE) -> Value:
    if strict not in (TRUE, FALSE):
        b.refuse("`strict` must be a constant")
    generators = [isinstance(each, Stream) for each in (first, *more)]
    if strict == FALSE and generators in ([True, False], [False, True]):
        model = iterators.zip_generator_with if generators[0] else iterators.zip_with_generator
        return calls.call_python(b, model, first, *more)
    return iteration.zipped(b, [first, *more], strict == TRUE)


def _classes_in(b: Builder, value: Value) -> tuple[type, ...]:
    if isinstance(value, Pack) and value.cls is tuple:
        return tuple(cls for item in value.items for cls in _classes_in(b, item))
    if isinstance(value, Const) and type(value.value) is UnionType:
        return _classes_in(b, lift(value.value.__args__))
    return (class_to_test(b, value),)


def class_to_test(b: Builder, value: Value) -> type:
    """A class of which an object is an instance just if the object's class is a subclass."""
    if not (isinstance(value, Const) and type(value.value) in understood.METACLASSES):
        b.refuse("only a constant class with no metaclass of its own can be tested for")
    if type(value.value) is type(typing.Protocol):
        b.refuse("testing for a protocol is not compiled")
    return typing.cast(type, value.value)


def isinstance_(b: Builder, value: Value, classes: Value, /) -> Value:
    asked = _classes_in(b, classes)

    def test(member: Value) -> bool:
        cls = class_of(b, member)
        # Whichever iterator it is, it is no record, number or collection.
        is_plain = all(c in _NO_ITERATORS or inspection.is_record_class(c) for c in asked)
        is_unknown = cls is Iterator and (isinstance(member, Keywords) or not is_plain)
        if is_unknown or cls is TableById:
            b.refuse("this isinstance is not compiled")
        return issubclass(cls, asked)

    if not control.is_union(value):
        return comparisons.boolean(test(value))
    union: Any = value
    if Unit(AnyOther.VALUE) in union.type.members:
        return control.split(b, value, lambda member: comparisons.boolean(test(member)))
    kinds = [storage.known(b.variable(member)) for member in union.type.members]
    return control.holds_member(
        b, union, frozenset(i for i, kind in enumerate(kinds) if test(kind))
    )


def float_(b: Builder, value: Value = ZERO, /) -> Value:
    def one(value: Value) -> Value:
        if isinstance(value, Const) and value in map(lift, ("inf", "-inf", "+inf")):
            return lift(float(value.value))
        if class_of(b, value) is Fraction:
            return special_methods.run(b, value, "__float__") or value
        return value if class_of(b, value) is float else floats.as_float(b, value)

    return control.split(b, value, one)


def dict_(b: Builder, source: Value = _EMPTY, /) -> Value:
    result = storage.empty(b, dict)
    dicts_and_sets.put_all(b, result, source)
    return result


def next_(b: Builder, source: Value, /, *default: Value) -> Value:
    may_have_own = not (default or control.is_union(source))
    if may_have_own and (own := special_methods.run(b, source, "__next__")) is not None:
        return own
    if getattr(source, "once", None) is None or len(default) > 1:
        b.refuse("next is compiled only on a generator expression or iter(...)")
    return calls.call_python(b, builtins.first, source, *default)


def iter_(b: Builder, source: Value, /) -> Value:
    return calls.call_python(b, builtins.mapped, lift(builtins.itself), source)


def enumerate_(b: Builder, iterable: Value, start: Value = ZERO) -> Value:
    return iteration.enumerated(b, iterable, arithmetic.as_int(b, start))


def reversed_(b: Builder, items: Value, /) -> Value:
    return iteration.reversed_(b, items)


def map_(b: Builder, function: Value, items: Value, /, *more: Value) -> Value:
    return calls.call_python(
        b, builtins.mapped_over if more else builtins.mapped, function, items, *more
    )


def filter_(b: Builder, function: Value, items: Value, /) -> Value:
    return calls.call_python(b, builtins.filtered, function, items)


def list_(b: Builder, items: Value = _EMPTY, /) -> Value:
    return iteration.to_sequence(b, items, list)


def tuple_(b: Builder, items: Value = _EMPTY, /) -> Value:
    return iteration.to_sequence(b, items, tuple)


def set_(b: Builder, items: Value = _EMPTY, /) -> Value:
    return dicts_and_sets.to_set(b, items)


def frozenset_(b: Builder, items: Value = _EMPTY, /) -> Value:
    return dicts_and_sets.to_set(b, items, frozenset)


def int_(b: Builder, value: Value = ZERO, /) -> Value:
    def one(value: Value) -> Value:
        is_whole = class_of(b, value) not in (float, Fraction)
        return (
            arithmetic.as_int(b, value) if is_whole else calls.call_python(b, numbers.trunc, value)
        )

    return control.split(b, value, one)


def callable_(b: Builder, value: Value, /) -> Value:
    def one(value: Value) -> Value:
        if isinstance(value, Closure | Partial | Primitive):
            return TRUE
        return comparisons.boolean(
            inspection.lookup(class_of(b, value), "__call__") is not inspection.MISSING
        )

    return control.split(b, value, one)


def pow_(b: Builder, base: Value, exp: Value) -> Value:
    return arithmetic.binary(b, ast.Pow(), base, exp)


def _logging(name: str) -> Lowering:
    return lambda b, /, *args: calls.call(
        b, effects.logging_method(b, logging.getLogger(), name), [*args]
    )


debug_, info_, warning_, error_, critical_ = map(
    _logging, ("debug", "info", "warning", "error", "critical")
)


def allocate_lock_(b: Builder) -> Value:
    return effects.new_lock(b, threading.Lock)


lock_ = allocate_lock_  # its name from Python 3.13 on


def RLock_(b: Builder) -> Value:
    return effects.new_lock(b, threading.RLock)


def fmean_(b: Builder, data: Value) -> Value:
    def one(data: Value) -> Value:
        if not special_methods.is_model(b, data):
            require_usual(b, class_of(b, data), Use.ITEMS)  # It would divide by `__len__`.
        return calls.call_python(b, averages.fmean, data)

    return control.split(b, data, one)


def bool_(b: Builder, value: Value = FALSE, /) -> Value:
    return comparisons.truth(b, value)


def str_(b: Builder, value: Value, /) -> Value:
    return formatting.converted(b, value, "__str__")


def repr_(b: Builder, value: Value, /) -> Value:
    return formatting.converted(b, value, "__repr__")


def print_(b: Builder, /, *values: Value, **options: Value) -> Value:
    return formatting.printed(b, values, options)


def replace_(b: Builder, record: Value, /, **changes: Value) -> Value:
    return construction.replaced(b, record, changes)


def partial_(b: Builder, function: Value, /, *args: Value, **named: Value) -> Value:
    is_callable = isinstance(function, Const) and callable(function.value)
    if not (is_callable or isinstance(function, Closure | Partial | Primitive)):
        b.refuse("`partial` is compiled only of a function")
    return Partial(function, args, named)


def default_of_(b: Builder, function: Value, parameter: Value) -> Value:
    if not (isinstance(parameter, Const) and type(name := parameter.value) is str):
        b.refuse("the name of a parameter must be a constant")
    if isinstance(function, Const) and type(function.value) is ClosedFunction:
        function = function.value.closure
    if isinstance(function, Closure):
        is_there = any(
            isinstance(each, ast.arg) and each.arg == name
            for each in ast.iter_child_nodes(function.node.args)
        )
        return Pack(tuple, (function.defaults.get(name, NOTHING),) * is_there)
    if isinstance(function, Partial) and name not in function.keywords:
        callee = function.callee
        if isinstance(callee, Const) and type(callee.value) is FunctionType:
            # Which arguments are bound decides the signature, and their values do not.
            blanks = [None] * len(function.args)
            function = lift(partial(callee.value, *blanks, **dict.fromkeys(function.keywords)))
    if isinstance(function, Const):
        plain = function.value.func if type(function.value) is partial else function.value
        if type(plain) is FunctionType and not vars(plain):
            with suppress(ValueError):
                return lift(default_of(function.value, name))
    b.refuse("the parameters of this callable are not known", "wrap it in a plain function")


def cast_(b: Builder, hint: Value, value: Value, /) -> Value:
    return value
