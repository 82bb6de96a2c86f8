"""Steps that take one job away and bring another, where a job is known by its whole value.

The two may be one job that has changed, which would then seem to leave. They are taken for two jobs
only if, in some other step, the same event brings the second while the first stays and none leaves.

Sound because: a job has one value at a time, so values that are live together differ in whatever
tells jobs apart. And the event is seen to make the second out of no other job.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.holdings import stand_ins_in
from schedproof.kernel.cpython.liveness_marks import NO_IDENTITY


class Replacements:
    def __init__(self) -> None:
        self._replaced: set[tuple[int, Any, Any]] = set()
        """An event, a job that it took away and one that it brought."""
        self._joined: set[tuple[int, Any, Any]] = set()
        """An event, a job that it left in place and one that it brought."""

    def note(self, event: int, is_tick: bool, before: Sequence[Any], after: Sequence[Any]) -> None:
        """Of a step that brings a job."""
        old, new = set(before), set(after)
        # What a stand-in equals in one state says nothing of another.
        can_compare = not is_tick and not stand_ins_in([*before, *after])
        if not old <= new:
            if not can_compare:
                raise MachineFault(NO_IDENTITY)
            self._replaced.update(product([event], old - new, new - old))
        elif can_compare:
            self._joined.update(product([event], old, new - old))

    def require_other_jobs(self) -> None:
        """For the end of a search, since the step that shows it may come later."""
        if not self._replaced <= self._joined:
            raise MachineFault(NO_IDENTITY)
