"""What a proof for a family leaves out, because states and events have one IR type each.

`Family.scope` is the user's words for all that `starts` and `enabled` accept. A proof ranges only
over the values of the types that were inferred, so wherever those may be narrower, it says so.
"""

import typing
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from schedproof.kernel.findings import SLIPS
from schedproof.kernel.ir import Const, GiveUp, Jump, Raise, Unsupported, walk
from schedproof.kernel.ir.joins import join, join_all, members, same_family, within
from schedproof.kernel.ir.records import NUMBERS, field_names
from schedproof.kernel.ir.types import BOOL, INT, NEVER, Seq, Struct, Type, Union, Unit
from schedproof.kernel.python import lower
from schedproof.kernel.python.hints import (
    declared_type,
    event_type,
    hints_in,
    narrowing_of,
    state_type,
)
from schedspec.machine import Machine


def limits_of_family(machine: Machine[Any, Any]) -> str:
    """Words to add to the family's scope. Raises `Unsupported`."""
    state, event = state_type(machine), event_type(machine)
    state_hint, event_hint = _hints_of(machine.step)
    limits = ""
    is_as_hinted = isinstance(state, Struct) and state_hint == declared_type(state.cls)
    if not _is_whole(state) or not (is_as_hinted or join(state, state_hint or state) == state):
        limits += f"; each state is {in_words(state)}"
    if not (_is_whole(event) and _refuses_others(machine, state, event, event_hint)):
        limits += f"; each event is {in_words(event)}"
    if narrowings := dict.fromkeys(filter(None, (*_narrowings(state), *_narrowings(event)))):
        limits += f"; apart from the model's own runs, {' and '.join(narrowings)}"
    return limits


def slips_in_family(machine: Machine[Any, Any]) -> Iterator[str]:
    """What a predicate raises for is not in the family, whatever the family's words say."""
    family = machine.family
    if family is None or _is_the_references(family.enabled):
        return
    with suppress(Unsupported):  # Nothing is proved of it either.
        types = [state_type(machine), event_type(machine)]
        for part, arity in (("starts", 1), ("enabled", 2)):
            for each in walk([lower(getattr(family, part), types[:arity]).body]):
                if isinstance(each, Raise) and issubclass(each.error, SLIPS):
                    yield (
                        f"the family's `{part}` may raise {each.error.__name__} at {each.where}, "
                        "and the verdict leaves out whatever it raises for"
                    )


def _narrowings(type_: Type) -> Iterator[str]:
    """A record has one IR type, though its hints may allow subclasses or other collections.

    The reference scheduler's step makes its own records, whatever a policy derives from them.
    """
    if all(_is_the_references(getattr(each, "cls", None)) for each in members(type_)):
        return
    for record in (each for each in within(type_) if isinstance(each, Struct)):
        if _is_the_references(record.cls) or not declared_type(record.cls):
            continue
        own, *inner = hints_in(record.cls)
        if record not in members(type_) or _other_subclasses(own, type_):
            yield narrowing_of(own)
        yield from (narrowing_of(each) for each in inner if not _is_the_references(each))


def _is_the_references(hint: Any) -> bool:
    return str(getattr(hint, "__module__", "")).startswith("schedspec.")


def _other_subclasses(cls: type, own: Type) -> list[type]:
    """By name, since `dataclass(slots=True)` makes a class twice, and the first may linger."""
    known = {repr(each.cls) for each in members(own) if isinstance(each, Struct)}
    found: list[type] = cls.__subclasses__()
    for each in found:  # which grows by those below
        found += each.__subclasses__()
    return [each for each in found if repr(each) not in known]


def _hints_of(step: Any) -> list[Type | None]:
    function = step.func if type(step) is partial and not step.args else step
    try:
        hints = typing.get_type_hints(function, include_extras=True)
        first, second = function.__code__.co_varnames[:2]
    except Exception:
        return [None, None]
    return [declared_type(hints.get(name, Any)) for name in (first, second)]


def _is_whole(type_: Type) -> bool:
    """Whether it has every value of its classes. A memory has the type that it starts with."""
    return all(
        member in (INT, BOOL) or (isinstance(member, Struct) and declared_type(member.cls))
        for member in members(type_)
    )


def _refuses_others(machine: Machine[Any, Any], state: Type, own: Type, hint: Type | None) -> bool:
    """Whether the family plainly accepts no event of a class that the model lacks."""
    assert machine.family is not None
    if hint is None:
        return own in (INT, BOOL)
    lacking = [x for x in members(hint) if not any(same_family(x, y) for y in members(own))]
    # A hint that names a base class allows each of its subclasses.
    bases = [x.cls for x in lacking if isinstance(x, Struct) and x.cls is not tuple]
    below = [declared_type(cls) for base in bases for cls in _other_subclasses(base, own)]
    if not all(below):
        return False
    others = join_all([*lacking, *filter(None, below)])
    if others is NEVER:
        return True
    try:
        program = lower(machine.family.enabled, [state, others])
    except Unsupported:
        return False
    # The last statement is the one jump that gives the result.
    *rest, last = walk(program.body.body)
    is_false = isinstance(last, Jump) and last.args == (Const(False, BOOL),)
    return is_false and not any(isinstance(each, Raise | GiveUp) for each in rest)


def in_words(type_: Type) -> str:
    match type_:
        case Unit():
            return repr(type_.value)
        case Union():
            return " | ".join(map(in_words, type_.members))
        case Seq():
            return f"{type_.cls.__name__}[{in_words(type_.item)}, ...]"
        case Struct() if type_.cls in NUMBERS:
            return type_.cls.__name__
        case Struct() if type_.cls is tuple:
            return f"tuple[{', '.join(map(in_words, type_.fields))}]"
        case Struct() if not _is_whole(type_):
            fields = zip(field_names(type_.cls), map(in_words, type_.fields), strict=True)
            return f"{type_.cls.__name__}({', '.join(f'{name}: {of}' for name, of in fields)})"
        case Struct():
            return type_.cls.__name__
    return str(getattr(type_, "value", ""))
