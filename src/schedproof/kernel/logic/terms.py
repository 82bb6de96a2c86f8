"""Hash-consed terms over integers and booleans, simplified as they are built.

Constants are plain Python ints and bools. `==` on terms is identity; the formula is `eq`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NoReturn, TypeAlias

Bound: TypeAlias = int | None
_LARGEST_BOUND = 1 << 256  # repeated squaring would fill the memory with digits


class Sort(StrEnum):
    INT = "Int"
    BOOL = "Bool"


class Term:
    """`data` is the name of a "var", the `Function` of an "apply", or the weights of a "sum"."""

    __slots__ = ("args", "data", "high", "low", "number", "op", "owner", "sort")

    def __init__(
        self, owner: Terms, op: str, args: tuple[Expr, ...], data: Any, sort: Sort
    ) -> None:
        self.owner, self.op, self.args, self.data, self.sort = owner, op, args, data, sort
        self.number = len(owner)
        self.low: Bound = None
        self.high: Bound = None

    def __bool__(self) -> NoReturn:
        raise TypeError("a term has no truth value until a solver gives it one")

    def __repr__(self) -> str:
        return str(self.data) if self.op == "var" else f"<{self.op} #{self.number}>"


Expr: TypeAlias = Term | int


@dataclass(frozen=True, eq=False)
class Function:
    """An uninterpreted function."""

    owner: Terms
    name: str
    params: tuple[Sort, ...]
    result: Sort

    def __call__(self, *args: Expr) -> Term:
        if tuple(map(sort_of, args)) != self.params:
            raise TypeError(f"{self.name} takes {self.params}")
        return self.owner.node("apply", args, self.result, self)


class Terms:
    """Makes variables, and owns every term that is built from them. Do not mix two owners."""

    def __init__(self) -> None:
        self._table: dict[tuple[Any, ...], Term] = {}
        self._uses: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._table)

    def integer(self, name: str, low: Bound = None, high: Bound = None) -> Term:
        """A new variable. Every query that mentions it assumes its bounds."""
        if low is not None and high is not None and low > high:
            raise ValueError(f"{name} has no value, so every query about it would be vacuous")
        return self.node("var", (), Sort.INT, self._unique(name), low, high)

    def boolean(self, name: str) -> Term:
        return self.node("var", (), Sort.BOOL, self._unique(name))

    def function(self, name: str, params: Sequence[Sort], result: Sort) -> Function:
        return Function(self, self._unique(name), tuple(params), result)

    def node(
        self,
        op: str,
        args: tuple[Expr, ...],
        sort: Sort,
        data: Any = None,
        low: Bound = None,
        high: Bound = None,
    ) -> Term:
        key = (op, args, data)
        term = self._table.get(key)
        if term is None:
            term = self._table[key] = Term(self, op, args, data, sort)
            term.low, term.high = low, high
        return term

    def _unique(self, name: str) -> str:
        # The suffix also keeps a name such as `div` apart from SMT-LIB's own.
        name = "".join(c if c.isascii() and (c.isalnum() or c in "_.[]") else "_" for c in name)
        name = name.lstrip(".")
        count = self._uses[name] = self._uses.get(name, -1) + 1
        return f"{name}!{count}"


def sort_of(x: Expr) -> Sort:
    if isinstance(x, Term):
        return x.sort
    return Sort.BOOL if isinstance(x, bool) else Sort.INT


def bounds(x: Expr) -> tuple[Bound, Bound]:
    """What an integer is known to lie between, without a solver."""
    return (x.low, x.high) if isinstance(x, Term) else (x, x)


def same(a: Expr, b: Expr) -> bool:
    return a is b or (type(a) is int and type(b) is int and a == b)


def not_(a: Expr) -> Expr:
    if not isinstance(a, Term):
        return not a
    return a.args[0] if a.op == "not" else a.owner.node("not", (a,), Sort.BOOL)


def and_(*parts: Expr) -> Expr:
    return _connect("and", parts, True)


def or_(*parts: Expr) -> Expr:
    return _connect("or", parts, False)


def implies(a: Expr, b: Expr) -> Expr:
    return or_(not_(a), b)


def _connect(op: str, parts: Iterable[Expr], neutral: bool) -> Expr:
    kept: dict[int, Term] = {}
    for part in parts:
        if isinstance(part, Term):
            kept[part.number] = part
        elif bool(part) is not neutral:
            return not neutral
    if len(kept) < 2:
        return next(iter(kept.values()), neutral)
    for part in kept.values():
        if part.op == "not" and isinstance(part.args[0], Term) and part.args[0].number in kept:
            return not neutral
    args = tuple(kept[number] for number in sorted(kept))
    return args[0].owner.node(op, args, Sort.BOOL)


def ite(condition: Expr, a: Expr, b: Expr) -> Expr:
    if not isinstance(condition, Term):
        return a if condition else b
    if same(a, b):
        return a
    if condition.op == "not":
        return ite(condition.args[0], b, a)
    if isinstance(a, Term) and a.op == "ite" and a.args[0] is condition:
        return ite(condition, a.args[1], b)
    if isinstance(b, Term) and b.op == "ite" and b.args[0] is condition:
        return ite(condition, a, b.args[2])
    if sort_of(a) is Sort.BOOL:
        if not isinstance(a, Term):
            return or_(condition, b) if a else and_(not_(condition), b)
        if not isinstance(b, Term):
            return implies(condition, a) if b else and_(condition, a)
        return condition.owner.node("ite", (condition, a, b), Sort.BOOL)
    # Pulling out what both sides share keeps a running total a plain sum.
    (left, left_offset), (right, right_offset) = _linear(a), _linear(b)
    shared = {term: weight for term, weight in left.items() if right.get(term) == weight}
    if shared:
        a = _sum({t: w for t, w in left.items() if t not in shared}, left_offset)
        b = _sum({t: w for t, w in right.items() if t not in shared}, right_offset)
        return add(_sum(shared, 0), ite(condition, a, b))
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    low = None if a_low is None or b_low is None else min(a_low, b_low)
    high = None if a_high is None or b_high is None else max(a_high, b_high)
    return condition.owner.node("ite", (condition, a, b), Sort.INT, None, low, high)


def _linear(x: Expr) -> tuple[dict[Term, int], int]:
    if not isinstance(x, Term):
        return {}, x
    if x.op == "sum":
        weights, offset = x.data
        return dict(zip(x.args, weights, strict=True)), offset  # type: ignore[arg-type]
    return {x: 1}, 0


def _sum(weighted: dict[Term, int], offset: int) -> Expr:
    args = sorted((t for t, weight in weighted.items() if weight), key=lambda t: t.number)
    if not args:
        return offset
    weights = tuple(weighted[term] for term in args)
    if weights == (1,) and offset == 0:
        return args[0]
    low: Bound = offset
    high: Bound = offset
    for term, weight in zip(args, weights, strict=True):
        least, most = (term.low, term.high) if weight > 0 else (term.high, term.low)
        low = None if low is None or least is None else low + weight * least
        high = None if high is None or most is None else high + weight * most
    return args[0].owner.node("sum", tuple(args), Sort.INT, (weights, offset), low, high)


def combine(parts: Iterable[tuple[int, Expr]]) -> Expr:
    """The sum of `weight * x` over the pairs."""
    weighted: dict[Term, int] = {}
    offset = 0
    for scale, x in parts:
        terms, constant = _linear(x)
        offset += scale * constant
        for term, weight in terms.items():
            weighted[term] = weighted.get(term, 0) + scale * weight
    return _sum(weighted, offset)


def add(*parts: Expr) -> Expr:
    return combine((1, part) for part in parts)


def sub(a: Expr, b: Expr) -> Expr:
    return combine(((1, a), (-1, b)))


def neg(a: Expr) -> Expr:
    return combine(((-1, a),))


def mul(a: Expr, b: Expr) -> Expr:
    if not isinstance(a, Term):
        return combine(((a, b),))
    if not isinstance(b, Term):
        return combine(((b, a),))
    low: Bound = None
    high: Bound = None
    if a.low is not None and b.low is not None:
        if a.high is not None and b.high is not None:
            corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
            low, high = min(corners), max(corners)
        elif a.low >= 0 and b.low >= 0:
            low = a.low * b.low
    if max(abs(low or 0), abs(high or 0)) > _LARGEST_BOUND:
        low = high = None
    args = (a, b) if a.number < b.number else (b, a)
    return a.owner.node("*", args, Sort.INT, None, low, high)


def floordiv(a: Expr, b: Expr) -> Expr:
    """Python's `//`. Unspecified where `b` is 0."""
    return ite(le(0, b), euclid("div", a, b), euclid("div", neg(a), neg(b)))


