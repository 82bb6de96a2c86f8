"""What looks like a slip in a model or its code, but may be meant, and so gets only a note."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from schedproof.inputs import shown
from schedproof.project.suite.assembly import Assembly
from schedproof.project.suite.late_binding import note_on_late_binding
from schedproof.project.suite.own_monitors import properties_as_written
from schedproof.project.suite.stray_keys import stray_keys
from schedspec import Machine


def slips_of_model(assembly: Assembly, label: str) -> Iterator[str]:
    yield from (f"{label}:{words}" for words in stray_keys(assembly))
    if pool := assembly.model.pool:
        for number, kind in enumerate(pool.kinds, 1):
            if not replace(pool, kinds=[kind]).requests:
                yield f"{label}: kind {number} has no job, as overruns = false drops them all"
    if code := assembly.code:
        yield from code.notices
        for link in filter(Path.is_symlink, [assembly.model.path, *code.links]):
            yield from _unread_beside(link, code.files)
    yield from (f"{label}: {words}" for words in slips_of_machine(assembly.machine))


def _unread_beside(link: Path, loaded: list[Path]) -> Iterator[str]:
    """A file's paths and imports start from where it really is, and not from a link to it."""
    home = link.resolve().parent
    for file in (each for each in loaded if each.is_relative_to(home)):
        other = link.parent / file.relative_to(home)
        if other.is_file() and other.resolve() not in loaded:
            yield f"{shown(link)} is a link, so {shown(file)} is checked, and not {shown(other)}"


def slips_of_machine(machine: Machine[Any, Any]) -> Iterator[str]:
    if note := note_on_late_binding(properties_as_written(machine)):
        yield note
