"""What the prover is asked, and what it answers.

A predicate is a plain function whose parameter names pick its arguments: the claim's parameters,
and `result` in a conclusion. An invariant or a variant may also name the variables of the loop's
function, `lap` (the laps done), and in a loop over a list `visited` and `ahead`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from schedproof.kernel.ir import Location
from schedproof.kernel.ir.types import Type

Predicate = Callable[..., Any]


@dataclass(frozen=True)
class LoopProof:
    """For the `number`-th `for` or `while` statement of `function`, counted from 0."""

    function: Callable[..., Any]
    number: int = 0
    invariants: Sequence[Predicate] = ()
    variant: Callable[..., int] | None = None
    """A number that each lap lowers, and that is not negative when a lap starts."""
    lemmas: Sequence[Predicate] = ()
    """About the end of a lap. `old_x` is what `x` was at its start."""
    where: Mapping[str, int | Callable[..., int]] = field(default_factory=dict)
    """More names for those to use. A function takes some of the claim's parameters."""


@dataclass(frozen=True)
class Claim:
    """Under the premises, `function` ends, raises nothing and meets the conclusions."""

    function: Callable[..., Any]
    params: Mapping[str, Type]
    premises: Sequence[Predicate] = ()
    lemmas: Sequence[Predicate] = ()
    """Shown in order and then assumed. One that names `result` comes after the call."""
    conclusions: Sequence[Predicate] = ()
    loops: Sequence[LoopProof] = ()
    uses: "Sequence[Claim]" = ()
    """These are assumed at each call of their functions, so whoever asks must prove them too."""


@dataclass(frozen=True)
class Obligation:
    title: str
    proved: bool
    where: Location | None = None
    """The loop or the `raise` that it is about."""
    stated: Location | None = None
    """The predicate that it is about."""
    write: Callable[[], str] = field(default=str, compare=False)
    example: Callable[[], Mapping[str, Any]] = field(default=dict, compare=False)
    reason: str = ""

    @cached_property
    def values(self) -> Mapping[str, Any]:
        """If it is not proved: any that break it, and meet all that was assumed there.

        No run need reach them.
        """
        return self.example()

    @property
    def script(self) -> str:
        """Stand-alone SMT-LIB 2 that is unsatisfiable, if it is proved."""
        return self.write()


@dataclass(frozen=True)
class ClaimProof:
    obligations: Sequence[Obligation]
    """All of them, or else the first that failed."""

    @property
    def failed(self) -> Obligation | None:
        return next((each for each in self.obligations if not each.proved), None)

    @property
    def proved(self) -> bool:
        return self.failed is None
