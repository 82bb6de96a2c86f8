"""Users' code that `UserCode` does not load: installed packages, and files imported by path."""

import sys
from collections.abc import Collection, Iterable, Mapping
from importlib.machinery import EXTENSION_SUFFIXES, SourceFileLoader
from pathlib import Path
from types import CodeType

from schedproof.kernel.cpython.failure import is_library
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.outside import is_trusted
from schedproof.kernel.cpython.reach.libraries import KNOWN_BY_NAME
from schedproof.project.suite.imports import UserCode


def steer_other_loaders(source: Mapping[Path, str], packages: Collection[str]) -> None:
    """From now on, Python's own loader takes such code from `source`. For a throwaway process."""
    usual, code = SourceFileLoader.get_code, UserCode((), source)

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        is_users = _package_of(name) in packages or not is_library(loader.path)
        return code.compile(name, loader.path) if is_users else usual(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]


def forget(packages: Collection[str]) -> None:
    for name in [name for name in sys.modules if _package_of(name) in packages]:
        del sys.modules[name]


def libraries(but_not: Collection[str] = ()) -> set[str]:
    """They are not loaded again, so a change in one is only a count of the loads or the like."""
    files = _files()
    own = {_package_of(name) for name, file in files.items() if not is_library(file)}
    return set(map(_package_of, files)).difference(own, sys.stdlib_module_names, but_not)


def own_packages(made: Iterable[object]) -> list[str]:
    """The installed ones that the checked code is from, less those that cannot be loaded twice.

    One that it merely calls is a library, most of whose data has no bearing on the verdict.
    """
    checked = [getattr(each, "about", each) for each in made]  # Of a theorem, its function.
    packages = HiddenInputScan(checked).packages
    suffixes = tuple(EXTENSION_SUFFIXES)
    compiled = {_package_of(name) for name, file in _files().items() if file.endswith(suffixes)}
    unlisted = packages & libraries({*KNOWN_BY_NAME, *compiled})
    return sorted(package for package in unlisted if not is_trusted(package))


def _files() -> dict[str, str]:
    files = {name: getattr(module, "__file__", None) for name, module in list(sys.modules.items())}
    return {name: file for name, file in files.items() if isinstance(file, str)}


def _package_of(module: str) -> str:
    return module.partition(".")[0]
