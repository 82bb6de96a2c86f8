"""The state of one lowering: the code so far, and what is known at its end."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NoReturn

from schedproof.kernel.ir import (
    Atom,
    Const,
    GiveUp,
    Label,
    Let,
    Location,
    Op,
    Raise,
    Unsupported,
    Var,
)
from schedproof.kernel.ir.types import BOOL, INT, NEVER, Seq, Type, Unit
from schedproof.kernel.python.lowering.lessons import Aliased, Lessons
from schedproof.kernel.python.lowering.static_values import (
    ZERO,
    Cell,
    ClosedFunction,
    Contents,
    Environment,
    Poison,
    Slot,
    Value,
)

MAX_VARIABLES = 400_000

_FOLDS: dict[Op, Callable[..., Any]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.FLOORDIV: operator.floordiv,
    Op.MOD: operator.mod,
    Op.BITAND: operator.and_,
    Op.BITOR: operator.or_,
    Op.BITXOR: operator.xor,
    Op.SHL: operator.lshift,
    Op.SHR: operator.rshift,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.EQ: operator.eq,
    Op.NOT: operator.not_,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
}
_TESTS = {Op.LT, Op.LE, Op.EQ, Op.NOT, Op.AND, Op.OR}
_NATURAL_IF = {Op.ADD: all, Op.BITAND: any}
_NEUTRAL_ON_THE_LEFT = {Op.ADD: 0, Op.MUL: 1}
_NEUTRAL_ON_THE_RIGHT = {**_NEUTRAL_ON_THE_LEFT, Op.SUB: 0, Op.FLOORDIV: 1}

Code = list[Any]
"""Statements, among which an `Edge` has a nested list that is filled in later."""


class OnObstacle(Enum):
    REFUSE = auto()
    GIVE_UP = auto()
    LIST = auto()


class DeadEnd(Exception):
    """Control does not get past the code that was just emitted."""


@dataclass(eq=False)
class Edge:
    """One way to reach a label. Its jump is written once all the ways are known."""

    code: Code
    environment: Environment
    value: Value


@dataclass(eq=False)
class Target:
    label: Label = field(default_factory=Label)
    edges: list[Edge] = field(default_factory=list)
    depth: int = 0
    """How many cleanups were pending where it was made. A jump to it runs any others."""
    only_raises: bool = False
    """It is a handler whose whole body is `raise NAME`."""


@dataclass(frozen=True)
class Cleanup:
    """A `finally` or a `with`, and the handlers that are around it."""

    run: Callable[[], object]
    handlers: list[tuple[tuple[type, ...], Target]]
    lock: Value | None = None


class Builder:
    def __init__(self, lessons: Lessons, on_obstacle: OnObstacle) -> None:
        self.lessons, self.on_obstacle = lessons, on_obstacle
        self.obstacles: dict[Location | None, Unsupported] = {}
        self.arenas: dict[Hashable, Cell] = {}
        self.no_objects: Atom = ZERO
        """An empty arena."""
        self.owner: Hashable = None
        """In a method of a library's object, where that was made. Its parts share an arena."""
        self.sites: dict[Cell, Hashable] = {}
        """Where in the user's code each list, dict and set was made."""
        self.stored: dict[Cell, None] = {}
        """Those that were put where their aliases are out of sight."""
        self.layouts: dict[Hashable, tuple[str, ...]] = {}
        self.closed_functions: dict[Hashable, ClosedFunction] = {}
        self.cleanups: tuple[Cleanup, ...] = ()
        self.laps = 0
        """How many loops are around the code that is being lowered."""
        self.changes = 0
        """How many changes to an object or to an outer variable have been lowered."""
        self.code: Code = []
        self.preamble: Code = []
        """Builds the constant tables, once."""
        self.has_parts = False
        self.constants: dict[int, tuple[object, Atom]] = {}
        self.environment: Environment = {}
        self.where: Location | None = None
        self.calls: tuple[Hashable, ...] = ()
        self.counter = 0
        self.handlers: list[tuple[tuple[type, ...], Target]] = []
        self.pinned: tuple[Value, ...] = ()
        """Dicts that a loop is going through."""
        self.generators = 0
        self.unordered = ""
        """Set while only CPython knows the order of the work, as in a sort: why to raise is to
        give up."""
        self.breaks_ties = False
        """A sort is comparing two items of keys, and would look at later ones if they are equal."""
        self.is_speculative = False
        """See `speculating`."""
        self.order: Slot | None = None
        """While `every_order` tries one, where its number and its count of choices are."""
        self.is_raising = False
        """What is being lowered is the exception of a `raise`, or the message of an `assert`."""
        self.inlined: dict[Callable[..., Any], None] = {}
        self.premises: set[str] = set()
        self.reached: list[Target] = []
        self.loop_guesses: dict[Hashable, dict[Hashable, Any]] = {}
        self.possible: dict[Var, frozenset[int]] = {}
        """The members that a union can still hold here."""
        self.tests: dict[Var, tuple[Var, frozenset[int]]] = {}
        """Bools that say whether a union holds one of some members."""
        self.naturals: set[Atom] = set()
        self.lengths: set[Atom] = set()

    def number(self) -> int:
        self.counter += 1
        if self.counter > MAX_VARIABLES:
            self.refuse("the code is too large once its calls are inlined")
        return self.counter

    def variable(self, type_: Type, name: str = "") -> Var:
        return Var(self.number(), type_, name)

    def emit(self, op: Op, type_: Type, *args: Atom, index: int = 0) -> Var:
        target = self.variable(type_)
        self.code.append(Let(target, op, args, index, self.where))
        return target

    def extract(self, op: Op, type_: Type, *args: Atom, index: int = 0) -> Atom:
        if type_ is NEVER:
            self.give_up("an item of an empty list")
        if isinstance(type_, Unit):
            return Const(type_.value, type_)
        return self.emit(op, type_, *args, index=index)

    def compute(self, op: Op, *args: Atom) -> Atom:
        """An operation on ints or bools, done now if it can be."""
        type_ = BOOL if op in _TESTS else INT
        known = [arg.value for arg in args if isinstance(arg, Const)]
        if len(known) == len(args) and not (op is Op.SHL and known[1] > 4096):
            return Const(_FOLDS[op](*known), type_)
        if known and (simpler := self._simplify(op, args[0], args[1])) is not None:
            return simpler
        result = self.emit(op, type_, *args)
        if op is Op.NOT and isinstance(args[0], Var) and args[0] in self.tests:
            union, members = self.tests[args[0]]
            self.tests[result] = (union, self.all_members(union) - members)
        elif op in _NATURAL_IF and _NATURAL_IF[op](map(self.is_natural, args)):
            self.naturals.add(result)
        return result

    def _simplify(self, op: Op, left: Atom, right: Atom) -> Atom | None:
        known, other = (right, left) if isinstance(right, Const) else (left, right)
        assert isinstance(known, Const)
        if op in (Op.AND, Op.OR):
            return other if known.value == (op is Op.AND) else known
        neutral = _NEUTRAL_ON_THE_RIGHT if known is right else _NEUTRAL_ON_THE_LEFT
        if neutral.get(op) == known.value:
            return other
        if op is Op.LT and right == ZERO and self.is_natural(left):
            return Const(False, BOOL)
        if op is Op.LE and left == ZERO and self.is_natural(right):
            return Const(True, BOOL)
        return None

    def is_natural(self, atom: Atom) -> bool:
        return atom.value >= 0 if isinstance(atom, Const) else atom in self.naturals

    def select(self, condition: Atom, then: Atom, otherwise: Atom) -> Atom:
        if isinstance(condition, Const):
            return then if condition.value else otherwise
        return self.emit(Op.SELECT, then.type, condition, then, otherwise)

    def length(self, items: Atom) -> Atom:
        if item_type_of(items) is NEVER:
            return ZERO
        length = self.emit(Op.LEN, INT, items)
        self.naturals.add(length)
        self.lengths.add(length)
        return length

    @staticmethod
    def all_members(union: Var) -> frozenset[int]:
        return frozenset(range(len(getattr(union.type, "members", ()))))

    def leave(self, target: Target, value: Value) -> NoReturn:
        self._clean_up(target.depth)
        edge = Edge([], self.environment, value)
        self.code.append(edge.code)
        target.edges.append(edge)
        self.reached.append(target)
        raise DeadEnd

    def throw(self, error: type[BaseException]) -> NoReturn:
        if self.generators and issubclass(error, StopIteration):
            self.give_up("StopIteration is raised while a generator runs")
        for classes, target in reversed(self.handlers):
            if issubclass(error, classes):
                self.leave(target, ZERO)
        if self.unordered:
            self.give_up(self.unordered, f"it never happens that {self.unordered}")
        where = self.where
        self._clean_up(0)
        self.code.append(Raise(error, where))
        raise DeadEnd

    def _clean_up(self, depth: int) -> None:
        pending, handlers = self.cleanups, self.handlers
        try:
            for index in reversed(range(depth, len(pending))):
                self.cleanups, self.handlers = pending[:index], pending[index].handlers
                pending[index].run()
        finally:
            self.cleanups, self.handlers = pending, handlers

    def give_up(self, cause: str, premise: str = "") -> NoReturn:
        self.code.append(GiveUp(cause, self.where, "" if self.is_speculative else premise))
        raise DeadEnd

    @contextmanager
    def speculating(self) -> Iterator[None]:
        """For code that CPython may not run. A premise about real runs says nothing of it."""
        outer, self.is_speculative = self.is_speculative, True
        try:
            yield
        finally:
            self.is_speculative = outer

    @contextmanager
    def breaking_ties(self, does: bool) -> Iterator[None]:
        outer, self.breaks_ties = self.breaks_ties, does
        try:
            yield
        finally:
            self.breaks_ties = outer

    def refuse(self, cause: str, rewrite: str = "") -> NoReturn:
        raise Unsupported(cause, self.where, rewrite)

    def forget_edges(self, count: int) -> None:
        """Of code that is thrown away: all but the first `count` that were made."""
        while len(self.reached) > count:
            self.reached.pop().edges.pop()

    def checkpoint(self) -> Callable[[], None]:
        """Gives a function that throws away all that is lowered from here on."""
        code, size, reached = self.code, len(self.code), len(self.reached)
        before = dict(self.environment), self.possible

        def undo() -> None:
            del code[size:]
            self.forget_edges(reached)
            self.environment, self.possible = before

        return undo

    def learn_from(self, error: Aliased) -> bool:
        """Which list it was is not known, so those that were stored go to the heap, then all."""
        if error.site is not None:
            return self.lessons.move_to_heap([error.site])
        stored = [self.sites[cell] for cell in self.stored if cell in self.sites]
        return any(map(self.lessons.move_to_heap, (stored, list(self.sites.values()))))

    def contents(self, cell: Cell) -> Contents:
        held = self.environment.get(cell)
        if not isinstance(held, Contents):
            poison = held if isinstance(held, Poison) else Poison("is out of reach", True)
            self.refuse_to_read("this value", poison, "copy it with list(...)")
        return held

    def refuse_to_read(self, subject: str, poison: Poison, rewrite: str = "") -> NoReturn:
        if poison.is_aliased:
            raise Aliased(f"{subject} {poison.cause}", self.where, rewrite, poison.site)
        self.refuse(f"{subject} {poison.cause}", rewrite)

    @contextmanager
    def writing(self, code: Code, environment: Environment) -> Iterator[None]:
        """Emit into another place, up to a dead end, and come back."""
        saved = self.code, self.environment, self.possible, self.where
        self.code, self.environment = code, environment
        try:
            yield
        except DeadEnd:
            pass
        finally:
            self.code, self.environment, self.possible, self.where = saved


def item_type_of(items: Atom) -> Type:
    assert isinstance(items.type, Seq)
    return items.type.item


def class_of_seq(items: Atom) -> type:
    assert isinstance(items.type, Seq)
    return items.type.cls
