"""Lowering statements."""

from __future__ import annotations
import __future__

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import NoReturn

from schedproof.kernel.ir import Const, Op, Var
from schedproof.kernel.python import understood
from schedproof.kernel.python.lowering import (
    arithmetic,
    attributes,
    calls,
    control,
    effects,
    every_order,
    generators,
    iteration,
    names,
    objects,
    obstacles,
    storage,
    subscripts,
    targets,
)
from schedproof.kernel.python.lowering import expressions as ex
from schedproof.kernel.python.lowering.builder import Builder, Cleanup, Code, OnObstacle, Target
from schedproof.kernel.python.lowering.classes import class_of
from schedproof.kernel.python.lowering.static_values import (
    NOTHING,
    Frame,
    Opaque,
    Pack,
    Poison,
    Value,
)
from schedproof.kernel.python.source import names_bound_in

JUMPS = (ast.Return, ast.Break, ast.Continue, ast.Yield, ast.YieldFrom)


def run(b: Builder, frame: Frame, body: Sequence[ast.stmt]) -> Value:
    for node in body:
        names.locate(b, frame, node)
        names.probe(b, frame, node)
        if b.on_obstacle is OnObstacle.REFUSE or not names.is_users(frame):
            _run(b, frame, node)
        else:
            obstacles.attempt(b, frame, node, partial(_run, b, frame, node))
    return NOTHING


def _run(b: Builder, frame: Frame, node: ast.stmt) -> None:
    def value_of(node: ast.expr) -> Value:
        return ex.evaluate(b, frame, node)

    if type(node) not in understood.STATEMENTS:
        _refuse(b, node)
    match node:
        case ast.Expr(value=ast.Yield() | ast.YieldFrom() as handed):
            generators.hand_over(b, frame, handed)
        case ast.Expr():
            value_of(node.value)
        case ast.Assign():
            value = value_of(node.value)
            for target in node.targets:
                targets.assign(b, frame, target, value)
        case ast.AnnAssign(target=ast.Name() | ast.Attribute(ast.Name("self"))):
            if isinstance(node.target, ast.Attribute) and node.value is None:
                _refuse(b, node)
            if node.value is not None:
                targets.assign(b, frame, node.target, value_of(node.value))
        case ast.AugAssign():
            _update(b, frame, node)
        case ast.If():
            test = ex.condition(b, frame, node.test)
            control.branch(
                b, test, lambda: run(b, frame, node.body), lambda: run(b, frame, node.orelse)
            )
        case ast.Return():
            b.leave(frame.returns, NOTHING if node.value is None else value_of(node.value))
        case ast.For():
            _for(b, frame, node)
        case ast.While():
            _loop(b, frame, node, NOTHING)
        case ast.Break() | ast.Continue():
            b.leave(frame.loops[-1][isinstance(node, ast.Continue)], NOTHING)
        case ast.Match():
            _match(b, frame, node)
        case ast.Assert():
            failed = b.compute(Op.NOT, ex.condition(b, frame, node.test))
            control.when(b, failed, lambda: _fail(b, frame, node.msg))
        case ast.Raise(exc=ast.expr() as error):
            _raise(b, frame, error, node.cause)
        case ast.Try(finalbody=[]):
            _try(b, frame, node)
        case ast.Try(finalbody=final):
            if holds(final, *JUMPS):
                b.refuse("a `finally` that may jump or yield is not compiled")
            with_cleanup(b, lambda: _try(b, frame, node), lambda: run(b, frame, final))
        case ast.With(items=[item]):
            effects.holding(b, value_of(item.context_expr), item, lambda: run(b, frame, node.body))
        case ast.FunctionDef(decorator_list=[]):
            _check_hints(b, frame, node)
            names.bind(b, frame, node.name, calls.closure(b, frame, node))
        case ast.Delete(targets=[ast.Subscript(base, key)]) if not isinstance(key, ast.Slice):
            subscripts.delete(b, value_of(base), value_of(key))
        case ast.Delete(targets=[ast.Subscript() as part]):
            subscripts.splice(b, frame, part, Pack(tuple, ()))
        case ast.Pass() | ast.Nonlocal():
            pass
        case _:
            _refuse(b, node)


def with_cleanup(
    b: Builder, body: Callable[[], object], cleanup: Callable[[], object], lock: Value | None = None
) -> Value:
    """`cleanup` is lowered on each way out of `body`."""
    outer = b.cleanups
    b.cleanups = (*outer, Cleanup(cleanup, b.handlers, lock))
    try:
        body()
    finally:
        b.cleanups = outer
    cleanup()
    return NOTHING


