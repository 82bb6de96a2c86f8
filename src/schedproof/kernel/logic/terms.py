"""Immutable terms, simplified as they are built. Every value of the IR is one.

Integers are kept as polynomials, so that equal ones are mostly identical. `==` on terms is
identity; the formula is `eq`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import lru_cache
from hashlib import blake2b
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakValueDictionary

from schedproof.kernel.ir import Unsupported
from schedproof.kernel.logic.intervals import interval

_MAX_MONOMIALS = 400
_MAX_REMEMBERED = 30_000
_Pure = TypeVar("_Pure", bound=Callable[..., Any])
_digest = attrgetter("digest")


class Sort(Enum):
    INT = "Int"
    BOOL = "Bool"
    OTHER = "Other"
    """Functions, records and lists. They never reach the solver."""
    __hash__ = object.__hash__


class Symbol(NamedTuple):
    name: str
    table: str = ""
    """Functions that give the fields of one list's items share a table."""
    low: int | None = None
    high: int | None = None
    is_key: bool = False
    """It has another value at each index. See `distinct_ids`."""


_alive: WeakValueDictionary[object, Term] = WeakValueDictionary()


def remembered(function: _Pure) -> _Pure:
    """Queries share most of their hypotheses, so the same terms are built again and again."""
    return cast(_Pure, lru_cache(_MAX_REMEMBERED)(function))


@remembered
def _head(op: str, sort: Sort, data: object) -> bytes:
    return f"{op} {sort.value} {data!r}\0".encode()


class Term:
    """Equal terms are one object. Digests give them an order that is the same in every run."""

    __slots__ = (
        "__weakref__",
        "args",
        "data",
        "digest",
        "expanded",
        "free",
        "high",
        "low",
        "op",
        "sort",
    )
    op: str
    sort: Sort
    args: tuple[Term, ...]
    data: Any
    digest: bytes
    free: frozenset[str]
    """The symbols in it, which can be substituted."""
    low: int | None
    high: int | None
    """What an integer lies between, as far as its constants and each `variable` tell."""
    expanded: Term | None

    def __new__(cls, op: str, sort: Sort, args: tuple[Term, ...] = (), data: Any = None) -> Term:
        key = op, sort, args, data
        if (self := _alive.get(key)) is not None:
            return self
        self = object.__new__(cls)
        self.op, self.sort, self.args, self.data = key
        text = _head(op, sort, data) + b"".join(map(_digest, args))
        self.digest = blake2b(text, digest_size=16).digest()
        free: frozenset[str] = frozenset((data.name,) if op == "symbol" else ())
        for arg in args:
            if not arg.free <= free:
                free = free | arg.free if free else arg.free
        self.free = free - {data} if op == "lambda" else free
        self.low, self.high = interval(op, args, data) if sort is Sort.INT else (None, None)
        self.expanded = None
        _alive[key] = self
        return self

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value")

    def __repr__(self) -> str:
        head = self.data.name if self.op in ("symbol", "variable") else self.op
        if self.op in ("int", "bool"):
            return str(self.data)
        extra = [self.data] if self.op in ("add", "lambda") else []
        return f"{head}({', '.join(map(str, [*extra, *self.args]))})" if self.args else str(head)

    def __add__(self, other: Term | int) -> Term:
        return _plus(self, 1, _term(other))

    def __sub__(self, other: Term | int) -> Term:
        return _plus(self, -1, _term(other))

    def __neg__(self) -> Term:
        return combine([(-1, self)])

    def __mul__(self, other: Term | int) -> Term:
        return product([self, _term(other)])


@remembered
def number(value: int) -> Term:
    return Term("int", Sort.INT, data=int(value))


TRUE, FALSE = Term("bool", Sort.BOOL, data=True), Term("bool", Sort.BOOL, data=False)
ZERO, ONE = number(0), number(1)
VOID = Term("void", Sort.OTHER)
"""What nothing reads: an item of the empty list, or a member that a union does not hold."""


def record(*fields: Term) -> Term:
    """A union is the record of its tag and all its members."""
    return Term("record", Sort.OTHER, fields)


def constant(term: Term) -> int:
    """The int or bool that a term is."""
    assert term.op in ("int", "bool"), term
    return cast(int, term.data)


def truth(value: bool) -> Term:
    return TRUE if value else FALSE


def symbol(name: str, sort: Sort = Sort.INT) -> Term:
    return Term("symbol", sort, data=Symbol(name))


