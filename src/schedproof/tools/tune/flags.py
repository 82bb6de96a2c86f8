"""The flags of `schedproof tune`."""

import argparse
import math
import re
from typing import Any

from schedproof.tools.shared_flags import add_budgets, add_classes, whole
from schedproof.tools.simulate.workload_flags import add_machine_flags, add_workload_flags

PURPOSE = "find the values of a policy's parameters that meet a bound on waiting"
_MOST_VALUES = 1000
_MOST_TICKS = 10_000
_WHOLE = r"[+-]?[0-9]{1,10}"
_WORDS = {"true": True, "false": False, "none": None}


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model file")
    add(
        "--param",
        type=_param,
        action="append",
        default=[],
        metavar="NAME=VALUES",
        help="as period=1..30, period=2..30:4 or skip=true,false; repeat it for every combination",
    )
    add(
        "--max-wait",
        type=_waits,
        action="extend",
        default=[],
        metavar="TICKS",
        help="for every job, as 12; or by class, as 8=12 or 20,8=12",
    )
    add(
        "--max-p99",
        type=_by_class,
        action="extend",
        default=[],
        metavar="TIME",
        help="for the p99 wait of each class under the workload below, as 5u or 2u,8=10u",
    )
    add_classes(parser, default=None)
    add("--json", action="store_true", help="print one JSON object in place of the report")
    add_budgets(parser)
    add_simulation_flags(parser)


def add_simulation_flags(parser: argparse.ArgumentParser) -> None:
    add_workload_flags(parser)
    add_machine_flags(parser)


def _param(text: str) -> tuple[str, list[Any]]:
    name, _, listed = (part.strip() for part in text.partition("="))
    parts = [part.strip() for part in listed.split(",")]
    if not name.isidentifier() or not all(parts):
        raise argparse.ArgumentTypeError(f"'{text[:80]}' is not like period=1..30 or period=1,2,4")
    # True equals 1, and is another value all the same.
    values = {repr(value): value for part in parts for value in _values(part)}
    return name, list(values.values())


def _values(text: str) -> list[Any]:
    if ".." not in text:
        return [_value(text)]
    match = re.fullmatch(rf"({_WHOLE}) *\.\. *({_WHOLE})(?::([0-9]{{1,10}}))?", text)
    if match is None or int(match[3] or 1) == 0:
        raise argparse.ArgumentTypeError(f"'{text[:80]}' is not a range, such as 1..30 or 2..30:4")
    first, last, step = int(match[1]), int(match[2]), int(match[3] or 1)
    values = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    if len(values) > _MOST_VALUES:
        raise argparse.ArgumentTypeError(f"'{text}' has more than {_MOST_VALUES:,} values")
    return list(values)


def _value(text: str) -> Any:
    if re.fullmatch(_WHOLE, text):
        return int(text)
    try:
        number = float(text)
    except ValueError:
        return _WORDS.get(text.lower(), text)
    if not math.isfinite(number) or re.fullmatch(r"[+-]?[0-9]+", text):
        raise argparse.ArgumentTypeError(f"'{text[:80]}' is too large, or not a number")
    return number


def _waits(text: str) -> list[tuple[int | None, int]]:
    limits = []
    for job_class, ticks in _by_class(text):
        if isinstance(job_class, str):
            message = f"a class is a number, as in 8=12, and not '{job_class[:80]}'"
            raise argparse.ArgumentTypeError(message)
        limits.append((job_class, whole(0, _MOST_TICKS)(ticks)))
    return limits


def _by_class(text: str) -> list[tuple[int | str | None, str]]:
    parts = [part.rpartition("=") for part in text.split(",")]
    return [
        (_job_class(name.strip()) if sign else None, most.strip()) for name, sign, most in parts
    ]


def _job_class(name: str) -> int | str:
    """A log's tenant has a name."""
    return int(name) if re.fullmatch(_WHOLE, name) else name
