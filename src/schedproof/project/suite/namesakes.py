"""Refuses an import that would give another file than the one that it means.

Python keeps one module of each name. If old/policy.py and new/policy.py each import the rules.py
beside them, both get the first, and the code that is checked is not the code that runs.
"""

import ast
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import Path

from schedproof.inputs import BadInput, shown


@dataclass(frozen=True)
class Import:
    name: str
    homes: tuple[str, ...]
    """The folders in which its file looks first."""
    file: Path = field(compare=False)
    line: int | None = field(compare=False)


def imported_names(tree: ast.AST) -> Iterator[tuple[str, int]]:
    """The dotted name and the line of each absolute import, wherever it stands."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                yield from ((alias.name, node.lineno) for alias in aliases)
            case ast.ImportFrom(module=str(module), names=aliases, level=0):
                yield from ((f"{module}.{alias.name}", node.lineno) for alias in aliases)
            case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield name, node.lineno


def refuse_namesake(wanted: Import, searched: Sequence[str], outranked: Mapping[str, str]) -> None:
    """`searched` are the folders of all the files that were loaded, as Python is given them.

    `outranked` gives, for a file in those, the one that the code has put ahead of it.
    """
    # A file with no such module of its own takes that of whichever file imports it.
    own = located(wanted.name, wanted.homes)
    found = [located(wanted.name, [folder]) for folder in ([] if own else searched)]
    for meant in filter(None, [*found, located(wanted.name, [*wanted.homes, *sys.path])]):
        module, file = meant[0], outranked.get(meant[1], meant[1])
        if module in sys.modules:
            given = getattr(sys.modules[module], "__file__", None)
        else:
            _, given = located(wanted.name, [*searched, *sys.path]) or meant
        if given and Path(given).resolve() != Path(file).resolve():
            raise BadInput(wanted.file, clash(module, file, given), wanted.line)


def clash(module: str, meant: str, given: str) -> str:
    return (
        f"`{module}` is both {shown(Path(meant))} and {shown(Path(given))}, and Python keeps one "
        "module of each name. Rename one, or make each folder a package and import relatively."
    )


def located(name: str, folders: Sequence[str]) -> tuple[str, str] | None:
    """The first module on a dotted name that has a file, and that file."""
    parts = name.split(".")
    for count, part in enumerate(parts, 1):
        spec = PathFinder.find_spec(part, folders) if part else None
        if spec is None:
            break
        if spec.origin:
            return ".".join(parts[:count]), spec.origin
        folders = list(spec.submodule_search_locations or ())
    return None
