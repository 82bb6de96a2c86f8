"""Floats in the IR: a struct of the two halves of an IEEE double's bits, and `Op.FLOAT` on those.

Halves fit wherever an int does, so states are packed and stored with no code of their own. No float
in the IR is NaN, as the front end gives up where one would arise. So `==` is reflexive, and `<` is
the order of the floats' ordinals.
"""

import math
import operator
import struct
from collections.abc import Callable
from typing import NamedTuple

from schedproof.kernel.ir.types import INT, Struct, Type

FLOAT = Struct(float, (INT, INT))
EXACT = 1 << 53
"""Ints up to this size are floats too."""


def halves(number: float) -> tuple[int, int]:
    return struct.unpack(">iI", struct.pack(">d", number))


def joined(high: int, low: int) -> float:
    number: float = struct.unpack(">d", struct.pack(">iI", high, low))[0]
    return number


def ordinal(number: float) -> int:
    """Counts the floats from zero, so that it orders as they do. Both zeros have 0."""
    high, low = halves(number)
    size = (high & 0x7FFFFFFF) << 32 | low
    return -size if high < 0 else size


class Function(NamedTuple):
    """`name` is that of LLVM's instruction, or of the C library's function that CPython calls."""

    name: str
    meaning: Callable[..., float]
    result: Type = FLOAT


def _or_nan(function: Callable[..., float]) -> Callable[..., float]:
    """Where CPython raises, C gives NaN or an infinity, and the front end checks for both."""

    def total(*numbers: float) -> float:
        try:
            return function(*numbers)
        except (ValueError, OverflowError, ZeroDivisionError):
            return math.nan

    return total


_OF_THE_LIBRARY = "pow exp log log2 log10 log1p expm1 sqrt tanh fmod fabs copysign".split()  # noqa: SIM905
FUNCTIONS = (
    Function("from_int", float),
    Function("ordinal", ordinal, INT),
    Function("to_int", int, INT),
    Function("fadd", operator.add),
    Function("fsub", operator.sub),
    Function("fmul", operator.mul),
    Function("fdiv", _or_nan(operator.truediv)),
    Function("fneg", operator.neg),
    *(
        Function(name, lambda x, whole=whole: math.copysign(whole(x), x) if math.isfinite(x) else x)
        for name, whole in (("floor", math.floor), ("ceil", math.ceil), ("rint", round))
    ),
    *(Function(name, _or_nan(getattr(math, name))) for name in _OF_THE_LIBRARY),
)
INDEXES = {function.name: index for index, function in enumerate(FUNCTIONS)}


def apply(index: int, *args: int) -> int | tuple[int, int]:
    """Function number `index`, of an int for `from_int`, and else of the halves of floats."""
    function, words = FUNCTIONS[index], list(map(operator.index, args))
    numbers = words if len(words) == 1 else map(joined, words[::2], words[1::2])
    result = function.meaning(*numbers)
    return int(result) if function.result is INT else halves(result)
