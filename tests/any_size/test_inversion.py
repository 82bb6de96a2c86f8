"""`no-inversion` is proved from the sort key of a policy, and not where the key fails late."""

import pytest

from any_size.test_forgetting import first_fit
from schedproof.guessing.prove.any_size import prove_any_size
from schedproof.kernel.findings import Options, Verdict
from schedspec import Scope, base_machine


def urgent_first(view):
    return first_fit(view, sorted(view.jobs, key=lambda job: (-job.priority, job.need)))


def long_waiters_first(view):
    return first_fit(view, sorted(view.jobs, key=lambda job: (job.waited < 500, -job.priority)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "verdict"), [(urgent_first, Verdict.PROVED), (long_waiters_first, Verdict.UNKNOWN)]
)
def test_no_inversion(policy, verdict):
    scope = Scope(jobs=3, needs=[1, 4], durations=[1, 2], priorities=[0, 1])
    machine = base_machine(policy, gpus=4, scope=scope, also=["no-inversion"])
    findings = prove_any_size(machine, ["no-inversion"], Options(seconds=300))
    assert findings["no-inversion"].verdict is verdict
