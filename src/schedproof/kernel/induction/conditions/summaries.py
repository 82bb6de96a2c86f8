"""Loops whose meaning can be written down exactly, so that they need no invariant.

These are loops of a few known laps, and folds: loops in which what a lap adds, appends or flags,
and whether it leaves, depends on its item alone. Comprehensions, sum, any, all and `in` are folds.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from schedproof.kernel import ir
from schedproof.kernel.induction.conditions.evaluator import Evaluator, one_of, provided, taken
from schedproof.kernel.induction.conditions.steps import Exit, Failure
from schedproof.kernel.ir.types import BOOL, INT, NEVER, Seq, Struct, Type, Union
from schedproof.kernel.logic import lists, values
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import assuming, substitute
from schedproof.kernel.logic.lists import Visitor
from schedproof.kernel.logic.terms import FALSE, TRUE, VOID, ZERO, Sort, Term

_MAX_UNROLLED = 16
Fold: TypeAlias = Callable[[Term, Term], Term]
"""From a variable's first value and the items visited, to its last value."""


def unroll(evaluator: Evaluator, loop: ir.Loop, reached: Term) -> list[Exit] | None:
    if loop.count is None:
        return None
    count = evaluator.value(loop.count)
    if count.op == "ite":
        count = assuming(t.conjuncts(reached), count)
    if count.op != "int" or count.data > _MAX_UNROLLED:
        return None
    exits: list[Exit] = []
    carried = tuple(map(evaluator.value, loop.initial))
    for index in range(count.data):
        lap = evaluator.lap(loop, t.number(index), carried, reached)
        evaluator.steps += lap.steps
        exits += lap.leaves
        if lap.carried is None:
            return exits
        carried, reached = lap.carried, t.and_(reached, lap.goes_on)
    return exits + evaluator.finish(loop, t.maximum(count, ZERO), carried, reached)


class _AnyLap:
    """Symbols for one lap's item and position, and terms over them as functions of those."""

    def __init__(self, evaluator: Evaluator, loop: ir.Loop, count: Term) -> None:
        symbols = evaluator.symbols
        self.index = t.symbol(symbols.name("lap"))
        self.item: Term | None = None
        over = evaluator.visited(loop)
        self.items = lists.table(t.maximum(count, ZERO), lambda at: at) if over is None else over
        if over is not None and loop.over is not None and isinstance(loop.over.type, Seq):
            if _is_flat(loop.over.type.item):
                self.item = symbols.unknown(loop.over.type.item, symbols.name("item"))
        elif count.op == "symbol" and count.data.low == 0:
            self.items = lists.table(count, lambda at: at)

    def of(self, term: Term) -> Visitor:
        def at(item: Term, position: Term) -> Term:
            mapping = {self.index: position}
            if self.item is not None:
                _match(self.item, item, mapping)
            return substitute(term, mapping)

        return at


def _is_flat(type_: Type) -> bool:
    if isinstance(type_, Struct | Union):
        return all(map(_is_flat, type_.fields if isinstance(type_, Struct) else type_.members))
    return not isinstance(type_, Seq) and type_ is not NEVER


def _match(pattern: Term, value: Term, mapping: dict[Term, Term]) -> None:
    if pattern.op == "record":
        for place, field in enumerate(pattern.args):
            _match(field, VOID if value == VOID else value.args[place], mapping)
    elif pattern.op == "symbol":
        mapping[pattern] = value if value != VOID else ZERO if pattern.sort is Sort.INT else FALSE


def summarise(evaluator: Evaluator, loop: ir.Loop, reached: Term) -> list[Exit] | None:
    if loop.count is None:
        return None
    symbols, count = evaluator.symbols, evaluator.value(loop.count)
    initial = [evaluator.value(atom) for atom in loop.initial]
    any_lap = _AnyLap(evaluator, loop, count)
    before = [symbols.unknown(param.type, symbols.name(param.name)) for param in loop.label.params]
    state = frozenset[str]().union(*(value.free for value in before))
    lap = evaluator.lap(loop, any_lap.index, before, TRUE, any_lap.item)
    failures = [step for step in lap.steps if isinstance(step, Failure)]
    leaves = taken(lap.leaves)
    if len(failures) < len(lap.steps) or state & leaves.free:
        return None
    if any(state & failure.condition.free for failure in failures):
        return None
    folds = []
    for param, old, new in zip(loop.label.params, before, lap.carried or before, strict=True):
        if (fold := _fold(param.type, old, new, state, any_lap)) is None:
            return None
        folds.append(fold)

    def after(items: Term) -> list[Term]:
        return [fold(value, items) for fold, value in zip(folds, initial, strict=True)]

    items = any_lap.items
    stops, stop = lists.some(items, any_lap.of(leaves)), lists.first(items, any_lap.of(leaves))
    exits = []
    if stops != FALSE:
        last = evaluator.lap(loop, stop, after(lists.sliced(items, ZERO, stop)), TRUE)
        if not all(isinstance(step, Failure) for step in last.steps):
            return None
        exits = provided(stops, one_of(last.leaves))
    for failure in failures:
        in_time = t.implies(stops, t.le(any_lap.index, stop))
        happens = lists.some(items, any_lap.of(t.and_(failure.condition, in_time)))
        if t.and_(reached, happens) != FALSE:
            evaluator.steps.append(replace(failure, condition=t.and_(reached, happens)))
    finished = t.and_(reached, t.not_(stops))
    return exits + evaluator.finish(loop, lists.length(items), after(items), finished)


