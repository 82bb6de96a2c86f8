"""The typed IR: one structured program in SSA form, with every call inlined.

A variable is assigned once and is visible from there to the end of its statement list, nested
lists included. Values leave a list only as the arguments of a `Jump`. Operations are pure and
total, because the front end guards each index and divisor with an explicit `Raise`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, Final, NamedTuple, TypeAlias

from schedproof.inputs import shown
from schedproof.kernel.ir.types import Type, Unit


class Location(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{shown(Path(self.file))}:{self.line}:{self.column}"


class Unsupported(Exception):
    """The source is outside the subset. It is never approximated."""

    def __init__(self, cause: str, where: Location | None = None, rewrite: str = "") -> None:
        super().__init__(cause)
        self.cause, self.where, self.rewrite = cause, where, rewrite
        self.others: tuple[Unsupported, ...] = ()
        """The obstacles that come after this one."""

    def __str__(self) -> str:
        place = f"{self.where}: " if self.where else ""
        own = place + self.cause + (f"; {self.rewrite}" if self.rewrite else "")
        return ". Also ".join([own, *map(str, self.others)])


# Atoms are made by the thousand, and a frozen dataclass takes three times as long to make.
@dataclass(eq=False, slots=True)
class Var:
    number: Final[int]
    type: Final[Type]
    name: Final[str] = ""
    """The Python variable that it stands for, if any."""


@dataclass(eq=False, slots=True)
class Const:
    """An int, a bool, or the one value of a `Unit` type."""

    value: Final[Any]
    type: Final[Type]

    # A user's object may have an `__eq__` of its own, so only its `Unit` is compared.
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Const) or self.type != other.type:
            return False
        return isinstance(self.type, Unit) or bool(self.value == other.value)

    def __hash__(self) -> int:
        return hash(self.type if isinstance(self.type, Unit) else self.value)


Atom: TypeAlias = Var | Const


class Op(Enum):
    ADD = auto()
    SUB = auto()
    MUL = auto()
    FLOORDIV = auto()  # rounds down as Python does; the divisor is not 0
    MOD = auto()  # has the sign of the divisor, which is not 0
    BITAND = auto()
    BITOR = auto()
    BITXOR = auto()
    SHL = auto()  # the count is not negative
    SHR = auto()
    LT = auto()
    LE = auto()
    EQ = auto()  # of two ints
    NOT = auto()
    AND = auto()  # of two bools, both evaluated
    OR = auto()
    SELECT = auto()  # (condition, then, otherwise), of any one type
    MAKE = auto()  # a struct from its fields
    FIELD = auto()  # field `index` of a struct
    WRAP = auto()  # a union from its member `index`
    TAG = auto()  # the index of the member that a union holds
    UNWRAP = auto()  # member `index`, which the union does hold
    EMPTY = auto()
    LEN = auto()
    ITEM = auto()  # (seq, i), with 0 <= i < len
    APPEND = auto()  # (seq, item); on any path, a variable is appended to at most once
    STORE = auto()  # (seq, i, item): a copy with item i replaced
    SLICE = auto()  # (seq, low, high), with 0 <= low <= high <= len
    CONCAT = auto()
    COPY = auto()  # the same items, as the target's class; may be appended to on its own
    FLOAT = auto()  # function number `index` of `floats`
    FOREIGN = auto()  # (constant function, args...): the bool that CPython gives; never native
    PROBE = auto()  # (bool): sets that one of the two words at the address `index`; see `probes`
    BOUND = auto()  # (key): the key, unless a search binds it to something; see `native.unknowns`
    # The rest is for the search kernels, and native only.
    READ = auto()  # (buffer, i)
    WRITE = auto()  # (buffer, i, value)
    PREFETCH = auto()  # (buffer, i)
    MIX = auto()  # see `intrinsics`, for this and those below
    MARK = auto()
    RELEASE = auto()
    FLAG = auto()  # (value, constant kinds)
    OVERWRITE = auto()
    CARRY = auto()

    __hash__ = object.__hash__  # An enum's own is written in Python, and every pass looks up ops.


@dataclass(eq=False)
class Let:
    target: Var
    op: Op
    args: tuple[Atom, ...]
    index: int = 0
    where: Location | None = None


@dataclass(eq=False)
class If:
    """A branch that does not end in a `Jump`, `Raise` or `GiveUp` goes on after the `If`."""

    condition: Atom
    then: list[Statement]
    otherwise: list[Statement]


@dataclass(eq=False)
class Label:
    params: tuple[Var, ...] = ()


@dataclass(eq=False)
class Jump:
    """Leave the enclosing `Block` of `label`, or start the next lap of its `Loop`."""

    label: Label
    args: tuple[Atom, ...] = ()


@dataclass(eq=False)
class Block:
    """`body` never runs off its end. The label's parameters are visible after the block."""

    label: Label
    body: list[Statement]


