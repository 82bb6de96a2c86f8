"""The flags of `schedproof simulate`."""

import argparse

from schedproof.tools.shared_flags import add_classes, add_kueue_release, whole
from schedproof.tools.simulate.workload_flags import add_machine_flags, add_workload_flags

PURPOSE = "run policies on a long random or recorded workload, and show which class of jobs pays"
USUAL_POLICIES = ("fcfs", "first-fit", "easy", "greedy-srpt")
"""In arrival order, skipping what does not fit, with backfill, and shortest first."""


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--policy",
        type=lambda text: ("--policy", text),
        action="append",
        dest="asked",
        metavar="P",
        help="a built-in name, file.py:function or a model; repeat it, or list a,b, to compare"
        f" (default with --trace: {','.join(USUAL_POLICIES)})",
    )
    add(
        "--param",
        type=lambda text: ("--param", text),
        action="append",
        dest="asked",
        metavar="NAME=VALUE",
        help="for the --policy before it; the value may be a TIME",
    )
    add_classes(parser)
    add("--json", action="store_true", help="print one JSON object in place of the tables")
    add("--csv", metavar="FILE", help="write the figures of each policy, seed and class")
    add(
        "--series", metavar="FILE", help="write utilisation, concurrency and queue over time as CSV"
    )
    add("--plot", metavar="FILE", help="draw them, as .png, .svg or .pdf")
    add("--workers", type=whole(1, 256), metavar="N", help="runs at once (default: all cores)")
    add_machine_flags(parser)
    add_workload_flags(parser)
    add = parser.add_argument_group("Kueue, in place of a policy").add_argument
    add(
        "--kueue",
        action="append",
        metavar="YAML",
        help="a file, a folder or a,b to run --trace through; repeat it to compare",
    )
    add(
        "--queue-of",
        type=_homes,
        action="extend",
        metavar="NAME=QUEUE,...",
        help="where the jobs of the log's queues or tenants go; * is all others",
    )
    add("--resource", metavar="NAME", help="what the log's needs count (default: a GPU, else cpu)")
    add_kueue_release(parser)


def _homes(text: str) -> list[tuple[str, str]]:
    parts = [part.partition("=") for part in text.split(",")]
    if not all(name.strip() and queue.strip() for name, _, queue in parts):
        raise argparse.ArgumentTypeError(f"'{text[:80]}' is not NAME=QUEUE, such as vision=team-a")
    return [(name.strip(), queue.strip()) for name, _, queue in parts]
