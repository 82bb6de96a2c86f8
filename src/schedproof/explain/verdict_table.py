"""The report of `verify`: a table of verdicts, then the stories, then one line that sums up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from schedproof.explain.failures import replay_command
from schedproof.explain.overview import STYLES, overview
from schedproof.explain.story.narrator import printed
from schedproof.explain.terminal import Terminal
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import (
    REPLAY,
    Result,
    Status,
    Verification,
    on_waits,
)
from schedspec.words import counted

BRIEF_FROM = 7
"""With this many subjects, what went as expected takes less room."""
_VERDICT_COLUMNS = len("  FAIL violated  ")
_NARROWEST_DETAIL = 50


def text_report(outcome: Verification, terminal: Terminal, *, verbose: bool) -> Iterator[str]:
    """The lines up to the summary. Surprises come last, where the eye lands."""
    results = outcome.results
    if verbose or len({result.subject for result in results}) < BRIEF_FROM:
        yield from _table(results, terminal, verbose=verbose)
        wanted = [r for r in results if verbose or r.engine != REPLAY or not _is_routine(r)]
        yield from _stories(wanted, terminal)
    else:
        routine = [result for result in results if _is_routine(result)]
        surprises = [result for result in results if not _is_routine(result)]
        yield from overview(routine, terminal)
        hint = "All these are as expected. For full scopes and stories, give a path or -v."
        yield from terminal.lines(hint, style="dim") if routine else ()
        if surprises:
            yield ""
            yield from _table(surprises, terminal, verbose=False)
        is_red = any(result.status() for result in surprises)
        featured = [result for result in routine if result.featured and not is_red]
        yield from _stories(featured + surprises, terminal)
    if outcome.weakenings:
        yield ""
        yield from terminal.lines("Weaker than the baseline", style="red")
        for weakening in outcome.weakenings:
            yield from terminal.indented(str(weakening))


def summary(outcome: Verification, terminal: Terminal, seconds: float | None) -> list[str]:
    failed = outcome.status()
    line = f"{'FAILED' if failed else 'OK'}: {conclusion(outcome, seconds)}"
    return terminal.lines(line, style="red" if failed else "green")


def conclusion(outcome: Verification, seconds: float | None) -> str:
    results, status = outcome.results, outcome.status()
    verdicts = Counter(result.verdict for result in results)
    tally = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in Verdict if verdicts[verdict])
    missed = sum(result.status() is not Status.AS_EXPECTED for result in results)
    problems = [
        *([counted(len(outcome.faults), "internal fault")] if outcome.faults else []),
        *([counted(len(outcome.errors), "error")] if outcome.errors else []),
        *([f"{missed} not as expected"] if missed else []),
        *([f"{len(outcome.weakenings)} weaker than the baseline"] if outcome.weakenings else []),
    ]
    parts = [", ".join(problems) or ("nothing was settled" if status else "all as expected")]
    if outcome.weakenings == ():
        parts.append("none weaker than the baseline")
    if warnings := len({(result.subject, text) for result in results for text in result.warnings}):
        parts.append(counted(warnings, "warning"))
    if outcome.skipped:
        parts.append(f"{counted(len(outcome.skipped), 'subject')} not for this engine")
    if cached := sum(result.cached for result in results):
        parts.append(f"{'all' if cached == len(results) else f'{cached:,}'} from the cache")
    counts = counted(len(results), "result") + (f" ({tally})" if tally else "")
    took = "" if seconds is None else f" in {seconds:.1f} s"
    return f"{counts}{took}; {'; '.join(parts)}"


def _is_routine(result: Result) -> bool:
    return result.status() is Status.AS_EXPECTED and result.beyond_scope_trace is None


def _stories(results: Sequence[Result], terminal: Terminal) -> Iterator[str]:
    told = set()
    for result in results:
        if result.story and (story := printed(result.story, terminal)) not in told:
            told.add(story)
            yield ""
            beyond = "" if result.verdict is Verdict.VIOLATED else ", beyond the scope"
            yield from terminal.lines(f"{result.subject}: {result.property}{beyond}", style="bold")
            yield story
            if command := replay_command(result):
                yield terminal.paint(Terminal().lines(command)[0], "dim")


def _table(results: Sequence[Result], terminal: Terminal, *, verbose: bool) -> Iterator[str]:
    for subject, group in groupby(results, lambda result: result.subject):
        own = list(group)
        cached = " (from the cache)" if verbose and all(result.cached for result in own) else ""
        yield from terminal.lines(subject + cached, style="bold")
        yield from _rows(own, terminal, verbose=verbose)


def _rows(results: list[Result], terminal: Terminal, *, verbose: bool) -> Iterator[str]:
    noted: set[str] = set()
    column = max(len(result.property) for result in results)
    above = None
    for result in results:
        details = details_of(result, verbose=verbose)
        # Each line of a log must stand alone, but on a screen a folded scope is only clutter.
        scope = ("same scope", "dim") if terminal.width and details[0] == above else details[0]
        above = details[0]
        fresh = [(text, style) for text, style in details[1:] if text not in noted]
        noted.update(text for text, style in fresh if style in ("dim", "yellow"))
        yield from _row(result, [scope, *fresh], column, terminal)


def details_of(result: Result, *, verbose: bool) -> list[tuple[str, str]]:
    """What stands beside a verdict, the scope first, each with its style."""
    return [*_details(result), *((f"note: {n}", "dim") for n in _notes(result, verbose))]


def _notes(result: Result, verbose: bool) -> list[str]:
    """What a weaker engine found adds nothing to a verdict that reached its floor."""
    if verbose or not _is_routine(result):
        return list(result.notes)
    return [
        note for note in result.notes if not note.startswith(("fuzz: tested", "explore: holds"))
    ]


def _details(result: Result) -> Iterator[tuple[str, str]]:
    searched = result.states is not None and result.engine == "explore"
    states = f", {counted(result.states or 0, 'state')}" if searched else ""
    yield f"{result.scope} [{result.engine}{states}]", ""
    if result.mismatch:
        yield result.mismatch, "red"
    elif result.status() is not Status.AS_EXPECTED:
        yield f"expected: {result.expected}", "red"
    if result.reason:
        yield result.reason, ""
    yield from ((f"{name} {said}", "bold") for name, said in on_waits(result))
    for warning in result.warnings:
        yield f"WARNING: {warning}", "yellow"


def _row(
    result: Result, details: Sequence[tuple[str, str]], column: int, terminal: Terminal
) -> Iterator[str]:
    passed = result.status() is Status.AS_EXPECTED
    mark = terminal.paint("ok  ", "green") if passed else terminal.paint("FAIL", "red")
    verdict = terminal.paint(f"{result.verdict:8}", STYLES[result.verdict] if passed else "red")
    indent = _VERDICT_COLUMNS + column + 2
    narrow = terminal.width is not None and terminal.width - indent < _NARROWEST_DETAIL
    if narrow:
        indent = len("  FAIL ")
    lines = [line for text, style in details for line in terminal.lines(text, indent, style)]
    first, *more = terminal.lines(result.property, _VERDICT_COLUMNS)
    fits = terminal.width is None or len(first) <= column
    if fits and not narrow:
        first = f"{first:{column}}  {lines.pop(0)}"
    yield f"  {mark} {verdict}  {first}"
    yield from (" " * _VERDICT_COLUMNS + line for line in more)
    yield from (" " * indent + line for line in lines)
