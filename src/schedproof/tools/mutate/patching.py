"""Puts a mutant in place of code that `UserCode` does not load. This is for forked workers."""

import io
import linecache
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from inspect import unwrap
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from schedproof.kernel.cpython.reach.syntax import codes_in


def patch_imported(path: Path, text: str) -> None:
    """The functions keep their identity, so every reference to them runs the new code."""
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if not (file and _is_at(file, path)):
            continue
        changed = {_place(code): code for code in codes_in(_compiled(text, file))}
        for function in _functions(module, module.__name__):
            if function.__code__.co_filename == file:
                function.__code__ = changed[_place(function.__code__)]


def patch_loader(path: Path, text: str) -> None:
    """For a module that is installed, or is loaded by its path."""
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        return _compiled(text, loader.path) if _is_at(loader.path, path) else usual(loader, name)

    setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010 (mypy refuses the assignment)


def watch_for_unchanged(path: Path, source: str, text: str) -> Callable[[], bool]:
    """Tells whether the file has since been run as it is on disk, as `runpy` does."""
    old, new = (compile(each, path, "exec", dont_inherit=True) for each in (source, text))
    seen: list[bool] = []

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec" and new != arguments[0] == old:
            seen.append(_is_at(arguments[0].co_filename, path))

    sys.addaudithook(note)
    return lambda: any(seen)


def _is_at(file: str, path: Path) -> bool:
    return Path(file).name == path.name and Path(file).resolve() == path


def _compiled(text: str, file: str) -> CodeType:
    linecache.cache[file] = (len(text), None, io.StringIO(text).readlines(), file)
    return compile(text, file, "exec", dont_inherit=True)


def _place(code: CodeType) -> tuple[str, int]:
    return code.co_qualname, code.co_firstlineno


def _functions(holder: ModuleType | type, home: str) -> Iterator[FunctionType]:
    for value in list(vars(holder).values()):
        if isinstance(value, type):
            if value.__module__ == home and value is not holder:
                yield from _functions(value, home)
        elif isinstance(value, property | staticmethod | classmethod | FunctionType):
            wrapper: Any = value.fget if isinstance(value, property) else value
            function = unwrap(wrapper)
            if isinstance(function, FunctionType) and function.__name__ != "<lambda>":
                yield function
