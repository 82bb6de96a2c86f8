"""Nothing that CPython refutes is proved."""

from collections import Counter
from random import Random

import pytest

import programs
from any_size.proving import prove
from programs.comparison import claim_about_a_run
from schedproof.guessing.prove.any_size import prove_any_size
from schedproof.kernel.findings import Options, Verdict
from schedproof.kernel.ir import Unsupported
from schedspec import OverCapacity, Scope, State, Submit, Tick, base_machine, step


def claim_that_the_run_differs(function, args, outcome):
    """It is false: on these very inputs, `function` has this outcome."""

    def another_result(result):
        return result != outcome

    conclusions = [] if isinstance(outcome, type) else [another_result]
    return claim_about_a_run(function, args, conclusions)


@pytest.mark.parametrize(
    "seeds", [range(8), pytest.param(range(8, 200), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_false_claims_about_generated_programs(seeds):
    refused = Counter()
    for seed in seeds:
        generated, args = programs.generate(seed, statements=2), programs.inputs(Random(seed))
        outcome = programs.outcome(generated.function, args)
        try:
            failed = prove(claim_that_the_run_differs(generated.function, args, outcome), 20).failed
        except Unsupported:
            continue
        assert failed is not None, (generated.source, args)
        refused[failed.title] += 1
    assert refused["the conclusion another_result holds"] >= len(seeds) // 4


POLICY = """
def policy(view):
    run = {start}
    free = {free}
    for job in {queue}:
        if {skip}:
            continue
        if {fits}:
            run.append(job)
            free -= {cost}
        else:
            {otherwise}
    return {result}
"""
# The first choices make a sound policy. Most of the others are wrong only in large systems.
CHOICES = {
    "start": [
        "[job for job in view.jobs if job.running]",
        "[job for job in view.jobs if job.running and job.need < 20]",
        "[job for job in view.jobs if job.running or job.waited > 40]",
        "[]",
    ],
    "free": [
        "view.gpus - sum(job.need for job in run)",
        "view.gpus - sum(job.need for job in run[:10])",
        "view.gpus - sum(min(job.need, 20) for job in run)",
        "min(view.gpus, 20) - sum(job.need for job in run)",
        "view.gpus + len(view.jobs) // 10 - sum(job.need for job in run)",
    ],
    "queue": [
        "view.jobs",
        "sorted(view.jobs, key=lambda job: -job.need)",
        "view.jobs[:10]",
        "view.jobs + view.jobs[10:]",
        "view.jobs[len(view.jobs) // 10 :]",
    ],
    "skip": ["job.running", "job in run", "job.running or job.remaining > 10", "len(run) > 10"],
    "fits": [
        "job.need <= free",
        "job.need <= free + len(run) // 10",
        "job.need <= free or job.need > 30",
        "job.need < free",
    ],
    "cost": ["job.need", "job.need % 20", "job.need + 1", "job.need if len(run) < 10 else 0"],
    "otherwise": ["pass", "break", "return run", "free += job.need // 20"],
    "result": ["run", "run + run", "run[:10]", "run + list(view.jobs[15:])", "run[10:] or run"],
}


def generated_policy(seed):
    random = Random(seed)
    changed = random.sample(sorted(CHOICES), 2)
    parts = {k: random.choice(v) if k in changed else v[0] for k, v in CHOICES.items()}
    source = POLICY.format(**parts)
    return programs.compiled(source, f"policy {seed}")["policy"], source


def broken_at_scale(policy):
    """The claims behind each property that random runs of large systems refute."""
    random, broken = Random(0), set()
    for _ in range(40):
        state, widest = State(random.choice([4, 25, 64])), random.choice([2, 64])
        for _ in range(120):
            need = random.randint(1, min(widest, state.gpus))
            event = Tick() if random.random() < 0.4 else Submit(need, random.randint(1, 15))
            try:
                before, state = state, step(state, event, policy=policy)
            except OverCapacity:
                return {"capacity", "deadlock-free"}
            if event == Tick() and before.jobs and not any(j.running for j in state.jobs):
                broken |= {"deadlock-free"} if len(state.jobs) == len(before.jobs) else set()
    return broken


@pytest.mark.parametrize(
    "seeds", [range(4), pytest.param(range(4, 80), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_generated_policies_against_large_random_runs(seeds):
    seen = Counter()
    for seed in seeds:
        policy, source = generated_policy(seed)
        machine = base_machine(policy, gpus=4, scope=Scope(jobs=3, needs=[1, 2], durations=[1, 2]))
        findings = prove_any_size(machine, ["capacity", "deadlock-free"], Options())
        proved = {name for name, each in findings.items() if each.verdict is Verdict.PROVED}
        broken = broken_at_scale(policy)
        assert not proved & broken, source
        seen.update(proved=len(proved), broken=len(broken))
    assert seen["proved"] and seen["broken"]
