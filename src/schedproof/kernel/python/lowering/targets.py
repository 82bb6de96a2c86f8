"""Assignment targets and `match` patterns."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import NoReturn

from schedproof.kernel.ir import Atom, Op
from schedproof.kernel.python import inspection
from schedproof.kernel.python.lowering import (
    attributes,
    builtin_calls,
    comparisons,
    control,
    expressions,
    iteration,
    names,
    objects,
    storage,
    subscripts,
)
from schedproof.kernel.python.lowering.builder import Builder, Target
from schedproof.kernel.python.lowering.classes import Iterator, arity, class_of, require_usual
from schedproof.kernel.python.lowering.static_values import (
    NOTHING,
    Frame,
    Pack,
    Value,
    integer,
    lift,
)
from schedproof.kernel.python.tables_by_id import TableById
from schedproof.kernel.python.understood import Use

_MATCH_THEMSELVES = (int, float, str, list, tuple, dict, set, frozenset)


def assign(b: Builder, frame: Frame, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name():
            names.bind(b, frame, target.id, value)
        case ast.Tuple() | ast.List():
            stars = [isinstance(element, ast.Starred) for element in target.elts]
            values = iteration.unpack(b, value, *_around_star(stars))
            for element, each in zip(target.elts, values, strict=True):
                assign(
                    b, frame, element.value if isinstance(element, ast.Starred) else element, each
                )
        case ast.Subscript() if not isinstance(target.slice, ast.Slice):

            def store(container: Value) -> Value:
                subscripts.store(b, container, expressions.evaluate(b, frame, target.slice), value)
                return NOTHING

            subscripts.changing(b, frame, target.value, store)
        case ast.Attribute():
            owner = expressions.evaluate(b, frame, target.value)
            objects.assign(b, owner, target.attr, value, in_library=names.is_library(frame))
        case ast.Subscript():
            subscripts.splice(b, frame, target, value)
        case _:
            b.refuse("this assignment is not compiled")


def _around_star(stars: Sequence[bool]) -> tuple[int, int | None]:
    if True not in stars:
        return len(stars), None
    return stars.index(True), len(stars) - stars.index(True) - 1


def match_pattern(
    b: Builder, frame: Frame, pattern: ast.pattern, subject: Value, fail: Callable[[], NoReturn]
) -> list[tuple[str, Value]]:
    """Call `fail` on the paths that do not match. Names are bound only once all has matched."""

    def require(holds: Atom) -> None:
        control.branch(b, holds, lambda: NOTHING, fail)

    def inner(patterns: Sequence[ast.pattern], values: Sequence[Value]) -> list[tuple[str, Value]]:
        pairs = zip(patterns, values, strict=True)
        return [
            bound for each, value in pairs for bound in match_pattern(b, frame, each, value, fail)
        ]

    match pattern:
        case ast.MatchValue():
            require(comparisons.equal(b, subject, expressions.evaluate(b, frame, pattern.value)))
            return []
        case ast.MatchSingleton():
            require(comparisons.identical(b, subject, lift(pattern.value)))
            return []
        case ast.MatchAs() | ast.MatchStar():
            nested = getattr(pattern, "pattern", None)
            bound = inner([nested], [subject]) if nested else []
            return [*bound, (pattern.name, subject)] if pattern.name else bound
        case ast.MatchOr():
            return _alternatives(b, frame, pattern.patterns, subject, fail)
        case ast.MatchSequence():
            subject = _narrowed(b, subject, _is_sequence, fail)
            before, after = _around_star([isinstance(p, ast.MatchStar) for p in pattern.patterns])
            size = arity(subject) if iteration.is_fixed_tuple(b, subject) else None
            count = iteration.indexed(b, subject).count() if size is None else integer(size)
            least = integer(before + (after or 0))
            require(b.compute(Op.EQ if after is None else Op.LE, least, count))
            return inner(pattern.patterns, iteration.unpack(b, subject, before, after))
        case ast.MatchClass():
            cls = builtin_calls.class_to_test(b, expressions.evaluate(b, frame, pattern.cls))
            subject = _narrowed(b, subject, lambda own: issubclass(own, cls), fail)
            values = _matched_attributes(b, cls, pattern, subject, fail)
            return inner([*pattern.patterns, *pattern.kwd_patterns], values)
    b.refuse("mapping patterns are not compiled")


def _matched_attributes(
    b: Builder, cls: type, pattern: ast.MatchClass, subject: Value, fail: Callable[[], NoReturn]
) -> list[Value]:
    count, order = len(pattern.patterns), inspection.lookup(cls, "__match_args__")
    whole = []
    if order is inspection.MISSING and count == 1 and issubclass(cls, _MATCH_THEMSELVES):
        whole, count = [subject], 0
    order = order if count and order is not inspection.MISSING else ()
    if type(order) is not tuple or any(type(name) is not str for name in order):
        b.refuse(f"`{cls.__name__}.__match_args__` is not a tuple of names")
    if len(order) < count:
        b.throw(TypeError)
    fields = [*order[:count], *pattern.kwd_attrs]
    if len(set(fields)) < len(fields):
        b.refuse("this pattern names an attribute twice")

    def read(found: Target) -> Value:
        def attempt(missing: Target) -> Value:
            outer, b.handlers = b.handlers, [*b.handlers, ((AttributeError,), missing)]
            try:
                values = tuple(attributes.attribute(b, subject, name) for name in fields)
            finally:
                b.handlers = outer
            b.leave(found, Pack(tuple, values))

        control.block(b, attempt)
        fail()

    return [*whole, *storage.fields(b, control.block(b, read))]


def _is_sequence(cls: type) -> bool:
    return issubclass(cls, Sequence) and not issubclass(cls, str)


def _narrowed(
    b: Builder, subject: Value, accepts: Callable[[type], bool], fail: Callable[[], NoReturn]
) -> Value:
    def one(member: Value) -> Value:
        if (cls := class_of(b, member)) in (Iterator, TableById):
            b.refuse("matching an iterator or a table by id is not compiled")
        if accepts is _is_sequence and accepts(cls):
            require_usual(b, cls, Use.ITEMS)
        return member if accepts(cls) else fail()

    return control.split(b, subject, one)


def _alternatives(
    b: Builder,
    frame: Frame,
    patterns: Sequence[ast.pattern],
    subject: Value,
    fail: Callable[[], NoReturn],
) -> list[tuple[str, Value]]:
    bound_names: list[str] = []

    def any_of(matched: Target) -> Value:
        for pattern in patterns:

            def attempt(missed: Target, pattern: ast.pattern = pattern) -> Value:
                bound = dict(
                    match_pattern(b, frame, pattern, subject, lambda: b.leave(missed, NOTHING))
                )
                bound_names[:] = sorted(bound)
                b.leave(matched, Pack(tuple, tuple(bound[name] for name in bound_names)))

            control.block(b, attempt)
        fail()

    values = storage.fields(b, control.block(b, any_of))
    return list(zip(bound_names, values, strict=True))
