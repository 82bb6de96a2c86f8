"""Lowering expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from schedproof.kernel.ir import Atom, Op
from schedproof.kernel.python import understood
from schedproof.kernel.python.lowering import (
    arithmetic,
    attributes,
    calls,
    comparisons,
    control,
    dicts_and_sets,
    every_order,
    formatting,
    heap,
    iteration,
    lists,
    names,
    set_order,
    storage,
    subscripts,
    targets,
)
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import class_of
from schedproof.kernel.python.lowering.static_values import (
    FALSE,
    TRUE,
    Cell,
    Frame,
    Pack,
    Stream,
    Value,
    lift,
)
from schedproof.kernel.python.source import Comprehension, target_names

_MAY_MAKE = {
    *(ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp),
    *(ast.Call, ast.BinOp, ast.Subscript),
}


def evaluate(b: Builder, frame: Frame, node: ast.expr) -> Value:
    outer = b.where
    names.locate(b, frame, node)
    try:
        value = _evaluate(b, frame, node)
        is_new = isinstance(value, Cell) and value not in b.sites and type(node) in _MAY_MAKE
        # The machine and the search change no list that they have stored, so need no arena.
        if (
            is_new
            and isinstance(value, Cell)
            and (names.is_users(frame) or names.is_library(frame))
        ):
            return heap.placed(b, value, (b.owner or b.where, node))
        return value
    finally:
        b.where = outer


def _evaluate(b: Builder, frame: Frame, node: ast.expr) -> Value:
    def inner(node: ast.expr) -> Value:
        return evaluate(b, frame, node)

    if type(node) not in understood.EXPRESSIONS:
        b.refuse(f"`{type(node).__name__.lower()}` is not compiled")
    match node:
        case ast.Name():
            return names.load(b, frame, node.id)
        case ast.Constant():
            return lift(node.value)
        case ast.Attribute():
            return attributes.attribute(
                b, inner(node.value), node.attr, in_library=names.is_library(frame)
            )
        case ast.Call():
            return calls.call_node(b, frame, node)
        case ast.Subscript():
            return subscripts.load(b, frame, inner(node.value), node.slice)
        case ast.BinOp():
            return arithmetic.binary(b, node.op, inner(node.left), inner(node.right))
        case ast.UnaryOp(op=ast.Not()):
            return b.compute(Op.NOT, condition(b, frame, node.operand))
        case ast.UnaryOp():
            return arithmetic.negate(b, node.op, inner(node.operand))
        case ast.BoolOp():
            return _short_circuit(b, frame, node.op, node.values)
        case ast.Compare():
            return _chain(b, frame, inner(node.left), node.ops, node.comparators)
        case ast.IfExp():
            test = condition(b, frame, node.test)
            return control.branch(b, test, lambda: inner(node.body), lambda: inner(node.orelse))
        case ast.NamedExpr():
            value = inner(node.value)
            names.bind(b, frame, node.target.id, value)
            return value
        case ast.Lambda():
            return calls.closure(b, frame, node)
        case ast.Tuple() | ast.List() | ast.Set():
            return _display(b, frame, node)
        case ast.Dict():
            return _dict(b, frame, node)
        case ast.SetComp():
            return every_order.if_it_must(b, lambda: _comprehension(b, frame, node))
        case ast.ListComp() | ast.DictComp() | ast.GeneratorExp():
            return _comprehension(b, frame, node)
        case ast.JoinedStr():
            return formatting.f_string(b, frame, node)
    raise AssertionError(f"{type(node)} is in the table, but has no lowering")


def condition(b: Builder, frame: Frame, node: ast.expr) -> Atom:
    """The truth of an expression, where its value does not matter."""
    truth = _truth(b, frame, node)
    names.probe(b, frame, node, truth)
    return truth


def _truth(b: Builder, frame: Frame, node: ast.expr) -> Atom:
    if not isinstance(node, ast.BoolOp):
        return comparisons.truth(b, evaluate(b, frame, node))

    def rest(nodes: Sequence[ast.expr]) -> Atom:
        first = condition(b, frame, nodes[0])
        if len(nodes) == 1:
            return first
        if isinstance(node.op, ast.And):
            return control.as_bool(control.branch(b, first, lambda: rest(nodes[1:]), lambda: FALSE))
        return control.as_bool(control.branch(b, first, lambda: TRUE, lambda: rest(nodes[1:])))

    return rest(node.values)


def _short_circuit(b: Builder, frame: Frame, op: ast.boolop, nodes: Sequence[ast.expr]) -> Value:
    first = evaluate(b, frame, nodes[0])
    if len(nodes) == 1:
        return first

    def go_on(first: Value) -> Value:
        sides = [lambda: _short_circuit(b, frame, op, nodes[1:]), lambda: first]
        truth = comparisons.truth(b, first)
        return control.branch(b, truth, *(sides if isinstance(op, ast.And) else reversed(sides)))

    return control.split(b, first, go_on)


def _chain(
    b: Builder, frame: Frame, left: Value, ops: Sequence[ast.cmpop], rest: Sequence[ast.expr]
) -> Atom:
    right = evaluate(b, frame, rest[0])
    holds = compare(b, ops[0], left, right, by_user=not names.is_library(frame))
    if len(ops) == 1:
        return holds
    return control.as_bool(
        control.branch(b, holds, lambda: _chain(b, frame, right, ops[1:], rest[1:]), lambda: FALSE)
    )


def compare(b: Builder, op: ast.cmpop, left: Value, right: Value, *, by_user: bool) -> Atom:
    match op:
        case ast.Lt() | ast.LtE():
            return comparisons.less(b, left, right, or_equal=isinstance(op, ast.LtE))
        case ast.Gt() | ast.GtE():
            return comparisons.less(b, right, left, or_equal=isinstance(op, ast.GtE), swapped=True)
        case ast.Eq() | ast.NotEq():
            holds = comparisons.equal(b, left, right, directly=by_user)
        case ast.Is() | ast.IsNot():
            holds = comparisons.identical(b, left, right)
        case _:
            holds = comparisons.contains(b, right, left)
    is_negated = isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn)
    return b.compute(Op.NOT, holds) if is_negated else holds


def spread(b: Builder, value: Value) -> tuple[Value, ...] | None:
    """The items of `*value`, if their number is known."""
    return storage.fields(b, value) if iteration.is_fixed_tuple(b, value) else None


def _display(b: Builder, frame: Frame, node: ast.Tuple | ast.List | ast.Set) -> Value:
    known: list[Value] = []
    growing: Value | None = None
    for element in node.elts:
        starred = isinstance(element, ast.Starred)
        value = evaluate(b, frame, element.value if isinstance(element, ast.Starred) else element)
        items = spread(b, value) if starred else (value,)
        if growing is None and items is not None:
            known += items
            continue
        if isinstance(node, ast.Set):
            value = iteration.members(b, value) if starred else value
        if growing is None and not known:
            growing = iteration.to_sequence(b, value, list)
            continue
        growing = growing or lists.display(b, known)
        (lists.extend if starred else lists.append)(b, growing, value)
    if isinstance(node, ast.Set):
        return dicts_and_sets.to_set(b, growing or Pack(tuple, tuple(known)))
    if isinstance(node, ast.List):
        return growing or lists.display(b, known)
    return lists.copy(b, growing, tuple) if growing else Pack(tuple, tuple(known))


def _dict(b: Builder, frame: Frame, node: ast.Dict) -> Value:
    result = storage.empty(b, dict)
    for key, value in zip(node.keys, node.values, strict=True):
        if key is not None:
            dicts_and_sets.put(b, result, evaluate(b, frame, key), evaluate(b, frame, value))
            continue
        entries = evaluate(b, frame, value)
        if control.is_union(entries) or class_of(b, entries) is not dict:
            b.refuse("** needs a dict here")
        dicts_and_sets.put_all(b, result, entries)
    return result


def _filters(node: Comprehension) -> bool:
    match node:
        case ast.SetComp(ast.Name(item), [ast.comprehension(ast.Name(target))]):
            return item == target
    return False


def _comprehension(b: Builder, outer: Frame, node: Comprehension) -> Value:
    origin, where = (b.calls, node), b.where
    if any(clause.is_async for clause in node.generators):
        b.refuse("`async for` is not compiled")
    source = evaluate(b, outer, node.generators[0].iter)
    members = iteration.members(b, source) if b.order is None else source
    first = iteration.started(b, members)

    def each(consume: Callable[[Value], None]) -> None:
        frame = Frame(target_names(node), outer, outer.function, b.number(), origin)

        def clause(depth: int, source: Value) -> None:
            generator = node.generators[depth]

            def filtered(tests: Sequence[ast.expr]) -> None:
                if tests:
                    control.when(b, condition(b, frame, tests[0]), lambda: filtered(tests[1:]))
                elif depth + 1 < len(node.generators):
                    clause(depth + 1, evaluate(b, frame, node.generators[depth + 1].iter))
                elif isinstance(node, ast.DictComp):
                    key = evaluate(b, frame, node.key)
                    consume(Pack(tuple, (key, evaluate(b, frame, node.value))))
                else:
                    consume(evaluate(b, frame, node.elt))

            def lap(item: Value) -> None:
                targets.assign(b, frame, generator.target, item)
                filtered(generator.ifs)

            b.where = where
            names.locate(b, frame, generator.iter)
            iteration.each(b, source, lap, frame)

        b.generators += (is_lazy := isinstance(node, ast.GeneratorExp))
        try:
            clause(0, first)
        finally:
            b.generators -= is_lazy
        calls.drop_frame(b, frame)

    stream = Stream(each, iteration.once(b), (first,))
    if members is not source:
        has_walrus = any(isinstance(part, ast.NamedExpr) for part in ast.walk(node))
        stream = set_order.unordered(b, stream, may_change=has_walrus, only_filters=_filters(node))
    if isinstance(node, ast.ListComp):
        return iteration.to_sequence(b, stream, list)
    if isinstance(node, ast.SetComp):
        return dicts_and_sets.to_set(b, set_order.in_any_order(b, stream))
    if isinstance(node, ast.DictComp):
        result = storage.empty(b, dict)
        dicts_and_sets.put_all(b, result, stream)
        return result
    return stream
