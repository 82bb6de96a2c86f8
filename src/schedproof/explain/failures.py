"""A result in plain words, for the reports that other programs show."""

from collections.abc import Iterator
from pathlib import Path

from schedproof.explain.story.narrator import blames_in, printed
from schedproof.explain.terminal import Terminal
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import Place, Result, Status, on_waits


def headline(result: Result) -> str:
    """Such as "no-starvation is violated, expected holds"."""
    said = f"{result.property} {'' if result.verdict is Verdict.HOLDS else 'is '}{result.verdict}"
    if result.status() is Status.AS_EXPECTED:
        return said
    return (
        f"{said}, but {result.mismatch}"
        if result.mismatch
        else f"{said}, expected {result.expected}"
    )


def particulars(result: Result) -> Iterator[str]:
    if result.reason:
        yield result.reason
    yield f"Scope: {result.scope} [{result.engine}]"
    yield from (f"{name.capitalize()}: {said}" for name, said in on_waits(result))
    yield from (f"Warning: {warning}" for warning in result.warnings)
    if command := replay_command(result):
        yield f"Replay: {command}"


def places(result: Result) -> tuple[Place, ...]:
    """The blamed lines come first, if they are in the user's own files."""
    blames = blames_in(result.story) if result.verdict is Verdict.VIOLATED else ()
    own = [Place(b.file, b.line) for b in reversed(blames) if _is_own(Path(b.file))]
    return tuple(dict.fromkeys([*own, *result.places]))


def _is_own(file: Path) -> bool:
    return not file.is_absolute() and file.parts[0] != "schedspec"


def account(result: Result) -> str:
    """All there is to say, with the story."""
    lines = [f"{result.subject}: {headline(result)}", *particulars(result)]
    lines += [f"Note: {note}" for note in result.notes]
    story = ["", printed(result.story, Terminal())] if result.story else []
    return "\n".join([*Terminal().lines("\n".join(lines)), *story])


def replay_command(result: Result) -> str | None:
    from shlex import quote

    trace = result.trace or result.beyond_scope_trace
    return f"schedproof replay {quote(trace)}" if trace else None
