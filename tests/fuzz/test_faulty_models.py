"""Fuzzing alone finds the fault of every faulty model in the suite but two."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from schedproof.guessing.fuzz import campaign, check
from schedproof.kernel.findings import Options
from schedproof.kernel.replay.judge import judge
from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.model import read_model
from schedspec import Scope, base_machine
from schedspec.policies import fcfs

MODELS = Path(__file__).parents[2] / "models"
QUICK = ("inversion/medium-job", "inversion/pinned", "priorities/aging-capped", "failures/unfenced")
MISSED = ("gallery/kueue-6577", "gallery/slurm-8d82c9109b")
"""Random runs miss these: they need many jobs that stay, or a failure at just the right tick."""
FAULTS = [
    pytest.param(path, name, id=f"{label}:{name}", marks=() if label in QUICK else pytest.mark.slow)
    for path in sorted(MODELS.rglob("*.toml"))
    for label in [path.relative_to(MODELS).with_suffix("").as_posix()]
    for name, verdict in read_model(path).expect.items()
    if verdict == "violated" and label not in MISSED
]


def test_the_quick_ones_are_still_in_the_suite():
    assert {fault.id.partition(":")[0] for fault in FAULTS} > set(QUICK)


@pytest.mark.parametrize(("path", "name"), FAULTS)
def test_the_fault_is_found(path, name):
    with assemble(read_model(path)) as assembly:
        machine = assembly.machine
        runs = (check(machine, [name], Options(seed=seed))[0].counterexample for seed in range(3))
        found = (bool(run and judge(machine, name, run)) for run in runs)
        assert all(found) if name in ("no-starvation", "no-inversion") else any(found)


def test_rare_kinds_of_event_occur_among_hundreds_of_submissions(monkeypatch):
    sizes = {"needs": range(1, 17), "durations": range(1, 17)}
    scope = Scope(jobs=4, **sizes, events=("cancel", "fail", "crash"))
    machine, kinds = base_machine(fcfs, gpus=16, scope=scope), Counter()

    def step(state, event):
        kinds[type(event).__name__] += 1
        return machine.step(state, event)

    # Counting makes the step impure, which is not what is tested here.
    monkeypatch.setattr(campaign, "impurity", lambda machine: None)
    check(replace(machine, step=step), ["capacity"], Options(runs=15))
    assert set(kinds) == {"Tick", "Submit", "Cancel", "Fail", "Return", "Crash", "Recover"}
    assert min(kinds.values()) > kinds["Submit"] / 60
