"""Imports users' Python from its source, and forgets it afterwards.

The front end reads source and the judge runs code, so the two must be one text: bytecode caches
are neither read nor written, and the text that was compiled is the text in `linecache`. Only
schedspec has bytecode, which is matched by its text and not by its date.
"""

import ast
import importlib
import io
import linecache
import marshal
import os
import sys
import tokenize
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.abc import Loader
from importlib.machinery import (
    BuiltinImporter,
    FrozenImporter,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
)
from importlib.util import (
    MAGIC_NUMBER,
    cache_from_source,
    module_from_spec,
    source_hash,
    spec_from_file_location,
)
from itertools import takewhile
from pathlib import Path
from types import CodeType, ModuleType
from typing import Self

from schedproof.inputs import BadInput, decode, read_bytes, shown
from schedproof.kernel.cpython.failure import is_reference
from schedproof.project.suite.namesakes import Import, imported_names, refuse_namesake

MAX_SOURCE_BYTES = 4 << 20
SEARCH_EVENT = "schedproof.search"
"""An audit event, with a module's name and the folders in which a file could answer to it."""
MISS_EVENT = "schedproof.miss"
"""Another, with the name of a module that was not found."""
_CHECKED_HASH = b"\3\0\0\0"
_OURS = {"hypothesis", "llvmlite", "msgspec", "networkx", "rich", "schedproof", "schedspec", "z3"}
# A user's queue.py must not stand in for the module that the engines import later.
_RESERVED = sys.stdlib_module_names | _OURS | {"__main__"}


def read_source(path: Path) -> str:
    data = read_bytes(path, MAX_SOURCE_BYTES)
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    except SyntaxError:
        encoding = "utf-8"
    return decode(path, data, encoding)


