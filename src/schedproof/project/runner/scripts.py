"""Loads a proof script."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from schedproof.project.suite.discovery import import_folders
from schedproof.project.suite.imports import UserCode
from schedproof.project.suite.references import blamed_on_user

if TYPE_CHECKING:
    from schedproof.kernel.theorems.statement import Theorem


@contextmanager
def theorems_in(
    script: Path, edits: Mapping[Path, str], notices: list[str] | None = None
) -> Iterator[dict[str, "Theorem"]]:
    """What is left out is added to `notices`."""
    from schedproof.kernel.theorems.statement import recording_theorems
    from schedproof.kernel.theorems.surroundings import Surroundings
    from schedproof.project.suite.stated_theorems import collected, refuse_strays

    in_doubt: set[str] = set()
    while True:
        with UserCode(import_folders(script), edits) as code:
            recording = recording_theorems(partial(Surroundings, compiled=in_doubt))
            with blamed_on_user(code, script, "importing it"), recording as stated:
                module = code.load_file(script)
            refuse_strays(stated, code.modules)
            # To learn whether a change matters, a second import compiles those as they are stated.
            if not in_doubt and (in_doubt := {x.theorem.name for x in stated if x.has_changed()}):
                continue
            theorems, left_out = collected(module, code.modules)
            if notices is not None:
                notices += (*left_out, *code.notices)
            yield {theorem.name: theorem for theorem in theorems}
            return
