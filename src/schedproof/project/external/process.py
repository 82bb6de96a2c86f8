"""A program that answers each line with one line, and does not outlive us."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

SECONDS = 10.0
STARTING_SECONDS = 60.0
"""For the first answer, before which `go run` or `cargo run` compiles."""
LONGEST_LINE = 16 << 20
_CHUNK = 1 << 16
_ERRORS_KEPT = 1 << 14
_ERROR_LINES = 5
_PARTING_SECONDS = 1.0


class Misbehaviour(Exception):
    """Its text goes on from "the command"."""


class Process:
    def __init__(self, words: Sequence[str], folder: Path) -> None:
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        # Its input closes however we end, even by SIGKILL, and it then ends its whole group.
        guard = ["/bin/sh", "-c", "read line; kill -s KILL 0"]
        self._guard = subprocess.Popen(
            guard, stdin=pipe, stdout=nothing, stderr=nothing, process_group=0
        )
        try:
            self._child = subprocess.Popen(
                words,
                cwd=folder,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                process_group=self._guard.pid,
            )
        except (OSError, ValueError) as error:
            self._guard.communicate()
            cause = getattr(error, "strerror", error)
            raise Misbehaviour(f"cannot be started: {cause}") from None
        self.owner = os.getpid()
        child = self._child
        assert child.stdin and child.stdout and child.stderr
        self._streams = child.stdin, child.stdout, child.stderr
        self._input, self._output, self._errors = (stream.fileno() for stream in self._streams)
        os.set_blocking(self._input, False)
        self._ready = select.poll()
        self._ready.register(self._output, select.POLLIN)
        self._ready.register(self._errors, select.POLLIN)
        self._said = b""
        self._patience = STARTING_SECONDS

    def exchange(self, line: bytes) -> bytes:
        seconds, self._patience = self._patience, SECONDS
        deadline = time.monotonic() + seconds
        self._said = b""
        unsent, answer = self._send(memoryview(line)), bytearray()
        while True:
            left = deadline - time.monotonic()
            if left <= 0:
                cause = "ended no line" if answer else "gave no answer"
                raise Misbehaviour(
                    f"{cause} within {seconds:g} s. It must write one line and flush its output"
                )
            if unsent:
                self._ready.register(self._input, select.POLLOUT)
            ready = dict(self._ready.poll(left * 1000))
            if unsent:
                self._ready.unregister(self._input)
                unsent = self._send(unsent)
            if self._errors in ready:
                self._hear_errors()
            if self._output in ready:
                chunk = os.read(self._output, _CHUNK)
                if not chunk:
                    raise Misbehaviour(self._ending())
                answer += chunk if answer else chunk.lstrip()
                if len(answer) > LONGEST_LINE:
                    raise Misbehaviour(f"wrote a line of over {LONGEST_LINE >> 20} MiB")
                if answer and b"\n" in chunk:
                    first, ended, rest = bytes(answer).partition(b"\n")
                    if rest.strip() or unsent:
                        raise Misbehaviour(_unasked(bytes(answer)))
                    if ended:
                        return first

    def refuse_leftovers(self) -> None:
        """A second line must not be taken for the answer to the next question."""
        waiting = self._output in dict(self._ready.poll(0))
        if waiting and (extra := os.read(self._output, _CHUNK).strip()):
            raise Misbehaviour(_unasked(extra))

    def last_errors(self) -> list[str]:
        """Standard error since the last question. Some languages put the cause first, some last."""
        text = self._said.decode(errors="replace")
        lines = [excerpt(line) for line in text.splitlines() if line.strip()]
        if len(lines) > 2 * _ERROR_LINES:
            lines[_ERROR_LINES:-_ERROR_LINES] = ["..."]
        return lines

    def stop(self, *, politely: bool = False) -> None:
        """After a fork, the process is still the parent's, and only our pipes to it are closed."""
        self._streams[0].close()
        if self.owner == os.getpid():
            if politely:
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(_PARTING_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._child.kill()
            self._child.wait()
            self._guard.wait()
        for stream in (*self._streams, self._guard.stdin):
            assert stream
            stream.close()

    def _send(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[os.write(self._input, unsent) :]
        except BlockingIOError:
            return unsent
        except BrokenPipeError:
            raise Misbehaviour(self._ending()) from None

    def _hear_errors(self) -> None:
        chunk = os.read(self._errors, _CHUNK)
        self._said = (self._said + chunk)[-_ERRORS_KEPT:]
        if not chunk:
            self._ready.unregister(self._errors)

    def _ending(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_PARTING_SECONDS)
        if self._errors in dict(self._ready.poll(0)):
            self._hear_errors()
        status = self._child.returncode
        if status is None:
            return "closed its input or output"
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status} before it answered"


def excerpt(text: bytes | str, longest: int = 300) -> str:
    text = text if isinstance(text, str) else text[: 4 * longest].decode(errors="replace")
    text = text.strip().replace("\n", "\\n")
    return text if len(text) <= longest else f"{text[:longest]}..."


def _unasked(text: bytes) -> str:
    return (
        f"wrote more than one line for a question: {excerpt(text, 120)}\n"
        "Logging belongs on standard error"
    )
