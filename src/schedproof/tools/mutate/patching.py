"""Puts a mutant in place of code that is already imported. Only a forked worker may do this."""

import io
import linecache
import sys
from collections.abc import Iterator
from inspect import unwrap
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from schedproof.kernel.cpython.reach.syntax import codes_in


def patch_imported(path: Path, text: str) -> None:
    """The functions keep their identity, so every reference to them runs the new code."""
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if not file or Path(file).name != path.name or Path(file).resolve() != path:
            continue
        linecache.cache[file] = (len(text), None, io.StringIO(text).readlines(), file)
        changed = {_place(code): code for code in codes_in(compile(text, file, "exec"))}
        for function in _functions(module, module.__name__):
            if function.__code__.co_filename == file:
                function.__code__ = changed[_place(function.__code__)]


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
