"""The files that a step looks at. One that never changes is a constant; any other may be state."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from schedproof.kernel.cpython.outside import name_of, owner_of, takes_paths
from schedproof.kernel.cpython.reach.libraries import DEVICES

_NO_LOOK = frozenset(
    {"write", "writelines", "write_text", "write_bytes", "Path", "PurePath", "join", "joinpath"}
    | {"abspath", "absolute", "basename", "dirname", "normpath", "split", "splitext"}
    | {"with_name", "with_stem", "with_suffix"}
)
"""Their answers tell nothing of what a path holds, so a policy may keep a log."""


class FilesSeen:
    """No list of writers is needed, since it is the files themselves that are compared."""

    def __init__(self) -> None:
        self._stamps: dict[str, object] = {}

    def note(self, function: Any, args: Sequence[Any], named: Mapping[str, Any]) -> str | None:
        """Before a call of a library: in words, its look at a file that is no constant."""
        if not takes_paths(function) or _only_writes(function, args, named):
            return None
        given = [owner_of(function), *args, *named.values()]
        given += [each for group in given if type(group) in (list, tuple) for each in group]
        for path in (os.fsdecode(each) for each in given if isinstance(each, str | os.PathLike)):
            stamp = _stamp(path)
            if path.startswith(DEVICES) or self._stamps.setdefault(path, stamp) != stamp:
                return _in_words(path)
        return None

    def change(self) -> str | None:
        """For the end of a search: a late step may have written what only early steps read."""
        changed = (path for path, stamp in self._stamps.items() if _stamp(path) != stamp)
        return next((f"a step {_in_words(path)}" for path in changed), None)


def _in_words(path: str) -> str:
    return f"reads {path}, which changes, and only what it held at the time was searched"


def _only_writes(function: Any, args: Sequence[Any], named: Mapping[str, Any]) -> bool:
    name = name_of(function)
    if name == "open":
        after_path = args if isinstance(owner_of(function), os.PathLike) else args[1:]
        mode = after_path[0] if after_path else named.get("mode")
        return type(mode) is str and mode.rstrip("bt") in ("a", "w")
    return name in _NO_LOOK or named.get("exist_ok") is True


def _stamp(path: str) -> object:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
