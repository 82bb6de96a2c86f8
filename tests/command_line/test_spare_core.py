"""Work on a spare core changes no result, and what it reads counts for the cache."""

import os
import sys

import pytest

from schedproof.kernel.resources import has_idle_core
from schedproof.project.cache.facts import Aspect
from schedproof.project.cache.recorder import recording
from schedproof.project.runner import gate
from schedproof.project.runner.spare_core import SpareCore
from schedproof.project.runner.workers import Link

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has spare cores")


@pytest.fixture
def core():
    with SpareCore(Link(), 1 << 32) as core:
        yield core


def test_the_results_are_the_same(project, monkeypatch):
    model, results = project.model("fcfs", jobs=2), []
    for is_idle in (True, False):
        monkeypatch.setattr(gate, "has_idle_core", lambda is_idle=is_idle: is_idle)
        results.append(project.run("verify", "--json", "--no-cache", model).results)
    assert results[0] == results[1] and results[0][-1]["verdict"] == "proved"


def test_work_is_done_here_if_the_copy_cannot_hand_it_over(core):
    here = os.getpid()
    assert core.aside(os.getpid).result() != here
    assert core.aside(lambda: (os.getpid(), object())).result()[0] == here
    assert core.aside(lambda: os.getpid() == here or os._exit(3)).result() is True
    with pytest.raises(ZeroDivisionError):
        core.aside(lambda: 1 // 0).result()


def test_what_the_copy_reads_is_recorded(core, tmp_path):
    file = tmp_path / "limit.txt"
    file.write_text("3")
    with recording(tmp_path / "m.toml") as recorder:
        assert core.aside(lambda: (os.getpid(), file.read_text())).result()[0] != os.getpid()
    assert (Aspect.CONTENT, str(file)) in recorder.record().facts.answers


def test_no_core_is_idle_on_a_busy_computer(tmp_path):
    assert not has_idle_core(tmp_path)
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/loadavg").write_text(f"0.1 0.1 0.1 {os.cpu_count()}/300 7\n")
    assert not has_idle_core(tmp_path)
