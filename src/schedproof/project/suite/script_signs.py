"""Tells proof scripts from other Python by their syntax, since a file is not run to find out."""

import ast
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from schedproof.inputs import BadInput, read_bytes
from schedproof.project.suite.imports import MAX_SOURCE_BYTES
from schedproof.project.suite.namesakes import imported_names

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class ScriptSigns:
    """For one search, as it remembers what it has read.

    `folders` gives the places from which the files of a folder import.
    """

    def __init__(self, folders: Callable[[Path], list[Path]]) -> None:
        self._folders = cache(folders)
        self._text, self._tree = cache(_text), cache(self._parsed)
        self._helpers, self.imports_proofs = cache(self._helpers_in), cache(self._imports_proofs)

    def _imports_proofs(self, path: Path) -> bool:
        text = self._text(path)
        if b"schedproof" not in text or b"proofs" not in text:
            return False
        if (tree := self._tree(path)) is None:
            return True  # Loading it will say what is wrong.
        names = {name for name, _ in imported_names(tree)}
        if "schedproof" in names:
            names |= {ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Attribute)}
        # No theorem can be stated with the library of runs alone.
        names = {name for name in names if not name.startswith("schedproof.proofs.runs")}
        return any(f"{name}.".startswith("schedproof.proofs.") for name in names)

    def calls_theorem(self, path: Path, *, on_import: bool) -> bool:
        """Under any name, and through any function of its own or of the files that it imports."""
        if not self._is_worth_parsing(path):
            return False
        if (tree := self._tree(path)) is None:
            return self.imports_proofs(path)
        files = self._reached(path)
        if not any(map(self.imports_proofs, files)):
            return False
        stating = _leading_to_theorem([each for each in map(self._tree, files) if each])
        nodes = _run_on_import(tree) if on_import else ast.walk(tree)
        return not stating.isdisjoint(_names(part for node in nodes for part in _called(node)))

    def _is_worth_parsing(self, path: Path) -> bool:
        """Parsing every file of a large repository would take longer than checking it."""
        if "proofs" in path.absolute().parent.parts or self.imports_proofs(path):
            return True
        text = self._text(path)
        names = (
            name
            for folder in self._folders(path.resolve().parent)
            for name in self._helpers(folder)
        )
        return b"proofs." in text or b"proofs import" in text or any(n in text for n in names)

    def _helpers_in(self, folder: Path) -> set[bytes]:
        """The names of its modules that import the proof language, or mention one that does."""
        files = list(folder.glob("*.py"))
        found: set[bytes] = set()
        more = {os.fsencode(file.stem) for file in files if self.imports_proofs(file)}
        while more:
            found |= more
            users = (file for file in files if any(name in self._text(file) for name in more))
            more = {os.fsencode(file.stem) for file in users} - found
        return found

    def _parsed(self, path: Path) -> ast.Module | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(read_bytes(path, MAX_SOURCE_BYTES))
        except (BadInput, SyntaxError, ValueError, RecursionError):
            return None

    def _reached(self, path: Path) -> list[Path]:
        files, folders = [path.resolve()], self._folders(path.resolve().parent)
        for file in files:
            if tree := self._tree(file):
                files += {*_imported_files(file, tree, folders)}.difference(files)
        return files


def _text(path: Path) -> bytes:
    """Without zeros, so that a file in UTF-16 is still found, and refused."""
    try:
        return read_bytes(path, MAX_SOURCE_BYTES).replace(b"\0", b"")
    except BadInput:
        return b""


def _imported_files(file: Path, tree: ast.Module, folders: list[Path]) -> Iterator[Path]:
    names = {name for name, _ in imported_names(tree)}
    wanted = [(folder, name) for folder in (file.parent, *folders) for name in names]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and 0 < node.level <= len(file.parents):
            package = file.parents[node.level - 1]
            wanted += [(package, f"{node.module or ''}.{alias.name}") for alias in node.names]
    for place, name in wanted:
        if name.partition(".")[0] not in ("schedproof", "schedspec"):
            for part in filter(str.isidentifier, name.split(".")):
                place /= part
                yield from filter(Path.is_file, (place.with_suffix(".py"), place / "__init__.py"))


def _leading_to_theorem(trees: list[ast.Module]) -> set[str]:
    """`theorem`, and each name whose definition mentions one of these."""
    mentions: list[tuple[set[str], set[str]]] = []
    for node in (node for tree in trees for node in ast.walk(tree)):
        match node:
            case ast.alias(name=name, asname=str(alias)):
                mentions.append(({alias}, {name}))
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                mentions.append(({name}, _names([node])))
            case ast.Assign(targets=targets):
                mentions.append((_names(targets), _names([node.value])))
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                mentions.append((_names([target]), _names([value])))
    found = {"theorem"}
    while more := {name for names, used in mentions if used & found for name in names} - found:
        found |= more
    return found


def _run_on_import(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, _FUNCTIONS):
        for child in ast.iter_child_nodes(node):
            yield from _run_on_import(child)


def _called(node: ast.AST) -> list[ast.expr]:
    """An argument may be called too, as by `map`, but `partial` only puts the call off."""
    if isinstance(node, ast.Call):
        return [] if "partial" in _names([node.func]) else [node.func, *node.args]
    return getattr(node, "decorator_list", [])


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {
        each.id if isinstance(each, ast.Name) else each.attr
        for node in nodes
        for each in ast.walk(node)
        if isinstance(each, ast.Name | ast.Attribute)
    }
