"""Checks what a paper rests on, and writes its fragments."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from schedproof.inputs import BadInput, write_atomically
from schedproof.project.cache.installation import versions
from schedproof.project.runner.executor import ShowProgress
from schedproof.project.runner.gate import verify
from schedproof.project.runner.results import Verification
from schedproof.project.runner.settings import Settings
from schedproof.tools.paper import manifest, obligations
from schedproof.tools.paper.entries import PaperEntry, keys_of
from schedproof.tools.paper.fragments import fragments_of
from schedproof.tools.paper.plan import PaperPlan
from schedproof.tools.paper.statements import statements_of

_TOOLS = ("python", "z3", "llvmlite", "hypothesis")
_IGNORED = f"/{obligations.FOLDER}/\n/*.pdf\n"


def generate(
    plan: PaperPlan, settings: Settings, show: ShowProgress
) -> tuple[Verification, list[PaperEntry]]:
    """Nothing is written if some subject could not be checked."""
    statements = statements_of(plan, settings.workers)
    outcome = verify(plan.subjects, settings, show)
    if outcome.errors or outcome.faults:
        return outcome, []
    results = {(result.subject, result.property): result for result in outcome.results}
    entries = [
        PaperEntry(key, statement, results[statement.subject, statement.property])
        for key, statement in zip(keys_of(statements), statements, strict=True)
        if (statement.subject, statement.property) in results
    ]
    try:
        entries = obligations.with_obligations(plan, entries, settings, show)
        now = statements_of(plan, settings.workers)
        if [each.digest for each in now] != [entry.statement.digest for entry in entries]:
            cause = "the source was edited meanwhile, or it computes other constants each time"
            raise BadInput(None, f"the statements are not those that were checked: {cause}")
        tools, seed = _tools(), settings.options.seed
        fragments = fragments_of(entries, tools, seed)
        record = manifest.manifest_of(plan, entries, fragments, tools, seed)
        files = {name: text.encode() for name, text in fragments.items()}
        files |= {".gitignore": _IGNORED.encode(), manifest.NAME: record.to_json()}
        _write(plan.generated, files)
    except OSError as error:
        raise BadInput(plan.generated, f"cannot be written: {error.strerror or error}") from None
    return outcome, entries


def _tools() -> dict[str, str]:
    found = dict(each.replace("z3_solver", "z3").split("-", 1) for each in versions())
    return {"schedproof": version("schedproof"), **{n: found[n] for n in _TOOLS if n in found}}


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    """What no result makes any more goes first, and the manifest comes last."""
    for path in manifest.tex_files(folder):
        if path.relative_to(folder).as_posix() not in files and manifest.is_generated(path):
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
    for name, data in files.items():
        path = folder / name
        if not (path.is_file() and path.read_bytes() == data):
            write_atomically(path, data)
