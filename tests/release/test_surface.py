"""All that version 0.1.0 offered is still offered. The two lists are frozen: never edit them.

`surface.txt` has its public API and flags, and `imports.txt` the names that its docs, models and
proof scripts import.
"""

import inspect
import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pytest

from schedproof.cli import main

LINES = [
    line.split()
    for name in ("surface.txt", "imports.txt")
    for line in Path(__file__).with_name(name).read_text().splitlines()
]
COMMANDS = sorted({line[1] for line in LINES if line[0] == "flag"})


def imported(module, name):
    """As `from module import name` finds it, which may be a submodule."""
    return getattr(__import__(module, fromlist=[name]), name)


def is_offered(kind, module, name=None, *rest):
    if kind == "module":
        return bool(import_module(module))
    value = imported(module, name)
    if kind == "name":
        return True
    if kind == "member":
        return rest[0] in value.__members__
    parameters = inspect.signature(value).parameters
    parameter = parameters[rest[-1]]
    if kind == "position":
        is_positional = parameter.kind is not parameter.KEYWORD_ONLY
        return is_positional and list(parameters).index(parameter.name) == int(rest[0])
    if kind == "optional":
        return parameter.default is not parameter.empty
    return kind == "parameter"


def missing(lines):
    found = []
    for line in lines:
        with suppress(ImportError, AttributeError, KeyError):
            if is_offered(*line):
                continue
        found.append(" ".join(line))
    return found


def test_every_name_and_parameter_is_still_offered():
    lines = [line for line in LINES if line[0] != "flag"]
    assert len(lines) > 800
    assert missing(lines) == []


def test_no_function_has_gained_a_parameter_that_old_calls_lack():
    known = {tuple(line[1:]) for line in LINES if line[0] == "parameter"}
    required = {
        (module, name, each.name)
        for module, name in {line[:2] for line in known}
        for each in inspect.signature(imported(module, name)).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    assert required - known == set()


def test_what_is_not_offered_is_noticed():
    lines = [
        "module schedspec.nothing",
        "name schedspec nothing",
        "parameter schedspec Job nothing",
        "position schedspec Decision 0 memory",
        "optional schedspec.policies fcfs view",
    ]
    assert missing(line.split() for line in lines) == lines


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_still_offered(command, capsys):
    with suppress(SystemExit):
        main([*command.split(","), "--help"])
    offered = re.findall(r"^ {2}(?:-\w, )?(--[a-z][a-z0-9-]*)", capsys.readouterr().out, re.M)
    assert {line[2] for line in LINES if line[:2] == ["flag", command]} - set(offered) == set()
