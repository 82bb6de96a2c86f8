"""A large suite at a glance: by folder, one line for each subject that went as expected."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from schedproof.explain.terminal import Terminal
from schedproof.inputs import printable
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import REPLAY, Result
from schedspec.words import counted

STYLES = {
    Verdict.PROVED: "green",
    Verdict.HOLDS: "green",
    Verdict.TESTED: "blue",
    Verdict.VIOLATED: "yellow",
    Verdict.UNKNOWN: "yellow",
}
_TELLING_FIRST = (Verdict.VIOLATED, Verdict.UNKNOWN, Verdict.TESTED, Verdict.HOLDS, Verdict.PROVED)
_WIDEST_NAME, _WIDEST_SCOPE, _NARROWEST_VERDICTS = 30, 32, 30


def overview(results: Sequence[Result], terminal: Terminal) -> Iterator[str]:
    folders: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result.engine != REPLAY:
            folder, _, name = result.subject.rpartition("/")
            folders[folder][printable(name.removesuffix(".toml"))].append(result)
    for folder, subjects in folders.items():
        yield from terminal.lines(f"{folder or '.'}/", style="bold")
        names = min(max(map(len, subjects)), _WIDEST_NAME)
        scopes = max(len(_scope(own)) for own in subjects.values())
        for name, own in subjects.items():
            yield from _line(f"  {name:{names}}  {_scope(own):{scopes}}  ", own, terminal)
    if traces := {
        result.subject.partition(" on ")[0] for result in results if result.engine == REPLAY
    }:
        replayed = f"{counted(len(traces), 'saved trace')} replayed as expected"
        yield from terminal.lines(replayed, style="bold")


def _line(start: str, results: list[Result], terminal: Terminal) -> Iterator[str]:
    said = "; ".join(_verdicts(results))
    indent = len(start)
    if terminal.width is not None and terminal.width - indent < _NARROWEST_VERDICTS:
        yield from terminal.indented(" ".join(start.split()))
        start, indent = " " * 4, 4
    for line in terminal.lines(said, indent):
        words = line.split(" ")
        for verdict, style in STYLES.items():
            words = [terminal.paint(w, style) if w.rstrip(":;") == verdict else w for w in words]
        yield start + " ".join(words)
        start = " " * indent
    for warning in dict.fromkeys(warning for result in results for warning in result.warnings):
        yield from terminal.indented(f"WARNING: {warning}", "yellow", by=4)


def _verdicts(results: list[Result]) -> Iterator[str]:
    """Several properties that all hold are only counted."""
    for verdict in _TELLING_FIRST:
        alike = [result for result in results if result.verdict is verdict]
        if len(alike) == 1 or (alike and verdict in (Verdict.VIOLATED, Verdict.UNKNOWN)):
            yield f"{verdict}: {', '.join(result.property for result in alike)}"
        elif alike:
            yield f"{len(alike)} {'hold' if verdict is Verdict.HOLDS else verdict}"
    yield from (f"wait bound {result.wait_bound}" for result in results if result.wait_bound)
    searched = [result.worst_wait or {} for result in results if not result.wait_bound]
    waits = [wait for each in searched for wait in each.values()]
    if waits and None not in waits:
        yield f"worst wait {max(wait or 0 for wait in waits)}"


def _scope(results: list[Result]) -> str:
    """In short, that of the verdicts that have a limit."""
    limited = [result for result in results if result.verdict is not Verdict.PROVED]
    if not limited:
        return "any size"
    result = limited[0]
    sizes = result.extent.scope if result.extent else {}
    if "gpus" in sizes:
        # `--deepen` takes some verdicts further than others, and this speaks for them all.
        extents = [each.extent.scope for each in limited if each.extent]
        jobs = min(scope.get("jobs", sizes["jobs"]) for scope in extents)
        return f"{counted(sizes['gpus'], 'GPU')}, {counted(jobs, 'job')}"
    if result.extent and result.extent.conclusions:
        is_cut = any(each.verdict is not Verdict.VIOLATED for each in limited)
        return "some sizes" if is_cut else "any size"
    words = " ".join(printable(result.scope).split())
    return words if len(words) <= _WIDEST_SCOPE else f"{words[: _WIDEST_SCOPE - 3]}..."
