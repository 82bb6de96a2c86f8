"""What an engine is asked, and what it answers."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Generic, TypeVar

from schedproof.kernel.any_machine import Event, State

T = TypeVar("T")


class Verdict(StrEnum):
    PROVED = "proved"
    HOLDS = "holds"
    TESTED = "tested"
    VIOLATED = "violated"
    UNKNOWN = "unknown"


SLIPS = (AttributeError, NameError, TypeError)
"""A predicate that raises one of these is more likely mistyped than meant to refuse its input."""
MAY_END_EARLY = (
    "some runs may end early, with an exception or a broken invariant; this holds up to that point"
)
"""The warning of an engine that could not rule it out. A whole search knows better."""
GAVE_WAY = "a number keeps growing and the states may never repeat, so the budget was not used up"


@dataclass(frozen=True)
class Run:
    """Events applied in turn to `initial`. In a lasso, `events[loop:]` repeat for ever."""

    initial: State
    events: tuple[Event, ...]
    loop: int | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One engine's answer on one property. Its runs are neither shrunk nor trusted yet."""

    property: str
    verdict: Verdict
    engine: str
    scope: str
    reason: str = ""
    """For `unknown`: why, and what to try."""
    bars_passing: bool = False
    """For `unknown`: nothing was checked, or no check can be trusted, so no engine may pass it."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    counterexample: Run | None = None
    beyond_scope: Run | None = None
    """A violation by another member of the machine's family."""
    states: int | None = None
    worst_wait: Mapping[int, int | None] | None = None
    worst_wait_scope: str = ""
    """Once findings are merged: that of the search, where the verdict's own may be any size."""
    is_worst_wait_replayed: bool = False
    wait_bound: str | None = None
    """For `proved`: no job waits longer, with Q live jobs of up to D work each in a pool of G."""
    proof_sketch: tuple[str, ...] = ()
    """With a `wait_bound`: the ranking that was found and why it gives that bound, in sentences."""


def _ignore(message: object = None) -> None:
    pass


@dataclass(frozen=True)
class Later(Generic[T]):
    """Work that is done when its result is asked for, unless another core has begun it."""

    result: Callable[[], T]
    cancel: Callable[[], None] = _ignore


@dataclass(frozen=True, kw_only=True)
class Options:
    """The budgets hold for one engine on one subject. Running out of one ends in `unknown`."""

    seconds: float = 120.0
    states: int = 50_000_000
    memory_bytes: int = 4 << 30
    reduce: bool = True
    cache: bool = True
    seed: int = 0
    runs: int = 200
    """How many random runs `fuzz` makes."""
    recheck: bool = False
    """Have cvc5 check each obligation of a proof again."""
    export: Path | None = None
    """A folder for the obligations of proofs, as SMT-LIB 2."""
    settled: Collection[str] = ()
    """The properties that an earlier engine has shown within the scope. Only more is news."""
    expects_proof: bool = False
    """Some property must be `proved`, so that is worth every effort, even if all are `settled`."""
    gives_way: bool = False
    """Other engines follow, so a search that seems endless may stop with `GAVE_WAY`."""
    replays_worst_wait: bool = False
    aside: Callable[[Callable[[], Any]], Later[Any]] = Later
    """Takes work that changes nothing, and whose result can be pickled."""
    progress: Callable[[str], None] = _ignore


class InternalFault(Exception):
    """Two parts of schedproof disagree, so no verdict can be trusted."""
