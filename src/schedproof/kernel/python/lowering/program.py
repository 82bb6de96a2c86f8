"""Lowering a whole function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from schedproof.kernel.ir import Block, Jump, Label, Program, Statement, Unsupported, nested
from schedproof.kernel.ir.cone_of_influence import without_dead_code
from schedproof.kernel.ir.types import NONE, Type
from schedproof.kernel.python import inspection
from schedproof.kernel.python.lowering import calls, heap, storage
from schedproof.kernel.python.lowering.builder import Builder, Code
from schedproof.kernel.python.lowering.lessons import Aliased, Lessons, Relearn
from schedproof.kernel.python.lowering.static_values import lift

_MAX_ATTEMPTS = 40


def lower_program(
    function: Callable[..., Any], params: Sequence[Type], result: Type | None
) -> Program:
    inspection.forget_classes()
    lessons = Lessons()
    for _ in range(_MAX_ATTEMPTS):
        b = Builder(lessons)
        try:
            return _attempt(b, function, params, result)
        except Relearn:
            continue
        except Aliased as error:
            if not _learn_from(b, error):
                raise
        except RecursionError:
            raise Unsupported("the code or its data is nested too deeply", b.where) from None
    raise Unsupported("the code has too many kinds of object that change")


def _learn_from(b: Builder, error: Aliased) -> bool:
    """Which list it was is not known, so those that were stored go to the heap, and then all."""
    if error.site is not None:
        return b.lessons.move_to_heap([error.site])
    stored = [b.sites[cell] for cell in b.stored if cell in b.sites]
    return b.lessons.move_to_heap(stored) or b.lessons.move_to_heap(list(b.sites.values()))


def _attempt(
    b: Builder, function: Callable[..., Any], params: Sequence[Type], result: Type | None
) -> Program:
    variables = tuple(b.variable(type_) for type_ in params)
    label = Label((b.variable(result or NONE),))
    code: Code = []
    with b.writing(code, {}):
        heap.open_arenas(b)
        value = heap.detached(b, calls.call(b, lift(function), list(map(storage.known, variables))))
        returned = storage.coerce(b, value, result or storage.checked_type(b, value))
        label.params = (b.variable(returned.type),)
        code.append(Jump(label, (returned,)))
    body, sources = Block(label, _flat([b.preamble, code])), (function, *b.inlined)
    return without_dead_code(Program(variables, body, sources, frozenset(b.premises)))


def _flat(code: Code) -> list[Statement]:
    statements: list[Statement] = []
    for entry in code:
        if isinstance(entry, list):
            statements += _flat(entry)
            continue
        for inner in nested(entry):
            inner[:] = _flat(inner)
        statements.append(entry)
    return statements
