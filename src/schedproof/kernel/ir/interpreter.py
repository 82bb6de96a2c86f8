"""A plain interpreter of the IR, so that a program can be compared with CPython.

A value is an int or a bool, None for a `Unit`, a tuple for a `Struct` or a `Seq`, and a pair of the
member's index and its value for a `Union`. Ints are used only through Python's operators, so an
object that overloads them can trace a run.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cmp_to_key, partial
from itertools import permutations
from typing import Any, TypeAlias

from schedproof.kernel import ir
from schedproof.kernel.ir import Op, floats, records
from schedproof.kernel.ir.joins import same_family
from schedproof.kernel.ir.records import items_of
from schedproof.kernel.ir.types import BOOL, INT, Seq, Struct, Type, Union, Unit

Plain: TypeAlias = Any
_LARGEST = 1 << 4096
_LONGEST = 10_000


class Raised(Exception):
    def __init__(self, error: type[BaseException]) -> None:
        self.error = error


class NoAnswer(Exception):
    """The program gave up, or would take too long."""


class GaveUp(NoAnswer):
    def __init__(self, stop: ir.GiveUp) -> None:
        self.stop = stop


def _bounded(number: Any) -> Any:
    if type(number) is int and not -_LARGEST < number < _LARGEST:
        raise NoAnswer
    return number


def _joined(left: tuple[Plain, ...], right: tuple[Plain, ...]) -> tuple[Plain, ...]:
    if len(left) + len(right) > _LONGEST:
        raise NoAnswer
    return left + right


def _shifted(number: Any, count: Any) -> Any:
    if operator.index(count) > _LARGEST.bit_length():
        raise NoAnswer
    return _bounded(number << count)


_OPERATIONS: dict[Op, Callable[..., Plain]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: lambda x, y: _bounded(x * y),
    Op.FLOORDIV: operator.floordiv,
    Op.MOD: operator.mod,
    Op.BITAND: operator.and_,
    Op.BITOR: operator.or_,
    Op.BITXOR: operator.xor,
    Op.SHL: _shifted,
    Op.SHR: operator.rshift,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.EQ: operator.eq,
    Op.NOT: lambda x: x ^ True,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.SELECT: lambda condition, then, otherwise: then if condition else otherwise,
    Op.MAKE: lambda *fields: fields,
    Op.TAG: operator.itemgetter(0),
    Op.UNWRAP: operator.itemgetter(1),
    Op.EMPTY: tuple,
    Op.LEN: len,
    Op.ITEM: operator.getitem,
    Op.APPEND: lambda items, item: _joined(items, (item,)),
    Op.STORE: lambda items, at, item: (*items[:at], item, *items[at + 1 :]),
    Op.SLICE: lambda items, low, high: items[low:high],
    Op.CONCAT: _joined,
    Op.COPY: lambda items: items,
    Op.BOUND: lambda key: key,
    Op.PROBE: lambda outcome: None,  # only a search's own steps count
}
_WITH_AN_INDEX: dict[Op, Callable[[int], Callable[..., Plain]]] = {
    Op.FIELD: operator.itemgetter,
    Op.WRAP: lambda index: lambda member: (index, member),
    Op.FLOAT: lambda index: partial(floats.apply, index),
}

_Step: TypeAlias = Callable[[], ir.Label | None]
"""Runs a statement, and gives the label that it jumps to."""
OnBranch: TypeAlias = Callable[[ir.If, Any], None]


def _in_cpython(let: ir.Let) -> Callable[..., bool]:
    def call(*plain: Plain) -> bool:
        function, *args = map(from_plain, (arg.type for arg in let.args), plain)
        try:
            return bool(function(*args))
        except Exception:
            raise NoAnswer from None

    return call


def can_interpret(program: ir.Program) -> bool:
    """False for the search kernels, which work on raw memory."""
    lets = (each for each in ir.walk([program.body]) if isinstance(each, ir.Let))
    return {let.op for let in lets} <= {*_OPERATIONS, *_WITH_AN_INDEX, Op.FOREIGN}


class Interpreter:
    """Each statement becomes a closure over one list of values, when it is first reached."""

    def __init__(self, program: ir.Program) -> None:
        self.program = program
        self.on_branch: OnBranch | None = None
        self.sides_taken: set[tuple[ir.If, bool]] = set()
        self.fuel = 0
        self._values: list[Plain] = []
        self._slots: dict[ir.Var, int] = {}
        self._run = self._block(program.body)

    def __call__(self, args: Sequence[Plain], fuel: int = 1_000_000) -> Plain:
        """Raises `Raised` or `NoAnswer`. `fuel` is about how many statements may run."""
        self.fuel = fuel
        for param, arg in zip(self.program.params, args, strict=True):
            self._values[self._slot(param)] = arg
        self._run()
        return self._values[self._slot(self.program.result)]

    def _slot(self, atom: ir.Atom) -> int:
        if isinstance(atom, ir.Var) and atom in self._slots:
            return self._slots[atom]
        if isinstance(atom, ir.Var):
            self._slots[atom] = len(self._values)
        is_number = isinstance(atom, ir.Const) and not isinstance(atom.type, Unit)
        self._values.append(atom.value if isinstance(atom, ir.Const) and is_number else None)
        return len(self._values) - 1

    def _body(self, statements: list[ir.Statement]) -> _Step:
        steps: list[_Step] = []

        def run() -> ir.Label | None:
            if not steps:
                steps.extend(map(self._statement, statements))
            self.fuel -= len(steps)
            for step in steps:
                if (label := step()) is not None:
                    return label
            return None

        return run

    def _statement(self, statement: ir.Statement) -> _Step:
        match statement:
            case ir.Let():
                return self._let(statement)
            case ir.If():
                return self._if(statement)
            case ir.Jump():
                return self._jump(statement.label, statement.args)
            case ir.Block():
                return self._block(statement)
            case ir.Loop():
                return self._loop(statement)
            case ir.Sort():
                return self._sort(statement)

        def stop() -> None:
            raise Raised(statement.error) if isinstance(statement, ir.Raise) else GaveUp(statement)

        return stop

    def _let(self, let: ir.Let) -> _Step:
        values, target = self._values, self._slot(let.target)
        slots = [self._slot(arg) for arg in let.args]
        operation = _OPERATIONS.get(let.op) or (
            _in_cpython(let) if let.op is Op.FOREIGN else _WITH_AN_INDEX[let.op](let.index)
        )
        first, second, *_ = *slots, 0, 0

        def unary() -> None:
            values[target] = operation(values[first])

        def binary() -> None:
            values[target] = operation(values[first], values[second])

        def other() -> None:
            values[target] = operation(*[values[slot] for slot in slots])

        return {1: unary, 2: binary}.get(len(slots), other)

    def _if(self, branch: ir.If) -> _Step:
        values, condition = self._values, self._slot(branch.condition)
        then, otherwise = self._body(branch.then), self._body(branch.otherwise)

        def run() -> ir.Label | None:
            if self.on_branch is not None:
                self.on_branch(branch, values[condition])
            side = bool(values[condition])
            self.sides_taken.add((branch, side))
            return then() if side else otherwise()

        return run

    def _jump(self, label: ir.Label, args: tuple[ir.Atom, ...]) -> _Step:
        values = self._values
        sources, targets = list(map(self._slot, args)), list(map(self._slot, label.params))

        def run() -> ir.Label:
            for target, value in zip(targets, [values[slot] for slot in sources], strict=True):
                values[target] = value
            return label

        return run if args else lambda: label

    def _block(self, block: ir.Block) -> _Step:
        body, own = self._body(block.body), block.label
        return lambda: None if (label := body()) is own else label

    def _loop(self, loop: ir.Loop) -> _Step:
        values, index = self._values, self._slot(loop.index)
        enter = self._jump(loop.label, loop.initial)
        body, done = self._body(loop.body), self._body(loop.done)
        count = None if loop.count is None else self._slot(loop.count)

        def run() -> ir.Label | None:
            label, lap = enter(), 0
            while label is loop.label:
                if self.fuel < 0:
                    raise NoAnswer
                values[index] = lap
                label = body() if count is None or lap < values[count] else done()
                lap += 1
            return label

        return run

    def _sort(self, sort: ir.Sort) -> _Step:
        values, compare = self._values, self._block(sort.compare)
        atoms = (sort.source, sort.target, sort.left, sort.right, *sort.compare.label.params)
        source, target, left, right, answer = map(self._slot, atoms)
        may_give_up = any(isinstance(each, ir.GiveUp) for each in ir.walk([sort.compare]))

        def order(first: Plain, second: Plain) -> int:
            if self.fuel < 0:
                raise NoAnswer
            values[left], values[right] = first, second
            compare()
            return -1 if values[answer] else 0

        def run() -> None:
            # CPython is free to compare any two items.
            for pair in permutations(values[source], 2) if may_give_up else ():
                order(*pair)
            values[target] = tuple(sorted(values[source], key=cmp_to_key(order)))

        return run


class Misfit(Exception):
    """A Python value does not have the type."""


def to_plain(type_: Type, value: Any) -> Plain:
    cls = type(value)
    if (type_ is INT and cls is int) or (type_ is BOOL and cls is bool):
        return value
    match type_:
        case Unit() if Unit(value) == type_:
            return None
        case Struct() if cls is type_.cls and (cls is not float or value == value):
            fields = records.field_values(value)
            if len(fields) == len(type_.fields):
                pairs = zip(type_.fields, fields, strict=True)
                return tuple(
                    [x if t is INT and type(x) is int else to_plain(t, x) for t, x in pairs]
                )
        case Seq() if cls is type_.cls:
            return tuple([to_plain(type_.item, item) for item in items_of(value)])
        case Union():
            own = INT if cls is int else BOOL if cls is bool else Unit(value)
            for index, member in enumerate(type_.members):
                if getattr(member, "cls", None) is cls or same_family(member, own):
                    return index, to_plain(member, value)
    raise Misfit


def from_plain(type_: Type, value: Plain) -> Any:
    if type_ is INT or type_ is BOOL:
        return value
    match type_:
        case Unit():
            return type_.value
        case Struct():
            pairs = zip(type_.fields, value, strict=True)
            return records.build(type_.cls, [x if t is INT else from_plain(t, x) for t, x in pairs])
        case Seq():
            return type_.cls([from_plain(type_.item, item) for item in value])
        case Union():
            return from_plain(type_.members[value[0]], value[1])
    raise Misfit


def interpret(program: ir.Program, args: Sequence[Any]) -> Any:
    """What the program gives for these Python values. Raises `Raised` or `NoAnswer`."""
    plain = [to_plain(param.type, arg) for param, arg in zip(program.params, args, strict=True)]
    return from_plain(program.result.type, Interpreter(program)(plain))
