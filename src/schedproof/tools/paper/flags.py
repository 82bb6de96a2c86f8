"""The flags of `schedproof paper`."""

import argparse

from schedproof.tools.shared_flags import add_budgets

PURPOSE = "write the results as LaTeX fragments, or check that those are not stale"
_EXIT_STATUS = """exit status:
  0   written, and every verdict is as expected; or, with --check, nothing is stale
  1   the document does not build; or, with --check, something is stale
  2   bad input
  otherwise that of verify. The fragments say what was found, expected or not"""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXIT_STATUS
    add = parser.add_argument
    add("--check", action="store_true", help="write nothing and run no engine: name what is stale")
    add("--into", default="paper", metavar="FOLDER", help="the paper's folder (default: paper)")
    add("--no-pdf", action="store_true", help="do not run pdflatex")
    add("--no-cache", action="store_true", help="neither read nor write results or compiled code")
    add_budgets(parser)
