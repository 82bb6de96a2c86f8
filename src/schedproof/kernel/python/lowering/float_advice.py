"""Floats are outside the subset. This finds the integer expression that would do the same job."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from schedproof.kernel.ir import Location, Unsupported

_SYMBOLS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_MAX_TERMS = 16

FloatOf = Callable[[ast.expr], float | None]
"""The value of a name that stands for a constant float."""


class FloatUsed(Unsupported):
    def __init__(self, where: Location | None) -> None:
        super().__init__("this uses a float", where, "scale it so that it stays an int")
        self.node: ast.expr | None = None
        """The largest expression so far that the rewrite covers."""


@dataclass(frozen=True)
class _Term:
    coefficient: Fraction
    factors: tuple[str, ...] = ()
    divisors: tuple[str, ...] = ()


def improve(error: FloatUsed, node: ast.expr, float_of: FloatOf) -> None:
    """Called for each enclosing expression in turn; the rewrite grows while it is arithmetic."""
    if error.node is not None and error.node not in ast.iter_child_nodes(node):
        return
    rewritten, remark = _rewrite(node, float_of)
    if rewritten:
        error.node = node
        error.rewrite = f"write `{rewritten}` for `{ast.unparse(node)}`{remark}"


def _rewrite(node: ast.expr, float_of: FloatOf) -> tuple[str, str]:
    match node:
        case ast.Call(func=function, args=[ast.BinOp(left, ast.Div(), right)]):
            quotient = ast.BinOp(left, ast.FloorDiv(), right)
            name = ast.unparse(function).rpartition(".")[2]
            if name == "ceil":
                quotient.left = ast.UnaryOp(ast.USub(), left)
                return f"-({ast.unparse(quotient)})", ""
            if name in ("int", "floor"):
                return ast.unparse(quotient), " (if it is not negative)" if name == "int" else ""
        case ast.Compare(left, [operator], [right]) if type(operator) in _SYMBOLS:
            (lesser, greater), scale = _scaled([left, right], float_of)
            remark = "" if scale.isdigit() else f", if `{scale}` is positive"
            return f"{lesser} {_SYMBOLS[type(operator)]} {greater}" if scale else "", remark
        case ast.BinOp() | ast.UnaryOp(op=ast.USub()):
            (scaled,), scale = _scaled([node], float_of)
            if scale.isdigit():
                return scaled, f", which is {scale} times as large and sorts the same"
            if scale:
                exact = f"; or `{scaled}`, if `{scale}` is positive and the same for every job"
                return f"({scaled}) * 1000 // ({scale})", f", which keeps three decimals{exact}"
    return "", ""


def _scaled(nodes: list[ast.expr], float_of: FloatOf) -> tuple[list[str], str]:
    """The expressions, each multiplied by one scale that clears every fraction."""
    sums = [_terms(node, float_of) for node in nodes]
    every = [term for terms in sums for term in terms]
    multiple = math.lcm(*(term.coefficient.denominator for term in every))
    divisors: list[str] = []
    for term in every:
        divisors += _without(list(term.divisors), tuple(divisors))

    def text(terms: list[_Term]) -> str:
        pieces = []
        for term in terms:
            size = abs(int(term.coefficient * multiple))
            factors = [*term.factors, *_without(divisors, term.divisors)]
            factors += [str(size)] if size != 1 or not factors else []
            pieces += ["-" if term.coefficient < 0 else "+", " * ".join(factors)]
        return ("-" if pieces[0] == "-" else "") + " ".join(pieces[1:])

    scale = " * ".join(divisors + ([str(multiple)] if multiple != 1 else []))
    return [text(terms) for terms in sums], scale


def _without(items: list[str], removed: tuple[str, ...]) -> list[str]:
    left = list(items)
    for item in removed:
        if item in left:
            left.remove(item)
    return left


def _terms(node: ast.expr, float_of: FloatOf) -> list[_Term]:
    value = node.value if isinstance(node, ast.Constant) else float_of(node)
    if isinstance(value, int | float) and math.isfinite(value):
        return [_Term(Fraction(value).limit_denominator(1_000_000))]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return _times([_Term(Fraction(-1))], _terms(node.operand, float_of))
    if isinstance(node, ast.BinOp):
        left, right = _terms(node.left, float_of), _terms(node.right, float_of)
        if isinstance(node.op, ast.Add):
            return left + right
        if isinstance(node.op, ast.Sub):
            return left + _times([_Term(Fraction(-1))], right)
        if isinstance(node.op, ast.Mult) and len(left) * len(right) <= _MAX_TERMS:
            return _times(left, right)
        if isinstance(node.op, ast.Div):
            by = right[0] if len(right) == 1 and right[0].coefficient else _whole(node.right)
            return _times(left, [_Term(1 / by.coefficient, by.divisors, by.factors)])
    return [_whole(node)]


def _whole(node: ast.expr) -> _Term:
    text = ast.unparse(node)
    is_tight = isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.Constant)
    return _Term(Fraction(1), (text if is_tight else f"({text})",))


def _times(left: list[_Term], right: list[_Term]) -> list[_Term]:
    return [
        _Term(x.coefficient * y.coefficient, x.factors + y.factors, x.divisors + y.divisors)
        for x in left
        for y in right
    ]
