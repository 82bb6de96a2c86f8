"""Calls. Every one is inlined, so a function is a compile-time argument like any constant."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType, MethodType
from typing import Any

from schedproof.kernel.ir import Const, Unsupported
from schedproof.kernel.python import inspection, marked_calls, understood
from schedproof.kernel.python.lowering import (
    attributes,
    builtin_calls,
    construction,
    contracts,
    control,
    every_order,
    expressions,
    generators,
    iteration,
    lists,
    methods,
    names,
    objects,
    spreading,
    statements,
    subscripts,
)
from schedproof.kernel.python.lowering.builder import Builder, OnObstacle, Target
from schedproof.kernel.python.lowering.classes import arity, class_of, method_to_run
from schedproof.kernel.python.lowering.lessons import Aliased
from schedproof.kernel.python.lowering.static_values import (
    ClosedFunction,
    Closure,
    Frame,
    Keywords,
    Pack,
    Partial,
    Primitive,
    Stream,
    Value,
    lift,
    reachable,
)
from schedproof.kernel.python.source import (
    Definition,
    definition_of,
    global_statements,
    is_generator,
    local_names,
    uses_of_names,
)
from schedproof.kernel.python.understood import Kind

MAX_CALL_DEPTH = 40
_MAX_REPEATS = 8
_MODELS = {id(real): model for real, model in understood.MODELLED_FUNCTIONS.items()}
_OFTEN_BLIND_TO_ORDER = set(map(id, understood.OFTEN_BLIND_TO_ORDER))


def call_node(b: Builder, frame: Frame, node: ast.Call) -> Value:
    def apply(callee: Value) -> Value:
        if isinstance(callee, Const) and id(callee.value) in _OFTEN_BLIND_TO_ORDER:
            return every_order.if_it_must(b, lambda: with_arguments(callee))
        return with_arguments(callee)

    def with_arguments(callee: Value) -> Value:
        args: list[Value] = []
        rest: Value | None = None
        keywords: dict[str, Value] = {}
        for arg in node.args:
            is_starred = isinstance(arg, ast.Starred)
            value = expressions.evaluate(
                b, frame, arg.value if isinstance(arg, ast.Starred) else arg
            )
            known = expressions.spread(b, value) if is_starred else (value,)
            if rest is None and known is not None:
                args += known
                continue
            items = iteration.to_sequence(b, value, tuple) if known is None else Pack(tuple, known)
            rest = items if rest is None else lists.concatenate(b, rest, items)
        for keyword in node.keywords:
            names.refuse_private(b, keyword.arg or "")
            value = expressions.evaluate(b, frame, keyword.value)
            if keyword.arg is None and not isinstance(value, Keywords):
                b.refuse("** in a call is not compiled", "name each argument")
            more = {keyword.arg: value} if keyword.arg else getattr(value, "values", {})
            if keywords.keys() & more.keys():
                b.throw(TypeError)
            keywords |= more
        if rest is not None:
            # CPython goes through a lone `*items` only after it has evaluated the keywords.
            if len(node.args) == 1 and not all(_is_inert(each.value) for each in node.keywords):
                b.refuse("this keyword argument after * is not compiled", "give it a name first")
            return spreading.call(b, callee, args, rest, keywords)
        return call(b, callee, args, keywords)

    function = node.func
    if not isinstance(function, ast.Attribute):
        return apply(expressions.evaluate(b, frame, function))

    def on(receiver: Value) -> Value:
        read = partial(attributes.attribute, in_library=names.is_library(frame))
        return control.split(b, receiver, lambda one: apply(read(b, one, function.attr)))

    match function.value:
        case ast.Call(ast.Name("super"), [], []) if names.load(b, frame, "super") == lift(super):
            return apply(attributes.of_super(b, frame, function.attr))

    if function.attr in methods.MUTATORS:
        return subscripts.changing(b, frame, function.value, on)
    return on(expressions.evaluate(b, frame, function.value))


def _is_inert(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant | ast.Name | ast.Lambda)


def call_python(b: Builder, function: Callable[..., Any], *args: Value) -> Value:
    return call(b, lift(function), list(args))


def call(
    b: Builder, callee: Value, args: list[Value], keywords: dict[str, Value] | None = None
) -> Value:
    keywords = keywords or {}
    if control.is_union(callee):
        return control.split(b, callee, lambda one: call(b, one, args, keywords))
    match callee:
        case Closure():
            return inline(b, callee, args, keywords)
        case Partial():
            return call(b, callee.callee, [*callee.args, *args], callee.keywords | keywords)
        case Primitive():
            return callee.run(args, keywords)
        case Const(value=target) if callable(target):
            return _call_object(b, target, args, keywords)
    cls = class_of(b, callee)
    is_object = arity(callee) is not None or objects.mutable_class(callee) is not None
    if is_object and (method := method_to_run(b, cls, "__call__")):
        return call(b, lift(method), [callee, *args], keywords)
    if isinstance(callee, Const) or is_object or cls in (int, bool, float, list, tuple):
        b.throw(TypeError)
    b.refuse(f"calling a {cls.__name__} is not compiled")


def _call_object(b: Builder, target: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    if (known := builtin_calls.lowering_of(target)) is not None:
        return methods.apply(b, known, args, keywords)
    if reason := getattr(type(target), "why_not_compiled", None):
        raise Unsupported(reason)
    target = _MODELS.get(id(target), target)
    if type(target) is ClosedFunction:
        return inline(b, target.closure, args, keywords)
    if type(target) is FunctionType:
        if (types := marked_calls.types_for(target)) is not None:
            return contracts.call(b, closure_of(target), types, args, keywords)
        with _blaming_the_caller(b, target):
            return inline(b, closure_of(target), args, keywords)
    if type(target) is partial:
        fixed = {name: lift(value) for name, value in target.keywords.items()}
        return call(b, lift(target.func), [*map(lift, target.args), *args], fixed | keywords)
    if type(target) is MethodType:
        return call(b, lift(target.__func__), [lift(target.__self__), *args], keywords)
    if isinstance(target, type) and inspection.kind_of(target) is not Kind.BUILT_IN:
        return construction.instantiate(b, target, args, keywords)
    if (meaning := builtin_calls.known_object(b, target)) is not None:
        return call(b, meaning, args, keywords)
    if type(method := inspection.own_method(type(target), "__call__")) is FunctionType:
        return call(b, lift(method), [lift(target), *args], keywords)
    name = getattr(target, "__name__", type(target).__name__)
    b.refuse(f"`{name}` is not compiled")


@contextmanager
def _blaming_the_caller(b: Builder, function: FunctionType) -> Iterator[None]:
    """Nobody can mend a line of Python's own library, so an obstacle there is the call."""
    module, mode = str(function.__globals__.get("__name__")), b.on_obstacle
    is_named_so = module.partition(".")[0] in sys.stdlib_module_names
    is_pythons = is_named_so and function.__code__.co_filename.startswith(sys.base_prefix)
    if mode is OnObstacle.GIVE_UP or not is_pythons:
        yield
        return
    b.on_obstacle = OnObstacle.REFUSE
    try:
        if is_generator(definition_of(function)):
            b.refuse("its obstacles would show only once its items are asked for")
        yield
    except Aliased:
        raise
    except Unsupported:
        b.refuse(f"`{module}.{function.__name__}` is not compiled")
    finally:
        b.on_obstacle = mode


