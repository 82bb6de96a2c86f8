"""The evaluator for lists of bounded length: every loop is unrolled, and none needs an invariant.

Where unrolling stops short of what CPython would do, that is a failure of its own, a `Cutoff`.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from schedproof.kernel import ir
from schedproof.kernel.induction.conditions.evaluator import Evaluator, provided, taken
from schedproof.kernel.induction.conditions.operations import ANY_LENGTH, Operations, result_of
from schedproof.kernel.induction.conditions.steps import Exit, Failure
from schedproof.kernel.ir import Op
from schedproof.kernel.logic import bits, slots
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import FALSE, TRUE, ZERO, Term
from schedproof.kernel.logic.values import Symbols

_MOST_LAPS = 1_000
_MOST_STATEMENTS = 400_000
_UNROLL_FULLY = 64
_OPERATIONS: Operations = {
    **ANY_LENGTH,
    Op.MUL: t.times,
    Op.MOD: t.remainder,
    Op.SELECT: slots.merge,
    Op.ITEM: slots.item,
    Op.APPEND: lambda items, value: slots.concat(items, slots.literal([value])),
    Op.STORE: slots.stored,
    Op.SLICE: slots.sliced,
    Op.CONCAT: slots.concat,
}
_BITWISE: Mapping[Op, Callable[[Term, Term], tuple[Term, Term]]] = {
    Op.BITAND: bits.bit_and,
    Op.BITOR: bits.bit_or,
    Op.BITXOR: bits.bit_xor,
    Op.SHL: partial(bits.shifted, t.times),
    Op.SHR: partial(bits.shifted, t.quotient),
}
Observer: TypeAlias = Callable[[ir.Loop, Callable[[ir.Atom], Term]], None]
"""Called before each lap and after the last, with a way to read the variables."""


class TooLarge(Exception):
    """Unrolling gives more than any solver would finish."""


class Cutoff(ir.GiveUp):
    """The program was followed no further. To reach this is never a result."""


class Call(NamedTuple):
    """Exactly one of `returns` and the guards of `stops` is true."""

    value: Term
    returns: Term = TRUE
    stops: tuple[tuple[Term, ir.Raise | ir.GiveUp], ...] = ()

    @property
    def true(self) -> Term:
        return t.and_(self.returns, self.value)

    @property
    def inexact(self) -> Term:
        """That the terms do not say what CPython does. A proof must rule this out."""
        return t.or_(*(guard for guard, stop in self.stops if isinstance(stop, ir.GiveUp)))


def unrolled(
    program: ir.Program,
    args: Sequence[Term],
    depth: int,
    deadline: float = math.inf,
    observer: Observer | None = None,
) -> Call:
    """A loop of unknown length gets `depth` laps, and a list `2 * depth` slots."""
    unroller = _Unroller(depth, deadline, observer)
    value, returns, stops = unroller.call(program, args), TRUE, []
    # Values are right until something fails, so the first failure that is met is the real one.
    for failure in unroller.steps:
        assert isinstance(failure, Failure)
        if (reached := t.both(returns, failure.condition)) is not FALSE:
            stops.append((reached, failure.stop))
        returns = t.both(returns, t.not_(failure.condition))
    return Call(value, returns, tuple(stops))


class _Unroller(Evaluator):
    choose = staticmethod(slots.merge)
    conjoin = staticmethod(t.both)

    def __init__(self, depth: int, deadline: float, observer: Observer | None) -> None:
        super().__init__(Symbols(), [lambda _, *loop: self._loop(*loop)], deadline)
        self._depth, self._observer, self._statements = depth, observer, 0
        self._visiting: dict[tuple[ir.Atom | None, ...], Term] = {}

    def run(self, statements: Sequence[ir.Statement], reached: Term) -> tuple[list[Exit], bool]:
        self._statements += len(statements)
        if self._statements > _MOST_STATEMENTS:
            raise TooLarge
        return super().run(statements, reached)

    def _cut(self, reached: Term, beyond: Term, cause: str, where: ir.Location | None) -> None:
        self.fail(t.both(reached, beyond), Cutoff(cause, where))

    def _let(self, let: ir.Let, reached: Term) -> Term:
        if let.op is Op.ITEM and let.args in self._visiting:
            return self._visiting[let.args]
        args = [self.value(arg) for arg in let.args]
        if let.op in _BITWISE:
            value, exact = _BITWISE[let.op](*args)
            cause = "a bit operation on a number that may be large"
            self._cut(reached, t.not_(exact), cause, let.where)
            return value
        value = result_of(let, args, _OPERATIONS)
        if let.op in (Op.APPEND, Op.CONCAT):
            size = slots.length(value)
            if len(slots.of(value)) > (longest := 2 * max(self._depth, size.low or 0)):
                cause = f"a sequence that may grow past {longest} items"
                self._cut(reached, t.lt(t.number(longest), size), cause, let.where)
                return slots.packed(value, longest)
        return value

    def _enter(self, loop: ir.Loop, index: Term, carried: Sequence[Term]) -> None:
        super()._enter(loop, index, carried)
        if self._observer is not None:
            self._observer(loop, self.value)

    def _loop(self, loop: ir.Loop, reached: Term) -> list[Exit]:
        exits: list[Exit] = []
        carried = t.record(*map(self.value, loop.initial))

        def lap(index: Term, guard: Term) -> Term | None:
            """Runs where `guard` is true. What the next lap starts with, if there can be one."""
            nonlocal reached
            self._enter(loop, index, carried.args)
            leaves, after = self.caught(loop.label, self.run(loop.body, t.both(reached, guard))[0])
            exits.extend(leaves := provided(guard, leaves))
            reached = t.both(reached, t.not_(guard if after is None else taken(leaves)))
            return None if after is None else t.record(*after)

        if loop.count is None:
            undecided = 0
            for index in range(_MOST_LAPS):
                before = len(exits)
                if (after := lap(t.number(index), TRUE)) is None:
                    return exits
                carried, undecided = after, undecided + (len(exits) > before)
                if undecided > self._depth:
                    break
            self._cut(reached, TRUE, f"a loop that may run more than {index} times", loop.where)
            return exits
        count, over = self.value(loop.count), self.visited(loop)
        if over is not None and not slots.is_dense(over):
            for guard, position, item in slots.pieces(over):
                self._visiting[loop.over, loop.index] = item
                if (after := lap(position, guard)) is not None:
                    carried = slots.merge(guard, after, carried)
            self._visiting.pop((loop.over, loop.index), None)
        else:
            most = count.high if over is None else len(slots.of(over))
            limit = _MOST_LAPS if count.op == "int" else max(_UNROLL_FULLY, 2 * self._depth)
            laps, endings = self._depth if most is None or most > limit else most, []
            for at in map(t.number, range(laps)):
                going = t.lt(at, count)
                if going is FALSE or (after := lap(at, going)) is None:
                    break
                endings.append((t.not_(going), carried))
                carried = after
            else:
                if laps != most:
                    cause = f"a loop that may run more than {laps} times"
                    self._cut(reached, t.lt(t.number(laps), count), cause, loop.where)
            carried = slots.first_of([*endings, (TRUE, carried)])
        if reached is FALSE:
            return exits
        return exits + self.finish(loop, t.maximum(ZERO, count), carried.args, reached)

    def _sort(self, sort: ir.Sort, reached: Term) -> Term:
        may_give_up = any(isinstance(inner, ir.GiveUp) for inner in ir.walk([sort.compare]))

        def precedes(left: slots.Slot, right: slots.Slot) -> Term:
            there = t.both(reached, t.and_(left[0], right[0]))
            if may_give_up:  # CPython is free to ask either way round
                self.compare(sort, right[1], left[1], there)
            return self.compare(sort, left[1], right[1], there)

        return slots.ordered(self.value(sort.source), precedes)
