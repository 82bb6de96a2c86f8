"""Finds the lists that start empty before a loop, and gain at most one item in each of its laps."""

from collections import defaultdict

from schedproof.kernel.ir import (
    Atom,
    Block,
    Jump,
    Label,
    Let,
    Loop,
    Op,
    Program,
    Statement,
    Var,
    nested,
    walk,
)
from schedproof.tools.simulate.long_lists.fusion import uses_of


class GrowingLists:
    def __init__(self, program: Program) -> None:
        self.reserved: dict[Loop, list[Var]] = defaultdict(list)
        """The empty lists that are given an item's room for each lap."""
        self.sure: set[Let] = set()
        """The appends that therefore always have room."""
        self.makers: dict[Atom, tuple[Loop, Let]] = {}
        """The loop that makes a list, where one append gives it an item in every lap."""
        lets = [each for each in walk([program.body]) if isinstance(each, Let)]
        self._empty = {let.target for let in lets if let.op is Op.EMPTY}
        self._lengths = {let.target for let in lets if let.op is Op.LEN}
        self._uses = uses_of(program)
        self._visit([program.body])

    def _visit(self, statements: list[Statement]) -> None:
        for each in statements:
            if isinstance(each, Block):
                self._note_maker(each)
            if not isinstance(each, Loop) or each.count is None:
                for inner in nested(each):
                    self._visit(inner)
                continue
            # Not the loops within: for them, the unused room could add up to a square.
            self._visit(each.done)
            for position, atom in enumerate(each.initial):
                is_fresh = isinstance(atom, Var) and atom in self._empty and self._uses[atom] == 1
                if is_fresh and each.count in self._lengths:
                    self._follow(each, position)

    def _note_maker(self, block: Block) -> None:
        loop = block.body[-1]
        if not isinstance(loop, Loop) or not loop.done or len(loop.initial) != 1:
            return
        if loop.initial[0] not in self._empty:
            return
        jumps = [each for each in walk(block.body) if isinstance(each, Jump)]
        ends = [(jump, jump.args) for jump in jumps if jump.label is block.label]
        laps = [jump for jump in jumps if jump.label is loop.label]
        match loop.body[-2:]:
            case [Let(op=Op.APPEND) as append, Jump() as lap] if (
                laps == [lap]
                and (append.args[:1], lap.args) == (loop.label.params, (append.target,))
                and ends == [(loop.done[0], loop.label.params)]
            ):
                self.makers[block.label.params[0]] = loop, append

    def _follow(self, loop: Loop, position: int) -> None:
        gained: dict[Atom, int] = {loop.label.params[position]: 0}
        jumps: dict[Label, list[Jump]] = defaultdict(list)
        appends = []

        def visit(statements: list[Statement]) -> None:
            for each in statements:
                for inner in nested(each):
                    visit(inner)
                if isinstance(each, Jump):
                    jumps[each.label].append(each)
                elif isinstance(each, Let) and each.op is Op.APPEND and each.args[0] in gained:
                    gained[each.target] = gained[each.args[0]] + 1
                    appends.append(each)
                elif isinstance(each, Block):
                    for index, param in enumerate(each.label.params):
                        sources = [jump.args[index] for jump in jumps[each.label]]
                        if sources and all(source in gained for source in sources):
                            gained[param] = max(gained[source] for source in sources)

        visit(loop.body)
        if all(gained.get(jump.args[position], 2) <= 1 for jump in jumps[loop.label]):
            empty = loop.initial[position]
            assert isinstance(empty, Var)
            self.reserved[loop].append(empty)
            self.sure.update(let for let in appends if gained[let.target] == 1)
