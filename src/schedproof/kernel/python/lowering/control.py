"""Branches, blocks and loops over the environment."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import NoReturn

from schedproof.kernel.ir import Atom, Block, Const, If, Jump, Loop, Op, Unsupported, Var
from schedproof.kernel.ir.types import BOOL, INT, Union
from schedproof.kernel.python.lowering import merging
from schedproof.kernel.python.lowering.builder import Builder, Code, DeadEnd, Edge, Target
from schedproof.kernel.python.lowering.static_values import (
    FALSE,
    NOTHING,
    TRUE,
    Cell,
    Contents,
    Environment,
    Frame,
    Slot,
    Value,
    integer,
)

_MAX_PASSES = 24


def block(b: Builder, body: Callable[[Target], Value]) -> Value:
    """Lower `body`, which may leave early through its argument, and join all the ways out."""
    target, start, before = Target(depth=len(b.cleanups)), b.counter, b.environment
    code: Code = []
    possible = b.possible
    with b.writing(code, dict(before)):
        value = body(target)
        possible = b.possible
        b.leave(target, value)
    if not target.edges:
        b.code.extend(code)
        raise DeadEnd
    if len(target.edges) == 1 and code[-1] is target.edges[0].code:
        b.code.extend(code)
        b.environment, b.possible = target.edges[0].environment, possible
        return target.edges[0].value
    b.environment, value = merging.join_edges(b, target, before, start)
    b.code.append(Block(target.label, code))
    return value


def branch(
    b: Builder, condition: Atom, then: Callable[[], Value], otherwise: Callable[[], Value]
) -> Value:
    if isinstance(condition, Const):
        return then() if condition.value else otherwise()
    test = b.tests.get(condition)

    def both(target: Target) -> Value:
        sides: list[Code] = [[], []]
        survivors = []
        for code, outcome, side in zip(sides, (True, False), (then, otherwise), strict=True):
            with b.writing(code, dict(b.environment)):
                if test:
                    union, members = test
                    before = b.possible.get(union, b.all_members(union))
                    b.possible = b.possible | {
                        union: before & members if outcome else before - members
                    }
                value = side()
                survivors.append((outcome, value, b.environment, b.possible))
        if len(survivors) == 1:
            # What follows belongs to the one side that gets there, and knows what it knew.
            outcome, value, b.environment, b.possible = survivors[0]
            b.code.append(If(condition, *(([], sides[1]) if outcome else (sides[0], []))))
            b.code.extend(sides[0 if outcome else 1])
            return value
        for outcome, value, environment, _ in survivors:
            with b.writing(sides[0 if outcome else 1], environment):
                b.leave(target, value)
        b.code.append(If(condition, *sides))
        raise DeadEnd

    return block(b, both)


def when(b: Builder, condition: Atom, action: Callable[[], object]) -> None:
    def then() -> Value:
        action()
        return NOTHING

    branch(b, condition, then, lambda: NOTHING)


def require(b: Builder, condition: Atom, error: type[BaseException]) -> None:
    branch(b, condition, lambda: NOTHING, lambda: b.throw(error))


def holds_member(b: Builder, union: Var, members: frozenset[int]) -> Atom:
    possible = b.possible.get(union, b.all_members(union))
    if not possible & members or possible <= members:
        return TRUE if possible & members else FALSE
    tag = b.emit(Op.TAG, INT, union)
    result: Atom = FALSE
    for index in sorted(possible & members):
        result = b.compute(Op.OR, result, b.compute(Op.EQ, tag, integer(index)))
    assert isinstance(result, Var)
    b.tests[result] = (union, members)
    return result


def is_union(value: Value) -> bool:
    return isinstance(value, Var) and isinstance(value.type, Union)


def split(b: Builder, value: Value, use: Callable[[Value], Value]) -> Value:
    """Lower `use` once for each member that a union may hold."""
    if not isinstance(value, Var) or not isinstance(value.type, Union):
        return use(value)
    members = value.type.members
    indexes = sorted(b.possible.get(value, b.all_members(value)))
    if not indexes:
        b.give_up("a value of no type")

    def cases(rest: list[int]) -> Value:
        def first() -> Value:
            return use(b.extract(Op.UNWRAP, members[rest[0]], value, index=rest[0]))

        if len(rest) == 1:
            return first()
        return branch(
            b, holds_member(b, value, frozenset(rest[:1])), first, lambda: cases(rest[1:])
        )

    return cases(indexes)


def as_bool(value: Value) -> Atom:
    assert isinstance(value, Var | Const) and value.type is BOOL
    return value


def loop(
    b: Builder,
    frame: Frame | None,
    lap: Callable[[Var, Callable[[], NoReturn]], None],
    bounds: Callable[[set[Slot]], tuple[Atom | None, Atom | None]] = lambda changed: (None, None),
) -> None:
    """Lower a loop. `lap` gets the index, and a function that ends the loop.

    `bounds` gets the slots that laps change, and gives the count and the sequence, if known.
    What laps change, and into which types, is found by lowering them until nothing is new.
    """
    where = b.where
    site: Hashable = (b.calls, where)

    def attempt(finish: Target, shapes: dict[Slot, merging.Shape], guessed: set[Slot]) -> bool:
        b.where = where
        count, over = bounds(set(shapes))
        entry = Edge(b.code, b.environment, NOTHING)
        again = Target(depth=len(b.cleanups))
        initial = merging.enter_loop(b, entry, shapes)
        if initial is None:
            return False
        head, again.label.params = merging.parameters(b, b.environment, shapes)
        index = b.variable(INT)
        b.naturals.add(index)
        statement = Loop(again.label, initial, index, count, [], [], where, over)
        statement.is_speculative = b.is_speculative
        if frame is not None:
            statement.function = frame.function
            statement.names = _visible_names(frame, head)
        with b.writing(statement.body, dict(head)):
            b.laps += 1
            try:
                lap(index, lambda: b.leave(finish, NOTHING))
            finally:
                b.laps -= 1
            b.leave(again, NOTHING)
        if count is not None:
            with b.writing(statement.done, dict(head)):
                b.leave(finish, NOTHING)
        wrong = {
            slot
            for slot in guessed
            if all(edge.environment.get(slot) == head[slot] for edge in again.edges)
        }
        guessed -= wrong
        for slot in wrong:
            del shapes[slot]
        if wrong:
            return False
        jumps = merging.repeat_loop(b, entry, head, again.edges, shapes)
        if jumps is None:
            return False
        for edge, args in zip(again.edges, jumps, strict=True):
            edge.code.append(Jump(again.label, args))
        b.code.append(statement)
        return True

    def settle(finish: Target) -> Value:
        guess = b.loop_guesses.get(site, {})
        shapes = {
            slot: guess[origin]
            for slot in (b.environment if guess else ())
            if (origin := _origin(slot)) in guess
        }
        guessed = set(shapes)
        for _ in range(_MAX_PASSES):
            code: Code = []
            reached, settled = len(b.reached), False
            try:
                with b.writing(code, dict(b.environment)):
                    settled = attempt(finish, shapes, guessed)
            except Unsupported:
                if not guessed:
                    raise
                shapes, guessed = {}, set()
            if settled:
                b.loop_guesses[site] = {
                    origin: shape for slot, shape in shapes.items() if (origin := _origin(slot))
                }
                b.code.extend(code)
                raise DeadEnd
            b.forget_edges(reached)
        b.refuse("the types in this loop keep growing")

    block(b, settle)


def expect_changes(b: Builder, slots: Iterable[Slot]) -> None:
    """Saves the next loop the passes that would find these ints. A wrong guess costs a pass."""
    if (site := (b.calls, b.where)) not in b.loop_guesses:
        values = ((slot, b.environment.get(slot)) for slot in slots)
        b.loop_guesses[site] = {
            _origin(slot): merging.Carried(value.type)
            for slot, value in values
            if isinstance(value, Var | Const) and value.type in (INT, BOOL)
        }


def _origin(slot: Slot) -> Hashable:
    """Names a slot across passes, so that an inner loop need not start from nothing in each."""
    if isinstance(slot, tuple):
        return (slot[0].origin, slot[1]) if slot[1] else None
    return slot.origin if isinstance(slot, Cell) else None


def _visible_names(frame: Frame, environment: Environment) -> dict[str, Atom]:
    names = _visible_names(frame.parent, environment) if frame.parent else {}
    for name in sorted(frame.names):
        value = environment.get((frame, name))
        if isinstance(value, Cell):
            value = environment.get(value)
        if isinstance(value, Var | Const | Contents):
            names[name] = value.items if isinstance(value, Contents) else value
    return names
