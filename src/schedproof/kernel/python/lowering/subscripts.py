"""Reading and writing `container[key]`."""

from __future__ import annotations

import ast
from collections.abc import Callable

from schedproof.kernel.ir import Atom, Const, Op
from schedproof.kernel.ir.types import INT, NONE, Seq, Struct
from schedproof.kernel.python.lowering import (
    arithmetic,
    attributes,
    calls,
    control,
    dicts_and_sets,
    expressions,
    iteration,
    lists,
    special_methods,
    storage,
)
from schedproof.kernel.python.lowering.builder import Builder, item_type_of
from schedproof.kernel.python.lowering.classes import (
    RawMemory,
    class_of,
    has_no_items,
    is_plain_tuple,
    require_usual,
)
from schedproof.kernel.python.lowering.lessons import Aliased
from schedproof.kernel.python.lowering.static_values import (
    NOTHING,
    Access,
    Cell,
    Frame,
    Literal,
    Range,
    Value,
    integer,
    lift,
)
from schedproof.kernel.python.understood import Use


def load(b: Builder, frame: Frame, container: Value, key: ast.expr) -> Value:
    if not isinstance(key, ast.Slice):
        return item(b, container, expressions.evaluate(b, frame, key))
    bounds = [
        NOTHING if part is None else expressions.evaluate(b, frame, part)
        for part in (key.lower, key.upper, key.step)
    ]
    return control.split(b, container, lambda source: _slice(b, source, *bounds))


def _slice(b: Builder, source: Value, low: Value, high: Value, step: Value) -> Value:
    cls = class_of(b, source)
    if cls is not list and not is_plain_tuple(b, source):
        return _not_subscriptable(b, source)
    if step == integer(-1) and low == high == NOTHING:
        backwards = iteration.reversed_(b, source)
        return iteration.to_sequence(b, backwards, list if cls is list else tuple)
    if step not in (NOTHING, integer(1)):
        if not (isinstance(step, Const) and step.type is INT and step.value > 1):
            b.refuse("a slice's step must be a positive constant, or -1 in [::-1]")
        whole = iteration.view(b, _slice(b, source, low, high, NOTHING))
        count = b.compute(Op.ADD, whole.count(), integer(step.value - 1))
        result = storage.empty(b, list)
        every = Range(integer(0), b.compute(Op.FLOORDIV, count, step), step)
        iteration.each(
            b, every, lambda at: lists.append(b, result, whole.item(arithmetic.as_int(b, at)))
        )
        return result if cls is list else lists.copy(b, result, tuple)

    def bound(value: Value) -> Atom | None:
        return (
            None if isinstance(value, Const) and value.type == NONE else arithmetic.as_int(b, value)
        )

    return control.split(
        b,
        low,
        lambda x: control.split(b, high, lambda y: lists.sliced(b, source, bound(x), bound(y))),
    )


def item(b: Builder, container: Value, key: Value) -> Value:
    def one(container: Value) -> Value:
        cls = class_of(b, container)
        if (own := special_methods.run(b, container, "__getitem__", key)) is not None:
            return own
        if isinstance(container, Literal) and isinstance(key, Const) and cls in (list, dict):
            dicts_and_sets.require_hashable(b, key.type)
            require_usual(b, class_of(b, key), Use.NUMBER)
            try:
                return lift(container.value[key.value])
            except (LookupError, TypeError) as error:
                b.throw(type(error))
        if cls is dict:
            return dicts_and_sets.get(b, container, key, None)
        if cls is list or is_plain_tuple(b, container):
            return lists.item_at(b, container, arithmetic.as_int(b, key))
        if isinstance(container, Range):
            index = lists.checked_index(b, arithmetic.as_int(b, key), container.count)
            return iteration.indexed(b, container).item(index)
        if cls is RawMemory:
            return b.emit(Op.READ, INT, storage.atom(b, container), arithmetic.as_int(b, key))
        return _not_subscriptable(b, container)

    return control.split(b, container, one)


def _not_subscriptable(b: Builder, value: Value) -> Value:
    cls = class_of(b, value)
    if cls in (set, frozenset) or has_no_items(b, value):
        b.throw(TypeError)
    b.refuse(f"[] on a {cls.__name__} is not compiled")


def store(b: Builder, container: Value, key: Value, value: Value) -> None:
    if control.is_union(container):
        control.split(b, container, lambda one: store(b, one, key, value) or NOTHING)  # type: ignore[func-returns-value]
    elif special_methods.run(b, container, "__setitem__", key, value) is not None:
        pass
    elif (cls := class_of(b, container)) is dict:
        dicts_and_sets.put(b, container, key, value)
    elif cls is RawMemory:
        b.emit(
            Op.WRITE,
            NONE,
            storage.atom(b, container),
            arithmetic.as_int(b, key),
            arithmetic.as_int(b, value),
        )
    else:
        index = lists.checked_index(b, arithmetic.as_int(b, key), b.length(_list(b, container)))
        lists.store(b, container, index, lists.absorb(b, container, value))


