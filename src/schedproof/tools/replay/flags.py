"""The flags of `schedproof replay`."""

import argparse

from schedproof.tools.shared_flags import choice, whole

PURPOSE = "tell a trace as a story, and check that it behaves as recorded"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="a file that ends in .itf.json")
    add = parser.add_argument
    add("--html", metavar="FILE", help="write the story as one page, to step through in a browser")
    add("--svg", metavar="FILE", help="write the story as a picture")
    add = parser.add_argument_group("playing the workload on a real scheduler").add_argument
    add("--emit", **choice("sbatch"), help="print a script, not a story")
    add("--tick", type=whole(1, 86_400), metavar="SECONDS", help="a tick's length (default 60)")
    add("--repeat", type=whole(1, 100_000), metavar="N", help="rounds of the loop (default 20)")
