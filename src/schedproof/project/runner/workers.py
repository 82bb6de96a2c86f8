"""Runs tasks in forked processes, so that a crash, a hang or Ctrl-C never takes the parent along.

A fork costs a millisecond or two and there is no pool to start, so a lone task runs this way too.
"""

import gc
import os
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

from schedproof.kernel.resources import cpu_seconds, resident_memory

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
_POLL_SECONDS = 0.1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_PR_SET_PDEATHSIG = 1


class Link:
    """A task's line to the parent."""

    def __init__(self, send: Callable[[tuple[Any, ...]], None] = lambda message: None) -> None:
        self._send = send
        self._last_progress = 0.0
        self.current = "", float("inf")

    def divert(self, other: "Link") -> None:
        self._send = other._send

    def stage(self, name: str, seconds: float) -> None:
        """Begin a stage. The worker is killed if the next one has not begun in `seconds`."""
        self.current = name, seconds
        self._send(("stage", name, seconds))

    def progress(self, message: str) -> None:
        if (now := time.monotonic()) - self._last_progress >= _POLL_SECONDS:
            self._last_progress = now
            self._send(("progress", message))


@dataclass(frozen=True)
class Loss:
    """A worker ended with no answer."""

    stage: str
    cause: str
    died: bool
    """It ended by itself or by another's hand, and not for passing a limit."""


@dataclass(frozen=True)
class Crash:
    """A task raised an exception."""

    traceback: str


@dataclass
class Worker(Generic[T]):
    task: T
    pid: int
    pipe: "Connection"
    stage: str = ""
    progress: str = ""
    allowed: float = float("inf")
    spent: float = 0.0
    _clocks: tuple[float, float] = field(default_factory=lambda: (time.monotonic(), 0.0))

    def count_time(self) -> None:
        """Time in which it computes counts as CPU time, so that a busy computer stops no proof."""
        before, self._clocks = self._clocks, (time.monotonic(), cpu_seconds(self.pid))
        wall, cpu = (now - then for now, then in zip(self._clocks, before, strict=True))
        self.spent += min(wall, cpu or wall)


class Workers(Generic[T]):
    """The workers now running. Leaving the `with` block kills any that remain."""

    def __init__(self, memory_limit: int) -> None:
        self.running: list[Worker[T]] = []
        self._memory_limit = memory_limit
        self._finished: list[tuple[T, Any]] = []

    def __enter__(self) -> "Workers[T]":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def stop(self) -> None:
        for worker in list(self.running):
            self._end(worker)

    def start(self, task: T, work: Callable[[T, Link], Any]) -> None:
        if not hasattr(os, "fork"):
            with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):  # noqa: PTH123
                self._finished.append((task, _attempt(work, task, Link())))
            return
        from multiprocessing import Pipe

        for stream in filter(None, [sys.stdout, sys.stderr]):
            stream.flush()
        inward, outward = Pipe(duplex=False)
        # Until the child is on the list, Ctrl-C would leave it running.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            pid = os.fork()
            if pid == 0:
                _serve(task, work, outward, [inward, *(other.pipe for other in self.running)])
            self.running.append(Worker(task, pid, inward))
        finally:
            outward.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def collect(self) -> list[tuple[T, Any]]:
        """Wait briefly. Gives each task that has ended with its answer, a Loss or a Crash."""
        if self.running:
            from multiprocessing.connection import wait

            wait([worker.pipe for worker in self.running], _POLL_SECONDS)
            for worker in list(self.running):
                while worker in self.running and worker.pipe.poll():
                    self._read(worker)
                if worker in self.running:
                    self._enforce_limits(worker)
        finished, self._finished = self._finished, []
        return finished

    def _read(self, worker: Worker[T]) -> None:
        try:
            kind, *content = worker.pipe.recv()
        except (EOFError, OSError):
            code = self._end(worker)
            how = f"signal {-code}" if code < 0 else f"exit status {code}"
            self._lose(worker, f"its process died with {how}", died=True)
            return
        if kind == "stage":
            worker.stage, worker.allowed = content
            worker.count_time()
            worker.spent, worker.progress = 0.0, ""
        elif kind == "progress":
            (worker.progress,) = content
        else:
            self._end(worker)
            self._finished.append((worker.task, content[0]))

    def _enforce_limits(self, worker: Worker[T]) -> None:
        worker.count_time()
        if worker.spent > worker.allowed:
            cause = f"it was stopped after {worker.allowed:.0f} s with no answer"
        elif resident_memory(worker.pid) > self._memory_limit:
            cause = (
                f"it was stopped for taking more than {self._memory_limit >> 20:,} MiB of memory"
            )
        else:
            return
        self._end(worker)
        self._lose(worker, cause, died=False)

    def _lose(self, worker: Worker[T], cause: str, *, died: bool) -> None:
        reached = f" (last at: {worker.progress})" if worker.progress else ""
        self._finished.append((worker.task, Loss(worker.stage, cause + reached, died)))

    def _end(self, worker: Worker[T]) -> int:
        with suppress(ProcessLookupError):
            os.kill(worker.pid, signal.SIGKILL)
        self.running.remove(worker)
        worker.pipe.close()
        with suppress(ChildProcessError):  # The calling program may reap all its children.
            return os.waitstatus_to_exitcode(os.waitpid(worker.pid, 0)[1])
        return -signal.SIGKILL


def _attempt(work: Callable[[T, Link], Any], task: T, link: Link) -> Any:
    # The interpreter's flags must change no verdict.
    sys.set_int_max_str_digits(sys.int_info.default_max_str_digits)
    try:
        with warnings.catch_warnings(action="ignore"):
            return work(task, link)
    except Exception:
        return Crash(traceback.format_exc())


# CPython maps a new 16 KiB of frames whenever a call passes the end of the last, and unmaps it on
# return. The front end's recursion does that thousands of times, unless one frame makes room.
_attempt.__code__ = _attempt.__code__.replace(co_stacksize=1 << 16)


def end_with_the_parent() -> None:
    """For the worker of a worker, which would be left running if that one were killed."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def _keep_freed_memory() -> None:
    """Each of Z3's contexts takes megabytes, and glibc would get them from the system each time."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_TRIM_THRESHOLD, 64 << 20)
            mallopt(_M_MMAP_THRESHOLD, 32 << 20)


def _serve(
    task: T, work: Callable[[T, Link], Any], pipe: "Connection", others: list["Connection"]
) -> NoReturn:
    def send(message: tuple[Any, ...]) -> None:
        try:
            pipe.send(message)
        except OSError:
            os._exit(1)  # The parent is gone.

    code = 1
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # The parent's garbage is its own: collected here too, a temporary folder of its would go.
        gc.freeze()
        gc.enable()
        # The front end makes millions of objects and few cycles, so frequent collecting is wasted.
        gc.set_threshold(1_000_000, 20, 50)
        _keep_freed_memory()
        for other in others:
            other.close()
        # A policy is called millions of times, and what it prints must not get into the report.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        sys.stdout = sys.stderr = os.fdopen(nowhere, "w", errors="replace")
        send(("answer", _attempt(work, task, Link(send))))
        code = 0
    except SystemExit as request:
        code = request.code if isinstance(request.code, int) else 1
    finally:
        os._exit(code)
