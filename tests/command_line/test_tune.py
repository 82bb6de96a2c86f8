import json
from pathlib import Path

import pytest

from kueue.objects import queue, written

DRAIN = {"top": "params = { threshold = 2 }\n"}
WORKLOAD = ("--needs", "1=0.9,8=0.1", "--load", "0.45", "--jobs", "5000")


def tuned(project, *arguments):
    ran = project.run("tune", "m.toml", "--json", "--workers", "1", *arguments)
    found = json.loads(ran.out)
    return ran.status, [trial["verdict"] for trial in found["trials"]], found


@pytest.mark.slow
def test_the_bound_parts_the_values_and_the_witness_replays(project):
    project.model("drain", **DRAIN)
    status, verdicts, found = tuned(project, "--param", "threshold=2..6:4", "--max-wait", "8=5")
    assert (status, verdicts) == (0, ["meets", "fails"])
    low, high = found["trials"]
    assert low["worst_wait"]["8"] <= 5 < high["worst_wait"]["8"]
    assert low["idle"]["per_wait"] < high["idle"]["per_wait"]
    assert found["witness"]["params"] == {"threshold": 6}
    assert "waits 6 ticks" in found["witness"]["sentence"]
    trace = found["witness"]["trace"]
    assert project.run("replay", trace).status == 0
    # As a regression it takes the model's own threshold.
    assert project.run("verify", trace).status == 0
    project.model("drain", top="params = { threshold = 6 }\n")
    assert project.run("verify", trace).status == 1


def test_starvation_is_told_as_a_lasso_only_to_those_who_bound_its_class(project):
    project.model("first-fit")
    ran = project.run("tune", "m.toml", "--max-wait", "100")
    assert ran.status == 1 and "waits for ever" in ran.out and "unbounded" in ran.out
    status, verdicts, found = tuned(project, "--max-wait", "1=100")
    assert (status, verdicts) == (0, ["meets"])
    assert found["trials"][0]["reason"] == "violates no-starvation"


@pytest.mark.parametrize("more", [("--max-wait", "99", "--states", "5"), ("--max-wait", "3=99")])
def test_a_search_that_is_cut_off_or_a_class_with_no_job_never_meets(project, more):
    project.model("fcfs")
    assert tuned(project, *more)[:2] == (3, ["unknown"])


def test_a_value_that_breaks_safety_fails(project):
    project.own(project.patient)
    status, verdicts, found = tuned(project, "--param", "spare=-1", "--max-wait", "99")
    assert (status, verdicts) == (1, ["fails"])
    assert found["trials"][0]["reason"] == "violates capacity"
    assert project.run("replay", found["witness"]["trace"]).status == 0


@pytest.mark.slow
def test_several_parameters_and_other_classes(project):
    project.model("aging", bottom="priorities = [0, 1]\n")
    params = ("--param", "period=1,4", "--param", "cap=none,0")
    _, verdicts, found = tuned(project, *params, "--by", "priority", "--max-wait", "0=5")
    assert verdicts == ["meets", "fails", "fails", "fails"]
    assert found["trials"][1]["params"] == {"period": 1, "cap": 0}
    assert found["trials"][1]["worst_wait"]["0"] is None


@pytest.mark.slow
def test_a_simulated_percentile(project):
    project.model("drain", **DRAIN)
    aim = ("--param", "threshold=8u,200u", "--max-p99=8=16u")
    status, verdicts, found = tuned(project, *aim, *WORKLOAD)
    assert (status, verdicts) == (0, ["meets", "fails"])
    assert found["trials"][0]["worst_wait"] is found["witness"] is None
    assert found["trials"][0]["p99_wait"]["8"]["value"] < found["max_p99"]["8"]
    cut = tuned(project, "--max-p99=1000u", "--until", "200u", *WORKLOAD)
    assert cut[:2] == (3, ["unknown"])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("--param", "treshold=1"), "Did you mean 'threshold'"),
        (("--param", "threshold=soon"), "takes a whole number"),
        (("--param", "threshold=1..x"), "not a range"),
        (("--param", "threshold=1,,2"), "is not like"),
        (("--param", "threshold=1..99999999"), "more than 1,000"),
        (("--param", "a=1..100", "--param", "b=1..100"), "10,000 combinations"),
        (("--param", "threshold=1", "--param", "threshold=2"), "given twice"),
        (("--max-wait", "big=3"), "a class is a number"),
        (("--max-wait", "3,4"), "given twice"),
        (("--max-wait", "3", "--load", "0.5"), "only --max-p99"),
        (("--max-p99=30", *WORKLOAD), "give --scale"),
    ],
)
def test_bad_input(project, arguments, complaint):
    project.model("drain", **DRAIN)
    ran = project.run("tune", "m.toml", *arguments)
    assert ran.status == 2 and complaint in ran.err


def test_no_value_meets_a_bound_where_verify_doubts_the_search(project):
    source = """\
    import networkx
    SIZES = networkx.Graph()
    def policy(view):
        for job in view.jobs:
            SIZES.add_node(job.need)
        return view.jobs[:1] if len(SIZES) > 1 else []
    """
    project.own(source, jobs=2)
    status, verdicts, found = tuned(project, "--max-wait", "9")
    assert (status, verdicts) == (3, ["unknown"])
    assert "a step changes `SIZES`" in str(found["trials"])


def test_the_waits_of_kueue_are_said_to_be_only_those_of_reclaim(project):
    written([queue("a", 1), queue("held", 0, stopPolicy="Hold")])
    Path("m.toml").write_text('kueue = ["in.yaml"]\nparams.workloads = 2\n')
    (trial,) = tuned(project, "--max-wait", "0")[2]["trials"]
    assert trial["scope"].endswith("only the jobs that reclaim follows")
    assert "may wait for any number of ticks" in trial["warnings"][0]
    assert any(note.startswith("held admits nothing") for note in trial["notes"])


def test_a_p99_of_a_few_jobs_comes_with_a_warning(project):
    project.model("fcfs")
    workload = ("--needs", "1=0.99,8=0.01", "--load", "0.3", "--jobs", "1000")
    (trial,) = tuned(project, "--max-p99", "50u", *workload)[2]["trials"]
    assert [each.partition(" has only about ")[0] for each in trial["warnings"]] == ["need 8"]


def test_a_class_that_no_run_drew_comes_with_a_warning(project):
    project.model("fcfs")
    workload = ("--needs", "1=1,8=1e-9", "--load", "0.3", "--jobs", "200", "--seeds", "1,2")
    (trial,) = tuned(project, "--max-p99", "50u", *workload)[2]["trials"]
    assert trial["warnings"] == ["need 8 is in no run, so it was not checked; give more --jobs"]


def test_the_scope_says_how_a_history_and_the_machine_were_changed(project):
    project.model("fcfs")
    project.write("jobs.csv", "submit,duration,gpus\n0,10,8\n20,10,8\n")
    flags = ("--trace", "jobs.csv", "--load", "0.5", "--eviction-delay", "3")
    out = project.run("tune", "m.toml", "--max-p99", "1h", *flags).out
    assert "at 0.5 times its pace" in out and "eviction delay 3 ticks" in out
