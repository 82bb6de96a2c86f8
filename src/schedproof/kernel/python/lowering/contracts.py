"""A call that a proof knows by its contract. It is inlined as any other, but inside an `ir.Call`.

The contract was proved for arguments of certain types that do not change, so it gets just such
arguments, and nothing but its result leaves the block.
"""

from __future__ import annotations

from collections.abc import Sequence

from schedproof.kernel.ir import Call, Jump, Label
from schedproof.kernel.ir.types import Type
from schedproof.kernel.python.lowering import calls, heap, storage
from schedproof.kernel.python.lowering.builder import Builder, Code, DeadEnd
from schedproof.kernel.python.lowering.static_values import Closure, Value


def call(
    b: Builder,
    callee: Closure,
    types: Sequence[Type | None],
    args: list[Value],
    named: dict[str, Value],
) -> Value:
    parameters, name = callee.node.args, callee.function.__name__
    bound = calls.bind_arguments(parameters, callee.defaults, args, named)
    if bound is None:
        b.throw(TypeError)
    if any(each.arg in named for each in parameters.kwonlyargs):
        b.refuse(f"the theorem about `{name}` is only for the defaults of its keywords")
    given = [bound[each.arg] for each in (*parameters.posonlyargs, *parameters.args)]
    # A decorator's wrapper takes the arguments as `*args`, and the theorem passes them by position.
    given += args[len(given) :]
    by_name = {each.arg for each in parameters.args}
    if len(given) != len(types) or not by_name.issuperset(named):
        cause = f"`{name}` is not called as the theorem about it calls it"
        b.refuse(cause, "pass each argument by position")
    if any(heap.detached(b, value) is not value for value in given):
        # A copy would not follow later changes, as a result that holds the original does.
        cause = f"`{name}` is known by a theorem, so its arguments and its result must not change"
        b.refuse(cause, "pass it a copy, and change only a copy of its result")
    atoms = tuple(
        storage.coerce(b, value, type_ or storage.checked_type(b, value))
        for value, type_ in zip(given, types, strict=True)
    )
    label = Label()
    code: Code = []
    with b.writing(code, dict(b.environment)):
        result = storage.atom(b, heap.detached(b, calls.inline(b, callee, list(atoms), {})))
        label.params = (b.variable(result.type),)
        code.append(Jump(label, (result,)))
    if not label.params:
        b.code.extend(code)
        raise DeadEnd
    b.code.append(Call(label, code, callee.function, atoms, b.where))
    return storage.known(label.params[0])
