"""`schedproof paper`."""

import shlex
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from schedproof.explain.output import complain, complain_of, say
from schedproof.explain.progress import Progress
from schedproof.explain.story.narrator import Storyteller
from schedproof.inputs import BadInput, printable, shown
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import Status
from schedproof.tools.paper import pdf
from schedproof.tools.paper.entries import PaperEntry
from schedproof.tools.paper.fragments import CATALOGUE
from schedproof.tools.paper.generation import generate
from schedproof.tools.paper.manifest import staleness
from schedproof.tools.paper.plan import PaperPlan, read_plan
from schedproof.tools.paper.statements import statements_of
from schedproof.tools.verify.selection import chosen_settings
from schedspec.words import counted, listed

_NOUNS = {
    Verdict.PROVED: "theorem",
    Verdict.HOLDS: "bounded result",
    Verdict.VIOLATED: "counterexample",
    Verdict.TESTED: "tested result",
    Verdict.UNKNOWN: "unknown result",
}


def run(arguments: Namespace) -> int:
    folder = Path(arguments.into)
    if not arguments.into or (folder.exists() and not folder.is_dir()):
        raise BadInput(None, f"'{arguments.into}' is not a folder. Name another with --into.")
    plan = read_plan(folder)
    _note(plan.notices)
    return _check(plan, arguments) if arguments.check else _write(plan, arguments)


def _note(notices: Sequence[str]) -> None:
    say((printable(f"note: {notice}") for notice in notices), sys.stderr)


def _check(plan: PaperPlan, arguments: Namespace) -> int:
    statements = statements_of(plan, arguments.workers)
    stale = staleness(plan, statements)
    if not stale:
        say([f"{shown(plan.generated)} is fresh: {counted(len(statements), 'result')}"])
        return Status.AS_EXPECTED
    into = "" if arguments.into == "paper" else f" --into {shlex.quote(arguments.into)}"
    advice = f"Run `schedproof paper{into}`, and commit {shown(plan.generated)}."
    say(map(printable, [*(f"stale: {line}" for line in stale), advice]))
    return Status.CONTRARY


def _write(plan: PaperPlan, arguments: Namespace) -> int:
    budgets = chosen_settings(arguments, cache=not arguments.no_cache)
    settings = replace(budgets, narrator=Storyteller())
    with Progress(sys.stderr) as progress:
        outcome, entries = generate(plan, settings, progress.show)
    _note(outcome.notices)
    complain_of(outcome.errors, outcome.faults)
    if not entries:
        return outcome.status()
    say([f"wrote {shown(plan.generated)}: {_summary(entries)}"])
    for result in outcome.results:
        if result.status():
            found = result.mismatch or f"it is {result.verdict}, and not {result.expected}"
            complain(f"not as expected: {result.subject}: {result.property}: {found}")
    is_built = arguments.no_pdf or _build(plan)
    return outcome.status() if is_built else Status.CONTRARY


def _summary(entries: list[PaperEntry]) -> str:
    counts = Counter(entry.result.verdict for entry in entries)
    parts = [counted(counts[verdict], noun) for verdict, noun in _NOUNS.items() if counts[verdict]]
    if files := sum(entry.obligations for entry in entries):
        parts.append(counted(files, "SMT-LIB file"))
    return listed(parts)


def _build(plan: PaperPlan) -> bool:
    own = plan.folder / "paper.tex"
    document = own if own.is_file() else plan.generated / CATALOGUE
    if not pdf.has_latex():
        say([pdf.MISSING])
        return True
    try:
        say([f"wrote {shown(pdf.build(document))}"])
    except (pdf.BuildFailed, OSError) as error:
        complain(f"error: {shown(document)} does not build: {error}")
        return False
    return True