def closure_of(function: FunctionType) -> Closure:
    node = definition_of(function)
    positional = [*node.args.posonlyargs, *node.args.args]
    pairs = zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False)
    defaults = {param.arg: value for param, value in pairs} | (function.__kwdefaults__ or {})
    return Closure(node, function, None, {name: lift(value) for name, value in defaults.items()})


def closure(b: Builder, frame: Frame, node: Definition) -> Value:
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(
            positional[len(positional) - len(arguments.defaults) :], arguments.defaults, strict=True
        ),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    defaults = {param.arg: expressions.evaluate(b, frame, value) for param, value in pairs if value}
    used = {name for name, _ in uses_of_names(node)} - local_names(node)
    if defaults or any(names.is_local(frame, name) for name in used):
        return Closure(node, frame.function, frame, defaults)
    closed = ClosedFunction(Closure(node, frame.function, None, {}))
    return lift(b.closed_functions.setdefault((node, frame.function), closed))


def bind_arguments(
    arguments: ast.arguments,
    defaults: dict[str, Value],
    args: list[Value],
    keywords: dict[str, Value],
) -> dict[str, Value] | None:
    """The value of each parameter, or None where Python raises TypeError."""
    positional = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
    by_name = [each.arg for each in (*arguments.args, *arguments.kwonlyargs)]
    bound = dict(zip(positional, args, strict=False))
    extra = {name: value for name, value in keywords.items() if name not in by_name}
    named = {name: value for name, value in keywords.items() if name in by_name}
    surplus = tuple(args[len(positional) :])
    if (
        bound.keys() & named.keys()
        or (surplus and not arguments.vararg)
        or (extra and not arguments.kwarg)
    ):
        return None
    bound = defaults | bound | named
    if not bound.keys() >= {*positional, *by_name}:
        return None
    if arguments.vararg:
        bound[arguments.vararg.arg] = Pack(tuple, surplus)
    if arguments.kwarg:
        bound[arguments.kwarg.arg] = Keywords(extra)
    return bound


