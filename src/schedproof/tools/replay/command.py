"""`schedproof replay`."""

import sys
from argparse import Namespace
from pathlib import Path

from schedproof.explain.output import complain, say
from schedproof.explain.story.narrator import Storyteller, printed
from schedproof.explain.terminal import Terminal
from schedproof.inputs import BadInput, write_output
from schedproof.project.runner.results import Status
from schedproof.project.suite.discovery import Kind, subjects_at
from schedproof.project.traces.replaying import Replayed, replay_file

_SUITE_SUFFIXES = (".itf.json", ".toml", ".py")


def run(arguments: Namespace) -> int:
    path = Path(arguments.trace)
    subject = subjects_at(path)[0]
    if not subject.named or subject.kind is not Kind.TRACE:
        raise BadInput(path, "replay takes one trace, a file that ends in .itf.json")
    if arguments.emit or arguments.tick or arguments.repeat:
        from schedproof.tools.replay.emit import emit

        if arguments.html or arguments.svg:
            raise BadInput(None, "a script and a story's --html or --svg need a run each")
        return emit(path, arguments)
    _check_outputs(arguments)
    terminal = Terminal.of(sys.stdout)
    replayed = replay_file(path, Storyteller())
    story = [printed(replayed.story, terminal)] if replayed.story else []
    say([*terminal.lines(replayed.heading, style="bold"), *story, ""])
    if replayed.difference is None:
        say(terminal.lines("OK: the trace behaves as recorded", style="green"))
    else:
        failure = f"FAILED: the trace does not behave as recorded: {replayed.difference}"
        say(terminal.lines(failure, style="red"))
    if arguments.html or arguments.svg:
        _draw(replayed, arguments.html, arguments.svg)
    return Status.AS_EXPECTED if replayed.difference is None else Status.CONTRARY


def _check_outputs(arguments: Namespace) -> None:
    files = {"--html": arguments.html, "--svg": arguments.svg}
    for flag, file in files.items():
        if file is not None and not Path(file).name:
            raise BadInput(None, f"{flag} needs the name of a file to write")
        if file is not None and file.lower().endswith(_SUITE_SUFFIXES):
            raise BadInput(file, f"{flag} would write over a trace, a model or source code")
    if all(files.values()) and Path(arguments.html).absolute() == Path(arguments.svg).absolute():
        raise BadInput(arguments.html, "--html and --svg need a file each")


def _draw(replayed: Replayed, html: str | None, svg: str | None) -> None:
    from schedproof.explain.html import picture, replay_page
    from schedproof.explain.story.data import Story

    story = Story.from_json(replayed.story) if replayed.story else None
    if html:
        write_output(
            html, replay_page(replayed.heading, replayed.scope, story, replayed.difference)
        )
    if svg and story and replayed.difference is None:
        write_output(svg, picture(story))
    elif svg:
        complain(f"{svg} is not written: only a trace that behaves as recorded is drawn")
