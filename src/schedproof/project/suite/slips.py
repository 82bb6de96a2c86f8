"""What looks like a slip in a model or its code, but may be meant, and so gets only a note."""

from collections.abc import Iterator
from typing import Any

from schedproof.project.suite.assembly import Assembly
from schedproof.project.suite.late_binding import note_on_late_binding
from schedproof.project.suite.own_monitors import properties_as_written
from schedproof.project.suite.stray_keys import stray_keys
from schedspec import Machine


def slips_of_model(assembly: Assembly, label: str) -> Iterator[str]:
    yield from (f"{label}:{words}" for words in stray_keys(assembly))
    yield from assembly.code.notices if assembly.code else ()
    yield from (f"{label}: {words}" for words in slips_of_machine(assembly.machine))


def slips_of_machine(machine: Machine[Any, Any]) -> Iterator[str]:
    if note := note_on_late_binding(properties_as_written(machine)):
        yield note
