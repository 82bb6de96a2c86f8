"""The transition system that the engines check. It knows nothing of GPUs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import signature
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

from schedspec.wording import Wording

S = TypeVar("S")
E = TypeVar("E")

IF_SET = {"schedproof": "recorded only if set"}
"""The metadata of a field that was added later, so that older baselines and digests stay valid."""

# Both marks are hints for record fields. The engines check that they apply before using them.
Serial: TypeAlias = Annotated[int, "serial"]
"""A number of which only the order matters, such as an id. Engines may renumber it."""
Counter: TypeAlias = Annotated[int, "counter"]
"""A number that may grow for ever. Engines may stop counting where no decision can tell."""


@dataclass(frozen=True)
class Always:
    """Every reachable state satisfies `predicate`. A state that does not ends its run."""

    predicate: Callable[[Any], bool]


@dataclass(frozen=True)
class NeverRaises:
    """`step` never raises `error`. An exception counts against the closest class that is named."""

    error: type[Exception] = Exception


class Objection(Exception):
    """Says whom to blame for another exception, its `__context__`, which is the one to report."""


@dataclass(frozen=True)
class Drains:
    """From every reachable state, ticks alone leave no job live.

    On a machine with `repairs`, those that are enabled come before each tick, in any order.
    `work` is a hint for `prove`: a number that is never negative and that ticks should lower.
    `repairs_in_words` is printed with the verdict, to say what it counts on.
    """

    work: Callable[[Any], int] | None = None
    repairs_in_words: str = field(default="repairs come before ticks", metadata=IF_SET)


@dataclass(frozen=True)
class EveryJobLeaves:
    """In every run with endless ticks, every live job stops being live.

    `among` limits this to the jobs that it accepts. Its answer must not change while a job lives.
    `work` is a hint for `prove`: of a live job, a positive number that falls when it does not wait.
    `pool` is another: of a state, the number that a proved bound on waits calls G.
    A job that `served` accepts in endlessly many states need not leave.
    """

    among: Callable[[Any], bool] | None = None
    work: Callable[[Any], int] | None = None
    pool: Callable[[Any], int] | None = None
    served: Callable[[Any], bool] | None = field(default=None, metadata=IF_SET)


@dataclass(frozen=True)
class Eventually:
    """In every run with endless ticks, each state has one that satisfies `goal` at or after it.

    With `after`, that is asked only of the states that satisfy it.
    """

    goal: Callable[[Any], bool]
    after: Callable[[Any], bool] | None = None


@dataclass(frozen=True)
class NeverSpins:
    """No run with endless ticks has endless `churn` steps and, from some point on, no `progress`.

    Both are asked of the states before and after a step.
    """

    churn: Callable[[Any, Any], bool]
    progress: Callable[[Any, Any], bool]


Liveness: TypeAlias = Drains | EveryJobLeaves | Eventually | NeverSpins
"""The properties that only an endless run can violate. They need a tick."""
Property: TypeAlias = Always | NeverRaises | Liveness


@dataclass(frozen=True)
class AgainAndAgain:
    """Liveness is asked only of runs in which endlessly many states satisfy `predicate`."""

    predicate: Callable[[Any], bool]


@dataclass(frozen=True)
class FinitelyOften:
    """Liveness is asked only of runs in which the events that `matches` accepts stop in the end."""

    matches: Callable[[Any], bool]


Assumption: TypeAlias = AgainAndAgain | FinitelyOften


@dataclass(frozen=True, kw_only=True)
class Family(Generic[S, E]):
    """Machines with the same `step` but other sizes, which `prove` tries to cover at once."""

    starts: Callable[[S], bool]
    enabled: Callable[[S, E], bool]
    scope: str
    accepts: Callable[..., Any] | None = None
    """A hint: `step` calls this on a policy's answer, and works for any answer that it accepts."""
    is_elaborate: bool = False
    """A hint that a proof should know no more than that from the start."""


def _any_event(state: object, event: object) -> bool:
    return True


def _no_jobs(state: object) -> tuple[()]:
    return ()


def _itself(job: Any) -> Any:
    return job


def _every_tick(job: object) -> bool:
    return True


def _one_class(job: object) -> int:
    return 0


@dataclass(frozen=True, kw_only=True)
class Machine(Generic[S, E]):
    """States and events are immutable values, and every function here is pure."""

    initial: S
    events: Sequence[E]
    step: Callable[[S, E], S]
    properties: Mapping[str, Property]
    enabled: Callable[[S, E], bool] = _any_event
    tick: E | None = None
    """The one of `events` that lets time pass. It is always enabled. Liveness needs it."""
    live: Callable[[S], Sequence[Any]] = _no_jobs
    identity: Callable[[Any], int] = _itself
    """Tells a live job from the others, and stays the same until the job leaves."""
    waits: Callable[[Any], bool] = _every_tick
    """Whether a job, as it is after a tick, spent that tick waiting."""
    job_class: Callable[[Any], int] = _one_class
    """Worst waits are given by the class that a job has when it arrives."""
    assumptions: Mapping[str, Assumption] = field(default_factory=dict)
    """Fairness, each under the words that are printed with a liveness verdict."""
    repairs: Callable[[E], bool] | None = None
    """Accepts the events that restore health. Each is enabled only while there is harm to undo."""
    cost: Callable[[S, S], int] | None = None
    """What a tick wastes, from the states before and after it. It is never negative."""
    max_live: int | None = None
    essential: frozenset[str] = frozenset()
    """Names of record fields that `--no-reduce` keeps even if nothing reads them."""
    scope: str = "the machine's own events"
    family: Family[S, E] | None = None
    wording: Wording | None = None
    """How a story puts this machine's states, events and violations."""

    def __post_init__(self) -> None:
        if not isinstance(self.events, Sequence):  # An enum, say, or a generator.
            object.__setattr__(self, "events", tuple(self.events))


def default_of(function: Callable[..., Any], parameter: str) -> tuple[Any, ...]:
    """Empty if there is no such parameter. Otherwise it holds the default, or else None.

    Unlike `inspect.signature`, it is in the compiled subset.
    """
    found = signature(function).parameters.get(parameter)
    return () if found is None else (None if found.default is found.empty else found.default,)
