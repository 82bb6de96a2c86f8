"""The objects that outlive a step, and whether one of them has changed.

The scan knows which globals, closures and classes the code names. This follows all that those hold,
by whatever route, since a change made through an alias shows in no line of the source. An object of
Python's own library is watched too, unless its module is listed as one that only caches. A change
in those of other libraries is only a doubt, since nothing tells their caches from their state.
"""

import dataclasses
import gc
import inspect
import io
import logging
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from operator import is_
from types import CellType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from schedproof.kernel.cpython import inventory
from schedproof.kernel.cpython.cache_entries import keys_of, results_of
from schedproof.kernel.cpython.failure import is_reference, place, source_file
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.inventory import Lister, base_in_c
from schedproof.kernel.cpython.objects.kinds import core_of
from schedproof.kernel.cpython.outside import name_of, standard_package
from schedproof.kernel.cpython.reach.contents import ATOMS

_ARRAYS = ("bytearray", "array", "ndarray", "void")
_NEVER_ENTERED = ("schedproof", "schedspec", "logging")
_CONSTANTS = ("networkx.utils.backends", "packaging.version")
"""Their objects are functions and versions, which note a signature or a key when first used."""
_ONLY_CACHE = frozenset(
    {"abc", "_abc", "typing", "enum", "re", "pathlib", "ipaddress", "urllib", "logging"}
    | {"fractions", "inspect", "importlib", "_frozen_importlib", "_frozen_importlib_external"}
)
"""What changes in their objects is a cache, or the state of a stream."""
_SEEN_WHOLE = frozenset(
    {"builtins", "abc", "array", "collections", "datetime", "decimal", "functools", "json"}
    | {"operator", "os", "re", "struct", "sys", "time", "types", "typing", "weakref", "zoneinfo"}
    | {"contextvars", "threading", "io", "socket", "sqlite3"}
)
"""What their compiled classes hold never changes, is watched, or is in a file or a process."""
_SET_FILTERS = frozenset({"simplefilter", "filterwarnings", "resetwarnings"})


