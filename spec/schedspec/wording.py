"""How a machine tells its counterexamples in its own words. No verdict depends on any of this."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """A run that has replayed. `events[i]` leads from `states[i]` to `states[i + 1]`."""

    property: str
    states: tuple[Any, ...]
    events: tuple[Any, ...]
    loop: int | None
    """In a lasso, `events[loop:]` repeat for ever."""
    victim: int | None
    """The identity of a job that never leaves."""
    error: str | None
    """The message of the exception that ends the run. The last state is then the one before."""


@dataclass(frozen=True, kw_only=True)
class Wording:
    """Every part is optional. One that raises gives way to the general words, with a remark."""

    sentence: Callable[[Counterexample], str | None] | None = None
    """What goes wrong, to whom, and why. None leaves it to the general sentence."""
    event: Callable[[Any, Any, Any], str] | None = None
    """From the state before, the event and the state after: what happened."""
    state: Callable[[Any], Mapping[str, str]] | None = None
    """A few labelled parts of a state, such as one for each queue. Each becomes a column."""
    job: Callable[[int], str] | None = None
    """The name of a job, from its identity."""
    waits_for: Callable[[Any], Iterable[tuple[str, str]]] | None = None
    """The wait-for graph of a state, as pairs of the names of who waits and what it waits for."""
    source: Callable[..., Any] | None = None
    """The function whose lines the HTML page follows, with all that it calls. Else `step`."""
    remarks: Callable[[Mapping[str, str]], Mapping[str, str]] | None = None
    """From the verdicts by property, a note for some of them: what they mean taken together."""
    has_other_jobs: bool = False
    """`live` gives only some of the jobs, so there is no warning if none of those ever waits."""
