"""The functions, classes and constants that a statement reaches, each with a digest.

It follows loaded objects, so it sees through imports, aliases, closures and tables of functions.
Python, the libraries and schedproof's own engines are known by name alone.

Equal digests mean equal statements only if nothing is `unfollowed`. Each object is either opened
whole, or is a library's name that `is_closed` accepts, or is listed there.
"""

import builtins
import os
import sys
import typing
from collections.abc import Collection, Mapping
from dataclasses import is_dataclass
from enum import Enum
from functools import cache, partial, reduce
from pathlib import Path, PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

from schedproof.kernel.cpython.reach.contents import ATOMS, chosen_fields, contents, extended
from schedproof.kernel.cpython.reach.homes import closure_of, file_of, home_of, imported_by, name_of
from schedproof.kernel.cpython.reach.libraries import KNOWN_BY_NAME, is_closed
from schedproof.kernel.cpython.reach.syntax import (
    Outline,
    class_sources,
    digest,
    literal,
    nameless,
    outline,
    outline_of_bytecode,
    source_of,
)
from schedproof.kernel.python.source import local_names

_OF_EVERY_MODULE = {*vars(ModuleType("")), "__builtins__", "__cached__", "__file__", "__path__"}
_OF_EVERY_MODULE |= {"__all__", "__annotations__", "__annotate__", "__warningregistry__"}
_WAYS_OUT = frozenset({"__builtins__", "__globals__", "__subclasses__", "f_back", "f_globals"})
"""Attributes that lead to objects which no name in the source leads to."""
_DISK_METHODS = frozenset(dir(Path)).difference(dir(PurePath))
_ROUTINES = (
    *(type(each) for each in (len, str.join, int.__add__, (0).__add__, vars(dict)["fromkeys"])),
    *(type(each) for each in (FunctionType.__code__, FunctionType.__globals__, cache(len))),
    *(type, FunctionType, staticmethod, classmethod, typing.TypeVar, typing.NewType),
)


