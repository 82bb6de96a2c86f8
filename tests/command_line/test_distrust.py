"""The runner believes no engine and relies on no worker."""

import os
import signal
import time

import pytest

from schedproof.guessing import fuzz
from schedproof.kernel import search
from schedproof.kernel.findings import Finding, Run, Verdict
from schedproof.kernel.resources import usable_cores, usable_memory
from schedproof.project.runner.workers import Loss, Workers
from schedspec import Submit, Tick

STARVING = (Submit(1, 2), Submit(8, 1), Tick(), Submit(1, 2), Tick())


def answering(verdict, events=None, loop=None):
    def check(machine, names, options, twin=None):
        run = events and Run(machine.initial, events, loop)
        said = {"verdict": verdict, "engine": "liar", "scope": machine.scope, "counterexample": run}
        return [Finding(property=name, **said) for name in names]

    return check


def test_a_counterexample_that_does_not_replay_is_an_internal_fault(project, monkeypatch):
    monkeypatch.setattr(search, "check", answering(Verdict.VIOLATED, STARVING, 3))
    assert project.explore(project.model("first-fit"), "--property", "no-starvation").status == 1
    ran = project.explore(project.model("fcfs"), "--property", "no-starvation")
    assert (ran.status, ran.results) == (70, [])
    assert "does not replay" in ran.err


def test_engines_that_disagree_are_an_internal_fault(project, monkeypatch):
    monkeypatch.setattr(search, "check", answering(Verdict.HOLDS))
    monkeypatch.setattr(fuzz, "check", answering(Verdict.VIOLATED, STARVING, 3))
    bad = project.write("bad.toml", "")
    ran = project.run("verify", project.model("first-fit"), bad, "--property", "no-starvation")
    assert ran.status == 70
    assert "answers 'holds'" in ran.err


@pytest.mark.parametrize("check", [lambda *arguments: [], lambda *arguments: 1 // 0])
def test_an_engine_that_fails_to_answer_is_an_internal_fault(project, monkeypatch, check):
    monkeypatch.setattr(search, "check", check)
    assert project.explore(project.model("fcfs")).status == 70


@pytest.mark.parametrize(("deaths", "status", "verdict"), [(1, 0, "holds"), (2, 3, "unknown")])
def test_a_worker_that_dies_is_tried_again_once(project, monkeypatch, deaths, status, verdict):
    real = search.check

    def check(*arguments):
        if (died := len(list(project.root.glob("died-*")))) < deaths:
            project.write(f"died-{died}", "")
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*arguments)

    monkeypatch.setattr(search, "check", check)
    ran = project.explore(project.model("fcfs"))
    assert (ran.status, set(ran.verdicts.values())) == (status, {verdict})


def hang(task, link):
    link.stage("search", 0.05)
    time.sleep(600)


def hoard(task, link):
    link.stage("search", 600)
    held = b"x" * (64 << 20)
    time.sleep(len(held))


@pytest.mark.parametrize(
    ("work", "limit", "cause"), [(hang, 1 << 40, "no answer"), (hoard, 64 << 20, "of memory")]
)
def test_a_worker_that_passes_a_limit_is_stopped(work, limit, cause):
    if work is hoard and not os.path.exists("/proc/self/statm"):  # noqa: PTH110
        pytest.skip("the system does not tell how much memory a process holds")
    with Workers(limit) as workers:
        workers.start("task", work)
        pid = workers.running[0].pid
        while not (ended := workers.collect()):
            pass
    ((_, loss),) = ended
    assert isinstance(loss, Loss)
    assert cause in loss.cause
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/box\n",
            "sys/fs/cgroup/pod/box/memory.max": "max\n",
            "sys/fs/cgroup/pod/memory.max": "5000\n",
            "sys/fs/cgroup/pod/memory.stat": "anon 1000\nfile 3000\n",
            "sys/fs/cgroup/pod/cpu.max": "50000 100000\n",
        },
        {
            "proc/self/cgroup": "4:memory:/box\n1:cpu,cpuacct:/box\n",
            "sys/fs/cgroup/memory/box/memory.limit_in_bytes": "4000\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "100000\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
        },
    ],
)
def test_the_limits_of_a_container_count(project, files):
    project.write("proc/meminfo", "MemAvailable:  64 kB\n")
    assert usable_memory(project.root) == 64 << 10
    for name, text in files.items():
        project.write(name, text)
    assert (usable_memory(project.root), usable_cores(project.root)) == (4000, 1)
