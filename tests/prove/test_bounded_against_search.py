"""Bounded induction against a plain search in CPython, on generated policies."""

from collections import Counter
from dataclasses import astuple, replace
from random import Random

import pytest

import programs
from schedproof.guessing.prove import bounded
from schedproof.kernel.findings import Options
from schedspec import OverCapacity, Preemption, Rules, Scope, State, Tick, base_machine

NAMES = ("no-crash", "capacity", "deadlock-free")
POLICY = """
def policy(view):
    run = [job for job in view.jobs if {keeps}]
    free = view.gpus - {used}
    for job in sorted(view.jobs, key=lambda job: {key}):
        if job in run:
            continue
        if {fits}:
            run.append(job)
            free -= {cost}
        else:
            {otherwise}
    return run
"""
CHOICES = {
    "keeps": ["job.running", "False", "job.running and job.remaining < 2", "job.need == 1"],
    "used": ["sum(job.need for job in run)"] * 4 + ["len(run)", "sum(j.need for j in run) - 1"],
    "key": ["job.id", "-job.remaining", "job.running", "job.need", "6 // (3 - job.remaining)"],
    "fits": ["job.need <= free"] * 4 + ["job.need < free", "free > 0", "job.need <= free < 4"],
    "cost": ["job.need"] * 4 + ["min(job.need, 2)"],
    "otherwise": ["break", "continue", "pass", "assert len(run) < 2"],
}


def generated(seed):
    random = Random(seed)
    source = POLICY.format(**{part: random.choice(forms) for part, forms in CHOICES.items()})
    scope = Scope(
        jobs=random.randint(2, 3),
        needs=random.sample([1, 2, 3, 4], 2),
        durations=random.sample([1, 2, 3], 2),
    )
    return base_machine(
        programs.compiled(source, f"policy {seed}")["policy"],
        gpus=random.randint(3, 4),
        scope=scope,
        rules=Rules(preemption=random.choice([Preemption.RESUME, Preemption.RESTART])),
    )


def violations(machine):
    def canonical(state):
        jobs = tuple(replace(job, id=i, waited=0, age=0) for i, job in enumerate(state.jobs))
        return State(state.gpus, jobs, len(jobs))

    found, after_tick = set(), {}
    seen, pending = {astuple(machine.initial)}, [machine.initial]
    while pending:
        state = pending.pop()
        for event in (event for event in machine.events if machine.enabled(state, event)):
            try:
                after = canonical(machine.step(state, event))
            except Exception as error:
                found.add("capacity" if isinstance(error, OverCapacity) else "no-crash")
                continue
            key = astuple(after)
            if event == Tick() and after.jobs:
                after_tick[astuple(state)] = key
            if key not in seen:
                seen.add(key)
                pending.append(after)
    for key in after_tick:
        path = set()
        while key in after_tick and key not in path:
            path.add(key)
            key = after_tick[key]
        if key in path:
            found.add("deadlock-free")
    return found


def compare(seeds):
    tally = Counter()
    for seed in seeds:
        machine = generated(seed)
        truth = violations(machine)
        for finding in bounded.check(machine, NAMES, Options()):
            tally[finding.verdict] += 1
            wrong = "holds" if finding.property in truth else "violated"
            assert finding.verdict != wrong, (seed, finding)
    assert min(tally["holds"], tally["violated"]) >= len(seeds) // 3, tally
    return tally


def test_generated_policies():
    compare(range(6))


@pytest.mark.slow
@pytest.mark.parametrize("first", range(100, 200, 25))
def test_many_generated_policies(first):
    compare(range(first, first + 25))
