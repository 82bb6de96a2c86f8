"""The example service runs real processes, and loses or doubles none when it is killed."""

import signal
import subprocess
import sys
from functools import partial, reduce
from pathlib import Path

import pytest

from schedspec import Finish, Preemption, Rules, Submit, step
from schedspec.policies import BUILT_IN
from schedspec.service import Evict, Scheduler, loads

EXAMPLE = Path(__file__).parents[2] / "examples/service"
DRIVER = """
import os, pathlib, subprocess, sys, service
from schedspec.policies import BUILT_IN
folder, policy, when, job = pathlib.Path(sys.argv[1]), *sys.argv[2:]
spawn = subprocess.Popen
def dying(command, **options):
    if when == "after" or not str(command[4]).endswith(job):
        spawn(command, **options)
    if str(command[4]).endswith(job):
        os.kill(os.getpid(), 9)
subprocess.Popen = dying if when else spawn
service.Service(folder, BUILT_IN[policy]).run(0.02)
"""
# To make a folder fails if it is there, so a GPU that has two jobs shows in the log.
JOB = """
gpus=$(echo $CUDA_VISIBLE_DEVICES | tr , ' ')
for gpu in $gpus; do mkdir "$0/gpu$gpu" || echo clash >> "$0/log"; done
sleep 0.15
for gpu in $gpus; do rmdir "$0/gpu$gpu"; done
echo $1 >> "$0/log"
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=EXAMPLE, stdout=subprocess.DEVNULL, timeout=60).returncode


def submit(folder, gpus, *command, priority=0):
    flags = ["--gpus", gpus, "--priority", priority]
    assert python("service.py", folder, "submit", *flags, "--", *command) == 0


def replayed(folder, policy):
    """The journal's actions, after a check that the specification takes the same course."""
    entries = [loads(line) for line in (folder / "journal").read_text().splitlines()]
    rules = Rules(preemption=Preemption.RESTART, reject_oversized=True)
    scheduler = Scheduler(BUILT_IN[policy], gpus=4, rules=rules)
    state = scheduler.initial
    for event, actions, *_ in entries:
        state, expected = scheduler.handle(state, event)
        assert list(actions) == expected
    events = [entry[0] for entry in entries]
    plain = partial(step, policy=scheduler.policy, rules=scheduler.rules)
    assert reduce(plain, events, scheduler.initial.state).jobs == ()
    assert sum(isinstance(e, Submit) for e in events) == sum(isinstance(e, Finish) for e in events)
    return [action for entry in entries for action in entry[1]]


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_kill_during_a_grant_loses_and_doubles_no_job(tmp_path, when):
    for name, gpus in enumerate([2, 2, 4]):
        submit(tmp_path, gpus, "sh", "-c", JOB, tmp_path, name)
    assert python("-c", DRIVER, tmp_path, "drain", when, 1) == -signal.SIGKILL
    with (tmp_path / "journal").open("a") as journal:
        journal.write('[{"Tick"')
    assert python("service.py", tmp_path, "run", "--tick", 0.02) == 0
    assert sorted((tmp_path / "log").read_text().split()) == ["0", "1", "2"]
    replayed(tmp_path, "drain")


def test_an_eviction_kills_a_job_that_an_earlier_service_started(tmp_path):
    waits = 'until [ -e "$0/urgent" ]; do sleep 0.02; done; echo patient >> "$0/log"'
    submit(tmp_path, 4, "sh", "-c", waits, tmp_path)
    assert python("-c", DRIVER, tmp_path, "preemptive-priority", "after", 0) == -signal.SIGKILL
    urgent = 'touch "$0/urgent"; sleep 0.1; echo urgent >> "$0/log"'
    submit(tmp_path, 4, "sh", "-c", urgent, tmp_path, priority=1)
    assert python("-c", DRIVER, tmp_path, "preemptive-priority", "", 0) == 0
    assert (tmp_path / "log").read_text().split() == ["urgent", "patient"]
    assert Evict(0) in replayed(tmp_path, "preemptive-priority")