def _refuse(b: Builder, node: ast.stmt) -> NoReturn:
    if isinstance(node, ast.Global):
        b.refuse("`global` is not compiled, because the value would outlive the call")
    if isinstance(node, ast.Import | ast.ImportFrom):
        b.refuse("an import in a function is not compiled", "move it to the top of the file")
    b.refuse(f"`{ast.unparse(node).splitlines()[0]}` is not compiled")


def _check_hints(b: Builder, frame: Frame, node: ast.FunctionDef) -> None:
    """A `def` evaluates its hints. They are constants, so it is enough to do that once, now."""
    if frame.function.__code__.co_flags & __future__.annotations.compiler_flag:
        return
    parameters = [each for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    for hint in filter(None, [*(each.annotation for each in parameters), node.returns]):
        parts = list(ast.walk(hint))
        named = {each.id for each in parts if isinstance(each, ast.Name)}
        if all(type(each) in understood.IN_HINTS for each in parts):
            values = {name: names.load(b, frame, name) for name in named}
            constants = {name: v.value for name, v in values.items() if isinstance(v, Const)}
            with suppress(Exception):
                eval(ast.unparse(hint), {"__builtins__": {}}, constants)
                continue
        b.refuse(f"the hint `{ast.unparse(hint)}` is not compiled", "put it in quotes")


def _update(b: Builder, frame: Frame, node: ast.AugAssign) -> None:
    target = node.target

    def updated(old: Value) -> Value:
        return arithmetic.in_place(b, node.op, old, ex.evaluate(b, frame, node.value))

    def update_item(container: Value) -> Value:
        assert isinstance(target, ast.Subscript)
        key = ex.evaluate(b, frame, target.slice)
        subscripts.store(b, container, key, updated(subscripts.item(b, container, key)))
        return NOTHING

    if isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Slice):
        subscripts.changing(b, frame, target.value, update_item)
    elif isinstance(target, ast.Name):
        names.bind(b, frame, target.id, updated(names.load(b, frame, target.id)))
    elif isinstance(target, ast.Attribute):
        owner, inside = ex.evaluate(b, frame, target.value), names.is_library(frame)
        new = updated(attributes.attribute(b, owner, target.attr, in_library=inside))
        objects.assign(b, owner, target.attr, new, in_library=inside)
    else:
        b.refuse("updating a slice in place is not compiled", "build a new value")


def _for(b: Builder, frame: Frame, node: ast.For) -> None:
    source, returns = ex.evaluate(b, frame, node.iter), frame.returns
    is_set = not control.is_union(source) and class_of(b, source) in (set, frozenset)
    leaves = holds([node], ast.Yield, ast.YieldFrom) or holds(node.orelse, ast.Break, ast.Continue)
    if not is_set or leaves or b.order is not None:
        return _loop(b, frame, node, source)

    def whole(ended: Target) -> Value:
        """None if the loop ends, or else a tuple of what it returns."""

        def laps(returned: Target) -> Value:
            frame.returns = returned
            try:
                _loop(b, frame, node, source)
            finally:
                frame.returns = returns
            b.leave(ended, NOTHING)

        return Pack(tuple, (control.block(b, laps),))

    def go_on(outcome: Value) -> Value:
        return NOTHING if outcome == NOTHING else b.leave(returns, storage.field(b, outcome, 0))

    control.split(b, every_order.tried(b, lambda: control.block(b, whole)), go_on)


def holds(body: Sequence[ast.stmt], *kinds: type) -> bool:
    return any(not _kinds_in(each).isdisjoint(kinds) for each in body)


@lru_cache(maxsize=4096)
def _kinds_in(statement: ast.stmt) -> frozenset[type]:
    return frozenset(map(type, ast.walk(statement)))


def _loop(b: Builder, frame: Frame, node: ast.For | ast.While, source: Value) -> None:
    def whole(broken: Target) -> Value:
        def body(continued: Target) -> Value:
            frame.loops.append((broken, continued))
            try:
                return run(b, frame, node.body)
            finally:
                frame.loops.pop()

        def for_lap(item: Value) -> None:
            assert isinstance(node, ast.For)
            targets.assign(b, frame, node.target, item)
            control.block(b, body)

        def while_lap(index: Var, stop: Callable[[], NoReturn]) -> None:
            assert isinstance(node, ast.While)
            control.branch(b, ex.condition(b, frame, node.test), lambda: NOTHING, stop)
            control.block(b, body)

        if names.is_kernel(frame):
            control.expect_changes(b, names.assigned_in(b, frame, node))
        if isinstance(node, ast.For):
            iteration.each(b, source, for_lap, frame)
        else:
            control.loop(b, frame, while_lap)
        return run(b, frame, node.orelse)

    control.block(b, whole)