def _fold(type_: Type, old: Term, new: Term, state: frozenset[str], lap: _AnyLap) -> Fold | None:
    if old == new:
        return lambda first, _: first
    if type_ is INT and (change := _increment(old, new, state)) is not None:
        return lambda first, items: first + lists.total(items, lap.of(change))
    if type_ is BOOL:
        if_true, if_false = substitute(new, {old: TRUE}), substitute(new, {old: FALSE})
        if if_true == TRUE and not state & if_false.free:
            return lambda first, items: t.or_(first, lists.some(items, lap.of(if_false)))
        if if_false == FALSE and not state & if_true.free:
            return lambda first, items: t.and_(first, lists.every(items, lap.of(if_true)))
    if isinstance(type_, Seq):
        root, added = lists.appended(new)
        if root == old and len(added) == 1 and not state & added[0][1].free:
            return _collection(old, *added[0], state, lap)
    return None


def _increment(old: Term, new: Term, state: frozenset[str]) -> Term | None:
    """`new - old`, if that can be written without the loop's variables."""
    if not state & (new - old).free:
        return new - old
    holders = [part for part in t.monomials(new) if state & part[1].free]
    if len(holders) != 1 or holders[0][0] != 1 or holders[0][1].op != "ite":
        return None
    condition, *sides = holders[0][1].args
    then, otherwise = (_increment(old, side, state) for side in sides)
    if then is None or otherwise is None or state & condition.free:
        return None
    return t.ite(condition, then, otherwise) + new - holders[0][1]


def _collection(
    old: Term, guard: Term, value: Term, state: frozenset[str], lap: _AnyLap
) -> Fold | None:
    """Appending an item under a guard, which may include that the item is not there yet."""
    if not state & guard.free:
        return lambda first, items: lists.extended(
            first, lists.comprehension(items, lap.of(guard), lap.of(value))
        )
    if value.sort is not Sort.INT:
        return None
    is_new = t.not_(lists.some(old, lambda each, _: t.eq(each, value)))
    rest = t.and_(*(part for part in t.conjuncts(guard) if part != is_new))
    if is_new not in t.conjuncts(guard) or state & rest.free:
        return None

    def without_repeats(first: Term, items: Term) -> Term:
        offered = lists.comprehension(items, lap.of(rest), lap.of(value))

        def is_first(item: Term, position: Term) -> Term:
            earlier = lists.some(offered, lambda x, at: t.and_(t.lt(at, position), t.eq(x, item)))
            return t.not_(t.or_(earlier, lists.some(first, lambda x, _: t.eq(x, item))))

        return lists.concat(first, lists.comprehension(offered, is_first, lambda item, _: item))

    return without_repeats


def evaluate(
    program: ir.Program, args: Sequence[Term], symbols: values.Symbols, deadline: float
) -> tuple[Term, Term]:
    """The exact result of a program with no loop to cut, and that it has one."""
    result, failures = _run(program, args, symbols, deadline)
    return result, t.not_(t.or_(*(failure.condition for failure in failures)))


def may_be_true(
    program: ir.Program, args: Sequence[Term], symbols: values.Symbols, deadline: float
) -> Term:
    """True wherever CPython finds a predicate true, which is what makes it safe to assume.

    Where the program gives up, only CPython can tell, so nothing may be ruled out there.
    """
    result, failures = _run(program, args, symbols, deadline)
    return t.or_(
        result, *(failure.condition for failure in failures if isinstance(failure.stop, ir.GiveUp))
    )


def _run(
    program: ir.Program, args: Sequence[Term], symbols: values.Symbols, deadline: float
) -> tuple[Term, list[Failure]]:
    evaluator = Evaluator(symbols, [unroll, summarise], deadline)
    result = evaluator.call(program, args)
    return result, [step for step in evaluator.steps if isinstance(step, Failure)]
