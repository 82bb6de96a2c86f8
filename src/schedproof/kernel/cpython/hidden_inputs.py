"""A walk over the code and the data that a machine can reach, looking for hidden inputs."""

import builtins
import dis
import inspect
import operator
import os
import random
import sys
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from importlib.util import find_spec
from itertools import pairwise
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from schedproof.kernel.cpython.failure import is_library, place, source_file
from schedproof.kernel.cpython.literals import unordered_strings
from schedproof.kernel.cpython.outside import READS_CLOCK, known_use, outside_input, unlisted_use
from schedproof.kernel.cpython.reach.homes import closure_of
from schedproof.kernel.cpython.structure import slots_of

_MOST_OBJECTS = 2_000_000
_PLAIN = (int, float, str, bytes, type(None))
_ATOMS = (*_PLAIN, ModuleType)
_COLLECTIONS = (tuple, list, set, frozenset, deque)
_MUTABLE = (list, dict, set, deque, bytearray)
_MUTATORS = frozenset(
    {"append", "appendleft", "extend", "insert", "pop", "popleft", "popitem", "remove", "clear"}
    | {"add", "discard", "update", "setdefault", "sort", "reverse", "rotate", "subtract"}
)
_SETTINGS = {
    id(os.environ): "the environment",
    id(getattr(os, "environb", os.environ)): "the environment",
    id(sys.argv): "the command line",
}
_GETTERS = (operator.attrgetter, operator.methodcaller)
_BY_COMPUTED_NAME = frozenset(map(id, (getattr, vars, eval, exec, *_GETTERS)))
_TO_ANY_MEMBER = frozenset({"__dict__", "__getattribute__", "getmembers", "getattr_static"})
_QUICK_TO_IMPORT = ("random", "time", "datetime", "secrets", "uuid")
_UNKNOWN = object()


