"""The flags of `schedproof mutate`."""

import argparse
import math

from schedproof.tools.shared_flags import add_budgets, add_engine, seconds, whole

PURPOSE = "make small changes to a policy, and list those that verify misses"


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="the gate, as for verify (default: the suite)")
    add(
        "--source",
        action="append",
        default=[],
        metavar="PATH",
        help="a file or folder to change; repeats (default: the code that the gate checks)",
    )
    add("--sample", type=whole(1), default=100, metavar="N", help="mutants to try (default 100)")
    add(
        "--min-caught",
        type=whole(0, 100),
        default=100,
        metavar="PERCENT",
        help="of those that count; fewer exits 1 (default 100)",
    )
    add_engine(parser, "use only this one on the models; repeats; theorems stay in the gate")
    add("--deciding-only", action="store_true", help="run no gate where no decision changes")
    add("--count-all", action="store_true", help="count those that change no decision too")
    add(
        "--mutant-seconds",
        type=seconds,
        default=math.inf,
        metavar="SECONDS",
        help="begin no check of a mutant after this much CPU time",
    )
    add("--json", action="store_true", help="print one JSON object in place of the report")
    add("--bundled", action="store_true", help="use the suite that comes with schedproof")
    add_budgets(parser)