class UserCode:
    """While this is entered, `folders` are searched first, as a script's own folder would be.

    `edits` replaces the text of files, by resolved path, without touching them. If it is entered
    again, it goes on with the modules that it had.
    """

    def __init__(self, folders: Iterable[Path], edits: Mapping[Path, str] | None = None) -> None:
        self.files: list[Path] = []
        """The source files that were loaded, in order."""
        self.notices: list[str] = []
        """What Python's compiler warned of in them, and the imports that may not be as meant."""
        self.links: list[Path] = []
        """The files that were asked for by a link."""
        self._folders = [str(folder.resolve()) for folder in folders]
        self._shared_folders = tuple(self._folders)
        self._homes: dict[Path, tuple[str, ...]] = {}
        self._imports: dict[Import, None] = {}
        self._outranked: dict[str, str] = {}
        """For a file in the usual folders, the one that the code put ahead of it on `sys.path`."""
        self._depth = 0
        self._edits = {} if edits is None else edits
        self._loaded: set[str] = set()
        self._hidden: dict[str, ModuleType] = {}
        self._put_away: dict[str, ModuleType] = {}
        self._own_search_path: list[str] | None = None

    def __enter__(self) -> Self:
        self._search_path = list(sys.path)
        sys.path[:] = self._own_search_path or sys.path
        self._hidden = {name: sys.modules[name] for name in self._put_away if name in sys.modules}
        sys.modules.update(self._put_away)
        importlib.invalidate_caches()
        self._hide_namesakes()
        sys.meta_path.insert(0, self)
        return self

    def __exit__(self, *exception: object) -> None:
        sys.meta_path.remove(self)
        self._own_search_path, sys.path[:] = list(sys.path), self._search_path
        for name in self._loaded:
            # The engines hold on to schedspec's classes, so there must be one copy of it.
            if name.partition(".")[0] != "schedspec" and name in sys.modules:
                self._put_away[name] = sys.modules.pop(name)
        sys.modules.update(self._hidden)

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Leave it for a while, so that other code can have modules of the same names."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def afresh(self) -> "UserCode":
        """With the same folders and edits, and nothing loaded."""
        return UserCode(map(Path, self._shared_folders), self._edits)

    @property
    def modules(self) -> list[ModuleType]:
        """Those of the user's that were imported, by name."""
        return [sys.modules[name] for name in sorted(self._loaded) if name in sys.modules]

    @property
    def is_used(self) -> bool:
        """Whether a file or an installed module other than schedspec's was asked for."""
        return bool(self._imports) or not all(is_reference(str(file)) for file in self.files)

    def load_file(self, path: Path) -> ModuleType:
        """Import a file, as a part of its package if it lies in one."""
        self.links += [path] * path.is_symlink()
        path = path.resolve()
        root, parts = path.parent, [] if path.stem == "__init__" else [path.stem]
        while (root / "__init__.py").is_file() and root.name.isidentifier():
            root, parts = root.parent, [root.name, *parts]
        self._folders[:0] = self._homes[path] = (str(root), str(path.parent))
        self._hide_namesakes()
        name = ".".join(parts)
        # A second copy would have classes of its own, and a check would know none of the policy's.
        if copies := self._copies_of(path):
            return next((each for each in copies if each.__name__ == name), copies[0])
        if parts and "." not in path.stem and self._leads_to(parts, root, path):
            return importlib.import_module(name)
        name = f"_{path.stem.replace('.', '_')}_{len(self.files)}"
        spec = spec_from_file_location(name, path, loader=_TextLoader(name, str(path), self))
        assert spec is not None and spec.loader is not None
        module = sys.modules[name] = module_from_spec(spec)
        self._loaded.add(name)
        spec.loader.exec_module(module)
        return module

    def load_module(self, name: str, model: Path, line: int | None) -> ModuleType:
        """Import a module that a model names. It means the one that lies nearest to the model."""
        with self.importing():
            if name.partition(".")[0] not in _RESERVED:
                self._imports.setdefault(Import(name, self._shared_folders, model, line))
            return importlib.import_module(name)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if top in _RESERVED and top != "schedspec":
            return None
        sys.audit(SEARCH_EVENT, name, path or [*self._folders, *sys.path])
        own = None if path or top in _RESERVED else PathFinder.find_spec(name, self._folders)
        own = own and self._heeding_sys_path(own)
        spec = own if own and own.origin else self._find_elsewhere(name, path) or own
        if own and spec and spec is not own and spec.origin is None:
            # Folders without __init__.py make one package, in which an installed copy comes last.
            parts = (each.submodule_search_locations or () for each in (own, spec))
            own.submodule_search_locations = [folder for part in parts for folder in part]
            spec = own
        if spec is None:
            sys.audit(MISS_EVENT, name)
        if spec is None or not (spec is own or top in self._loaded or _is_editable(spec)):
            return None
        if spec.origin is None:
            # A folder without __init__.py: pin it, or it would be looked up again on sys.path.
            spec.submodule_search_locations = list(spec.submodule_search_locations or ())
            self._loaded.add(name)
        elif isinstance(spec.loader, SourceFileLoader):
            same = self._module_to_share(name, Path(spec.origin).resolve())
            spec.loader = _SharingLoader(same) if same else _TextLoader(name, spec.origin, self)
            self._loaded.add(name)
        return spec

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Imports are judged once the outermost has run, as it may add to `sys.path`."""
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
        for each in () if self._depth else self._imports:
            refuse_namesake(each, self._folders, self._outranked)

    def compile(self, name: str, filename: str) -> CodeType:
        path = Path(filename).resolve()
        text = self._edits[path] if path in self._edits else read_source(path)
        self.files.append(path)
        lines = io.StringIO(text).readlines()
        # With no modification time, linecache never reads the file again.
        linecache.cache[filename] = (len(text), None, lines, filename)
        if "\0" in text:
            raise BadInput(path, "this is not Python source: it holds a zero byte")
        if name.partition(".")[0] == "schedspec" and path not in self._edits:
            return _bytecode_of(text, filename) or _compiled(text, filename)
        tree = ast.parse(text, str(path))
        if not (path.parent / "__init__.py").is_file():
            _refuse_shadowed_imports(path, tree, self._folders)
        root = Path(filename).joinpath(*[".."] * (name.count(".") + 1 + (path.stem == "__init__")))
        _refuse_shadowed_packages(path, tree, Path(os.path.normpath(root)))
        homes = (*self._homes.get(path, [os.path.normpath(root)]), *self._shared_folders)
        for imported, line in imported_names(tree):
            if imported.partition(".")[0] not in _RESERVED:
                self._imports.setdefault(Import(imported, homes, path, line))
        with warnings.catch_warnings(record=True, action="always", category=SyntaxWarning) as seen:
            code = _compiled(text, filename)
        self.notices += (
            f"{shown(path)}:{each.lineno}: Python warns: {each.message}"
            for each in seen
            if each.category is SyntaxWarning
        )
        return code

    def _copies_of(self, path: Path) -> list[ModuleType]:
        loaded = self.modules if path in self.files else ()
        files = ((each, getattr(each, "__file__", None)) for each in loaded)
        return [each for each, file in files if type(file) is str and Path(file).resolve() == path]

    def _module_to_share(self, name: str, path: Path) -> ModuleType | None:
        """A file that was loaded by its path has a guessed name, unless the code uses that too."""
        others = [each for each in self._copies_of(path) if each.__name__ != name]
        if not others:
            return None
        first = others[0].__name__
        imported = {each.name.partition(".")[0] for each in self._imports}
        if path in self._homes and first.partition(".")[0] not in imported:
            return others[0]
        self.notices.append(
            f"{shown(path)} is imported both as `{first}` and as `{name}`, so there are two of "
            "each class and global in it"
        )
        return None

    def _heeding_sys_path(self, usual: ModuleSpec) -> ModuleSpec:
        """As in Python, a folder that the code has put at the front comes before all others."""
        *_, outermost = (each for each in [self, *sys.meta_path] if isinstance(each, UserCode))
        added = Counter(sys.path) - Counter(outermost._search_path)
        front = takewhile(added.__contains__, sys.path)
        taken = PathFinder.find_spec(usual.name, [*front, *self._folders]) or usual
        if not (usual.origin and taken.origin):
            return taken
        self._outranked[usual.origin] = taken.origin
        file = Path(taken.origin).resolve()
        for rival in (usual, PathFinder.find_spec(usual.name, list(added))):
            if rival and rival.origin and Path(rival.origin).resolve() != file:
                self.notices.append(
                    f"`{usual.name}` is taken from {shown(file)}, and not from "
                    f"{shown(Path(rival.origin))}, given what the code has put on sys.path"
                )
        return taken

    def _leads_to(self, parts: list[str], root: Path, path: Path) -> bool:
        """Whether importing the dotted name gives this very file."""
        if parts[0] in _RESERVED:
            package = sys.modules.get(parts[0])
            return parts[0] == "schedspec" and (
                package is not None and Path(package.__path__[0]).resolve().parent == root
            )
        known = sys.modules.get(".".join(parts))
        if known is not None:
            return getattr(known, "__file__", None) == str(path)
        if package := sys.modules.get(parts[0]):
            # It may be another package of that name, with a file of this name too.
            folders = (Path(folder).resolve() for folder in getattr(package, "__path__", ()))
            if next(folders, None) != root / parts[0]:
                return False
        return not (path.with_suffix("") / "__init__.py").is_file()

    def _find_elsewhere(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if not isinstance(finder, UserCode) and (spec := finder.find_spec(name, path)):
                return spec
        return None

    def _hide_namesakes(self) -> None:
        sys.audit(SEARCH_EVENT, "", self._folders)
        tops = {name.partition(".")[0] for name in sys.modules} - _RESERVED - self._loaded
        for top in tops:
            spec = PathFinder.find_spec(top, self._folders)
            if spec is not None and spec.origin is not None:
                for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                    self._hidden[name] = sys.modules.pop(name)


class _TextLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, code: UserCode) -> None:
        super().__init__(name, path)
        self._code = code

    def get_code(self, fullname: str | None) -> CodeType:
        return self._code.compile(self.name, self.path)

    def exec_module(self, module: ModuleType) -> None:
        with self._code.importing():
            super().exec_module(module)


class _SharingLoader(Loader):
    """Gives one more name to a module. An import gives whatever is then in `sys.modules`."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = self._module


