"""Floats, which are IEEE doubles. What CPython adds to C's arithmetic is in `library.numbers`."""

from __future__ import annotations

import ast

from schedproof.kernel.ir import Atom, Const, Op
from schedproof.kernel.ir.floats import EXACT, FLOAT, FUNCTIONS, INDEXES, INFINITE, apply, halves
from schedproof.kernel.python.library import numbers
from schedproof.kernel.python.lowering import calls, comparisons, control, storage
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import class_of
from schedproof.kernel.python.lowering.static_values import ZERO, Pack, Value, integer

IN_RANGE = "no float overflows or is NaN, and no int past 2**53 is converted to or from one"
_INSTRUCTIONS = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul"}
_MODELS = {
    ast.Div: numbers.divided,
    ast.FloorDiv: numbers.floor_divided,
    ast.Mod: numbers.remainder,
    ast.Pow: numbers.power,
}
_NEVER_NAN = ("from_int", "fneg", "fabs", "copysign", "floor", "ceil", "rint")
_MAY_BE_INFINITE = ("fadd", "fsub", "fmul", "fdiv")


def is_real(b: Builder, value: Value) -> bool:
    """A float, or what converts to one. A union must be split first."""
    return class_of(b, value) is float or comparisons.number(b, value) is not None


def as_float(b: Builder, value: Value) -> Value:
    def one(value: Value) -> Value:
        if class_of(b, value) is float:
            is_infinite = isinstance(value, Const)
            return Pack(float, tuple(map(integer, halves(value.value)))) if is_infinite else value  # type: ignore[union-attr]
        whole = comparisons.number(b, value)
        if whole is None:
            b.refuse(f"a {class_of(b, value).__name__} stands where a float is needed")
        # Past this, CPython compares and divides the int exactly, and not its nearest float.
        _assume_within(b, whole, EXACT)
        return _emit(b, "from_int", [whole])

    return control.split(b, value, one)


def compute(b: Builder, name: str, *values: Value) -> Value:
    words = [
        storage.atom(b, half) for each in values for half in storage.fields(b, as_float(b, each))
    ]
    if name == "to_int":
        _assume_within(b, _ordinal(b, words), ordinal_of(EXACT))
    result = _emit(b, name, words)
    if FUNCTIONS[INDEXES[name]].result == FLOAT and name not in _NEVER_NAN:
        _assume_within(b, ordinal(b, result), INFINITE - (name not in _MAY_BE_INFINITE))
    return result


def ordinal(b: Builder, value: Value) -> Atom:
    return _ordinal(b, [storage.atom(b, half) for half in storage.fields(b, as_float(b, value))])


def ordinal_of(number: float) -> int:
    found = apply(INDEXES["ordinal"], *halves(number))
    assert isinstance(found, int)
    return found


def binary(b: Builder, operator: type, left: Value, right: Value) -> Value:
    if operator in _INSTRUCTIONS:
        return compute(b, _INSTRUCTIONS[operator], left, right)
    if operator not in _MODELS:
        b.throw(TypeError)
    return calls.call_python(b, _MODELS[operator], as_float(b, left), as_float(b, right))


def is_true(b: Builder, value: Value) -> Atom:
    return b.compute(Op.NOT, b.compute(Op.EQ, ordinal(b, value), ZERO))


def _ordinal(b: Builder, words: list[Atom]) -> Atom:
    return storage.atom(b, _emit(b, "ordinal", words))


def _emit(b: Builder, name: str, words: list[Atom]) -> Value:
    index, known = INDEXES[name], [word.value for word in words if isinstance(word, Const)]
    if len(known) < len(words):
        return b.emit(Op.FLOAT, FUNCTIONS[index].result, *words, index=index)
    found = apply(index, *known)
    return integer(found) if isinstance(found, int) else Pack(float, tuple(map(integer, found)))


def _assume_within(b: Builder, number: Atom, limit: int) -> None:
    low, high = b.compute(Op.LT, number, integer(-limit)), b.compute(Op.LT, integer(limit), number)
    cause = "a float is NaN or overflows, or an int is too large to be one"
    control.when(b, b.compute(Op.OR, low, high), lambda: b.give_up(cause, premise=IN_RANGE))
