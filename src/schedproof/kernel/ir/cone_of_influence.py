"""Which leaves of which variables can affect how a program ends: its cone of influence.

Assumes: operations are pure and total, so only a `Raise`, a `GiveUp`, a write to memory and a loop
with no count have effects of their own. Those are always in the cone.

Sound because: the cone is closed under both data and control dependence, so two inputs that agree
on it end alike. The search stores only the cone of a state, and dead code is what lies outside.

Example: `fcfs` never reads `job.waited`. It is written each tick, but only from itself, so it is
outside the cone, and states that differ only in it are stored as one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from types import MappingProxyType
from typing import TypeAlias

from schedproof.kernel.ir import (
    Atom,
    Block,
    Call,
    Const,
    If,
    Jump,
    Label,
    Let,
    Loop,
    Op,
    Program,
    Sort,
    Statement,
    Var,
    nested,
)
from schedproof.kernel.ir.leaves import everything, moves, operands

EFFECTS = frozenset({Op.WRITE, Op.PREFETCH, Op.RELEASE, Op.OVERWRITE, Op.PROBE})
Watched: TypeAlias = Mapping[object, Collection[str]]
"""Functions whose loops a proof speaks of, and the variables that it names. None of it is dead."""
NOTHING_WATCHED: Watched = MappingProxyType({})


def _whole(atom: Atom) -> int:
    """A variable that takes no space must be defined all the same."""
    return everything(atom.type) or 1


class ConeOfInfluence:
    """Grows backwards from the result, the raises and the writes, until it stands still."""

    def __init__(
        self, program: Program, *, whole_values: bool = False, watched: Watched = NOTHING_WATCHED
    ) -> None:
        self._watched = watched
        self._program = program
        self._whole_values = whole_values
        self._masks: dict[Var, int] = defaultdict(int)
        self._needed: set[Statement] = set()
        self._contained: set[Statement] = set()
        self._served: dict[Let, int] = {}
        self._grew = False
        self._escapes([program.body])

    def of(self, atom: Atom) -> int:
        return 0 if isinstance(atom, Const) else self._masks.get(atom, 0)

    def items(self) -> Iterable[tuple[Var, int]]:
        return self._masks.items()

    def needs(self, statement: Statement) -> bool:
        return statement in self._needed

    def ask(self, result_mask: int) -> None:
        self._want(self._program.result, result_mask)
        self._grew = True
        while self._grew:
            self._grew = False
            self._visit(self._program.body.body)

    def _escapes(self, statements: list[Statement]) -> set[Label | None]:
        """The labels that these statements jump out to, with None for any effect."""
        found: set[Label | None] = set()
        for statement in statements:
            if isinstance(statement, Let) and statement.op not in EFFECTS:
                continue
            own = set().union(*map(self._escapes, nested(statement)))
            match statement:
                case Jump():
                    own = {statement.label}
                case Block() | Loop():
                    own.discard(statement.label)
                    if isinstance(statement, Loop) and statement.count is None:
                        own.add(None)  # it may never end
                    is_watched = isinstance(statement, Loop) and statement.function in self._watched
                    if is_watched or isinstance(statement, Call):
                        own.add(None)  # a proof speaks of it
                case If() | Sort():
                    pass
                case _:
                    own = {None}
            if not own:
                self._contained.add(statement)
            found |= own
        return found

    def _want(self, atom: Atom, mask: int) -> None:
        if isinstance(atom, Var) and mask & ~self._masks[atom]:
            self._masks[atom] |= _whole(atom) if self._whole_values else mask
            self._grew = True

    def _pass(self, label: Label, args: tuple[Atom, ...]) -> None:
        for param, arg in zip(label.params, args, strict=True):
            self._want(arg, self._masks.get(param, 0))

    def _visit(self, statements: list[Statement]) -> bool:
        is_any_needed = False
        for statement in reversed(statements):
            if isinstance(statement, Let):
                mask = self._masks.get(statement.target, 0)
                if not mask and statement.op not in EFFECTS:
                    continue
                if self._served.get(statement) != mask:
                    self._serve(statement, mask)
            elif not self._step(statement):
                continue
            self._needed.add(statement)
            is_any_needed = True
        return is_any_needed

    def _serve(self, let: Let, mask: int) -> None:
        self._served[let] = mask
        for source, start, to, size in moves(let):
            self._want(source, (mask >> to & (1 << size) - 1) << start)
            if self._whole_values:
                self._want(source, _whole(source))
        for operand in operands(let):
            self._want(operand, _whole(operand) if let.op is Op.FOREIGN else 1)

    def _step(self, statement: Statement) -> bool:
        is_contained = statement in self._contained
        match statement:
            case If():
                if not self._visit(statement.then) | self._visit(statement.otherwise):
                    return False
                self._want(statement.condition, 1)
            case Jump():
                self._pass(statement.label, statement.args)
            case Call():
                for each in (*statement.args, *statement.label.params):
                    self._want(each, _whole(each))
                self._visit(statement.body)
            case Block():
                if is_contained and not any(map(self.of, statement.label.params)):
                    return False
                self._visit(statement.body)
            case Loop():
                self._visit(statement.done)
                self._visit(statement.body)
                self._pass(statement.label, statement.initial)
                if statement.count is not None:
                    self._want(statement.count, 1)
                for name in self._watched.get(statement.function, ()):
                    if atom := statement.names.get(name, statement.over):
                        self._want(atom, _whole(atom))
            case Sort():
                if is_contained and not self.of(statement.target):
                    return False
                self._want(statement.compare.label.params[0], 1)
                self._visit([statement.compare])
                # Items are compared after they have been moved, so the target needs those leaves.
                compared = self.of(statement.left) | self.of(statement.right)
                self._want(statement.target, compared << 1 | 1)
                self._want(statement.source, self.of(statement.target))
        return True


def without_dead_code(program: Program, watched: Watched = NOTHING_WATCHED) -> Program:
    """Also drops the parameters of labels that nothing uses."""
    demand = ConeOfInfluence(program, whole_values=True, watched=watched)
    demand.ask(_whole(program.result))
    kept: dict[Label, list[bool]] = {program.body.label: [True]}
    defined: set[Atom] = set(program.params)

    def is_used(variable: Var) -> bool:
        return bool(demand.of(variable))

    def trimmed(label: Label, args: tuple[Atom, ...]) -> tuple[Atom, ...]:
        return tuple(arg for arg, keep in zip(args, kept[label], strict=True) if keep)

    def prune(statements: list[Statement]) -> None:
        statements[:] = [each for each in statements if demand.needs(each)]
        for statement in statements:
            if isinstance(statement, Block | Loop):
                label = statement.label
                kept[label] = list(map(is_used, label.params))
                label.params = tuple(filter(is_used, label.params))
                defined.update(label.params)
            if isinstance(statement, Let | Sort):
                defined.add(statement.target)
            elif isinstance(statement, Jump):
                statement.args = trimmed(statement.label, statement.args)
            elif isinstance(statement, Loop):
                statement.initial = trimmed(statement.label, statement.initial)
                statement.over = statement.over if statement.over in defined else None
                statement.names = {
                    name: atom
                    for name, atom in statement.names.items()
                    if isinstance(atom, Const) or atom in defined
                }
            for inner in nested(statement):
                prune(inner)

    prune(program.body.body)
    return program
