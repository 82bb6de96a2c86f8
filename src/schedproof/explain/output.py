"""Writes to streams whose reader may have gone, as `head` does."""

import json
import os
import sys
from collections.abc import Iterable
from typing import TextIO

from schedproof.explain.terminal import Terminal


def say(lines: Iterable[str], stream: TextIO | None = None) -> None:
    """A closed pipe changes nothing about the verdicts, so it does not change the exit status."""
    stream = stream or sys.stdout
    try:
        stream.writelines(f"{line}\n" for line in lines)
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say_json(document: object) -> None:
    say([json.dumps(document, indent=2, allow_nan=False)])


def complain(message: str) -> None:
    colour = Terminal.of(sys.stderr).colour
    say(Terminal(colour=colour).lines(message, style="red"), sys.stderr)


def complain_of(errors: Iterable[Exception], faults: Iterable[str]) -> None:
    for error in errors:
        complain(f"error: {error}")
    for fault in faults:
        complain(f"internal fault: {fault}")
