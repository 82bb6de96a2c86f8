"""Python values in the JSON of the Informal Trace Format, which has no null and no float."""

import dataclasses
import re
import typing
from collections.abc import Collection, Iterable
from enum import Enum
from typing import Any

from schedproof.inputs import nearest
from schedproof.kernel.cpython.objects.frozen import Frozen
from schedproof.kernel.cpython.structure import in_order, slots_of
from schedproof.kernel.huge_ints import is_unprintable, text_of
from schedproof.kernel.ir.records import within

_INTEGER = re.compile(r"-?[0-9]{1,4000}")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class BadValue(Exception):
    """The JSON is not an ITF value, or not one of this machine's."""


def encode(value: Any) -> Any:
    """Records and enum members become variants, tagged with the name of their class."""
    cls = type(value)
    if isinstance(value, Enum):
        return {"tag": cls.__name__, "value": str(value.name)}
    if isinstance(value, bool | str):
        return value
    if isinstance(value, int) and not is_unprintable(value):
        return {"#bigint": str(value)}
    if value is None:
        return {"tag": "NoneType", "value": {}}
    if cls is float:
        return {"tag": "float", "value": repr(value)}
    if (slots := slots_of(cls)) is not None:
        fields = {slot.name: encode(getattr(value, slot.name)) for slot in slots}
        return {"tag": cls.__name__, "value": fields}
    if isinstance(value, tuple | list):
        items = [encode(item) for item in value]
        return items if len(set(map(type, value))) <= 1 else {"#tup": items}
    if isinstance(value, frozenset | set):
        return {"#set": [encode(item) for item in in_order(value)]}
    if isinstance(value, dict):
        return {"#map": [[encode(key), encode(item)] for key, item in value.items()]}
    return {"#unserializable": _ADDRESS.sub("", text_of(value))}


def check(data: Any) -> None:
    """Raise `BadValue` unless `data` is a well-formed value."""
    match data:
        case bool() | str() | {"#unserializable": str()}:
            return
        case {"#bigint": digits}:
            if not isinstance(digits, str) or not _INTEGER.fullmatch(digits):
                raise BadValue(f"#bigint must hold digits in a string, not {_excerpt(digits)}")
            return
        case list(items) | {"#tup": list(items)} | {"#set": list(items)} | {"#map": list(items)}:
            pass
        case dict() if not any(key.startswith("#") for key in data):
            items = list(data.values())
        case _:
            raise BadValue(
                f'{_excerpt(data)} is not an ITF value; an integer is {{"#bigint": "1"}}'
            )
    for item in items:
        check(item)


def agrees(recorded: Any, actual: Any) -> bool:
    """Whether two encoded values are equal, apart from fields that a record has gained since."""
    if isinstance(recorded, dict) and isinstance(actual, dict):
        return all(key in actual and agrees(item, actual[key]) for key, item in recorded.items())
    if isinstance(recorded, list) and isinstance(actual, list):
        return len(recorded) == len(actual) and all(map(agrees, recorded, actual))
    return bool(recorded == actual)


class Decoder:
    """Builds only the classes that `examples` hold or name in their hints. It imports nothing."""

    def __init__(self, examples: Iterable[Any], hints: Iterable[Any] = ()) -> None:
        self._classes: dict[str, type] = {}
        for hint in hints:
            self._learn_hint(hint)
        self._frozen: Frozen | None = None
        for value in within(list(examples)):
            self._frozen = value if type(value) is Frozen else self._frozen
            self._learn_hint(type(value))

    def decode(self, data: Any) -> Any:
        match data:
            case bool() | str():
                return data
            case {"#bigint": str(digits)}:
                return int(digits)
            case list(items) | {"#tup": list(items)}:
                return tuple(map(self.decode, items))
            case {"tag": "Frozen"} if self._frozen:
                return self._frozen  # Only a first state is decoded, and an object has one start.
            case {"tag": "NoneType"}:
                return None
        try:
            return self._composite(data)
        except (TypeError, ValueError) as error:
            raise BadValue(f"cannot build {_excerpt(data)}: {error}") from None

    def _composite(self, data: Any) -> Any:
        match data:
            case {"#set": list(items)}:
                return frozenset(map(self.decode, items))
            case {"#map": list(pairs)}:
                return dict(map(self.decode, pairs))
            case {"tag": "float", "value": str(text)}:
                return float(text)
            case {"tag": str(tag), "value": content}:
                cls = self._classes[_known(tag, self._classes, "the machine has no")]
                if issubclass(cls, Enum):
                    return cls[_known(str(content), cls.__members__, f"{tag} has no member")]
                if isinstance(content, dict):
                    return self._record(cls, content)
        raise BadValue(f"{_excerpt(data)} is not a value of this machine")

    def _record(self, cls: type, content: dict[str, Any]) -> Any:
        names = [slot.name for slot in slots_of(cls) or ()]
        fields = {
            _known(name, names, f"{cls.__name__} has no field"): self.decode(item)
            for name, item in content.items()
        }
        for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
            if not field.init:
                fields.pop(field.name, None)
            elif field.type in (int, "int") and not isinstance(fields.get(field.name, 0), int):
                raise BadValue(f"{cls.__name__}.{field.name} must be an integer")
        return cls(**fields)

    def _learn_hint(self, hint: Any) -> None:
        for argument in typing.get_args(hint):
            self._learn_hint(argument)
        if not isinstance(hint, type) or hint.__name__ in self._classes:
            return
        if issubclass(hint, Enum) or slots_of(hint) is not None:
            self._classes[hint.__name__] = hint
            try:
                hints = typing.get_type_hints(hint)
            except Exception:
                return
            for inner in hints.values():
                self._learn_hint(inner)


def _known(name: str, valid: Collection[str], complaint: str) -> str:
    if name not in valid:
        raise BadValue(f"{complaint} {_excerpt(name)}. {nearest(name, valid)}")
    return name


def _excerpt(data: Any) -> str:
    text = "null" if data is None else repr(data)
    return text if len(text) <= 60 else text[:57] + "..."
