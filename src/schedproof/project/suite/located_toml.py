"""TOML values that remember their file and line, so that every complaint can name them."""

import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput, nearest, read_text

MAX_MODEL_BYTES = 256 << 10
MAX_INTEGER = 1_000_000_000
MAX_NESTING = 16

_QUOTED = r"""(?:"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_PART = rf"[ \t]*+(?:[A-Za-z0-9_-]++|{_QUOTED})[ \t]*+"
_KEY = rf"{_PART}(?:\.{_PART})*+"
_HEADER = re.compile(rf"[ \t]*\[\[?({_KEY})\]")
_ASSIGNMENT = re.compile(rf"({_KEY})=")
_TOKEN = re.compile(
    r'"{3}(?:[^\\]|\\[\s\S])*?"{3,5}' + rf"|'{{3}}[\s\S]*?'{{3,5}}|{_QUOTED}|#.*|[\[\]{{}}\n]"
)


@dataclass(frozen=True)
class Entry:
    """The value at `keys` in a TOML file."""

    path: Path
    source: str
    keys: tuple[str, ...]
    value: Any

    @property
    def name(self) -> str:
        return ".".join(self.keys)

    @property
    def folder(self) -> Path:
        """What the paths in the file are relative to, even if it was reached by a link."""
        return self.path.resolve().parent

    @property
    def line(self) -> int | None:
        return _line_of(self.source, self.keys)

    def error(self, message: str) -> BadInput:
        return BadInput(self.path, message, self.line)

    def get(self, key: str) -> "Entry | None":
        table = self.table()
        if key not in table:
            return None
        return Entry(self.path, self.source, (*self.keys, key), table[key])

    def require(self, key: str, example: str) -> "Entry":
        entry = self.get(key)
        if entry is None:
            place = f"[{self.name}]" if self.keys else "the model"
            raise self.error(f"{place} has no '{key}'. Add, for example: {example}")
        return entry

    def entries(self) -> Iterator["Entry"]:
        for key, value in self.table().items():
            yield Entry(self.path, self.source, (*self.keys, key), value)

    def allow(self, keys: Collection[str], elsewhere: dict[str, str] | None = None) -> None:
        """Refuse other keys. `elsewhere` tells where those belong that are only misplaced."""
        for entry in self.entries():
            key = entry.keys[-1]
            if key not in keys:
                place = (elsewhere or {}).get(key)
                hint = f"It belongs {place}." if place else nearest(key, keys)
                within = f" in [{self.name}]" if self.keys else ""
                raise entry.error(f"unknown key '{key}'{within}. {hint}")

    def table(self) -> dict[str, Any]:
        if not isinstance(self.value, dict):
            raise self.mistyped("a table")
        return self.value

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.mistyped("a string")
        return self.value

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.mistyped("true or false")
        return self.value

    def choice(self, valid: Collection[str], noun: str) -> str:
        if self.text() not in valid:
            raise self.error(f"unknown {noun} '{self.value}'. {nearest(self.value, valid)}")
        return self.text()

    def integer(self, least: int, most: int = MAX_INTEGER) -> int:
        if type(self.value) is not int:
            raise self.mistyped("a whole number")
        if self.value < least:
            raise self.error(f"{self.name} must be at least {least:,}, not {self.value}")
        if self.value > most:
            raise self.error(f"{self.name} is over the limit of {most:,}")
        return self.value

    def items(self) -> list["Entry"]:
        """The members of a list that is not empty."""
        if not isinstance(self.value, list):
            raise self.mistyped("a list, in square brackets")
        if not self.value:
            raise self.error(f"{self.name} is empty, so there would be nothing to check")
        return [Entry(self.path, self.source, self.keys, item) for item in self.value]

    def mistyped(self, wanted: str) -> BadInput:
        value = self.value
        found = str(value).lower() if isinstance(value, bool) else repr(value)
        found = "a table" if isinstance(value, dict) else found[:60]
        if isinstance(value, IntEnum):
            found += f". Write int({type(value).__name__}.{value.name})"
        return self.error(f"{self.name} takes {wanted}, not {found}")


def read_toml(path: Path) -> Entry:
    source = read_text(path, MAX_MODEL_BYTES)
    too_deep = BadInput(path, f"values are nested deeper than the limit of {MAX_NESTING}")
    try:
        document = tomllib.loads(source)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise _syntax_error(path, source, str(error)) from None
    level: list[Any] = [document]
    for _ in range(MAX_NESTING):
        groups = [value.values() if isinstance(value, dict) else value for value in level]
        level = [value for group in groups for value in group if isinstance(value, dict | list)]
    if level:
        raise too_deep
    return Entry(path, source, (), document)


def _syntax_error(path: Path, source: str, message: str) -> BadInput:
    place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)$", message)
    if place is None:
        return BadInput(path, f"this is not valid TOML: {message}")
    lines = source.rstrip("\n").split("\n")
    line = min(int(place[1] or len(lines)), len(lines))
    cause = message[: place.start()]
    return BadInput(path, f"this is not valid TOML: {cause}: {lines[line - 1].strip()[:80]}", line)


def _line_of(source: str, keys: tuple[str, ...]) -> int | None:
    """The line that sets `keys`, or else the nearest table around it. tomllib keeps no lines."""
    table: tuple[str, ...] = ()
    best, depth = None, 0
    for number, start in _statements(source):
        if header := _HEADER.match(source, start):
            here = table = _dotted(header[1])
        elif assignment := _ASSIGNMENT.match(source, start):
            here = table + _dotted(assignment[1])
        else:
            continue
        shared = min(len(here), len(keys))
        if shared > depth and here[:shared] == keys[:shared]:
            best, depth = number, shared
    return best


def _statements(source: str) -> Iterator[tuple[int, int]]:
    """The number and offset of each line that does not start inside a string or a list."""
    number, nesting = 1, 0
    yield number, 0
    for token in _TOKEN.finditer(source):
        number += token[0].count("\n")
        nesting += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "\n" and nesting == 0:
            yield number, token.end()


def _dotted(key: str) -> tuple[str, ...]:
    parts = (part.strip() for part in re.findall(_PART, key))
    return tuple(tomllib.loads(f"key = {p}")["key"] if p[0] in "\"'" else p for p in parts)