class Lasting:
    """With `globals_too`, no name in the modules of that code may be bound anew either."""

    def __init__(self, scan: HiddenInputScan, *, globals_too: bool = False) -> None:
        self.objects: dict[int, Any] = {}
        self.scan, self._globals_too = scan, globals_too
        self._watched: dict[int, tuple[str, Any, Lister, list[Any]]] = {}
        self.doubt = ""
        """Why the steps so far may not be all that the machine can do, once `change` has looked."""
        self._of_libraries: set[int] = set()
        self._unseen = ""
        """The class of an object whose state cannot be seen."""
        self._caches = [each for each in scan.caches if not _is_never_entered(each)]
        wrapped = (getattr(inspect.unwrap(each), "__code__", None) for each in self._caches)
        self._cached_code = {_start_of(code) for code in wrapped if code}
        named = list(scan.named)
        if globals_too:  # No name need lead to these, since every job does: `type(job).seen = 1`.
            self._watch("schedspec", inventory.holders_in("schedspec"), inventory.of_holders)
        if globals_too and "getLogger" in scan.words:
            self._watch("a logger", logging.Logger.manager, inventory.of_loggers)
        if globals_too and scan.words & _SET_FILTERS:
            filters = partial(inventory.of_warning_filters, scan.words)
            self._watch("warnings.filters", warnings, filters)
        for names in scan.namespaces.values():
            held = self._watch(str(names.get("__name__")), names, inventory.of_namespace)
            named += zip(held[::2], held[1::2], strict=True)
        self._follow(named)
        for names in scan.library_namespaces.values() if globals_too else ():
            self._of_libraries.add(id(names))
            self._watch(str(names.get("__name__")), names, inventory.of_namespace)

    def _follow(self, named: Iterable[tuple[str, Any]]) -> None:
        pending = deque(named)
        behind_libraries: list[Any] = []
        of_other_packages: list[tuple[str, Any]] = []
        while pending:
            name, value = pending.popleft()
            if not self._is_new(value):
                continue
            if (parts := self._opened(name, value)) is not None:
                pending += [(name, part) for part in parts]
            elif _is_of_another_package(type(value)):
                of_other_packages += self._opened_in_doubt(name, value)
            else:
                behind_libraries += _referents(value)
        while of_other_packages:
            name, value = of_other_packages.pop()
            if self._is_new(value):
                of_other_packages += self._opened_in_doubt(name, value)
        while behind_libraries:
            if self._is_new(value := behind_libraries.pop()):
                behind_libraries += _referents(value)

    @property
    def may_grow(self) -> bool:
        """Whether a step may make an object that a cache or a cached property then keeps."""
        return bool(self._caches) or any(
            type(each) is cached_property and self._is_users(each.func)
            for _, each in self.scan.named
        )

    def note_result(self, frame: FrameType, value: Any) -> None:
        """What a cache is about to keep is watched at once, as the same step may change it."""
        caller = frame.f_back
        if _start_of(frame.f_code) in self._cached_code or (
            caller
            and caller.f_code is cached_property.__get__.__code__
            and id(caller.f_locals["instance"]) in self.objects
        ):
            self._follow([(frame.f_code.co_name, value)])

    def note_call(self, function: Any, value: Any) -> None:
        """The same for a cache around a class or a library's function, which has no `return`."""
        if any(each is getattr(function, "__func__", function) for each in self._caches):
            self._follow([(name_of(function), value)])

    def follow_caches(self) -> None:
        """For the results of calls that Python made unasked, and that no `return` gave."""
        for cached in self._caches:
            self._follow((name_of(cached), each) for each in results_of(cached))

    def change(self) -> str | None:
        if self._unseen:
            return f"a global or a class has a {self._unseen}, which outlives the call"
        for name, value, contents, before in list(self._watched.values()):
            now = contents(value)
            if all(map(is_, now, before)) or all(map(inventory.is_same, now, before)):
                if len(now) == len(before):
                    continue
                added = now[len(before) :]
                if contents is inventory.of_object and inventory.are_cached(value, added):
                    before += added  # From now on they are watched as the others are.
                    self._follow((name, each) for each in added)
                    continue
            is_namespace = contents is inventory.of_namespace
            changed = inventory.rebound_name(before, now) if is_namespace else name
            cause = f"a step changes `{changed}`, which outlives the call"
            if id(value) not in self._of_libraries:
                return cause
            self.doubt = self.doubt or f"{cause} and may be more than a library's cache"
            del self._watched[id(value)]
        return None

    def holder(self) -> Callable[[Any], bool]:
        """Whether an object is among these, or has since been put into a cache."""
        cached = {id(each) for cache in self.scan.caches for each in results_of(cache)}
        return lambda value: id(value) in self.objects or id(value) in cached

    def stale_cache(self) -> str | None:
        """A cache finds its entries by equality, which may not show that a key has changed."""
        for cached in self.scan.caches:
            for key in keys_of(cached):
                if self._may_hide_a_change(key):
                    code = getattr(cached.__wrapped__, "__code__", None)
                    where = f"{place(code.co_filename, code.co_firstlineno)}: " if code else ""
                    return (
                        f"{where}the cache of {cached.__name__} takes a changed "
                        f"{type(key).__name__} for the same one; pass it the numbers that it needs"
                    )
        return None

    def _may_hide_a_change(self, key: Any) -> bool:
        cls: Any = type(key)
        if params := getattr(cls, "__dataclass_params__", None):
            if not all(field.compare for field in dataclasses.fields(cls)):
                return True
            if params.frozen:
                return False
        is_object = core_of(cls) is object and self._is_users(cls)
        return is_object and id(key) not in self.objects

    def _is_new(self, value: Any) -> bool:
        is_new = type(value) not in ATOMS and id(value) not in self.objects
        if is_new:
            self.objects[id(value)] = value
        return is_new

    def _watch(self, name: str, value: Any, contents: Lister) -> list[Any]:
        return self._watched.setdefault(id(value), (name, value, contents, contents(value)))[3]

    def _is_users(self, cls: Any) -> bool:
        return not _is_never_entered(cls) and self.scan.covers(cls.__module__)

    def _opened(self, name: str, value: Any) -> list[Any] | None:
        """Starts to watch it, and gives what it holds. None for an object of a library."""
        cls = type(value)
        if issubclass(cls, type):
            # The scan has the methods that the code names. Data may be reached by `getattr`.
            bases = list(filter(self._is_users, value.__mro__))
            members = partial(inventory.of_class, self.scan.words)
            held = [self._watch(base.__name__, base, members)[1::2] for base in bases]
            data = (each for members in held for each in members if type(each) is not FunctionType)
            return [cls, *data] if bases else []
        if cls is FunctionType:
            return self._of_function(value)
        if cls is MethodType:
            return [value.__func__, value.__self__]
        if cls in (tuple, frozenset):
            return list(value)
        if cls is CellType:
            return self._watch(name, value, gc.get_referents)
        if cls is partial:
            return [value.func, value.args, value.keywords, vars(value)]
        if hasattr(cls, "cache_clear"):
            return results_of(value)
        if base_in_c(cls).__name__ in _ARRAYS:
            self._watch(name, value, inventory.of_buffer)
            return None
        package = str(cls.__module__).partition(".")[0]
        is_standard = package in sys.stdlib_module_names
        is_plain = is_standard and (core_of(cls) or issubclass(cls, BaseException))
        if self._is_users(cls) or is_plain or cls is logging.LoggerAdapter:
            return [cls, *self._watch(name, value, inventory.of_object)]
        if cls in (logging.Logger, logging.RootLogger):
            self._watch(name, value, lambda logger: [logger.level, logger.disabled])
            return [value.parent, *filter(self._is_users_hook, (*value.handlers, *value.filters))]
        is_output = value is sys.stdout or value is sys.stderr
        if base_in_c(cls) in inventory.HIDDEN_STATE and not is_output:
            return self._watch(name, value, inventory.HIDDEN_STATE[base_in_c(cls)])
        if issubclass(cls, Iterator):
            if not hasattr(cls, "write"):  # How far it has got cannot be seen.
                self._unseen = self._unseen or cls.__name__
            elif isinstance(value, io.IOBase) and not is_output and _can_be_read(value):
                self.doubt = self.doubt or f"`{name}` is an open file, which outlives the call"
        elif package == "builtins":
            return _referents(value)  # Such as the list of a bound `append`.
        elif standard_package(base_in_c(cls).__module__) not in ("", *_SEEN_WHOLE):
            self._unseen = self._unseen or cls.__name__
        elif is_standard and package not in _ONLY_CACHE:
            return [*self._watch(name, value, inventory.of_object), *_referents(value)]
        return None

    def _opened_in_doubt(self, name: str, value: Any) -> list[tuple[str, Any]]:
        """For an object of a third-party package, and for all that it holds."""
        cls, parts = type(value), _referents(value)
        is_array = base_in_c(cls).__name__ in _ARRAYS
        is_cache = str(cls.__module__).partition(".")[0] in _ONLY_CACHE
        if id(value) not in self._watched and not (is_cache or _is_closed(cls)):
            self._of_libraries.add(id(value))
            contents: Lister = inventory.of_buffer if is_array else inventory.of_object
            if inventory.is_numpy_generator(value):
                contents = inventory.of_numpy_generator
            held = self._watch(name, value, contents)
            # Its attributes are watched with it, where a cached property is told from a change.
            own = getattr(value, "__dict__", None)
            parts = [*held, *(each for each in parts if each is not own)]
        parts += inventory.objects_in(value) if is_array else []
        return [(name, part) for part in parts]

    def _is_users_hook(self, hook: Any) -> bool:
        return type(hook) in (FunctionType, MethodType) or self._is_users(type(hook))

    def _of_function(self, function: FunctionType) -> list[Any]:
        module, file = str(function.__globals__.get("__name__")), source_file(function)
        is_ours = is_reference(file) or module.partition(".")[0] == "schedspec"
        if is_ours or not self.scan.covers(module, file):
            return []
        if self._globals_too:
            self._watch(module, function.__globals__, inventory.of_namespace)
        held = function.__defaults__, function.__kwdefaults__, function.__closure__
        return [vars(function), *held]


def _is_never_entered(code: Any) -> bool:
    return str(getattr(code, "__module__", "")).partition(".")[0] in _NEVER_ENTERED


def _start_of(code: CodeType) -> object:
    """The same for a function's own code and for its guarded kind."""
    return code.co_filename, code.co_firstlineno, code.co_name


def _can_be_read(file: io.IOBase) -> bool:
    return file is not sys.stdin and not file.closed and file.readable()


def _is_of_another_package(cls: type) -> bool:
    return not (standard_package(cls.__module__) or _is_closed(cls))


def _is_closed(cls: type) -> bool:
    is_code = issubclass(cls, type | FunctionType | ModuleType | CodeType)
    return is_code or cls.__module__ in _CONSTANTS or _is_never_entered(cls)


def _referents(value: Any) -> list[Any]:
    return [] if _is_closed(type(value)) else gc.get_referents(value)
