"""The flags of `schedproof import`."""

import argparse

from schedproof.tools.shared_flags import add_kueue_release, whole

PURPOSE = "write a model for each cohort of Kueue's YAML, to hold what you expect of it"


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scheduler", choices=["kueue"], metavar="kueue", help="whose configuration this is")
    add("files", nargs="+", metavar="FILE", help="YAML or JSON, a folder of it, or - for stdin")
    add("--into", default="models", metavar="FOLDER", help="where the models go (default: models)")
    add("--force", action="store_true", help="replace models that differ, but keep [expect]")
    add("--cohort", metavar="NAME", help="only this cohort, or this queue that is in none")
    add("--resource", metavar="NAME", help="the only one that workloads ask for (default: all)")
    add("--flavor", metavar="NAME", help="the only one of its groups (default: all)")
    add(
        "--queue",
        action="append",
        default=[],
        metavar="NAME",
        help="a queue to take part; repeats (default: all)",
    )
    add("--workloads", type=whole(1, 12), metavar="N", help="live at once (default: 4)")
    add("--flatten", action="store_true", help="has no effect: a tree is checked as it is")
    add_kueue_release(parser)
