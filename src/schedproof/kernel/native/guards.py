"""The checks around each use of an int in the user's code: overflow, and stand-ins."""

from __future__ import annotations

from collections.abc import Callable, Collection

from schedproof.kernel.ir import Atom, Let, Location, Op, Program, walk
from schedproof.kernel.ir.taint import Taint
from schedproof.kernel.ir.types import INT
from schedproof.kernel.native import gap_arithmetic, integers, stand_ins
from schedproof.kernel.native.assembly import Assembly, Site, Stop
from schedproof.kernel.native.stand_ins import OPEN, TIED, UNCHOSEN, UNCHOSEN_BASE

_KEEP_OPEN = (Op.ADD, Op.SUB, Op.MUL, Op.FLOORDIV)


class Guards:
    """Only the ints that a stand-in can flow to pay for a check."""

    def __init__(
        self,
        code: Assembly,
        program: Program,
        trusted: Collection[str],
        word_of: Callable[[Atom], str],
        inline: Callable[[Callable[[int, int], int], list[str]], str],
    ) -> None:
        self._code, self._trusted, self._word, self._inline = code, trusted, word_of, inline
        has_flags = any(isinstance(let, Let) and let.op is Op.FLAG for let in walk([program.body]))
        self._kinds = Taint(program, {}, self._kinds_of_result) if has_flags else None

    def trusts(self, where: Location | None) -> bool:
        return where is not None and where.file in self._trusted

    def _kinds_of_result(self, let: Let, kinds: list[int]) -> int:
        keeps_open = let.op in _KEEP_OPEN and not self.trusts(let.where)
        return (kinds[0] | kinds[1]) & (OPEN | TIED) if keeps_open else 0

    def _kind(self, atom: Atom) -> int:
        return self._kinds.of(atom)[0] if self._kinds and atom.type is INT else 0

    def insist(self, atoms: tuple[Atom, ...], where: Location | None, allowed: int = 0) -> None:
        """Stop if any of these is a stand-in, other than of the `allowed` kind."""
        code = self._code
        for atom in () if self.trusts(where) else atoms:
            kind = self._kind(atom) & ~allowed
            if kind & UNCHOSEN:
                is_unchosen = code.test("sge", self._word(atom), UNCHOSEN_BASE)
                code.stop_at(Site(Stop.UNCHOSEN, where), self._word(atom), only_if=is_unchosen)
            if kind & OPEN:
                is_open = integers.is_beyond_limit(code, self._word(atom))
                code.stop_at(Site(Stop.UNDECIDED, where), only_if=is_open)

    def compute(self, let: Let) -> str:
        code, words = self._code, [self._word(arg) for arg in let.args]
        if self.trusts(let.where):
            return integers.unchecked(code, let.op, *words)
        kinds = self._kind(let.args[0]) | self._kind(let.args[-1])
        table = stand_ins.OF_OPEN if kinds & OPEN else stand_ins.OF_UNCHOSEN
        table = gap_arithmetic.OF_TIED if kinds & TIED else table
        handled = (kinds & OPEN or kinds) if let.op in table else 0
        self.insist(let.args, let.where, handled)
        if not handled:
            return integers.checked(code, let.op, words, let.where, narrow=bool(self._kinds))
        slow, after = code.junction(), code.junction(1)
        for arg in let.args:
            if self._kind(arg) & handled:
                code.leave_if(integers.is_beyond_limit(code, self._word(arg)), slow, [])
        code.jump(after, [integers.checked(code, let.op, words, let.where, narrow=True)])
        code.enter(slow)
        answer = self._inline(table[let.op], words)
        is_undecided = code.test("sle", answer, stand_ins.UNDECIDED)
        if handled == OPEN:
            code.stop_at(Site(Stop.UNDECIDED, let.where), answer, only_if=is_undecided)
        else:
            first = code.choose(code.test("sge", words[0], UNCHOSEN_BASE), *words)
            code.stop_at(Site(Stop.UNCHOSEN, let.where), first, only_if=is_undecided)
        code.jump(after, [answer])
        return code.enter(after)[0]
