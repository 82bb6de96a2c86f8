import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from schedproof import InvalidArgument, verify
from schedspec import State

GUIDE = Path(__file__).parents[2] / "docs/guide/python.md"
SCOPE = "gpus = 8\n[scope]\njobs = 4\nneeds = [1, 8]\ndurations = [1, 2]\n"
MACHINE = """\
from dataclasses import dataclass
from schedspec import Always, Machine

@dataclass(frozen=True)
class State:
    gpus: int

machine = Machine(
    initial=State(0),
    events=["up"],
    step=lambda state, event: State(min(state.gpus + 1, 2)),
    properties={"small": Always(lambda state: state.gpus < 9)},
)
"""
SCRIPT = """\
from schedproof.proofs import theorem

def double(x: int) -> int:
    return 2 * x

theorem("grows", about=double, then=[lambda x, result: result >= x], expect="violated")
"""


@pytest.fixture(autouse=True)
def suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("models").mkdir()
    for name in ("fcfs", "first-fit"):
        Path(f"models/{name}.toml").write_text(f'policy = "{name}"\n{SCOPE}')


@pytest.mark.slow
def test_the_guide_runs_as_a_script_with_no_guard():
    examples = re.findall(r"(?s)```python\n(.*?)```", GUIDE.read_text())
    Path("guide.py").write_text("\n".join(examples))
    ran = subprocess.run([sys.executable, "guide.py"], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert ran.stdout.count("waits for ever") == 1


@pytest.mark.slow
def test_several_subjects_need_their_names():
    report = verify(Path("models"), engine="explore", properties=["no-starvation"])
    assert [result.verdict for result in report] == ["holds", "violated"] and not report.ok
    with pytest.raises(KeyError, match=r"2 results.*models/fcfs.toml.*Name the subject"):
        report["no-starvation"]
    with pytest.raises(KeyError, match=r"Did you mean 'models/fcfs\.toml'"):
        report["models/fcs.toml", "no-starvation"]
    trace = report[Path("models/first-fit.toml").absolute(), "no-starvation"].trace
    assert trace.path.is_file() and type(trace.states[0]) is State

    trace.save("kept/moved.itf.json")
    trace.save("kept/other.itf.json", model="models/fcfs.toml")
    moved, other = verify("kept")
    assert (moved.verdict, moved.trace.events) == ("violated", trace.events)
    assert other.verdict == "holds"


@pytest.mark.slow
def test_files_are_read_anew_and_own_records_come_as_stand_ins(tmp_path, monkeypatch):
    Path("own_machine.py").write_text(MACHINE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "own_machine", importlib.import_module("own_machine"))
    Path("own_machine.py").write_text(MACHINE.replace("< 9", "< 2"))
    Path("own.toml").write_text('machine = "own_machine:machine"\nengines = ["explore"]')
    Path("script.py").write_text(SCRIPT)
    report = verify("own.toml", "script.py")
    assert repr(report["small"].trace.states) == "(State(gpus=0), State(gpus=1), State(gpus=2))"
    assert report["grows"].ok and report["grows"].trace.states[0]["x"] < 0


@pytest.mark.parametrize(
    ("paths", "arguments", "message"),
    [
        ([], {}, "needs a path"),
        ([["models"]], {}, "the name of a file or a folder"),
        (["modles"], {}, "Did you mean 'models'"),
        (["models"], {"engine": "z3"}, "unknown engine"),
        (["models"], {"workers": 0}, "workers must be at least 1"),
        (["models"], {"save": "no"}, "save takes true or false"),
        (["models"], {"baseline": "absent.json"}, "absent.json: cannot be read"),
    ],
)
def test_what_cannot_be_checked_raises(paths, arguments, message):
    with pytest.raises(InvalidArgument, match=message):
        verify(*paths, **arguments)
