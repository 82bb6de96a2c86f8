"""Candidate invariants: the instances of a few generic templates that all sample states obey."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from math import gcd
from operator import sub
from typing import TypeAlias

from schedproof.guessing.templates.state_tables import Column, Row, Tables
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Expr

Weights: TypeAlias = tuple[tuple[Column, int], ...]
_Samples: TypeAlias = dict[Column, Sequence[int]]
_FEW_VALUES = 8
_MOST_RICH = 600


@dataclass(frozen=True)
class Claim:
    """About the weighted sum of a row: ">=" a number, "in" or "not in" some, or "%" (m, rest)."""

    weights: Weights
    relation: str
    numbers: tuple[int, ...]

    def of(self, row: Row) -> Expr:
        total = t.combine((weight, row[column]) for column, weight in self.weights)
        if self.relation == ">=":
            return t.le(self.numbers[0], total)
        if self.relation == "%":
            return t.eq(t.mod(total, self.numbers[0]), self.numbers[1])
        among = t.or_(*(t.eq(total, number) for number in self.numbers))
        return among if self.relation == "in" else t.not_(among)


@dataclass(frozen=True)
class Candidate:
    """`claim` is true of every row of `table`, or of those that satisfy `when`."""

    table: str
    claim: Claim
    when: Claim | None = None

    def of(self, tables: Tables) -> Expr:
        return t.and_(
            *(
                t.implies(t.and_(there, self.when is None or self.when.of(row)), self.claim.of(row))
                for there, row in tables[self.table]
            )
        )


def candidates(
    samples: Sequence[Tables], constants: Collection[int], *, rich: bool, closed: bool
) -> list[Candidate]:
    """`rich` adds the costlier templates, and `closed` says that the events are finitely many."""
    plain: list[Candidate] = []
    extra: list[Candidate] = []
    ladder = sorted({*constants, 0, 1})
    for table in samples[0]:
        rows = [row for sample in samples for there, row in sample[table] if there is True]
        if not rows:
            plain.append(Candidate(table, Claim((), ">=", (1,))))
            continue
        columns = _by_column(rows)
        claims = dict.fromkeys(_plain(columns, ladder, closed))
        plain += [Candidate(table, claim) for claim in claims]
        if not rich:
            continue
        claims |= dict.fromkeys(more := [c for c in _rich(columns, ladder) if c not in claims])
        extra += [Candidate(table, claim) for claim in more]
        for flag in (c for c in columns if c.kind == "flag" and len(set(columns[c])) > 1):
            for value in (0, 1):
                some = _by_column([row for row in rows if row[flag] == value])
                del some[flag]
                when = Claim(((flag, 1),), "in", (value,))
                found = (c for c in _plain(some, ladder, closed=False) if c not in claims)
                extra += [Candidate(table, claim, when) for claim in found]
    return plain + extra[:_MOST_RICH]


def _by_column(rows: Sequence[Row]) -> dict[Column, Sequence[int]]:
    distinct = dict.fromkeys(tuple(row.values()) for row in rows)
    return dict(zip(rows[0], zip(*distinct, strict=True), strict=True))


def _plain(samples: _Samples, ladder: Sequence[int], closed: bool) -> Iterator[Claim]:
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
        yield from (Claim(weights, ">=", (least,)) for least in (0, 1) if min(gaps) >= least)
        if a.source == "earlier" and min(gaps) < 0 < max(gaps) and 0 not in gaps:
            yield Claim(weights, "not in", (0,))


def _is_about(samples: _Samples, *columns: Column) -> bool:
    """A claim in a table of items says something of the item."""
    of_items = next(reversed(samples)).source != "state"
    return not of_items or any(column.source != "state" for column in columns)


def _comparable(a: Column, b: Column) -> bool:
    if a.source in ("earlier", "later"):
        return a.name == b.name and a.source != b.source
    if a.kind == b.kind:
        return a.kind != "sum"
    return {a.kind, b.kind} in ({"number", "sum"}, {"number", "length"}, {"number", "counter"})


def _bounds(
    column: Column, values: Sequence[int], ladder: Sequence[int], closed: bool
) -> Iterator[Claim]:
    seen = sorted(set(values))
    below = [rung for rung in ladder if rung <= seen[0]]
    above = [rung for rung in ladder if rung >= seen[-1]]
    if column.kind == "sum":
        # Sums are many and dear. Most of their bounds follow from those of the items.
        below, above = [], [seen[-1]] * (seen[-1] in ladder and len(seen) > 1)
    for rung in sorted({*below[-1:], *({0, 1} & {*below})}):
        yield Claim(((column, 1),), ">=", (rung,))
    if column.kind != "serial":
        yield from (Claim(((column, -1),), ">=", (-rung,)) for rung in above[:2])
    if closed and column.kind == "number" and len(seen) <= min(_FEW_VALUES, seen[-1] - seen[0]):
        yield Claim(((column, 1),), "in", tuple(seen))


def _rich(samples: _Samples, ladder: Sequence[int]) -> Iterator[Claim]:
    varying = {column: values for column, values in samples.items() if len(set(values)) > 1}
    yield from _equations(varying)
    for column, values in varying.items():
        if column.source in ("state", "item") and _is_about(samples, column):
            yield Claim(((column, 1),), ">=", (min(values),))
            yield Claim(((column, -1),), ">=", (-max(values),))
            if (step := gcd(*(value - values[0] for value in values))) > 1:
                yield Claim(((column, 1),), "%", (step, values[0] % step))
    for a, b in combinations(varying, 2):
        if (_comparable(a, b) or a.kind == b.kind == "length") and _is_about(samples, a, b):
            for x, y in ((1, -1), (-1, 1), (-1, -1), (1, 1)):
                least = min(x * p + y * q for p, q in zip(varying[a], varying[b], strict=True))
                apart = min(x * p for p in varying[a]) + min(y * q for q in varying[b])
                if least > apart and abs(least) in ladder:
                    yield Claim(((a, x), (b, y)), ">=", (least,))


def _equations(samples: _Samples) -> Iterator[Claim]:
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
            yield Claim(tuple(weights.items()), "in", (total,))
