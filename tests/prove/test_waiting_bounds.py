"""The proved waiting bounds against exact worst waits, and against faults in the policies."""

import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import programs
from any_size.proving import prove
from prove.scripts import ROOT, load, names_in
from schedproof.guessing.prove import theorems
from schedproof.guessing.templates.loops import STATED_ALONE
from schedproof.kernel import search
from schedproof.kernel.findings import Options
from schedproof.kernel.theorems.proof import claim_of
from schedspec import Rules, Scope, Tick, base_machine
from schedspec.policies import aging, drain, pinned_priority
from schedspec.runs import run

AGING, DRAIN = (names_in(ROOT / f"proofs/{name}_bound.py") for name in ("aging", "drain"))
slow = partial(pytest.param, marks=pytest.mark.slow)


def worst_waits(policy, gpus, limit, longest, needs, priorities):
    scope = Scope(jobs=limit, needs=needs, durations=range(1, longest + 1), priorities=priorities)
    machine = base_machine(policy, gpus=gpus, scope=scope)
    [finding] = search.check(machine, ["no-starvation"], Options())
    assert finding.verdict == "holds"
    return finding.worst_wait


@pytest.mark.parametrize(
    ("threshold", "longest", "limit", "priorities", "slack"),
    [
        (3, 2, 3, [0, 1], {1: 0, 8: 0}),
        (3, 2, 4, [0], {1: 2, 8: 2}),
        slow(0, 3, 3, [0], {1: 0, 8: 0}),
        slow(6, 3, 3, [0], {1: 5, 8: 3}),
        slow(5, 3, 4, [0, 1], {1: 0, 8: 0}),
    ],
)
def test_the_drain_s_bound_against_the_exact_waits(threshold, longest, limit, priorities, slack):
    exact = worst_waits(partial(drain, threshold=threshold), 8, limit, longest, [1, 8], priorities)
    bound = DRAIN.longest_wait(threshold, longest, limit)
    assert {need: bound - wait for need, wait in exact.items()} == slack


@pytest.mark.parametrize(
    ("gpus", "needs", "period", "gap", "longest", "limit", "slack"),
    [
        (1, [1], 3, 2, 2, 3, 0),
        (2, [1], 2, 1, 3, 4, 1),
        slow(2, [1], 3, 2, 2, 4, 1),
        slow(3, [1], 2, 1, 2, 5, 0),
        slow(2, [1], 2, 0, 3, 4, 1),
        slow(4, [1, 4], 2, 2, 3, 3, 0),
    ],
)
def test_aging_s_bound_against_the_exact_waits(gpus, needs, period, gap, longest, limit, slack):
    exact = worst_waits(partial(aging, period=period), gpus, limit, longest, needs, range(gap + 1))
    bound = AGING.longest_wait(period, gap, longest, limit, gpus if needs == [1] else 1)
    assert bound - max(exact.values()) == slack


@pytest.mark.parametrize("script", ["aging_bound", "drain_bound"])
def test_each_witness_waits_as_long_as_the_bound_allows(script):
    for theorem in load(ROOT / f"proofs/{script}.py").values():
        assert max(job.waited for job in theorem.about(**theorem.witness).jobs) == 5
    assert AGING.longest_wait(2, 1, 2, 3) == DRAIN.longest_wait(2, 2, 3) == 5


FAULTS = {
    "gang-drain": ("drain_bound", "drain"),
    "aging-single": ("aging_bound", "aging"),
    "inversion-preemptive": ("inversion", "priority"),
    "server-filling-fills": ("policy_promises", "size_based"),
}


def with_fault(monkeypatch, name, right, wrong):
    script, file = FAULTS[name]
    module = sys.modules[f"schedspec.policies.{file}"]
    source = Path(module.__file__).read_text()
    assert source.count(right) == 1
    faulty = programs.compiled(source.replace(right, wrong), wrong)
    monkeypatch.setitem(sys.modules, module.__name__, SimpleNamespace(**faulty))
    for each in vars(sys.modules["schedspec.policies"]).keys() & faulty.keys():
        if callable(faulty[each]):
            monkeypatch.setattr(sys.modules["schedspec.policies"], each, faulty[each])
    return load(ROOT / f"proofs/{script}.py")[name]


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("inversion-preemptive", "return -job.priority", "return job.priority"),
        ("server-filling-fills", "key=lambda job: -job.need", "key=lambda job: job.need"),
    ],
)
def test_a_plain_fault_gives_a_concrete_input(monkeypatch, name, right, wrong):
    theorem = with_fault(monkeypatch, name, right, wrong)
    assert theorems.check(theorem, Options()).finding.verdict == "violated"


@pytest.mark.parametrize(
    ("name", "right", "wrong", "step"),
    [
        slow("gang-drain", "elif job.waited >=", "elif job.waited >", "nothing_overtakes"),
        slow("gang-drain", "(0, 0) if", "(0, -job.priority) if", "nothing_overtakes_the_overdue"),
        slow(
            "aging-single", "(job.waited if cap", "(min(job.waited, 99) if cap", "nothing_overtakes"
        ),
    ],
)
def test_a_one_line_fault_breaks_a_step_of_the_proof(monkeypatch, name, right, wrong, step):
    failed = prove(claim_of(with_fault(monkeypatch, name, right, wrong)), 600, STATED_ALONE).failed
    assert step in failed.title


def test_without_inheritance_medium_jobs_break_its_bound():
    script = names_in(ROOT / "proofs/inheritance_bound.py")
    history = [*script.INVERSION, *[Tick()] * 3]
    rules = Rules(pinning=True, slots=1)
    for inherit in (True, False):
        state = run(2, history, partial(pinned_priority, inherit=inherit), rules=rules)
        assert script.urgent_waits_are_bounded(2, (), 0, history, state) == inherit