def delete(b: Builder, container: Value, key: Value) -> None:
    if control.is_union(container):
        control.split(b, container, lambda one: delete(b, one, key) or NOTHING)  # type: ignore[func-returns-value]
    elif special_methods.run(b, container, "__delitem__", key) is not None:
        pass
    elif class_of(b, container) is dict:
        dicts_and_sets.remove(b, container, key, None)
    else:
        length = b.length(_list(b, container))
        lists.delete(b, container, lists.checked_index(b, arithmetic.as_int(b, key), length))


def splice(b: Builder, frame: Frame, target: ast.Subscript, source: Value) -> None:
    key = target.slice
    assert isinstance(key, ast.Slice)
    if key.step is not None:
        b.refuse("changing a slice with a step is not compiled")
    container = expressions.evaluate(b, frame, target.value)
    bounds = [
        expressions.evaluate(b, frame, part) if part else None for part in (key.lower, key.upper)
    ]
    if (
        control.is_union(container)
        or class_of(b, container) is not list
        or any(bound and storage.checked_type(b, bound) is not INT for bound in bounds)
    ):
        b.refuse("only a list's slice between ints can be changed")
    low, high = (arithmetic.as_int(b, bound) if bound else None for bound in bounds)
    lists.splice(b, container, low, high, source)


def _list(b: Builder, container: Value) -> Atom:
    if (cls := class_of(b, container)) is not list:
        if cls in (tuple, set, frozenset) or has_no_items(b, container):
            b.throw(TypeError)
        b.refuse(f"changing an item of a {cls.__name__} is not compiled")
    return storage.writable(b, container)


def changing(b: Builder, frame: Frame, node: ast.expr, action: Callable[[Value], Value]) -> Value:
    """Run `action` on the container that `node` names, which may sit in a list or a dict.

    `groups[key].append(job)` takes the inner list out, changes it and puts it back. That is exact
    while nothing else can hold the inner list.
    """
    match node:
        case ast.Subscript(value=base, slice=key) if not isinstance(key, ast.Slice):
            default = None
        case ast.Call(ast.Attribute(base, "setdefault"), [key, default], []):
            pass
        case _:
            return action(expressions.evaluate(b, frame, node))
    outer = expressions.evaluate(b, frame, base)
    cls = class_of(b, outer) if isinstance(outer, Cell) else None
    if default is not None and cls is not dict:
        method = attributes.attribute(b, outer, "setdefault")
        return action(
            calls.call(b, method, [expressions.evaluate(b, frame, x) for x in (key, default)])
        )
    wanted = expressions.evaluate(b, frame, key)
    if default is not None:
        index = dicts_and_sets.ensure(b, outer, wanted, expressions.evaluate(b, frame, default))
    elif cls is dict:
        index = arithmetic.as_int(
            b, dicts_and_sets.find(b, outer, wanted, lambda at: at, lambda: b.throw(KeyError))
        )
    elif cls is list:
        index = lists.checked_index(
            b, arithmetic.as_int(b, wanted), b.length(storage.peek(b, outer))
        )
    else:
        return action(item(b, outer, wanted))
    assert isinstance(outer, Cell)
    before = b.contents(outer)
    entry = item_type_of(before.items)
    inner_type = entry.fields[1] if cls is dict and isinstance(entry, Struct) else entry
    part = 1 if cls is dict else None
    if (
        not (isinstance(inner_type, Seq) and inner_type.cls in (list, dict, set))
        or before.access is not Access.DEEP
        or b.cleanups
    ):
        return action(iteration.view(b, outer, part).item(index))
    stored = iteration.view(b, outer, part, lets_out=False).item(index)
    inner = lists.copy(b, stored, inner_type.cls)
    assert isinstance(inner, Cell)
    held, caught = b.environment[inner], [len(target.edges) for _, target in b.handlers]
    result = action(inner)
    for (_, target), count in zip(b.handlers, caught, strict=True):
        # The copy is put back only on the usual way out, so a handler must have nothing to see.
        if any(edge.environment.get(inner) != held for edge in target.edges[count:]):
            raise Aliased("this may raise while it changes an inner list", b.where, "", None)
    if b.contents(outer) != before:
        raise Aliased("this changes a list inside a container that is in use", b.where, "", None)
    if cls is dict:
        dicts_and_sets.replace_at(b, outer, index, storage.peek(b, inner))
    else:
        lists.store(b, outer, index, storage.peek(b, inner))
    return result
