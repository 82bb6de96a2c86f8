"""Writes the sorts of `sorting` into a program, around its own comparison."""

from collections.abc import Callable
from functools import cache
from typing import Any

from schedproof.kernel.ir import Let, Op, Program
from schedproof.kernel.ir.types import INT, Buffer
from schedproof.kernel.native.assembly import Assembly
from schedproof.kernel.native.emitter import Emitter
from schedproof.kernel.native.sequences import Words
from schedproof.kernel.python import lower
from schedproof.tools.simulate.long_lists import sorting

MARKS = "marks"
"""Stands for the buffer of that name."""


@cache
def _lowered(sort: Callable[..., Any]) -> Program:
    return lower(sort, [INT, *[Buffer(64)] * (sort.__code__.co_argcount - 1)])


class Sorter(Emitter):
    def __init__(
        self,
        code: Assembly,
        sort: Callable[..., Any],
        comes_before: Callable[[str, str], str],
        mark_word: int = 0,
    ) -> None:
        super().__init__(code, _lowered(sort), [sorting.__file__])
        self._before, self._mark_word = comes_before, mark_word

    def _let(self, let: Let) -> Words:
        if let.op is Op.MIX:
            return [self._before(*map(self._word, let.args))]
        if let.op in (Op.READ, Op.WRITE) and self._word(let.args[0]) == MARKS:
            record, *value = map(self._word, let.args[1:])
            return self._access(let.op, let.args[0].type, [record, str(self._mark_word), *value])
        return super()._let(let)
