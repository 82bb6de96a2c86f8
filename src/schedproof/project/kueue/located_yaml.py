"""YAML values that remember their file and line, read within limits."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import yaml

from schedproof.inputs import BadInput, nearest, shown

MAX_BYTES = 16 << 20
MAX_NESTING = 64
MAX_VALUES = 1_000_000
"""In one file, with each alias counted as all that it stands for."""

_SLIPS = {
    "\n```": "Remove the Markdown fence",
    "\n\t": "Indent with spaces, not tabs",
    "{{": "Render templates first, as with helm template",
}
_NULLS = ("", "~", "null", "Null", "NULL")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_QUANTITY = re.compile(
    r"([+-]?(?:\d{1,24}(?:\.\d{0,24})?|\.\d{1,24}))(?:[eE]([+-]?\d{1,2})|([KMGTPE]i|[numkMGTPE])?)",
    re.ASCII,
)
SUFFIXES = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate("num kMGTPE", -3)},
    **{f"{suffix}i": Fraction(1024) ** power for power, suffix in enumerate("KMGTPE", 1)},
}


@dataclass(frozen=True)
class YamlNode:
    """A mapping, a list, a scalar as it was written, or None for what is null or absent."""

    path: Path
    line: int
    value: "dict[str, YamlNode] | list[YamlNode] | str | None"
    name: str = "the document"

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "YamlNode":
        return replace(self.mapping().get(key, YamlNode(self.path, self.line, None)), name=key)

    def error(self, message: str) -> BadInput:
        return BadInput(self.path, message, self.line)

    def mapping(self) -> dict[str, "YamlNode"]:
        if not isinstance(self.value, dict | None):
            raise self._mistyped("keys with values")
        return self.value or {}

    def items(self) -> list["YamlNode"]:
        if not isinstance(self.value, list | None):
            raise self._mistyped("a list")
        return [replace(item, name=f"an item of {self.name}") for item in self.value or []]

    def allow(self, keys: Collection[str]) -> None:
        for key, node in self.mapping().items():
            if key not in keys:
                raise node.error(f"unknown field '{key[:80]}' in {self.name}. {nearest(key, keys)}")

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self._mistyped("a text")
        return self.value

    def choice(self, valid: tuple[str, ...]) -> str:
        """The first is the default."""
        if self.value in (None, ""):
            return valid[0]
        if self.text() not in valid:
            raise self.error(
                f"unknown {self.name} '{self.text()[:80]}'. {nearest(self.text(), valid)}"
            )
        return self.text()

    def flag(self) -> bool:
        if self and self.text().lower() not in _FLAGS:
            raise self._mistyped("true or false")
        return bool(self) and _FLAGS[self.text().lower()]

    def integer(self) -> int:
        text = self.value if isinstance(self.value, str) else ""
        if not re.fullmatch(r"[+-]?(0|[1-9][0-9]{0,9})", text) or not -(2**31) <= int(text) < 2**31:
            raise self._mistyped("a whole number of 32 bits")
        return int(text)

    def quantity(self) -> Fraction:
        """A Kubernetes quantity that is not negative."""
        parts = _QUANTITY.fullmatch(self.value.strip()) if isinstance(self.value, str) else None
        if parts is None or Fraction(parts[1]) < 0:
            raise self._mistyped("a quantity of at least 0, such as 8, 500m or 36Gi")
        amount = Fraction(parts[1]) * Fraction(10) ** int(parts[2] or 0)
        return amount * SUFFIXES[parts[3] or " "]

    def _mistyped(self, wanted: str) -> BadInput:
        if self.value is None:
            return self.error(f"{self.name} is missing: it takes {wanted}")
        found = {dict: "keys with values", list: "a list"}.get(type(self.value))
        return self.error(f"{self.name} takes {wanted}, not {found or repr(self.value[:60])}")  # type: ignore[index]


@dataclass
class _Open:
    """A collection that has begun."""

    start: Any
    values_before: int
    members: list[YamlNode] = field(default_factory=list)


def documents(
    path: Path, text: str, lines_before: int = 0, notes: list[str] | None = None
) -> Iterator[YamlNode]:
    """The documents that are not empty. Nothing is constructed, so tags have no effect.

    `notes` gains one for each place that Kubernetes' own tools may read otherwise.
    """
    if found := re.search("(?m)^[ -]*[\\w./-]+:\u00a0", text):
        line: int | None = text.count("\n", 0, found.end()) + 1 + lines_before
        raise BadInput(path, "a no-break space follows this key. Type a plain one", line)
    try:
        yield from filter(None, _composed(path, text, lines_before, [] if notes is None else notes))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = min(mark.line, text.rstrip("\n").count("\n")) + 1 + lines_before if mark else None
        hint = next((f". {advice}" for sign, advice in _SLIPS.items() if sign in f"\n{text}"), "")
        raise BadInput(path, f"this is not valid YAML: {error.problem}{hint}", line) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1 + lines_before
        raise BadInput(path, f"this is not valid YAML: {error.reason}", line) from None


def _composed(path: Path, text: str, lines_before: int, notes: list[str]) -> Iterator[YamlNode]:
    anchors: dict[str, tuple[YamlNode, int]] = {}
    opened: list[_Open] = []
    values = 0
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        assert event.start_mark is not None
        line, before = event.start_mark.line + 1 + lines_before, values
        values += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append(_Open(event, before))
            if len(opened) > MAX_NESTING:
                raise BadInput(path, f"values are nested past the limit of {MAX_NESTING}", line)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            whole = opened.pop()
            event, before = whole.start, whole.values_before
            is_list = isinstance(event, yaml.SequenceStartEvent)
            line = event.start_mark.line + 1 + lines_before
            node = YamlNode(path, line, whole.members if is_list else _paired(whole.members, notes))
        elif isinstance(event, yaml.ScalarEvent):
            node = YamlNode(path, line, event.value if event.style else _unquoted(event.value))
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise BadInput(path, f"the alias *{event.anchor} names no earlier value", line)
            node, size = anchors[event.anchor]
            values += size
        else:
            continue
        if values > MAX_VALUES:
            message = f"there are more values than the limit of {MAX_VALUES:,}, counting aliases"
            raise BadInput(path, message, line)
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            anchors[event.anchor] = node, values - before
        if opened:
            opened[-1].members.append(node)
        else:
            yield node


def _unquoted(text: str) -> str | None:
    """To kubectl, as to YAML 1.1, 010 is the number 8."""
    if re.fullmatch("0[0-7]{2,20}", text) and int(text) > 7:
        return str(int(text, 8))
    return None if text in _NULLS else text


def _paired(members: list[YamlNode], notes: list[str]) -> dict[str, YamlNode]:
    own: dict[str, YamlNode] = {}
    merged: dict[str, YamlNode] = {}
    for key, value in zip(members[::2], members[1::2], strict=True):
        if not isinstance(key.value, str | None):
            raise key.error("a key must be a text. If this is a template, render it first")
        name = key.value or ""
        if name == "<<":
            for base in value.items() if isinstance(value.value, list) else [value]:
                merged = base.mapping() | merged
            # The parser of kubectl applies a merge where it stands, over the keys before it.
            notes += (
                f"{shown(node.path)}:{node.line}: '{before[:80]}' is checked as it stands here, "
                f"but kubectl lets the << on line {key.line} replace it. Put the << first"
                for before, node in own.items()
                if before in merged and _plain(node) != _plain(merged[before])
            )
        elif name in own:
            raise key.error(f"'{name[:80]}' is given twice. Is a --- missing between documents?")
        else:
            own[name] = replace(value, line=key.line)
    return merged | own


def _plain(node: YamlNode) -> object:
    if isinstance(node.value, dict):
        return {key: _plain(each) for key, each in node.value.items()}
    return list(map(_plain, node.value)) if isinstance(node.value, list) else node.value
