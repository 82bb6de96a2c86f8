"""The limits of one search."""

import threading
import time

from schedproof.kernel.findings import Options

_PROGRESS_SECONDS = 0.25


class OutOfBudget(Exception):
    """The search stops short, so nothing can be said to hold."""


class Budget:
    def __init__(self, options: Options) -> None:
        self.options = options
        self._reported = time.monotonic()
        self._deadline = self._reported + options.seconds
        self._reporting = threading.Lock()

    def extend(self, seconds: float) -> None:
        """A search that ran out of time may still hold a lasso, which takes time to find."""
        self._deadline = max(self._deadline, time.monotonic() + seconds)

    def need_time(self, doing: str) -> None:
        now = time.monotonic()
        if now > self._deadline:
            raise OutOfBudget(f"the time budget of {self.options.seconds:g} s ran out")
        if now > self._reported + _PROGRESS_SECONDS:
            self._reported = now
            with self._reporting:
                self.options.progress(doing)

    def need_states(self, states: int) -> None:
        if states > self.options.states:
            raise OutOfBudget(f"the budget of {self.options.states:,} states ran out")

    def need_memory(self, size: int) -> None:
        if size > self.options.memory_bytes:
            raise OutOfBudget(
                f"the memory budget of {self.options.memory_bytes >> 20:,} MB ran out"
            )
