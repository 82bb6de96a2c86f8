"""The flags of `schedproof verify`."""

import argparse

from schedproof.tools.shared_flags import (
    add_budgets,
    add_classes,
    add_cluster,
    add_engine,
    add_kueue_release,
    seconds,
)

PURPOSE = "check models, proof scripts, saved traces and Kueue's YAML"
_EXIT_STATUS = """exit status:
  0   every verdict is as expected
  1   violated where that was not expected, or holds or proved where it was,
      or weaker than the baseline
  2   bad input, or nothing to check
  3   some other verdict fell short of what was expected
  70  an internal fault"""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXIT_STATUS
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files or folders (default: the suite here)")
    add_engine(parser, "use only this one; repeats")
    add("--property", action="append", default=[], metavar="NAME", help="check only this; repeats")
    add_classes(parser, default=None)
    add_kueue_release(parser)
    add("--json", action="store_true", help="print one JSON object in place of the report")
    add("-v", "--verbose", action="store_true", help="show every note and every story")
    add("--html", metavar="FILE", help="write the matrix and every counterexample as one page")
    add("--save", action="store_true", help="write new traces into counterexamples/")
    add("--bundled", action="store_true", help="check the suite that comes with schedproof")
    add(
        "--coverage", action="store_true", help="list the lines and branches that no search reached"
    )
    add("--deepen", type=seconds, metavar="SECONDS", help="then grow the scope for this long")
    add("--recheck", action="store_true", help="have cvc5 check every proof obligation again")
    add("--export-smt", metavar="DIR", help="write every proof obligation there, as SMT-LIB 2")
    add("--no-reduce", action="store_true", help="search without state-space reductions")
    add("--no-cache", action="store_true", help="neither read nor write results or compiled code")
    # How `schedproof.verify` and the pytest plugin get the results back.
    add("--pickle-to", help=argparse.SUPPRESS)
    add_cluster(parser)
    add = parser.add_argument_group("for a gate").add_argument
    add(
        "--baseline",
        action="append",
        default=[],
        metavar="FILE",
        help="fail if a guarantee is weaker than in this --json report; repeats",
    )
    add("--junit", metavar="FILE", help="write JUnit XML")
    add("--sarif", metavar="FILE", help="write SARIF 2.1.0, which points at source lines")
    add("--summary", metavar="FILE", help="write a job summary in Markdown")
    add_budgets(parser)
