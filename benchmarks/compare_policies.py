"""Writes docs/findings/comparison.md from verdicts, exhaustive searches and seeded simulations."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from comparison_page import GUARANTEES, PAGE

from schedproof.inputs import write_atomically
from schedproof.kernel.findings import Options
from schedproof.kernel.search.worst_costs import measure
from schedproof.tools.simulate.run import SimulatedRun, StopReason
from schedproof.tools.simulate.simulator import Simulator
from schedproof.tools.simulate.synthetic import Mix
from schedproof.tools.simulate.workload import NO_JOBS
from schedspec import Policy, Scope, base_machine
from schedspec.policies import BUILT_IN

ROOT = Path(__file__).parents[1]
Params = dict[str, Any]

JOBS, SEEDS, DEPTH, BACKLOG = 20_000, (1, 2, 3), 32, 300
MEAN_DURATION = 2
"""In the ticks of the searches and of the tables."""
FINER = 25
"""A simulation has this many ticks for each of those."""
IN_TICKS = ("threshold", "period", "length", "window", "share")

SIZES = Mix(gpus=8, needs={1: 0.9, 8: 0.1}, load=0.5)
SIZES_SCOPE = Scope(jobs=4, needs=(1, 8), durations=(1, 2, 3))
BY_SIZE: list[tuple[str, Params]] = [
    ("first-fit", {}),
    ("fcfs", {}),
    ("easy", {}),
    ("drain", {"threshold": 4}),
    ("drain", {"threshold": 12}),
    ("drain-all-small", {"threshold": 4}),
    ("drain-evicting", {"threshold": 4}),
    ("periodic-windows", {"period": 8, "length": 4}),
    ("periodic-windows", {"period": 32, "length": 16}),
    ("greedy-srpt", {}),
    ("server-filling", {}),
    ("server-filling-srpt", {}),
    ("reference", {"period": 2, "threshold": 4}),
]

TIERS = Mix(gpus=2, needs={1: 1}, load=0.8, priorities={0: 1, 2: 1})
TIERS_SCOPE = Scope(jobs=6, needs=(1,), durations=(1, 2, 3), priorities=(0, 2))
BY_TIER: list[tuple[str, Params]] = [
    ("fcfs", {}),
    ("strict-priority", {}),
    ("preemptive-priority", {}),
    ("aging", {"period": 2}),
    ("aging", {"period": 2, "cap": 1}),
    ("overflow", {"threshold": 4}),
    ("min-share", {"window": 4, "share": 2}),
    ("fixed-reservation", {"size": 1}),
    ("dynamic-reservation", {"size": 1}),
    ("reference", {"period": 2, "threshold": 4}),
]


def guarantees() -> list[list[str]]:
    subjects = dict.fromkeys(subject for _, _, subject, _ in GUARANTEES)
    command = [sys.executable, "-m", "schedproof", "verify", "--json", "--workers", "1", *subjects]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True)
    results = {(r["subject"], r["property"]): r for r in json.loads(done.stdout)["results"]}
    rows = []
    for policy, words, subject, name in GUARANTEES:
        result = results[subject, name]
        verdict = f"[{result['verdict']}](../../{subject})"
        rows.append([f"`{policy}`", words, verdict, result["scope"]])
    return rows


def at_worst(policy: Policy, gpus: int, scope: Scope, by: str) -> list[str]:
    """The worst wait of each class, and the idle GPUs."""
    found = measure(base_machine(policy, gpus=gpus, scope=scope, by=by), Options(seconds=600))
    waits = found.leaving.worst_wait
    if found.broken or waits is None or found.idle is None:
        raise RuntimeError(f"{policy} was not measured: {found.broken or found.leaving.reason}")
    cells = ["∞" if wait is None else str(wait) for _, wait in sorted(waits.items())]
    return [*cells, f"{float(found.idle.per_tick):.2f}"]


def at_random(policy: Policy, mix: Mix, by: str, flood: Mix, timed: Mix) -> list[str]:
    """Mean waits by class, use of a saturated pool, and what each class gets under a flood."""
    simulator, scale = Simulator(policy, mix.gpus), MEAN_DURATION * FINER
    rows = []
    for seed in SEEDS:
        jobs = mix.draw(JOBS, seed, scale)
        run = simulator.run(jobs, backlog=BACKLOG)
        saturated = simulator.run(NO_JOBS, standby=jobs, depth=DEPTH)
        flooded = simulator.run(
            timed.draw(JOBS // 20, seed, scale),
            standby=flood.draw(JOBS * 4, seed + len(SEEDS), scale),
            depth=DEPTH,
        )
        if run.ending not in (StopReason.DRAINED, StopReason.BACKLOG):
            raise RuntimeError(f"{policy} did not serve the arrivals: {run.ending}")
        classes = np.unique(run.column(by))
        waits = [
            _mean_wait(run, by, each) if run.ending is StopReason.DRAINED else np.nan
            for each in classes
        ]
        gpus = [_gpus_at_work(flooded, by, each) for each in classes]
        rows.append([*waits, saturated.averages.utilisation * mix.gpus, *gpus])
    return ["backlog" if np.isnan(mean) else f"{mean:.2f}" for mean in np.mean(rows, axis=0)]


def _mean_wait(run: SimulatedRun, by: str, job_class: int) -> float:
    counted = slice(run.warm_up, None)
    return float(run.waited[counted][run.column(by)[counted] == job_class].mean()) / FINER


def _gpus_at_work(run: SimulatedRun, by: str, job_class: int) -> float:
    done = run.finished & (run.column(by) == job_class)
    return float((run.column("need") * run.column("duration"))[done].sum()) / run.now


def compared(
    policies: list[tuple[str, Params]], scope: Scope, mix: Mix, by: str, flood: Mix, timed: Mix
) -> list[list[str]]:
    rows = []
    for name, params in policies:
        label = " ".join([f"`{name}`", ", ".join(f"{k} {v}" for k, v in params.items())]).strip()
        print(label, file=sys.stderr)
        finer = {key: value * FINER if key in IN_TICKS else value for key, value in params.items()}
        worst = at_worst(partial(BUILT_IN[name], **params), mix.gpus, scope, by)
        usual = at_random(partial(BUILT_IN[name], **finer), mix, by, flood, timed)
        rows.append([label, *worst, *usual])
    return rows


def lines(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    small, large = replace(SIZES, needs={1: 1}), replace(SIZES, needs={8: 1}, load=0.125)
    high, low = replace(TIERS, priorities={2: 1}), replace(TIERS, priorities={0: 1}, load=0.125)
    page = PAGE.format(
        sizes=lines(compared(BY_SIZE, SIZES_SCOPE, SIZES, "need", small, large)),
        tiers=lines(compared(BY_TIER, TIERS_SCOPE, TIERS, "priority", high, low)),
        guarantees=lines(guarantees()),
        jobs=JOBS,
        seeds=len(SEEDS),
        depth=DEPTH,
        backlog=BACKLOG,
        finer=FINER,
    )
    write_atomically(ROOT / "docs/findings/comparison.md", page)


if __name__ == "__main__":
    main()
