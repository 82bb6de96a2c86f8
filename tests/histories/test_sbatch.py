"""A counterexample as a script: against stand-ins for Slurm's commands, and on a real Slurm."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from local_slurm import local_slurm, obstacle
from schedproof.cli import main
from schedproof.inputs import BadInput
from schedproof.project.traces import itf
from schedproof.tools.histories.formats import read_history
from schedproof.tools.replay.sbatch import sbatch_script

TRACES = Path(__file__).parents[2] / "counterexamples"
STARVATION = TRACES / "first-fit.no-starvation.itf.json"
STAND_INS = {
    "sbatch": 'echo "sbatch $*" >>calls; echo "$(grep -c sbatch calls)"',
    "squeue": "echo 1 COMPLETED '2024-01-01T00:00:00|2024-01-01T00:00:01|2024-01-01T00:00:02'\n"
    "echo 2 PENDING '2024-01-01T00:00:00|N/A|N/A'; echo 999 RUNNING 'a|b|c'",
    "scancel": 'echo "scancel $*$SCANCEL_STATE" >>calls',
    "sleep": "echo tick >>calls",
}


def emitted(capsys, trace, *flags):
    status = main(["replay", str(trace), "--emit", "sbatch", *flags])
    return status, *capsys.readouterr()


def calls_of(script, folder, *arguments, status=0, **stand_ins):
    for name, body in (STAND_INS | stand_ins).items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    environment = {"PATH": f"{folder}:/usr/bin:/bin", "HISTORY": "a history.txt"}
    environment["SCANCEL_STATE"] = "RUNNING"
    command = ["bash", "-c", script, "play", *arguments]
    ran = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert ran.returncode == status, ran.stderr
    return (folder / "calls").read_text().splitlines()


def test_the_script_submits_the_opening_and_repeats_the_loop(tmp_path, capsys):
    status, script, _ = emitted(capsys, STARVATION, "--tick", "100", "--repeat", "2")
    calls = calls_of(script, tmp_path, "--partition=a;b")
    small = (
        "sbatch --parsable --job-name=schedproof --gpus=1 --time=4 --output=/dev/null"
        " --partition=a;b --wrap=sleep 200"
    )
    assert status == 0
    assert "--job-name=schedproof-victim --gpus=8 --time=2" in calls[1]
    assert calls[2:8] == [small, "tick"] * 3
    assert calls[-1] == "scancel 2 3 4 5"
    assert (tmp_path / "a history.txt").read_text().splitlines()[2:] == [
        "2|schedproof-victim|gres/gpu=8|0|2024-01-01T00:00:00|N/A|Unknown|PENDING"
    ]


def test_jobs_on_another_cluster_are_watched_and_cancelled_there(tmp_path):
    calls = calls_of(
        sbatch_script(itf.read(STARVATION), 60, 1),
        tmp_path,
        "--clusters=far",
        sbatch='echo sbatch >>calls; echo "$(grep -c sbatch calls);far"',
        squeue='echo "squeue $1" >>calls; echo "CLUSTER: far"\n' + STAND_INS["squeue"],
    )
    asked = {call for call in calls if call.startswith(("squeue", "scancel"))}
    assert asked == {"squeue --clusters=far", "scancel --clusters=far 2 3 4"}


@pytest.mark.parametrize(
    ("second", "cancelled"),
    [
        ("7;b", ["scancel --clusters=a 7", "scancel --clusters=b 7"]),
        ("Submitted", ["scancel --clusters=a 7"]),
    ],
)
def test_it_stops_at_a_job_that_it_cannot_follow(tmp_path, second, cancelled):
    sbatch = f"[ -f one ] && echo '{second}' || echo '7;a'; touch one"
    script = sbatch_script(itf.read(STARVATION), 60, 1)
    calls = calls_of(script, tmp_path, status=1, sbatch=sbatch)
    assert [call for call in calls if call != "tick"] == cancelled


@pytest.mark.parametrize("state", ["COMPLETING", "PREEMPTED"])
def test_a_job_that_is_requeued_as_it_ends_is_still_followed(tmp_path, state):
    first, start, end, again = (f"2024-01-01T00:0{minute}:00" for minute in range(4))
    squeue = (
        f"[ -f looked ] && echo '1 PENDING {again}|N/A|N/A'"
        f" || echo '1 {state} {first}|{start}|{end}'; touch looked"
    )
    calls = calls_of(sbatch_script(itf.read(STARVATION), 60, 1), tmp_path, squeue=squeue)
    assert calls[-1] == "scancel 1 2 3 4"
    history = read_history(tmp_path / "a history.txt")
    assert (history.jobs, list(history.submit), history.duration[0]) == (1, [0, 180], 60)


def test_the_less_urgent_job_is_the_nicer_one(tmp_path):
    trace = itf.read(TRACES / "strict-priority.no-starvation.itf.json")
    calls = [c for c in calls_of(sbatch_script(trace, 60, 1), tmp_path) if c.startswith("sbatch")]
    assert {("victim" in call, "--nice=10000" in call) for call in calls} == {
        (True, True),
        (False, False),
    }


def test_names_stay_in_their_comment(tmp_path):
    trace = replace(itf.read(STARVATION), model=Path("a\ntouch ran\n$(touch ran).toml"))
    assert calls_of(sbatch_script(trace, 60, 1), tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"tag": "Fail", "value": {"node": {"#bigint": "0"}}}, "event 1 is a Fail"),
        ({"tag": "Submit", "value": {"pinned": True}}, "'pinned'"),
        ({"tag": "Submit", "value": {"need": "$(id)"}}, "whole numbers"),
    ],
)
def test_what_slurm_cannot_be_told_is_refused(event, cause):
    with pytest.raises(BadInput, match=cause):
        sbatch_script(replace(itf.read(STARVATION), events=(event,)), 60, 1)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("policy_promises.server-filling-any-need", "theorem"),
        ("empty-queue.no-crash", "submits no job"),
        ("circular-wait.no-circular-wait", None),
    ],
)
def test_only_traces_with_a_workload_give_a_script(capsys, name, cause):
    status, script, error = emitted(capsys, TRACES / f"{name}.itf.json")
    assert (status, bool(script)) == ((2, False) if cause else (0, True))
    assert (cause or "") in error


@pytest.mark.skipif(obstacle() is not None, reason=str(obstacle()))
@pytest.mark.slow
def test_audit_tells_a_starving_slurm_from_a_fair_one(tmp_path, capsys):
    rounds = 4
    _, script, _ = emitted(capsys, STARVATION, "--tick", "5", "--repeat", str(rounds))

    def play(name, scheduler, parameters=""):
        with local_slurm(scheduler, parameters) as environment:
            environment = {**environment, "HISTORY": name}
            subprocess.run(["bash", "-c", script], env=environment, cwd=tmp_path, timeout=300)

    def overtaking(name):
        flags = ["--gpus", "8", "--max-overtaken", "0", "--json"]
        flags += ["--property", "capacity", "--property", "bounded-overtaking"]
        status = main(["audit", str(tmp_path / name), *flags])
        report = json.loads(capsys.readouterr().out)
        assert report["history"]["jobs"] == 3 + rounds
        return status, report["results"][1]["evidence"]

    with ThreadPoolExecutor() as both:
        # Backfill that reserves nothing for a job's first hour is first-fit for that hour.
        greedy = ",bf_interval=1,bf_min_age_reserve=3600"
        plays = [
            both.submit(play, "starving", "sched/backfill", greedy),
            both.submit(play, "fair", "sched/builtin"),
        ]
        for each in plays:
            each.result()
    assert overtaking("fair") == (0, [])
    status, (victim, *_) = overtaking("starving")
    assert (status, victim["need"]) == (1, 8)
    # The first small job may arrive within the victim's own second, and then is not later.
    assert victim["overtaken"] >= rounds
