"""`simulate --kueue`, on workloads whose waits can be worked out on paper."""

import json

import pytest

from kueue.objects import CASES, queue, written
from schedproof.cli import main

HEADER = "submit,duration,gpus,queue,priority\n"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def simulated(capsys, rows, *flags):
    written(HEADER + rows, "jobs.csv")
    assert main(["simulate", "--trace", "jobs.csv", "--json", "--workers", "1", *flags]) == 0
    return [each["queues"] for each in json.loads(capsys.readouterr().out)["configurations"]]


def test_reclaiming_moves_the_wait_from_the_owner_to_the_borrower(capsys):
    written([queue("a"), queue("b")], "lends.yaml")
    written([queue("a", preemption={"reclaimWithinCohort": "Any"}), queue("b")], "reclaims.yaml")
    flags = ["--kueue", "lends.yaml", "--kueue", "reclaims.yaml"]
    lends, reclaims = simulated(capsys, "0,1000,8,b,0\n100,200,4,a,0\n", *flags)
    # A parked workload wakes a second after the release. The victim takes 30 s to exit.
    assert [lends[name]["longest_wait"] for name in "ab"] == [901, 0]
    assert [reclaims[name]["longest_wait"] for name in "ab"] == [30, 201]
    assert [each["b"]["evictions"] for each in (lends, reclaims)] == [0, 1]
    assert main(["simulate", "--trace", "jobs.csv", "--workers", "1", *flags]) == 0
    assert ["b", "1", "0", "s"] in [
        line.split()[:4] for line in capsys.readouterr().out.splitlines()
    ]


def test_a_loop_that_verify_finds_shows_as_evictions_and_the_run_still_ends(capsys):
    flags = ["--kueue", str(CASES / "late-wake.yaml"), "--preemption", "restart"]
    rows = "0,500,6,small,0\n1,500,2,small,1\n2,500,8,big,0\n"
    (figures,) = simulated(capsys, rows, *flags, "--eviction-delay", "2s")
    assert figures["small"]["evictions"] > 100
    assert figures["(all)"]["unfinished"] == 3


def test_a_job_of_no_known_queue_is_refused_until_it_is_given_one(capsys):
    written([queue("a"), queue("b")])
    written(HEADER + "0,10,1,a,0\n0,10,1,other,0\n5,10,99,a,0\n", "jobs.csv")
    command = ["simulate", "--trace", "jobs.csv", "--kueue", "in.yaml", "--workers", "1"]
    assert main(command) == 2
    assert "jobs.csv:3: no ClusterQueue is called 'other'" in capsys.readouterr().err
    assert main([*command, "--queue-of", "other=b"]) == 0
    assert "1 job left out, as a could never admit" in " ".join(capsys.readouterr().out.split())
    assert main([*command, "--policy", "fcfs"]) == 2


def test_what_has_no_effect_and_what_was_not_read_are_named(capsys):
    written([queue("a"), queue("b")])
    written(HEADER + "0,10,1,a,0\n0,10,1,other,0\n", "jobs.csv")
    command = ["simulate", "--trace", "jobs.csv", "--kueue", "in.yaml", "--workers", "1"]
    assert main([*command, "--queue-of", "othre=a,a=b,*=b"]) == 0
    out = " ".join(capsys.readouterr().out.split())
    assert out.count("sends no job") == 1 and "--queue-of othre=a sends no job" in out
    assert "the input has no Configuration" in out
