"""The flags of `schedproof study`."""

import argparse

from schedproof.tools.shared_flags import add_cluster, choice, whole

PURPOSE = "run the sweeps of study files, and compare them with the figures that they expect"


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="FILE", help="a study, or a folder of them")
    add("--data", metavar="FOLDER", help="where else to look for the traces that studies name")
    add("--fresh", action="store_true", help="run every cell, even if an earlier run finished it")
    add(
        "--check",
        action="store_true",
        help="run nothing: exit with 1 unless the results are of this study and this detector",
    )
    add("--plots", **choice("svg", "png", "pdf"), default="svg", help="(default svg)")
    add("--latex", metavar="FILE", help="write the study's phase diagram as a LaTeX figure")
    add("--json", action="store_true", help="print one JSON object in place of the tables")
    add("--workers", type=whole(1, 256), metavar="N", help="cells at once (default: all cores)")
    add_cluster(parser)
