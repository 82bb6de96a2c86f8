"""The SMT-LIB files of each proof. The cache keeps verdicts only, so a proof is run for them."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from schedproof.inputs import BadInput, write_atomically
from schedproof.kernel.cpython.reach.syntax import digest
from schedproof.kernel.findings import InternalFault, Verdict
from schedproof.project.cache.installation import source_digest, versions
from schedproof.project.runner.executor import ShowProgress
from schedproof.project.runner.gate import verify
from schedproof.project.runner.results import Result
from schedproof.project.runner.settings import Settings
from schedproof.tools.paper.entries import PaperEntry
from schedproof.tools.paper.plan import PaperPlan

FOLDER = "smt"
_STAMP = ".stamp"


def with_obligations(
    plan: PaperPlan, entries: Sequence[PaperEntry], settings: Settings, show: ShowProgress
) -> list[PaperEntry]:
    """Brings `smt/KEY/` up to date for each proved entry, and counts its files."""
    top, tool = plan.generated / FOLDER, (source_digest(), versions(), settings.options.seed)

    def stamp(entry: PaperEntry) -> bytes:
        texts = [(file.name, file.read_bytes().hex()) for file in _files(top / entry.key)]
        return digest(tool, entry.statement.digest, texts).encode()

    def is_current(entry: PaperEntry) -> bool:
        with suppress(OSError):
            return (top / entry.key / _STAMP).read_bytes() == stamp(entry)
        return False

    proved = [entry for entry in entries if entry.result.verdict is Verdict.PROVED]
    wanted = [entry for entry in proved if not (settings.options.cache and is_current(entry))]
    with tempfile.TemporaryDirectory() as scratch:
        exported = _exported(plan, wanted, settings, Path(scratch), show) if wanted else []
        kept = {entry.key for entry in proved} - {entry.key for entry in wanted}
        for folder in top.glob("*/"):
            if folder.name not in kept and (folder / _STAMP).exists():
                shutil.rmtree(folder)
        for entry, folder in zip(wanted, exported, strict=True):
            for file in _files(folder):
                write_atomically(top / entry.key / file.name, file.read_bytes())
            write_atomically(top / entry.key / _STAMP, stamp(entry))
    counts = {entry.key: len(_files(top / entry.key)) for entry in proved}
    return [replace(entry, obligations=counts.get(entry.key, 0)) for entry in entries]


def _exported(
    plan: PaperPlan,
    entries: Sequence[PaperEntry],
    settings: Settings,
    scratch: Path,
    show: ShowProgress,
) -> list[Path]:
    labels = {entry.statement.subject for entry in entries}
    proving = replace(
        settings,
        options=replace(settings.options, export=scratch),
        engines=("prove",),
        properties=tuple(sorted({entry.statement.property for entry in entries})),
        narrator=None,
    )
    outcome = verify([each for each in plan.subjects if each.label in labels], proving, show)
    if outcome.errors:
        raise outcome.errors[0]
    if outcome.faults:
        raise InternalFault(outcome.faults[0])
    results = {(result.subject, result.property): result for result in outcome.results}
    return [_folder(results[each.result.subject, each.result.property]) for each in entries]


def _folder(result: Result) -> Path:
    if result.verdict is not Verdict.PROVED:
        again = f"{result.property} was proved, but is {result.verdict} when run again for its"
        raise BadInput(result.subject, f"{again} SMT-LIB files: {result.reason}")
    for note in result.notes:
        if found := re.search(r"wrote \d+ obligations to (.*)", note, re.DOTALL):
            return Path(found[1])
    raise InternalFault(f"{result.subject}: {result.property} is proved with no obligations")


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.smt2"))
