"""Which YAML a check reads. This imports nothing slow, since every subject may have one."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from schedproof.inputs import BadInput, shown

SUFFIXES = (".yaml", ".yml")
REPLACED_BY = {"kinds": ("needs", "queues", "priorities", "states"), "needs": ("states",)}
"""The `[params]` that could have no effect beside these."""


@dataclass(frozen=True)
class KueueSource:
    paths: tuple[Path, ...]
    """Files and folders that together are one configuration."""
    cohort: str = ""
    """A root cohort, or a queue that is in none. It may be left out if there is only one."""
    release: str = ""
    """If it is chosen on the command line."""


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def files_in(folder: Path) -> tuple[list[Path], list[str]]:
    """Those of the folder itself or, if it has none, all below it. Also a note on any left over."""
    below = list(_below(folder))
    own = [path for path in below if path.parent == folder]
    if not any(map(is_yaml, own)):
        return below, []
    deeper = [path for path in below if path.parent != folder]
    more = f" and {len(deeper) - 1} more" * (len(deeper) > 1)
    return own, [f"{shown(path)}{more}: not read, as in a subfolder" for path in deeper[:1]]


def _below(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise BadInput(error.filename, f"cannot be read: {error.strerror}")

    seen: set[Path] = set()
    for folder, folders, files in os.walk(top, onerror=refuse, followlinks=True):
        # A link may lead back to a folder above it.
        if (real := Path(folder).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != ".")
        for path in (Path(folder, name) for name in sorted(files) if name[0] != "."):
            is_json = path.suffix.lower() == ".json" and not path.name.endswith(".itf.json")
            if is_yaml(path) or is_json:
                yield path


def in_words(paths: Sequence[Path]) -> str:
    return ", ".join(map(shown, paths))
