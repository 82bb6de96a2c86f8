"""Inputs that Z3 picks to take the sides of branches that no input has taken: concolic testing.

An earlier input is run again with a term beside each of its numbers. At a branch whose other side
is new, Z3 is asked for numbers that make the same choices up to there, and then the other one.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from schedproof.kernel import ir
from schedproof.kernel.cpython.failure import is_reference
from schedproof.kernel.crosscheck.inputs import map_numbers
from schedproof.kernel.ir.interpreter import Interpreter, NoAnswer, Plain, Raised
from schedproof.kernel.ir.types import Type
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.solver import Answer, Valuation, solve
from schedproof.kernel.logic.terms import Sort, Term

_MOST_QUERIES = 24
_TRIES_PER_SIDE = 2
_FUEL_FOR_ALL, _FUEL_FOR_ONE_RUN = 5_000, 2_000
_RLIMIT = 50_000


def inputs_for_new_branches(
    interpreter: Interpreter, type_: Type, pioneers: list[Plain]
) -> Iterator[Plain]:
    """The caller runs each input at once, and adds it to `pioneers` if it took a new side."""
    tries: dict[tuple[ir.If, bool], int] = {}
    asked: set[str] = set()
    fuel, traced = _FUEL_FOR_ALL, 0
    pioneers.sort(key=lambda args: len(repr(args)))
    while traced < len(pioneers) and fuel > 0:
        trace, known = _Trace(interpreter, type_, pioneers[traced]), len(pioneers)
        fuel -= _FUEL_FOR_ONE_RUN - interpreter.fuel
        traced += 1
        for side, goal, earlier in trace.turns:
            if side in interpreter.sides_taken or tries.get(side, 0) >= _TRIES_PER_SIDE:
                continue
            for query in _queries(side, goal, trace.choices[:earlier]):
                if side in interpreter.sides_taken:
                    break
                if (key := repr([id(side[0]), len(query)])) in asked:
                    continue
                if len(asked) == _MOST_QUERIES:
                    return
                asked.add(key)
                tries[side] = tries.get(side, 0) + 1
                answer, model = solve(query, _RLIMIT)
                if answer is Answer.SAT:
                    yield trace.changed(_variables(query), model)
        # What lies behind a branch that was just opened comes first.
        pioneers[traced:] = pioneers[known:] + pioneers[traced:known]


def _queries(
    side: tuple[ir.If, bool], goal: Term, choices: list[tuple[Term, set[Term]]]
) -> Iterator[list[Term]]:
    """A side that raises in users' code is worth a try by any way, if not by the same choices.

    Those may forbid it for no good reason, as when a number has been an index or met a float.
    """
    if query := _related(goal, choices):
        yield query
    match side[0].then if side[1] else side[0].otherwise:
        case [*_, ir.Raise(where=ir.Location(file=file))] if not is_reference(file):
            yield [goal]


def _variables(formulas: list[Term]) -> set[Term]:
    return {term for term in t.subterms(formulas) if term.op == "variable"}


def _related(goal: Term, choices: list[tuple[Term, set[Term]]]) -> list[Term] | None:
    """The goal, with the choices that share a number with it. None if they plainly forbid it."""
    query: dict[Term, None] = {goal: None}
    variables, size = _variables([goal]), 0
    while size < len(query):
        size = len(query)
        for choice, own in choices:
            if not own.isdisjoint(variables):
                query[choice] = None
                variables |= own
    return None if t.and_(*query) is t.FALSE else list(query)


class _Trace:
    def __init__(self, interpreter: Interpreter, type_: Type, args: Plain) -> None:
        self.choices: list[tuple[Term, set[Term]]] = []
        """What was true each time that the run depended on a number, with its variables."""
        self.turns: list[tuple[tuple[ir.If, bool], Term, int]] = []
        """Each side not taken, what would take it, and how many choices came before."""
        self._type, self._args = type_, args
        self._unknowns: list[Term] = []
        self._chosen: set[Term] = set()
        interpreter.on_branch = self._note_turn
        with suppress(Raised, NoAnswer):
            interpreter(map_numbers(type_, args, self._traced), _FUEL_FOR_ONE_RUN)
        interpreter.on_branch = None

    def _traced(self, value: int) -> _Number:
        sort = Sort.BOOL if type(value) is bool else Sort.INT
        self._unknowns.append(t.variable(f"input{len(self._unknowns)}", sort=sort))
        return _Number(value, self._unknowns[-1], self)

    def _note_turn(self, branch: ir.If, condition: Any) -> None:
        if isinstance(condition, _Number):
            goal = t.not_(condition.term) if condition.value else condition.term
            self.turns.append(((branch, not condition.value), goal, len(self.choices)))

    def choose(self, truth: Term) -> None:
        if truth.op != "bool" and truth not in self._chosen:
            self._chosen.add(truth)
            self.choices.append((truth, _variables([truth])))

    def changed(self, variables: set[Term], model: Valuation) -> Plain:
        unknowns = iter(self._unknowns)

        def change(value: int) -> int:
            unknown = next(unknowns)
            return model(unknown) if unknown in variables else value

        return map_numbers(self._type, self._args, change)


def _term_of(number: int | _Number) -> Term:
    if isinstance(number, _Number):
        return number.term
    return t.truth(number) if isinstance(number, bool) else t.number(number)


def _both_ways(concrete: Callable[..., int], symbolic: Callable[..., Term | None]) -> Any:
    def apply(left: Any, right: Any) -> Any:
        trace = (left if isinstance(left, _Number) else right).trace
        value = concrete(*(getattr(each, "value", each) for each in (left, right)))
        if value.bit_length() > 4096:
            raise NoAnswer
        term = symbolic(_term_of(left), _term_of(right))
        return value if term is None or term.op in ("int", "bool") else _Number(value, term, trace)

    return apply, lambda right, left: apply(left, right)


def _of_bools(connect: Callable[[Term, Term], Term]) -> Callable[[Term, Term], Term | None]:
    """The bits of ints are not followed."""
    return lambda x, y: connect(x, y) if x.sort is Sort.BOOL else None


def _by_a_power(scale: Callable[[Term, Term], Term]) -> Callable[[Term, Term], Term | None]:
    return lambda x, n: scale(x, t.number(1 << n.data)) if n.op == "int" and n.data < 4096 else None


class _Number:
    """An int or a bool, with the term that says how it came from the input."""

    def __init__(self, value: int, term: Term, trace: _Trace) -> None:
        self.value, self.term, self.trace = value, term, trace

    def __bool__(self) -> bool:
        self.trace.choose(self.term if self.value else t.not_(self.term))
        return bool(self.value)

    def __index__(self) -> int:
        self.trace.choose(t.eq(self.term, _term_of(self.value)))
        return self.value

    __add__, __radd__ = _both_ways(operator.add, operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub, operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul, t.times)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv, t.quotient)
    __mod__, __rmod__ = _both_ways(operator.mod, t.remainder)
    __lshift__, __rlshift__ = _both_ways(operator.lshift, _by_a_power(t.times))
    __rshift__, __rrshift__ = _both_ways(operator.rshift, _by_a_power(t.quotient))
    __and__, __rand__ = _both_ways(operator.and_, _of_bools(t.and_))
    __or__, __ror__ = _both_ways(operator.or_, _of_bools(t.or_))
    __xor__, __rxor__ = _both_ways(operator.xor, _of_bools(lambda x, y: t.not_(t.eq(x, y))))
    __lt__, __gt__ = _both_ways(operator.lt, t.lt)
    __le__, __ge__ = _both_ways(operator.le, t.le)
    __eq__, _ = _both_ways(operator.eq, t.eq)
