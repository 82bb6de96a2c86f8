"""The unary and binary operators."""

from __future__ import annotations

import ast
from types import UnionType

from schedproof.kernel.huge_ints import FEW_REPEATS
from schedproof.kernel.ir import Atom, Const, Op
from schedproof.kernel.python import inspection, understood
from schedproof.kernel.python.library import builtins
from schedproof.kernel.python.lowering import (
    calls,
    comparisons,
    control,
    dicts_and_sets,
    floats,
    formatting,
    lists,
    special_methods,
    storage,
)
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import class_of, is_int, is_plain_tuple
from schedproof.kernel.python.lowering.static_values import (
    ONE,
    ZERO,
    Keys,
    Pack,
    Value,
    integer,
    lift,
)
from schedproof.kernel.python.understood import Use

_TOTAL = {
    ast.Add: Op.ADD,
    ast.Sub: Op.SUB,
    ast.Mult: Op.MUL,
    ast.BitAnd: Op.BITAND,
    ast.BitOr: Op.BITOR,
    ast.BitXor: Op.BITXOR,
}
_OF_SETS = {ast.BitOr: "|", ast.BitAnd: "&", ast.Sub: "-", ast.BitXor: "^"}
_NAMES: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Mod: "mod"},
    **{ast.FloorDiv: "floordiv", ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor"},
}
_UNARY = {ast.USub: "__neg__", ast.UAdd: "__pos__", ast.Invert: "__invert__"}
_MAX_EXPONENT = 16
_MOST_REPEATS, _HUGE = 1 << 24, 1 << 58
_PLAIN = (int, bool, float, type(None), list, tuple)


def as_int(b: Builder, value: Value) -> Atom:
    """For an index or a count."""

    def one(value: Value) -> Value:
        if (found := comparisons.number(b, value)) is not None:
            return found
        if (cls := class_of(b, value)) in _PLAIN:
            b.throw(TypeError)
        b.refuse(f"a {cls.__name__} stands where an int is needed")

    return value if is_int(value) else storage.atom(b, control.split(b, value, one))


def negate(b: Builder, operator: ast.unaryop, value: Value) -> Value:
    def one(value: Value) -> Value:
        if (own := special_methods.run(b, value, _UNARY[type(operator)])) is not None:
            return own
        if class_of(b, value) is float and not isinstance(operator, ast.Invert):
            if isinstance(operator, ast.UAdd):
                return value
            return (
                lift(-value.value) if isinstance(value, Const) else floats.compute(b, "fneg", value)
            )
        operand = as_int(b, value)
        if isinstance(operator, ast.UAdd):
            return operand
        return b.compute(Op.SUB, ZERO if isinstance(operator, ast.USub) else integer(-1), operand)

    return control.split(b, value, one)


def binary(b: Builder, operator: ast.operator, left: Value, right: Value) -> Value:
    if is_int(left) and is_int(right) and type(operator) in _TOTAL:
        return b.compute(_TOTAL[type(operator)], left, right)
    return control.split(
        b, left, lambda x: control.split(b, right, lambda y: _binary(b, type(operator), x, y))
    )


def _binary(b: Builder, operator: type, left: Value, right: Value) -> Value:
    classes = class_of(b, left), class_of(b, right)
    if operator not in understood.OPERATORS:
        b.refuse("this operator is not compiled")
    name = _NAMES[operator]
    if (own := special_methods.binary(b, left, right, (f"__{name}__", f"__r{name}__"))) is not None:
        return own
    is_real = floats.is_real(b, left) and floats.is_real(b, right)
    if is_real and (operator is ast.Div or float in classes):
        return floats.binary(b, operator, left, right)
    if classes == (bool, bool) and operator in (ast.BitAnd, ast.BitOr, ast.BitXor):
        p, q = storage.atom(b, left), storage.atom(b, right)
        both, either = b.compute(Op.AND, p, q), b.compute(Op.OR, p, q)
        if operator is ast.BitXor:
            return b.compute(Op.AND, either, b.compute(Op.NOT, both))
        return both if operator is ast.BitAnd else either
    x, y = comparisons.number(b, left), comparisons.number(b, right)
    if x is not None and y is not None:
        return on_ints(b, operator, x, y)
    tuples = [is_plain_tuple(b, each, Use.NUMBER) for each in (left, right)]
    if operator is ast.Add and (classes == (list, list) or all(tuples)):
        return lists.concatenate(b, left, right)
    if operator is ast.Mult and (x or y) and (list in classes or any(tuples)):
        items = right if x else left
        _limit_repeats(b, x or y or ZERO)
        repeated = calls.call_python(b, builtins.repeated, items, x or y or ZERO)
        return repeated if list in classes else lists.copy(b, repeated, tuple)
    if operator in _OF_SETS and any(map(_is_keys, (left, right))):
        pairs = zip((left, right), classes, strict=True)
        if all(_is_keys(each) or cls in (set, frozenset) for each, cls in pairs):
            left, right = (dicts_and_sets.to_set(b, each) for each in (left, right))
            classes = set, set
    if operator in _OF_SETS and all(cls in (set, frozenset) for cls in classes):
        return dicts_and_sets.combine(b, _OF_SETS[operator], left, right)
    if operator is ast.BitOr and classes == (dict, dict):
        merged = lists.copy(b, left, dict)
        dicts_and_sets.put_all(b, merged, right)
        return merged
    hints = [
        each.value for each in (left, right) if isinstance(each, Const) and _is_hint(each.value)
    ]
    if operator is ast.BitOr and len(hints) == 2 and hints != [None, None]:
        return lift(hints[0] | hints[1])
    if operator is ast.Add and classes == (str, str):
        return formatting.converted(b, Pack(tuple, (left, right)), "__repr__")
    if all(cls in _PLAIN for cls in classes):
        b.throw(TypeError)
    b.refuse(f"this operator on {classes[0].__name__} and {classes[1].__name__} is not compiled")


