"""Chooses the facts that a query needs, so that the solver never sees a quantifier.

This is E-matching: a quantifier is instantiated at the indexes at which the query reads the same
lists, and what that brings in belongs to the next generation. A wrong choice can only lose a proof.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from schedproof.kernel.logic import facts
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import call, function
from schedproof.kernel.logic.solver import check_time
from schedproof.kernel.logic.terms import TRUE, ZERO, Sort, Term

GENERIC = t.symbol("any_index")
"""The index at which the terms of sums are compared."""
_MAX_FACTS = 5_000
_MAX_REGROUPED = 16
_MAX_PRODUCTS = 16
_BOTH = (True, False)


@dataclass(frozen=True)
class Effort:
    generations: int
    sums: bool = False
    """Look for inequalities between sums."""
    alike: bool = False
    """Only between sums of what the goal's own sums add up."""
    splits: bool = False
    """Also those that hold only in some of the cases that the hypotheses leave open."""
    branches: bool = False
    """Also those that hold only on one side of a choice that stands inside a sum."""
    points: bool = False
    """Let those use the terms of the sums at the indexes that the query names."""
    order: bool = False
    """Use the order that filtering and sorting give, and that multiplying keeps."""
    multiplies: bool = False
    """Let the solver know what a product of unknowns is. It may then be slow."""
    examples: bool = True
    """Also look at the first items, and at the terms that give sums their signs."""
    is_unrolled: bool = False
    """The formulas bind no index, so they need no facts."""
    rlimit: int = 6_000_000


class Trigger(NamedTuple):
    """A function reads the list `key` at `sign * index + offset`."""

    key: object
    sign: int
    offset: Term


def _read(term: Term) -> tuple[object, Term] | None:
    if term.op == "symbol" and term.data.table and term.args:
        return term.data.table, term.args[-1]
    if term.op in ("nth", "rank"):
        return (term.op, term.args[0]), term.args[1]
    return None


@t.remembered
def triggers(callee: Term) -> list[Trigger]:
    """A trigger with the key None is an index that the function compares its own with."""
    index = t.symbol("?index")
    found: dict[Trigger, None] = {}

    def solve(key: object, position: Term) -> None:
        for sign, monomial in t.monomials(position):
            rest = position - monomial * sign
            if abs(sign) == 1 and not any(name[0] in "?%" for name in rest.free):
                if monomial == index:
                    found[Trigger(key, sign, rest)] = None
                elif monomial.op == "ite":
                    for branch in monomial.args[1:]:
                        solve(key, rest + branch * sign)

    seen, pending = set(), [call(callee, index)]
    while pending:
        term = pending.pop()
        if "?index" in term.free and term not in seen:
            seen.add(term)
            pending.extend(term.args)
            if read := (None, term.args[0]) if term.op == "zero" else _read(term):
                solve(*read)
    return list(found)


