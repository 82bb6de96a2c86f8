"""What to compare between two loads of a model, or of a proof script."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from schedproof.kernel.cpython.reach.walk import Reach
from schedproof.kernel.findings import Options
from schedproof.project.luck.reloading import luck_in
from schedproof.project.runner.scripts import theorems_in
from schedproof.project.suite.assembly import Assembly, users_objects
from schedproof.project.suite.discovery import import_folders
from schedproof.project.suite.imports import UserCode
from schedproof.project.suite.model import Model
from schedspec import Machine

_MODEL = "the model"


def luck_of_model(assembly: Assembly, edits: Mapping[Path, str], options: Options) -> str:
    """Why a verdict on it is only a sample, if it is. For an assembly that is still in use."""
    code = assembly.code
    if code is None or not code.is_used:
        return ""
    with code.set_aside():
        return luck_in(partial(_model, assembly.model), edits, [_MODEL], options).get(_MODEL, "")


def luck_of_theorems(
    script: Path, edits: Mapping[Path, str], names: Sequence[str], options: Options
) -> dict[str, str]:
    """The same for these theorems of a script."""
    return luck_in(partial(theorems_in, script), edits, names, options)


@contextmanager
def _model(model: Model, edits: Mapping[Path, str]) -> Iterator[dict[str, object]]:
    with UserCode(import_folders(model.path) if model.has_file else (), edits) as code:
        yield {_MODEL: [_in_one_order(each) for each in users_objects(code, model)]}


def _in_one_order(made: Any) -> object:
    """Every event is tried and every property checked, in whatever order they are listed."""
    if not isinstance(made, Machine):
        return made
    return replace(
        made,
        events=sorted(made.events, key=lambda event: Reach(event).digest),
        properties=dict(sorted(made.properties.items())),
    )
