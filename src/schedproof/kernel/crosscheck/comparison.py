"""Runs each program in the interpreter and its function in CPython, on the same inputs."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle
from random import Random
from types import FrameType
from typing import Any

from schedproof.kernel import ir
from schedproof.kernel.cpython.failure import describe, is_library, is_reference, place
from schedproof.kernel.cpython.watchdog import Hang, Watchdog
from schedproof.kernel.crosscheck.concolic import inputs_for_new_branches
from schedproof.kernel.crosscheck.inputs import Inputs, constants_of
from schedproof.kernel.crosscheck.outcomes import NOT_COMPARED
from schedproof.kernel.ir.interpreter import (
    Interpreter,
    Misfit,
    NoAnswer,
    Plain,
    Raised,
    can_interpret,
    from_plain,
    to_plain,
)
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.records import NUMBERS
from schedproof.kernel.ir.types import Seq, Struct, Type, Union
from schedproof.kernel.python.coverage import dead_lines

_FUEL_FOR_ONE_RUN = 40_000
_COST_OF_A_RUN = 400
_LEAST_RUNS = 6
_MOST_CHOICES = 100
_LONGEST_TEXT = 300
_ADVICE = "This is a fault in schedproof, unless the code is not deterministic. Please report it"


def first_difference(
    programs: Sequence[ir.Program], examples: Iterable[Any], effort: int
) -> str | None:
    """In words, an input on which a program and CPython differ."""
    sizes = {p: sum(1 for _ in ir.walk([p.body])) for p in _distinct(programs) if can_interpret(p)}
    inputs = Inputs(examples, constants_of(sizes))
    with Watchdog() as watchdog:
        # The largest is the step of a machine, whose results are inputs for the others.
        for program in sorted(sizes, key=lambda each: -sizes[each]):
            fuel = effort * sizes[program] // sum(sizes.values())
            if difference := _Comparison(program, inputs, watchdog).search(fuel):
                advice = "" if difference == NOT_COMPARED else f". {_ADVICE}"
                return f"{_origin(program)}{difference}{advice}"
    return None


def _distinct(programs: Sequence[ir.Program]) -> Iterable[ir.Program]:
    """An engine that tries again lowers the same functions again."""

    def key(program: ir.Program) -> object:
        function, *inlined = program.sources
        codes = tuple(getattr(each, "__code__") for each in inlined)  # noqa: B009
        return id(function), codes, tuple(param.type for param in program.params)

    return {key(program): program for program in programs}.values()


def _of_the_user(program: ir.Program) -> list[Callable[..., Any]]:
    files = ((function, function.__code__.co_filename) for function in program.sources[1:])
    return [function for function, file in files if not (is_library(file) or is_reference(file))]


def _origin(program: ir.Program) -> str:
    codes = (function.__code__ for function in _of_the_user(program))
    return next((f"{place(code.co_filename, code.co_firstlineno)}: " for code in codes), "")


class _DeadLines:
    """Calls a function, and notes the first line that it runs of those that the IR leaves out."""

    def __init__(self, program: ir.Program) -> None:
        self.run = ""
        self._lines = dead_lines(_of_the_user(program), program.lowered)
        self._files = {file for file, _ in self._lines}

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        if not self._lines:
            return function(*args)
        outer = sys.gettrace()
        sys.settrace(self._trace)
        try:
            return function(*args)
        finally:
            sys.settrace(outer)

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        file = frame.f_code.co_filename
        if event == "line" and (file, frame.f_lineno) in self._lines:
            self.run = self.run or place(file, frame.f_lineno)
        return self._trace if file in self._files else None


class _Comparison:
    def __init__(self, program: ir.Program, inputs: Inputs, watchdog: Watchdog) -> None:
        self._program, self._inputs, self._watchdog = program, inputs, watchdog
        self._type = Struct(tuple, tuple(param.type for param in program.params))
        self._interpreter = Interpreter(program)
        self._compared = self._spent = 0
        self._dead = _DeadLines(program)
        self._is_learning, self._has_keys = True, _has_keys(self._type)
        self._pioneers: list[Plain] = []
        """The inputs that took some side of a branch first."""

    def search(self, fuel: int) -> str | None:
        for args in self._inputs_to_try(fuel):
            if difference := self._try(args):
                return difference
        return None if self._compared else NOT_COMPARED

    def _inputs_to_try(self, fuel: int) -> Iterator[Plain]:
        usual: list[tuple[int, Plain]] = []
        while len(usual) < _LEAST_RUNS or self._spent < fuel // 5:
            before = self._spent
            yield (args := self._inputs.usual(self._type))
            usual.append((self._spent - before - _COST_OF_A_RUN + 1, args))
        self._is_learning = False
        # An input that does little work, such as an arrival, has little to show.
        work, inputs = zip(*usual, strict=True)
        for runs, args in enumerate(cycle(Random(0).choices(inputs, work, k=_MOST_CHOICES))):
            if runs >= _LEAST_RUNS and self._spent >= fuel:
                break
            yield self._inputs.unusual(self._type, args)
        yield from inputs_for_new_branches(self._interpreter, self._type, self._pioneers)

    def _try(self, drawn: Plain) -> str | None:
        self._spent += _COST_OF_A_RUN
        try:
            # Keys that are drawn twice are one key in Python.
            args = self._watchdog.call(from_plain, self._type, drawn)
            plain = to_plain(self._type, args) if self._has_keys else drawn
        except (Exception, Hang):
            return None
        sides = len(self._interpreter.sides_taken)
        try:
            expected = self._interpreter(plain, _FUEL_FOR_ONE_RUN)
        except Raised as raised:
            expected = raised
        except NoAnswer:
            return None
        finally:
            self._spent += _FUEL_FOR_ONE_RUN - self._interpreter.fuel
        if len(self._interpreter.sides_taken) > sides:
            self._pioneers.append(plain)
        difference = self._in_cpython(args, expected)
        if not (difference or self._dead.run):
            return None
        difference = difference or f"it leaves out {self._dead.run}, and CPython runs that line"
        shown = ", ".join(map(_text, from_plain(self._type, plain)))
        return f"the compiled code and CPython differ for {shown}: {difference}"

    def _in_cpython(self, args: tuple[Any, ...], expected: Plain) -> str | None:
        type_ = self._program.result.type
        try:
            actual = self._watchdog.call(self._dead.call, self._program.sources[0], *args)
        except Hang:
            return None
        except BaseException as error:
            if isinstance(expected, Raised) and type(error) is expected.error:
                self._compared += 1
                return None
            if isinstance(error, KeyboardInterrupt):
                raise
            if isinstance(error, MemoryError):
                return None  # every verdict assumes that there is enough
            return f"it {_outcome(type_, expected)}, and CPython raises {describe(error)}"
        self._compared += 1
        if isinstance(expected, Raised) or not _is_same(type_, expected, actual):
            return f"it {_outcome(type_, expected)}, and CPython gives {_text(actual)}"
        if self._is_learning:
            self._inputs.learn(type_, expected)
        return None


def _has_keys(type_: Type) -> bool:
    is_keyed = getattr(type_, "cls", None) in (dict, set, frozenset, *NUMBERS)
    return is_keyed or any(map(_has_keys, parts(type_)))


def _is_same(type_: Type, expected: Plain, actual: Any) -> bool:
    try:
        plain = to_plain(type_, actual)
    except (Misfit, AttributeError):
        return False
    return bool(plain == expected or _unordered(type_, plain) == _unordered(type_, expected))


def _unordered(type_: Type, value: Plain) -> Plain:
    """With each set as a set, since CPython holds its items in another order."""
    match type_:
        case Struct():
            return tuple(map(_unordered, type_.fields, value))
        case Union() if type(number := from_plain(type_, value)) is float:
            return number.hex()  # an infinity may be a member of its own, or a float like any other
        case Union():
            return value[0], _unordered(type_.members[value[0]], value[1])
        case Seq():
            items = [_unordered(type_.item, item) for item in value]
            return (len(items), frozenset(items)) if type_.cls in (set, frozenset) else tuple(items)
    return value


def _outcome(type_: Type, expected: Plain) -> str:
    if isinstance(expected, Raised):
        return f"raises {expected.error.__name__}"
    return f"gives {_text(from_plain(type_, expected))}"


def _text(value: Any) -> str:
    try:
        text = repr(value)
    except Exception:
        return f"a {type(value).__name__}"
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."
