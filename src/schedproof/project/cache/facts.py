"""What a check saw of the world outside it, and whether that is still so."""

import hashlib
import os
import stat
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache
from importlib.machinery import all_suffixes
from typing import Any

UNREADABLE = "unreadable"
ABSENT = "absent"
_MAX_HASHED_BYTES = 1 << 30
_ALWAYS_SOUGHT = sys.stdlib_module_names | {"__init__"}


class Aspect(Enum):
    CONTENT = "the content of a file"
    ENTRY = "whether a path is a file, a folder, a link or nothing"
    SIZE = "the size of a file"
    LISTING = "the names in a folder, and the kind of each"
    MODULES = "what could be imported from a folder"
    VARIABLE = "an environment variable or, with no name, all of them"


Question = tuple[Aspect, str]


@dataclass(frozen=True)
class Facts:
    answers: Mapping[Question, Any]
    sought: frozenset[str]
    """The names of the modules that were imported or looked for. Others may come and go."""
    missing: frozenset[str] = frozenset()
    """The full names of those that were not found. On one machine, `answers` settles that too."""


class World:
    """Answers questions as of when they were first asked."""

    def __init__(self) -> None:
        self.answer = cache(answer)

    def bears_out(self, facts: Facts) -> bool:
        for question, then in facts.answers.items():
            now = self.answer(question)
            if now == then and now != UNREADABLE:
                continue
            if question[0] is not Aspect.MODULES:
                return False
            for name, _ in now ^ then:
                if name in facts.sought or name in _ALWAYS_SOUGHT:
                    return False
        return True


def answer(question: Question) -> Any:
    aspect, name = question
    if aspect is Aspect.VARIABLE:
        return _digest([repr(os.environ.get(name) if name else sorted(os.environ.items()))])
    if aspect is Aspect.MODULES:
        return _modules(name)
    try:
        if aspect is Aspect.LISTING:
            return _digest(sorted(map(_listed, os.scandir(name))))
        if aspect is Aspect.SIZE:
            found = os.stat(name)  # noqa: PTH116
            return found.st_size if stat.S_ISREG(found.st_mode) else ABSENT
        return _content(name) if aspect is Aspect.CONTENT else _entry(name)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ABSENT
    except (OSError, ValueError):
        return UNREADABLE


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256(ascii(list(lines)).encode()).hexdigest()


def _listed(entry: os.DirEntry[str]) -> str:
    return f"{entry.name} {entry.is_dir()} {entry.is_file()} {entry.is_symlink()}"


def _content(name: str) -> str:
    found = os.stat(name)  # noqa: PTH116
    if stat.S_ISDIR(found.st_mode):
        return ABSENT
    if not stat.S_ISREG(found.st_mode) or found.st_size > _MAX_HASHED_BYTES:
        return UNREADABLE
    with open(name, "rb") as file:  # noqa: PTH123
        return hashlib.file_digest(file, "sha256").hexdigest()


def _entry(name: str) -> str:
    mode = os.lstat(name).st_mode
    if stat.S_ISLNK(mode):
        target = os.path.realpath(name)
        kind = os.path.isdir(target), os.path.isfile(target)  # noqa: PTH112, PTH113
        return f"link to {os.readlink(name)}, {target}: {kind}"  # noqa: PTH115
    return "folder" if stat.S_ISDIR(mode) else "file" if stat.S_ISREG(mode) else "special"


def _modules(folder: str) -> frozenset[tuple[str, str]]:
    """Each name, with its form: a package takes the place of a module of the same name."""
    found = set()
    suffixes = tuple(all_suffixes())
    try:
        for entry in os.scandir(folder):
            name, _, form = entry.name.partition(".")
            if entry.name.endswith(suffixes) and entry.is_file():  # not a link to nothing
                found.add((name, form))
            elif not form and entry.is_dir():
                is_package = os.path.isfile(f"{entry.path}/__init__.py")  # noqa: PTH113
                found.add((name, "package" if is_package else "folder"))
    except (OSError, ValueError):
        pass
    return frozenset(found)
