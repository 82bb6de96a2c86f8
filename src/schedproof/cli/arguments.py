"""Reads the command line."""

import argparse
import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from schedproof.tools.shared_flags import suggestion

# The folder under `tools` that has each command's `flags` and `command`.
COMMANDS = {
    "init": "init",
    "verify": "verify",
    "replay": "replay",
    "tune": "tune",
    "mutate": "mutate",
    "paper": "paper",
    "simulate": "simulate",
    "stability": "stability",
    "study": "study",
    "audit": "audit",
    "import": "kueue",
}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="schedproof", description="Verify scheduling policies written in plain Python."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name in COMMANDS:
        flags = import_module(f"schedproof.tools.{COMMANDS[name]}.flags")
        flags.declare(commands.add_parser(name, help=flags.PURPOSE, description=flags.PURPOSE))
    parsed, unknown = parser.parse_known_args(_paths_together(arguments, commands.choices))
    chosen = commands.choices.get(parsed.command, parser)
    if unknown and unknown[0].startswith("-"):
        flag = unknown[0].partition("=")[0]
        known = re.findall(r"--[a-z0-9-]+", chosen.format_usage())
        chosen.error(f"unknown option '{flag}'. {suggestion(flag, known)}")
    if unknown:
        chosen.error(f"one argument too many: '{unknown[0]}'")
    if parsed.command is None:
        parser.error(f"give a command: {', '.join(commands.choices)}")
    return parsed


def _paths_together(arguments: Sequence[str], commands: dict[str, Any]) -> list[str]:
    """argparse stops taking paths at the first flag, and people put more after it."""
    if not arguments or arguments[0] not in commands or "--" in arguments:
        return list(arguments)
    takes_value = re.findall(r"(--[a-z0-9-]+) [A-Z{]", commands[arguments[0]].format_usage())
    flags: list[str] = []
    paths: list[str] = []
    for before, argument in zip(arguments, arguments[1:], strict=False):  # noqa: RUF007
        is_flag = argument.startswith("-") and argument != "-"
        (flags if is_flag or before in takes_value else paths).append(argument)
    return [arguments[0], *paths, *flags]


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(**settings, allow_abbrev=False, formatter_class=formatter)

    def error(self, message: str) -> NoReturn:
        from schedproof.inputs import printable

        wrong = re.match(r"argument COMMAND: invalid choice: '(.*)' \(choose from (.*)\)", message)
        if wrong:
            commands = re.findall(r"\w+", wrong[2])
            message = f"unknown command '{wrong[1]}'. {suggestion(wrong[1], commands)}"
        self.exit(2, f"error: {printable(message)}\nSee '{self.prog} --help'.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *rest: Any, **named: Any) -> None:
        from importlib.metadata import version

        print(f"schedproof {version('schedproof')}")
        parser.exit()
