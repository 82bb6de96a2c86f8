"""Calling a compiled program."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from schedproof.kernel.ir import Program, Unsupported, largest_constant
from schedproof.kernel.native.assembly import Assembly, Site
from schedproof.kernel.native.emitter import Emitter, emit
from schedproof.kernel.native.jit import FirstCode, machine_code
from schedproof.kernel.native.layout import (
    ARGUMENTS,
    SCRATCH_END,
    SCRATCH_START,
    STOP_SITE,
    word_count,
)
from schedproof.kernel.native.memory import Cells

SCRATCH_WORDS = 1 << 23


class Frame(Cells):
    """What one thread needs to run native code."""

    def __init__(self, words: int, scratch_words: int = SCRATCH_WORDS, beyond: int = 0) -> None:
        """`beyond` more words follow the scratch memory, for what a program keeps for itself."""
        super().__init__(words)
        self._scratch = Cells(scratch_words + beyond)
        self.view[SCRATCH_START] = self._scratch.address
        self.view[SCRATCH_END] = self._scratch.address + 8 * scratch_words


class Emitted(NamedTuple):
    text: str
    sites: list[Site]
    result: slice
    """Where in the frame the result lies."""
    first: FirstCode | None = None
    """If it has been compiled already."""


def emitted(
    program: Program,
    *,
    trusted: Collection[str] = (),
    resume: bool = False,
    emitter: Emitter | None = None,
) -> Emitted:
    if largest_constant(program) >= 1 << 63:
        raise Unsupported("a constant is too large for native code")
    emitter = emitter or Emitter(Assembly(), program, trusted)
    start = ARGUMENTS + sum(word_count(param.type) for param in program.params)
    result = slice(start, start + word_count(program.result.type))
    return Emitted(emit(emitter, resume), emitter.code.sites, result)


class NativeFunction:
    def __init__(self, code: Emitted, *, cache: bool = False, thorough: bool = False) -> None:
        self._code = machine_code(code.text, code.first, cache, thorough)
        self.sites, self._result = code.sites, code.result

    def optimise(self) -> None:
        self._code.optimise()

    def expect(self, times: float) -> None:
        self._code.expect(times)

    def new_frame(self) -> Frame:
        return Frame(self._result.stop)

    def site(self, number: int) -> Site:
        return self.sites[number - 1]

    def run(self, frame: Frame, *arguments: int | Cells) -> list[int] | Site:
        """The words of the result, or where the program stopped."""
        view = frame.view
        view[STOP_SITE] = 0
        for slot, argument in enumerate(arguments, ARGUMENTS):
            view[slot] = argument if isinstance(argument, int) else argument.address
        self._code.run(frame.address)
        if view[STOP_SITE]:
            return self.site(view[STOP_SITE])
        return view[self._result].tolist()