def inline(
    b: Builder,
    callee: Closure,
    args: list[Value],
    keywords: dict[str, Value],
    surplus: Value | None = None,
) -> Value:
    """`surplus` is for the function's `*args`, if the number of those is not known."""
    node = callee.node
    b.inlined[callee.function] = None
    for name in local_names(node):
        names.refuse_private(b, name)
    bound = bind_arguments(node.args, callee.defaults, args, keywords)
    if bound is None and names.is_library(callee):
        b.refuse("this call of the library is not compiled with these arguments")
    if bound is None:
        b.throw(TypeError)
    if surplus is not None and node.args.vararg:
        bound[node.args.vararg.arg] = surplus
    outer, where = b.calls, b.where
    site = (node, where)
    if len(outer) >= MAX_CALL_DEPTH or outer.count(site) >= _MAX_REPEATS:
        b.refuse("recursion is not compiled", "use a loop")
    b.calls = (*outer, site)
    frame = Frame(local_names(node), callee.parent, callee.function, b.number(), b.calls)
    b.environment.update({(frame, name): value for name, value in bound.items()})
    if declared := global_statements(node):
        try:
            statements.run(b, frame, declared)
        finally:
            b.calls = outer
    if is_generator(node):
        try:
            if not isinstance(node, ast.FunctionDef):
                b.refuse("a lambda with `yield` is not compiled")
            return generators.suspended(b, frame, node, tuple(bound.values()))
        finally:
            b.calls = outer

    def body(returns: Target) -> Value:
        if isinstance(node, ast.Lambda):
            return expressions.evaluate(b, frame, node.body)
        frame.returns = returns
        return statements.run(b, frame, node.body)

    owner, is_method = (
        b.owner,
        args and objects.mutable_class(args[0]) in understood.MODELLED_CLASSES,
    )
    b.owner = (
        (objects.site_of(args[0]) if is_method else owner) if names.is_library(callee) else None
    )
    try:
        result = control.block(b, body)
    finally:
        b.calls, b.where, b.owner = outer, where, owner
    if not any(isinstance(each, Closure | Stream) for each in reachable(result)):
        drop_frame(b, frame)
    return result


def drop_frame(b: Builder, frame: Frame) -> None:
    for name in frame.names:
        b.environment.pop((frame, name), None)