def mod(a: Expr, b: Expr) -> Expr:
    """Python's `%`. Unspecified where `b` is 0."""
    return ite(le(0, b), euclid("mod", a, b), neg(euclid("mod", neg(a), neg(b))))


def euclid(op: str, a: Expr, b: Expr) -> Expr:
    """SMT-LIB's "div" or "mod", whose remainder is never negative."""
    if same(b, 0):
        return 0
    if same(b, 1):
        return a if op == "div" else 0
    if isinstance(a, Term):
        owner = a.owner
    elif isinstance(b, Term):
        owner = b.owner
    else:
        return (a - a % abs(b)) // b if op == "div" else a % abs(b)
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    low: Bound = None
    high: Bound = None
    if b_low is not None and b_low > 0:
        if op == "mod":
            low, high = 0, None if b_high is None else b_high - 1
        elif a_low is not None and a_low >= 0:
            low, high = 0, None if a_high is None else a_high // b_low
    return owner.node(op, (a, b), Sort.INT, None, low, high)


def le(a: Expr, b: Expr) -> Expr:
    gap = sub(b, a)
    if not isinstance(gap, Term):
        return gap >= 0
    if gap.low is not None and gap.low >= 0:
        return True
    if gap.high is not None and gap.high < 0:
        return False
    if (picked := _between_constants(gap)) is not None:
        return ite(picked[0], picked[1] >= 0, picked[2] >= 0)
    # One atom serves a comparison and its negation.
    if gap.op == "sum" and gap.data[0][0] < 0:
        return not_(gap.owner.node("<=", (0, sub(-1, gap)), Sort.BOOL))
    return gap.owner.node("<=", (0, gap), Sort.BOOL)


