"""Lowering a whole function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from schedproof.kernel.ir import Block, Jump, Label, Program, Statement, Unsupported, nested
from schedproof.kernel.ir.types import NONE, Type
from schedproof.kernel.python import inspection
from schedproof.kernel.python.lowering import calls, heap, storage
from schedproof.kernel.python.lowering.builder import Builder, Code, OnObstacle
from schedproof.kernel.python.lowering.lessons import Aliased, Lessons, Relearn
from schedproof.kernel.python.lowering.static_values import lift

_MAX_ATTEMPTS = 40
_MAX_LISTED = 20


def lower_program(
    function: Callable[..., Any],
    params: Sequence[Type],
    result: Type | None,
    is_tolerated: Callable[[], bool],
) -> Program:
    inspection.forget_classes()
    attempt = partial(_attempt, function=function, params=params, result=result)
    try:
        return _until_nothing_is_learnt(attempt, OnObstacle.REFUSE, [])
    except Unsupported as error:
        first = error
    if is_tolerated():
        with suppress(Unsupported):
            return _until_nothing_is_learnt(attempt, OnObstacle.GIVE_UP, [])
    builders: list[Builder] = []
    with suppress(Unsupported):
        _until_nothing_is_learnt(attempt, OnObstacle.LIST, builders)
    listed = builders[-1].obstacles
    first.rewrite = first.rewrite or listed.pop(first.where, first).rewrite
    # What stands in the way inside an installed package is nothing that the user could rewrite.
    others = [each for each in listed.values() if "site-packages" not in str(each.where)]
    first.others = tuple(each for each in others if each.where != first.where)[:_MAX_LISTED]
    raise first


def _until_nothing_is_learnt(
    attempt: Callable[[Builder], Program], on_obstacle: OnObstacle, builders: list[Builder]
) -> Program:
    lessons = Lessons()
    for _ in range(_MAX_ATTEMPTS):
        builders.append(b := Builder(lessons, on_obstacle))
        try:
            return attempt(b)
        except Relearn:
            continue
        except Aliased as error:
            if not b.learn_from(error):
                raise
        except RecursionError:
            raise Unsupported("the code or its data is nested too deeply", b.where) from None
    raise Unsupported("the code has too many kinds of object that change")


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
    tables = _flat(b.preamble)
    body, sources = Block(label, tables + _flat(code)), (function, *b.inlined)
    premises = frozenset(b.premises)
    return Program(
        variables, body, sources, premises, tables=frozenset(tables), has_parts=b.has_parts
    )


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
