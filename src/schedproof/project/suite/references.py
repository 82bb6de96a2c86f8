"""Finds what "file.py:name" or "package.module:name" names, and explains when it cannot."""

import importlib
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from schedproof.inputs import BadInput, nearest, shown
from schedproof.project.suite.imports import UserCode
from schedproof.project.suite.located_toml import Entry
from schedproof.project.suite.namesakes import clash


class Given(str):
    """A reference that holds its object, for a model that was made in Python."""

    target: object

    @classmethod
    def of(cls, name: str, target: object) -> "Given":
        given = cls(name)
        given.target = target
        return given


def resolve(code: UserCode, reference: Entry) -> Any:
    """The object that `reference` names. A file is relative to the model."""
    text = reference.text()
    if isinstance(text, Given):
        return text.target
    where, _, name = (part.strip() for part in text.rpartition(":"))
    if not where or not name:
        raise reference.error(f'\'{text}\' must read "file.py:name" or "package.module:name"')
    module = _file(code, reference, where) if _is_file(where) else _module(code, reference, where)
    found: Any = module
    for part in name.split("."):
        if not hasattr(found, part):
            raise reference.error(f"{where} has no '{name}'. {nearest(part, _offered(found))}")
        found = getattr(found, part)
    return found


def refuse_borrowed_modules(code: UserCode, reference: Entry) -> None:
    """What `reference` names must have got the files that it imports when it is loaded alone.

    No reading of its source can tell those, if it computes a name or changes `sys.path`.
    """
    given, meant = _files_by_name(code), {}
    with code.set_aside(), code.afresh() as alone, suppress(BadInput):
        resolve(alone, reference)
        meant = _files_by_name(alone)
    for name, file in meant.items():
        if name in given and Path(file).resolve() not in code.files:
            raise reference.error(clash(name, file, given[name]))


def _files_by_name(code: UserCode) -> dict[str, str]:
    modules = (each for each in code.modules if isinstance(each, ModuleType))
    return {each.__name__: file for each in modules if (file := vars(each).get("__file__"))}


@contextmanager
def blamed_on_user(code: UserCode, entry: Entry | Path, doing: str) -> Iterator[None]:
    """Report whatever users' code raises as bad input, at the last of their lines that ran."""
    try:
        yield
    except (BadInput, KeyboardInterrupt):
        raise
    except SyntaxError as error:
        raise BadInput(error.filename, f"syntax error: {error.msg}", error.lineno) from None
    except BaseException as error:
        message = f"{type(error).__name__} while {doing}: {error}{_hint(error)}"
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if Path(frame.filename).resolve() in code.files:
                raise BadInput(frame.filename, message, frame.lineno) from None
        raise (
            entry.error(message) if isinstance(entry, Entry) else BadInput(entry, message)
        ) from None


def _is_file(where: str) -> bool:
    return where.endswith(".py") or "/" in where or "\\" in where


def _file(code: UserCode, reference: Entry, where: str) -> ModuleType:
    path = reference.folder / where.replace("\\", "/")
    try:
        siblings = [] if path.is_file() else [file.name for file in path.parent.glob("*.py")]
        exists = path.is_file()
    except (OSError, ValueError):
        siblings, exists = [], False
    if not exists:
        hint = nearest(path.name, sorted(siblings)) if siblings else "It is relative to the model."
        raise reference.error(f"there is no file {shown(path)}. {hint}")
    with blamed_on_user(code, reference, f"importing {where}"):
        return code.load_file(path)


def _module(code: UserCode, reference: Entry, where: str) -> ModuleType:
    with blamed_on_user(code, reference, f"importing {where}"):
        try:
            return code.load_module(where, reference.path, reference.line)
        except ModuleNotFoundError as error:
            if error.name is None or not f"{where}.".startswith(f"{error.name}."):
                raise
            known = _modules_beside(error.name, reference.folder)
            hint = f" {nearest(error.name, known)}" if known else ""
            raise reference.error(f"there is no module '{error.name}'.{hint}") from None


def _modules_beside(missing: str, folder: Path) -> list[str]:
    from pkgutil import iter_modules

    parent = missing.rpartition(".")[0]
    if not parent:
        return [module.name for module in iter_modules([str(folder), str(folder.parent)])]
    places = getattr(importlib.import_module(parent), "__path__", [])
    return [module.name for module in iter_modules(places, f"{parent}.")]


def _offered(holder: object) -> list[str]:
    """The public names of `holder` that could be a policy or a machine."""
    return [
        name
        for name in dir(holder)
        if name[0] != "_" and not isinstance(getattr(holder, name, None), ModuleType | type)
    ]


def _hint(error: BaseException) -> str:
    """The nearest name, for `from module import mistyped`."""
    wanted = re.match(r"cannot import name '(\w+)' from '([\w.]+)'", str(error))
    if wanted is None or wanted[2] not in sys.modules:
        return ""
    names = [name for name in dir(sys.modules[wanted[2]]) if not name.startswith("_")]
    return ". " + nearest(wanted[1], names)
