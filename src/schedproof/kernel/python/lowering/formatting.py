"""Formatting and printing. The text is not kept, but the code that makes it runs and may raise."""

from __future__ import annotations

import ast
import enum
import re
import sys
from types import BuiltinFunctionType, FunctionType, NoneType
from typing import Any, NoReturn

from schedproof.kernel.huge_ints import SHORT_IN_MESSAGES, SHORT_INTS
from schedproof.kernel.ir import Const, Unsupported
from schedproof.kernel.python import inspection, library
from schedproof.kernel.python.lowering import (
    attributes,
    calls,
    comparisons,
    control,
    expressions,
    floats,
    iteration,
    storage,
)
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import arity, class_of, method_to_run
from schedproof.kernel.python.lowering.static_values import NOTHING, Frame, Opaque, Value, lift
from schedproof.kernel.python.understood import Kind

TEXT = Opaque(str)
_NEVER_FAIL = (bool, NoneType, float, type, enum.EnumType, FunctionType, BuiltinFunctionType)
_CONVERSIONS = {-1: "__format__", ord("s"): "__str__", ord("r"): "__repr__", ord("a"): "__repr__"}
_PLAIN_SPEC = re.compile(r"[<>^]?[+ ]?\d{0,3},?(\.\d{1,2})?[defg%]?")
_FALLBACKS = ("__format__", "__str__", "__repr__")


def f_string(b: Builder, frame: Frame, node: ast.JoinedStr) -> Value:
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            value = expressions.evaluate(b, frame, part.value)
            if part.format_spec is not None:
                control.split(b, value, lambda one, part=part: _apply_spec(b, one, part))  # type: ignore[misc]
            converted(b, value, _CONVERSIONS[part.conversion])
        else:
            converted(b, expressions.evaluate(b, frame, part), "__str__")
    return TEXT


def _apply_spec(b: Builder, value: Value, part: ast.FormattedValue) -> Value:
    """Whether a constant specification fits a number depends on its class, but for a few codes."""
    pieces: list[Any] = getattr(part.format_spec, "values", [])
    cls = class_of(b, value)
    is_constant = len(pieces) == 1 and isinstance(pieces[0], ast.Constant) and part.conversion == -1
    if not (is_constant and cls in (int, float) and _PLAIN_SPEC.fullmatch(pieces[0].value)):
        b.refuse("this format specification is not compiled")
    try:
        format(cls(0), pieces[0].value)
    except ValueError:
        b.throw(ValueError)
    return floats.as_float(b, value) if pieces[0].value[-1] in "efg%" else NOTHING


def printed(b: Builder, values: tuple[Value, ...], options: dict[str, Value]) -> Value:
    for name, option in options.items():
        if name == "flush":
            comparisons.truth(b, option)
        elif option != NOTHING and not _is_usual_option(b, name, option):
            b.refuse(f"`print` is not compiled with this `{name}`")
    for value in values:
        converted(b, value, "__str__")
    return NOTHING


def _is_usual_option(b: Builder, name: str, option: Value) -> bool:
    if name == "file":
        return option in (lift(sys.stdout), lift(sys.stderr))
    is_text = name in ("sep", "end") and not control.is_union(option) and class_of(b, option) is str
    return is_text and converted(b, option, "__str__") is TEXT


def converted(b: Builder, value: Value, method: str) -> Value:
    """`str(value)`, `repr(value)` or `format(value)`, as `method` says."""
    control.split(b, value, lambda one: _convert(b, one, method))
    return TEXT


def runs_users_code(b: Builder, value: Value, method: str) -> bool:
    """Whether `converted` would. Nothing is emitted."""
    outer = (b.handlers, b.cleanups, set(b.premises), b.inlined)
    b.handlers, b.cleanups, b.inlined = [], (), {}
    try:
        with b.writing([], dict(b.environment)):
            converted(b, value, method)
        return any(not each.__module__.startswith(library.__name__) for each in b.inlined)
    finally:
        b.handlers, b.cleanups, b.premises, b.inlined = outer


