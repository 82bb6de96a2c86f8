"""A verdict says so when the policy reads how long a job really takes."""

import re
from functools import partial

import pytest

slow = partial(pytest.param, marks=pytest.mark.slow)
HEAD = """\
import copy
from dataclasses import asdict, dataclass, replace
from operator import attrgetter

from schedspec import Job


@dataclass(frozen=True)
class Entry:
    remaining: int


def keeps_work(state):
    return all(left(job) >= 1 for job in state.jobs)


def left(job):
    return job.remaining  # helper


def policy(view, *, field="need", oracle=False):
"""
NOT_COMPILED = "    import math\n"
SERVICE = """\
class Cluster:
    def __init__(self, gpus):
        self.jobs, self.was_long = [], False

    def submit(self, job):
        self.jobs.append((job.{field}, job.id))  # here

    def finish(self, job):
        self.was_long = job.duration > 1
        self.jobs = [entry for entry in self.jobs if entry[1] != job.id]

    def schedule(self):
        return [min(self.jobs)[1]] if self.jobs else []
"""


def lines_noted(project, model, *flags, file="policies.py"):
    ran = project.run("verify", "--json", "--property=capacity", model, *flags)
    assert ran.results, ran.out
    notes = [note for note in ran.of("capacity")["notes"] if "no real scheduler" in note]
    source = (project.root / file).read_text().splitlines()
    return [source[int(n) - 1].strip() for n in re.findall(rf"{file}:(\d+)", "".join(notes))]


def noted(project, key, *, compiled=True, bottom="", engine="explore", jobs=2):
    body = f"    key = {key}\n    return sorted(view.jobs, key=key)[:1]\n"
    model = project.own(HEAD + NOT_COMPILED * (not compiled) + body, bottom=bottom, jobs=jobs)
    return lines_noted(project, model, f"--engine={engine}")


@pytest.mark.parametrize(
    ("key", "compiled", "engine"),
    [
        slow("lambda job: job.remaining", True, "prove"),
        ("lambda job: job.duration", False, "explore"),
        ("lambda job: asdict(job)['remaining']", False, "explore"),
        slow("lambda job: Entry(remaining=job.remaining).remaining", True, "fuzz"),
        ("lambda job: job.remaining if job.need > 999 else 0", True, "explore"),
    ],
)
def test_a_read_is_named_with_its_line(project, key, compiled, engine):
    assert noted(project, key, compiled=compiled, engine=engine) == [f"key = {key}"]


@pytest.mark.slow
def test_a_read_is_found_in_a_helper_and_by_its_name(project):
    assert noted(project, "left", engine="fuzz") == ["return job.remaining  # helper"]
    assert noted(project, "attrgetter('duration')", engine="fuzz")
    by_name = "lambda job: getattr(job, field)"
    assert noted(project, by_name, engine="fuzz", bottom='[params]\nfield = "duration"\n')
    assert not noted(project, by_name, engine="fuzz")


@pytest.mark.slow
def test_a_read_that_no_sample_reaches_is_found_by_the_search_in_cpython(project):
    key = "lambda job: job.remaining if job.age == 40 else 0"
    starving = f"    key = {key}\n    return [j for j in sorted(view.jobs, key=key) if False]\n"
    model = project.own(HEAD + NOT_COMPILED + starving, jobs=1)
    assert lines_noted(project, model, "--engine=fuzz") == []
    assert lines_noted(project, model, "--engine=explore") == [f"key = {key}"]


@pytest.mark.parametrize(
    ("key", "compiled"),
    [
        slow("lambda job: (job.estimate, job.estimated_remaining)", True),
        ("lambda job: Entry(replace(job, need=1).estimate).remaining", True),
        ("lambda job: Entry(copy.deepcopy(job).estimate).remaining", False),
        slow("lambda job: replace(job, remaining=job.remaining).need", True),
        ("lambda job: job.duration - job.remaining", False),
        slow("lambda job: job.remaining if oracle else job.estimate", True),
        ("lambda job: job.remaining if oracle else job.estimate", False),
    ],
)
def test_estimates_copies_and_what_is_switched_off_are_no_reads(project, key, compiled):
    checked = '[invariants]\nkeeps-work = "policies.py:keeps_work"\n'
    assert noted(project, key, compiled=compiled, bottom=checked) == []


@pytest.mark.parametrize(("field", "count"), [("duration", 1), ("estimate", 0)])
def test_a_service_may_learn_a_duration_only_once_the_job_has_ended(project, field, count):
    project.write("adapter.py", SERVICE.format(field=field))
    scope = project.scope.replace("jobs = 3", "jobs = 2")
    model = project.write("m.toml", 'service = "adapter.py:Cluster"\n' + scope)
    lines = lines_noted(project, model, "--engine=explore", file="adapter.py")
    assert [line.endswith("# here") for line in lines] == [True] * count
