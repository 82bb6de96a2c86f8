"""Floats, which are IEEE doubles. What CPython adds to C's arithmetic is in `library.numbers`."""

from __future__ import annotations

import ast
import math
import sys

from schedproof.kernel.ir import Atom, Const, Op
from schedproof.kernel.ir.floats import EXACT, FLOAT, FUNCTIONS, INDEXES, apply, halves
from schedproof.kernel.ir.types import INT
from schedproof.kernel.python.library import numbers
from schedproof.kernel.python.lowering import calls, comparisons, control, storage
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import class_of
from schedproof.kernel.python.lowering.static_values import ZERO, Pack, Value, integer, lift

IN_RANGE = "each float result is finite and real, and no int past 2**53 meets a float"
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
            if isinstance(value, Const):
                return Pack(float, tuple(map(integer, halves(value.value))))
            return value
        whole = comparisons.number(b, value)
        if whole is None:
            b.refuse(f"a {class_of(b, value).__name__} stands where a float is needed")
        # Past this, CPython compares and divides the int exactly, and not its nearest float.
        _assume_not(b, (whole, integer(-EXACT)), (integer(EXACT), whole))
        return _emit(b, "from_int", [whole])

    return control.split(b, value, one)


def compute(b: Builder, name: str, *values: Value) -> Value:
    words = [word for each in values for word in _words(b, each)]
    if name == "to_int":
        _assume_between(b, values[0], float(EXACT))
    result = _emit(b, name, words)
    if FUNCTIONS[INDEXES[name]].result == FLOAT and name not in _NEVER_NAN:
        _assume_between(b, result, math.inf if name in _MAY_BE_INFINITE else sys.float_info.max)
    return result


def ordinals(b: Builder, left: Value, right: Value) -> tuple[Atom, Atom]:
    """Two ints that compare as these do, and that are only to be compared."""
    words = [_words(b, each) for each in (left, right)]
    if all(isinstance(word, Const) for pair in words for word in pair):
        first, second = (storage.atom(b, _emit(b, "ordinal", pair)) for pair in words)
    else:
        # As constants they would be too large to tell from the search's stand-ins.
        first, second = (b.emit(Op.FLOAT, INT, *pair, index=INDEXES["ordinal"]) for pair in words)
    return first, second


def binary(b: Builder, operator: type, left: Value, right: Value) -> Value:
    if operator in _INSTRUCTIONS:
        return compute(b, _INSTRUCTIONS[operator], left, right)
    if operator not in _MODELS:
        b.throw(TypeError)
    if operator is not ast.Pow and (whole := comparisons.number(b, right)) is not None:
        # The model asks this too, but of a float, which no solver can choose an input for.
        control.require(b, b.compute(Op.NOT, b.compute(Op.EQ, whole, ZERO)), ZeroDivisionError)
    return calls.call_python(b, _MODELS[operator], as_float(b, left), as_float(b, right))


def is_true(b: Builder, value: Value) -> Atom:
    return b.compute(Op.NOT, b.compute(Op.EQ, *ordinals(b, value, lift(0.0))))


def _words(b: Builder, value: Value) -> list[Atom]:
    return [storage.atom(b, half) for half in storage.fields(b, as_float(b, value))]


def _emit(b: Builder, name: str, words: list[Atom]) -> Value:
    index, known = INDEXES[name], [word.value for word in words if isinstance(word, Const)]
    if len(known) < len(words):
        return b.emit(Op.FLOAT, FUNCTIONS[index].result, *words, index=index)
    found = apply(index, *known)
    return integer(found) if isinstance(found, int) else Pack(float, tuple(map(integer, found)))


def _assume_between(b: Builder, number: Value, limit: float) -> None:
    """NaN's ordinal lies beyond those of the infinities."""
    _assume_not(b, ordinals(b, number, lift(-limit)), ordinals(b, lift(limit), number))


def _assume_not(b: Builder, *in_order: tuple[Atom, Atom]) -> None:
    first, second = (b.compute(Op.LT, *pair) for pair in in_order)
    cause = "a float is NaN or overflows, or an int is too large to be one"
    is_outside = b.compute(Op.OR, first, second)
    # A premise that is sure to be false would prove anything of the code that follows.
    premise = "" if isinstance(is_outside, Const) else IN_RANGE
    control.when(b, is_outside, lambda: b.give_up(cause, premise))