def not_found(b: Builder, wanted: Value) -> NoReturn:
    """A ValueError whose message, in some versions of CPython, has the `repr` of `wanted`.

    What that raises would take its place. With no handler, the run ends either way.
    """
    try:
        is_plain = not (b.handlers and runs_users_code(b, wanted, "__repr__"))
    except Unsupported:
        is_plain = False
    if not is_plain:
        subject = f"the `repr` of what is not found at {b.where}"
        b.premises.add(f"{subject} raises nothing and changes nothing")
    b.throw(ValueError)


def _convert(b: Builder, value: Value, method: str) -> Value:
    cls = class_of(b, value)
    kind = inspection.kind_of(cls)
    if kind is Kind.ENUM:
        # Which method an enum falls back on depends on its bases and on the version of Python.
        if method != "__repr__" and inspection.own_method(cls, method) is inspection.MISSING:
            is_mixed = issubclass(cls, int | str)
            if is_mixed and inspection.describe(cls).own & set(_FALLBACKS):
                b.refuse(f"formatting a {cls.__name__} is not compiled", "format its name")
        fallbacks = (method,) if method == "__repr__" else _FALLBACKS[_FALLBACKS.index(method) : 2]
    else:
        fallbacks = _FALLBACKS[_FALLBACKS.index(method) :]
    for name in fallbacks:
        if own := method_to_run(b, cls, name):
            spec = (lift(""),) if name == "__format__" else ()
            made = calls.call_python(b, own, value, *spec)
            return control.split(b, made, lambda one: _require_text(b, one))
    for part in _parts(b, value, cls, method):
        converted(b, part, "__repr__")
    return NOTHING


def _require_text(b: Builder, value: Value) -> Value:
    if not issubclass(class_of(b, value), str):
        b.throw(TypeError)
    if class_of(b, value) is not str:
        b.refuse("text of a class other than str is not compiled")
    return _convert(b, value, "__str__")


def _parts(b: Builder, value: Value, cls: type, method: str) -> list[Value]:
    """What the usual text of a value takes the `repr` of. Items are gone through here."""
    kind = inspection.kind_of(cls)
    if cls is int:
        _note_int(b, value)
    elif cls is str:
        if isinstance(value, Const) and any("\ud800" <= char <= "\udfff" for char in value.value):
            b.refuse("text with a lone surrogate is not compiled")
    elif kind is Kind.ENUM:
        is_named = method != "__repr__" and not issubclass(cls, int | str)
        return [] if is_named else [attributes.attribute(b, value, "_value_")]
    elif kind is Kind.DATACLASS:
        shown = inspection.generated_fields(cls, "__repr__") or []
        return [attributes.attribute(b, value, name) for name in shown]
    elif arity(value) is not None:
        return list(storage.fields(b, value))
    elif cls in (list, tuple, dict, set, frozenset):
        _convert_items(b, value, cls)
    elif cls not in _NEVER_FAIL and kind is not Kind.OBJECT:
        b.refuse(f"formatting a {cls.__name__} is not compiled")
    return []


def _convert_items(b: Builder, value: Value, cls: type) -> None:
    saved = b.handlers, b.unordered
    if cls in (set, frozenset):
        b.handlers, b.unordered = [], "formatting an item of a set raises"
    try:
        iteration.each(
            b,
            iteration.view(b, storage.peek(b, value)),
            lambda item: converted(b, item, "__repr__"),
        )
    finally:
        b.handlers, b.unordered = saved


def _note_int(b: Builder, value: Value) -> None:
    if isinstance(value, Const):
        if abs(value.value) >= 10**sys.int_info.default_max_str_digits:
            b.refuse("formatting so long an int is not compiled")
    else:
        b.premises.add(SHORT_IN_MESSAGES if b.is_raising and not b.handlers else SHORT_INTS)
