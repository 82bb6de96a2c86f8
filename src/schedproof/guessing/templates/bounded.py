"""Candidates for bounded induction: the instances of a few templates that all samples obey.

Unrolled queries are cheap, so there are many.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, permutations
from math import gcd
from operator import sub
from typing import TypeAlias

from schedproof.guessing.templates.tables import Table
from schedproof.kernel.induction.machines.invariants import (
    Candidate,
    Column,
    Linear,
    Quantity,
    Rule,
)

_Samples: TypeAlias = dict[Column, Sequence[int]]
_FEW_VALUES = 8
_MOST_RICH = 600
_MOST_RANKINGS = 8


def candidates(
    tables: Sequence[Table], constants: Collection[int], *, rich: bool, closed: bool
) -> list[Candidate]:
    """`rich` adds the costlier templates, and `closed` says that the events are finitely many."""
    plain: list[Candidate] = []
    extra: list[Candidate] = []
    ladder = sorted({*constants, 0, 1})
    for names, rows, items, of_pairs in tables:
        if not rows:
            plain.append(Rule(Linear((), ">=", (1,)), items, of_pairs))
            continue
        columns = _by_column(names, rows)
        claims = dict.fromkeys(_plain(columns, ladder, closed))
        plain += [Rule(claim, items, of_pairs) for claim in claims]
        if not rich:
            continue
        claims |= dict.fromkeys(more := [c for c in _rich(columns, ladder) if c not in claims])
        extra += [Rule(claim, items, of_pairs) for claim in more]
        for place, flag in enumerate(names):
            for value in (0, 1) if flag.kind == "flag" and len(set(columns[flag])) > 1 else ():
                some = _by_column(names, [row for row in rows if row[place] == value])
                del some[flag]
                when = Linear(((flag, 1),), "in", (value,))
                found = (c for c in _plain(some, ladder, closed=False) if c not in claims)
                extra += [Rule(claim, items, of_pairs, when) for claim in found]
    return plain + extra[:_MOST_RICH]


def rankings(states: Table) -> list[Quantity]:
    found = [c.quantity for kind in ("sum", "number") for c in states.columns if c.kind == kind]
    return found[:_MOST_RANKINGS]


def _by_column(names: Sequence[Column], rows: Sequence[tuple[int, ...]]) -> _Samples:
    return dict(zip(names, zip(*dict.fromkeys(rows), strict=True), strict=True))


def _plain(samples: _Samples, ladder: Sequence[int], closed: bool) -> Iterator[Linear]:
    for column, values in samples.items():
        if column.source in ("state", "item") and _is_about(samples, column):
            yield from _bounds(column, values, ladder, closed)
    for a, b in permutations(samples, 2):
        if not _comparable(a, b) or not _is_about(samples, a, b):
            continue
        if min(len(set(samples[a])), len(set(samples[b]))) == 1:
            continue  # the bounds say it already
        gaps = set(map(sub, samples[a], samples[b]))
        weights = ((a, 1), (b, -1))
        yield from (Linear(weights, ">=", (least,)) for least in (0, 1) if min(gaps) >= least)
        if a.source == "earlier" and min(gaps) < 0 < max(gaps) and 0 not in gaps:
            yield Linear(weights, "not in", (0,))


def _is_about(samples: _Samples, *columns: Column) -> bool:
    """A claim in a table of items says something of the item."""
    of_items = next(reversed(samples)).source != "state"
    return not of_items or any(column.source != "state" for column in columns)


def _comparable(a: Column, b: Column) -> bool:
    if a.source in ("earlier", "later"):
        return a.quantity is b.quantity and a.source != b.source
    if a.kind == b.kind:
        return a.kind != "sum"
    return {a.kind, b.kind} in ({"number", "sum"}, {"number", "length"}, {"number", "counter"})


def _bounds(
    column: Column, values: Sequence[int], ladder: Sequence[int], closed: bool
) -> Iterator[Linear]:
    seen = sorted(set(values))
    below = [rung for rung in ladder if rung <= seen[0]]
    above = [rung for rung in ladder if rung >= seen[-1]]
    if column.kind == "sum":
        # Sums are many and dear. Most of their bounds follow from those of the items.
        below, above = [], [seen[-1]] * (seen[-1] in ladder and len(seen) > 1)
    for rung in sorted({*below[-1:], *({0, 1} & {*below})}):
        yield Linear(((column, 1),), ">=", (rung,))
    if column.kind != "serial":
        yield from (Linear(((column, -1),), ">=", (-rung,)) for rung in above[:2])
    if closed and column.kind == "number" and len(seen) <= min(_FEW_VALUES, seen[-1] - seen[0]):
        yield Linear(((column, 1),), "in", tuple(seen))


def _rich(samples: _Samples, ladder: Sequence[int]) -> Iterator[Linear]:
    varying = {column: values for column, values in samples.items() if len(set(values)) > 1}
    yield from _equations(varying)
    for column, values in varying.items():
        if column.source in ("state", "item") and _is_about(samples, column):
            yield Linear(((column, 1),), ">=", (min(values),))
            yield Linear(((column, -1),), ">=", (-max(values),))
            if (step := gcd(*(value - values[0] for value in values))) > 1:
                yield Linear(((column, 1),), "%", (step, values[0] % step))
    for a, b in combinations(varying, 2):
        if (_comparable(a, b) or a.kind == b.kind == "length") and _is_about(samples, a, b):
            for x, y in ((1, -1), (-1, 1), (-1, -1), (1, 1)):
                least = min(x * p + y * q for p, q in zip(varying[a], varying[b], strict=True))
                apart = min(x * p for p in varying[a]) + min(y * q for q in varying[b])
                if least > apart and abs(least) in ladder:
                    yield Linear(((a, x), (b, y)), ">=", (least,))


def _equations(samples: _Samples) -> Iterator[Linear]:
    """Gaussian elimination: each column that is an affine function of those before it."""
    basis: list[tuple[int, list[int], dict[Column, int]]] = []
    for column, values in samples.items():
        vector, weights = [value - values[0] for value in values], {column: 1}
        for pivot, other, other_weights in basis:
            if vector[pivot]:
                p, q = other[pivot], vector[pivot]
                vector = [p * x - q * y for x, y in zip(vector, other, strict=True)]
                weights = {
                    c: p * weights.get(c, 0) - q * other_weights.get(c, 0)
                    for c in weights | other_weights
                }
                common = gcd(*weights.values())
                vector = [x // common for x in vector]
                weights = {c: weight // common for c, weight in weights.items() if weight}
        if any(vector):
            basis.append((next(i for i, x in enumerate(vector) if x), vector, weights))
        elif _is_about(samples, *weights):
            total = sum(weight * samples[c][0] for c, weight in weights.items())
            yield Linear(tuple(weights.items()), "in", (total,))