class HiddenInputScan:
    """What `root` can reach, short of the insides of libraries."""

    def __init__(self, root: object) -> None:
        self.complaints: list[str] = []
        self.named: list[tuple[str, Any]] = []
        """Each object that was reached, with the name that it was found under."""
        self.caches: list[Any] = []
        self.names_hidden_input = False
        """It has `id` or a clock at hand, in a way that may be harmless."""
        self.packages: set[str] = set()
        """Those that the policy or the machine itself is from."""
        self.namespaces: dict[int, dict[str, Any]] = {}
        """The globals of each module that is used as data, so that any of them may be reached."""
        self.library_namespaces: dict[int, dict[str, Any]] = {}
        """The same for the modules of libraries, whose members are not followed."""
        self.words: set[str] = set()
        """The attributes and globals that users' code names, and its constant strings."""
        self._named: set[str] = set()
        self._dormant: dict[str, list[tuple[str, Any, bool]]] = defaultdict(list)
        self._seen: dict[int, object] = {}
        self._queue: deque[tuple[str, Any, bool]] = deque([("machine", root, False)])
        self._computes_names = False
        self._finish()
        if self._computes_names or self.words & _TO_ANY_MEMBER:
            # Any member may run, so its data is watched. Most never do, so none is objected to.
            sure = len(self.complaints)
            while self._dormant and not self._queue:
                self._wake(next(iter(self._dormant)))
                self._finish()
            del self.complaints[sure:]
        if self._queue:
            self.complaints.append(f"it reaches over {_MOST_OBJECTS:,} objects, too many to check")

    def _finish(self) -> None:
        while self._queue and len(self._seen) < _MOST_OBJECTS:
            self._visit(*self._queue.popleft())

    def _visit(self, name: str, value: Any, by_user: bool) -> None:
        self._computes_names |= by_user and not _BY_COMPUTED_NAME.isdisjoint(
            (id(value), id(type(value)))
        )
        self.names_hidden_input |= by_user and (value is id or outside_input(value) is not None)
        if isinstance(value, _ATOMS) or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        self.named.append((name, value))
        if setting := _SETTINGS.get(id(value)):
            self.complaints.append(f"`{name}` holds {setting}; pass what it says under [params]")
        if issubclass(type(value), defaultdict):
            self._called_unasked(name, value.default_factory, by_user)
        inner: list[tuple[str, Any]] = []
        if isinstance(value, FunctionType):
            self._function(value, {}, by_user)
        elif isinstance(value, partial):
            inner = [(name, value.func), *((name, a) for a in value.args), *value.keywords.items()]
            if isinstance(value.func, FunctionType):
                bound = dict(zip(value.func.__code__.co_varnames, value.args, strict=False))
                self._function(value.func, bound | value.keywords, by_user)
        elif isinstance(value, MethodType):
            inner = [(name, partial(value.__func__, value.__self__))]
        elif isinstance(value, property):
            for function in (value.fget, value.fset, value.fdel):
                self._called_unasked(name, function, by_user)
        elif hasattr(type(value), "cache_clear") or isinstance(value, staticmethod | classmethod):
            self.caches += [value] if hasattr(value, "cache_clear") else []
            inner = [(name, value.__wrapped__)]
        elif isinstance(value, Mapping):
            inner = [(name, item) for item in (*value, *value.values())]
        elif isinstance(value, _COLLECTIONS) and slots_of(type(value)) is None:
            inner = [(name, item) for item in value if not isinstance(item, _PLAIN)]
        else:
            inner = self._attributes(name, value, by_user)
        self._queue.extend((label, item, by_user) for label, item in inner)
        for _, item in inner:
            if isinstance(item, ModuleType):
                self._held_module(item, by_user)

    def _called_unasked(self, name: str, function: Any, by_user: bool) -> None:
        """Python calls it, and no line of the user's does, so no guard will see that call."""
        self._queue.append((name, function, by_user))
        called = function.__func__ if type(function) is staticmethod else function
        if use := known_use(called, (), {}) or unlisted_use(called, is_users=self.covers):
            self.complaints.append(f"`{name}` {use}")

    def _held_module(self, module: ModuleType, by_user: bool) -> None:
        """It is held as data, so no line shows which of its members are used."""
        if self.covers(module.__name__):
            self.namespaces[id(vars(module))] = vars(module)
            self._members_by_name(module, by_user)
        elif by_user:
            self.library_namespaces[id(vars(module))] = vars(module)

    def _members_by_name(self, module: ModuleType, by_user: bool) -> None:
        for key, member in vars(module).items():
            if not key.startswith("__"):
                self._dormant[key].append((key, member, by_user))
                if key in self._named:
                    self._wake(key)

    def _attributes(self, name: str, value: Any, by_user: bool) -> list[tuple[str, Any]]:
        cls = value if isinstance(value, type) else type(value)
        ours = [base for base in cls.__mro__ if self._is_scanned(base.__module__, "", by_user)]
        for key, member in ((k, m) for base in ours for k, m in vars(base).items()):
            # From Python 3.14 on, a class keeps its annotations in a function of its own.
            if not key.startswith("__") or (callable(member) and "annotate" not in key):
                if key.startswith("__") and type(member) is not FunctionType:
                    self._called_unasked(f"{cls.__name__}.{key}", member, by_user)
                building = value is cls or key in ("__init__", "__post_init__")
                if isinstance(member, FunctionType) and not building:
                    member = partial(member, value)
                self._dormant[key].append((key, member, by_user))
                if key.startswith("__") or key in self._named:
                    self._wake(key)
        if value is cls or not ours:
            return [(name, type(cls))] if ours and type(cls) is not type else []
        fields = [slot.name for slot in slots_of(cls) or ()] or getattr(value, "__dict__", [])
        return [(key, getattr(value, key, None)) for key in fields]

    def _wake(self, name: str) -> None:
        """A member of a class counts as reachable once some code names it."""
        self._named.add(name)
        self._queue.extend(self._dormant.pop(name, ()))

    def covers(self, module: str | None, file: str = "") -> bool:
        return self._is_scanned(module, file, by_user=True)

    def _is_scanned(self, module: str | None, file: str, by_user: bool) -> bool:
        """Users' code, and any installed package that the policy or the machine itself is from."""
        package = str(module or "").partition(".")[0]  # Cython's classes have no name there.
        file = file or getattr(sys.modules.get(module or ""), "__file__", None) or ""
        if package in sys.stdlib_module_names and (not file or is_library(file)):
            return False
        if not by_user and package != "schedproof":
            self.packages.add(package)
        return not file or not is_library(file) or package in self.packages

    def _function(self, function: FunctionType, bound: dict[str, Any], by_user: bool) -> None:
        code = function.__code__
        # Not `__module__`, which a decorator copies from the function that it wraps.
        module = str(function.__globals__.get("__name__"))
        if not self._is_scanned(module, source_file(function), by_user):
            # A wrapper need not say what it wraps.
            enclosed = (each for each in closure_of(function).values() if _is_code(each))
            for wrapped in (getattr(function, "__wrapped__", None), *enclosed):
                self._queue.append((function.__name__, wrapped, by_user))
            return
        by_user = by_user or not module.startswith("schedspec")
        positional = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
        known = closure_of(function) | defaults | (function.__kwdefaults__ or {}) | bound
        self._queue.extend((name, value, by_user) for name, value in known.items())
        if code.co_filename == "<string>" and code.co_qualname.startswith("__create_fn__."):
            # What `dataclass` generates uses only the fields that it names, and what it encloses.
            for name in code.co_names:
                self._wake(name)
            for name, factory in closure_of(function).items():
                if "dflt_" in name:
                    field = name.partition("dflt_")[2].removesuffix("__")
                    self._called_unasked(f"{function.__qualname__}({field})", factory, by_user)
        else:
            names = function.__globals__
            if code.co_filename.startswith("<attrs generated") and code.co_name == "__repr__":
                names = names | {"_compat": None}  # What it notes there is gone when it returns.
            self._code(code, names, known, set(code.co_freevars), by_user)

    def _code(
        self,
        code: CodeType,
        module: dict[str, Any],
        known: dict[str, Any],
        lasting: set[str],
        by_user: bool,
    ) -> None:
        """`known` has the local names whose values outlive a call; `lasting` the closure's own."""
        listing = _listing(code, id(code))
        for name in code.co_names:
            self._wake(name)
        if by_user and not code.co_filename.startswith("<string>"):
            self.words.update(code.co_names, _strings_in(code.co_consts))
            self.complaints += unordered_strings(code, listing, module | known)
        starts: dict[object, str] = {}
        label, value = "", _UNKNOWN
        imported, has_names = _UNKNOWN, False
        for at, (op, following) in enumerate(pairwise(listing)):
            name = op.argval[-1] if type(op.argval) is tuple and op.argval else op.argval
            line = (op.positions and op.positions.lineno) or code.co_firstlineno
            start = line, op.positions and op.positions.col_offset
            previous, value, trouble = value, _UNKNOWN, None
            if op.opname == "LOAD_GLOBAL":
                label, value = name, module.get(name, getattr(builtins, name, _UNKNOWN))
            elif op.opname.startswith("LOAD_FAST") or op.opname == "LOAD_DEREF":
                label, value = name, known.get(name, _UNKNOWN)
            elif op.opname == "IMPORT_NAME":
                level, names = (each.argval for each in listing[at - 2 : at])
                label, value = name, _imported(name, module, names, level)
                imported, has_names = value, bool(names)
            elif op.opname == "IMPORT_FROM":
                value = getattr(imported, name, _UNKNOWN)
                label = f"{getattr(imported, '__name__', '')}.{name}"
                previous, imported = imported, imported if has_names else value
            elif op.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                if name in _MUTATORS and isinstance(previous, _MUTABLE):
                    trouble = f"changes `{label}`, which outlives the call"
                elif isinstance(previous, ModuleType | type):
                    label, value = f"{label}.{name}", getattr(previous, name, _UNKNOWN)
                elif previous is not _UNKNOWN and name in getattr(previous, "__dict__", ()):
                    label, value = f"{label}.{name}", vars(previous)[name]
            elif op.opname in ("STORE_FAST", "STORE_DEREF") and name not in lasting:
                known = known | {name: previous}
            elif op.opname in ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF"):
                trouble = f"assigns to `{name}`, which outlives the call"
            elif op.opname in _STORES_INTO and start in starts:
                trouble = f"changes `{starts[start]}`, which outlives the call"
            if value is not _UNKNOWN:
                if following.opname != "CALL" and not isinstance(value, _PLAIN):
                    starts.setdefault(start, label)
                called_bare = (following.opname, following.arg) == ("CALL", 0)
                trouble = _hidden_input(label, value, called_bare)
                is_named = op.opname == "LOAD_GLOBAL" or isinstance(previous, ModuleType | type)
                if outside_input(value) == READS_CLOCK and not (called_bare and is_named):
                    trouble = None  # such as a default that is never called; the guards see a call
                self._queue.append((label, value, by_user))
                if value is globals or value is eval or value is exec:
                    self.namespaces[id(module)] = module
                if value is os and not following.opname.startswith(_NAMING):
                    trouble = f"passes on `{label}`, which holds the environment"
                if isinstance(value, ModuleType):
                    if not following.opname.startswith(_NAMING) or following.argval == "__dict__":
                        self._held_module(value, by_user)
                    elif following.opname.startswith("STORE") and self.covers(value.__name__):
                        self._members_by_name(value, by_user)  # The name may get another too.
            if trouble:
                self.complaints.append(f"{place(code.co_filename, line)}: {code.co_name} {trouble}")
        for nested in code.co_consts:
            if isinstance(nested, CodeType):
                visible = {name: known[name] for name in nested.co_freevars if name in known}
                self._code(nested, module, visible, lasting & set(nested.co_freevars), by_user)


