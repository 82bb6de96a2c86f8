"""On generated policies, each proved bound must hold of the exact waits of several scopes."""

from collections import Counter
from random import Random

import pytest

import programs
from any_size.test_starvation import NAME, SCOPE, machine_of, proof_of
from schedproof.kernel import search
from schedproof.kernel.findings import Options, Verdict
from schedproof.project.runner.wait_bounds import value_of
from schedspec import Scope, base_machine

POLICY = """
def policy(view):
    run = {start}
    free = view.gpus - sum(job.need for job in run)
    blocked = False
    for job in {queue}:
        if job in run or (blocked and not {backfills}):
            continue
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif {stops}:
            {how}
    return run
"""
RUNNING = "[job for job in view.jobs if job.running]"
CHOICES = {
    "start": [*[RUNNING] * 4, "[]", "[]", RUNNING.replace("]", " and job.waited < 2]")],
    "queue": [
        *["view.jobs"] * 6,
        "reversed(view.jobs)",
        *(
            f"sorted(view.jobs, key=lambda job: {key})"
            for key in (
                "-job.waited",
                "-job.waited - job.priority",
                "-min(job.waited, 1) - job.priority",
                "job.need - job.age",
                "job.remaining - job.waited",
                "job.duration - job.age",
                "(job.waited < 2, job.id)",
                "(job.waited < 2, job.remaining)",
            )
        ),
    ],
    "stops": [
        *["True"] * 3,
        "job.waited >= 1",
        "job.waited > 2",
        "job.age >= 2",
        "job.waited == 2",
        "job.waited % 4 < 3",
        "job.waited >= 2 and job.priority > 0",
        "job.waited >= job.need",
        "job.waited >= job.duration",
        "job == view.jobs[0]",
    ],
    "how": ["break", "return run", "free = 0", "free = min(free, 1)", *["blocked = True"] * 3],
    "backfills": [
        "any(job.remaining <= other.remaining for other in run)",
        "any(job.remaining <= other.remaining + 1 for other in run)",
        "job.remaining <= 1",
        "job.remaining <= 2",
        "job.waited > 3",
    ],
}
SCOPES = [
    (4, SCOPE),
    (2, Scope(jobs=3, needs=[1, 2], durations=[1, 5], priorities=[0, 2])),
    (3, Scope(jobs=4, needs=[1, 3], durations=[1], priorities=[0, 2])),
]


@pytest.mark.slow
def test_generated_policies_against_explore():
    seen = Counter()
    for seed in range(30):
        random = Random(seed)
        source = POLICY.format(**{part: random.choice(each) for part, each in CHOICES.items()})
        policy = programs.compiled(source, f"policy {seed}")["policy"]
        finding = proof_of(machine_of(policy))
        seen["lasso" if finding.beyond_scope else finding.verdict] += 1
        for gpus, scope in SCOPES if finding.verdict is Verdict.PROVED else ():
            machine = base_machine(policy, gpus=gpus, scope=scope)
            searched = search.check(machine, [NAME], Options(states=300_000))[0]
            assert searched.verdict is not Verdict.VIOLATED, source
            sizes = {"jobs": scope.jobs, "duration": max(scope.durations), "gpus": gpus}
            bound = value_of(finding.wait_bound, **sizes)
            assert all(wait <= bound for wait in (searched.worst_wait or {}).values()), source
            seen["compared"] += bool(searched.worst_wait)
    print(seen)
    assert seen[Verdict.PROVED] >= 6 and seen["compared"] >= 12 and seen["lasso"] >= 3