def _limit_repeats(b: Builder, count: Atom) -> None:
    """CPython raises if the count does not fit a machine word, even where nothing is repeated."""
    cause = "a list this long may not fit in memory"
    if isinstance(count, Const):
        if abs(count.value) > _MOST_REPEATS:
            b.give_up(cause)
    elif count not in b.lengths:
        beyond = b.compute(Op.LT, count, integer(-_HUGE)), b.compute(Op.LT, integer(_HUGE), count)
        control.when(b, b.compute(Op.OR, *beyond), lambda: b.give_up(cause, FEW_REPEATS))


def _is_keys(value: Value) -> bool:
    return isinstance(value, Keys) and value.once is None


def _is_hint(value: object) -> bool:
    return value is None or type(value) in (UnionType, *understood.METACLASSES)


def on_ints(b: Builder, operator: type, x: Atom, y: Atom) -> Value:
    if operator in _TOTAL:
        return b.compute(_TOTAL[operator], x, y)
    if operator in (ast.FloorDiv, ast.Mod):
        control.require(b, b.compute(Op.NOT, b.compute(Op.EQ, y, ZERO)), ZeroDivisionError)
        return b.compute(Op.FLOORDIV if operator is ast.FloorDiv else Op.MOD, x, y)
    if operator in (ast.LShift, ast.RShift):
        control.require(b, b.compute(Op.LE, ZERO, y), ValueError)
        return b.compute(Op.SHL if operator is ast.LShift else Op.SHR, x, y)
    if isinstance(y, Const) and y.value < 0:
        return floats.binary(b, operator, x, y)
    if isinstance(x, Const) and isinstance(y, Const):
        if y.value > 4096:
            b.refuse("so large a power is not compiled")
        return integer(x.value**y.value)
    if isinstance(y, Const) and y.value <= _MAX_EXPONENT:
        power: Atom = ONE
        for _ in range(y.value):
            power = b.compute(Op.MUL, power, x)
        return power
    control.when(b, b.compute(Op.LT, y, ZERO), lambda: b.give_up("a negative power is a float"))
    return (
        b.compute(Op.SHL, ONE, y) if x == integer(2) else calls.call_python(b, builtins.power, x, y)
    )


def in_place(b: Builder, operator: ast.operator, left: Value, right: Value) -> Value:
    """`left op= right`, which changes a list or a set under all its names."""

    def one(left: Value) -> Value:
        cls = class_of(b, left)
        name = f"__i{_NAMES.get(type(operator))}__"
        if inspection.own_method(cls, name) is not inspection.MISSING:
            b.refuse(f"`{cls.__name__}.{name}` is not compiled")
        if cls is list and isinstance(operator, ast.Add):
            return control.split(b, right, lambda more: _extended(b, left, more))
        # A set declines a dict's keys, which then make a new set.
        if cls in (list, set, dict) and not _is_keys(right):
            reflected = name.replace("__i", "__r")
            if control.is_union(right) or (
                inspection.own_method(class_of(b, right), reflected) is not inspection.MISSING
            ):
                b.refuse(f"updating a {cls.__name__} with this value is not compiled")
            storage.writable(b, left)
            result = storage.read(b, binary(b, operator, left, right))
            storage.change(b, left, lambda _: result)
            storage.read(b, left)
            return left
        return binary(b, operator, left, right)

    return control.split(b, left, one)


def _extended(b: Builder, items: Value, more: Value) -> Value:
    """`items += more`. A list has no `+=` as a number, so CPython first asks `more.__radd__`."""

    def extend() -> Value:
        lists.extend(b, items, more)
        return items

    return special_methods.answer_or(b, special_methods.run(b, more, "__radd__", items), extend)