def lt(a: Expr, b: Expr) -> Expr:
    return not_(le(b, a))


def eq(a: Expr, b: Expr) -> Expr:
    """Of two integers or of two booleans."""
    if sort_of(a) is Sort.BOOL:
        return True if a is b else ite(a, b, not_(b))
    gap = sub(a, b)
    if not isinstance(gap, Term):
        return gap == 0
    if (gap.low is not None and gap.low > 0) or (gap.high is not None and gap.high < 0):
        return False
    if (picked := _between_constants(gap)) is not None:
        return ite(picked[0], picked[1] == 0, picked[2] == 0)
    flipped = gap.op == "sum" and gap.data[0][0] < 0
    return gap.owner.node("=", (0, neg(gap) if flipped else gap), Sort.BOOL)


def _between_constants(x: Term) -> tuple[Expr, int, int] | None:
    """(condition, a, b) where `x` is `a if condition else b`, as tags and counts often are."""
    weight, offset = 1, 0
    if x.op == "sum" and len(x.args) == 1 and isinstance(x.args[0], Term):
        x, ((weight,), offset) = x.args[0], x.data
    if x.op == "ite":
        condition, a, b = x.args
        if not isinstance(a, Term) and not isinstance(b, Term):
            return condition, weight * a + offset, weight * b + offset
    return None
