"""The flags of `schedproof init`."""

import argparse

PURPOSE = "start a suite: a policy, a model, a proof script and a CI workflow"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A file that is there already is never changed."
    add = parser.add_argument
    add("folder", nargs="?", default=".", metavar="FOLDER", help="where to (default: here)")
    add("--service", metavar="FILE:CLASS", help="start from a service, as in adapter.py:Cluster")
    add("--source", metavar="URL", help="where the workflow's pip gets schedproof")