@lru_cache(maxsize=4096)
def _listing(code: CodeType, address: int) -> list[dis.Instruction]:
    """Equal code may stand on other lines, so its address is a part of the key."""
    return [op for op in dis.get_instructions(code) if op.opname not in _PADDING]


_PADDING = frozenset({"EXTENDED_ARG", "PUSH_NULL", "PRECALL", "NOP"})
_STORES_INTO = frozenset({"STORE_SUBSCR", "DELETE_SUBSCR", "STORE_ATTR", "STORE_SLICE"})
_NAMING = ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM", "STORE_FAST", "STORE_DEREF")
"""After these the scan still knows which member of a module is used."""


def _is_code(value: Any) -> bool:
    return isinstance(value, FunctionType | MethodType | partial) or (
        type(inspect.getattr_static(type(value), "__call__", None)) is FunctionType
    )


def _strings_in(constants: tuple[Any, ...]) -> Iterator[str]:
    for each in constants:
        if type(each) is tuple:
            yield from _strings_in(each)
        elif type(each) is str:
            yield each


def _imported(name: str, home: dict[str, Any], names: Any, level: int) -> object:
    """As the statement would, since a step may be the first to run it. A failure is the step's."""
    with suppress(Exception, SystemExit):
        if not level and name not in _QUICK_TO_IMPORT:
            top = name.partition(".")[0]
            spec = sys.modules[top].__spec__ if top in sys.modules else find_spec(top)
            if name not in sys.modules and spec and spec.origin and is_library(spec.origin):
                return _UNKNOWN
        return __import__(name, home, None, names, level)
    return _UNKNOWN


def _hidden_input(label: str, value: Any, called_bare: bool) -> str | None:
    owner = value.__self__ if isinstance(value, BuiltinFunctionType | MethodType) else value
    if isinstance(owner, random.Random) or type(owner).__module__.startswith("numpy.random"):
        return f"uses `{label}`, which is random"
    if setting := _SETTINGS.get(id(value)):
        return f"uses `{label}`, which reads {setting}; pass it under [params]"
    if isinstance(value, Iterator) and not hasattr(value, "write"):
        return f"uses the iterator `{label}`, which outlives the call"
    if not isinstance(value, BuiltinFunctionType | FunctionType | type):
        return None
    if called_bare and (value is random.Random or str(value.__module__).startswith("numpy.random")):
        return f"calls `{label}` with no seed"
    cause = outside_input(value)
    return cause and f"uses `{label}`, which {cause}"
