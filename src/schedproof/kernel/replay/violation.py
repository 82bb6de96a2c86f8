"""A counterexample that has replayed on the Python source."""

from dataclasses import dataclass

from schedproof.kernel.any_machine import State
from schedproof.kernel.cpython.failure import Failure
from schedproof.kernel.findings import Run


@dataclass(frozen=True, kw_only=True)
class Violation:
    property: str
    run: Run
    states: tuple[State, ...]
    """`states[i]` comes before `run.events[i]`. An event that raised leaves the state as it was."""
    victim: int | None = None
    """The identity of a job that never leaves."""
    failure: Failure | None = None
    beyond_scope: bool = False
    repeats: str = ""
    """For a lasso, why its loop goes on for ever."""
    pumped: bool = False
    """It took Z3 to show that."""
