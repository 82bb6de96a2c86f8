"""Checks the arguments that `check` and `verify` share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput
from schedproof.project.suite.given import NO_FILE, argument

_RANGES = {
    "states": (1, 2**62),
    "memory": (1 << 20, 2**59),
    "workers": (1, 256),
    "seed": (0, 2**62),
}
_MOST_SECONDS = 10_000_000


class InvalidArgument(ValueError, TypeError):
    """An argument, or a file that it names, cannot be checked. It is what exit status 2 means."""

    __module__ = "schedproof"


def said(error: BadInput) -> str:
    return error.message if error.path == NO_FILE else str(error)


@contextmanager
def validating() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise InvalidArgument(said(error)) from None


def budgets(seconds: float | None, **counts: int | None) -> dict[str, Any]:
    """Those that were given."""
    given: dict[str, Any] = {
        name: argument(name, value).integer(*_RANGES[name])
        for name, value in counts.items()
        if value is not None
    }
    if seconds is None:
        return given
    is_number = isinstance(seconds, int | float) and not isinstance(seconds, bool)
    if not (is_number and 0 < seconds <= _MOST_SECONDS):
        raise argument("seconds", seconds).mistyped(f"a number above 0, up to {_MOST_SECONDS:,}")
    return given | {"seconds": float(seconds)}


def path_in(name: str, value: object) -> Path:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or "\0" in text:
        raise argument(name, value).mistyped("the name of a file or a folder")
    return Path(text)
