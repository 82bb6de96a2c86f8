"""The checks around each use of an int in the user's code: overflow, and stand-ins."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from schedproof.kernel.ir import Atom, Const, Let, Location, Op, Program, walk
from schedproof.kernel.ir.taint import Taint
from schedproof.kernel.ir.types import INT
from schedproof.kernel.native import choices, gap_arithmetic, integers, stand_ins
from schedproof.kernel.native.assembly import Assembly, Site, Stop
from schedproof.kernel.native.stand_ins import OPEN, TIED, UNCHOSEN, UNCHOSEN_BASE

_KEEP_OPEN = (Op.ADD, Op.SUB, Op.MUL, Op.FLOORDIV)
_COMPARISONS = (Op.LT, Op.LE, Op.EQ)


class Shift(NamedTuple):
    moved: Atom
    by: int


def shift_of(let: Let) -> Shift | None:
    """If it adds a small constant, for which an unchosen int need not be chosen."""
    match let.op, let.args:
        case (Op.ADD, (moved, Const(by)) | (Const(by), moved)) if abs(by) < choices.MAX_OFFSET:
            return Shift(moved, by)
        case (Op.SUB, (moved, Const(by))) if abs(by) < choices.MAX_OFFSET:
            return Shift(moved, -by)
    return None


class Guards:
    """Only the ints that a stand-in can flow to pay for a check."""

    def __init__(
        self,
        code: Assembly,
        program: Program,
        trusted: Collection[str],
        word_of: Callable[[Atom], str],
    ) -> None:
        self._code, self._trusted, self._word = code, trusted, word_of
        lets = (each for each in walk([program.body]) if isinstance(each, Let))
        has_flags = any(let.op is Op.FLAG or let.op is Op.BOUND for let in lets)
        self._kinds = Taint(program, {}, self._kinds_of_result) if has_flags else None

    def trusts(self, where: Location | None) -> bool:
        return where is not None and where.file in self._trusted

    def _kinds_of_result(self, let: Let, kinds: list[int]) -> int:
        if let.op not in _KEEP_OPEN or self.trusts(let.where):
            return 0
        return (kinds[0] | kinds[1]) & (OPEN | TIED | (UNCHOSEN if shift_of(let) else 0))

    def _kind(self, atom: Atom) -> int:
        return self._kinds.of(atom)[0] if self._kinds and atom.type is INT else 0

    def _call(self, routine: Callable[..., int], *words: str | int) -> str:
        return self._code.call(routine, "%choices", *words)

    def _either(self, bit: str, rare: Callable[[], str], usual: Callable[[], str]) -> str:
        code, after = self._code, self._code.junction(1)
        for side, compute in zip(code.fork(bit), (rare, usual), strict=True):
            code.enter(side)
            code.jump(after, [compute()])
        return code.enter(after)[0]

    def _is_unchosen(self, word: str) -> str:
        return self._code.test("sge", word, UNCHOSEN_BASE)

    def _chosen(self, atom: Atom) -> str:
        word = self._word(atom)
        if not self._kind(atom) & UNCHOSEN:
            return word
        choose = partial(self._call, choices.value_of, word)
        return self._either(self._is_unchosen(word), choose, lambda: word)

    def _stop_if_open(self, atom: Atom, word: str, where: Location | None) -> None:
        if self._kind(atom) & OPEN:
            is_open = integers.is_beyond_limit(self._code, word)
            self._code.stop_at(Site(Stop.UNDECIDED, where), only_if=is_open)

    def exact(self, atoms: tuple[Atom, ...], where: Location | None) -> dict[Atom, str]:
        """For those that may be stand-ins, the plain int. An open one stops the program."""
        words = {}
        for atom in () if self.trusts(where) else filter(self._kind, atoms):
            words[atom] = self._chosen(atom)
            self._stop_if_open(atom, words[atom], where)
        return words

    def compute(self, let: Let) -> str:
        code, words = self._code, [self._word(arg) for arg in let.args]
        if self.trusts(let.where):
            return integers.unchecked(code, let.op, *words)
        kinds, plainly = self._kind(let.args[0]) | self._kind(let.args[-1]), self._of_chosen
        if kinds & UNCHOSEN and (shift := shift_of(let)):
            word = self._word(shift.moved)
            moved = partial(self._call, choices.plus, word, shift.by)
            return self._either(self._is_unchosen(word), moved, partial(plainly, let, words))
        if kinds == UNCHOSEN and let.op in _COMPARISONS:
            larger = code.choose(code.test("sgt", *words), *words)
            compared = partial(self._compared, let.op, *words)
            return self._either(self._is_unchosen(larger), compared, partial(plainly, let, words))
        return plainly(let, [self._chosen(arg) for arg in let.args])

    def _compared(self, op: Op, left: str, right: str) -> str:
        less = partial(self._call, choices.less)
        if op is Op.LT:
            return less(left, right)
        denial = less(right, left)
        if op is Op.EQ:
            denial = self._code.binary("or", denial, less(left, right))
        return self._code.binary("xor", denial, 1)

    def _of_chosen(self, let: Let, words: list[str]) -> str:
        code, kinds = self._code, self._kind(let.args[0]) | self._kind(let.args[-1])
        table = gap_arithmetic.OF_TIED if kinds & TIED else stand_ins.OF_OPEN
        if not (kinds & OPEN and let.op in table):
            for arg, word in zip(let.args, words, strict=True):
                self._stop_if_open(arg, word, let.where)
            return integers.checked(code, let.op, words, let.where, narrow=bool(self._kinds))
        slow, after = code.junction(), code.junction(1)
        for arg, word in zip(let.args, words, strict=True):
            if self._kind(arg) & OPEN:
                code.leave_if(integers.is_beyond_limit(code, word), slow, [])
        code.jump(after, [integers.checked(code, let.op, words, let.where, narrow=True)])
        code.enter(slow)
        answer = code.call(table[let.op], *words)
        is_undecided = code.test("sle", answer, stand_ins.UNDECIDED)
        code.stop_at(Site(Stop.UNDECIDED, let.where), answer, only_if=is_undecided)
        code.jump(after, [answer])
        return code.enter(after)[0]
