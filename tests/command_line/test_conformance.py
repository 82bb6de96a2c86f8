"""`conforms` compares what the machine would do, and hides no other violation."""

import pytest

CODE = """\
from schedspec import Decision, Grant

def first(view):
    return view.jobs[:1]

def widened(view):
    return [Grant(job, job.most) for job in view.jobs[:1]] + list(view.jobs[:1])

def everyone(view):
    return view.jobs

def everyone_by_turns(view, *, memory=0):
    return Decision(view.jobs, memory=1 - memory)
"""
MODEL = """\
policy = "ours.py:{}"
conforms-to = "ours.py:first"
gpus = 2
engines = ["explore"]
scope = {{ jobs = 2, needs = [{}], durations = [1], mosts = [{}] }}
"""


def verified(project, name, *settings):
    project.write("ours.py", CODE)
    model = project.write("m.toml", MODEL.format(*settings))
    return project.run("verify", "--json", "--save", f"--property={name}", model)


def test_the_largest_share_of_a_job_that_is_named_twice_is_compared(project):
    assert verified(project, "conforms", "widened", 1, 2).verdicts["conforms"] == "violated"


@pytest.mark.parametrize("policy", ["everyone", "everyone_by_turns"])
def test_a_difference_hides_no_overcommitment(project, policy):
    ran = verified(project, "capacity", policy, 2, 0)
    assert ran.verdicts == {"capacity": "violated"}
    replayed = project.run("replay", ran.of("capacity")["trace"]).out
    assert "hands out 4 GPUs" in replayed
