"""`schedproof simulate`, as a user meets it."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest

from schedproof.cli import main

SMALL = "--gpus 8 --needs 1=3,8=1 --load 0.6 --jobs 400 --workers 1"
TRACE = """submit,duration,gpus,user
0,100,4,=ann
10,50,2,$b_{$
20,3600,2,$b_{$
30,10,9,=ann
"""
POLICY = """
def patient(view, *, after=0):
    return [job for job in view.jobs if job.age >= after][:1]

def broken(view):
    return view.jobs[5:6] or [view.jobs[0]][1]

def silent(view):
    pass
"""


@pytest.fixture
def simulate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text(TRACE)
    Path("mine.py").write_text(POLICY)

    def run(line, status=0):
        assert main(["simulate", *shlex.split(line)]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in line else out

    return run


def test_json_has_the_figures_by_need_with_intervals(simulate):
    found = simulate(f"--policy fcfs {SMALL} --seeds 1..3 --json")
    assert (found["jobs"], list(found["classes"]), found["overall"]["jobs"]) == (
        400,
        ["1", "8"],
        960,
    )
    runs = found["results"][0]["runs"]
    for key in ("mean_jct", "worst_class_jct"):
        assert found[key] == pytest.approx(sum(run[key] for run in runs) / 3)
        assert found[f"{key}_interval"][0] < found[key] < found[f"{key}_interval"][1]
    wide = found["classes"]["8"]
    assert wide["p50_wait"] < wide["p95_wait"] <= wide["p99_wait"] <= wide["max_wait"]


def test_a_trace_under_two_policies_as_tables_csv_and_a_plot(simulate):
    files = "--csv by.csv --series time.csv --plot waits.svg"
    text = simulate(f"--policy fcfs,greedy-srpt --gpus 4 --trace log.csv --by tenant {files}")
    assert "1 left out: needs more than the 4 GPUs" in text
    last = {line.split()[0]: line for line in text.splitlines() if line}
    assert "tenant $b_{$" in last["fcfs"] and "tenant =ann" not in last["fcfs"]
    rows = list(csv.DictReader(Path("by.csv").read_text().splitlines()))
    waits = {row["tenant"]: float(row["mean_wait"]) for row in rows if row["policy"] == "fcfs"}
    assert waits == {"'=ann": 0, "$b_{$": 85}
    spans = [r for r in csv.DictReader(Path("time.csv").read_text().splitlines())]  # noqa: C416
    work = sum(float(r["utilisation"]) * (float(r["to"]) - float(r["from"])) for r in spans)
    assert 4 * work == pytest.approx(2 * (400 + 100 + 7200))
    assert "fcfs: tenant $b_{$ pays" in Path("waits.svg").read_text()


def test_each_policy_has_its_own_parameters_which_may_be_times(simulate):
    both = "--policy mine.py:patient --param after=2min --policy mine.py:patient"
    found = simulate(f"{both} --gpus 4 --trace log.csv --poll 1 --json")
    assert found["jobs"] == 4
    assert [each["classes"]["4"]["mean_wait"] for each in found["results"]] == [120, 0]


def test_a_model_gives_its_policy_pool_parameters_and_rules(simulate):
    Path("m.toml").write_text(
        'policy = "mine.py:patient"\ngpus = 4\npreemption_cost = 3\n[params]\nafter = 20\n'
        "[scope]\njobs = 2\nneeds = [1]\ndurations = [1]\n"
    )
    found = simulate("--policy m.toml --trace log.csv --json")
    assert (found["gpus"], found["machine"]["preemption_cost"]) == (4, 3)
    assert (found["machine"]["poll"], found["classes"]["4"]["mean_wait"]) == (10, 20)


def test_many_needs_are_shown_in_ranges_and_the_largest_alone(simulate):
    log = Path(__file__).parents[1] / "histories/logs/simulate-hides-big-jobs.csv"
    text = simulate(f"--policy fcfs --gpus 64 --trace {log} --plot waits.svg")
    rows = dict(re.findall(r"^  (\d+(?: to \d+)?) +(\d+) ", text, re.MULTILINE))
    expected = {"1": 2, "2": 2, "3 to 4": 4, "5 to 8": 8, "9 to 16": 16, "17 to 29": 21, "30": 1}
    assert rows == {name: str(jobs) for name, jobs in expected.items()}
    assert all(f"<!-- {name} -->" in Path("waits.svg").read_text() for name in expected)


def test_the_tenant_of_the_largest_job_is_shown(simulate):
    rows = "".join(f"{at},1,1,u{at % 30}\n" for at in range(60))
    Path("many.csv").write_text(f"submit,duration,gpus,user\n{rows}99,1,8,zed\n")
    text = simulate("--policy fcfs --gpus 8 --trace many.csv --by tenant")
    assert "  zed " in text and "and 7 tenants with fewer jobs" in text


def test_a_trace_needs_no_policy(simulate):
    found = simulate("--gpus 4 --trace log.csv --json")["results"]
    assert [each["policy"] for each in found] == ["fcfs", "first-fit", "easy", "greedy-srpt"]
    assert "give --policy" in simulate(SMALL, status=2)


def test_overload_is_said_and_its_figures_are_lower_bounds(simulate):
    text = simulate("--policy fcfs --gpus 8 --needs 8 --load 3 --seeds 1 --backlog 50")
    assert "overloaded: stopped with more than 50 jobs waiting" in text and ">=" in text


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"--policy eazy {SMALL}", "Did you mean 'easy'?"),
        (f"--policy easy --param spare=1 {SMALL}", "has no parameter 'spare'"),
        (f"--policy mine.py:broken {SMALL}", "mine.py:6: IndexError"),
        (f"--policy mine.py:silent {SMALL}", "returned None, not a list of jobs"),
        (f"--policy easy {SMALL} --theta 1", "give one workload"),
        (f"--policy easy {SMALL} --preemption-cost 0.1", "as in 0.5u"),
        (f"--policy easy {SMALL} --poll 2h", "wrong unit"),
        (f"--policy easy {SMALL} --durations pareto:1", "shape above 1"),
        (f"--policy easy {SMALL} --plot a.gif", ".png"),
        ("--policy easy --gpus 4 --needs 8 --load 1", "cannot fit"),
        ("--policy easy --trace log.csv", "--gpus"),
        ("--policy easy --gpus 4 --trace log.csv --sigma 1", "not for --trace"),
        ("--policy easy --gpus 4 --trace log.csv --csv ./log.csv", "already reads"),
    ],
)
def test_bad_input(simulate, line, words):
    assert words in simulate(line, status=2)


@pytest.mark.slow
def test_philly(simulate, outside_data):
    trace = shlex.quote(str(outside_data("philly.csv")))
    found = simulate(f"--policy fcfs,greedy-srpt --gpus 512 --trace {trace} --json")
    assert found["jobs"] == 82_247
    in_order, shortest = found["results"]
    assert in_order["unfinished"] == shortest["unfinished"] == 0
    assert shortest["classes"]["8"]["mean_wait"] > 10 * shortest["classes"]["1"]["mean_wait"]
    assert in_order["mean_jct"] > 10 * shortest["mean_jct"]
