"""An exception from a machine: where the user should look, and which property it breaks."""

import linecache
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import FrameType, FunctionType

import schedspec.machine
from schedproof.inputs import shown
from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.watchdog import Hang
from schedproof.kernel.huge_ints import is_too_large
from schedspec.machine import NeverRaises, Objection

_LONGEST_MESSAGE = 400


class MachineFault(Exception):
    """The machine breaks the rules for machines, so nothing can be checked."""


class NotDeterministic(MachineFault):
    """A step was seen to use or change something that no state holds."""


@dataclass(frozen=True)
class Failure:
    error: type[BaseException]
    message: str
    file: str = ""
    line: int = 0
    source: str = ""

    @property
    def hung(self) -> bool:
        return issubclass(self.error, Hang)

    @property
    def ran_out(self) -> bool:
        """Of time, memory, stack or digits, none of which the compiled engines count."""
        is_spent = issubclass(self.error, Hang | MemoryError | RecursionError)
        return is_spent or is_too_large(self.error, self.message)

    @property
    def where(self) -> str:
        return place(self.file, self.line) if self.file else ""

    @property
    def what(self) -> str:
        if self.hung:
            return f"the step {self.message or 'did not return'}"
        return f"{self.error.__name__}: {self.message}" if self.message else self.error.__name__

    def __str__(self) -> str:
        return f"{self.where}: {self.what}" if self.file else self.what


def as_raised(error: BaseException) -> BaseException:
    return error.__context__ if isinstance(error, Objection) and error.__context__ else error


def describe(error: BaseException) -> Failure:
    error = as_raised(error)
    try:
        message = str(error)
    except KeyboardInterrupt:
        raise
    except BaseException:  # As from a stand-in for an id in a KeyError. Its log has the read.
        message = ""
    if len(message) > _LONGEST_MESSAGE:
        message = message[:_LONGEST_MESSAGE] + "..."
    file, line = nearest_user_line(reversed(list(traceback.walk_tb(error.__traceback__))))
    return Failure(type(error), message, file, line, linecache.getline(file, line).strip())


def blamed(machine: AnyMachine, error: type[BaseException]) -> str | None:
    """The property that names the closest base class of `error`."""
    for cls in (*error.__mro__, Exception):
        for name, rule in machine.properties.items():
            if isinstance(rule, NeverRaises) and rule.error is cls:
                return name
    return None


def nearest_user_line(innermost_first: Iterable[tuple[FrameType, int | None]]) -> tuple[str, int]:
    """The innermost line that a user wrote, or failing that one of a library or of schedspec."""
    best, best_distance = ("", 0), _OURS
    for frame, line in innermost_first:
        if frame.f_code.co_filename == _WATCHDOG_FILE:
            if best_distance < _OURS:
                break  # what lies further out called the tool, and is no part of the machine
            continue
        distance = _distance_from_user(frame.f_code.co_filename)
        if distance < best_distance:
            best = frame.f_code.co_filename, line or _line_before(frame)
            best_distance = distance
    return best


def place(file: str, line: int) -> str:
    return f"{shown(Path(file))}:{line}"


def is_library(file: str) -> bool:
    """Whether a file belongs to Python, to an installed package or to this tool."""
    return _distance_from_user(file) > _REFERENCE


def source_file(function: FunctionType) -> str:
    """Code that a library writes as it runs has no file, and belongs to the module that it sees."""
    file, home = function.__code__.co_filename, function.__globals__.get("__file__")
    is_generated = file.startswith("<") and not is_library(file)
    return home if is_generated and isinstance(home, str) and is_library(home) else file


def is_reference(file: str) -> bool:
    """Whether a file belongs to schedspec."""
    return _distance_from_user(file) == _REFERENCE


_USER, _REFERENCE, _INSTALLED, _OURS = range(4)
_WATCHDOG_FILE = str(Path(__file__).with_name("watchdog.py"))


@cache
def _distance_from_user(file: str) -> int:
    path = Path(file)
    if file.startswith("<"):
        return _OURS if file.startswith(("<frozen", "<string>", "<schedproof")) else _USER
    if path.is_relative_to(Path(__file__).parents[2]):
        return _USER if path.is_relative_to(Path(__file__).parents[2] / "bundled") else _OURS
    if path.is_relative_to(Path(schedspec.machine.__file__).parent):
        return _REFERENCE
    if "site-packages" in path.parts or "dist-packages" in path.parts:
        return _INSTALLED
    return _OURS if path.is_relative_to(Path(traceback.__file__).parent) else _USER


def _line_before(frame: FrameType) -> int:
    """The jump that closes a loop, where a hang is often caught, may have no line of its own."""
    lines = [n for start, _, n in frame.f_code.co_lines() if n and start <= frame.f_lasti]
    return lines[-1] if lines else frame.f_code.co_firstlineno
