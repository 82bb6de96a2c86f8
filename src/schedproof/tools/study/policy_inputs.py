"""What the user's policy read while a cell ran, and whether that is still as it was."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput, read_bytes
from schedproof.project.cache.facts import ABSENT, Aspect, World
from schedproof.project.cache.recorder import recording
from schedproof.project.runner.workers import Link
from schedproof.tools.study.measuring import AdversarySearch, Cell, Row, measure

_WATCHED = (Aspect.CONTENT, Aspect.SIZE, Aspect.VARIABLE)
_MAX_BYTES = 1 << 30
_EDITED = "edited while the study ran"


def watched(task: Cell | AdversarySearch, link: Link) -> dict[str, Any]:
    """The row, what was read for it, and whether that is all that it can depend on."""
    cell = task.cell if isinstance(task, AdversarySearch) else task
    if cell.is_built_in:
        return {"row": measure(task, link), "read": [], "complete": True}
    with recording(cell.file or Path()) as recorder:
        row: Row = measure(task, link)
    record = recorder.record()
    read = [
        [aspect.name, name, seen]
        for (aspect, name), seen in record.facts.answers.items()
        if aspect in _WATCHED
    ]
    return {"row": row, "read": read, "complete": record.complete}


def still_holds(answer: Mapping[str, Any], world: World) -> bool:
    return all(world.answer((Aspect[kind], name)) == seen for kind, name, seen in answer["read"])


def sources_of(
    answers: Iterable[Mapping[str, Any]], folder: Path, traces: Iterable[Path]
) -> dict[str, str]:
    """The digests of the user's own files among them, by their paths from `folder`."""
    world, others = World(), {trace.resolve() for trace in traces}
    reads = {
        (name, seen)
        for answer in answers
        for kind, name, seen in answer["read"]
        if kind == Aspect.CONTENT.name and seen != ABSENT
    }
    found: dict[str, str] = {}
    for name, seen in reads:
        path = Path(name).resolve()
        if path in others or {"site-packages", "dist-packages"}.intersection(path.parts):
            continue
        key = Path(os.path.relpath(path, folder)).as_posix()
        if world.answer((Aspect.CONTENT, name)) == seen:
            found.setdefault(key, source_digest(path))
        else:
            found[key] = _EDITED
    return dict(sorted(found.items()))


def source_digest(path: Path) -> str:
    """The same whatever a checkout did to the line ends."""
    try:
        return hashlib.sha256(read_bytes(path, _MAX_BYTES).replace(b"\r\n", b"\n")).hexdigest()
    except BadInput:
        return ABSENT