@dataclass(eq=False)
class Call(Block):
    """A block that is one call of `function`, and whose one parameter is the result."""

    function: Callable[..., Any]
    args: tuple[Atom, ...]
    where: Location | None = None


@dataclass(eq=False)
class Loop:
    """The label's parameters start as `initial`, and `index` counts the laps from 0.

    With a `count`, `done` runs in place of `body` once `index >= count`. Neither runs off its end,
    so a loop is left only by a jump to an enclosing label, a `Raise` or a `GiveUp`.
    """

    label: Label
    initial: tuple[Atom, ...]
    index: Var
    count: Atom | None
    body: list[Statement]
    done: list[Statement]
    where: Location | None = None
    over: Atom | None = None
    """The sequence, where lap `index` visits its item `index`."""
    function: Callable[..., Any] | None = None
    """The Python function that `where` is in."""
    names: dict[str, Atom] = field(default_factory=dict)
    """That function's variables at the start of a lap."""
    is_speculative: bool = False
    """CPython may not run it, so a real run can go on where it never ends."""


@dataclass(eq=False)
class Sort:
    """`target` is `source` in stable order.

    `compare` says whether item `left` must come before item `right`, by a jump to its label with
    one bool. It is a strict weak order, and may give up but never raises.
    """

    target: Var
    source: Atom
    left: Var
    right: Var
    compare: Block
    where: Location | None = None


@dataclass(eq=False)
class Raise:
    """The program ends with an exception. Handled ones have become jumps."""

    error: type[BaseException]
    where: Location | None = None


@dataclass(eq=False)
class GiveUp:
    """Only CPython can tell what happens here. Reaching this is never a result."""

    cause: str
    where: Location | None = None
    premise: str = ""
    """If there is one, a proof may assume that this is not reached, and must then state that."""
    is_repeat: bool = False
    """No run reaches it, since the same computation has failed before wherever this one would."""


Statement: TypeAlias = Let | If | Jump | Block | Loop | Sort | Raise | GiveUp


@dataclass(eq=False)
class Program:
    """`body` has one parameter in its label: the result."""

    params: tuple[Var, ...]
    body: Block
    sources: tuple[Callable[..., Any], ...] = ()
    """The function that this is the IR of, and then those that were inlined into it."""
    premises: frozenset[str] = frozenset()
    """In words, what must be true for the program to do as CPython does."""
    lowered: frozenset[Location] = frozenset()
    """The places in those functions that the front end did not take for dead."""
    tables: frozenset[Statement] = frozenset()
    """The statements at the start of `body` that only build constants."""
    has_parts: bool = False
    """It shares statements with other programs, so nothing may change them."""

    @property
    def result(self) -> Var:
        return self.body.label.params[0]


def nested(statement: Statement) -> tuple[list[Statement], ...]:
    match statement:
        case If():
            return statement.then, statement.otherwise
        case Block():
            return (statement.body,)
        case Loop():
            return statement.body, statement.done
        case Sort():
            return ([statement.compare],)
    return ()


def walk(statements: list[Statement]) -> Iterator[Statement]:
    pending = statements[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if not isinstance(statement, Let):
            for inner in reversed(nested(statement)):
                pending += inner[::-1]


def can_return(program: Program) -> bool:
    """False if every path raises, gives up or loops."""
    whole = program.body
    return any(isinstance(each, Jump) and each.label is whole.label for each in walk([whole]))


def largest_constant(program: Program) -> int:
    """The size of the largest int that the program names."""
    atoms: list[Atom | None] = []
    for statement in walk([program.body]):
        if isinstance(statement, Let | Jump):
            atoms += statement.args
        elif isinstance(statement, Loop):
            atoms += [*statement.initial, statement.count]
    sizes = (abs(a.value) for a in atoms if isinstance(a, Const) and type(a.value) is int)
    return max(sizes, default=0)
