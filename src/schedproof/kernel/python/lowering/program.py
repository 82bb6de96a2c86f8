"""Lowering a whole function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from schedproof.kernel.ir import Block, Jump, Label, Program, Statement, Unsupported, nested
from schedproof.kernel.ir.cone_of_influence import without_dead_code
from schedproof.kernel.ir.types import NONE, Type
from schedproof.kernel.python import inspection
from schedproof.kernel.python.lowering import calls, storage
from schedproof.kernel.python.lowering.builder import Builder, Code
from schedproof.kernel.python.lowering.static_values import lift


def lower_program(
    function: Callable[..., Any], params: Sequence[Type], result: Type | None
) -> Program:
    inspection.forget_classes()
    b = Builder()
    variables = tuple(b.variable(type_) for type_ in params)
    label = Label((b.variable(result or NONE),))
    code: Code = []
    try:
        with b.writing(code, {}):
            value = calls.call(b, lift(function), list(map(storage.known, variables)))
            returned = storage.coerce(b, value, result or storage.checked_type(b, value))
            label.params = (b.variable(returned.type),)
            code.append(Jump(label, (returned,)))
        body, sources = Block(label, _flat([b.preamble, code])), (function, *b.inlined)
        return without_dead_code(Program(variables, body, sources, frozenset(b.premises)))
    except RecursionError:
        raise Unsupported("the code or its data is nested too deeply", b.where) from None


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
