"""The flags of `schedproof import`."""

import argparse

from schedproof.tools.shared_flags import whole

PURPOSE = "turn Kueue's YAML into models, one for each cohort"


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scheduler", choices=["kueue"], metavar="kueue", help="whose configuration this is")
    add("files", nargs="+", metavar="FILE", help="YAML or JSON, a folder of it, or - for stdin")
    add("--into", default="models", metavar="FOLDER", help="where the models go (default: models)")
    add("--force", action="store_true", help="replace models that are there and differ")
    add("--cohort", metavar="NAME", help="only this cohort, or this queue that is in none")
    add("--resource", metavar="NAME", help="the one to model (default: a GPU, else cpu)")
    add("--flavor", metavar="NAME", help="the one to model (default: the one most queues have)")
    add(
        "--queue",
        action="append",
        default=[],
        metavar="NAME",
        help="a queue to take part; repeats (default: up to six of each cohort)",
    )
    add("--workloads", type=whole(1, 12), metavar="N", help="live at once (default: 3 or 4)")
    add("--flatten", action="store_true", help="check a tree of cohorts as if it were one cohort")
