"""The flags of every command that reads a recorded history."""

import argparse

from schedproof.tools.shared_flags import choice, whole


def add_history_flags(parser: argparse.ArgumentParser) -> None:
    """`ReadOptions.of` takes what these flags give."""
    add = parser.add_argument_group("reading a recorded history").add_argument
    add(
        "--columns",
        type=_pairs,
        action="extend",
        metavar="FIELD=COLUMN,...",
        help="where the usual names do not tell, as in submit=t0,need=cards,duration=took:min",
    )
    add(
        "--time-unit",
        **choice("ns", "us", "ms", "s", "min", "h", "d"),
        help="of bare numbers (default s)",
    )
    add("--date-order", **choice("dmy", "mdy", "ymd"), help="for dates such as 01/02/2024")
    add("--timezone", metavar="ZONE", help="of times that name none, as Europe/Oslo or UTC+2")
    add("--decimal", **choice("point", "comma"), help="the decimal mark, for numbers such as 1,234")
    add(
        "--priority-order",
        type=_names,
        metavar="LOW,...,HIGH",
        help="ranks priorities that are names, from the least urgent",
    )
    add(
        "--only-tenant",
        type=_names,
        action="extend",
        metavar="NAME,...",
        help="leave out the jobs of all other tenants",
    )
    add(
        "--only-partition",
        "--only-queue",
        type=_names,
        action="extend",
        metavar="NAME,...",
        help="leave out the jobs of all other partitions or queues",
    )
    add("--copies", **choice("keep", "drop"), help="for rows that have the same id and times")
    add("--shards-per-gpu", type=whole(1), metavar="N", help="of Slurm's gres/shard or gres/mps")
    add(
        "--gpu-tres",
        type=_names,
        metavar="NAME,...",
        help="the Slurm resources to count as GPUs, as gres/gpu:a100 or 1001",
    )


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _pairs(text: str) -> list[tuple[str, str]]:
    parts = [part.partition("=") for part in _names(text)]
    for field, equals, _ in parts:
        if not equals:
            raise argparse.ArgumentTypeError(f"'{field}' is not FIELD=COLUMN, such as need=cards")
    return [(field.strip().lower(), column.strip()) for field, _, column in parts]