def _compiled(text: str, filename: str) -> CodeType:
    return compile(text, filename, "exec", dont_inherit=True, optimize=0)


def _bytecode_of(text: str, filename: str) -> CodeType | None:
    """What `make install` compiled, if that carries the hash of this very text (PEP 552)."""
    header = MAGIC_NUMBER + _CHECKED_HASH + source_hash(text.encode())
    with suppress(OSError, EOFError, ValueError):
        data = Path(cache_from_source(filename, optimization="")).read_bytes()
        code = marshal.loads(data[len(header) :]) if data.startswith(header) else None
        if isinstance(code, CodeType) and code.co_filename == filename:
            has_columns = any(place[2] is not None for place in code.co_positions())
            return code if has_columns else None
    return None


def _is_editable(spec: ModuleSpec) -> bool:
    """Installed packages keep their bytecode: nobody edits them, and they can be large."""
    folders = Path(spec.origin).parts if spec.origin else ()
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(folders)
    # Under -O their bytecode has no asserts, and a flag must change no verdict.
    return bool(folders) and (not is_installed or sys.flags.optimize > 0)


def _refuse_shadowed_imports(path: Path, tree: ast.Module, folders: Sequence[str]) -> None:
    """The user means the file, and we would not import it: the code checked would be another."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            imported = [node.module or ""]
        else:
            continue
        for name in _RESERVED.intersection(imported):
            if any(Path(folder, f"{name}.py").is_file() for folder in (str(path.parent), *folders)):
                clash = f"{name}.py has the name of a module that Python or schedproof needs"
                raise BadInput(path, f"{clash}. Rename it.", node.lineno)


def _refuse_shadowed_packages(path: Path, tree: ast.Module, root: Path) -> None:
    """Python would give the package at the file's root, unless the module is a part of itself."""
    if root == Path(tokenize.__file__).parent:
        return  # The file is one of Python's own.
    for imported, line in imported_names(tree):
        name = imported.partition(".")[0]
        is_shadowed = name in sys.stdlib_module_names and (root / name / "__init__.py").is_file()
        if is_shadowed and not (BuiltinImporter.find_spec(name) or FrozenImporter.find_spec(name)):
            raise BadInput(path, f"{name}/ has the name of a module of Python. Rename it.", line)
