"""Which statements and branches the searches reach, and which they leave."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

from schedproof.kernel.cpython.failure import is_library
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.tracing import Tracer
from schedproof.kernel.cpython.watchers import watching_steps
from schedproof.kernel.findings import Finding, Verdict
from schedproof.kernel.python.probes import Probes, probing
from schedproof.project.runner.results import Coverage
from schedspec.machine import Machine


class Meter:
    """Measures the searches of one model themselves, in native code and in CPython alike."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._probes, self._tracer = Probes(_is_measured), Tracer(_is_measured)
        self._are_whole: list[bool] = []

    def building(self) -> AbstractContextManager[None]:
        """What builds the machine counts too, as a service's `__init__` does."""
        return self._tracer.tracing()

    def measured(
        self, machine: Machine[Any, Any], search: Callable[[], list[Finding]]
    ) -> list[Finding]:
        with Stepper(machine) as stepper, self._tracer.tracing():
            stepper.inspect(machine.initial)  # a search checks only the states that it steps to
        with probing(self._probes), watching_steps(self._tracer.tracing):
            findings = search()
        self._are_whole.append(any(f.verdict in (Verdict.HOLDS, Verdict.TESTED) for f in findings))
        return findings

    def coverage(self) -> Coverage:
        if not self._are_whole:
            return Coverage(unsearched=(self._subject,))
        points = (*self._probes.reached(), *self._tracer.reached())
        reached = frozenset(point._replace(file=_resolved(point.file)) for point in points)
        files = {*map(_resolved, self._tracer.files()), *(point.file for point in reached)}
        cut_short = () if any(self._are_whole) else (self._subject,)
        return Coverage(reached, frozenset(files), (self._subject,), cut_short)


@cache
def _is_measured(file: str) -> bool:
    return not file.startswith("<") and not is_library(file)


@cache
def _resolved(file: str) -> str:
    return str(Path(file).resolve())
