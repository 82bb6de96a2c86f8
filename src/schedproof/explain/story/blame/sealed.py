"""A copy of this process, for running users' code down paths that it would not take by itself.

Such a run may spoil a cache or call what a guard kept it from. So the copy has none of our open
files, may open none, and is thrown away.
"""

import os
import pickle
import signal
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from schedproof.explain.story.blame.recorder import Enough

T = TypeVar("T")
_CPU_SECONDS, _WALL_SECONDS = 2, 20
_HARMLESS = ("sys._getframe", "builtins.id", "object.__", "array.__new__", "function.__new__")


def in_a_copy(work: Callable[[], T]) -> T | None:
    """None if `work` raises or takes too long, and where processes cannot be copied."""
    if not hasattr(os, "fork"):
        return None
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        with os.fdopen(reading, "rb") as pipe:
            answer = pipe.read()
        os.waitpid(child, 0)
        return pickle.loads(answer) if answer.endswith(pickle.STOP) else None
    try:
        for alarm in (signal.SIGPROF, signal.SIGALRM):
            signal.signal(alarm, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
        signal.alarm(_WALL_SECONDS)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for number in {*map(int, os.listdir("/dev/fd"))} - {writing, nowhere}:  # noqa: PTH208
            os.dup2(nowhere, number)
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(pickle.dumps(work()))
    finally:
        os._exit(0)


def seal() -> Callable[[bool], None]:
    """Gives a switch. While it is on, any call out of the process ends the run that makes it."""
    state = [False]

    def refuse(event: str, arguments: Any) -> None:
        if state[0] and not event.startswith(_HARMLESS):
            raise Enough

    sys.addaudithook(refuse)
    return lambda is_on: state.__setitem__(0, is_on)
