"""Whether one proved bound on waiting is as low as another, at every size."""

import ast
from collections import Counter
from itertools import product

_SIZES = ("Q", "D", "G")
_MOST_CHARACTERS = 200
_Polynomial = Counter[str]
"""The coefficient of each product of sizes, such as "DQ". Each size stands for itself less 1."""


def is_at_most(bound: str, other: str) -> bool:
    """False also where that cannot be shown, or where a bound is no polynomial.

    Every size is at least 1, so each product of sizes less 1 is at least 0. Hence if no
    coefficient is larger than the other's, then neither is the sum.
    """
    if bound == other or max(len(bound), len(other)) > _MOST_CHARACTERS:
        return bound == other
    try:
        ours, theirs = (_expanded(ast.parse(each, mode="eval").body) for each in (bound, other))
    except (SyntaxError, ValueError, RecursionError):
        return False
    return all(ours[term] <= theirs[term] for term in {*ours, *theirs})


def _expanded(node: ast.expr) -> _Polynomial:
    found: _Polynomial = Counter()
    match node:
        case ast.Constant(value=int(number)):
            found[""] = number
        case ast.Name(id=size) if size in _SIZES:
            found[""] = found[size] = 1
        case ast.BinOp(left, ast.Add(), right):
            found = _expanded(left)
            found.update(_expanded(right))
        case ast.BinOp(left, ast.Sub(), right):
            found = _expanded(left)
            found.subtract(_expanded(right))
        case ast.BinOp(left, ast.Mult(), right):
            for (one, a), (two, b) in product(_expanded(left).items(), _expanded(right).items()):
                found["".join(sorted(one + two))] += a * b
        case _:
            raise ValueError
    return found
