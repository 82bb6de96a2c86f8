"""Which YAML a check reads. This imports nothing slow, since every subject may have one."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from schedproof.inputs import BadInput, read_bytes, shown

SUFFIXES = (".yaml", ".yml")
REPLACED_BY = {"kinds": ("needs", "queues", "priorities", "states"), "needs": ("states",)}
"""The `[params]` that could have no effect beside these."""
_OF_KUEUE = re.compile(rb"kueue\.(x-k8s|openshift)\.io/v")
_LARGEST_TEMPLATE = 1 << 20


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
    """Those of the folder itself or, if it has none, all below it. Also notes on any left over."""
    below = list(_below(folder))
    readable = list(filter(_is_readable, below))
    own = [path for path in readable if path.parent == folder]
    read = own if any(map(is_yaml, own)) else readable
    # To open every file of a large checkout would take long.
    homes = {folder, *(path.parent for path in read if is_yaml(path))}
    near = (p for p in below if p.parent in homes or not {*p.suffixes}.isdisjoint(SUFFIXES))
    left = {
        "in a subfolder": [p for p in readable if p.parent != folder] if read is own else [],
        "it has objects of Kueue but is no .yaml, .yml or .json file. Render a template first": [
            path for path in near if not _is_readable(path) and _has_objects(path)
        ],
    }
    return read, [
        f"{shown(paths[0])}{f' and {len(paths) - 1} more' * (len(paths) > 1)}: not read, as {why}"
        for why, paths in left.items()
        if paths
    ]


def _is_readable(path: Path) -> bool:
    return is_yaml(path) or (path.suffix.lower() == ".json" and not path.name.endswith(".itf.json"))


def _has_objects(path: Path) -> bool:
    try:
        return path.suffix != ".md" and bool(_OF_KUEUE.search(read_bytes(path, _LARGEST_TEMPLATE)))
    except BadInput:
        return False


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
        yield from (Path(folder, name) for name in sorted(files) if name[0] != ".")


def in_words(paths: Sequence[Path]) -> str:
    return ", ".join(map(shown, paths))
