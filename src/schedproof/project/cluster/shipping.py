"""Which files a cluster gets, and whether it saw in them what we would have seen here."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from schedproof.project.cache.facts import ABSENT, Aspect, Facts, Question, World
from schedproof.project.suite.discovery import Kind, import_folders, suite_of, walk

_MAX_DATA_BYTES = 4 << 20
_ANYWHERE = (Aspect.VARIABLE, Aspect.LISTING)


def roots_of(subjects: Iterable[Path]) -> list[Path]:
    """The folders that these models, proof scripts or traces import from."""
    folders = {folder for path in subjects for folder in import_folders(path) if folder.is_dir()}
    return sorted(folder for folder in folders if not folders.intersection(folder.parents))


def files_of(subjects: Sequence[Path]) -> list[Path]:
    """The subjects, the Python around them, and what else their suites' folders hold."""
    suites = {root / kind.value for root in map(suite_of, subjects) if root for kind in Kind}
    files = list(subjects)
    for root in roots_of(subjects):
        for path in filter(Path.is_file, _readable(root)):
            is_data = suites.intersection(path.parents) and path.stat().st_size <= _MAX_DATA_BYTES
            if is_data or path.suffix == ".py":
                files.append(path)
    return files


def as_seen_here(facts: Facts, roots: Sequence[Path]) -> Facts | None:
    """What a check on a cluster read, by our paths. None if it would have read otherwise here."""
    here = World()
    # Code may fall back on something else where an import fails.
    if any(_is_installed(name, here) for name in facts.missing):
        return None
    searched = [Path(name) for aspect, name in facts.answers if aspect is Aspect.MODULES]
    ours = [(Aspect.MODULES, os.path.abspath(folder)) for folder in sys.path]  # noqa: PTH100
    answers: dict[Question, Any] = {question: here.answer(question) for question in ours}
    for (aspect, name), seen in facts.answers.items():
        path = Path(name)
        is_installed = {"site-packages", "dist-packages"}.intersection(path.parts)
        is_shipped = not is_installed and any(map(path.is_relative_to, roots))
        if aspect is Aspect.CONTENT and not is_shipped:
            if (counterpart := _counterpart(path, searched)) is None:
                return None
            answers[aspect, str(counterpart)] = seen
        elif is_shipped or aspect in _ANYWHERE or seen == ABSENT:
            answers[aspect, name] = seen
    local = replace(facts, answers=answers)
    return local if here.bears_out(local) else None


def _readable(root: Path) -> Iterator[Path]:
    return (path for path in walk(root, strict=False) if os.access(path, os.R_OK))


def _spec_of(package: str) -> ModuleSpec | None:
    try:
        return find_spec(package)
    except (ImportError, ValueError):
        return None


def _is_installed(module: str, here: World) -> bool:
    """Without importing its package, which may be the user's."""
    package, *inner = module.split(".")
    if (spec := _spec_of(package)) is None or not inner:
        return spec is not None
    folders = (Path(each, *inner[:-1]) for each in spec.submodule_search_locations or ())
    return any(inner[-1] in dict(here.answer((Aspect.MODULES, str(each)))) for each in folders)


def _counterpart(path: Path, searched: Sequence[Path]) -> Path | None:
    """Where we have the file that a worker took from a package that it has installed.

    None if we have no such package. On a shared disk, we could still read the worker's own file.
    """
    installed = [f for f in path.parents if f in searched and f.name.endswith("-packages")]
    folders = installed or [folder for folder in reversed(path.parents) if folder in searched]
    if not folders:
        return path
    within = path.relative_to(folders[0])
    spec = _spec_of(within.parts[0].partition(".")[0])
    if spec is None and installed and str(installed[0]) not in sys.path:
        return None
    if spec is None or spec.origin is None:
        return path
    return Path(spec.origin).parents[1 if spec.submodule_search_locations else 0] / within
