"""`schedproof fix`."""

import difflib
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from schedproof.explain.output import say
from schedproof.explain.progress import Progress
from schedproof.explain.story.narrator import Storyteller
from schedproof.explain.terminal import Terminal
from schedproof.inputs import BadInput, nearest, on_one_line, read_bytes, shown
from schedproof.kernel.findings import InternalFault, Verdict
from schedproof.project.kueue.cohorts import cohorts_in, notes_on
from schedproof.project.kueue.located_yaml import MAX_BYTES
from schedproof.project.kueue.manifests import read_manifests
from schedproof.project.kueue.subjects import subjects_of
from schedproof.project.runner.gate import verify
from schedproof.project.runner.results import Status
from schedproof.tools.fix.changes import SETTINGS
from schedproof.tools.fix.repair import Mender, Repair, Results
from schedproof.tools.verify.selection import chosen_settings
from schedspec.kueue.properties import NAMES
from schedspec.kueue.settings import DEFAULT_RELEASE
from schedspec.words import counted, listed


def run(arguments: Namespace) -> int:
    name, paths = arguments.property, [Path(each) for each in arguments.files]
    for noun, given, valid in (
        ("property", [name, *arguments.may_break], NAMES),
        ("setting", arguments.keep, SETTINGS),
    ):
        for each in (each for each in given if each not in valid):
            raise BadInput(None, f"unknown {noun} '{each}'. {nearest(each, valid)}")
    manifests = read_manifests(paths)
    cohorts = cohorts_in(manifests)
    subjects, _ = subjects_of([paths], arguments.kueue_release or "")
    names = {subject.label: name for subject, name in zip(subjects, cohorts, strict=True)}
    settings = replace(chosen_settings(arguments), narrator=Storyteller())
    for note in notes_on(manifests, cohorts):
        _remark(f"note: {note}")
    with Progress(sys.stderr) as progress:

        def results(edits: Mapping[Path, str], wanted: Sequence[str]) -> Results:
            chosen = [subject for subject in subjects if names[subject.label] in wanted]
            outcome = verify(
                chosen, replace(settings, edits=edits, trial=bool(edits)), progress.show
            )
            if outcome.faults:
                raise InternalFault("\n".join(outcome.faults))
            for error in outcome.errors:
                raise error
            return {(names[each.subject], each.property): each for each in outcome.results}

        before = results({}, list(cohorts))
        verdicts = {result.verdict for (_, each), result in before.items() if each == name}
        if unsettled := [r for r in before.values() if r.verdict is Verdict.UNKNOWN]:
            _remark(
                f"No repair: {unsettled[0].property} is unknown as it is: {unsettled[0].reason}"
            )
            return Status.CONTRARY
        if not verdicts:
            raise BadInput(None, f"{name} is not asked here, as no queue has nominal quota")
        if Verdict.VIOLATED not in verdicts:
            _remark(f"{name} holds as it is, so there is nothing to change.")
            for cohort in cohorts:
                _remark(_verified(before, cohort, name))
            return Status.AS_EXPECTED
        mender = Mender(
            manifests,
            paths,
            arguments.kueue_release or DEFAULT_RELEASE,
            results,
            before,
            name,
            arguments.keep,
            arguments.may_break,
            arguments.tries,
            lambda text: progress.show(0, 1, [text]),
        )
        repair = mender.repair()
    if repair is None:
        for line in _failure(mender):
            _remark(line)
        return Status.CONTRARY
    say(f"# {on_one_line(line)}" for line in _account(repair, before, name))
    sys.stdout.flush()
    for path, text in repair.texts.items():
        sys.stdout.buffer.write(unified_diff(path, text))
    sys.stdout.flush()
    if outside := [path for path in repair.texts if Path(shown(path)).is_absolute()]:
        _remark(
            f"note: {shown(outside[0])} is outside this folder, so apply it with: patch -d / -p0"
        )
    return Status.AS_EXPECTED


def _remark(text: str) -> None:
    say(Terminal.of(sys.stderr).lines(text), sys.stderr)


def _account(repair: Repair, before: Results, name: str) -> Iterator[str]:
    """`patch` skips these lines."""
    size = sum(change.size for change in repair.changes)
    yield f"With {counted(size, 'setting')} changed, {name} holds. What it costs:"
    yield from (f"  - {change.cost()}" for change in repair.changes)
    for cohort in dict.fromkeys(cohort for cohort, _ in repair.results):
        results = {each: r for (own, each), r in repair.results.items() if own == cohort}
        was = {each: r.verdict for (own, each), r in before.items() if own == cohort}
        yield _verified(repair.results, cohort, name)
        for words, old, new in (
            ("now holds", Verdict.VIOLATED, Verdict.HOLDS),
            ("still holds", Verdict.HOLDS, Verdict.HOLDS),
            ("still violated", Verdict.VIOLATED, Verdict.VIOLATED),
            ("now violated", Verdict.HOLDS, Verdict.VIOLATED),
        ):
            if found := [n for n, r in results.items() if (was.get(n), r.verdict) == (old, new)]:
                yield f"  {words}: {', '.join(found)}"


def _verified(results: Results, cohort: str, name: str) -> str:
    """In the scope of the property itself, which alone has what that assumes."""
    if found := results.get((cohort, name)):
        return f"Verified for {cohort}: {found.scope}"
    return (
        f"Verified for {cohort}, of which {name} is not asked: {results[cohort, 'no-crash'].scope}"
    )


def _failure(mender: Mender) -> Iterator[str]:
    how = "all that could bear on it" if mender.is_exhausted else "the smallest"
    more = ". --tries allows more whole searches" if mender.tries == 0 else ""
    yield (
        f"No repair of {mender.name} was found that breaks no other property. "
        f"It tried {counted(mender.sets - 1, 'set')} of changes, {how}{more}."
    )
    for changes, broken in mender.near_misses[:3]:
        flags = " ".join(f"--may-break {each}" for each in dict.fromkeys(broken))
        yield f"It holds if {listed(change.cost() for change in changes)}, but that takes {flags}."


def unified_diff(path: Path, text: str) -> bytes:
    """Of the file's own bytes, so that it applies whatever its line ends are."""
    try:
        raw = read_bytes(path, MAX_BYTES).decode()
    except UnicodeDecodeError:
        raise BadInput(path, "`patch` takes UTF-8. Save the file so, and try again.") from None
    old = _lines(raw)
    plain = [line.lstrip("\ufeff").rstrip("\r\n") for line in old]
    ending = "\r\n" if "\r\n" in raw else "\n"
    wanted, new = [line.rstrip("\n") for line in _lines(text)], []
    for tag, low, high, first, last in difflib.SequenceMatcher(
        None, plain, wanted, False
    ).get_opcodes():
        new += old[low:high] if tag == "equal" else [line + ending for line in wanted[first:last]]
    new = [
        line if line.endswith("\n") or n == len(new) else line + ending
        for n, line in enumerate(new, 1)
    ]
    name = shown(path) + "\t" * (" " in shown(path))
    lines = difflib.unified_diff(old, new, name, name)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    ).encode()


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [*(f"{line}\n" for line in whole), *filter(None, [last])]
