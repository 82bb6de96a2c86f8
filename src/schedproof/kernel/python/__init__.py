"""The front end: from typed Python source to the IR that both back ends read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from schedproof.kernel.ir import Program, Unsupported
from schedproof.kernel.ir.cone_of_influence import NOTHING_WATCHED, Watched, without_dead_code
from schedproof.kernel.ir.types import Type
from schedproof.kernel.python.intrinsics import Part

__all__ = ["Program", "Unsupported", "lower", "part", "record", "recording", "tolerating"]

_recordings: ContextVar[tuple[list[Program], ...]] = ContextVar("recordings", default=())
_is_tolerated: ContextVar[Callable[[], bool]] = ContextVar("is_tolerated", default=lambda: False)


def lower(
    function: Callable[..., Any],
    params: Sequence[Type],
    result: Type | None = None,
    watched: Watched = NOTHING_WATCHED,
) -> Program:
    """The IR of `function` called with values of these types. Raises `Unsupported`.

    Whatever the function closes over or finds in its module is a compile-time constant.
    """
    program = _lowered(function, params, result, watched)
    record([program])
    return program


def record(programs: Sequence[Program]) -> None:
    """For programs that were lowered earlier, and that something now rests on again."""
    for recorded in _recordings.get():
        recorded += programs


def part(function: Callable[..., Any], params: Sequence[Type], result: Type | None = None) -> Part:
    """It is recorded, and so cross-checked, within each program that calls it."""
    return Part(_lowered(function, params, result, NOTHING_WATCHED))


def _lowered(
    function: Callable[..., Any], params: Sequence[Type], result: Type | None, watched: Watched
) -> Program:
    # Imported here so that the IR's data types load without the front end.
    from schedproof.kernel.python.coverage import noting
    from schedproof.kernel.python.lowering.program import lower_program

    with noting() as lowered:
        program = lower_program(function, params, result, _is_tolerated.get())
    program.lowered = frozenset(lowered)
    return program if program.has_parts else without_dead_code(program, watched)


@contextmanager
def tolerating(is_tolerated: Callable[[], bool]) -> Iterator[None]:
    """Meanwhile, if that says so, a statement outside the subset becomes a `GiveUp`."""
    token = _is_tolerated.set(is_tolerated)
    try:
        yield
    finally:
        _is_tolerated.reset(token)


@contextmanager
def recording() -> Iterator[list[Program]]:
    """Collects every program that is lowered meanwhile, so that none escapes the cross-check."""
    programs: list[Program] = []
    token = _recordings.set((*_recordings.get(), programs))
    try:
        yield programs
    finally:
        _recordings.reset(token)
