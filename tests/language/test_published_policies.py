"""Ten policies in everyday Python are searched and simulated in native code, as they stand."""

import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from schedproof.cli import main
from schedproof.kernel.python.snapshots import Snapshot
from schedproof.project.suite.twins import _twin
from schedproof.tools.simulate.policy_loading import load_policy
from schedproof.tools.simulate.simulator import Simulator
from schedproof.tools.simulate.synthetic import Mix

MODELS = sorted((Path(__file__).parents[2] / "examples" / "published-policies").glob("*.toml"))
WORKLOAD = Mix(gpus=4, needs={1: 3, 2: 2}, load=0.6, priorities={0: 1, 1: 1}, tenants={0: 1, 1: 1})


def test_there_are_ten():
    assert len(MODELS) == 10


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_it_is_searched_natively(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["verify", "--json", "--no-cache", "--seconds", "600", str(model)]) == 0
    report = capsys.readouterr().out
    assert len(json.loads(report)["results"]) == 4 and "CPython, which is slower" not in report


def simulated(name, native):
    with load_policy(str(name)) as loaded:
        simulator = Simulator(
            loaded.policy, 4, loaded.rules, poll=3, native=native, twin=loaded.twin
        )
        return simulator.run(WORKLOAD.draw(120, seed=1, scale=6))


def columns(run):
    held = {each.name: getattr(run, each.name) for each in fields(run)}
    return {name: value.tolist() for name, value in held.items() if isinstance(value, np.ndarray)}


@pytest.mark.parametrize(
    "model",
    [
        each if each.stem == "gandiva" else pytest.param(each, marks=pytest.mark.slow)
        for each in MODELS
    ],
    ids=lambda path: path.stem,
)
def test_it_is_simulated_natively_as_in_cpython(model):
    native, plain = simulated(model, True), simulated(model, False)
    assert native.why_not_native is None and plain.why_not_native
    assert {"start", "end"} <= columns(native).keys() and columns(native) == columns(plain)


class Favour:
    def __init__(self, served):
        self.served = served

    def __call__(self, view):
        run = sorted(view.jobs, key=lambda job: self.served.get(job.id, 0))[:1]
        for job in run:
            self.served[job.id] = self.served.get(job.id, 0) + 1
        return run


@pytest.mark.parametrize("served", [{}, dict.fromkeys(range(1, 120, 2), -99)])
def test_a_table_forgets_jobs_that_have_left_but_none_that_is_yet_to_arrive(served):
    snapshot = Snapshot(frozenset({"Favour.served"}))
    twin = _twin(Favour.__call__, snapshot, snapshot((Favour(served), None)))
    jobs = WORKLOAD.draw(120, seed=1, scale=6)
    found = Simulator(Favour(dict(served)), 4, poll=3, twin=twin).run(jobs)
    plain = Simulator(Favour(dict(served)), 4, poll=3, native=False).run(jobs)
    assert columns(found) == columns(plain)
    assert (found.why_not_native is None) == (not served)