def variable(
    name: str, low: int | None = None, high: int | None = None, sort: Sort = Sort.INT
) -> Term:
    """An unknown that is never substituted. So its range can be used to simplify, unlike a
    symbol's, and every query that mentions it assumes that range.
    """
    if low is not None and high is not None and low > high:
        raise ValueError(f"{name} has no value, so every query about it would be vacuous")
    return Term("variable", sort, data=Symbol(name, "", low, high))


def _term(value: Term | int) -> Term:
    return value if isinstance(value, Term) else number(value)


def _in_order(terms: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(sorted(terms, key=_digest))


def monomials(term: Term) -> list[tuple[int, Term]]:
    """The polynomial's (coefficient, monomial) pairs. The constant goes with `ONE`."""
    if term.op == "add":
        return list(zip(term.data, term.args, strict=True))
    if term.op == "int":
        return [(term.data, ONE)] if term.data else []
    return [(1, term)]


def factors(monomial: Term) -> tuple[Term, ...]:
    return monomial.args if monomial.op == "mul" else () if monomial == ONE else (monomial,)


def combine(parts: Iterable[tuple[int, Term]]) -> Term:
    found: dict[Term, int] = {}
    for scale, part in parts:
        for coefficient, monomial in monomials(part):
            found[monomial] = found.get(monomial, 0) + scale * coefficient
    kept = _in_order(monomial for monomial, coefficient in found.items() if coefficient)
    if not kept:
        return ZERO
    if len(kept) == 1 and kept[0] == ONE:
        return number(found[ONE])
    if len(kept) == 1 and found[kept[0]] == 1:
        return kept[0]
    return Term("add", Sort.INT, kept, tuple(found[monomial] for monomial in kept))


def _plus(left: Term, sign: int, right: Term) -> Term:
    if left.op == right.op == "int":
        return number(left.data + sign * right.data)
    return left if right is ZERO else combine([(1, left), (sign, right)])


def times(left: Term, right: Term) -> Term:
    """A product that is not multiplied out, which in an unrolled loop would have no end."""
    if left.op == "int" or right.op == "int":
        return combine([(left.data, right) if left.op == "int" else (right.data, left)])
    return Term("times", Sort.INT, _in_order([left, right]))


def product(terms: Iterable[Term]) -> Term:
    result = ONE
    for term in terms:
        left, right = monomials(result), monomials(term)
        degree = max((len(factors(each)) for _, each in left + right), default=0)
        if max(len(left) * len(right), degree) > _MAX_MONOMIALS:
            raise Unsupported("a product is too large for a proof for any size")
        result = combine((a * b, _monomial(x, y)) for a, x in left for b, y in right)
    return result


def _monomial(left: Term, right: Term) -> Term:
    if left == ONE or right == ONE:
        return right if left == ONE else left
    if (left.op == "ite") != (right.op == "ite"):
        # So that a product keeps step with a factor that only grows by a constant.
        choice, other = (left, right) if left.op == "ite" else (right, left)
        return ite(choice.args[0], choice.args[1] * other, choice.args[2] * other)
    return Term("mul", Sort.INT, _in_order(factors(left) + factors(right)))


def quotient(dividend: Term, divisor: Term) -> Term:
    """Rounds down. Dividing by 0 gives some number."""
    if divisor == ONE:
        return dividend
    if dividend.op == divisor.op == "int" and divisor.data:
        return number(dividend.data // divisor.data)
    return Term("quotient", Sort.INT, (dividend, divisor))


def remainder(dividend: Term, divisor: Term) -> Term:
    """Has the sign of the divisor. Unlike `dividend - divisor * quotient`, it has an interval."""
    if divisor == ONE:
        return ZERO
    if dividend.op == divisor.op == "int" and divisor.data:
        return number(dividend.data % divisor.data)
    return Term("remainder", Sort.INT, (dividend, divisor))


def _leads_negative(term: Term) -> bool:
    return next(scale for scale, monomial in monomials(term) if monomial != ONE) < 0


@remembered
def le(left: Term, right: Term) -> Term:
    gap = left - right
    if gap.high is not None and gap.high <= 0:
        return TRUE
    if gap.low is not None and gap.low > 0:
        return FALSE
    for choice, other in ((left, right), (right, left)):
        # The length of a list that is either this or that one.
        if choice.op == "ite" and {other.op, choice.args[1].op, choice.args[2].op} == {"int"}:
            sides = (le(x, right) if choice == left else le(left, x) for x in choice.args[1:])
            return ite(choice.args[0], *sides)
    if _leads_negative(gap):
        return not_(Term("nonpositive", Sort.BOOL, (ONE - gap,)))
    return Term("nonpositive", Sort.BOOL, (gap,))


def lt(left: Term, right: Term) -> Term:
    return not_(le(right, left))


@remembered
def eq(left: Term, right: Term) -> Term:
    if left.sort is Sort.BOOL:
        return ite(left, right, not_(right))
    gap = left - right
    if gap is ZERO:
        return TRUE
    if (gap.low or 0) > 0 or (gap.high or 0) < 0:
        return FALSE
    if gap.op == "add" and gap.data in ((1, -1), (-1, 1)):
        one, another = gap.args
        if one.op == another.op == "symbol" and one.data == another.data and one.data.is_key:
            return eq(one.args[0], another.args[0])
    for choice, other in ((left, right), (right, left)):
        # The tag of a union, compared with one of its values.
        if (
            choice.op in ("symbol", "variable")
            and other == ONE
            and (choice.data.low, choice.data.high) == (0, 1)
        ):
            return not_(eq(choice, ZERO))
        if choice.op == "ite" and other.op == "int" and "int" in (a.op for a in choice.args):
            return ite(choice.args[0], eq(choice.args[1], other), eq(choice.args[2], other))
    return Term("zero", Sort.BOOL, (-gap if _leads_negative(gap) else gap,))


def within(low: Term, index: Term, high: Term) -> Term:
    return and_(le(low, index), lt(index, high))


@remembered
def not_(term: Term) -> Term:
    if term.op == "bool":
        return truth(not term.data)
    return term.args[0] if term.op == "not" else Term("not", Sort.BOOL, (term,))


def conjuncts(term: Term) -> tuple[Term, ...]:
    return term.args if term.op == "and" else () if term == TRUE else (term,)


@remembered
def and_(*terms: Term) -> Term:
    parts = {part for term in terms for part in conjuncts(term)}
    if FALSE in parts or any(part.op == "not" and part.args[0] in parts for part in parts):
        return FALSE
    if len(parts) < 2:
        return parts.pop() if parts else TRUE
    return Term("and", Sort.BOOL, _in_order(parts))


def both(left: Term, right: Term) -> Term:
    """As `and_`, but it shares its two sides as they are. A path then costs one term a step."""
    if left is TRUE or right is TRUE or left is right:
        return right if left is TRUE else left
    if left is FALSE or right is FALSE or not_(left) is right:
        return FALSE
    return Term("and", Sort.BOOL, _in_order([left, right]))


def or_(*terms: Term) -> Term:
    return not_(and_(*map(not_, terms)))


def implies(premise: Term, conclusion: Term) -> Term:
    return not_(and_(premise, not_(conclusion)))


@remembered
def ite(condition: Term, then: Term, otherwise: Term) -> Term:
    """Of two integers or two formulas."""
    if condition.op == "bool" or then == otherwise:
        return otherwise if condition == FALSE else then
    if condition.op == "not":
        return ite(condition.args[0], otherwise, then)
    if then.sort is Sort.BOOL:
        # Python's `a and b` is `b if a else a`.
        then = {condition: TRUE, not_(condition): FALSE}.get(then, then)
        otherwise = {condition: FALSE, not_(condition): TRUE}.get(otherwise, otherwise)
    if then.op == "bool":
        return or_(condition, otherwise) if then.data else and_(not_(condition), otherwise)
    if otherwise.op == "bool":
        return implies(condition, then) if otherwise.data else and_(condition, then)
    if then.op == otherwise.op == "symbol" and then.data == otherwise.data:
        # A choice between two items of a list stays recognisable as an item of that list.
        pairs = zip(then.args, otherwise.args, strict=True)
        return Term("symbol", then.sort, tuple(ite(condition, *pair) for pair in pairs), then.data)
    return Term("ite", then.sort, (condition, then, otherwise))


def maximum(left: Term, right: Term) -> Term:
    return ite(le(left, right), right, left)


def minimum(left: Term, right: Term) -> Term:
    return ite(le(left, right), left, right)


def subterms(roots: Iterable[Term], *, under_binders: bool = False) -> Iterator[Term]:
    seen: set[Term] = set()
    pending = list(roots)
    while pending:
        term = pending.pop()
        if term not in seen and (under_binders or term.op not in ("lambda", "arrangement")):
            seen.add(term)
            yield term
            pending.extend(term.args)
