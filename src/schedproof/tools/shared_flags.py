"""Kinds of value, and flags, that several commands take."""

import argparse
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any


class Once(argparse.Action):
    """For a flag that asks for a check. argparse would drop all its values but the last."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        parsed: argparse.Namespace,
        value: Any,
        flag: Any = None,
    ) -> None:
        if (first := getattr(parsed, self.dest)) not in (None, value):
            raise argparse.ArgumentError(self, f"it takes one value, not '{first}' and '{value}'")
        setattr(parsed, self.dest, value)


def add_engine(parser: argparse.ArgumentParser, purpose: str) -> None:
    engines = choice("prove", "explore", "fuzz")
    parser.add_argument("--engine", action="append", default=[], **engines, help=purpose)


def add_classes(parser: argparse.ArgumentParser, default: str | None = "need") -> None:
    purpose = f"what makes a class of jobs (default: {default or 'as the model says'})"
    fields = choice("need", "priority", "tenant")
    parser.add_argument("--by", **fields, default=default, help=purpose)


def add_budgets(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("budgets (running out of one ends in unknown)").add_argument
    add("--seconds", type=seconds, metavar="S", help="for one engine on one subject (default 120)")
    add("--states", type=whole(1), metavar="N", help="for one search (default 50000000)")
    add("--memory", type=size, metavar="SIZE", help="for all workers together, as 512M or 8G")
    add("--workers", type=whole(1, 256), metavar="N", help="checks at once (default: all cores)")
    add("--seed", type=whole(0), default=0, metavar="N", help="for random choices (default 0)")


def add_cluster(parser: argparse.ArgumentParser) -> None:
    purpose = "run on the Dask scheduler there, as tcp://host:8786"
    parser.add_argument("--cluster", type=_address, metavar="ADDRESS", help=purpose)


def _address(text: str) -> str:
    """Dask would take an empty one as a request to start a cluster of its own."""
    match = re.fullmatch(r"(?:[a-z]+://)?[^\s/]+:(\d{1,5})/?", text)
    if match is None or int(match[1]) > 65535:
        raise argparse.ArgumentTypeError(f"'{text}' is not an address such as tcp://host:8786")
    return text


def suggestion(name: str, valid: Iterable[str]) -> str:
    from schedproof.inputs import nearest

    return nearest(name, valid)


def one_of(valid: Sequence[str]) -> Callable[[str], str]:
    def convert(text: str) -> str:
        if text not in valid:
            raise argparse.ArgumentTypeError(f"there is no '{text}'. {suggestion(text, valid)}")
        return text

    return convert


def choice(*valid: str) -> dict[str, Any]:
    """Keywords for a flag that takes one of these words. Unlike `choices`, it suggests one."""
    return {"type": one_of(valid), "metavar": "{" + ",".join(valid) + "}"}


def whole(least: int, most: int = 2**62) -> Callable[[str], int]:
    def convert(text: str) -> int:
        digits = re.fullmatch(r"[0-9][0-9_]{0,24}", text) and text.replace("_", "")
        if not digits or not least <= int(digits) <= most:
            upto = "or more" if most == 2**62 else f"to {most}"
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number, {least} {upto}")
        return int(digits)

    return convert


def seconds(text: str) -> float:
    try:
        seconds = float(text.removesuffix("s"))
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 10_000_000:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds, above 0 up to 1e7")
    return seconds


def size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) ?([KMGT])(?:i?B)?", text, re.IGNORECASE)
    if match is None or float(match[1]) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a size with a unit, such as 512M or 8G")
    return int(float(match[1]) * (1024 << 10 * "KMGT".index(match[2].upper())))


def add_kueue_release(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kueue-release",
        action=Once,
        **choice("0.19", "ff69552"),
        help="the version of Kueue that YAML is run on (default 0.19)",
    )
