"""What a term means, in Python's own sum, any, min, sorted, count and //."""

import math
import operator
import struct
import zlib
from functools import cmp_to_key

from programs.generator import plain
from schedproof.kernel.ir import floats
from schedproof.kernel.ir.records import build, field_values, items_of
from schedproof.kernel.ir.types import BOOL, INT, Seq, Struct, Union, Unit
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.python.value_types import member_index

INDEXES = range(-3, 18)
"""Wide enough for every list in the tests."""
_BITS = {
    "bits_bitand": operator.and_,
    "bits_bitor": operator.or_,
    "bits_bitxor": operator.xor,
    "bits_shl": lambda a, n: a << n if 0 <= n < 99 else 0,
    "bits_shr": lambda a, n: a >> n if n >= 0 else 0,
}


def _of_floats(function, half, args):
    """A proof holds for any meaning of these symbols, so it is tested with IEEE's."""
    try:
        found = floats.apply(floats.INDEXES[function], *args)
    except (ArithmeticError, ValueError, struct.error):
        return 0
    return found if isinstance(found, int) else found[half == "low"]


class Meaning:
    """Symbols that are not given a value get an arbitrary one, as items that are not there do."""

    def __init__(self, seed=0):
        self.given = {}
        self._seed = seed
        self._known = {}

    def give(self, type_, term, value):
        if isinstance(type_, Struct):
            for part in zip(type_.fields, term.args, field_values(value), strict=True):
                self.give(*part)
        elif isinstance(type_, Union):
            index = member_index(type_, value)
            self.give(INT, term.args[0], index)
            self.give(type_.members[index], term.args[1 + index], value)
        elif isinstance(type_, Seq):
            self.give(INT, lists.length(term), len(value))
            for position, item in enumerate(items_of(value)):
                self.give(type_.item, lists.item(term, t.number(position)), item)
        elif type_ in (INT, BOOL):
            self.given[term.data.name, *(arg.data for arg in term.args)] = value

    def python(self, type_, term):
        if isinstance(type_, Unit):
            return type_.value
        if isinstance(type_, Struct):
            return build(type_.cls, list(map(self.python, type_.fields, term.args)))
        if isinstance(type_, Union):
            index = self.of(term.args[0])
            return self.python(type_.members[index], term.args[1 + index])
        if isinstance(type_, Seq):
            positions = map(t.number, range(self.of(lists.length(term))))
            items = [self.python(type_.item, lists.item(term, at)) for at in positions]
            assert plain(self._from_pieces(type_.item, term)) == plain(items)
            return type_.cls(items)
        return self.of(term)

    def _from_pieces(self, type_, items):
        placed = []
        for piece in lists.pieces(items):
            for index in INDEXES if piece.op == "lambda" else [None]:
                each = piece if index is None else lists.call(piece, t.number(index))
                if self.of(each.args[0]):
                    placed.append((self.of(each.args[1]), self.python(type_, each.args[2])))
        placed.sort(key=lambda pair: pair[0])
        assert [position for position, _ in placed] == list(range(len(placed)))
        return [item for _, item in placed]

    def of(self, term, bound=()):
        bound = tuple(pair for pair in bound if pair[0] in term.free)
        if (term, bound) not in self._known:
            self._known[term, bound] = self._compute(term, bound)
        return self._known[term, bound]

    def bottom_up(self, root):
        """As `of`, for the terms of unrolled loops, which nest too deeply for recursion."""
        pending = [root]
        while pending:
            if missing := [arg for arg in pending[-1].args if (arg, ()) not in self._known]:
                pending += missing
            else:
                self.of(pending.pop())
        return self.of(root)

    def _compute(self, term, bound):
        def arg(place):
            return self.of(term.args[place], bound)

        args = (self.of(each, bound) for each in term.args)
        match term.op:
            case "int" | "bool":
                return term.data
            case "symbol" | "variable":
                return self._symbol(term, tuple(args), dict(bound))
            case "lambda":
                return lambda index: self.of(term.args[0], (*bound, (term.data, index)))
            case "add":
                return sum(map(operator.mul, term.data, args))
            case "mul" | "times" | "repeated":
                return math.prod(args)
            case "quotient":
                return arg(0) // arg(1) if arg(1) else 7
            case "remainder":
                return arg(0) % arg(1) if arg(1) else 7
            case "nonpositive":
                return arg(0) <= 0
            case "zero":
                return arg(0) == 0
            case "not":
                return not arg(0)
            case "and":
                return all(args)
            case "ite":
                return arg(1) if arg(0) else arg(2)
            case "exists":
                return any(map(arg(0), INDEXES))
            case "sum":
                return sum(map(arg(0), INDEXES))
            case "witness":
                return next(filter(self.of(term.args[0].args[0], bound), INDEXES), -9)
            case "example":
                addend, total = self.of(term.args[0].args[0], bound), arg(0)
                return (min if total < max(0, addend(0)) else max)(INDEXES, key=addend)
            case "first":
                return next(filter(arg(1), INDEXES), -9)
            case "tally":
                return [arg(1)(at) for at in INDEXES if arg(0)(at)].count(arg(2))
            case "arrangement":
                order = cmp_to_key(lambda a, b: -1 if arg(2)(a)(b) else 1)
                return sorted(filter(arg(1), INDEXES), key=order)
            case "nth":
                return arg(0)[arg(1)] if 0 <= arg(1) < len(arg(0)) else -9
            case "rank":
                return arg(0).index(arg(1)) if arg(1) in arg(0) else -9
        raise AssertionError(term.op)

    def _symbol(self, term, args, bound):
        name = term.data.name
        if name in bound:
            return bound[name]
        if name in _BITS:
            return _BITS[name](*args)
        if name.startswith("float_"):
            return _of_floats(*name.removeprefix("float_").rsplit("_", 1), args)
        if (name, *args) in self.given:
            return self.given[name, *args]
        noise = zlib.crc32(repr((self._seed, name, args)).encode()) >> 8
        if term.sort is t.Sort.BOOL:
            return noise % 2 == 0
        low = -2 if term.data.low is None else term.data.low
        return low + noise % (7 if term.data.high is None else term.data.high - low + 1)
