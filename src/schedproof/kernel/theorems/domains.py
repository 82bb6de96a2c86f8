"""The values that a theorem's type hints stand for, where their IR types say something else.

An IR type may hold more than its hint, as `int` does for `Literal[4, 8]`: a premise takes the rest
out. It may hold less, as `list` does for `Sequence`: the scope says so.
"""

import dataclasses
import inspect
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from operator import attrgetter
from types import UnionType
from typing import Any, Literal, TypeAlias, get_args, get_origin

from schedproof.kernel.ir import Unsupported, can_return
from schedproof.kernel.ir.joins import members, parts, within
from schedproof.kernel.ir.records import NUMBERS, field_hints, field_names
from schedproof.kernel.ir.types import INT, NONE, AnyOther, Seq, Struct, Type, Union, Unit
from schedproof.kernel.python import inspection, lower
from schedproof.kernel.python.hints import (
    STAND_INS,
    hints_in,
    is_record_hint,
    narrowing_of,
    type_of_hint,
    unaliased,
)
from schedproof.kernel.python.intrinsics import stored_items
from schedproof.kernel.python.source import define
from schedproof.kernel.python.value_types import has_type

Test: TypeAlias = Callable[[Any], bool]
ANY_MEMORY = Union((NONE, INT, Unit(AnyOther.VALUE)))
"""A memory may be anything. The int is there so that a counterexample can have a real one."""


def input_type(hint: Any) -> Type:
    type_ = type_of_hint(hint, ANY_MEMORY)
    for each in within(type_):
        if isinstance(each, Struct) and each.cls in NUMBERS:
            raise Unsupported(f"a theorem cannot take a {each.cls.__name__}")
        if isinstance(each, Struct) and inspect.isabstract(each.cls):
            cause = f"{each.cls.__name__} is abstract, so no value is of just that class"
            raise Unsupported(cause, None, "name its subclasses in the hint")
        if isinstance(each, Struct) and inspection.has_own_creation(each.cls):
            _require_some_record(each)
        elif isinstance(each, Seq) and each.cls in (set, frozenset, dict):
            _require_hashable(parts(each.item)[0] if each.cls is dict else each.item)
    return type_


def _require_some_record(record: Struct) -> None:
    """If `_can_be_made` is never true, a theorem about a list speaks only of the empty one."""
    try:
        remaking = lower(_remake, [record])
    except Unsupported:
        return  # Nor is the premise compiled, so nothing is proved.
    if not can_return(remaking):
        cause = f"the constructor of {record.cls.__name__} does not take its fields as arguments"
        raise Unsupported(cause, None, "state the theorem about a function that makes the object")


def _require_hashable(key: Type) -> None:
    inside = parts(key)
    if isinstance(key, Struct | Seq) and key.cls.__hash__ is None:
        raise Unsupported(f"a {key.cls.__name__} has no hash, so no set or dict has it as a key")
    if isinstance(key, Struct):
        inside = tuple(inside[at] for at in inspection.key_fields(key.cls, len(inside)) or ())
    for part in inside:
        _require_hashable(part)


def premise_of(name: str, hint: Any) -> Callable[..., bool] | None:
    """A predicate of the parameter `name`, if its IR type holds values that the hint does not."""
    input_type(hint)  # refuses a hint that has no end
    if not any(map(_is_widened, hints_in(hint))):
        return None
    text = f"def fits_its_hint({name}):\n    return _test_of_hint({name})\n"
    premise: Callable[..., bool] = define(text, "schedproof hint", {"_test_of_hint": _test(hint)})[
        "fits_its_hint"
    ]
    return premise


def limits_of(hint: Any) -> list[str]:
    """In words, which values of the hint are left out."""
    input_type(hint)
    found: list[str] = []
    for each in hints_in(hint):
        found += filter(None, [narrowing_of(each)])
        # A constructor may change what it is given, and a field may change afterwards.
        if is_record_hint(each) and inspection.has_own_creation(each):
            found.append(f"each {each.__name__} has fields that its constructor would accept")
        if is_record_hint(each):
            found += defaults_left_out(each, field_hints(each), f"{each.__name__}.")
    return found


def defaults_left_out(
    made_by: Callable[..., Any], hints: Mapping[str, Any], owner: str = ""
) -> Iterator[str]:
    """In words, each default that its own hint does not allow, as in `limit: int = None`."""
    with suppress(ValueError):  # It has no signature.
        for name, parameter in inspect.signature(made_by).parameters.items():
            default = parameter.default
            is_plain = type(default) in (type(None), bool, int, float, str, tuple)
            if name in hints and is_plain and not has_type(default, input_type(hints[name])):
                yield f"{owner}{name} is never its default, {default!r}"


def _is_widened(hint: Any) -> bool:
    if get_origin(hint) is Literal:
        return any(type(value) in (int, bool) for value in get_args(hint))
    if get_origin(hint) in (typing.Union, UnionType):
        # A union keeps one member of each class, with room for all of that class.
        apart = {member for each in get_args(hint) for member in members(input_type(each))}
        return apart != set(members(input_type(hint)))
    return is_record_hint(hint) and inspection.has_own_creation(hint)


def _test(hint: Any) -> Test:
    """Whether a value fits the hint. These are in the subset, so that they can be proved from."""
    hint = unaliased(hint)
    origin, args = get_origin(hint), get_args(hint)
    if origin is Literal:
        return _joined(any, [_is_constant(value) for value in args])
    if origin in (typing.Union, UnionType):
        return _joined(any, list(map(_test, args)))
    if hint is Any or hint is None:
        return lambda value: hint is Any or value is None
    if is_record_hint(hint):
        hints = field_hints(hint)
        tests = [_of_field(name, _test(hints[name])) for name in field_names(hint)]
        made = [_can_be_made] if inspection.has_own_creation(hint) else []
        return _joined(all, [_is_of(hint), *tests, *made])
    cls = STAND_INS.get(origin, origin or hint)
    if cls is tuple and args[1:] != (...,):
        size, items = len(args), [_of_item(at, _test(each)) for at, each in enumerate(args)]
        return _joined(all, [_is_of(tuple), lambda value: len(value) == size, *items])
    if not args:
        return _is_of(cls)
    inner = _test(tuple[args] if cls is dict else args[0])  # type: ignore[valid-type]
    return _joined(all, [_is_of(cls), lambda value: all(map(inner, stored_items(value)))])


def _joined(how: object, tests: list[Test]) -> Test:
    first = tests[0]
    if len(tests) == 1:
        return first
    front, back = (
        _joined(how, half) for half in (tests[: len(tests) // 2], tests[len(tests) // 2 :])
    )
    return (lambda v: front(v) or back(v)) if how is any else (lambda v: front(v) and back(v))


def _is_of(cls: type) -> Test:
    return lambda value: isinstance(value, cls) and not (cls is int and isinstance(value, bool))


def _is_constant(constant: object) -> Test:
    is_of_class = _is_of(type(constant))
    return lambda value: is_of_class(value) and bool(value == constant)


def _of_item(index: int, test: Test) -> Test:
    return lambda value: test(value[index])


def _of_field(name: str, test: Test) -> Test:
    field = attrgetter(name)
    return lambda value: test(field(value))


def _remake(record: Any) -> None:
    dataclasses.replace(record)


def _can_be_made(record: Any) -> bool:
    try:
        _remake(record)
    except Exception:
        return False
    return True
