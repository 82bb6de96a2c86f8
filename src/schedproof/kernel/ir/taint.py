"""Forward data flow: sets of tags, as bit masks, carried along with each leaf."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import or_
from typing import Any

from schedproof.kernel.ir import Atom, Const, Jump, Label, Let, Loop, Op, Program, Sort, Var, walk
from schedproof.kernel.ir.leaves import moves, operands, width

Tags = list[int]
"""One set for each leaf of a value."""


class Taint:
    """`computed` gives the tags of an operation's own result from those of its operands.

    With `repeats`, the result begins with the next value of the first parameter, as a step's does.
    """

    def __init__(
        self,
        program: Program,
        inputs: Mapping[Var, Sequence[int]],
        computed: Callable[[Let, list[int]], int],
        constant: Callable[[Const], int] = lambda constant: 0,
        *,
        repeats: bool = False,
    ) -> None:
        self._tags: dict[Var, Tags] = {var: list(tags) for var, tags in inputs.items()}
        self._constant = constant
        self._flows: list[tuple[Tags | list[Tags], slice | Let, Tags, slice]] = []
        """Some tags of one value, or an operation on several, and the tags that these add to."""
        for statement in walk([program.body]):
            match statement:
                case Let():
                    self._let(statement)
                case Jump():
                    self._pass(statement.label, statement.args)
                case Loop():
                    self._pass(statement.label, statement.initial)
                    self._copy(self.of(Const(0, statement.index.type)), statement.index)
                case Sort():
                    tags = self.of(statement.source)
                    self._copy(tags, statement.target)
                    self._copy(tags, statement.left, start=1)
                    self._copy(tags, statement.right, start=1)
        if repeats:
            self._copy(self.of(program.result), program.params[0])
        while self._spread(computed):
            pass

    def of(self, atom: Atom) -> Tags:
        if isinstance(atom, Const):
            return [self._constant(atom)] * width(atom.type)
        tags = self._tags.get(atom)
        if tags is None:
            tags = self._tags[atom] = [0] * width(atom.type)
        return tags

    def _copy(self, source: Tags, variable: Var, start: int = 0) -> None:
        target = self.of(variable)
        self._flows.append((source, slice(start, start + len(target)), target, slice(None)))

    def _pass(self, label: Label, args: tuple[Atom, ...]) -> None:
        for param, arg in zip(label.params, args, strict=True):
            self._copy(self.of(arg), param)

    def _let(self, let: Let) -> None:
        target, copied = self.of(let.target), moves(let)
        for source, start, to, size in copied:
            flow = self.of(source), slice(start, start + size), target, slice(to, to + size)
            self._flows.append(flow)
        if let.op is Op.FLAG and isinstance(kinds := let.args[1], Const):
            self._copy([kinds.value] * len(target), let.target)
        if target and not copied:
            # A float has two leaves, and an empty sequence only its length.
            own = slice(1 if let.op is Op.EMPTY else len(target))
            self._flows.append((list(map(self.of, operands(let))), let, target, own))

    def _spread(self, computed: Callable[[Let, list[int]], int]) -> bool:
        """Takes each flow once. False if that added nothing."""
        grew = False
        source: Any
        for source, how, target, place in self._flows:
            if isinstance(how, Let):
                more = [computed(how, [tags[0] for tags in source])] * place.stop
            else:
                more = source[how]
            if more != (old := target[place]) and (new := list(map(or_, old, more))) != old:
                target[place], grew = new + old[len(new) :], True
        return grew
