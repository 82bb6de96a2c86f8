"""Policies that are programs: they get the verdicts of Python ones, and cannot pass by failing."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from schedproof.cli import main
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.project.external.command import CommandPolicy
from schedproof.project.runner.gate import preload
from schedspec import Grant, Job, Lease, Node, Tenant, View

EXAMPLE = Path(__file__).parents[2] / "examples/easy-in-javascript/easy.toml"
SCOPE = "gpus = 8\n[scope]\njobs = 3\nneeds = [1, 8]\ndurations = [1, 2]\n"
PROGRAM = """\
import json, os, sys, time
open("pids", "a").write(f"{{os.getpid()}}\\n")

def say(message):
    print(json.dumps(message), flush=True)

def fill(view, blocks=lambda job: False):
    jobs = view["jobs"]
    run = [at for at, job in enumerate(jobs) if job["running"]]
    for at, job in enumerate(jobs):
        if at not in run and job["need"] + sum(jobs[n]["need"] for n in run) <= view["gpus"]:
            run.append(at)
        elif at not in run and blocks(job):
            break
    return {{"run": run}}

params = json.loads(input())["params"]
say({{"protocol": 1, "reads": ["need", "running"], **{greeting}}})
for count, line in enumerate(sys.stdin):
    view = json.loads(line)
    {body}
