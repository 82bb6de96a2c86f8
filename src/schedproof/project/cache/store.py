"""The results on disk. Whatever goes wrong here is a miss, and costs only time."""

import hashlib
import os
import pickle
import re
import sys
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from schedproof.inputs import cache_folder, write_atomically
from schedproof.kernel.findings import Verdict
from schedproof.project.cache.facts import Aspect, Facts, World
from schedproof.project.cache.installation import installed, interpreter, tool_files
from schedproof.project.cache.recorder import Record
from schedproof.project.cache.reloading import digest_elsewhere
from schedproof.project.runner.results import Verification
from schedproof.project.runner.settings import Settings, Task
from schedproof.project.suite.discovery import Kind, Subject
from schedproof.project.traces.trace_files import is_of_another

_FORMAT = 2
_VERSIONS = 4
"""Kept of one check, so that going back to another branch costs nothing."""
_MAX_BYTES = 256 << 20
_SEAL_BYTES = 32
_BY_LUCK = re.compile(r"(time|memory) budget|time ran out|out of time|no answer|did not return")
_SAFE_SHARE = 0.25
"""No engine gives a part of its work less of the time budget than this."""


@dataclass(frozen=True)
class _Entry:
    facts: Facts
    outcome: bytes
    """Unpickled only if the facts hold, for then its classes are as they were."""
    traces: Mapping[str, bytes]
    digest: str | None


class Cache:
    def __init__(self, settings: Settings) -> None:
        self._folder = cache_folder() / "results"
        self._seconds = settings.options.seconds
        self._interpreter = interpreter()
        self._digests: dict[Subject, str | None] = {}
        self._shared = repr((_FORMAT, self._interpreter, sys.path, installed(), _asked(settings)))
        self._before = World()
        # Now, and not when a check ends: by then a file may differ from what was loaded.
        self._tool = {
            name: (question := (Aspect.CONTENT, str(path)), self._before.answer(question))
            for name, path in tool_files().items()
        }
        self._timings_file = self._file("timings")
        self._timings: dict[str, float] = _read(self._timings_file) or {}
        self._has_grown = False

    def find(self, task: Task) -> Verification | None:
        with suppress(Exception):
            for entry in _read(self._file_of(task)) or ():
                if self._is_current(entry, task.subject) and _restore(entry.traces, task):
                    outcome: Verification = pickle.loads(entry.outcome)
                    results = tuple(replace(result, cached=True) for result in outcome.results)
                    return replace(outcome, results=results)
        return None

    def keep(
        self, task: Task, outcome: Verification, record: Record | None, seconds: float
    ) -> None:
        self._timings[task.name], self._has_grown = seconds, True
        if record is None or not record.complete or not self._would_recur(task, outcome, seconds):
            return
        if record.interpreter != self._interpreter or not (record.is_pure or record.digest):
            return
        with suppress(OSError, KeyError):
            tool = dict(self._tool[name] for name in record.tool)
            facts = replace(record.facts, answers={**record.facts.answers, **tool})
            if World().bears_out(facts):
                entry = _Entry(facts, pickle.dumps(outcome), _traces(task, outcome), record.digest)
                older = _read(self._file_of(task)) or ()
                _write(self._file_of(task), [entry, *older][:_VERSIONS])

    def seconds(self, task: Task) -> float | None:
        """How long it took when it last ran here, whatever has changed since."""
        return self._timings.get(task.name)

    def close(self) -> None:
        if not self._has_grown:
            return
        with suppress(OSError):
            _write(self._timings_file, self._timings)
            files = sorted(
                (entry.stat().st_mtime, entry.path) for entry in os.scandir(self._folder)
            )
            room = _MAX_BYTES
            for _, name in reversed(files):
                room -= Path(name).stat().st_size
                if room < 0:
                    Path(name).unlink()

    def _is_current(self, entry: _Entry, subject: Subject) -> bool:
        if not self._before.bears_out(entry.facts):
            return False
        if entry.digest and subject not in self._digests:
            self._digests[subject] = digest_elsewhere(subject)
        return entry.digest in (None, self._digests.get(subject))

    def _would_recur(self, task: Task, outcome: Verification, seconds: float) -> bool:
        """Not if the clock or the memory of this moment had a say."""
        if outcome.errors or outcome.faults or task.lost:
            return False
        is_near_limit = seconds >= _SAFE_SHARE * self._seconds
        return not any(
            _BY_LUCK.search("\n".join((result.reason, *result.notes, *result.warnings)))
            or (is_near_limit and (result.verdict is Verdict.UNKNOWN or result.status()))
            or any("could not be written" in warning for warning in result.warnings)
            for result in outcome.results
        )

    def _file_of(self, task: Task) -> Path:
        return self._file(repr((self._shared, task.subject, task.theorems, task.shares_stem)))

    def _file(self, key: str) -> Path:
        return self._folder / hashlib.sha256(ascii((str(Path.cwd()), key)).encode()).hexdigest()


def _asked(settings: Settings) -> tuple[Any, ...]:
    """All the settings but those that only say where and how fast the checks run."""
    narrator = settings.narrator and (type(settings.narrator), vars(settings.narrator))
    named = {**vars(settings), "workers": None, "cluster": None, "narrator": narrator}
    options = {**vars(settings.options), "memory_bytes": 0, "progress": 0, "aside": 0}
    return {**named, "options": None, "has_spare_core": None}, options


def _traces(task: Task, outcome: Verification) -> dict[str, bytes]:
    if task.subject.kind is Kind.TRACE:
        return {}
    names = (name for each in outcome.results for name in (each.trace, each.beyond_scope_trace))
    return {name: Path(name).read_bytes() for name in names if name}


def _restore(traces: Mapping[str, bytes], task: Task) -> bool:
    for name, data in traces.items():
        path = Path(name)
        if not (path.is_file() and path.read_bytes() == data):
            if is_of_another(path, task.subject.path):
                return False
            write_atomically(path, data)
    return True


def _seal(file: Path, data: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + data).digest()


def _read(file: Path) -> Any:
    with suppress(Exception):
        data = file.read_bytes()
        if _seal(file, data[_SEAL_BYTES:]) == data[:_SEAL_BYTES]:
            return pickle.loads(zlib.decompress(data[_SEAL_BYTES:]))
    return None


def _write(file: Path, value: Any) -> None:
    data = zlib.compress(pickle.dumps(value), 1)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(file, _seal(file, data) + data)