class Instantiation:
    def __init__(self, effort: Effort, deadline: float) -> None:
        self.formulas: list[Term] = []
        """Those given to `add`, and the facts chosen for them."""
        self.sums: list[Term] = []
        self.indexes: dict[object, dict[Term, int]] = defaultdict(dict)
        """For each list, the generation of each index at which it is read."""
        self.order: dict[Term, int] = {}
        """The indexes, numbered as they were met."""
        self._effort, self._generations, self._deadline = effort, effort.generations, deadline
        self._waiting: dict[object, list[tuple[Term, Trigger, int]]] = defaultdict(list)
        self._queue: list[tuple[int, int, Term, Term]] = []
        self._instances: set[tuple[Term, Term]] = set()
        self._seen: dict[Term, set[bool]] = {}
        self._ranks: dict[Term, list[Term]] = defaultdict(list)
        self._products: list[Term] = []
        self._last: list[Term] = []
        """Facts that wait, so that the indexes in them are first met in an earlier generation."""

    def add(self, formulas: Iterable[Term], generation: int = 0) -> None:
        for formula in formulas:
            self._state(formula, generation)
        self._saturate()

    def mention(
        self, terms: Iterable[Term], generation: int, signs: Iterable[bool] = _BOTH
    ) -> None:
        """Add the facts about terms, which may be asserted with these signs."""
        for term in terms:
            for sign in signs:
                self._visit(term, sign, generation)
        self._saturate()

    def _saturate(self) -> None:
        while (self._queue or self._last) and len(self.formulas) < _MAX_FACTS:
            if not self._queue:
                self._state(self._last.pop(), self._generations + 1)
                continue
            generation, _, quantifier, index = heapq.heappop(self._queue)
            self._state(facts.instance(quantifier, index), generation, quantifier)

    def _state(self, formula: Term, generation: int, subject: Term | None = None) -> None:
        check_time(self._deadline)
        if formula != TRUE:
            self.formulas.append(formula)
            self._visit(formula, True, generation, subject)

    def _visit(self, root: Term, sign: bool, generation: int, subject: Term | None = None) -> None:
        pending = [(root, sign)]
        while pending:
            term, sign = pending.pop()
            if term.sort is Sort.OTHER or term == subject:
                continue
            is_new = term not in self._seen
            signs = self._seen.setdefault(term, set())
            if sign in signs:
                continue
            signs.add(sign)
            if term.op in ("not", "and"):
                pending.extend((arg, sign == (term.op == "and")) for arg in term.args)
            elif term.op == "exists":
                self._quantifier(term, sign, generation)
            else:
                signs.update(_BOTH)
                if term.op not in ("witness", "example", "first"):
                    pending.extend((arg, each) for arg in term.args for each in _BOTH)
                if is_new:
                    self._meet(term, generation)

    def _quantifier(self, term: Term, sign: bool, generation: int) -> None:
        if sign:
            self._state(facts.witness(term), generation, term)
            return
        if self._effort.examples:
            self._instantiate(term, ZERO, generation)
        age = generation + _is_nested(term)
        for trigger in triggers(term.args[0]):
            if trigger.key is None:
                self._match(term, trigger, age, ZERO, 0)
                continue
            self._waiting[trigger.key].append((term, trigger, age))
            for index, born in self.indexes[trigger.key].items():
                self._match(term, trigger, age, index, born)

    def _match(self, term: Term, trigger: Trigger, age: int, index: Term, born: int) -> None:
        if age + born <= self._generations:
            plain = trigger.sign == 1 and trigger.offset == ZERO
            solved = index if plain else (index - trigger.offset) * trigger.sign
            self._instantiate(term, solved, age + born + 1)

    def _instantiate(self, quantifier: Term, index: Term, generation: int) -> None:
        if (quantifier, index) not in self._instances:
            self._instances.add((quantifier, index))
            heapq.heappush(self._queue, (generation, len(self._instances), quantifier, index))

    def _meet(self, term: Term, generation: int) -> None:
        if len(self.formulas) >= _MAX_FACTS:
            return
        if (read := _read(term)) and read[1] not in self.indexes[read[0]]:
            self.indexes[read[0]][read[1]] = generation
            self.order.setdefault(read[1], len(self.order))
            for quantifier, trigger, age in self._waiting[read[0]]:
                self._match(quantifier, trigger, age, read[1], generation)
        for fact in [] if term.op == "mul" and self._effort.multiplies else facts.about(term):
            self._state(fact, generation)
        is_wanted = self._effort.examples or generation == 0
        if term.op == "sum" and is_wanted and not term.free >= GENERIC.free:
            self.sums.append(term)
        if term.op == "sum" and self._effort.examples:
            is_early = generation + 2 * _is_nested(term) <= self._generations
            for fact in facts.support(term) if is_early else []:
                self._state(fact, generation + _is_nested(term))
        if self._effort.order:
            self._compare(term, generation)

    def _compare(self, term: Term, generation: int) -> None:
        if term.op == "rank" and generation <= self._generations:
            self._last += [facts.order(term, other) for other in self._ranks[term.args[0]]]
            self._ranks[term.args[0]].append(term)
        if term.op == "nth" and term.args[1] == ZERO and generation == 0:
            self._state(facts.least(term), generation)
        if term.op == "mul" and generation == 0:
            for other in self._products[:_MAX_PRODUCTS]:
                self._last += facts.growth(term, other)
            self._products.append(term)

    def regroup(self) -> None:
        """Restate each sum over a list that was drawn from another as a sum over that other,
        and each sum of products with its common factors outside.
        """
        for term in self.sums[:_MAX_REGROUPED]:
            self.add([facts.factoring(term)])
            for source in _sources(term):
                if (fact := facts.regrouping(term, source)) is not None:
                    self.add([fact])


@t.remembered
def _is_nested(binder: Term) -> bool:
    """Whether each instance of it brings in witnesses, and so indexes, of its own."""
    name, body = binder.args[0].data, binder.args[0].args[0]
    parts = t.conjuncts(body) if binder.op == "exists" else (body,)
    inner = [part for part in parts if part.op == "exists"]
    rest = t.subterms(part for part in parts if part not in inner)
    return any(map(_is_nested, inner)) or any(
        each.op in ("exists", "sum", "tally") and name in each.free for each in rest
    )


def _sources(term: Term) -> list[Term]:
    index = t.symbol(term.args[0].data)
    return [
        function(lambda at, read=read: Term("symbol", Sort.INT, (at,), read.data))  # type: ignore[misc]
        for read in t.subterms(term.args[0].args)
        if read.op == "symbol" and read.args == (index,) and read.data.name.endswith("$source")
    ]
