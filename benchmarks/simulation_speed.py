"""The simulator against event loops in CPython, in CPU time, and how it scales.

    python benchmarks/simulation_speed.py [--seeds N] [--large]

Two peers call the same policy functions on plain mutable jobs, and check no decision. The plain one
takes every live job through each event, as the machine's definition does. The lean one touches only
those that run, so it could not serve a policy that reads `waited`. All must find the same ends.
"""

import argparse
import resource
import sys
import time
from dataclasses import dataclass

from schedproof.tools.simulate.simulator import Simulator
from schedproof.tools.simulate.summary import summarise
from schedproof.tools.simulate.synthetic import Mix, theta_needs
from schedspec import View
from schedspec.policies import BUILT_IN

GPUS, JOBS, TARGET = 64, 30_000, 25
POLICIES = ("fcfs", "easy", "greedy-srpt", "server-filling-duration")
MIX = Mix(gpus=GPUS, needs=theta_needs(GPUS, 0.4), load=0.85)


@dataclass(slots=True, eq=False)
class PlainJob:
    id: int
    need: int
    remaining: int
    estimated_remaining: int
    running: bool = False
    waited: int = 0


def cpython_loop(is_lean, policy, arrivals, needs, durations):
    ends, jobs, chosen, now, upcoming = [0] * len(arrivals), [], [], 0, 0
    while jobs or upcoming < len(arrivals):
        while upcoming < len(arrivals) and arrivals[upcoming] <= now:
            duration = durations[upcoming]
            jobs.append(PlainJob(upcoming, needs[upcoming], duration, duration))
            upcoming += 1
        before, chosen = chosen, policy(View(GPUS, tuple(jobs)))
        gaps = [job.remaining for job in chosen]
        if upcoming < len(arrivals):
            gaps.append(arrivals[upcoming] - now)
        ticks = min(gaps)
        now += ticks
        for job in before:
            job.running = False
        for job in chosen:
            job.running = True
            job.remaining -= ticks
            job.estimated_remaining = max(job.estimated_remaining - ticks, 0)
            if job.remaining == 0:
                ends[job.id] = now
                if is_lean:
                    jobs.remove(job)
        if not is_lean:
            for job in jobs:
                if not job.running:
                    job.waited += ticks
            jobs = [job for job in jobs if job.remaining > 0]
    return ends


def timed(function, *arguments):
    start = time.process_time()
    answer = function(*arguments)
    return time.process_time() - start, answer


def ready(name):
    simulator = Simulator(BUILT_IN[name], GPUS)
    simulator.prepare(MIX.draw(JOBS, 0))
    return simulator


def against_cpython(seeds):
    print(f"{'policy':<24} {'compile':>8} {'native':>9} {'plain CPython':>17} {'lean CPython':>17}")
    ratios = []
    for name in POLICIES:
        compiling, simulator = timed(ready, name)
        native, peers = 0.0, [0.0, 0.0]
        for seed in seeds:
            jobs = MIX.draw(JOBS, seed)
            columns = [each.tolist() for each in (jobs.arrival, jobs.need, jobs.duration)]
            for is_lean in (False, True):
                seconds, ends = timed(cpython_loop, is_lean, BUILT_IN[name], *columns)
                peers[is_lean] += seconds / len(seeds)
                seconds, run = timed(simulator.run, jobs)
                native += seconds / len(seeds) / 2
                assert run.why_not_native is None and run.end.tolist() == ends
        ratios.append(peers[0] / native)
        cells = " ".join(f"{peer:>8.2f} s {peer / native:>5.1f}x" for peer in peers)
        print(f"{name:<24} {compiling:>6.2f} s {native:>7.3f} s {cells}", flush=True)
    return min(ratios) >= TARGET


def scaling(sizes):
    simulator, costs = ready("server-filling-duration"), []
    print(
        f"\n{'jobs':>12} {'draw, run and summarise':>24} {'for each job':>13} {'peak memory':>12}"
    )
    for jobs in sizes:
        seconds, _ = timed(lambda n: summarise(simulator.run(MIX.draw(n, 1))), jobs)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak *= 1 if sys.platform == "darwin" else 1024
        costs.append(seconds / jobs)
        print(f"{jobs:>12,} {seconds:>22.2f} s {costs[-1] * 1e6:>10.2f} us {peak / 1e6:>9,.0f} MB")
    return max(costs) < 1.5 * min(costs) and peak < 2e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3, help="from 201 on (default 3)")
    parser.add_argument("--large", action="store_true", help="go on to 10 million jobs")
    arguments = parser.parse_args()
    is_fast = against_cpython(range(201, 201 + arguments.seeds))
    is_linear = scaling([10**5, 10**6, 10**7][: 3 if arguments.large else 2])
    return 0 if is_fast and is_linear else 1


if __name__ == "__main__":
    sys.exit(main())
