"""The flags of `schedproof stability`."""

import argparse

from schedproof.tools.shared_flags import add_classes, one_of, whole
from schedproof.tools.simulate.workload_flags import add_machine_flags, add_workload_flags, number

PURPOSE = "tell whether each class of jobs keeps up with its arrivals in the long run"
FOR_ONE_RUN = ("jobs", "seeds", "warm_up", "backlog", "until")
"""The test chooses its own runs, so it refuses these."""


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", required=True, metavar="P", help="a built-in name, file.py:function or a model")
    add("--param", type=_param, action="append", metavar="NAME=VALUE", help="of the policy")
    add(
        "--expect",
        type=one_of(("stable", "class-starved", "overloaded")),
        metavar="VERDICT",
        help="exit with 1 on another verdict, and with 3 on undetermined",
    )
    add("--json", action="store_true", help="print one JSON object in place of the table")
    add_settings(parser)
    for action in parser._actions:
        if action.dest in FOR_ONE_RUN:
            action.help = "only for simulate"


def add_settings(parser: argparse.ArgumentParser) -> None:
    """They are the settings of a study too."""
    add = parser.add_argument
    add_classes(parser)
    add(
        "--effort",
        type=number(0.01, 1000),
        default=1.0,
        metavar="X",
        help="how long to try before answering undetermined, as a multiple of the default",
    )
    add("--seed", type=whole(0), default=0, metavar="N", help="for the runs (default 0)")
    add("--no-exact", action="store_true", help="use no theorem, and judge by runs alone")
    add_machine_flags(parser)
    add_workload_flags(parser)


def _param(text: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (equals and value and name.isidentifier()):
        raise argparse.ArgumentTypeError(f"'{text[:80]}' is not NAME=VALUE, such as spare=2")
    return name, value
