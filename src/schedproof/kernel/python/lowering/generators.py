"""Generator functions. The loop that uses one is lowered anew at each of its `yield`s."""

from __future__ import annotations

import ast
from collections.abc import Callable

from schedproof.kernel.python.lowering import calls, control, expressions, iteration, statements
from schedproof.kernel.python.lowering.builder import Builder, Target
from schedproof.kernel.python.lowering.static_values import NOTHING, Frame, Stream, Value


def suspended(b: Builder, frame: Frame, node: ast.FunctionDef, args: tuple[Value, ...]) -> Stream:
    """`frame` holds the arguments. Nothing runs until the items are asked for."""
    sites = b.calls

    def each(consume: Callable[[Value], None]) -> None:
        outer = b.calls, b.generators
        where, handlers, cleanups = b.where, b.handlers, b.cleanups

        def emit(item: Value) -> None:
            # A generator that is dropped half way gets GeneratorExit, which these would see.
            if b.handlers is not handlers or b.cleanups is not cleanups:
                b.refuse("`yield` inside `try` or `with` is not compiled")
            inner = b.calls, b.generators, b.where
            (b.calls, b.generators), b.where = outer, where
            try:
                consume(item)
            finally:
                b.calls, b.generators, b.where = inner

        def body(returns: Target) -> Value:
            frame.returns, frame.emit = returns, emit
            return statements.run(b, frame, node.body)

        b.calls, b.generators = sites, b.generators + 1
        try:
            control.block(b, body)
        finally:
            (b.calls, b.generators), b.where = outer, where
        calls.drop_frame(b, frame)

    return Stream(each, iteration.once(b), args)


def hand_over(b: Builder, frame: Frame, node: ast.Yield | ast.YieldFrom) -> None:
    value = NOTHING if node.value is None else expressions.evaluate(b, frame, node.value)
    if isinstance(node, ast.Yield):
        frame.emit(value)
    else:
        iteration.each(b, value, frame.emit, frame)
