"""Runs the special methods that a user's class, or the model of a library's, has of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from schedproof.kernel.ir import Atom, Const, Op
from schedproof.kernel.ir.types import BOOL
from schedproof.kernel.python import inspection
from schedproof.kernel.python.lowering import arithmetic, calls, control, lists, storage
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import class_of, method_to_run
from schedproof.kernel.python.lowering.static_values import ZERO, Indexed, Stream, Value, lift
from schedproof.kernel.python.understood import Kind

_NOT_IMPLEMENTED = lift(NotImplemented)


def run(b: Builder, value: Value, name: str, *args: Value) -> Value | None:
    """None if the class has no such method of its own. A union must be split first."""
    method = method_to_run(b, class_of(b, value), name)
    if method is None:
        return None
    changes = b.changes
    answer = calls.call_python(b, method, value, *args)
    # How often CPython calls these two depends on its version and on how it compiled the line.
    if name in ("__bool__", "__len__") and b.changes != changes:
        b.refuse(f"a `{name}` that changes something is not compiled")
    return answer


def length(b: Builder, value: Value) -> Atom | None:
    if (answer := run(b, value, "__len__")) is None:
        return None
    size = arithmetic.as_int(b, answer)
    control.require(b, b.compute(Op.LE, ZERO, size), ValueError)
    if not is_model(b, value):
        lists.within_machine_size(b, size)
    return size


def iterator(b: Builder, value: Value, name: str) -> Value | None:
    """By `__iter__` or `__reversed__`."""
    found = run(b, value, name)
    if found is not None:
        is_iterator = isinstance(found, Stream | Indexed) and found.once is not None
        if not (is_iterator or is_model(b, value)):
            b.refuse(f"`{name}` is compiled only if it is a generator, or returns `iter(...)`")
        if not is_model(b, value):
            _require_length(b, value)
    return found


def _require_length(b: Builder, value: Value) -> None:
    """Some consumers of an iterable, such as `list`, ask for its length, and others do not."""
    saved = b.handlers, b.unordered
    b.handlers, b.unordered = [], "the length of an iterable raises"
    try:
        with b.speculating():
            length(b, value)
    finally:
        b.handlers, b.unordered = saved


def is_model(b: Builder, value: Value) -> bool:
    return inspection.kind_of(class_of(b, value)) is Kind.MODEL


def binary(b: Builder, left: Value, right: Value, names: Sequence[str]) -> Value | None:
    """The first answer other than NotImplemented, of the operator and then of its reflection."""
    classes = class_of(b, left), class_of(b, right)
    pairs = zip(classes, names, strict=True)
    if all(inspection.own_method(cls, name) is inspection.MISSING for cls, name in pairs):
        return None
    for cls, name, value in zip(classes, names, (left, right), strict=True):
        has_usual_one = inspection.lookup(cls, name) is not inspection.lookup(object, name)
        is_own = inspection.own_method(cls, name) is not inspection.MISSING
        # A built-in's own method declines a user's object, unless that inherits from the built-in.
        is_inherited = issubclass(cls, int | str | tuple) and cls.__module__ != "builtins"
        is_generated = has_usual_one and not is_own and cls.__module__ != "builtins"
        if is_inherited or (is_generated and not is_model(b, value)):
            b.refuse(f"`{name}` of a {cls.__name__} is not compiled here")
    if classes[0] is str and names[0] == "__mod__":
        b.refuse("`%` of a text and an object with `__rmod__` is not compiled")
    if classes[0] is not classes[1] and issubclass(classes[1], classes[0]):
        b.refuse("an operator on an object and one of its subclass is not compiled")

    def attempt(rest: list[tuple[Value, str, Value]]) -> Value:
        if not rest:
            if names[0] == "__eq__":
                b.refuse("an `__eq__` that may give NotImplemented is not compiled")
            if {list, tuple, str} & set(classes):
                b.refuse("this operator on a sequence and an object is not compiled")
            b.throw(TypeError)
        return answer_or(b, run(b, *rest[0]), lambda: attempt(rest[1:]))

    is_comparison = not names[1].startswith("__r")
    reflected = [(right, names[1], left)] if is_comparison or classes[0] is not classes[1] else []
    return attempt([(left, names[0], right), *reflected])


def answer_or(b: Builder, answer: Value | None, fallback: Callable[[], Value]) -> Value:
    """What `run` gave for an operator, unless there is no such method or it declines."""
    if answer is None or not _may_decline(answer):
        return fallback() if answer is None else answer
    return control.split(b, answer, lambda one: fallback() if one == _NOT_IMPLEMENTED else one)


def comparison(b: Builder, left: Value, right: Value, names: Sequence[str]) -> Atom | None:
    if (answer := binary(b, left, right, names)) is None:
        return None
    if storage.checked_type(b, answer) is not BOOL:
        b.refuse(f"`{names[0]}` is compiled only if it returns a bool")
    return storage.atom(b, answer)


def _may_decline(answer: Value) -> bool:
    assert isinstance(_NOT_IMPLEMENTED, Const)
    members = getattr(getattr(answer, "type", None), "members", ())
    return answer == _NOT_IMPLEMENTED or _NOT_IMPLEMENTED.type in members
