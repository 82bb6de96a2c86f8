"""The flags of `schedproof fix`."""

import argparse

from schedproof.tools.shared_flags import add_budgets, add_kueue_release, whole

PURPOSE = "find the smallest change to Kueue's YAML that makes a property hold, as a diff"
_EXIT_STATUS = """exit status:
  0   a verified repair is printed, or the property holds as it is
  1   no repair was found
  2   bad input"""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXIT_STATUS
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="YAML, or a folder of it; none is changed")
    add("--property", required=True, metavar="NAME", help="the one to mend, such as no-livelock")
    add(
        "--keep",
        action="append",
        default=[],
        metavar="SETTING",
        help="leave this setting alone, such as fairSharing; repeats",
    )
    add(
        "--may-break",
        action="append",
        default=[],
        metavar="NAME",
        help="a property that the repair may give up; repeats",
    )
    add("--tries", type=whole(1), default=8, metavar="N", help="whole searches (default 8)")
    add_kueue_release(parser)
    add_budgets(parser)
