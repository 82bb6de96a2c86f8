"""The model keys `command` and `conforms-to`."""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from schedproof.inputs import BadInput, read_bytes
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.project.suite.located_toml import Entry
from schedspec import Policy

CONFORMS = "conforms"
_MAX_PROGRAM_BYTES = 256 << 20


def command_in(top: Entry) -> Entry | None:
    command = top.get("command")
    if command is None:
        return None
    if top.get("policy"):
        raise command.error("a model has a 'policy' or a 'command', not both")
    if not isinstance(command.value, list) or not command.value:
        raise command.mistyped('a program and its arguments, as in ["node", "policy.js"]')
    for word in command.items():
        word.text()
    return command


def name_of(reference: Entry) -> str:
    """A policy, a machine or a command, as a model spells it."""
    return shlex.join(reference.value) if is_command(reference) else reference.text()


def is_command(reference: Entry) -> bool:
    return reference.keys[-1] == "command"


def files_named(reference: Entry) -> dict[str, bytes]:
    """By a command, from the model's folder, whatever a checkout did to their line ends."""
    found = {}
    for word in reference.value if is_command(reference) else ():
        with suppress(BadInput, ValueError):
            if not Path(word).is_absolute():
                data = read_bytes(reference.folder / word, _MAX_PROGRAM_BYTES)
                found[word] = data.replace(b"\r\n", b"\n")
    return found


def standard_in(conforms_to: Entry) -> tuple[Entry, tuple[Entry, ...]]:
    """The policy or command to conform to, and its params."""
    if not isinstance(conforms_to.value, dict):
        conforms_to.text()
        return conforms_to, ()
    conforms_to.allow(("policy", "command", "params"))
    reference = command_in(conforms_to) or conforms_to.require("policy", 'policy = "easy"')
    params = conforms_to.get("params")
    return reference, tuple(params.entries()) if params else ()


@contextmanager
def started(command: Entry, params: Sequence[Entry]) -> Iterator[Policy]:
    """It runs in the model's folder. A fault that reaches this far is one of bad input."""
    from schedproof.project.external.command import CommandPolicy

    for entry in params:
        try:
            json.dumps(entry.value, allow_nan=False, default=str)
        except ValueError:
            raise entry.error(
                f"{entry.name} cannot be sent to a command, as JSON has no inf or nan"
            ) from None
    values = {entry.keys[-1]: entry.value for entry in params}
    policy = CommandPolicy(command.value, command.folder, values)
    try:
        with policy:
            yield policy
    except MachineFault as fault:
        if fault is not policy.fault:
            raise
        raise command.error(str(fault)) from None
