"""Where new traces go."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from zlib import crc32

from schedproof.inputs import BadInput, shown
from schedproof.project.runner.settings import Task, file_stem
from schedproof.project.suite.discovery import Kind, suite_of

SCRATCH = Path(".schedproof")


def write_trace(
    task: Task, name: str, write: Callable[[Path], None], *, save: bool
) -> tuple[str | None, tuple[str, ...]]:
    """Write the trace of a property. Gives its path, or a warning where there is no room for it."""
    folder = (suite_of(task.subject.path) or Path()) / Kind.TRACE.value if save else SCRATCH
    path = folder / f"{file_stem(task)}.{_safe(name)}.itf.json"
    if is_of_another(path, task.subject.path):
        path = folder / f"{file_stem(task, tagged=True)}.{_safe(name)}.itf.json"
    try:
        write(path)
    except OSError as error:
        if save:
            raise BadInput(path, f"cannot be written: {error.strerror}") from None
        return None, (f"the trace could not be written to {shown(path)}: {error.strerror}",)
    return shown(path), ()


def _safe(name: str) -> str:
    """A property of a user's machine may be called anything."""
    plain = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:80]
    return plain if plain == name else f"{plain}-{crc32(name.encode(errors='replace')):08x}"


def is_of_another(path: Path, subject: Path) -> bool:
    """Whether an earlier run wrote `path` for another subject of the same stem."""
    from schedproof.project.traces.itf import Trace
    from schedproof.project.traces.saved_trace import read_saved

    if not os.path.exists(path):  # noqa: PTH110 (it never raises)
        return False
    try:
        trace = read_saved(path)
    except BadInput:
        return False
    owner = trace.model if isinstance(trace, Trace) else trace.script
    return owner.exists() and owner != subject.resolve()
