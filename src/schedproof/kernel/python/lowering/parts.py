"""A call of a function that has been lowered already. Its statements are shared, and not copied."""

from __future__ import annotations

from schedproof.kernel.ir import Block, Jump, Label, Program
from schedproof.kernel.python import coverage
from schedproof.kernel.python.lowering import heap, storage
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.static_values import NOTHING, Value


def call(b: Builder, part: Program, args: list[Value]) -> Value:
    """The part sees frozen values and gives one, as any program does."""
    assert not (b.handlers or b.cleanups or b.unordered), "what a part raises ends the program"
    body = part.body.body
    if id(part) not in b.constants:
        b.constants[id(part)] = part, NOTHING
        b.preamble.extend(each for each in body if each in part.tables)
        b.inlined.update(dict.fromkeys(part.sources[1:]))
        b.premises |= part.premises
        for where in part.lowered:
            coverage.note(where)
    b.has_parts = True
    pairs = zip(args, part.params, strict=True)
    given = tuple(storage.coerce(b, heap.detached(b, arg), param.type) for arg, param in pairs)
    entry, result = Label(part.params), b.variable(part.result.type)
    leave = Label((result,))
    inner = Block(part.body.label, [each for each in body if each not in part.tables])
    b.code.append(
        Block(leave, [Block(entry, [Jump(entry, given)]), inner, Jump(leave, (part.result,))])
    )
    return storage.known(result)
