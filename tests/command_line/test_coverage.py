"""`verify --coverage`, in native code and in CPython."""

import json

import pytest

# The marks say what a scope of two jobs with needs 1 and 8 never reaches.
MARKED = """\
def unused(job):
    return job.need if job.running else 0  # dead never-true never-false


def size(job, limit):
    match job.need:
        case 1 if limit:  # never-false
            return 1
        case 2:
            return 2  # dead
    if job.need > 8 or job.need < 0: return 0  # never-true dead
    try:
        return 8 // (job.need - 8) if limit else 0  # never-false
    except ZeroDivisionError:
        return 8


def policy(view, *, eager=False):
    {first}
    run = [job for job in view.jobs if job.need > 0 if job.running]  # never-false
    huge = [job for job in view.jobs if job.need > 8 and job.running]  # never-true
    free = view.gpus - sum(size(job, 1) for job in run if job.priority is not None)  # never-false
    if eager:  # never-true
        return view.jobs  # dead
    while len(huge) > 0:  # never-true
        huge.pop()  # dead
    waiting = [job for job in view.jobs if not job.running]
    for job in sorted(waiting, key=lambda job: 0 if job.priority == 0 else 1):  # never-false
        if job.waited > 1:
            pass
        if job.waited > 2:  # never-true
            unread = 1  # dead
        if not (0 < job.need <= free):
            break
        run.append(job)
        free -= job.need if job.priority >= 0 else 0  # never-false
    else:
        free = 0
    return run
"""


def coverage(project, *arguments):
    ran = project.explore("--coverage", *arguments)
    assert ran.results, ran.out
    return ran, json.loads(ran.out)["coverage"]


def missed_in(report, name):
    (file,) = (file for file in report["files"] if file["file"].endswith(name))
    lines = {(each["line"], "dead") for each in file["unreached_statements"]}
    sides = file["unreached_branches"]
    return lines | {(each["line"], f"never-{each['never']}".lower()) for each in sides}


def test_native_code_and_cpython_miss_exactly_what_is_marked(project):
    marked = {
        (number, mark)
        for number, line in enumerate(MARKED.splitlines(), 1)
        for mark in line.partition("# ")[2].split()
    }
    machine = []
    for first, is_compiled in (("pass", True), ("import math", False)):
        ran, report = coverage(project, project.own(MARKED.format(first=first), jobs=2))
        assert ("CPython" not in str(ran.of("capacity")["notes"])) == is_compiled
        assert missed_in(report, "policies.py") == marked
        assert (report["searched"], report["cut_short"]) == (["m.toml"], [])
        # Only the search in CPython asks whether a tick is enabled.
        files = {file["file"] for file in report["files"] if file["in_schedspec"]}
        files = {name for name in files if not name.endswith("environment.py")}
        machine.append(
            {
                (name[name.rindex("schedspec") :], *gap)
                for name in files
                for gap in missed_in(report, name)
            }
        )
    assert machine[0] == machine[1]


def test_a_suite_adds_up_and_the_terminal_names_each_gap(project):
    project.write("policies.py", project.greedy)
    one = project.model("policies.py:policy", "one.toml", jobs=1)
    two = project.model("policies.py:policy", "two.toml", jobs=2)
    out = project.run("verify", "--engine=explore", "--coverage", one).out
    assert "policies.py: reached 9 of 10 statements and 5 of 6 branches" in out
    assert "line 10: `job.need > free` is never true" in out
    assert "line 11: never runs: continue  # skip" in out
    assert "schedspec: reached" in out
    assert missed_in(coverage(project, one, two)[1], "policies.py") == set()


@pytest.mark.slow
def test_it_says_which_models_were_not_searched_to_the_end(project):
    cut = project.model("fcfs", "cut.toml")
    fuzzed = project.model("fcfs", "fuzzed.toml", top='engines = ["fuzz"]\n')
    out = project.run("verify", "--coverage", "--states=5", "--property=capacity", cut, fuzzed).out
    assert "the scope may allow more, in cut.toml" in out
    assert "it did not run for fuzzed.toml" in out


@pytest.mark.parametrize("flag", ["--engine=prove", "--deepen=1"])
def test_it_refuses_what_it_would_not_measure(project, flag):
    ran = project.run("verify", "--coverage", flag, project.model("fcfs"))
    assert ran.status == 2 and "--coverage" in ran.err
