"""Finds the user's functions in a machine, and swaps their code for the guarded kind."""

import sys
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython import safe_uses
from schedproof.kernel.cpython.callees import Callees
from schedproof.kernel.cpython.failure import is_library, is_reference, place, source_file
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.holdings import reached
from schedproof.kernel.cpython.lasting import Lasting
from schedproof.kernel.cpython.reads import ReadLog
from schedproof.kernel.cpython.rewriting import guarded_code
from schedproof.kernel.cpython.stand_in_numbers import StandIn
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.python.source import definition_of


class GuardedCode:
    """While this is entered, the user's code can use a stand-in only in ways that are safe."""

    def __init__(
        self, machine: AnyMachine, read_log: ReadLog, lasting: Lasting | None = None
    ) -> None:
        scan = lasting.scan if lasting else HiddenInputScan(machine)
        self._packages = scan.packages - sys.stdlib_module_names - {"schedspec"}
        self._swaps: dict[FunctionType, tuple[CodeType, CodeType]] = {}
        self._known: dict[int, Any] = {}
        self._is_entered = False
        self._guards = Callees(read_log, cache(self._is_understood), self._is_guarded, scan.covers)
        self._guards.lasting = lasting
        self._adopt(machine)

    def __enter__(self) -> None:
        self._is_entered = True
        for function, (_, guarded) in self._swaps.items():
            function.__code__ = guarded

    def __exit__(self, *exception: object) -> None:
        self._is_entered = False
        for function, (plain, _) in self._swaps.items():
            function.__code__ = plain

    def called(self, function: Any) -> Any:
        """What to call in its place. A built-in such as `tuple` has no code to rewrite."""
        return function if type(function) is FunctionType else self._guards.callee(function)

    def _adopt(self, root: object) -> None:
        """Python calls a property or an operator unasked, so all that can be reached is taken."""
        for value in reached([root], lambda each: id(each) not in self._known and self._owns(each)):
            if type(value) is FunctionType and self._owns(value) and not self._has_guards(value):
                self._guard(value)
        self._known[id(root)] = root

    def _guard(self, function: FunctionType) -> None:
        code = function.__code__
        if function in self._swaps or _is_generated(function):
            return
        if _is_stale(function) or (guarded := guarded_code(code, self._guards)) is None:
            self._guards.read_log.doubt = (
                f"the source of {code.co_name} ({place(code.co_filename, code.co_firstlineno)}) "
                "cannot be found, so its use of ids and counters was checked only on a sample"
            )
            return
        self._swaps[function] = code, guarded
        self._remember(guarded)
        if self._is_entered:
            function.__code__ = guarded

    def _remember(self, code: CodeType) -> None:
        self._known[id(code)] = code
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._remember(constant)

    def _has_guards(self, function: FunctionType) -> bool:
        return id(function.__code__) in self._known

    def _is_guarded(self, value: Any) -> bool:
        """What is imported during a step is first met here."""
        if isinstance(value, type):
            if self._owns(value) and id(value) not in self._known:
                self._adopt(value)
            return self._owns(value) or value.__module__.startswith("schedspec.")
        if type(value) is not FunctionType:
            return False
        if not self._has_guards(value) and self._owns(value) and id(value) not in self._known:
            self._adopt(value)
        return self._has_guards(value)

    def _is_understood(self, cls: type) -> bool:
        return issubclass(cls, StandIn) or all(
            base in safe_uses.CLASSES or self._is_guarded(base) for base in cls.__mro__
        )

    def _owns(self, value: Any) -> bool:
        if type(value) is FunctionType:
            name, file = value.__globals__.get("__name__"), source_file(value)
            if file == "<string>":
                return not _is_generated(value) and not str(name).startswith("schedspec.")
        else:
            module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
            if module is None:
                return True  # a script that was loaded and forgotten
            name, file = module.__name__, vars(module).get("__file__") or ""
            if not file:  # built into Python, or a folder of modules
                return name not in sys.stdlib_module_names
        is_installed = str(name).partition(".")[0] in self._packages
        return not is_reference(file) and (is_installed or not is_library(file))


def _is_stale(function: FunctionType) -> bool:
    """The guarded code is made from the file, which may have been edited since its import."""
    try:
        definition_of(function)
    except Unsupported:
        return True
    return False


def _is_generated(function: FunctionType) -> bool:
    """By `dataclass` or `namedtuple`. Such methods only store, compare, hash or print fields."""
    is_method = function.__name__.startswith("__")
    return function.__code__.co_filename == "<string>" and is_method
