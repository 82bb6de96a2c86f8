"""Runs a program on symbolic values: both sides of each branch, and loops unrolled.

Every way out of a statement list is noted as an exit, in order, and *the first whose guard is true
is taken*. So a guard need not deny the exits before it, and no path condition is carried along.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, assert_never

from schedproof.kernel import ir
from schedproof.kernel.ir.leaves import everything
from schedproof.kernel.ir.types import Unit
from schedproof.kernel.logic import operations, sequences
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.solver import OutOfTime
from schedproof.kernel.logic.terms import Expr
from schedproof.kernel.logic.values import Items, Value, blank, first_of, merge

_MOST_LAPS = 1_000
_MOST_STATEMENTS = 400_000
_UNROLL_FULLY = 64


class TooLarge(Exception):
    """Unrolling gives more than any solver would finish."""


@dataclass(frozen=True)
class Cutoff:
    """The evaluator followed the program no further. To reach this is never a result."""

    cause: str
    where: ir.Location | None


Stop: TypeAlias = ir.Raise | ir.GiveUp | Cutoff
Observer: TypeAlias = Callable[[ir.Loop, Callable[[ir.Atom], Value]], None]
"""Called before each lap and after the last, with a way to read the variables."""


@dataclass(frozen=True)
class Outcome:
    """Exactly one of `returns` and the guards of `stops` is true."""

    value: Value
    returns: Expr
    stops: tuple[tuple[Expr, Stop], ...]

    @property
    def true(self) -> Expr:
        return t.and_(self.returns, self.value)

    @property
    def inexact(self) -> tuple[tuple[Expr, ir.GiveUp | Cutoff], ...]:
        """Where the encoding does not say what CPython does. A proof must rule these out."""
        return tuple((g, stop) for g, stop in self.stops if not isinstance(stop, ir.Raise))


class _Exit(NamedTuple):
    guard: Expr
    target: ir.Label | Stop
    args: tuple[Value, ...] = ()


def evaluate(
    program: ir.Program,
    args: Sequence[Value],
    *,
    depth: int,
    deadline: float | None = None,
    observer: Observer | None = None,
) -> Outcome:
    """A loop of unknown length gets `depth` laps, and a sequence `2 * depth` slots."""
    evaluator = _Evaluator(depth, deadline, observer)
    evaluator.bind(program.params, args)
    exits: list[_Exit] = []
    returned = evaluator.block(program.body, exits)
    stops = []
    returns: Expr = True
    for guard, target, _ in exits:
        assert not isinstance(target, ir.Label)
        if (reached := t.and_(returns, guard)) is not False:
            stops.append((reached, target))
        returns = t.and_(returns, t.not_(guard))
    if not returned:
        return Outcome(blank(program.result.type), False, tuple(stops))
    return Outcome(evaluator.read(program.result), returns, tuple(stops))


class _Evaluator:
    """Methods add to `exits`, and those that return a bool say whether control can go on."""

    def __init__(self, depth: int, deadline: float | None, observer: Observer | None) -> None:
        self.depth, self.deadline, self.observer = depth, deadline, observer
        self.values: dict[ir.Var, Value] = {}
        self.visiting: dict[tuple[ir.Atom, ...], Value] = {}
        self.statements = 0

    def read(self, atom: ir.Atom) -> Value:
        if isinstance(atom, ir.Const):
            return None if isinstance(atom.type, Unit) else atom.value
        # The front end drops the definition of a variable that takes no space.
        return (
            self.values[atom] if atom in self.values or everything(atom.type) else blank(atom.type)
        )

    def bind(self, variables: Sequence[ir.Var], values: Sequence[Value]) -> None:
        self.values.update(zip(variables, values, strict=True))

    def run(self, statements: list[ir.Statement], exits: list[_Exit]) -> bool:
        self.statements += len(statements)
        if self.statements > _MOST_STATEMENTS:
            raise TooLarge
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise OutOfTime
        for statement in statements:
            match statement:
                case ir.Let():
                    self.let(statement, exits)
                case ir.If():
                    if not self.branch(statement, exits):
                        return False
                case ir.Block():
                    if not self.block(statement, exits):
                        return False
                case ir.Sort():
                    self.sort(statement, exits)
                case ir.Loop():
                    self.loop(statement, exits)
                    return False
                case ir.Jump():
                    args = tuple(map(self.read, statement.args))
                    exits.append(_Exit(True, statement.label, args))
                    return False
                case ir.Raise() | ir.GiveUp():
                    exits.append(_Exit(True, statement))
                    return False
                case _:
                    assert_never(statement)
        return True

    def let(self, let: ir.Let, exits: list[_Exit]) -> None:
        args = [self.read(arg) for arg in let.args]
        if let.op is ir.Op.ITEM and let.args in self.visiting:
            value = self.visiting[let.args]
        elif let.op in operations.BITWISE:
            value, exact = operations.BITWISE[let.op](*args)
            cause = "a bit operation on a number that may be large"
            _cut(exits, t.not_(exact), Cutoff(cause, let.where))
        else:
            value = operations.apply(let, args)
        if let.op in (ir.Op.APPEND, ir.Op.CONCAT):
            longest = 2 * max(self.depth, t.bounds(value.length)[0] or 0)
            if len(value.slots) > longest:
                cause = f"a sequence that may grow past {longest} items"
                _cut(exits, t.lt(longest, value.length), Cutoff(cause, let.where))
                value = sequences.packed(value, longest)
        self.values[let.target] = value

    def branch(self, statement: ir.If, exits: list[_Exit]) -> bool:
        condition = self.read(statement.condition)
        if isinstance(condition, bool):
            return self.run(statement.then if condition else statement.otherwise, exits)
        then: list[_Exit] = []
        otherwise: list[_Exit] = []
        then_goes_on = self.run(statement.then, then)
        otherwise_goes_on = self.run(statement.otherwise, otherwise)
        if not then_goes_on:
            exits += _under(condition, then) + otherwise
        elif not otherwise_goes_on:
            exits += _under(t.not_(condition), otherwise) + then
        else:
            exits += _under(condition, then) + _under(t.not_(condition), otherwise)
        return then_goes_on or otherwise_goes_on

    def block(self, block: ir.Block, exits: list[_Exit]) -> bool:
        args = self.catch(block.label, block.body, exits)
        if args is not None:
            self.bind(block.label.params, args)
        return args is not None

    def catch(
        self, label: ir.Label, body: list[ir.Statement], exits: list[_Exit]
    ) -> tuple[Value, ...] | None:
        """The merged arguments of the jumps from `body` to `label`, if there are any."""
        inner: list[_Exit] = []
        self.run(body, inner)
        caught = []
        missed: Expr = True
        for exit_ in inner:
            if exit_.target is label:
                caught.append((exit_.guard, exit_.args))
                missed = t.and_(missed, t.not_(exit_.guard))
            else:
                exits += _under(missed, [exit_])
            if exit_.guard is True:
                break
        return first_of(caught) if caught else None

    def enter(self, loop: ir.Loop, index: Expr, params: tuple[Value, ...]) -> None:
        self.bind((loop.index, *loop.label.params), (index, *params))
        if self.observer is not None:
            self.observer(loop, self.read)

    def lap(
        self, loop: ir.Loop, index: Expr, params: tuple[Value, ...], guard: Expr, exits: list[_Exit]
    ) -> tuple[Value, ...] | None:
        self.enter(loop, index, params)
        inner: list[_Exit] = []
        after = self.catch(loop.label, loop.body, inner)
        exits += _under(guard, inner)
        return after

    def loop(self, loop: ir.Loop, exits: list[_Exit]) -> None:
        params = tuple(map(self.read, loop.initial))
        if loop.count is None:
            return self.loop_while(loop, params, exits)
        count = self.read(loop.count)
        over = None if loop.over is None else self.read(loop.over)
        if over is not None and not t.same(over.length, count):
            over = None
        if over is not None and not over.dense:
            params = self.loop_over_slots(loop, over, params, exits)
        else:
            most = t.bounds(count)[1] if over is None else len(over.slots)
            params = self.loop_counted(loop, count, most, params, exits)
        self.enter(loop, t.ite(t.le(0, count), count, 0), params)
        self.run(loop.done, exits)

    def loop_while(self, loop: ir.Loop, params: tuple[Value, ...], exits: list[_Exit]) -> None:
        undecided = 0
        for index in range(_MOST_LAPS):
            before = len(exits)
            after = self.lap(loop, index, params, True, exits)
            if after is None:
                return
            params = after
            undecided += any(isinstance(exit_.target, ir.Label) for exit_ in exits[before:])
            if undecided > self.depth:
                break
        _cut(exits, True, Cutoff(f"a loop that may run more than {index} times", loop.where))

    def loop_counted(
        self,
        loop: ir.Loop,
        count: Expr,
        most: int | None,
        params: tuple[Value, ...],
        exits: list[_Exit],
    ) -> tuple[Value, ...]:
        limit = _MOST_LAPS if isinstance(count, int) else max(_UNROLL_FULLY, 2 * self.depth)
        bounded = most is not None and most <= limit
        laps = most if bounded and most is not None else self.depth
        endings = []
        for index in range(laps):
            going = t.lt(index, count)
            after = None if going is False else self.lap(loop, index, params, going, exits)
            if after is None:
                break
            endings.append((t.not_(going), params))
            params = after
        else:
            if not bounded:
                cause = f"a loop that may run more than {laps} times"
                _cut(exits, t.lt(laps, count), Cutoff(cause, loop.where))
        result: tuple[Value, ...] = first_of([*endings, (True, params)])
        return result

    def loop_over_slots(
        self, loop: ir.Loop, over: Items, params: tuple[Value, ...], exits: list[_Exit]
    ) -> tuple[Value, ...]:
        assert loop.over is not None
        key = (loop.over, loop.index)
        for (guard, value), index in zip(over.slots, sequences.positions(over), strict=True):
            self.visiting[key] = value
            params = merge(guard, self.lap(loop, index, params, guard, exits) or params, params)
        self.visiting.pop(key, None)
        return params

    def sort(self, sort: ir.Sort, exits: list[_Exit]) -> None:
        items = self.read(sort.source)
        may_give_up = any(isinstance(inner, ir.GiveUp) for inner in ir.walk([sort.compare]))

        def compare(left: int, right: int) -> Expr:
            guards, values = zip(items.slots[left], items.slots[right], strict=True)
            self.bind((sort.left, sort.right), values)
            inner: list[_Exit] = []
            answer = self.catch(sort.compare.label, sort.compare.body, inner)
            exits.extend(_under(t.and_(*guards), inner))
            return False if answer is None else answer[0]

        def precedes(left: int, right: int) -> Expr:
            if may_give_up:  # CPython is free to ask either way round
                compare(right, left)
            return compare(left, right)

        self.values[sort.target] = sequences.sort(items, precedes)


def _under(condition: Expr, exits: list[_Exit]) -> list[_Exit]:
    guarded = (_Exit(t.and_(condition, guard), target, args) for guard, target, args in exits)
    return [exit_ for exit_ in guarded if exit_.guard is not False]


def _cut(exits: list[_Exit], guard: Expr, cutoff: Cutoff) -> None:
    if guard is not False:
        exits.append(_Exit(guard, cutoff))
