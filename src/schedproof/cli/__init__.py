"""The command line. Whatever is slow to import waits until the arguments have been read."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from schedproof.tools import COMMANDS

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `schedproof` with these arguments, and give its exit status."""
    if arguments is None:
        _start_again_without_flags()
    thresholds = gc.get_threshold()
    # The front end makes millions of objects and few cycles, so frequent collecting is wasted.
    gc.set_threshold(200_000, 20, 50)
    try:
        _prepare_streams()
        previous = signal.signal(signal.SIGTERM, _terminate)
        try:
            return _run(sys.argv[1:] if arguments is None else arguments)
        finally:
            signal.signal(signal.SIGTERM, previous)
    except KeyboardInterrupt:
        print("schedproof: interrupted; nothing was decided", file=sys.stderr)
        return 130
    except Exception:
        import traceback

        traceback.print_exc()
        print("schedproof: internal fault; no verdict of this run can be trusted", file=sys.stderr)
        return 70
    finally:
        gc.set_threshold(*thresholds)
        if arguments is None:
            gc.freeze()  # The process is about to end, so collecting would only delay that.


def _start_again_without_flags() -> None:
    """Two flags drop what verdicts rest on: asserts, and the columns that code comes from."""
    variables = {"PYTHONOPTIMIZE", "PYTHONNODEBUGRANGES"}
    is_flagged = "no_debug_ranges" in sys._xoptions or os.environ.get("PYTHONNODEBUGRANGES")
    if sys.flags.optimize or is_flagged:
        environment = {name: os.environ[name] for name in os.environ.keys() - variables}
        command = [sys.executable, "-P", "-m", "schedproof", *sys.argv[1:]]
        os.execve(sys.executable, command, environment)


def _run(arguments: Sequence[str]) -> int:
    from schedproof.cli.arguments import parse

    try:
        os.getcwd()  # noqa: PTH109 (pathlib is slow to import)
    except FileNotFoundError:
        print("error: the working folder no longer exists", file=sys.stderr)
        return 2
    try:
        name, parsed = parse(arguments)
    except SystemExit as request:
        if request.code:
            _void_reports(arguments)
        return int(request.code or 0)

    from schedproof.explain.output import complain
    from schedproof.inputs import BadInput
    from schedproof.project.suite.imports import UserCode

    # In a checkout the reference scheduler is edited too, so its bytecode may be stale.
    with UserCode(()):
        import_module("schedspec")
    _void_reports(arguments)
    try:
        return int(import_module(f"schedproof.tools.{COMMANDS[name]}.command").run(parsed))
    except BadInput as error:
        complain(f"error: {error}")
        return 2


def _void_reports(arguments: Sequence[str]) -> None:
    if arguments and arguments[0] == "verify":
        from schedproof.tools.verify.report_files import void_reports

        void_reports(arguments[1:])


def _prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _terminate(number: int, frame: object) -> None:
    """Unwind, so that no worker outlives the command."""
    raise SystemExit(128 + number)
