"""The record of what the fragments were made from, and how things now differ from it."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec

from schedproof.inputs import BadInput, read_bytes, read_text, shown
from schedproof.kernel.cpython.reach.syntax import digest
from schedproof.tools.paper.entries import PaperEntry
from schedproof.tools.paper.plan import PaperPlan
from schedproof.tools.paper.statements import Statement
from schedspec.words import listed

NAME = "manifest.json"
HEADER = "% Written by `schedproof paper`. An edit makes it stale."
_FORMAT = 1
_MAX_BYTES = 64 << 20


@dataclass(frozen=True)
class RecordedResult:
    subject: str
    property: str
    verdict: str
    engine: str
    source: str
    """The digest of all that it reaches."""


@dataclass(frozen=True)
class Manifest:
    format: int
    seal: str
    """The digest of the rest, but for `tools`."""
    tools: dict[str, str]
    seed: int
    symbols: dict[str, str]
    results: dict[str, RecordedResult]
    sources: dict[str, str]
    files: dict[str, str]

    def sealed(self) -> "Manifest":
        return replace(self, seal=digest(asdict(replace(self, seal="", tools={}))))

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def manifest_of(
    plan: PaperPlan,
    entries: Sequence[PaperEntry],
    fragments: Mapping[str, str],
    tools: Mapping[str, str],
    seed: int,
) -> Manifest:
    sources: dict[str, list[str]] = {}
    for name, each in sorted({pair for entry in entries for pair in entry.statement.definitions}):
        sources.setdefault(name, []).append(each)
    for statement in (entry.statement for entry in entries if entry.statement.sentence.meaning):
        sources[_words_of(statement)] = [digest(statement.sentence.meaning)]
    results = {
        e.key: RecordedResult(
            e.result.subject,
            e.result.property,
            e.result.verdict,
            e.result.engine,
            e.statement.digest,
        )
        for e in entries
    }
    return Manifest(
        format=_FORMAT,
        seal="",
        tools=dict(tools),
        seed=seed,
        symbols=dict(sorted(plan.symbols.items())),
        results=results,
        sources={name: " ".join(digests) for name, digests in sources.items()},
        files={path: _sha256(text.encode()) for path, text in sorted(fragments.items())},
    ).sealed()


def staleness(plan: PaperPlan, statements: Sequence[Statement]) -> list[str]:
    """One line for each thing that is stale, with the cause."""
    file = plan.generated / NAME
    if not file.exists():
        return [f"{shown(file)}: it is missing"]
    try:
        manifest = msgspec.json.decode(read_text(file, _MAX_BYTES), type=Manifest)
    except (msgspec.DecodeError, RecursionError, BadInput):
        return [f"{shown(file)}: it is damaged"]
    if manifest.format != _FORMAT:
        return [f"{shown(file)}: its format is {manifest.format}, and this one reads {_FORMAT}"]
    if manifest.sealed() != manifest:
        return [f"{shown(file)}: it was edited"]
    symbols = [f"{shown(plan.folder / 'paper.toml')}: its symbols changed"]
    return [
        *(symbols if manifest.symbols != plan.symbols else ()),
        *_stale_results(manifest, statements),
        *_stale_files(manifest, plan.generated),
    ]


def tex_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.tex") if not path.name.startswith("."))


def is_generated(path: Path) -> bool:
    return path.is_file() and _content(path).startswith(HEADER.encode())


def _stale_results(manifest: Manifest, statements: Sequence[Statement]) -> Iterator[str]:
    recorded = {(each.subject, each.property): each for each in manifest.results.values()}
    causes: dict[tuple[str, str], list[str]] = {}
    for statement in statements:
        then = recorded.pop((statement.subject, statement.property), None)
        if then is None or then.source != statement.digest or statement.unfollowed:
            cause = _change(manifest, statement) if then else "not in the fragments yet"
            causes.setdefault((statement.subject, cause), []).append(statement.property)
        elif manifest.sources.get(_words_of(statement)) not in (
            None,
            digest(statement.sentence.meaning),
        ):
            cause = "the docstring of its exception changed"
            causes.setdefault((statement.subject, cause), []).append(statement.property)
    for subject, name in recorded:
        causes.setdefault((subject, "no longer stated"), []).append(name)
    return (
        f"{subject} ({', '.join(names)}): {cause}" for (subject, cause), names in causes.items()
    )


def _words_of(statement: Statement) -> str:
    return f"{statement.subject}:{statement.property}:meaning"


def _change(manifest: Manifest, statement: Statement) -> str:
    if statement.unfollowed:
        hidden = listed(sorted(statement.unfollowed))
        return f"it reaches {hidden}, which cannot be followed, so it may have changed"
    changed = {
        name
        for name, each in statement.definitions
        if each not in manifest.sources.get(name, "").split()
    }
    return f"{listed(sorted(changed)) or 'the statement, or a value that it uses,'} changed"


def _stale_files(manifest: Manifest, folder: Path) -> Iterator[str]:
    for name, then in manifest.files.items():
        path = folder / name
        if not path.is_file():
            yield f"{shown(path)}: it is missing"
        elif _sha256(_content(path)) != then:
            yield f"{shown(path)}: it was edited"
    for path in tex_files(folder):
        if path.relative_to(folder).as_posix() not in manifest.files:
            advice = "" if is_generated(path) else ". Move it out of this folder"
            yield f"{shown(path)}: no result made it{advice}"


def _content(path: Path) -> bytes:
    """As it was written, whatever a checkout did to its line ends."""
    return read_bytes(path, _MAX_BYTES).removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
