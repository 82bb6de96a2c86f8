"""Tells on standard error what long work is doing. Short work shows nothing."""

import time
from collections.abc import Sequence
from typing import TextIO

from schedproof.explain.terminal import Terminal
from schedproof.inputs import on_one_line

_QUIET_SECONDS = 1.0
_LOG_SECONDS = 5.0


class Progress:
    """One line that rewrites itself on a terminal, and an occasional line in a log."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._rewrites = stream.isatty()
        self._started = time.monotonic()
        self._next = _QUIET_SECONDS if self._rewrites else _LOG_SECONDS
        self._shown = 0

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._shown:
            self._write("\r" + " " * self._shown + "\r")

    def show(self, done: int, total: int, activities: Sequence[str]) -> None:
        elapsed = time.monotonic() - self._started
        if elapsed < self._next or not activities:
            return
        line = on_one_line(f"[{done}/{total}, {elapsed:.0f} s] " + " | ".join(activities))
        if self._rewrites:
            line = line[: (Terminal.of(self._stream).width or 80) - 1]
            self._write("\r" + line.ljust(self._shown))
            self._shown, self._next = len(line), elapsed + 0.1
        else:
            self._write(line + "\n")
            self._next = elapsed + 2 * _LOG_SECONDS

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
