"""A proof as a list of steps in the order in which the program gets to them.

A step may use only those before it. That is what keeps an invariant from proving itself.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from schedproof.kernel.ir import GiveUp, Label, Location, Raise
from schedproof.kernel.ir.types import Type
from schedproof.kernel.logic.terms import TRUE, Term

Named: TypeAlias = Mapping[str, tuple[Type, Term]]


@dataclass(eq=False)
class Guess:
    """An inferred invariant or variant. If one of its goals fails, all its parts are dropped."""

    by_example: bool = False
    """Showing it may take the items that give sums their signs."""
    alone: bool = False
    """It may need inequalities between sums that hold only where this very guess would fail."""


@dataclass(frozen=True)
class Part:
    formula: Term
    guess: Guess | None = None


@dataclass(frozen=True)
class Assume:
    parts: list[Part]


@dataclass(frozen=True, eq=False)
class Show:
    """A part that is no guess must follow. With `one_of`, some part must."""

    title: str
    parts: list[Part]
    where: Location | None = None
    stated: Location | None = None
    named: Callable[[], Named] = field(default=dict)
    """The variables to print if it fails."""
    one_of: bool = False
    is_hard: bool = True
    """Whether inequalities between sums are worth looking for at the first attempt."""
    case: Term = TRUE
    """It is shown only for this case, which is written into it and into all that is known."""


@dataclass(frozen=True)
class Failure:
    """Where the program raises or gives up. It must be shown not to, and is then assumed not to."""

    condition: Term
    stop: Raise | GiveUp

    @property
    def denial(self) -> str:
        if isinstance(self.stop, Raise):
            return f"{self.stop.error.__name__} is never raised"
        return f"it never happens that {self.stop.cause}"


@dataclass(frozen=True)
class Aside:
    """Steps whose assumptions nothing after them needs."""

    steps: "list[Step]"
    named: Callable[[], Named] = field(default=dict, compare=False)
    """The variables to print if one of them fails."""


Step: TypeAlias = Assume | Show | Failure | Aside


def formulas(steps: Iterable[Step]) -> Iterator[Term]:
    for step in steps:
        if isinstance(step, Failure):
            yield step.condition
        elif isinstance(step, Aside):
            yield from formulas(step.steps)
        else:
            yield from (part.formula for part in step.parts)


class Exit(NamedTuple):
    """A jump. Of a list of exits, the first whose condition is true is taken."""

    condition: Term
    label: Label
    args: tuple[Term, ...]
