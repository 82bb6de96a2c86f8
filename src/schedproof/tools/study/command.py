"""`schedproof study`."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from schedproof.explain.output import say, say_json
from schedproof.explain.progress import Progress
from schedproof.explain.terminal import Terminal
from schedproof.inputs import (
    BadInput,
    read_text,
    shown,
    write_output,
)
from schedproof.project.suite.discovery import walk
from schedproof.project.suite.located_toml import read_toml
from schedproof.tools.stability.flags import add_settings
from schedproof.tools.study.digests import detector_digest
from schedproof.tools.study.layout import refuse_hidden_verdicts
from schedproof.tools.study.policy_inputs import source_digest
from schedproof.tools.study.report import results_file, study_json, study_text
from schedproof.tools.study.study_file import Study, read_study
from schedproof.tools.study.sweep import StudyResults, run_study, trace_digests

_RESULTS = "results.json"
_MAX_RESULTS_BYTES = 64 << 20


def run(arguments: Namespace) -> int:
    studies = _studies(arguments)
    if arguments.check:
        for flag in (each for each in ("json", "latex", "fresh") if getattr(arguments, each)):
            _tell(f"note: --{flag} has no effect beside --check")
        return max([_check(study) for study in studies])
    if arguments.latex:
        _refuse_bad_latex(arguments.latex, studies)
    documents: list[dict[str, Any]] = []
    statuses = {0}
    for study in studies:
        if study.absent:
            names = ", ".join(study.absent)
            why = f"{names} is not beside it. Name the folder that has it with --data"
            _tell(f"skipped {shown(study.path)}: {why}")
            documents.append({"study": study.path.name, "skipped": why})
            statuses.add(3 if study.expectations or arguments.latex else 0)
            continue
        for key, measure in study.idle.items():
            why = f"only the measure {measure} uses it"
            _tell(f"note: {shown(study.path)}: {key} has no effect, as {why}")
        with Progress(sys.stderr) as progress:
            results = run_study(
                study, arguments.cluster, arguments.workers, arguments.fresh, progress.show
            )
        documents.append(document := study_json(results))
        statuses.add(0 if document["meets_expectations"] else 1)
        if not arguments.json:
            say([*study_text(results, Terminal.of(sys.stdout)), ""])
        _write(study.beside(_RESULTS), results_file(document))
        _draw(results, arguments)
    if arguments.json:
        say_json({"format": 1, "studies": documents})
    return 1 if 1 in statuses else max(statuses)


def _studies(arguments: Namespace) -> list[Study]:
    flags = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    add_settings(flags)
    if arguments.data is not None and not os.path.isdir(arguments.data):  # noqa: PTH112
        raise BadInput(arguments.data, "there is no such folder")
    paths: dict[Path, Path] = {}
    for name in arguments.paths:
        found = sorted(Path(name).glob("[!.]*.toml")) if os.path.isdir(name) else [Path(name)]  # noqa: PTH112
        if not found:
            raise BadInput(name, "nothing to run: it holds no study (.toml)")
        paths |= {path.resolve(): path for path in found}
    below = (file for name in arguments.paths for file in walk(Path(name), strict=False))
    for file in dict.fromkeys(file for file in below if file.resolve() not in paths):
        if _is_study(file):
            _tell(f"skipped {shown(file)}: it is in a folder below those that were given")
    data = Path(arguments.data) if arguments.data else None
    return [read_study(path, flags, data) for path in paths.values()]


def _is_study(file: Path) -> bool:
    with suppress(BadInput):
        return file.suffix == ".toml" and "settings" in read_toml(file).table()
    return False


def _refuse_bad_latex(name: str, studies: list[Study]) -> None:
    if not name.lower().endswith(".tex"):
        raise BadInput(name, "the name of a LaTeX figure ends in .tex")
    if [plot.kind for study in studies for plot in study.plots].count("phases") != 1:
        raise BadInput(None, '--latex needs just one plot with kind = "phases" among the studies')


def _draw(results: StudyResults, arguments: Namespace) -> None:
    for plot in results.study.plots:
        from schedproof.tools.study.latex import phases_latex
        from schedproof.tools.study.plot import picture

        if plot.kind == "phases":
            refuse_hidden_verdicts(results, plot)
        kind = arguments.plots
        _write(results.study.beside(f"{plot.name}.{kind}"), picture(results, plot, kind))
        if arguments.latex and plot.kind == "phases":
            _write(Path(arguments.latex), phases_latex(results, plot))


def _check(study: Study) -> int:
    try:
        saved = json.loads(read_text(study.beside(_RESULTS), _MAX_RESULTS_BYTES))
        changed = _changed(study, saved["sha256"])
        fault = f"stale: {' and '.join(changed)} changed" if changed else ""
        fault = fault or ("" if saved["meets_expectations"] else "misses what it expects")
        absent = (f"{name}, which is absent" for name in study.absent)
        left = "; ".join([*absent, *saved.get("unwatched", ())])
    except (BadInput, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        fault, left = "has no results that can be read", ""
    said = fault or "up to date" + f"; not compared: {left}" * bool(left)
    say(Terminal.of(sys.stdout).lines(f"{shown(study.path)}: {said}"))
    return 1 if fault else 0


def _changed(study: Study, then: dict[str, Any]) -> list[str]:
    digests = {"study": study.digest, "detector": detector_digest()}
    sources, traces = then.get("sources", {}), trace_digests(study)
    return [
        *(f"the {name}" for name, now in digests.items() if then[name] != now),
        *(name for name, was in sources.items() if source_digest(study.folder / name) != was),
        *(name for name, now in traces.items() if then["traces"].get(name) != now),
    ]


def _write(path: Path, content: str | bytes) -> None:
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
        raise BadInput(path, "this is not a regular file, so it cannot be replaced")
    write_output(path, content)
    _tell(f"wrote {shown(path)}")


def _tell(message: str) -> None:
    say(Terminal().lines(message), sys.stderr)
