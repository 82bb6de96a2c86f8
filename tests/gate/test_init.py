import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from schedproof.tools.init.starter import WORKFLOW

COMMIT = "0123abc"


def installed_from(monkeypatch, origin):
    text = origin and json.dumps(origin)
    # Not the class: once Dask has imported importlib_metadata, distributions are of its class.
    installed = SimpleNamespace(read_text=lambda name: text)
    monkeypatch.setattr("importlib.metadata.distribution", lambda name: installed)


def git(url, **more):
    return {"url": url, "vcs_info": {"vcs": "git", "commit_id": COMMIT}, **more}


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (git("https://git.example/a/b.git"), f"git+https://git.example/a/b.git@{COMMIT}"),
        (git("https://me:secret@git.example/b"), f"git+https://git.example/b@{COMMIT}"),
        (
            git("ssh://git@git.example/b", subdirectory="tool"),
            f"git+ssh://git@git.example/b@{COMMIT}#subdirectory=tool",
        ),
        (git("file:///home/me/b"), ""),
        ({"url": "file:///home/me/b", "dir_info": {"editable": True}}, ""),
        (None, ""),
    ],
)
def test_the_workflow_installs_this_copy_or_says_what_to_fill_in(
    project, monkeypatch, origin, source
):
    installed_from(monkeypatch, origin)
    ran = project.run("init")
    text = (project.root / WORKFLOW).read_text()
    assert yaml.safe_load(text)["env"] == {"SCHEDPROOF_SOURCE": source}
    assert ("FILL IN" in text) == ("fill in SCHEDPROOF_SOURCE" in ran.out) == (not source)


@pytest.mark.parametrize("token", ["", "made-up"])
def test_a_private_source_gets_the_token_or_the_workflow_says_what_to_do(project, token):
    source = "git+https://git.example/a/b@1"
    assert "SCHEDPROOF_TOKEN" in project.run("init", "--source", source).out
    steps = yaml.safe_load((project.root / WORKFLOW).read_text())["jobs"]["verify"]["steps"]
    (step,) = (each for each in steps if each.get("name") == "Install schedproof")
    assert step["env"] == {"SCHEDPROOF_TOKEN": "${{ secrets.SCHEDPROOF_TOKEN }}"}
    # In place of pip, ask git what it would tell two servers. That connects to neither.
    ask = "echo url=https://{} | git credential fill".format
    pip = f"python() {{ {ask('other.example')}; {ask('git.example/a/b')}; }}\n"
    environment = {"PATH": os.environ["PATH"], "HOME": str(project.root)}
    environment |= {
        "GIT_CONFIG_NOSYSTEM": "1",
        "SCHEDPROOF_SOURCE": source,
        "SCHEDPROOF_TOKEN": token,
    }
    command = ["bash", "-e", "-c", pip + step["run"]]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.count("password=made-up")) == ((0, 1) if token else (1, 0))
    assert ("::error::" in ran.stdout and "private" in ran.stdout) == (not token)


def test_nothing_is_overwritten(project):
    project.write("gpu_policy.py", "mine")
    (project.root / ".gitignore").symlink_to("nowhere")
    assert "kept  gpu_policy.py\nwrote models/gpu-policy.toml" in project.run("init").out
    project.write("models/gpu-policy.toml", "mine too")
    again = project.run("init")
    assert (again.status, "wrote" in again.out) == (0, False)
    assert (project.root / "gpu_policy.py").read_text() == "mine"
    assert (project.root / "models/gpu-policy.toml").read_text() == "mine too"
    assert not (project.root / "nowhere").exists()


def test_a_file_in_the_way_stops_it_before_it_writes(project):
    project.write("proofs", "")
    assert project.run("init").status == 2
    assert [path.name for path in project.root.iterdir()] == ["proofs"]


def test_the_workflow_of_a_suite_in_a_folder_lies_at_the_top(project):
    project.write(".git/HEAD", "")
    assert "cd 'gpu: checks' && schedproof verify" in project.run("init", "gpu: checks").out
    job = yaml.safe_load((project.root / WORKFLOW).read_text())["jobs"]["verify"]
    assert job["defaults"]["run"]["working-directory"] == "gpu: checks"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_that_workflow_and_ours(project):
    project.run("init")
    ours = Path(__file__).parents[2] / ".github/workflows/ci.yml"
    linted = subprocess.run(["actionlint", WORKFLOW, ours], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_a_second_suite_is_told_that_the_workflow_may_not_check_it(project):
    project.write(".git/HEAD", "")
    assert "was there already" not in project.run("init", "first").out
    assert "Make sure that it verifies this suite" in project.run("init", "second").out
