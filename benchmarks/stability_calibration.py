"""How often the statistical stability test is wrong, on systems whose capacity is known.

No theorem is used. Three older detectors are run on the same systems. The exit status is 1 if more
than 1% of our verdicts are wrong, or fewer than 95% are decided away from the two nearest loads.
"""

import argparse
import math
import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from schedproof.explain.progress import Progress
from schedproof.project.runner.executor import executor
from schedproof.tools.shared_flags import whole
from schedproof.tools.simulate.run import StopReason
from schedproof.tools.simulate.simulator import Simulator
from schedproof.tools.simulate.summary import summarise
from schedproof.tools.simulate.synthetic import Mix, theta_needs
from schedproof.tools.stability.arrivals import DrawnArrivals
from schedproof.tools.stability.assessment import judge
from schedproof.tools.stability.theory import fcfs_capacity
from schedproof.tools.stability.verdicts import Stability
from schedspec.policies import fcfs, greedy_srpt, server_filling

LOADS = (0.8, 0.95, 0.99, 1.01, 1.05, 1.2)
NEAREST = (0.99, 1.01)
DETECTORS = ("schedproof", "flow balance", "two horizons", "log-log slope")


class Control(NamedTuple):
    policy: object
    mix: Mix
    """At capacity."""
    beyond: Stability = Stability.OVERLOADED


def narrow_first(view):
    narrow = [job for job in view.jobs if job.need == 1]
    return narrow[: view.gpus] if narrow else list(view.jobs[:1])


def narrow_first_capacity(gpus, narrow):
    """Narrow jobs form an M/M/k queue, and whole-pool jobs run just when that is empty."""

    def spare(rate):
        a = rate * narrow
        terms = [a**n / math.factorial(n) for n in range(gpus + 1)]
        return 1 / (sum(terms[:-1]) + terms[-1] / (1 - a / gpus)) - rate * (1 - narrow)

    return brentq(spare, 1e-9, gpus) * (narrow + (1 - narrow) * gpus) / gpus


def in_order(gpus, needs):
    return Control(fcfs, Mix(gpus=gpus, needs=needs, load=fcfs_capacity(gpus, needs)))


CONTROLS = {
    "fcfs, theta 0.4": in_order(64, theta_needs(64, 0.4)),
    "fcfs, theta 1": in_order(64, theta_needs(64, 1)),
    "fcfs, 1 and 8, 50% narrow": in_order(8, {1: 0.5, 8: 0.5}),
    "fcfs, 1 and 8, 90% narrow": in_order(8, {1: 0.9, 8: 0.1}),
    "fcfs, 1 and 8, 99% narrow": in_order(8, {1: 0.99, 8: 0.01}),
    "M/M/8": in_order(8, {1: 1}),
    "M/G/4, lognormal": Control(
        fcfs, Mix(gpus=4, needs={1: 1}, load=1, durations="lognormal", shape=1.0)
    ),
    "M/M/1, SRPT": Control(greedy_srpt, Mix(gpus=1, needs={1: 1}, load=1)),
    "ServerFilling": Control(server_filling, Mix(gpus=8, needs=theta_needs(8, 1), load=1)),
    "narrow first, 1 and 8": Control(
        narrow_first,
        Mix(gpus=8, needs={1: 0.8, 8: 0.2}, load=narrow_first_capacity(8, 0.8)),
        Stability.CLASS_STARVED,
    ),
}


@cache
def simulator_of(policy, gpus):
    return Simulator(policy, gpus)


def older_verdicts(simulator, mix, seed):
    """Whether each says stable, or None. A run that passes 6,000 waiting jobs is not stable."""
    short, long = (simulator.run(mix.draw(jobs, seed)) for jobs in (30_000, 120_000))
    classes = summarise(short).classes.values()
    balance = min(1 - each.counts.left / each.counts.jobs for each in classes)
    by_balance = short.ending is StopReason.DRAINED and balance >= 0.9
    if long.ending is not StopReason.DRAINED:
        return by_balance, False, False
    ratio = summarise(long).worst_class_jct / summarise(short).worst_class_jct
    by_ratio = True if ratio <= 1.3 else False if ratio >= 2 else None
    windows, responses = (15_000, 30_000, 60_000, 120_000), []
    widest = np.flatnonzero(long.column("need") == max(mix.needs))
    for jobs in windows:
        counted = widest[(jobs // 5 <= widest) & (widest < jobs)]
        finished = long.jct[counted][long.end[counted] <= long.arrival[jobs - 1]]
        if len(finished) == 0:
            return by_balance, by_ratio, None
        responses.append(finished.mean())
    slope = np.polyfit(np.log(windows), np.log(responses), 1)[0]
    return by_balance, by_ratio, bool(slope < 0.5)


def trial(task, link):
    """Each detector's mark. Ours must also tell a starved class from an overload."""
    name, share, seed, with_older = task
    policy, at_capacity, beyond = CONTROLS[name]
    mix = replace(at_capacity, load=share * at_capacity.load)
    simulator = simulator_of(policy, mix.gpus)
    ours = judge(
        policy, simulator, DrawnArrivals(mix), seed=seed, exact=False, progress=link.progress
    )
    truth = Stability.STABLE if share < 1 else beyond
    marks = [None if ours.verdict is Stability.UNDETERMINED else ours.verdict is truth]
    for is_stable in older_verdicts(simulator, mix, seed) if with_older else ():
        marks.append(None if is_stable is None else is_stable == (share < 1))
    return marks


def compile_all():
    for policy, mix, _ in CONTROLS.values():
        simulator_of(policy, mix.gpus).prepare(mix.draw(1, 0), 10**6)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=whole(1), default=5, help="for each system and load")
    parser.add_argument("--first-seed", type=whole(0), default=20_000)
    parser.add_argument("--workers", type=whole(1))
    parser.add_argument("--ours-only", action="store_true")
    asked = parser.parse_args()
    cases = [(name, share) for _ in range(asked.seeds) for name in CONTROLS for share in LOADS]
    tasks = [(*case, asked.first_seed + at, not asked.ours_only) for at, case in enumerate(cases)]
    with executor(None, asked.workers, prepare=compile_all) as pool, Progress(sys.stderr) as shown:
        marks = pool.map(trial, tasks, shown.show, lambda task: f"{task[0]} at {task[1]}")

    print(f"{len(tasks)} runs; right / undetermined / wrong, by share of capacity\n")
    print(f"| detector | {' | '.join(map(str, LOADS))} | wrong |\n{'|---' * (len(LOADS) + 2)}|")
    for detector, column in zip(DETECTORS, zip(*marks, strict=True), strict=False):
        count = Counter((share, mark) for (_, share), mark in zip(cases, column, strict=True))
        cells = [" / ".join(str(count[s, mark]) for mark in (True, None, False)) for s in LOADS]
        print(f"| {detector} | {' | '.join(cells)} | {column.count(False) / len(column):.1%} |")
    ours = [(*case, mark) for case, (mark, *_) in zip(cases, marks, strict=True)]
    print()
    for (name, share, mark), times in sorted(Counter(ours).items(), key=str):
        if not mark:
            print(
                f"{'undetermined' if mark is None else 'WRONG'}: {name} at {share}, {times} times"
            )
    wrong = sum(mark is False for *_, mark in ours) / len(ours)
    decided = np.mean([mark is not None for _, share, mark in ours if share not in NEAREST])
    print(f"wrong: {wrong:.1%}; decided away from the nearest loads: {decided:.1%}")
    return 0 if wrong <= 0.01 and decided >= 0.95 else 1


if __name__ == "__main__":
    sys.exit(main())
