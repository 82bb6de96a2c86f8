"""A table that forgets the jobs that have left may be asked about no job at all."""

import pytest

import schedproof
from schedspec import Scope
from schedspec.policies import fcfs


class Sticky:
    def __init__(self, nobody):
        self.seen, self.nobody, self.current = set(), nobody, nobody
        self.was_seen = False

    def __call__(self, view):
        self.was_seen = self.current in self.seen
        for job in view.jobs:
            self.seen.add(job.id)
        self.current = view.jobs[0].id if view.jobs else self.nobody
        return fcfs(view)


@pytest.mark.parametrize("nobody", [None, -1])
def test_a_lookup_by_no_job_is_no_misuse(nobody):
    scope = Scope(jobs=1, needs=[1], durations=[1])
    report = schedproof.check(
        Sticky(nobody), gpus=1, scope=scope, properties=["no-crash"], engines=["explore"]
    )
    assert report["no-crash"].verdict == "holds"
