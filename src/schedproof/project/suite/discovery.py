"""Finds the subjects to check: models, proof scripts and traces."""

import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from schedproof.inputs import BadInput, nearest, read_bytes, read_text, shown
from schedproof.project.kueue.source import KueueSource, is_yaml
from schedproof.project.suite.located_toml import read_toml
from schedproof.project.suite.script_signs import ScriptSigns

if TYPE_CHECKING:
    from schedproof.project.suite.model import Model


class Kind(Enum):
    """The value is the folder of a suite that holds such subjects."""

    MODEL = "models"
    PROOF = "proofs"
    TRACE = "counterexamples"


@dataclass(frozen=True)
class Subject:
    path: Path
    kind: Kind
    label: str
    named: bool = False
    """The user gave this very file, and not a folder that holds it."""
    model: "Model | None" = field(default=None, compare=False, repr=False)
    """In place of a file."""
    kueue: KueueSource | None = None
    """A cohort in YAML that no model names. `path` is then its first file or folder."""

    @property
    def stem(self) -> str:
        return self.kueue.cohort.replace("/", "_") if self.kueue else self.path.stem


_OTHER_TOML = {"pyproject", "ruff", "uv", "pixi", "poetry", "hatch", "pdm", "Cargo", "mise", "tox"}
_NOT_SEARCHED = {"__pycache__", "node_modules", "site-packages"}
_MODEL_KEYS = frozenset({"policy", "machine", "command", "service", "scope", "kueue"})
_MODEL_KEY = re.compile(rb"(?m)\[scope\]|^\W*(policy|machine|command|service|scope|kueue)\W*=")
_CLUSTER_QUEUE = re.compile(rb"kind\W+ClusterQueue(List)?\b")
_WHY_NOT = {
    Kind.PROOF: "it is not seen to state a theorem",
    Kind.TRACE: "its name does not end in .itf.json",
}


def bundled_suite() -> Path:
    """Inside the package when it came from a wheel, and the checkout when it is editable."""
    package = Path(__file__).resolve().parents[2]
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def is_suite(folder: Path) -> bool:
    return any((folder / kind.value).is_dir() for kind in Kind)


def suite_of(path: Path) -> Path | None:
    """The folder whose `models`, `proofs` or `counterexamples` holds `path`."""
    names = {kind.value for kind in Kind}
    return next((up.parent for up in path.resolve().parents if up.name in names), None)


def import_folders(path: Path) -> list[Path]:
    """Where the imports of a model or a proof script are looked for, nearest first."""
    root = suite_of(path)
    return [path.resolve().parent, *((root, root / "src") if root else ()), Path.cwd()]


def bundled_subjects() -> list[Subject]:
    root = bundled_suite()
    return [
        Subject(path, kind, path.relative_to(root).as_posix()) for path, kind in _in_suite(root)
    ]


def subjects_at(path: Path) -> list[Subject]:
    """The subjects of a file or a folder: at least one, in an order that never varies."""
    try:
        is_folder, exists = path.is_dir(), path.exists()
    except OSError as error:
        raise BadInput(path, f"cannot be read: {error.strerror}") from None
    if not exists:
        siblings = sorted(shown(other) for other in path.parent.glob("[!.]*"))
        hint = f" {nearest(shown(path), siblings)}" if siblings else ""
        raise BadInput(path, f"there is no such file or folder.{hint}")
    if not is_folder:
        kind = _kind_by_name(path)
        if kind is None:
            raise BadInput(
                path, "this is no model (.toml), proof script (.py) or trace (.itf.json)"
            )
        return [Subject(path, kind, shown(path), named=True)]
    found = list(_in_suite(path) if is_suite(path) else _below(path))
    if not found:
        raise BadInput(path, "nothing to check: it holds no models, proof scripts or traces")
    return [Subject(file, kind, shown(file)) for file, kind in found]


def passed_over(path: Path, subjects: Sequence[Subject]) -> list[str]:
    """A notice for each file of a folder that looks like a subject, and is not among `subjects`."""
    taken = {subject.path.resolve(): subject.path for subject in subjects}
    left: dict[Path, list[Path]] = {}
    found, signs = list(walk(path, strict=False)), _signs()
    notices = list(_unread_queues(found, subjects))
    for file in found:
        kind = _kind_by_name(file)
        if kind is None and _is_lost_folder(file, path):
            notices.append(f"{shown(file)}: skipped, as it is a link to nothing")
        if kind is Kind.MODEL and _is_second_name(file, taken.get(file.resolve())):
            first = shown(taken[file.resolve()])
            notices.append(f"{shown(file)}: skipped, as it is the same file as {first}")
        if kind is None or file.resolve() in taken:
            continue
        if not _belongs(file, kind, signs):
            if _is_below(file, path, kind) and kind in _WHY_NOT and not file.name.startswith("_"):
                notices.append(f"{shown(file)}: skipped, as {_WHY_NOT[kind]}")
        elif file.parent == path and kind is Kind.MODEL:
            notices.append(f"{shown(file)}: skipped, as it names no policy, machine or scope")
        elif _is_plainly(file, kind, signs):
            left.setdefault(path / file.relative_to(path).parts[0], []).append(file)
    for folder, files in left.items():
        more = f" and {len(files) - 1} more in {shown(folder)}/" * (len(files) > 1)
        notices.append(
            f"{shown(files[0])}{more}: skipped, as outside models/, proofs/ and counterexamples/. "
            f"To check them, give {shown(folder)} as a path"
        )
    return notices


def _is_second_name(file: Path, checked: Path | None) -> bool:
    """In another folder, where it may be meant for the policy that lies there."""
    return checked is not None and file.parent.resolve() != checked.parent.resolve()


