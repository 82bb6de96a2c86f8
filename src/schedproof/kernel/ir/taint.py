"""Forward data flow: sets of tags, as bit masks, carried along with each leaf."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from schedproof.kernel.ir import Atom, Const, Jump, Label, Let, Loop, Op, Program, Sort, Var, walk
from schedproof.kernel.ir.leaves import moves, operands, width


class Taint:
    """`computed` gives the tags of an operation's own result from those of its operands."""

    def __init__(
        self,
        program: Program,
        inputs: Mapping[Var, Sequence[int]],
        computed: Callable[[Let, list[int]], int],
        constant: Callable[[Const], int] = lambda constant: 0,
    ) -> None:
        self._tags: dict[Var, list[int]] = {var: list(tags) for var, tags in inputs.items()}
        self._computed, self._constant = computed, constant
        statements = list(walk([program.body]))
        self._grew = True
        while self._grew:
            self._grew = False
            for statement in statements:
                match statement:
                    case Let():
                        self._let(statement)
                    case Jump():
                        self._pass(statement.label, statement.args)
                    case Loop():
                        self._pass(statement.label, statement.initial)
                        self._add(statement.index, 0, [constant(Const(0, statement.index.type))])
                    case Sort():
                        tags = self.of(statement.source)
                        self._add(statement.target, 0, tags)
                        self._add(statement.left, 0, tags[1:])
                        self._add(statement.right, 0, tags[1:])

    def of(self, atom: Atom) -> list[int]:
        if isinstance(atom, Const):
            return [self._constant(atom)] * width(atom.type)
        tags = self._tags.get(atom)
        if tags is None:
            tags = self._tags[atom] = [0] * width(atom.type)
        return tags

    def _add(self, variable: Var, start: int, more: Sequence[int]) -> None:
        tags = self.of(variable)
        for index, tag in enumerate(more, start):
            if tag & ~tags[index]:
                tags[index] |= tag
                self._grew = True

    def _pass(self, label: Label, args: tuple[Atom, ...]) -> None:
        for param, arg in zip(label.params, args, strict=True):
            self._add(param, 0, self.of(arg))

    def _let(self, let: Let) -> None:
        is_copy = False
        for move in moves(let):
            is_copy = True
            self._add(
                let.target, move.to, self.of(move.source)[move.start : move.start + move.size]
            )
        if let.op is Op.FLAG and isinstance(kinds := let.args[1], Const):
            self._add(let.target, 0, [kinds.value] * width(let.target.type))
        if not is_copy and width(let.target.type):
            own = self._computed(let, [self.of(arg)[0] for arg in operands(let)])
            self._add(let.target, 0, [own])