"""
FIRST_FIT, FCFS = "say(fill(view))", "say(fill(view, lambda job: True))"
VIEW = View(8, (Job(id=5, need=2, duration=3, remaining=3, estimate=3, estimated_remaining=3),))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    with suppress(FileNotFoundError):
        assert_ended(Path("pids").read_text().split())


def assert_ended(pids):
    def lives(pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
        return state.stdout.strip()[:1] not in ("", "Z")

    for _ in range(300):
        if not (pids := [pid for pid in pids if lives(pid)]):
            return
        time.sleep(0.1)
    raise AssertionError(f"{pids} were left behind")


def program(body, name="policy", **greeting):
    Path(name).write_text(PROGRAM.format(body=body, greeting=greeting))
    return [sys.executable, "-IS", name]


def command(body, **greeting):
    return f"command = {json.dumps(program(body, **greeting))}\n"


@pytest.fixture
def verify(capsys):
    preload(None)

    def verify(top, *flags, engine="explore", bottom=""):
        Path("m.toml").write_text(top + SCOPE + bottom)
        status = main(["verify", "m.toml", "--json", "--engine", engine, "--workers", "1", *flags])
        out, err = capsys.readouterr()
        results = json.loads(out)["results"] if out else []
        return status, {result["property"]: result for result in results}, err

    return verify


def test_a_command_starves_as_its_python_twin_does_and_the_trace_replays(verify, capsys):
    status, results, _ = verify(command(FIRST_FIT))
    starving = results["no-starvation"]
    assert (status, starving["verdict"], results["capacity"]["verdict"]) == (1, "violated", "holds")
    assert main(["replay", starving["trace"]]) == 0
    assert "for ever" in capsys.readouterr().out
    assert (
        starving["worst_wait"] == verify('policy = "first-fit"\n')[1]["no-starvation"]["worst_wait"]
    )


def test_an_edited_command_is_checked_again(verify):
    assert verify(command(FCFS))[0] == 0
    assert verify(command(FIRST_FIT))[0] == 1


def test_fuzz_runs_it_and_prove_says_why_not(verify):
    overcommits = command('say({"run": list(range(len(view["jobs"])))})')
    _, results, _ = verify(overcommits, "--property", "capacity", engine="fuzz")
    assert results["capacity"]["verdict"] == "violated"
    status, results, _ = verify(overcommits, "--property", "capacity", engine="prove")
    assert (status, results["capacity"]["verdict"]) == (3, "unknown")
    assert "is a command" in results["capacity"]["reason"]


@pytest.mark.slow
def test_a_capped_counter_keeps_the_search_finite(verify):
    aging = 'say(fill(view, lambda job: job["waited"] >= params["limit"]))'
    top = command(aging, reads=["need", "running", "waited"], caps={"waited": 2})
    assert verify(top, bottom="[params]\nlimit = 2\n")[0] == 0
    # Past its cap a counter stands still, so this limit is never reached.
    assert verify(top, bottom="[params]\nlimit = 3\n")[1]["no-starvation"]["verdict"] == "violated"


def test_a_counter_is_sent_up_to_its_cap():
    words = program(
        'say({"run": [], "memory": view["jobs"]})', reads=["waited"], caps={"waited": 2}, memory=0
    )
    view = View(8, tuple(replace(VIEW.jobs[0], id=n, waited=n) for n in (1, 2, 3)))
    with CommandPolicy(words, Path(), {}) as policy:
        assert [job["waited"] for job in json.loads(policy(view).memory)] == [1, 2, 2]


@pytest.mark.parametrize(
    ("answer", "first"),
    [({}, [1]), ({"memory": None}, None), ({"memory": None}, 3), ({"memory": None}, [])],
)
def test_an_answer_need_not_have_a_memory(answer, first):
    with CommandPolicy(program(f"say({answer | {'run': []}})", memory=first), Path(), {}) as policy:
        assert policy(VIEW).memory is None


def test_memory_is_part_of_the_state(verify):
    third = 'say({**fill(view), "memory": [view["memory"][0] + 1]} if view["memory"] != [2] else {"error": "third tick"})'  # noqa: E501
    _, results, _ = verify(command(third, memory=[0]) + 'conforms-to = "first-fit"\n')
    trace = json.loads(Path(results["no-crash"]["trace"]).read_text())
    assert [state["event"]["tag"] for state in trace["states"]] == ["Start", *["Tick"] * 3]


def test_only_declared_fields_are_sent_and_jobs_go_by_position():
    body = 'say({"run": [{"job": 0, "gpus": 1}], "leases": [{"job": 0, "node": 0, "gpus": 1}], "wake_after": 4, "memory": view})'  # noqa: E501
    view = View(8, VIEW.jobs, 2, (Tenant(3, 1),), (Node(8),), (Lease(5, 0, 2),))
    with CommandPolicy(program(body, reads=["layout"], memory=0), Path(), {}) as policy:
        decision = policy(view, memory="7")
    assert (decision.run, decision.leases) == ([Grant(view.jobs[0], 1)], [Lease(5, 0, 1)])
    assert decision.wake_after == 4
    assert json.loads(decision.memory) == {
        "gpus": 8,
        "jobs": [{"layout": "anywhere"}],
        "slots": 2,
        "tenants": [{"weight": 3, "guarantee": 1}],
        "nodes": [{"gpus": 8, "up": True}],
        "leases": [{"job": 0, "node": 0, "gpus": 2}],
        "memory": 7,
    }


def test_a_view_may_be_larger_than_a_pipe():
    with CommandPolicy(program('say({"run": [len(view["jobs"]) - 1]})'), Path(), {}) as policy:
        assert len(policy(View(8, VIEW.jobs * 20_000)).run) == 1


@pytest.mark.parametrize(
    ("body", "greeting", "cause"),
    [
        ("time.sleep(600)", {}, "no answer within"),
        (
            'os.fork() or open("pids", "a").write(f"{os.getpid()}\\n"); time.sleep(600)',
            {},
            "no answer",
        ),
        ('while True: sys.stderr.write("x" * 999); time.sleep(0.001)', {}, "no answer within"),
        ('sys.exit("out of order")', {}, "(?s)status 1.*standard error: out of order"),
        ("os.kill(os.getpid(), 9)", {}, "signal 9"),
        ('print("thinking", flush=True)', {}, "thinking, which is not JSON"),
        ('os.write(1, b"\\xff\\n")', {}, "not JSON"),
        ('say({"run": ["a"]})', {}, r"run\[0\]"),
        ('say({"run": [True]})', {}, r"run\[0\]"),
        ('say({"rnu": []})', {}, "unknown field"),
        ("say({})", {}, "neither"),
        ('say({"run": [], "memory": 1})', {}, "declared none"),
        ('say({"run": [], "memory": None})', {"memory": [1]}, '"memory" of null'),
        ('while True: os.write(1, b"x" * 65536)', {}, "over 16 MiB"),
        ("""while True: os.write(1, b'{"run": []}\\n' * 99)""", {}, "more than one line"),
        ('say({"run": [0] * (count % 2)})', {}, "not deterministic"),
        ("pass", {"protocol": 2}, "speaks protocol 2"),
        ("pass", {"reads": ["neds"]}, "Did you mean 'need'"),
        ("pass", {"reads": ["id"]}, "position"),
        ("pass", {"caps": {"need": 3}}, "caps 'need'"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_misbehaviour_is_named(monkeypatch, body, greeting, cause):
    if "no answer" in cause:
        monkeypatch.setattr("schedproof.project.external.process.SECONDS", 0.5)
    policy = CommandPolicy(program(body, **greeting), Path(), {})
    # Even a caller that swallows the fault meets it again on leaving.
    with pytest.raises(MachineFault, match=cause), policy, suppress(MachineFault):
        policy(VIEW)


@pytest.mark.parametrize("engine", ["explore", pytest.param("fuzz", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "body",
    [f"{FCFS} if count < 300 else sys.exit()", f"{FCFS} if count < 300 else say({{'run': []}})"],
)
def test_late_misbehaviour_is_an_error_and_no_verdict(verify, engine, body):
    status, results, error = verify(command(body), engine=engine)
    assert (status, results) == (2, {})
    assert "m.toml:1: the command" in error


def test_a_hung_command_does_not_outlive_a_killed_caller():
    words = program("os.kill(os.getppid(), 9); time.sleep(600)")
    if (child := os.fork()) == 0:
        try:
            with CommandPolicy(words, Path(), {}) as policy:
                policy(VIEW)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert_ended(Path("pids").read_text().split())


@pytest.mark.parametrize(
    ("top", "cause"),
    [
        ('command = "node policy.js"\n', '["node", "policy.js"]'),
        ('command = ["./absent"]\n', "cannot be started: No such file"),
        ('command = ["true"]\npolicy = "fcfs"\n', "not both"),
        ('policy = "fcfs"\nconforms-to = "eazy"\n', "m.toml:2: unknown policy 'eazy'"),
        ('policy = "fcfs"\nconforms-to = "easy"\nproperties = ["capacity"]\n', "not among"),
    ],
)
def test_bad_models(verify, top, cause):
    status, _, error = verify(top)
    assert status == 2
    assert cause in error


def test_the_first_difference_is_a_story(verify, capsys):
    status, results, _ = verify(command(FIRST_FIT) + 'conforms-to = "fcfs"\n')
    assert (status, results["conforms"]["verdict"]) == (1, "violated")
    assert main(["replay", results["conforms"]["trace"]]) == 0
    assert "the policy runs C, and fcfs would not" in capsys.readouterr().out.replace("job C", "C")


@pytest.mark.parametrize(("spare", "verdict"), [(0, "holds"), (1, "violated")])
def test_a_python_policy_conforms_to_one_with_params(verify, spare, verdict):
    standard = f'conforms-to = {{ policy = "first-fit", params = {{ spare = {spare} }} }}\n'
    _, results, _ = verify('policy = "first-fit"\n' + standard, "--property", "conforms")
    assert results["conforms"]["verdict"] == verdict
    assert "CPython" not in json.dumps(results)


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [("", "holds"), ("eviction_delay = 2\n", "violated"), ("nodes = [1, 1]\n", "violated")],
)
def test_the_order_is_compared_where_the_machine_heeds_it(tmp_path, capsys, rule, verdict):
    (tmp_path / "backwards.py").write_text(
        "from schedspec.policies import first_fit\n"
        "def policy(view):\n    return first_fit(view)[::-1]\n"
    )
    (tmp_path / "m.toml").write_text(
        f'policy = "backwards.py:policy"\nconforms-to = "first-fit"\ngpus = 2\n{rule}'
        'properties = ["conforms"]\nscope = { jobs = 2, needs = [1], durations = [1] }\n'
    )
    main(["verify", str(tmp_path / "m.toml"), "--engine", "explore", "--json"])
    found = json.loads(capsys.readouterr().out)["results"][-1]
    assert (found["property"], found["verdict"]) == ("conforms", verdict)
    assert "CPython" not in json.dumps(found["notes"])


def test_a_policy_that_crashes_does_not_conform(verify):
    crashes = command(f'{FCFS} if len(view["jobs"]) < 3 else say({{"error": "too many"}})')
    assert verify(crashes + 'conforms-to = "fcfs"\nproperties = ["conforms"]\n')[0] != 0


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('say({"run": [1] * len(view["jobs"])})', "names position 1, and the view has 1 job."),
        ('say({"error": "no idea"})', "no idea"),
    ],
)
def test_the_fault_of_a_command_has_no_line_of_python(verify, capsys, body, words):
    _, results, _ = verify(command(body) + 'conforms-to = "fcfs"\n', "--property", "no-crash")
    assert main(["replay", results["no-crash"]["trace"]]) == 0
    story = capsys.readouterr().out
    assert words in story
    assert ".py:" not in story


def test_a_refused_decision_is_located_in_the_policy_that_should_conform(verify, capsys):
    Path("mine.py").write_text("def greedy(view):\n    return list(view.jobs)\n")
    top = 'policy = "mine.py:greedy"\nconforms-to = "mine.py:greedy"\n'
    _, results, _ = verify(top, "--property", "capacity")
    assert main(["replay", results["capacity"]["trace"]]) == 0
    assert "at mine.py:1" in capsys.readouterr().out


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_the_example_in_javascript(capsys):
    assert main(["verify", str(EXAMPLE), "--engine", "explore", "--json", "--workers", "1"]) == 0
    results = json.loads(capsys.readouterr().out)["results"]
    assert {"conforms", "no-starvation"} <= {
        r["property"] for r in results if r["verdict"] == "holds"
    }


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_the_example_simulates_as_the_policy_that_it_conforms_to(capsys):
    def classes(policy):
        workload = [
            "--gpus",
            "8",
            "--theta",
            "0.4",
            "--load",
            "0.7",
            "--jobs",
            "300",
            "--seeds",
            "1",
        ]
        assert main(["simulate", "--policy", policy, *workload, "--workers", "1", "--json"]) == 0
        return json.loads(capsys.readouterr().out)["classes"]

    assert classes(str(EXAMPLE)) == classes("easy")