class Reach:
    """`checked` is the code that the statement is about, which is not a part of the statement.

    It is known by name, as are the packages in `trusted`.
    """

    def __init__(
        self, *roots: object, checked: Collection[str] = (), trusted: Collection[str] = ()
    ) -> None:
        self.definitions: set[tuple[str, str]] = set()
        """Names such as "policies.py:first_fit", each with the digest of its own source."""
        self.functions: list[FunctionType] = []
        self.classes: list[type] = []
        self.attributes: set[str] = set()
        """The name of each attribute that the code uses, of whatever object."""
        self.unfollowed: set[str] = set()
        """What it reaches that could change and leave the digest as it is."""
        self._checked, self._by_name = checked, KNOWN_BY_NAME.union(trusted)
        self._trusted = frozenset(trusted)
        self._known: dict[int, tuple[object, str]] = {}
        self._pending: list[tuple[str, Any]] = []
        self._has_paths = False
        self.roots = [self._value(root) for root in roots]
        """The digest of each, in which a definition stands by its name."""
        for name, each in self._pending:
            self.definitions.add((name, self._definition(each)))
        self.unfollowed |= self.attributes & _WAYS_OUT
        if self._has_paths:
            self.unfollowed |= {f"Path.{name}" for name in self.attributes & _DISK_METHODS}
        self.digest = digest(self.roots, sorted(self.definitions))

    def _value(self, value: Any) -> str:
        if type(value) in ATOMS:
            return literal(value)
        if id(value) not in self._known:
            self._known[id(value)] = value, "itself"
            try:
                self._known[id(value)] = value, digest(self._parts(value))
            except RecursionError:
                raise
            except Exception:
                self.unfollowed.add(f"an object of the class {type(value).__qualname__}")
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Any:
        if isinstance(value, Nameless):
            return self._nameless(value.predicate)
        if isinstance(value, FunctionType | type) and self._is_followed(home_of(value)):
            name = name_of(value)
            # By name where that is enough, so that an edit is not blamed on every caller.
            if home_of(value).get(value.__qualname__) is value:
                self._pending += [] if name in self._checked else [(name, value)]
                return name
            return name, self._definition(value)
        if isinstance(value, FunctionType | type) and self._is_ours(value):
            inner = value.__bases__ if isinstance(value, type) else closure_of(value)
            return value.__name__, self._value(inner)
        if isinstance(value, ModuleType):
            if self._is_followed(vars(value)):
                return value.__name__, self._members(vars(value))
            self._require_closed(value.__name__)
            return value.__name__, {}
        if origin := typing.get_origin(value):
            return self._value(origin), self._value(typing.get_args(value))
        if isinstance(value, MethodType):
            return self._value((value.__func__, value.__self__))
        if type(value) is property:
            others = {"set": value.fset, "delete": value.fdel} if value.fset or value.fdel else {}
            return extended(self._value(value.fget), others, self._value)
        if isinstance(value, PurePath):
            self._has_paths = True
            return Path(os.path.relpath(value)).as_posix()
        if isinstance(value, _ROUTINES) or _is_found_by_its_name(value, self._by_name):
            return self._of_a_library(value)
        return self._object(value)

    def _object(self, value: Any) -> Any:
        kind = type(value)
        package = str(kind.__module__).partition(".")[0]
        if package in self._trusted and is_dataclass(value):
            # A later version may add a field, with a default that changes nothing.
            return kind.__name__, self._value(chosen_fields(value))
        # A logger leads to all the others, and a running command to its process.
        is_live = package == "logging" or (package == "schedproof" and not is_dataclass(value))
        is_opaque = is_live and not isinstance(value, Enum | tuple)
        return self._value(kind), "" if is_opaque else contents(value, self._value)

    def _of_a_library(self, value: Any) -> Any:
        """Whether it is a class, a function or a built-in depends on the version of Python."""
        owner = getattr(value, "__self__", None)
        held = getattr(value, "__wrapped__", None if isinstance(owner, ModuleType) else owner)
        rare: dict[str, Any] = {}
        if _is_found_by_its_name(value, self._by_name) or isinstance(owner, ModuleType):
            self._require_closed(f"{value.__module__ or 'builtins'}.{value.__name__}")
        elif isinstance(value, FunctionType):  # A library made it, as a decorator does.
            is_dispatcher = hasattr(value, "registry")
            rare = {"registry": vars(value)["registry"]} if is_dispatcher else closure_of(value)
            rare = {name: each for name, each in rare.items() if each is not held}
        elif isinstance(value, type) and value.__module__ in ("abc", "types"):
            return value.__name__, self._class(value)  # It was made by a call.
        elif isinstance(value, type):
            self._require_closed(f"{value.__module__}.{value.__name__}")
        elif isinstance(value, typing.NewType):
            rare = {"supertype": value.__supertype__}
        return extended((value.__name__, self._value(held)), rare, self._value)

    def _nameless(self, predicate: Any) -> Any:
        if isinstance(predicate, partial):
            arguments = self._value((predicate.args, predicate.keywords))
            return self._nameless(predicate.func), arguments
        if isinstance(predicate, FunctionType) and self._is_followed(home_of(predicate)):
            return self._function(predicate, is_nameless=True)
        return self._value(predicate)

    def _definition(self, value: FunctionType | type) -> str:
        return self._class(value) if isinstance(value, type) else self._function(value)

    def _function(self, value: FunctionType, *, is_nameless: bool = False) -> str:
        self.functions.append(value)
        closure, node, home = closure_of(value), source_of(value), value.__globals__
        bound = self._value((closure, value.__defaults__, value.__kwdefaults__, vars(value)))
        if node is None:
            return digest(bound, self._source(outline_of_bytecode(value.__code__), home, ()))
        shape = outline(nameless(node) if is_nameless else node)
        return digest(bound, self._source(shape, home, local_names(node).union(closure)))

    def _class(self, kind: type) -> str:
        self.classes.append(kind)
        home, members = home_of(kind), dict(sorted(vars(kind).items()))
        sources = [self._source(outline(node), home, ()) for node in class_sources(kind)]
        methods = [f for f in vars(kind).values() if source_of(f) and self._is_followed(home_of(f))]
        usual = {name: each for name, each in members.items() if not name.startswith("_")}
        if issubclass(kind, Enum):
            usual = dict(kind.__members__)
        # The source does not show what was assigned after it ran.
        rare = {
            name: each
            for name, each in members.items()
            if name not in usual and not any(each is method for method in methods)
            if self._may_be_assigned(kind, name, each)
        }
        if self._is_followed(home_of(type(kind))):
            rare["__class__"] = type(kind)
        shown = self._value((kind.__bases__, usual, methods))
        return digest(sources, extended(shown, rare, self._value))

    def _may_be_assigned(self, kind: type, name: str, member: Any) -> bool:
        """Not a method in the class's source, nor what `dataclass`, `Enum` and the like add."""
        function = getattr(member, "__func__", getattr(member, "fget", member))
        if isinstance(function, FunctionType):
            is_users = bool(source_of(function)) and self._is_followed(home_of(function))
            return is_users and function.__qualname__ != f"{kind.__qualname__}.{name}"
        is_reserved = name.startswith("_") and name.endswith("_")
        return not (is_reserved or name in ("_abc_impl", "_field_defaults", "_fields"))

    def _source(self, shape: Outline, home: Mapping[str, Any], hidden: Collection[str]) -> Any:
        imported = dict(each for node in shape.imports for each in imported_by(node, home))
        self.attributes |= shape.attributes
        used: dict[str, Any] = {}
        for name, *attributes in shape.names:
            if name in imported:
                value = imported[name]
            elif name in hidden or name in _OF_EVERY_MODULE:
                continue
            elif name in home:
                value = home[name]
            else:
                if name == "globals":
                    used[name] = self._members(home)
                elif hasattr(builtins, name) and name not in shape.bound:
                    self._require_closed(f"builtins.{name}")
                continue
            while attributes and isinstance(value, ModuleType) and self._is_followed(vars(value)):
                if not hasattr(value, attributes[0]):
                    break
                name, value = f"{name}.{attributes[0]}", getattr(value, attributes.pop(0))
            if isinstance(value, ModuleType) and not self._is_followed(vars(value)):
                used |= self._in_a_library(name, value, attributes)
            elif isinstance(value, FunctionType | type | ModuleType):
                used[name] = self._value(value)
            else:
                self.definitions.add((f"{file_of(home)}:{name}", digest(self._value(value))))
        return shape.digest, used

    def _in_a_library(self, name: str, module: ModuleType, path: list[str]) -> dict[str, str]:
        self._require_closed(".".join((module.__name__, *path)))
        used = {name: digest((module.__name__, {}))}
        found = reduce(lambda owner, key: getattr(owner, key, None), path, typing.cast(Any, module))
        if isinstance(found, FunctionType | type) and self._is_followed(home_of(found)):
            used[".".join((name, *path))] = self._value(found)  # It was patched in.
        return used

    def _members(self, home: Mapping[str, Any]) -> dict[str, str]:
        names = [name for name in home if name not in _OF_EVERY_MODULE and name != "__theorems__"]
        return {name: self._value(home[name]) for name in names}

    def _require_closed(self, name: str) -> None:
        self._has_paths |= name.startswith("pathlib")
        if not is_closed(name):
            self.unfollowed.add(name.removeprefix("builtins."))

    def _is_followed(self, home: Mapping[str, Any]) -> bool:
        name = str(home.get("__name__", ""))
        # NamedTuple makes up a module for the constructors that it writes.
        return name.partition(".")[0] not in self._by_name and not name.startswith("namedtuple_")

    def _is_ours(self, value: FunctionType | type) -> bool:
        """It may wrap users' code."""
        package = str(value.__module__).partition(".")[0]
        return package == "schedproof" or package in self._trusted


class Nameless:
    """As a root, a predicate that counts for what it says, whatever it is called."""

    def __init__(self, predicate: object) -> None:
        self.predicate = predicate


def _is_found_by_its_name(value: Any, libraries: Collection[str]) -> bool:
    module, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
    if not (isinstance(module, str) and isinstance(name, str)):
        return False
    is_library = module.partition(".")[0] in libraries
    return is_library and getattr(sys.modules.get(module), name, None) is value
