"""Installed outside the checkout, `schedproof verify` finds the suite that it carries."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CLAIMS = {"gang-first-fit", "wfq-strict-by-weight"}


def run(*command, cwd, **environment):
    clean = {k: v for k, v in os.environ.items() if k not in ("CI", "PYTHONPATH", "VIRTUAL_ENV")}
    ran = subprocess.run(command, cwd=cwd, env=clean | environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def assert_runs_the_bundled_suite(command, folder, **environment):
    chosen = [f"--property={claim}" for claim in CLAIMS]
    report = json.loads(run(*command, "verify", "--json", *chosen, cwd=folder, **environment))
    violated = {r["claim"]: r["trace"] for r in report["results"] if r["verdict"] == "violated"}
    assert violated.keys() >= CLAIMS
    for claim in CLAIMS:
        run(*command, "replay", violated[claim], cwd=folder, **environment)


@pytest.fixture
def wheel(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    (built,) = tmp_path.glob("*.whl")
    return built


@pytest.mark.slow
def test_the_wheel_carries_both_packages_and_the_whole_suite(wheel, tmp_path):
    site = tmp_path / "site-packages"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    for folder in ("models", "proofs", "counterexamples"):
        files = [p for p in (ROOT / folder).rglob("*.*") if p.suffix in (".toml", ".py", ".json")]
        assert files
        assert all((site / "schedproof/bundled" / p.relative_to(ROOT)).is_file() for p in files)
    where = "import schedproof, schedspec; print(schedproof.__file__, schedspec.__file__)"
    assert run(sys.executable, "-c", where, cwd=tmp_path, PYTHONPATH=site).count(str(site)) == 2
    assert_runs_the_bundled_suite([sys.executable, "-m", "schedproof"], tmp_path, PYTHONPATH=site)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_it_into_a_fresh_environment(source, wheel, tmp_path):
    """Needs a package index. The git URL installs the last commit."""
    if source == "git" and not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is no git checkout")
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    target = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(tmp_path / "venv/bin/python", "-m", "pip", "install", "-q", target, cwd=tmp_path)
    assert_runs_the_bundled_suite([tmp_path / "venv/bin/schedproof"], tmp_path)
