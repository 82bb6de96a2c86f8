"""One lap of a loop, as every later lap must repeat it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from schedproof.kernel.any_machine import Event
from schedproof.kernel.cpython.liveness_marks import Marks


@dataclass(frozen=True)
class Lap:
    events: Sequence[Event]
    marks: Marks
    expected: Sequence[int]
    """The marks of each event. A loop is fair, or stuck, for ever only if they never change."""
    victim: Any = None
    """The identity of a job that stays live, and is no outsider."""
