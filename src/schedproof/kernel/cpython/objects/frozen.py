"""A frozen object as people read it: in a story, and where its states do not repeat."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from schedproof.kernel.cpython.objects.attribute_uses import last_change
from schedproof.kernel.cpython.state_keys import Key
from schedproof.kernel.cpython.structure import IDS
from schedproof.kernel.huge_ints import text_of
from schedproof.kernel.ir.records import within

NOT_COMPILED = (
    "a service is not compiled, nor is an object that holds a closure, a bound method, "
    "a global's list, or one list in two places"
)
_BRACKETS = {"list": "[]", "deque": "[]", "tuple": "()", "set": "{}", "frozenset": "{}"}
_TABLES = ("dict", "defaultdict", "OrderedDict", "Counter")
_MANY_VALUES = 16


@dataclass(frozen=True, slots=True, repr=False)
class Frozen:
    value: Any

    def __repr__(self) -> str:
        return _text(self.value)


def holds_frozen(state: Any) -> bool:
    return any(type(part) is Frozen for part in within(state))


def _text(frozen: Any) -> str:
    """Code, locks and second mentions of an object are `...`, and such attributes are left out."""
    match frozen:
        case ("+" | "-" as sign, serial):
            number = getattr(serial, serial.__slots__[0])
            return f"{sign.strip('+')}{'id ' * (serial.__series__ == IDS)}{number}"
        case ("forgetful", _, inner) | ("count", inner):
            return _text(inner)
        case ("object", "stateful.Kept", fields, _):
            return _text(fields.policy if fields.memory is None else fields.memory)
        case ("object", name, fields, _, *items):
            return _object_text(name.rpartition(".")[2], fields, list(map(_text, items)))
    return "..." if type(frozen) is tuple else text_of(frozen)


def _object_text(kind: str, fields: Any, items: list[str]) -> str:
    items = items[kind in ("deque", "defaultdict") :]
    if kind in _TABLES:
        return "{" + ", ".join(map(": ".join, zip(items[::2], items[1::2], strict=False))) + "}"
    for name in () if fields is None else fields.__slots__:
        if (text := _text(getattr(fields, name))) != "...":
            items.append(f"{name}={text}")
    ends = _BRACKETS.get(kind, (f"{kind}(", ")"))
    return ends[0] + ", ".join(items) + ends[1]


def growth_in(keys: Sequence[Key]) -> str:
    """The attribute with the most values in these keys, if the last quarter still has new ones."""
    values: dict[tuple[type, str], set[Hashable]] = defaultdict(set)
    is_growing: set[tuple[type, str]] = set()

    def own_part(shape: Any, is_late: bool) -> Hashable:
        if type(shape) is not tuple or not shape or shape[0] is object:
            return shape  # type: ignore[no-any-return]
        if getattr(shape[0], "__series__", IDS) != IDS:
            return next(places, shape)
        if not hasattr(shape[0], "__owner__"):
            return tuple(own_part(each, is_late) for each in shape)
        for name, inner in zip(shape[0].__slots__, shape[1:], strict=True):
            holder, part = (shape[0].__owner__, name), own_part(inner, is_late)
            if is_late and part not in values[holder]:
                is_growing.add(holder)
            values[holder].add(part)
        return None

    for index, (shape, _, placed) in enumerate(keys):
        places = iter(placed)
        own_part(shape, 4 * index > 3 * len(keys))
    holder = max(sorted(is_growing, key=repr), key=lambda each: len(values[each]), default=None)
    if holder is None or len(values[holder]) < _MANY_VALUES:
        return ""
    line = last_change(*holder)
    name = f"`{holder[0].__name__}.{holder[1]}` ({line})" if line else f"`{holder[1]}`"
    return f"{name} keeps taking new values, so the states may never repeat"