def _is_below(file: Path, given: Path, kind: Kind) -> bool:
    return file.is_relative_to(given / kind.value) or kind.value in Path(shown(given)).parts


def _is_lost_folder(file: Path, given: Path) -> bool:
    """A link to a folder that is not there, such as one of a submodule, is listed as a file."""
    is_searched = not is_suite(given) or any(_is_below(file, given, kind) for kind in Kind)
    return is_searched and not os.path.exists(file)  # noqa: PTH110 (it never raises)


def _unread_queues(files: Sequence[Path], subjects: Sequence[Subject]) -> Iterator[str]:
    """Beside other subjects, YAML is checked only if a model or the command line names it."""
    queues = [file for file in files if is_yaml(file) and _mentions(file, _CLUSTER_QUEUE)]
    named = [path.resolve() for subject in subjects for path in _yaml_of(subject)] if queues else []
    unread = [file for file in queues if not any(map(file.resolve().is_relative_to, named))]
    if unread:
        more = f" and {len(unread) - 1} more" * (len(unread) > 1)
        yield (
            f"{shown(unread[0])}{more}: skipped, as no model names this YAML of Kueue. "
            "To check it, give it as a path, or run `schedproof import kueue`"
        )


def _yaml_of(subject: Subject) -> Sequence[Path]:
    from schedproof.project.suite.model import kueue_in

    source = subject.kueue
    if source is None and subject.kind is Kind.MODEL:
        with suppress(BadInput):  # The model's own check says what is wrong with it.
            source = kueue_in(read_toml(subject.path))
    return source.paths if source else ()


def is_plain_python(path: Path) -> bool:
    """Whether `path` is Python source that is no proof script."""
    return path.suffix == ".py" and not _belongs(path, Kind.PROOF, _signs())


def without_repeats(subjects: Sequence[Subject]) -> list[Subject]:
    unique: dict[tuple[Path, KueueSource | None], Subject] = {}
    for subject in subjects:
        key = (subject.path.resolve(), subject.kueue)
        # A file that is named is asked more than one that a folder holds.
        if subject.named > (first := unique.setdefault(key, subject)).named:
            unique[key] = replace(first, named=True)
    return list(unique.values())


def _in_suite(root: Path) -> Iterator[tuple[Path, Kind]]:
    # `--save` makes counterexamples/, and must not thereby take any subject out of its folder.
    is_whole = not any((root / kind.value).is_dir() for kind in (Kind.MODEL, Kind.PROOF))
    loose = walk(root) if is_whole else sorted(root.glob("[!.]*.*"))
    signs = _signs()
    for path in loose:
        is_saved = path.is_relative_to(root / Kind.TRACE.value)
        kind = _kind_by_name(path)
        if kind and not is_saved and _belongs(path, kind, signs) and _is_plainly(path, kind, signs):
            yield path, kind
    for kind in Kind:
        if (root / kind.value).is_dir():
            yield from _below(root / kind.value)


def _below(top: Path) -> Iterator[tuple[Path, Kind]]:
    signs = _signs()
    for path in walk(top):
        kind = _kind_by_name(path)
        if kind is not None and _belongs(path, kind, signs):
            yield path, kind


def walk(top: Path, *, strict: bool = True) -> Iterator[Path]:
    """The files below `top`, but for hidden ones and installed packages."""

    def refuse(error: OSError) -> None:
        raise BadInput(error.filename, f"cannot be read: {error.strerror}")

    seen = set()
    for folder, folders, files in os.walk(
        top, onerror=refuse if strict else None, followlinks=True
    ):
        real = Path(folder).resolve()
        if real in seen or "pyvenv.cfg" in files:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(
            name for name in folders if name[0] != "." and name not in _NOT_SEARCHED
        )
        paths = (Path(folder, name) for name in files if name[0] != ".")
        yield from sorted(paths, key=lambda path: (path.stem, path.name))


def _kind_by_name(path: Path) -> Kind | None:
    return {".toml": Kind.MODEL, ".py": Kind.PROOF, ".json": Kind.TRACE}.get(path.suffix.lower())


def _signs() -> ScriptSigns:
    def folders(folder: Path) -> list[Path]:
        # A script in a folder below proofs/ may put any folder on the way on `sys.path`.
        path = folder / "script.py"
        root = suite_of(path)
        between = [up for up in path.resolve().parents if root and up.is_relative_to(root)]
        return [*import_folders(path), *between]

    return ScriptSigns(folders)


def _belongs(path: Path, kind: Kind, signs: ScriptSigns) -> bool:
    """Folders hold other files too: policies, modules that proofs share, settings of tools."""
    if kind is Kind.MODEL:
        return path.stem not in _OTHER_TOML or _is_plainly(path, kind, signs)
    if kind is Kind.TRACE:
        return path.name.lower().endswith(".itf.json")
    if path.name.startswith("_"):
        return signs.calls_theorem(path, on_import=True)
    is_in_place = path.absolute().parent.name == Kind.PROOF.value
    return is_in_place or signs.imports_proofs(path) or signs.calls_theorem(path, on_import=True)


def _is_plainly(path: Path, kind: Kind, signs: ScriptSigns) -> bool:
    """By its content, where its place does not tell it from the files of other tools."""
    if kind is not Kind.MODEL:
        return kind is Kind.TRACE or signs.calls_theorem(path, on_import=False)
    try:
        return not _MODEL_KEYS.isdisjoint(tomllib.loads(read_text(path, 4 << 20)))
    except (BadInput, ValueError, RecursionError):
        return _mentions(path, _MODEL_KEY)


def _mentions(path: Path, pattern: re.Pattern[bytes]) -> bool:
    try:
        return pattern.search(read_bytes(path, 4 << 20).replace(b"\0", b"")) is not None
    except BadInput:
        return False
