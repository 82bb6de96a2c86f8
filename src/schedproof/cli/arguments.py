"""Reads the command line. The first word names the command, whose own parser reads the rest."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from schedproof.tools import COMMANDS
from schedproof.tools.shared_flags import suggestion


def parse(arguments: Sequence[str]) -> tuple[str, argparse.Namespace]:
    """The command's name, and its arguments."""
    if not arguments or arguments[0] not in COMMANDS:
        _without_a_command(arguments[:1])
    name, *rest = arguments
    flags = _flags_of(name)
    parser = _Parser(prog=f"schedproof {name}", description=flags.PURPOSE)
    flags.declare(parser)
    return name, parser.read(rest)


def _flags_of(command: str) -> ModuleType:
    return import_module(f"schedproof.tools.{COMMANDS[command]}.flags")


def _without_a_command(first: Sequence[str]) -> NoReturn:
    """Answers `--help` and `--version`, and refuses anything else."""
    parser = _Parser(
        prog="schedproof", description="Verify scheduling policies written in plain Python."
    )
    if first and not first[0].startswith("-"):
        parser.error(f"unknown command '{first[0]}'. {suggestion(first[0], COMMANDS)}")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name in COMMANDS:
        commands.add_parser(name, help=_flags_of(name).PURPOSE)
    parser.refuse(parser.parse_known_args(first)[1])
    parser.error(f"give a command: {', '.join(COMMANDS)}")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(**settings, allow_abbrev=False, formatter_class=formatter)
        self.register("action", None, _Store)

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        """Paths may follow flags. Intermixed parsing allows that, but it loses a `--`."""
        parse = self.parse_known_args if "--" in words else self.parse_known_intermixed_args
        parsed, unread = parse(words)
        self.refuse(unread)
        return parsed

    def refuse(self, unread: Sequence[str]) -> None:
        if flags := [word.partition("=")[0] for word in unread if word.startswith("-")]:
            known = [flag for flag in self._option_string_actions if flag.startswith("--")]
            self.error(f"unknown option '{flags[0]}'. {suggestion(flags[0], known)}")
        if unread:
            self.error(f"one argument too many: '{unread[0]}'")

    def error(self, message: str) -> NoReturn:
        from schedproof.inputs import printable

        self.exit(2, f"error: {printable(message)}\nSee '{self.prog} --help'.\n")


class _Store(argparse.Action):
    """Some flags add up when they are repeated, so the others must say that they do not."""

    _given: tuple[Any, ...] = ()

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        parsed: argparse.Namespace,
        value: Any,
        flag: Any = None,
    ) -> None:
        if flag and self._given not in ((), (value,)):
            print(f"note: {flag} is given again, and only its last value counts", file=sys.stderr)
        self._given = (value,)
        setattr(parsed, self.dest, value)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *rest: Any, **named: Any) -> None:
        from importlib.metadata import version

        print(f"schedproof {version('schedproof')}")
        parser.exit()
