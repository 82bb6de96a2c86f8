"""Finds the loops that do nothing until an item's key equals a given int, such as `x in list`."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from schedproof.kernel.ir import (
    Atom,
    Block,
    Const,
    If,
    Jump,
    Let,
    Loop,
    Op,
    Program,
    Sort,
    Statement,
    Var,
    nested,
)
from schedproof.kernel.ir.cone_of_influence import EFFECTS, ConeOfInfluence
from schedproof.kernel.ir.types import BOOL


class FieldPath(NamedTuple):
    """A field of a field of `root`, and so on. Of a sequence, it is that of each item."""

    root: Atom
    fields: tuple[int, ...]


class Scan(NamedTuple):
    keys: FieldPath
    wanted: FieldPath
    found: Jump | None
    """Where a match leaves the loop, if it makes no difference which item it is."""


class Scans:
    """Only a scan that a loop repeats over one and the same list repays an index."""

    def __init__(self, program: Program, demand: ConeOfInfluence) -> None:
        self._needs = demand.needs
        self.at: dict[Loop, Scan] = {}
        self.indexed_before: dict[Loop, list[FieldPath]] = defaultdict(list)
        self._lets: dict[Atom, Let] = {}
        self._depths: dict[Atom, int] = {}
        self._visit(program.body.body, [], set())

    def _visit(
        self, statements: list[Statement], loops: list[Loop], indexed: set[FieldPath]
    ) -> None:
        """`indexed` gains the indexes that are sure to be built by the end of the statements."""
        for each in filter(self._needs, statements):
            if isinstance(each, Let):
                self._lets[each.target] = each
            if isinstance(each, Let | Sort):
                self._depths[each.target] = len(loops)
            if isinstance(each, Sort):
                self._depths.update(dict.fromkeys((each.left, each.right), len(loops) + 1))
            elif isinstance(each, Block):
                self._depths.update(dict.fromkeys(each.label.params, len(loops)))
                self._visit(each.body, loops, indexed if _is_one_loop(each) else set(indexed))
            elif isinstance(each, Loop):
                self._loop(each, loops, indexed)
            else:
                for inner in nested(each):
                    self._visit(inner, loops, set(indexed))

    def _loop(self, loop: Loop, loops: list[Loop], indexed: set[FieldPath]) -> None:
        self._depths.update(dict.fromkeys((*loop.label.params, loop.index), len(loops) + 1))
        self._visit(loop.body, [*loops, loop], set(indexed))
        self._visit(loop.done, [*loops, loop], set(indexed))
        if scan := self._scan(loop, len(loops)):
            repeating = loops[self._depths.get(scan.keys.root, 0) :]
            if scan.keys in indexed or repeating:
                self.at[loop] = scan
            if scan.keys not in indexed and repeating:
                wanted = self.indexed_before[repeating[0]]
                wanted += [] if scan.keys in wanted else [scan.keys]
        indexed.update(self.indexed_before.get(loop, ()))

    def _path(self, atom: Atom, depth: int) -> FieldPath:
        """Back through the fields that are taken within the loop."""
        let = self._lets.get(atom)
        if let is None or let.op is not Op.FIELD or self._depths[atom] <= depth:
            return FieldPath(atom, ())
        root, fields = self._path(let.args[0], depth)
        return FieldPath(root, (*fields, let.index))

    def _scan(self, loop: Loop, depth: int) -> Scan | None:
        length = self._lets.get(loop.count) if loop.count else None
        tests = [each for each in loop.body if isinstance(each, Let) and each.op is Op.EQ]
        if length is None or length.op is not Op.LEN or not tests:
            return None
        sides = [self._path(arg, depth) for arg in tests[0].args]
        for key, wanted in (sides, sides[::-1]):
            item = self._lets.get(key.root)
            is_item = item and item.op is Op.ITEM and item.args == (length.args[0], loop.index)
            if is_item and self._depths.get(wanted.root, 0) <= depth:
                end = _followed(loop.body, {tests[0].target: Const(False, BOOL)})
                if end and end.label is loop.label and end.args == loop.label.params:
                    return Scan(
                        FieldPath(length.args[0], key.fields), wanted, _found(loop, tests[0])
                    )
        return None


def _found(loop: Loop, test: Let) -> Jump | None:
    end = _followed(loop.body, {test.target: Const(True, BOOL)})
    if end is None or end.label is loop.label or loop.label.params:
        return None
    last = loop.done[0]
    is_plain = isinstance(last, Jump) and all(isinstance(a, Const) for a in (*end.args, *last.args))
    return end if is_plain else None


def _is_one_loop(block: Block) -> bool:
    return all(isinstance(each, Let) for each in block.body[:-1]) and isinstance(
        block.body[-1], Loop
    )


def _followed(statements: list[Statement], known: dict[Atom, Atom]) -> Jump | None:
    """The jump that ends the statements, if what is `known` decides every branch on the way."""
    for position, each in enumerate(statements):
        if isinstance(each, Let) and each.op not in EFFECTS:
            negated = known.get(each.args[0]) if each.op is Op.NOT else None
            if isinstance(negated, Const):
                known[each.target] = Const(not negated.value, BOOL)
        elif isinstance(each, Jump):
            return Jump(each.label, tuple(known.get(arg, arg) for arg in each.args))
        elif isinstance(each, If):
            condition = known.get(each.condition, each.condition)
            if isinstance(condition, Var):
                return None
            taken = each.then if condition.value else each.otherwise
            return _followed([*taken, *statements[position + 1 :]], known)
        elif isinstance(each, Block):
            end = _followed(each.body, known)
            if end is None or end.label is not each.label:
                return end
            known.update(zip(each.label.params, end.args, strict=True))
        else:
            return None
    return None
