"""Where a function or a class is defined, and the values that it sees from there."""

import ast
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any


def home_of(value: FunctionType | type) -> Mapping[str, Any]:
    """The names of the module that defines it."""
    if isinstance(value, FunctionType):
        return value.__globals__
    return getattr(sys.modules.get(value.__module__), "__dict__", {})


def name_of(value: FunctionType | type) -> str:
    """Such as "policies.py:first_fit"."""
    return f"{file_of(home_of(value))}:{value.__qualname__}"


def file_of(home: Mapping[str, Any]) -> str:
    """The same wherever the suite is checked out and wherever packages are installed."""
    file, module = home.get("__file__"), str(home.get("__name__", ""))
    if file is None:
        return module
    path = Path(file)
    is_installed = module.startswith("schedspec.") or "site-packages" in path.parts
    if is_installed or not path.is_relative_to(Path.cwd()):
        return "/".join(path.parts[-1 - module.count(".") - (path.stem == "__init__") :])
    return path.relative_to(Path.cwd()).as_posix()


def closure_of(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is not bound yet.
            found[name] = cell.cell_contents
    return dict(sorted(found.items()))


def imported_by(
    node: ast.Import | ast.ImportFrom, home: Mapping[str, Any]
) -> Iterator[tuple[str, Any]]:
    """What an import inside a function binds. One that fails is the engines' to report."""
    for alias in node.names:
        with suppress(Exception):
            if isinstance(node, ast.Import):
                import_module(alias.name)
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                yield alias.asname or name, sys.modules[name]
            else:
                module = __import__(node.module or "", dict(home), {}, [alias.name], node.level)
                yield alias.asname or alias.name, getattr(module, alias.name)
