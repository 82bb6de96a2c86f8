"""Values that meet some hypotheses and break a goal, to show for a step that was not proved.

A `Query` knows sums and quantifiers only by some facts, so its models need not meet the hypotheses.
Here every list is short, and each sum, quantifier and order is written out in full.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

from schedproof.kernel.ir.types import Type
from schedproof.kernel.logic import facts, lists, values
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import call, guard_and_weight
from schedproof.kernel.logic.solver import Answer, OutOfTime, Solver, check_time
from schedproof.kernel.logic.terms import ONE, TRUE, ZERO, Term

_LONGEST = 4
_MOST_TERMS = 40_000
_RLIMIT = 5_000_000
_INDEX = t.symbol("?index")


def breaking(
    hypotheses: Sequence[Term], goal: Term, named: Mapping[str, tuple[Type, Term]], deadline: float
) -> dict[str, Any]:
    """With the shortest lists that will do, and small numbers if they will. Empty if none do."""
    scalars = [each for _, value in named.values() for each in values.scalars(value)]
    shown = t.subterms(value for _, value in named.values())
    sizes = [lists.length(each) for each in shown if each.op == "list"]
    with suppress(OutOfTime, RecursionError):
        for longest in range(1, _LONGEST + 1):
            full = _Expansion(longest, deadline)
            short = (t.le(size, t.number(values.SHOWN_ITEMS)) for size in sizes)
            formulas = [full(each) for each in (*hypotheses, t.not_(goal), *short)]
            read = list(map(full, scalars))
            solver = Solver(deadline, _RLIMIT)
            solver.state([*formulas, *full.conditions])
            numbers = (x for x in t.subterms(read) if x.op == "symbol" and x.sort is t.Sort.INT)
            small = t.and_(*(t.within(t.number(-9), each, t.number(10)) for each in numbers))
            if any(solver.ask(limit) is Answer.SAT for limit in (small, TRUE)):
                found = dict(zip(scalars, solver.values(read), strict=True))
                return {name: values.to_python(*named[name], found.__getitem__) for name in named}
    return {}


class _Expansion:
    """Gives a term with no binder, which is equal to the one given where `conditions` hold."""

    def __init__(self, longest: int, deadline: float) -> None:
        self.conditions: list[Term] = []
        self._indexes = [t.number(index) for index in range(longest)]
        self._end, self._deadline = t.number(longest), deadline
        self._done: dict[Term, Term] = {}

    def __call__(self, term: Term) -> Term:
        if term not in self._done:
            check_time(self._deadline)
            if len(self._done) > _MOST_TERMS:
                raise OutOfTime
            self._done[term] = self._expanded(term)
        return self._done[term]

    def _expanded(self, term: Term) -> Term:
        match term.op:
            case "exists":
                return t.or_(*map(self, self._each(term.args[0], lambda body: body)))
            case "sum":
                addends = self._each(term.args[0], lambda body: guard_and_weight(body)[0])
                return t.combine((1, self(addend)) for addend in addends)
            case "first":
                # A position, so lists that are joined may put it past the last index.
                positions = [t.number(n) for n in range(values.SHOWN_ITEMS)]
                first = _least(positions, lambda at: self(call(term.args[1], at)))
                self.conditions.append(t.implies(self(term.args[0]), t.le(ZERO, first)))
                return first
            case "rank":
                (_, kept, precedes), index = term.args[0].args, self(term.args[1])
                pairs = zip(self._indexes, self._each(kept, lambda body: body), strict=True)
                earlier = (t.and_(there, call(call(precedes, at), index)) for at, there in pairs)
                return t.combine((1, t.ite(self(each), ONE, ZERO)) for each in earlier)
            case "nth":
                order, position = term.args

                def is_there(at: Term) -> Term:
                    placed = t.eq(lists.rank(order, at), position)
                    return self(t.and_(call(order.args[1], at), placed))

                return _least(self._indexes, is_there)
        plain = Term(term.op, term.sort, tuple(map(self, term.args)), term.data)
        if term.op == "symbol":
            self.conditions += facts.about(plain)
            if term.data.name.endswith(".len"):
                self.conditions.append(t.le(plain, self._end))
        return plain

    def _each(self, function: Term, guard_of: Callable[[Term], Term]) -> list[Term]:
        """Its value at each index, on condition that its guard lets no other index in."""
        lows, highs = facts.limits(t.conjuncts(guard_of(call(function, _INDEX))), _INDEX)
        if lows and highs:
            low, high = reduce(t.maximum, lows), reduce(t.minimum, highs)
            is_inside = t.and_(t.le(ZERO, low), t.le(high, self._end))
            self.conditions.append(self(t.or_(is_inside, t.le(high, low))))
        return [call(function, index) for index in self._indexes]


def _least(indexes: Sequence[Term], holds: Callable[[Term], Term]) -> Term:
    """The first at which something holds, or else -1."""
    return reduce(lambda later, at: t.ite(holds(at), at, later), reversed(indexes), -ONE)
