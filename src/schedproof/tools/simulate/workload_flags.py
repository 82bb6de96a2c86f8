"""The flags of every command that simulates. `Scenario.of` takes what they give."""

import argparse
import math
import re
from collections.abc import Callable

from schedproof.tools.histories.flags import add_history_flags
from schedproof.tools.shared_flags import choice, suggestion, whole

MAX_JOBS = 100_000_000
MAX_SEEDS = 10_000
_DURATIONS = ("exponential", "constant", "lognormal", "pareto", "weibull")


def add_workload_flags(parser: argparse.ArgumentParser) -> None:
    """A flag that is not given is None."""
    add = parser.add_argument_group("workload").add_argument
    add("--gpus", type=whole(1, 10**7), metavar="N", help="unless a model or the trace states it")
    add("--trace", metavar="FILE", help="replay a recorded history, such as sacct's or a CSV")
    add("--theta", type=number(0, 1e6), metavar="X", help="needs 1, 2, 4, ... weighted 1, X, X^2")
    add("--needs", type=_weights(1), metavar="N=WEIGHT,...", help="as 1=0.9,8=0.1")
    add(
        "--load",
        type=number(1e-6, 1e3),
        metavar="X",
        help="offered work over capacity; a trace's arrivals are sped up or slowed down to it",
    )
    add("--jobs", type=whole(1, MAX_JOBS), metavar="N", help="for each seed (default 30000)")
    add("--seeds", type=_seeds, metavar="A..B", help="as 201..205 or 1,7 (default 1..5)")
    add(
        "--durations",
        type=_durations,
        metavar="KIND",
        help="exponential (default), constant, lognormal:SIGMA, pareto:ALPHA or weibull:K",
    )
    add("--sigma", type=number(0, 5), metavar="X", help="of the lognormal error in estimates")
    add(
        "--noise",
        **choice("mean", "median"),
        help="which of an estimate's averages is right (default mean)",
    )
    add("--priorities", type=_weights(-(10**9)), metavar="P=WEIGHT,...", help="as 0=9,1=1")
    add("--tenants", type=_weights(0), metavar="T=WEIGHT,...", help="as 0=3,1=1")
    add(
        "--warm-up",
        type=number(0, 0.99),
        metavar="SHARE",
        help="of the jobs, left out of the figures (default 0.2, and 0 for a trace)",
    )
    add(
        "--scale",
        type=number(1e-6, 1e12),
        metavar="TICKS",
        help="in a mean duration, or in a second of a trace; the report states the default",
    )
    add_history_flags(parser)


def add_machine_flags(parser: argparse.ArgumentParser) -> None:
    about = "A TIME is in ticks; or as 0.5u, in mean durations; or for a trace as 90s or 2h."
    add = parser.add_argument_group("machine", about).add_argument
    add(
        "--decisions", **choice("events", "ticks"), help="when the policy is asked (default events)"
    )
    add("--poll", metavar="TIME", help="between events; 0 is never (default: if the policy needs)")
    add(
        "--preemption",
        **choice("resume", "checkpoint", "restart"),
        help="what a preempted job keeps (default resume)",
    )
    add("--checkpoint-every", metavar="TIME", help="of work between checkpoints")
    add("--preemption-cost", metavar="TIME", help="on its GPUs, before a preempted job goes on")
    add("--eviction-delay", metavar="TIME", help="for which a preempted job keeps its GPUs")
    add(
        "--backlog",
        type=whole(1, MAX_JOBS),
        metavar="N",
        help="stop when more jobs wait (default 6000, and 100000 for a trace)",
    )
    add("--until", metavar="TIME", help="stop then, whatever is unfinished")


def number(least: float, most: float) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            message = f"'{text[:80]}' is not a number from {least:g} to {most:g}"
            raise argparse.ArgumentTypeError(message)
        return value

    return convert


def _weights(least: int) -> Callable[[str], dict[int, float]]:
    def convert(text: str) -> dict[int, float]:
        weights: dict[int, float] = {}
        for part in text.split(","):
            value, equals, weight = (each.strip() for each in part.partition("="))
            if not re.fullmatch(r"-?[0-9]{1,9}", value) or int(value) < least:
                message = f"'{value[:80]}' is not a whole number, {least} or more"
                raise argparse.ArgumentTypeError(message)
            if int(value) in weights:
                raise argparse.ArgumentTypeError(f"{value} is given twice")
            weights[int(value)] = number(0, 1e12)(weight) if equals else 1.0
        if not any(weights.values()):
            raise argparse.ArgumentTypeError("every weight is 0")
        return weights

    return convert


def _seeds(text: str) -> tuple[int, ...]:
    seeds: list[int] = []
    for part in text.split(","):
        first, dots, last = (each.strip() for each in part.partition(".."))
        some = range(whole(0)(first), whole(0)(last if dots else first) + 1)
        if not 0 < len(some) <= MAX_SEEDS - len(seeds):
            raise argparse.ArgumentTypeError(f"'{text[:80]}' is not 1 to {MAX_SEEDS:,} seeds")
        seeds += some
    return tuple(dict.fromkeys(seeds))


def _durations(text: str) -> tuple[str, float]:
    kind, colon, shape = text.lower().partition(":")
    if kind not in _DURATIONS:
        raise argparse.ArgumentTypeError(f"there is no '{kind}'. {suggestion(kind, _DURATIONS)}")
    if bool(colon) == (kind in _DURATIONS[:2]):
        wanted = "takes no shape" if colon else f"needs a shape, as in {kind}:1.5"
        raise argparse.ArgumentTypeError(f"{kind} {wanted}")
    return kind, number(0, 100)(shape) if colon else 0.0
