"""A model under other settings than its file has."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput
from schedproof.project.suite.located_toml import Entry
from schedproof.project.suite.model import Model


def with_params(model: Model, params: Mapping[str, Any], origin: Path | None = None) -> Model:
    """`origin` is the file to blame for these params, if that is not the model."""
    kept = [entry for entry in model.params if entry.keys[-1] not in params]
    # With no source, a complaint about one of these names no line of the file.
    path = origin or model.path
    given = [Entry(path, "", ("params", name), value) for name, value in params.items()]
    return replace(model, params=(*kept, *given))


def variant(model: Model, params: Mapping[str, Any], by: str | None) -> Model:
    """With other parameters and classes, and only the default properties.

    The rest, like the expected verdicts, were written for the file's own parameters.
    """
    if by is not None and model.pool is None:
        raise BadInput(model.path, "--by needs a policy; a machine has its own `job_class`")
    return replace(
        with_params(model, params),
        by=by or model.by,
        properties=None,
        mentions=(),
        own=(),
        expect={},
        worst_wait=None,
        worst_wait_entry=None,
    )
