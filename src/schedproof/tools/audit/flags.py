"""The flags of `schedproof audit`."""

import argparse

from schedproof.tools.histories.flags import add_history_flags
from schedproof.tools.shared_flags import add_classes, one_of, whole

PURPOSE = "check a cluster's recorded history for excess, overtaking, long waits and inversions"
PROPERTIES = ("capacity", "bounded-overtaking", "bounded-wait", "no-inversion", "steady-backlog")


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "log",
        metavar="LOG",
        help="the output of sacct --parsable2, CSV, SWF, JSON Lines or Parquet",
    )
    add("--gpus", type=whole(1, 10**9), metavar="N", help="the pool, unless the file states it")
    add(
        "--property",
        type=one_of(PROPERTIES),
        action="append",
        default=[],
        metavar="NAME",
        help=f"check only this, of {', '.join(PROPERTIES)}; may be repeated",
    )
    add("--starttime", metavar="TIME", help="from when the log lists every job, as given to sacct")
    add("--endtime", metavar="TIME", help="until when it does")
    add_classes(parser)
    add("--evidence", type=whole(0), default=3, metavar="N", help="cases a check (default 3)")
    add("--json", action="store_true", help="print one JSON object")
    add = parser.add_argument_group("bounds").add_argument
    add(
        "--max-wait",
        type=_waits,
        action="extend",
        default=[],
        metavar="TIME",
        help="as 12h; or by class, as 2h,8=1d",
    )
    add("--max-overtaken", type=whole(0), metavar="N", help="later jobs that may start first")
    add(
        "--max-growth",
        type=whole(0),
        metavar="N",
        help="jobs by which a class's backlog may grow (default 5)",
    )
    add("--grace", type=_time, default=0.0, metavar="TIME", help="how far times may be off, as 5s")
    add_history_flags(parser)


def _time(text: str) -> float:
    from schedproof.tools.histories.durations import span

    text = text.strip()[:100]
    try:
        return span(f"{text}s" if text.replace(".", "", 1).isdecimal() else text)
    except ValueError:
        message = f"'{text}' is not a length of time, such as 90s, 1h30m or 2d"
        raise argparse.ArgumentTypeError(message) from None


def _waits(text: str) -> list[tuple[str, float]]:
    parts = [part.rpartition("=") for part in text.split(",")]
    return [(name.strip(), _time(time)) for name, _, time in parts]
