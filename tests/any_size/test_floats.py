"""A float is an unknown value in a proof, which then says nothing of `no-crash`."""

import sys

import pytest

from schedproof.guessing.prove.any_size import prove_any_size
from schedproof.kernel.findings import Options, Verdict
from schedspec import Scope, base_machine

SCOPE = Scope(jobs=3, needs=[1, 8], durations=[1, 2])


def ordered_by_a_float(view):
    run = [job for job in view.jobs if job.running]
    free = view.gpus - sum(job.need for job in run)
    waiting = [job for job in view.jobs if not job.running]
    for job in sorted(waiting, key=lambda job: 1.5 / (job.need - 37)):
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def budgets_with_a_float(view):
    """One GPU too many from 1,000 GPUs on, which no run in the scope shows."""
    run = [job for job in view.jobs if job.running]
    free = int(view.gpus * 1.001) - sum(job.need for job in run)
    for job in view.jobs:
        if not job.running and job.need <= free:
            run.append(job)
            free -= job.need
    return run


def meets_a_huge_constant(view):
    if view.gpus > 100:
        return [job for job in view.jobs if job.need / 2 < sys.maxsize]
    return view.jobs[:1]


def sorts_by_a_huge_int(view):
    """Whoever runs should come last, and a proof that leaves out this case would not know."""
    return sorted(view.jobs, key=lambda job: 10**18 if job.running else job.need / 2)[:1]


def findings_of(policy):
    machine = base_machine(policy, gpus=8, scope=SCOPE)
    return prove_any_size(machine, ["capacity", "no-crash", "deadlock-free"], Options(seconds=600))


@pytest.fixture(scope="module")
def ordered():
    return findings_of(ordered_by_a_float)


def test_capacity_does_not_depend_on_the_order(ordered):
    assert ordered["capacity"].verdict is Verdict.PROVED
    assert (
        "up to any other exception or endless loop; assuming that each float"
        in ordered["capacity"].scope
    )


def test_what_the_division_by_zero_would_break_is_not_proved(ordered):
    assert ordered["no-crash"].verdict is ordered["deadlock-free"].verdict is Verdict.UNKNOWN


@pytest.mark.parametrize(
    ("policy", "why"),
    [(meets_a_huge_constant, "could not show"), (sorts_by_a_huge_int, "a short run shows")],
)
def test_nothing_is_proved_from_a_premise_that_is_false(policy, why):
    finding = findings_of(policy)["capacity"]
    assert finding.verdict is Verdict.UNKNOWN and why in finding.reason


@pytest.mark.slow
def test_a_budget_that_depends_on_a_float_is_not_proved():
    assert findings_of(budgets_with_a_float)["capacity"].verdict is Verdict.UNKNOWN
