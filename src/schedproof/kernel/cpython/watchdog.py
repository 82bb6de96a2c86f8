"""Calls into users' code that cannot hang the tool or write on its standard output."""

import io
import mmap
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

T = TypeVar("T")

SECONDS = 2.0
MEMORY_BYTES = 512 << 20
_POLL_SECONDS = 0.02
# A call that sleeps uses no CPU. The factor is large so that a busy computer raises no alarm.
_WALL_CLOCK_FACTOR = 15
# One long gap between polls is the garbage collector or a suspended process, not the call's fault.
_LONGEST_PAUSE = 0.5


class Hang(BaseException):
    """A call did not return. It is no `Exception`, so that `except Exception` lets it pass."""


class _Discard(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


class Watchdog:
    """Within `with`, `call` raises `Hang` in a function that spins or eats memory."""

    def __init__(self, seconds: float = SECONDS, memory_bytes: int = MEMORY_BYTES) -> None:
        self.seconds = seconds
        self._memory_bytes = memory_bytes
        self._calls = 0
        self._running = 0
        self._complaint = ""
        self._firing = threading.Lock()

    def __enter__(self) -> Self:
        self._streams = sys.stdin, sys.stdout
        sys.stdin, sys.stdout = io.StringIO(), _Discard()
        self._watched = threading.get_ident()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="watchdog", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        sys.stdin, sys.stdout = self._streams
        self._closed.set()
        self._thread.join()

    def call(self, function: Callable[..., T], *args: Any) -> T:
        self._running = self._calls = self._calls + 1
        try:
            result = function(*args)
        except BaseException as error:
            self._running = 0
            if self._complaint and (complaint := self._stand_down()) and isinstance(error, Hang):
                error.args = (complaint,)
            raise
        self._running = 0
        if self._complaint and (complaint := self._stand_down()):
            raise Hang(complaint)  # the function caught the first one
        return result

    def _stand_down(self) -> str:
        with self._firing:
            # To withdraw an alarm leaves CPython 3.11 spinning under `sys.settrace`. Use it up.
            try:
                _raise_in(self._watched, Hang)
                while True:
                    time.sleep(0)
            except Hang:
                pass
            complaint, self._complaint = self._complaint, ""
        return complaint

    def _watch(self) -> None:
        seen, cpu, wall, memory = 0, 0.0, 0.0, 0
        now = time.process_time(), time.monotonic()
        while not self._closed.wait(_POLL_SECONDS):
            call, before, now = self._running, now, (time.process_time(), time.monotonic())
            if call == 0 or call != seen:
                seen, cpu, wall, memory = call, 0.0, 0.0, 0
                continue
            cpu += min(now[0] - before[0], _LONGEST_PAUSE)
            wall += min(now[1] - before[1], _LONGEST_PAUSE)
            resident = _resident_bytes()
            memory = memory or resident
            if resident - memory > self._memory_bytes:
                self._fire(call, f"did not return before taking {self._memory_bytes >> 20} MB")
            elif cpu > self.seconds:
                self._fire(call, f"did not return within {self.seconds:g} s of CPU time")
            elif wall > self.seconds * _WALL_CLOCK_FACTOR:
                self._fire(call, f"did not return within {self.seconds * _WALL_CLOCK_FACTOR:g} s")

    def _fire(self, call: int, complaint: str) -> None:
        with self._firing:
            # Complain first: a call that ends now then waits for the lock and cancels the alarm.
            earlier, self._complaint = self._complaint, self._complaint or complaint
            if self._running == call:
                _raise_in(self._watched, Hang)
            else:
                self._complaint = earlier


def _raise_in(thread: int, error: type[BaseException]) -> None:
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(error))


def _resident_bytes() -> int:
    try:
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
    except OSError:
        if sys.platform == "win32":
            return 0
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else peak * 1024