def _match(b: Builder, frame: Frame, node: ast.Match) -> None:
    subject = ex.evaluate(b, frame, node.subject)

    def cases(done: Target) -> Value:
        for case in node.cases:

            def attempt(missed: Target, case: ast.match_case = case) -> Value:
                def fail() -> NoReturn:
                    b.leave(missed, NOTHING)

                names.locate(b, frame, case.pattern)
                for name, value in targets.match_pattern(b, frame, case.pattern, subject, fail):
                    names.bind(b, frame, name, value)
                if case.guard is not None:
                    control.branch(b, ex.condition(b, frame, case.guard), lambda: NOTHING, fail)
                b.leave(done, run(b, frame, case.body))

            control.block(b, attempt)
        return NOTHING

    control.block(b, cases)


def _exception_class(b: Builder, value: Value) -> type[BaseException]:
    cls = value.cls if isinstance(value, Opaque) else getattr(value, "value", None)
    if not (isinstance(value, Opaque | Const) and isinstance(cls, type)):
        b.refuse("the class of this exception is not known at compile time")
    if not issubclass(cls, BaseException) or type(cls) is not type:
        b.refuse(f"{cls.__name__} is not a plain exception")
    return cls


def _on_the_way_out(b: Builder, frame: Frame, node: ast.expr) -> Value:
    outer, b.is_raising = b.is_raising, True
    try:
        return ex.evaluate(b, frame, node)
    finally:
        b.is_raising = outer


def _fail(b: Builder, frame: Frame, message: ast.expr | None) -> NoReturn:
    if message is not None:
        _on_the_way_out(b, frame, message)
    b.throw(AssertionError)


def _raise(b: Builder, frame: Frame, error: ast.expr, cause: ast.expr | None) -> NoReturn:
    values = [_on_the_way_out(b, frame, node) for node in (error, cause) if node is not None]
    classes = [_exception_class(b, value) for value in values[: 1 if NOTHING in values[1:] else 2]]
    for value in values:
        if isinstance(value, Const) and isinstance(value.value, type):
            calls.call(b, value, [])
    b.throw(classes[0])


def _try(b: Builder, frame: Frame, node: ast.Try) -> None:
    def caught_by(handler: ast.ExceptHandler) -> tuple[type, ...]:
        if handler.type is None:
            return (BaseException,)
        # CPython evaluates this only once something is raised, so it must be the same throughout.
        parts = [part.id for part in ast.walk(handler.type) if isinstance(part, ast.Name)]
        code: Code = []
        named: Value = NOTHING
        with b.writing(code, dict(b.environment)):
            named = ex.evaluate(b, frame, handler.type)
        if code or any(names.is_local(frame, name) for name in parts):
            b.refuse("`except` is compiled only with classes that are constants")
        each = named.items if isinstance(named, Pack) and named.cls is tuple else (named,)
        return tuple(_exception_class(b, one) for one in each)

    def guarded(done: Target, count: int, active: list[tuple[tuple[type, ...], Target]]) -> Value:
        """The body under the first `count` handlers, each after a block that it catches from."""
        if count == 0:
            outer = b.handlers
            b.handlers = outer + active
            try:
                run(b, frame, node.body)
            finally:
                b.handlers = outer
            b.leave(done, run(b, frame, node.orelse))
        handler = node.handlers[count - 1]
        classes = caught_by(handler)

        def within(caught: Target) -> Value:
            match handler.body:
                case [ast.Raise(exc=ast.Name(), cause=None)]:
                    caught.only_raises = True
            return guarded(done, count - 1, [*active, (classes, caught)])

        control.block(b, within)
        if handler.name:
            # CPython deletes the name after the handler, whatever it holds by then.
            if handler.name in names_bound_in(handler.body):
                b.refuse(f"the handler binds `{handler.name}` again", "use another name")
            names.bind(b, frame, handler.name, Poison("is an exception, which is not compiled"))
        b.leave(done, run(b, frame, handler.body))

    control.block(b, lambda done: guarded(done, len(node.handlers), []))
