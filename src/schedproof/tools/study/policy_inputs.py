"""What the user's policy read while a cell ran, and whether that is still as it was."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput, read_bytes
from schedproof.kernel.cpython.failure import is_library
from schedproof.project.cache.facts import ABSENT, Aspect, Facts, World
from schedproof.project.cache.recorder import recording
from schedproof.project.runner.workers import Link
from schedproof.tools.study.measuring import AdversarySearch, Cell, Row, measure

_WRITTEN = (".results.json", ".svg", ".png", ".pdf", ".tex", "__pycache__")
"""The ends of the names that running a study may add to a folder."""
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
    # A library that looks up its own version tries each place on `sys.path` as an archive.
    tried = {((Aspect.CONTENT, os.path.abspath(place)), ABSENT) for place in sys.path}  # noqa: PTH100
    read = [
        [aspect.name, name, seen]
        for (aspect, name), seen in record.facts.answers.items()
        if aspect is not Aspect.MODULES  # The key of a cell has all the Python around the study.
        and ((aspect, name), seen) not in tried
    ]
    read += [[Aspect.CONTENT.name, str(path), ABSENT] for path in _absent_modules(record.facts)]
    return {"row": row, "read": read, "complete": record.complete}


def _absent_modules(facts: Facts) -> list[Path]:
    """The files that could answer an import of the user's, were they there."""
    read = (Path(name) for aspect, name in facts.answers if aspect is Aspect.CONTENT)
    own = [p for p in read if p.suffix == ".py" and p.is_file() and not is_library(str(p))]
    text = b"\n".join(read_bytes(path, _MAX_BYTES) for path in own).decode(errors="replace")
    # Libraries try many imports of their own.
    stems = {name.rpartition(".")[2] for name in facts.missing} & {*re.findall(r"\w+", text)}
    stems |= {*re.findall(r"(?m)^\s*(?:from|import) +(\w+)", text)}
    searched = {Path(name) for aspect, name in facts.answers if aspect is Aspect.MODULES}
    # The other places on `sys.path` differ from one machine to the next.
    folders = searched - ({Path(place).absolute() for place in sys.path} - {p.parent for p in own})
    return sorted(
        path
        for stem in stems
        for folder in folders
        if not is_library(str(folder / stem)) and folder.is_dir()
        for path in (folder / f"{stem}.py", folder / stem / "__init__.py")
        if not path.exists()
    )


def still_holds(answer: Mapping[str, Any], world: World) -> bool:
    return all(world.answer((Aspect[kind], name)) == seen for kind, name, seen in answer["read"])


def sources_of(
    answers: Iterable[Mapping[str, Any]], folder: Path, traces: Iterable[Path]
) -> dict[str, str]:
    """The digests of the user's own files among them, by their paths from `folder`.

    A file that was looked for counts even if it was absent, and so does a folder that was listed.
    """
    world, others = World(), {trace.resolve() for trace in traces}
    reads = {
        (Aspect[kind], name, seen)
        for answer in answers
        for kind, name, seen in answer["read"]
        if Aspect[kind] in (Aspect.CONTENT, Aspect.SIZE, Aspect.LISTING)
    }
    found: dict[str, str] = {}
    for aspect, name, seen in reads:
        path = Path(name).resolve()
        if aspect is not Aspect.LISTING and path.is_dir():
            continue  # It only lies on the way to a file.
        if path in others or {"site-packages", "dist-packages"}.intersection(path.parts):
            continue
        key = Path(os.path.relpath(path, folder)).as_posix()
        if world.answer((aspect, name)) == seen:
            found.setdefault(key, source_digest(path))
        else:
            found[key] = _EDITED
    return dict(sorted(found.items()))


def unwatched(answers: Iterable[Mapping[str, Any]]) -> list[str]:
    """What they rest on besides their sources, and so what `--check` cannot compare."""
    found = set()
    for answer in answers:
        variables = (name for kind, name, _ in answer["read"] if Aspect[kind] is Aspect.VARIABLE)
        found |= {f"${name}" if name else "the environment" for name in variables}
        if not answer["complete"]:
            found.add("what a policy reads in a way that cannot be watched")
    return sorted(found)


def source_digest(path: Path) -> str:
    """The same whatever a checkout did to the line ends."""
    try:
        if path.is_dir():
            names = (each.name for each in path.glob("[!.]*") if not each.name.endswith(_WRITTEN))
            return hashlib.sha256(ascii(sorted(names)).encode()).hexdigest()
        return hashlib.sha256(read_bytes(path, _MAX_BYTES).replace(b"\r\n", b"\n")).hexdigest()
    except (BadInput, OSError):
        return ABSENT
