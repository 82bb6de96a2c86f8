"""A campaign makes the same runs, and finds the same, with its steps in native code."""

from dataclasses import replace

import pytest

from schedproof.guessing.fuzz import campaign, check
from schedproof.guessing.fuzz.compiled_steps import CompiledSteps
from schedproof.kernel.findings import Options
from schedproof.kernel.replay.judge import judge
from schedspec import Always
from schedspec.policies import easy, first_fit
from specimens import pool


def overcommits(view):
    return view.jobs if len(view.jobs) == 4 else easy(view)


def nobody_waits_long(state):
    return all(job.waited < 4 for job in state.jobs)


@pytest.mark.parametrize(
    ("machine", "broken"),
    [
        (pool(first_fit), "no-starvation"),
        (pool(overcommits), "capacity"),
        (replace(pool(easy), properties={"soon": Always(nobody_waits_long)}), "soon"),
    ],
)
def test_native_steps_change_no_finding(machine, broken, monkeypatch):
    names, steps, after = list(machine.properties), [], CompiledSteps.after
    usual = check(machine, names, Options(runs=8))
    monkeypatch.setattr(campaign, "_RUNS_IN_CPYTHON", 0)
    monkeypatch.setattr(campaign, "_WORTH_COMPILING", -1)
    monkeypatch.setattr(CompiledSteps, "after", lambda *args: steps.append(1) or after(*args))
    native = check(machine, names, Options(runs=8))
    assert len(steps) > 5 and list(map(repr, native)) == list(map(repr, usual))
    assert judge(machine, broken, native[names.index(broken)].counterexample)
